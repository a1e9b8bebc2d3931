"""A random summary, to compare the others with."""

import numpy as np

from smisum.compute.arrays import Indices
from smisum.optimizers.problem import Optimizer, Problem, Solution, StopReason
from smisum.optimizers.summary import Finder, Pick, Summary


class Random(Optimizer, frozen=True, tag="random"):
    """Take candidates uniformly at random."""

    @property
    def takes_bonuses(self) -> bool:
        return False

    def solve(self, problem: Problem) -> Solution:
        summary = Summary(problem)
        priorities = problem.randomness.uniform(int(problem.candidates.max(initial=0)) + 1)

        def find(pool: Indices) -> Pick | None:
            pick = summary.highest(pool, priorities[pool])
            if pick is None or pick.gain > -np.inf:
                return pick
            possible = pool[summary.state.gains(pool) > -np.inf]
            return summary.highest(possible, priorities[possible]) if len(possible) else pick

        reason = self._fill(summary, find)
        summary.meet_minimums()
        return summary.solution(reason)

    def _fill(self, summary: Summary, find: Finder) -> StopReason:
        while not summary.has_reached_target:
            if not summary.room or (pick := summary.choose(find)) is None:
                return summary.fullness
            if pick.gain == -np.inf:
                return "zero_determinant"
            summary.take(pick)
        return "until"
