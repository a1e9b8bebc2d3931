"""Random greedy (Buchbinder, Feldman, Naor and Schwartz, 2014)."""

import math
from functools import partial

import numpy as np

from smisum.compute.arrays import Indices
from smisum.optimizers.guarantees import GREEDY_RATIO, Guarantee, on_average
from smisum.optimizers.problem import Optimizer, Problem, Solution
from smisum.optimizers.summary import Pick, Summary


class RandomGreedy(Optimizer, frozen=True, tag="random_greedy"):
    """Take one of the k best candidates at random, k times. Suits non-monotone objectives."""

    @property
    def takes_bonuses(self) -> bool:
        return False

    def solve(self, problem: Problem) -> Solution:
        traits, steps = problem.objective.traits, self._budget_of(problem)
        summary = Summary(problem, lazy=traits.submodular)
        for _ in range(steps):
            if summary.has_reached_target:
                break
            pick = summary.choose(partial(_at_rank, summary, problem.randomness.below(steps)))
            # A draw that lands on no gain is the algorithm's dummy item.
            if pick is not None and summary.is_positive(pick.gain):
                summary.take(pick)
        # Greedy picks in the places that dummies left can only raise the value.
        return summary.solution(summary.grow(summary.best), _guarantee(problem))


def _at_rank(summary: Summary, rank: int, pool: Indices) -> Pick | None:
    """The candidate that has `rank` better ones, from exact gains of those that could be it."""
    if rank >= len(pool):
        return None
    if (estimate := summary.state.estimates()) is not None:
        rough = estimate.values[pool]
        offsets = rough + np.partition(-rough, rank)[rank]
        rank -= int(np.count_nonzero(offsets > 2 * estimate.error))
        pool = pool[abs(offsets) <= 2 * estimate.error]
    gains = summary.state.gains(pool)
    at = np.argsort(-gains, kind="stable")[rank]
    return Pick(int(pool[at]), float(gains[at]))


def _guarantee(problem: Problem) -> Guarantee | None:
    traits = problem.objective.traits
    if not (traits.submodular and traits.never_negative and problem.constraints.is_budget_only):
        return None
    return on_average(GREEDY_RATIO, "1 - 1/e") if traits.monotone else on_average(1 / math.e, "1/e")
