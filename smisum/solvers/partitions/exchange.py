"""Improving a partition by moves and swaps. Every change is kept only if the true score rises."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np

from smisum.core.arrays import Floats, Indices, ranks_within, without
from smisum.solvers.partitions.units import PartitionObjective, Score, Units, beats

Change = tuple[tuple[int, int], ...]
"""Units, and the blocks that they go to."""

_LEVELLING_CHOICES = 300


@dataclass(frozen=True)
class Labelling:
    """A block for each unit, with the blocks' values and the score."""

    labels: Indices
    values: Floats
    score: Score


class Exchange:
    """A local search over partitions."""

    def __init__(self, objective: PartitionObjective, units: Units) -> None:
        self._objective, self._units = objective, units

    def scored(self, labels: Indices) -> Labelling:
        blocks = self._units.members(labels)
        values = self._objective.block_values(blocks)
        return Labelling(labels, values, self._objective.score(blocks, values))

    def one_by_one(self, current: Labelling, trials: int) -> tuple[Labelling, int]:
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

    def in_bulk(self, current: Labelling, trials: int) -> Labelling:
        """Apply the changes that gains and losses recommend, as many at a time as still help."""
        most = max(1, len(self._units) // 16)
        while trials > 0:
            proposals = Proposals(self._objective, self._units, current.labels, current.values)
            for changes in islice(proposals.batches(most), trials):
                trials -= 1
                if (better := self._tried(current, changes)) is not None:
                    current, most = better, max(4, 2 * len(changes))
                    break
            else:
                break
        return current

    def _tried(self, current: Labelling, changes: list[Change]) -> Labelling | None:
        labels = current.labels.copy()
        for unit, block in (step for change in changes for step in change):
            labels[unit] = block
        if self._units.imbalance(labels) > self._units.imbalance(current.labels):
            return None
        trial = self.scored(labels)
        return trial if beats(trial.score, current.score) else None


class Proposals:
    """The moves and swaps that look good, judging each unit as if it alone changed blocks."""

    def __init__(
        self, objective: PartitionObjective, units: Units, labels: Indices, values: Floats
    ) -> None:
        self._objective, self._units, self._labels, self._values = objective, units, labels, values
        self._members = [np.flatnonzero(labels == block) for block in range(units.blocks)]
        self._margins = self._measure_margins()
        weighted = self._margins * objective.weights(values, float(np.ptp(values)))
        self._move_gains = weighted - weighted[np.arange(len(units)), labels, None]

    def batches(self, most: int) -> Iterator[list[Change]]:
        """Sets of changes to try together, from bold to cautious."""
        changes = self._best_changes(most)
        while changes:
            yield changes
            changes = changes[: len(changes) // 4]
        if self._objective.kind == "robust":
            weakest, *others = np.argsort(self._values).tolist()
            offers = [self._levelling(weakest, other) for other in others]
            for lower, change in sorted(offers, key=lambda offer: -offer[0])[:3]:
                if lower > self._values[weakest]:
                    yield [change]

    def _measure_margins(self) -> Floats:
        """Units × blocks: what each adds to its own block, and would add to every other."""
        everything = np.arange(len(self._units.unit_of))
        columns = []
        for function, block in zip(
            self._objective.functions, self._units.members(self._labels), strict=True
        ):
            state, by_row = function.start(), np.empty(len(everything))
            state.add(block)
            others = without(everything, block)
            by_row[others], by_row[block] = state.rough_gains(others), state.losses(block)
            columns.append(self._units.totals(by_row))
        return finite(np.column_stack(columns))

    def _best_changes(self, most: int) -> list[Change]:
        """The best changes that share no unit, and together leave every block large enough."""
        units, labels, move_gains = self._units, self._labels, self._move_gains
        offers = [*self._swaps(most)]
        if units.min_size is not None:
            best = np.argsort(-move_gains.max(axis=1))[:most]
            offers += [
                (move_gains[unit].max(), ((unit, move_gains[unit].argmax()),)) for unit in best
            ]
        sizes, taken, changes = units.block_sizes(labels), set[int](), list[Change]()
        for gain, change in sorted(offers, key=lambda offer: -offer[0]):
            if gain <= 0 or len(changes) == most:
                break
            unit, block = change[0]
            moved = units.sizes[unit] if len(change) == 1 else 0
            large_enough = sizes[labels[unit]] - moved >= (units.min_size or 0)
            if large_enough and taken.isdisjoint(unit for unit, _ in change):
                taken.update(unit for unit, _ in change)
                sizes[[labels[unit], block]] += -moved, moved
                changes.append(change)
        return changes

    def _swaps(self, most: int) -> Iterator[tuple[float, Change]]:
        """For each two blocks, swaps of the units of a kind that gain most by crossing."""
        units, move_gains = self._units, self._move_gains

        def queue(source: int, target: int) -> tuple[Indices, Indices]:
            waiting = self._members[source]
            waiting = waiting[np.argsort(-move_gains[waiting, target], kind="stable")]
            kinds = units.kind_of[waiting]
            return waiting, kinds * len(units) + ranks_within(kinds)

        for first, second in combinations(range(units.blocks), 2):
            (ours, our_places), (theirs, their_places) = queue(first, second), queue(second, first)
            _, here, there = np.intersect1d(our_places, their_places, return_indices=True)
            ours, theirs = ours[here], theirs[there]
            gains = move_gains[ours, second] + move_gains[theirs, first]
            for at in np.argsort(-gains)[: most // units.blocks + 1]:
                yield gains[at], ((ours[at], second), (theirs[at], first))

    def _levelling(self, weak: int, strong: int) -> tuple[float, Change]:
        """The swap that leaves the lower of two blocks highest. The largest one may overshoot."""
        ours, theirs = (
            members[:: len(members) // _LEVELLING_CHOICES + 1]
            for members in (self._members[weak], self._members[strong])
        )
        margins = self._margins[:, [weak, strong]]
        arriving = margins[theirs][None] - margins[ours][:, None]
        lower = np.minimum(
            self._values[weak] + arriving[..., 0], self._values[strong] - arriving[..., 1]
        )
        lower[self._units.kind_of[ours, None] != self._units.kind_of[theirs]] = -np.inf
        row, column = divmod(int(lower.argmax()), len(theirs))
        return float(lower[row, column]), ((int(ours[row]), strong), (int(theirs[column]), weak))


def finite(gains: Floats) -> Floats:
    """The gains, with −∞ from a zero determinant made merely the worst."""
    return gains.clip(min=-1e6 * (1 + float(abs(gains[np.isfinite(gains)]).max(initial=0))))
