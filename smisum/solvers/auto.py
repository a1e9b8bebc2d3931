"""Choosing an optimizer from the objective's traits and the constraints."""

from dataclasses import replace

from smisum.solvers.fast import LARGEST_EXACT, Fast
from smisum.solvers.greedy import greedy_for
from smisum.solvers.problem import Optimizer, Problem, Solution, best_of
from smisum.solvers.randomized import RandomGreedy
from smisum.solvers.sampled import can_sample, points_of

# Without lazy evaluation, an exact search computes every gain at every step.
_MOST_EXACT_GAINS = 10_000_000


class Auto(Optimizer, frozen=True, tag="auto"):
    """Lazy where gains can only fall, and plain greedy elsewhere. Fast when very large."""

    def solve(self, problem: Problem) -> Solution:
        solutions = [optimizer.solve(problem) for optimizer in _optimizers_for(problem)]
        return replace(best_of(problem, solutions), guarantee=solutions[-1].guarantee)

    def is_incremental(self, problem: Problem) -> bool:
        return all(optimizer.is_incremental(problem) for optimizer in _optimizers_for(problem))


def _optimizers_for(problem: Problem) -> list[Optimizer]:
    """The optimizers to run. The best solution counts, with the last one's guarantee."""
    is_large = can_sample(problem) and points_of(problem).size > LARGEST_EXACT
    if is_large and problem.objective.traits.quadratic:
        return [Fast()]
    if problem.samples_candidates:
        size = len(problem.candidates)
        if size > LARGEST_EXACT or size * problem.most_picks > _MOST_EXACT_GAINS:
            return [Fast()]
    constraints = problem.constraints
    is_plain = constraints.is_budget_only and constraints.budget and problem.bonuses is None
    if problem.tries_random_greedy and is_plain:
        # Plain greedy is usually better, but random greedy has the guarantee.
        return [greedy_for(problem), RandomGreedy()]
    return [greedy_for(problem)]
