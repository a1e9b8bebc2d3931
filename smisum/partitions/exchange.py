"""Improving a partition by moves and swaps. Every change is kept only if the true score rises."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from smisum.compute.arrays import Floats, Indices, ranks_within, without
from smisum.partitions.goals import Goal, Score, beats
from smisum.partitions.units import Units

Change = tuple[tuple[int, int], ...]
"""Units, and the blocks that they go to."""

_BULK_ROUNDS = 30
_SETTLED = 1e-5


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

    def in_bulk(self, current: Scored) -> Scored:
        """Apply the changes that gains and losses recommend, as many at a time as still help."""
        most = max(1, len(self._units) // 8)
        for _ in range(_BULK_ROUNDS):
            changes = self._recommended(current, most)
            while changes and (better := self._tried(current, changes)) is None:
                most = len(changes) // 4
                changes = changes[:most]
            if not changes or better is None:
                break
            rise = max(abs(np.subtract(better.score, current.score)))
            current, most = better, 2 * most
            if rise <= _SETTLED * abs(current.score[0]):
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

    def _recommended(self, current: Scored, most: int) -> list[Change]:
        """The most promising changes, no two with a unit in common, that keep the sizes allowed."""
        units, labels = self._units, current.labels
        margins = self._margins(labels)
        weights = self._goal.weights(current.values, float(np.ptp(current.values)))
        own = margins[np.arange(len(units)), labels] * weights[labels]
        wishes = margins * weights - own[:, None]
        offers = [*self._swaps(wishes, labels, most)]
        if units.min_size is not None:
            keenest = np.argsort(-wishes.max(axis=1))[:most]
            offers += [(wishes[unit].max(), ((unit, wishes[unit].argmax()),)) for unit in keenest]
        sizes, taken, changes = units.block_sizes(labels), set[int](), list[Change]()
        for promise, change in sorted(offers, key=lambda offer: -offer[0]):
            if promise <= 0 or len(changes) == most:
                break
            unit, block = change[0]
            is_move = len(change) == 1
            too_small = is_move and sizes[labels[unit]] - units.sizes[unit] < (units.min_size or 0)
            if not too_small and taken.isdisjoint(unit for unit, _ in change):
                taken.update(unit for unit, _ in change)
                sizes[[labels[unit], block]] += is_move * units.sizes[unit] * np.array([-1, 1])
                changes.append(change)
        return changes

    def _margins(self, labels: Indices) -> Floats:
        """Units × blocks: what each adds to its own block, and would add to every other."""
        everything = np.arange(len(self._units.unit_of))
        columns = []
        for function, block in zip(self._goal.functions, self._units.members(labels), strict=True):
            state, by_row = function.start(), np.empty(len(everything))
            state.add(block)
            others = without(everything, block)
            by_row[others], by_row[block] = state.rough_gains(others), state.losses(block)
            columns.append(self._units.totals(by_row))
        return np.column_stack(columns)

    def _swaps(self, wishes: Floats, labels: Indices, most: int) -> Iterator[tuple[float, Change]]:
        """For each two blocks, pair the units of a kind that are keenest to cross."""
        units = self._units
        members = [np.flatnonzero(labels == block) for block in range(units.blocks)]

        def queue(source: int, target: int) -> tuple[Indices, Indices]:
            waiting = members[source][np.argsort(-wishes[members[source], target], kind="stable")]
            kinds = units.kind_of[waiting]
            return waiting, kinds * len(units) + ranks_within(kinds)

        for first, second in combinations(range(units.blocks), 2):
            (ours, our_places), (theirs, their_places) = queue(first, second), queue(second, first)
            _, here, there = np.intersect1d(our_places, their_places, return_indices=True)
            ours, theirs = ours[here], theirs[there]
            promises = wishes[ours, second] + wishes[theirs, first]
            for at in np.argsort(-promises)[: most // units.blocks + 1]:
                yield promises[at], ((ours[at], second), (theirs[at], first))
