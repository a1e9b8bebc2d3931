"""Sums of clipped similarities, the reduction behind every gain that runs over the collection.

A band gives each row a lower and an upper end, and an item's sum is Σ_i clip(s_ia, low_i, high_i)
− low_i. Facility location raises the lower ends as it picks; saturated cover drops the upper ones.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from smisum.core.arrays import Array, Floats, Indexer, Indices
from smisum.core.tiles import map_rows, row_spans, run_all, spans
from smisum.kernels.kernel import Kernel

ROUNDING = 1e-13
"""A difference below this share of the peak is what is left where two equal values meet."""
_ITEMS_PER_BATCH = 128
_CHALLENGERS_PER_TILE = 512


@dataclass(frozen=True)
class Band:
    """A range of similarities for each row, with 0 ≤ low ≤ high ≤ the kernel's peak."""

    kernel: Kernel
    low: Floats
    high: Floats
    _last_reached: dict[int, tuple[Indices, Floats]] = field(default_factory=dict)

    @cached_property
    def open_rows(self) -> Indices:
        return np.flatnonzero(self.high - self.low > ROUNDING * self.kernel.peak)

    def row_bounds(self) -> Floats:
        """The most that each row can still give."""
        most = np.zeros(self.kernel.size)
        most[self.open_rows] = (self.kernel.weights * (self.high - self.low))[self.open_rows]
        return most

    def scaled(self, factor: float) -> Band:
        return Band(self.kernel.weighted(factor * self.kernel.weights), self.low, self.high)

    def reached_rows(self, items: Indices) -> Indices:
        """The open rows at which one of these items may top `low`."""
        if not len(items):
            return self.open_rows[:0]
        return self.kernel.rows_above(self.open_rows, items, self.low)

    def reached(self, items: Indices) -> tuple[Indices, Floats]:
        """The `reached_rows`, and their exact best similarity to the items.

        One item's answer is remembered, because an item is usually added just after it is scored.
        """
        if len(items) == 1 and (known := self._last_reached.get(int(items[0]))):
            return known
        rows = self.reached_rows(items)
        found = rows, self.kernel.maxima(rows, items)
        if len(items) == 1:
            self._last_reached.clear()
            self._last_reached[int(items[0])] = found
        return found

    def raised_by(self, items: Indices) -> Band:
        """The band with each lower end raised to the best of these items."""
        (rows, similarities), low = self.reached(items), self.low.copy()
        low[rows] = similarities.clip(low[rows], self.high[rows])
        return Band(self.kernel, low, self.high)

    def exact_sums(self, items: Indices) -> Floats:
        if len(items) == 1:
            rows, similarities = self.reached(items)
            return self.clipped_sums(similarities[:, None].copy(), rows)
        batches = spans(len(items), _ITEMS_PER_BATCH)
        return np.concatenate(run_all(lambda part: self._exact_batch(items[part]), batches))

    def _exact_batch(self, items: Indices) -> Floats:
        rows = self.reached_rows(items)

        def tile_sums(span: slice) -> Array:
            return self.clipped_sums(self.kernel.exact(rows[span], items), rows[span])[None]

        width = max(len(items), self.kernel.pair_cost)
        return np.asarray(map_rows(tile_sums, len(rows), width).sum(axis=0))

    def clipped_sums(self, block: Floats, rows: Indexer) -> Floats:
        """The sums of an exact block of these rows, which it writes into."""
        np.minimum(block, self.high[rows, None], out=block)
        block -= self.low[rows, None]
        block *= block > ROUNDING * self.kernel.peak
        return np.asarray(self.kernel.weights[rows] @ block + 0.0)  # Never −0.


@dataclass(frozen=True)
class TopTwo:
    """Each row's two most similar items among a changing set.

    Both arrays are 2 × rows, best first. A place that no item takes holds −1 and 0.
    """

    kernel: Kernel
    items: Indices
    values: Floats

    @classmethod
    def among(cls, kernel: Kernel, items: Indices) -> TopTwo:
        nobody = cls(kernel, np.full((2, kernel.size), -1), np.zeros((2, kernel.size)))
        return nobody._challenged(np.arange(kernel.size), items)

    def joined_by(self, items: Indices) -> TopTwo:
        above_second = Band(
            self.kernel, self.values[1], np.full(self.kernel.size, self.kernel.peak)
        )
        return self._challenged(above_second.reached_rows(items), items)

    def left_by(self, item: int, remaining: Indices) -> TopTwo:
        led = (self.items == item).any(axis=0)
        vacated = TopTwo(self.kernel, np.where(led, -1, self.items), np.where(led, 0, self.values))
        return vacated._challenged(np.flatnonzero(led), remaining)

    def _challenged(self, rows: Indices, challengers: Indices) -> TopTwo:
        if not len(rows) or not len(challengers):
            return self
        items, values = self.items.copy(), self.values.copy()
        # A few rows take their challengers in long tiles, to save calls.
        parts = spans(len(challengers), _CHALLENGERS_PER_TILE * max(1, 8 // len(rows)))

        def challenge(span: slice) -> None:
            at = rows[span]
            each = np.arange(len(at))
            (first, second), (best, runner_up) = items[:, at], values[:, at]
            for part in parts:
                block = self.kernel.exact(at, challengers[part])
                for _ in range(min(2, block.shape[1])):
                    columns = block.argmax(axis=1)
                    item, value = challengers[part][columns], block[each, columns]
                    block[each, columns] = 0
                    leads, places = value > best, value > runner_up
                    second = np.where(leads, first, np.where(places, item, second))
                    runner_up = np.where(leads, best, np.maximum(value, runner_up))
                    first, best = np.where(leads, item, first), np.maximum(value, best)
            items[:, at], values[:, at] = (first, second), (best, runner_up)

        width = max(self.kernel.pair_cost, min(len(challengers), _CHALLENGERS_PER_TILE))
        run_all(challenge, row_spans(len(rows), width))
        return TopTwo(self.kernel, items, values)
