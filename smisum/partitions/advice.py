"""Which moves and swaps look good, judging each unit as if it alone changed blocks."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from smisum.compute.arrays import Floats, Indices, ranks_within, without
from smisum.partitions.goals import Goal
from smisum.partitions.units import Units

Change = tuple[tuple[int, int], ...]
"""Units, and the blocks that they go to."""

_LEVELLING_CHOICES = 300


class Advice:
    def __init__(self, goal: Goal, units: Units, labels: Indices, values: Floats) -> None:
        self._goal, self._units, self._labels, self._values = goal, units, labels, values
        self._members = [np.flatnonzero(labels == block) for block in range(units.blocks)]
        self._margins = self._measure_margins()
        weighted = self._margins * goal.weights(values, float(np.ptp(values)))
        self._wishes = weighted - weighted[np.arange(len(units)), labels, None]

    def batches(self, most: int) -> Iterator[list[Change]]:
        """Sets of changes to try together, from bold to cautious."""
        changes = self._most_promising(most)
        while changes:
            yield changes
            changes = changes[: len(changes) // 4]
        if self._goal.objective == "robust":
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
            self._goal.functions, self._units.members(self._labels), strict=True
        ):
            state, by_row = function.start(), np.empty(len(everything))
            state.add(block)
            others = without(everything, block)
            by_row[others], by_row[block] = state.rough_gains(others), state.losses(block)
            columns.append(self._units.totals(by_row))
        return finite(np.column_stack(columns))

    def _most_promising(self, most: int) -> list[Change]:
        """No two have a unit in common, and together they leave every block large enough."""
        units, labels, wishes = self._units, self._labels, self._wishes
        offers = [*self._swaps(most)]
        if units.min_size is not None:
            keenest = np.argsort(-wishes.max(axis=1))[:most]
            offers += [(wishes[unit].max(), ((unit, wishes[unit].argmax()),)) for unit in keenest]
        sizes, taken, changes = units.block_sizes(labels), set[int](), list[Change]()
        for promise, change in sorted(offers, key=lambda offer: -offer[0]):
            if promise <= 0 or len(changes) == most:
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
        """For each two blocks, pair the units of a kind that are keenest to cross."""
        units, wishes = self._units, self._wishes

        def queue(source: int, target: int) -> tuple[Indices, Indices]:
            waiting = self._members[source]
            waiting = waiting[np.argsort(-wishes[waiting, target], kind="stable")]
            kinds = units.kind_of[waiting]
            return waiting, kinds * len(units) + ranks_within(kinds)

        for first, second in combinations(range(units.blocks), 2):
            (ours, our_places), (theirs, their_places) = queue(first, second), queue(second, first)
            _, here, there = np.intersect1d(our_places, their_places, return_indices=True)
            ours, theirs = ours[here], theirs[there]
            promises = wishes[ours, second] + wishes[theirs, first]
            for at in np.argsort(-promises)[: most // units.blocks + 1]:
                yield promises[at], ((ours[at], second), (theirs[at], first))

    def _levelling(self, weak: int, strong: int) -> tuple[float, Change]:
        """The swap that leaves the lower of two blocks highest. The keenest one may overshoot."""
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
        return float(lower[row, column]), ((ours[row], strong), (theirs[column], weak))


def finite(gains: Floats) -> Floats:
    """A gain of −∞, from a zero determinant, becomes merely the worst."""
    return gains.clip(min=-1e6 * (1 + float(abs(gains[np.isfinite(gains)]).max(initial=0))))
