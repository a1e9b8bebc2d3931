"""Sums of clipped similarities, the reduction behind every gain that runs over the collection.

A band gives each row a lower and an upper end, and an item's sum is Σ_i clip(s_ia, low_i, high_i)
− low_i. Facility location raises the lower ends as it picks; saturated cover drops the upper ones.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smisum.compute.arrays import Array, Floats, Indices, row_maxima
from smisum.compute.tiles import TILE_CELLS, map_rows, run_all, scratch, spans
from smisum.similarity.kernel import SINGLE_ROUNDING, Kernel

# A band narrower than this share of the peak is rounding, left where two equal values meet.
_EMPTY_BAND = 1e-13
_ROWS_PER_TILE = 256
_ITEMS_PER_BATCH = 128


@dataclass(frozen=True)
class Estimate:
    """A value for every item of the collection, each right to within `error`."""

    values: Floats
    error: float


@dataclass(frozen=True)
class Band:
    """The ends must satisfy 0 ≤ low ≤ high ≤ the kernel's peak."""

    kernel: Kernel
    low: Floats
    high: Floats

    @cached_property
    def open_rows(self) -> Indices:
        return np.flatnonzero(self.high - self.low > _EMPTY_BAND * self.kernel.peak)

    def reached_rows(self, items: Indices) -> Indices:
        """The open rows at which one of these items may top `low`."""
        kernel, rows = self.kernel, self.open_rows
        few = 4 * len(rows) < kernel.size or len(rows) * kernel.pair_cost < TILE_CELLS // 8
        if few or not 0 < len(items) <= _ITEMS_PER_BATCH or items.max() >= kernel.size:
            return rows
        best = map_rows(
            lambda span: row_maxima(kernel.estimate(span, items)),
            kernel.size,
            max(len(items), kernel.pair_cost // 16),
        )
        return np.compress((best > self.low - kernel.error)[rows], rows)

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
            low = self.low[tile_rows, None]
            np.clip(block, low, self.high[tile_rows, None], out=block)
            block -= low
            return block.sum(axis=0, keepdims=True)

        width = max(len(items), self.kernel.pair_cost)
        return np.asarray(map_rows(tile_sums, len(rows), width).sum(axis=0))


@dataclass(frozen=True)
class TrackedSums:
    """Float32 sums of a band for every item, kept up to date as the band moves.

    A pick moves few rows, and only those are recomputed: about four passes over the kernel for
    100 picks, where lazy evaluation alone takes five on clustered data and sixteen on noise.
    """

    band: Band
    estimate: Estimate

    @classmethod
    def of(cls, band: Band) -> "TrackedSums":
        kernel, rows = band.kernel, band.open_rows
        sums = _signed_sums(kernel, rows, band.low[rows], band.high[rows])
        return cls(band, Estimate(sums, _error(kernel, len(rows))))

    def moved_to(self, band: Band) -> "TrackedSums":
        old = self.band
        lows, highs = np.flatnonzero(old.low != band.low), np.flatnonzero(old.high != band.high)
        if len(lows) + len(highs) >= len(band.open_rows):
            return TrackedSums.of(band)
        change = _signed_sums(
            band.kernel,
            rows=np.concatenate([lows, highs]),
            start=np.concatenate([band.low[lows], old.high[highs]]),
            stop=np.concatenate([old.low[lows], band.high[highs]]),
        )
        widened = int(np.count_nonzero((band.low < old.low) | (band.high > old.high)))
        error = self.estimate.error + _error(band.kernel, widened)
        return TrackedSums(band, Estimate(self.estimate.values + change, error))


def track(sums: TrackedSums | None, band: Band) -> TrackedSums:
    """The tracked sums of `band`, reusing earlier ones where there are any."""
    if sums is None:
        return TrackedSums.of(band)
    return sums if sums.band is band else sums.moved_to(band)


def _error(kernel: Kernel, rows: int) -> float:
    """Rounding in what these rows add to a sum, and as much again for taking it back later."""
    return 2 * rows * (kernel.error + 4 * SINGLE_ROUNDING * kernel.peak)


def _signed_sums(kernel: Kernel, rows: Indices, start: Floats, stop: Floats) -> Floats:
    """For every item, Σ min(s, stop) − min(s, start) over the rows, in float32 tiles."""
    sums = np.zeros(kernel.size)
    if not len(rows):
        return sums
    low = np.minimum(start, stop).astype(np.float32)[:, None]
    high = np.maximum(start, stop).astype(np.float32)[:, None]
    signs = np.sign(stop - start).astype(np.float32)
    row_parts = spans(len(rows), _ROWS_PER_TILE)

    def add_columns(items: slice) -> None:
        for part in row_parts:
            out = scratch(part.stop - part.start, items.stop - items.start)
            block = kernel.estimate(rows[part], items, out)
            block.clip(low[part], high[part], out=block)
            block -= low[part]
            sums[items] += signs[part] @ block

    tile_width = TILE_CELLS // min(len(rows), _ROWS_PER_TILE)
    run_all(add_columns, spans(kernel.size, tile_width))
    return sums
