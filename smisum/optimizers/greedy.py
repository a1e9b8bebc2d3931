"""The greedy algorithm (Nemhauser, Wolsey and Fisher, 1978), plain and lazy (Minoux, 1978)."""

import math

from smisum.errors import InputError
from smisum.optimizers.problem import Guarantee, Optimizer, Problem, Solution
from smisum.optimizers.summary import Summary

GREEDY_GUARANTEE = Guarantee(
    ratio=1 - 1 / math.e,
    in_expectation=False,
    statement="at least 1 - 1/e (63%) of the best possible value",
)


class Greedy(Optimizer, frozen=True, tag="greedy"):
    """Take the item that adds most, again and again."""

    def solve(self, problem: Problem) -> Solution:
        return _run(Summary(problem))


class Lazy(Optimizer, frozen=True, tag="lazy"):
    """The same picks as greedy, skipping items whose earlier gain was already too small."""

    def solve(self, problem: Problem) -> Solution:
        if not problem.objective.traits.submodular:
            raise InputError(
                "optimizer: lazy would skip good items here, because this objective's gains can "
                "rise. Use auto or greedy."
            )
        return _run(Summary(problem, lazy=True))


def _run(summary: Summary) -> Solution:
    return summary.solution(summary.grow(summary.best), GREEDY_GUARANTEE)
