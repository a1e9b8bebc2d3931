"""Coordinates for records, in which numbers, categories and gaps weigh about the same.

A number is placed by its rank, from −½ to ½. Two values of a category are ½ apart, as the two
values of a yes-or-no column are by their ranks. Rows are kept at one cell a column, and only a tile
is expanded.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from smisum.core.arrays import Array, Floats, Indices, Matrix, Randomness, Singles, dense
from smisum.core.device import require_memory
from smisum.core.points import Points
from smisum.core.tiles import row_spans, run_all

_RANK_VARIANCE = 1 / 12
_VALUE_LENGTH = np.sqrt(1 / 8)
# With the middle rank, this puts a gap as far from the average number as two values are apart.
_GAP_LENGTH = np.sqrt(1 / 4 - _RANK_VARIANCE)
_MOST_AXES = 32
# A category with more values keeps axes for its commonest. The others share a few dimensions, in
# which they take turns at this many random directions.
_SHARED_AXES, _DIRECTIONS = 16, 4096
_COMMON_SHARE = 0.01


class RecordScale:
    """A scale for records: a collection's cells in their places, and outside rows to match."""

    def __init__(self, features: Matrix, counts: Sequence[int | None], scale: str) -> None:
        """`counts` has each category's number of values, and None for a column of numbers.

        The `scale` is that of the numbers. Standardized ones get the spread that ranks have.
        """
        size, width = features.shape
        require_memory(4 * size * width, f"Ranking {size:,} × {width:,} cells", "Use fewer columns")
        self._features, self._place = features, _PLACES[scale]
        self._categories: dict[int, _Category] = {}
        columns = np.empty((width, size), np.float32)

        def fill(at: int) -> None:
            cells = self._column(at)
            if (count := counts[at]) is None:
                columns[at] = self._place(cells, None)
            else:
                self._categories[at] = _Category(cells, count)
                columns[at] = self._categories[at].slots(cells)

        run_all(fill, range(width))
        numbers = np.flatnonzero([count is None for count in counts])
        with_gaps = numbers[[np.isnan(columns[at]).any() for at in numbers]]
        axes = {at: self._categories[at].axes for at in sorted(self._categories)}
        self._placed = np.empty((size, width), np.float32)
        means = [_mean(self._column(at)) for at in numbers.tolist()] if scale == "none" else None
        self._expansion = _Expansion(numbers, with_gaps, axes, means)
        # Turning a tile while it is in the cache is several times faster than turning the whole.
        run_all(
            lambda at: np.copyto(self._placed[at], columns[:, at].T), row_spans(size, 8 * width)
        )

    def points(self, outside: Matrix | None) -> Points:
        placed = None if outside is None else self._placed_outside(dense(outside))
        return Points(self._placed, placed, self._expansion)

    def _column(self, at: int) -> Floats:
        return np.ascontiguousarray(self._features[:, at], dtype=np.float64)

    def _placed_outside(self, rows: Array) -> Singles:
        def placed(at: int) -> Array:
            if at in self._categories:
                return self._categories[at].slots(rows[:, at])
            return self._place(self._column(at), rows[:, at].astype(np.float64))

        return np.column_stack(run_all(placed, range(rows.shape[1]))).astype(np.float32)


def _ranks(column: Floats, others: Floats | None) -> Floats:
    """The mid-ranks of a column's numbers, or of others among them. A gap stays NaN."""
    order = _order(column)
    order = order[: len(column) - np.count_nonzero(np.isnan(column))]
    ranks = np.full(len(column if others is None else others), np.nan)
    if not len(ordered := column[order]):
        return ranks
    edges = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    middles = (edges[:-1] + edges[1:]) / (2 * len(order)) - 0.5
    if others is not None:
        # Between the collection's own, so that a rounded number stays close to its original.
        return np.where(np.isnan(others), np.nan, np.interp(others, ordered[edges[:-1]], middles))
    ranks[order] = np.repeat(middles, np.diff(edges))
    return ranks


def _order(column: Floats) -> Indices:
    """The order of the numbers, and then the gaps. NumPy sorts far more slowly if it sees NaN."""
    return np.argsort(np.fmin(column, np.inf))


def _standardized(column: Floats, others: Floats | None) -> Floats:
    known, cells = column[~np.isnan(column)], column if others is None else others
    if not len(known) or not np.ptp(known):
        return cells * 0
    return np.asarray((cells - known.mean()) / known.std() * np.sqrt(_RANK_VARIANCE))


def _centred(column: Floats, others: Floats | None) -> Floats:
    return (column if others is None else others) - _mean(column)


def _mean(column: Floats) -> float:
    return float(known.mean()) if len(known := column[~np.isnan(column)]) else 0.0


_PLACES = {"rank": _ranks, "standard": _standardized, "center": _centred, "none": _centred}


class _Category:
    """A category's values in slots, the commonest first. A gap is one more value.

    Slot 0 is for what the collection lacks: it is equally far from every value.
    """

    def __init__(self, codes: Floats, count: int) -> None:
        self._gap = count + 1
        tally = np.bincount(self._values(codes), minlength=count + 2)
        seen = np.argsort(-tally, kind="stable")[: np.count_nonzero(tally)]
        own, shared = len(seen), 0
        if own > _MOST_AXES:
            common = int(np.count_nonzero(tally >= _COMMON_SHARE * len(codes)))
            own, shared = min(common, _MOST_AXES - _SHARED_AXES), _SHARED_AXES
        self.axes = own, shared
        """How many dimensions hold one value each, and how many hold the rest."""
        places = np.arange(len(seen))
        places[own:] = own + (places[own:] - own) % _DIRECTIONS
        self._slots = np.zeros(count + 2, dtype=np.intp)
        self._slots[seen] = 1 + places

    def slots(self, codes: Array) -> Indices:
        return self._slots[self._values(codes)]

    def _values(self, codes: Array) -> Indices:
        return np.fmin(codes, self._gap).astype(np.intp)


@cache
def _slot_coordinates(own: int, shared: int) -> Floats:
    """Slots × dimensions: zero, then one-hot, then any random directions."""
    table = np.zeros((1 + own + (_DIRECTIONS if shared else 0), own + shared))
    table[1 : 1 + own, :own] = np.eye(own)
    if shared:
        directions = Randomness(0).normal(_DIRECTIONS * shared).reshape(-1, shared)
        table[1 + own :, own:] = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    return np.asarray(_VALUE_LENGTH * table)


@dataclass(frozen=True)
class _Expansion:
    """The transform from placed cells to coordinates."""

    numbers: Indices
    with_gaps: Indices
    """The columns of numbers in which the collection has gaps. Each gets a dimension for that."""
    axes: dict[int, tuple[int, int]]
    """Those of each category, by its column."""
    offsets: list[float] | None
    """What to add to each column of numbers, which is placed around its centre."""

    def __call__(self, rows: Floats) -> Floats:
        numbers = rows.take(self.numbers, axis=1)
        numbers[np.isnan(numbers)] = 0
        numbers = numbers if self.offsets is None else numbers + self.offsets
        blocks = [numbers, _GAP_LENGTH * np.isnan(rows.take(self.with_gaps, axis=1))]
        for at, axes in self.axes.items():
            blocks.append(_slot_coordinates(*axes).take(rows[:, at].astype(np.intp), axis=0))
        return np.concatenate(blocks, axis=1)
