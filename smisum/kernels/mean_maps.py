"""Feature maps φ whose mean over a sample can be compared with their mean μ over the collection.

Each is finite, so that μ takes one pass over the rows, and none over their pairs. Each is scaled so
that ‖φ − μ‖² is 1 on average.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np

from smisum.core.arrays import Array, Floats, Indices, Randomness
from smisum.core.points import Points, Subset
from smisum.core.tiles import map_rows, run_all
from smisum.kernels.kernel import Kernel
from smisum.kernels.neighbours import nearest

_QUANTILES = 256
_MOST_VALUES = 2048
_LANDMARKS = 1024
_ROUNDING = 1e-12


class MeanMap(Protocol):
    """A feature map. Items go in as `codes`, one row each, and sums come out as vectors."""

    width: int
    """The length of an item's code."""

    def codes(self, items: Indices) -> Array: ...

    def squares(self, codes: Array) -> Floats:
        """Each item's ‖φ − μ‖²."""

    def total(self, codes: Array) -> Floats:
        """Σ (φ − μ) over the items, in the form that `products` takes."""

    def products(self, codes: Array, total: Floats) -> Floats:
        """Each item's (φ − μ) · total."""

    def restricted(self, subset: Subset) -> MeanMap: ...


class Landmarks:
    """An item's nearest √L of L landmark rows: φ is 1/√r at the r-th nearest, and 0 elsewhere.

    Ranks mean the same under any similarity. They also give every φ the same length. With the
    similarities themselves, herding favours dense regions, and can do worse than chance.
    """

    def __init__(self, kernel: Kernel, most_rows: int) -> None:
        """μ is the mean over a seeded sample of `most_rows`, if there are more."""
        self._kernel, self._most_rows = kernel, most_rows
        rows = landmarks = np.flatnonzero(kernel.weights)
        if len(rows) > _LANDMARKS:
            rows = Randomness(0).sample(rows, most_rows)
            landmarks = rows[:_LANDMARKS]
        self.width = math.ceil(math.sqrt(len(landmarks)))
        # A sparse matrix links most items to no landmark at all, unless every row is one.
        self._landmarks = landmarks if kernel.entries is None else np.flatnonzero(kernel.weights)
        self._length = len(self._landmarks) + (0 if kernel.entries is None else _LANDMARKS)
        self._heights = 1 / np.sqrt(np.arange(1, self.width + 1))
        rows = np.sort(rows) if kernel.entries is None else self._landmarks
        self._mean = self._sum(self.codes(rows), _shares(kernel.weights[rows]))
        variance = self._heights @ self._heights - self._mean @ self._mean
        self._scale = 1 / variance if variance > _ROUNDING else 0.0

    def codes(self, items: Indices) -> Indices:
        """Each item's nearest landmarks, the nearest first."""
        if self._kernel.entries is not None and len(items) and items.max() < self._kernel.size:
            return self._linked(items)
        width = max(len(self._landmarks), self._kernel.pair_cost)
        return map_rows(lambda span: self._nearest(items[span]), len(items), width)

    def squares(self, codes: Array) -> Floats:
        lengths = self._heights @ self._heights + self._mean @ self._mean
        return np.asarray(self._scale * (lengths - 2 * self._mean.take(codes) @ self._heights))

    def total(self, codes: Array) -> Floats:
        return self._sum(codes, np.ones(len(codes))) - len(codes) * self._mean

    def products(self, codes: Array, total: Floats) -> Floats:
        return np.asarray(self._scale * (total.take(codes) @ self._heights - self._mean @ total))

    def restricted(self, subset: Subset) -> Landmarks:
        return Landmarks(self._kernel.restricted(subset), self._most_rows)

    def _sum(self, codes: Array, weights: Floats) -> Floats:
        amounts = np.outer(weights, self._heights).ravel()
        return np.asarray(np.bincount(codes.ravel(), amounts, self._length), dtype=np.float64)

    def _nearest(self, items: Indices) -> Indices:
        kernel, count = self._kernel, len(self._landmarks)
        if kernel.is_symmetric:
            block = kernel.exact(items, self._landmarks)
        else:
            block = kernel.exact(self._landmarks, items).T
        # Keys of float32's precision, then the landmark's number: rounding must not break a tie.
        keys = block.astype(np.float32).view(np.int32).astype(np.int64, order="C")
        keys *= -count
        keys += np.arange(count)
        keys.partition(max(self.width - 1, 0), axis=1)
        return np.asarray(np.sort(keys[:, : self.width], axis=1) % max(count, 1))

    def _linked(self, items: Indices) -> Indices:
        """`codes` in a sparse matrix. Spare landmarks fill up an item that has too few links."""
        found = nearest(self._kernel, items, self._landmarks, self.width).in_order()
        spare = (items[:, None] * self.width + np.arange(self.width)) % _LANDMARKS
        return np.where(found.similarities > 0, found.targets, len(self._landmarks) + spare)


