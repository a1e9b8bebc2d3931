"""The greedy algorithm (Nemhauser, Wolsey and Fisher, 1978), plain and lazy (Minoux, 1978)."""

from dataclasses import replace

from smisum.constraints.rules import Constraints
from smisum.errors import InputError
from smisum.optimizers.guarantees import greedy_guarantee
from smisum.optimizers.knapsack import improve_within_limits
from smisum.optimizers.problem import Optimizer, Problem, Solution
from smisum.optimizers.summary import Summary


class Greedy(Optimizer, frozen=True, tag="greedy"):
    """Take the item that adds most, again and again."""

    def solve(self, problem: Problem) -> Solution:
        return replace(_solve(problem, lazy=False), optimizer=self.name)


class Lazy(Optimizer, frozen=True, tag="lazy"):
    """The same picks as greedy, skipping items whose earlier gain was already too small."""

    def solve(self, problem: Problem) -> Solution:
        if not problem.objective.traits.submodular:
            raise InputError(
                "optimizer: lazy would skip good items here, because this objective's gains can "
                "rise. Use auto or greedy."
            )
        return replace(_solve(problem, lazy=True), optimizer=self.name)


def greedy_for(problem: Problem) -> Optimizer:
    return Lazy() if problem.objective.traits.submodular else Greedy()


def _solve(problem: Problem, *, lazy: bool) -> Solution:
    summary = Summary(problem, lazy=lazy)
    solution = summary.solution(summary.grow(summary.best))
    constraints = problem.constraints
    if constraints.limits and (summary.was_limited or problem.target is not None):
        solution = improve_within_limits(problem, solution, lazy=lazy)
    if problem.target is not None:
        return solution
    if not summary.was_limited:
        constraints = Constraints(budget=constraints.budget)
    guarantee = greedy_guarantee(problem.objective.traits, constraints, problem.enumeration)
    return replace(solution, guarantee=guarantee)
