"""Choosing an optimizer from the objective's traits and the constraints."""

from dataclasses import replace

from smisum.solvers.fast import LARGEST_EXACT, Fast
from smisum.solvers.greedy import greedy_for
from smisum.solvers.problem import Guarantee, Optimizer, Problem, Solution, best_of
from smisum.solvers.randomized import RandomGreedy, random_greedy_guarantee

# Without lazy evaluation, an exact search computes every gain at every step.
_MOST_EXACT_GAINS = 10_000_000
_MOST_RANDOM_GAINS = 500_000


class Auto(Optimizer, frozen=True, tag="auto"):
    """Lazy where gains can only fall, and plain greedy elsewhere. Fast when very large."""

    def solve(self, problem: Problem) -> Solution:
        first, *others = _optimizers_for(problem)
        solutions = [first.solve(problem)]
        if others and (guarantee := _met_already(problem, solutions[0])):
            return replace(solutions[0], guarantee=guarantee)
        solutions += [optimizer.solve(problem) for optimizer in others]
        return replace(best_of(problem, solutions), guarantee=solutions[-1].guarantee)

    def is_incremental(self, problem: Problem) -> bool:
        return all(optimizer.is_incremental(problem) for optimizer in _optimizers_for(problem))


def _optimizers_for(problem: Problem) -> list[Optimizer]:
    """The optimizers to run. The best solution counts, with the last one's guarantee."""
    is_large = problem.may_be_approximate and problem.largest_class > LARGEST_EXACT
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


def _met_already(problem: Problem, solution: Solution) -> Guarantee | None:
    """Random greedy's guarantee, if that would take long and this solution is proven to meet it."""
    guarantee = random_greedy_guarantee(problem)
    if guarantee is None or len(problem.candidates) * problem.most_picks < _MOST_RANDOM_GAINS:
        return None
    most = 0.0
    for weight, term in problem.objective.terms():
        if (bounds := term.row_bounds()) is None:
            return None
        most += weight * bounds.sum()
    return guarantee if solution.value >= guarantee.ratio * most else None
