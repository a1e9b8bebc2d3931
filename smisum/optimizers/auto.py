"""Choosing an optimizer from the objective's traits and the constraints."""

from dataclasses import replace

from smisum.optimizers.greedy import greedy_for
from smisum.optimizers.problem import Optimizer, Problem, Solution, best_of
from smisum.optimizers.random_greedy import RandomGreedy
from smisum.optimizers.sampled import Sampled
from smisum.optimizers.subproblems import can_restrict

LARGEST_EXACT = 75_000


class Auto(Optimizer, frozen=True, tag="auto"):
    """Lazy where gains can only fall, and plain greedy elsewhere. Sampled when very large."""

    def solve(self, problem: Problem) -> Solution:
        is_large = problem.parts is not None and problem.parts.size > LARGEST_EXACT
        if is_large and problem.objective.traits.quadratic and can_restrict(problem):
            return Sampled().solve(problem)
        solution = greedy_for(problem).solve(problem)
        constraints = problem.constraints
        is_plain = constraints.is_budget_only and constraints.budget and problem.bonuses is None
        if not (problem.hedged and is_plain):
            return solution
        # Plain greedy is usually better, but random greedy has the guarantee.
        hedge = replace(RandomGreedy().solve(problem), optimizer=RandomGreedy().name)
        return replace(best_of(problem, [solution, hedge]), guarantee=hedge.guarantee)