class Histograms:
    """The columns' own distributions, which have equal shares of ‖φ − μ‖².

    A number has an indicator of being at most each of its column's quantiles, as in the
    Cramér-von Mises statistic. A category has one for each value, and so do a number's gaps.
    """

    def __init__(self, cells: Points, counts: list[int | None], weights: Floats) -> None:
        """`counts` has each category's number of values, and None for a column of numbers."""
        self._cells, self._counts, self._weights = cells, counts, weights
        rows, counted = cells[slice(0, cells.size)], np.flatnonzero(weights)
        shares = _shares(weights[counted])

        def histograms(at: int) -> list[_Histogram]:
            column, count = rows[:, at], counts[at]
            column = column if len(counted) == len(column) else column[counted]
            if count is None:
                return _of_numbers(at, column, shares)
            return [_of_values(at, column, shares, count)]

        found = run_all(histograms, range(len(counts)))
        self._parts = parts = [x for each in found for x in each if np.count_nonzero(x.shares) > 1]
        sizes = np.array([len(part.shares) for part in parts], dtype=np.intp)
        self.width, self._starts = len(parts), sizes.cumsum() - sizes
        self._shares = np.concatenate([[], *(part.shares for part in parts)])
        self._is_ordered = np.repeat([part.is_ordered for part in parts], sizes).astype(bool)
        spreads = [part.squares() for part in parts]
        means = [x @ part.shares for x, part in zip(spreads, parts, strict=True)]
        self._scales = np.repeat(_shares(np.ones(len(parts))) / means, sizes)
        self._squares = self._scales * np.concatenate([[], *spreads])

    def codes(self, items: Indices) -> Indices:
        """The bin that each item has in each histogram, numbered through them all."""
        rows, bins = self._cells[items], np.empty((len(items), self.width), dtype=np.intp)
        for at, part in enumerate(self._parts):
            bins[:, at] = part.bins(rows[:, part.column])
        return np.asarray(bins + self._starts)

    def squares(self, codes: Array) -> Floats:
        return np.asarray(self._squares.take(codes).sum(axis=1))

    def total(self, codes: Array) -> Floats:
        """Each bin's count, less the count that it should have."""
        counts = np.bincount(codes.ravel(), minlength=len(self._shares))
        return np.asarray(counts - len(codes) * self._shares)

    def products(self, codes: Array, total: Floats) -> Floats:
        # Each histogram's total sums to zero, so one running sum serves them all. The sum back
        # adds a constant to each histogram, which goes out with the mean.
        steps = self._scales * total.cumsum() * self._is_ordered
        by_bin = np.where(self._is_ordered, steps[::-1].cumsum()[::-1], self._scales * total)
        return np.asarray(by_bin.take(codes) @ np.ones(self.width) - by_bin @ self._shares)

    def restricted(self, subset: Subset) -> Histograms:
        weights = self._weights[subset.rows] * subset.weights
        return Histograms(self._cells.restricted(subset), self._counts, weights)


class _Histogram(NamedTuple):
    column: int
    edges: Floats
    """The highest cell of each bin but the last, which also takes the gaps."""
    shares: Floats
    is_ordered: bool

    def bins(self, cells: Floats) -> Indices:
        return self.edges.searchsorted(cells)

    def squares(self) -> Floats:
        """‖φ − μ‖² for each bin, unscaled."""
        if not self.is_ordered:
            return np.asarray(1 - 2 * self.shares + self.shares @ self.shares)
        below = self.shares.cumsum()
        return np.asarray((1 - 2 * below)[::-1].cumsum()[::-1] + below @ below)


def _of_numbers(at: int, column: Floats, shares: Floats) -> list[_Histogram]:
    """The histogram of a column's numbers, and that of its gaps."""
    is_known = ~np.isnan(column)
    gaps = np.array([shares @ is_known, shares @ ~is_known])
    if not len(known := column[is_known] if gaps[1] else column):
        return []
    if np.ptp(shares):
        order = np.argsort(known)
        ordered, below = known[order], shares[is_known][order].cumsum()
    else:
        ordered, below = np.sort(known), np.arange(1, len(known) + 1) * shares[0]
    levels = (np.arange(_QUANTILES) + 0.5) / _QUANTILES * below[-1] * (1 - 1e-9)
    # A quantile that repeats counts once, and the last is there to set the gaps apart.
    edges = np.unique(ordered[below.searchsorted(levels)])
    reached = below[ordered.searchsorted(edges, "right") - 1]
    rest = max(0, below[-1] - reached[-1]) + gaps[1]
    return [
        _Histogram(at, edges, np.append(np.diff(reached, prepend=0), rest), is_ordered=True),
        _Histogram(at, np.array([np.inf]), gaps, is_ordered=False),
    ]


def _of_values(at: int, codes: Floats, shares: Floats, count: int) -> _Histogram:
    """The histogram of a category. Past so many values, rare neighbours in its list share a bin."""
    tally = np.bincount(np.fmin(codes, count + 1).astype(np.intp), shares, count + 2)
    edges = np.arange(count + 1)
    if count > _MOST_VALUES:
        steps = np.flatnonzero(np.diff((tally.cumsum() * _MOST_VALUES).astype(np.intp)))
        edges = np.union1d(np.append(steps, steps + 1).clip(max=count), count)
    sums = np.add.reduceat(tally, np.append(0, edges + 1))
    return _Histogram(at, edges.astype(np.float64), sums, is_ordered=False)


def _shares(weights: Floats) -> Floats:
    return np.asarray(weights / (weights.sum() or 1))
