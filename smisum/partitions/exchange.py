"""Improving a partition by moves and swaps. Every change is kept only if the true score rises."""

from dataclasses import dataclass
from itertools import combinations, islice

from smisum.compute.arrays import Floats, Indices
from smisum.partitions.advice import Advice, Change
from smisum.partitions.goals import Goal, Score, beats
from smisum.partitions.units import Units


@dataclass(frozen=True)
class Scored:
    labels: Indices
    values: Floats
    score: Score


class Exchange:
    def __init__(self, goal: Goal, units: Units) -> None:
        self._goal, self._units = goal, units

    def scored(self, labels: Indices) -> Scored:
        blocks = self._units.members(labels)
        values = self._goal.block_values(blocks)
        return Scored(labels, values, self._goal.score(blocks, values))

    def one_by_one(self, current: Scored, trials: int) -> tuple[Scored, int]:
        """Try every move and swap until none helps. Also returns the trials left over."""
        count = len(self._units)
        improved = True
        while improved:
            improved = False
            moves = [(unit, ~block) for unit in range(count) for block in range(self._units.blocks)]
            for unit, other in [*moves, *combinations(range(count), 2)]:
                labels = current.labels
                block = ~other if other < 0 else int(labels[other])
                if block == labels[unit]:
                    continue
                change = ((unit, block),) if other < 0 else ((unit, block), (other, labels[unit]))
                if (trials := trials - 1) < 0:
                    return current, 0
                if (better := self._tried(current, [change])) is not None:
                    current, improved = better, True
        return current, trials

    def in_bulk(self, current: Scored, trials: int) -> Scored:
        """Apply the changes that gains and losses recommend, as many at a time as still help."""
        most = max(1, len(self._units) // 16)
        while trials > 0:
            advice = Advice(self._goal, self._units, current.labels, current.values)
            for changes in islice(advice.batches(most), trials):
                trials -= 1
                if (better := self._tried(current, changes)) is not None:
                    current, most = better, max(4, 2 * len(changes))
                    break
            else:
                break
        return current

    def _tried(self, current: Scored, changes: list[Change]) -> Scored | None:
        labels = current.labels.copy()
        for unit, block in (step for change in changes for step in change):
            labels[unit] = block
        if self._units.imbalance(labels) > self._units.imbalance(current.labels):
            return None
        trial = self.scored(labels)
        return trial if beats(trial.score, current.score) else None
