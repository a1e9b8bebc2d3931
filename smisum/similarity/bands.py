"""Sums of clipped similarities, the reduction behind every gain that runs over the collection.

A band gives each row a lower and an upper end, and an item's sum is Σ_i clip(s_ia, low_i, high_i)
− low_i. Facility location raises the lower ends as it picks; saturated cover drops the upper ones.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smisum.compute.arrays import Array, Floats, Indices, row_maxima
from smisum.compute.tiles import map_rows, run_all, spans
from smisum.similarity.kernel import Kernel

# A difference below this share of the peak is what is left where two equal values meet.
_ROUNDING = 1e-13
_FEWEST_CELLS_TO_SCREEN = 1 << 15
_ITEMS_PER_BATCH = 128


@dataclass(frozen=True)
class Band:
    """The ends must satisfy 0 ≤ low ≤ high ≤ the kernel's peak."""

    kernel: Kernel
    low: Floats
    high: Floats

    @cached_property
    def open_rows(self) -> Indices:
        return np.flatnonzero(self.high - self.low > _ROUNDING * self.kernel.peak)

    def reached_rows(self, items: Indices) -> Indices:
        """The open rows at which one of these items may top `low`."""
        kernel, rows = self.kernel, self.open_rows
        few = len(rows) * kernel.pair_cost < _FEWEST_CELLS_TO_SCREEN
        if few or not 0 < len(items) <= _ITEMS_PER_BATCH or items.max() >= kernel.size:
            return rows
        tiling, bar = kernel.tiling, self.low[rows] - kernel.error
        near = tiling.maxima[np.unique(tiling.block_of[items])].max(axis=0)[rows] > bar
        rows, bar = rows[near], bar[near]
        best = map_rows(
            lambda span: row_maxima(kernel.estimate(rows[span], items)),
            len(rows),
            max(len(items), kernel.pair_cost // 2),
        )
        reached: Indices = rows[best > bar]
        return reached

    def exact_sums(self, items: Indices) -> Floats:
        return np.concatenate(
            run_all(
                lambda part: self._exact_batch(items[part]), spans(len(items), _ITEMS_PER_BATCH)
            )
        )

    def _exact_batch(self, items: Indices) -> Floats:
        rows = self.reached_rows(items)

        def tile_sums(span: slice) -> Array:
            tile_rows = rows[span]
            block = self.kernel.exact(tile_rows, items)
            np.minimum(block, self.high[tile_rows, None], out=block)
            block -= self.low[tile_rows, None]
            block *= block > _ROUNDING * self.kernel.peak
            return np.asarray(block.sum(axis=0, keepdims=True) + 0.0)  # Never −0.

        width = max(len(items), self.kernel.pair_cost)
        return np.asarray(map_rows(tile_sums, len(rows), width).sum(axis=0))
