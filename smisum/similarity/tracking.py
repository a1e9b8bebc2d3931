"""Float32 sums of a band for every item at once, kept up to date as the band moves.

A pick moves few rows, and only their tiles are recomputed. That takes a fraction of the passes
over the kernel that lazy evaluation does, and it gives every gain and not only the best.
"""

from dataclasses import dataclass

import numpy as np

from smisum.compute.arrays import Floats, Indices, Rows, Singles
from smisum.compute.tiles import run_all, scratch, spans
from smisum.similarity.bands import Band
from smisum.similarity.kernel import SINGLE_ROUNDING, Kernel

_ROWS_PER_TILE = 512
# In multiplications. On smaller tiles, threads lose more by handing over the GIL than they gain.
_SMALLEST_SHARED_TILE = 1 << 20
_ZERO, _INFINITY = np.float32(0), np.float32(np.inf)


@dataclass(frozen=True)
class Estimate:
    """A value for every item of the collection, each right to within `error`."""

    values: Floats
    error: float


@dataclass(frozen=True)
class TrackedSums:
    band: Band
    estimate: Estimate


def track(earlier: TrackedSums | None, band: Band) -> TrackedSums:
    """The sums of `band`: from earlier ones if that is cheaper, and otherwise afresh."""
    if earlier is not None and earlier.band is band:
        return earlier
    kernel, rows = band.kernel, band.open_rows
    if kernel.is_symmetric and kernel.tiling.should_store(kernel.pair_cost):
        return TrackedSums(
            band, Estimate(_mirrored_sums(band, store=True), _error(kernel, len(rows)))
        )
    if earlier is not None:
        change = _Strips.between(earlier.band, band)
        widened = (band.low < earlier.band.low) | (band.high > earlier.band.high)
        error = earlier.estimate.error + _error(kernel, int(np.count_nonzero(widened)))
        # Few moves are large enough to make counting the alternative worthwhile.
        cheaper = 4 * len(change.rows) < len(rows) or change.cells < _Strips.of(band).cells
        if cheaper and error <= _error(kernel, 3 * kernel.size):
            return TrackedSums(band, Estimate(earlier.estimate.values + change.sums(), error))
    strips = _Strips.of(band)
    mirrored = (
        kernel.is_symmetric and not kernel.tiling.stored and strips.cells > 0.7 * kernel.size**2
    )
    sums = _mirrored_sums(band) if mirrored else strips.sums()
    return TrackedSums(band, Estimate(sums, _error(kernel, len(rows))))


def _error(kernel: Kernel, rows: int) -> float:
    """Rounding in what these rows add to a sum, and as much again for taking it back later."""
    return 2 * rows * (kernel.error + 4 * SINGLE_ROUNDING * kernel.peak)


class _Strips:
    """Σ min(s, stop) − min(s, start) over some rows, for every item."""

    def __init__(self, kernel: Kernel, rows: Indices, start: Floats, stop: Floats) -> None:
        self._kernel, self.rows = kernel, rows
        self._ends = _Ends(np.minimum(start, stop), np.maximum(start, stop), kernel.peak)
        self._signs = np.sign(stop - start).astype(np.float32)
        self._maxima = kernel.tiling.maxima.take(rows, axis=1)
        # A tile that tops a row's end by mere rounding adds no more than the error allowed for.
        self._needed = self._maxima > self._ends.low
        self._counts = np.count_nonzero(self._needed, axis=1)
        self.cells = int(self._counts @ kernel.tiling.sizes)

    @classmethod
    def of(cls, band: Band) -> "_Strips":
        rows = band.open_rows
        return cls(band.kernel, rows, band.low[rows], band.high[rows])

    @classmethod
    def between(cls, old: Band, new: Band) -> "_Strips":
        lows, highs = np.flatnonzero(old.low != new.low), np.flatnonzero(old.high != new.high)
        return cls(
            new.kernel,
            rows=np.concatenate([lows, highs]),
            start=np.concatenate([new.low[lows], old.high[highs]]),
            stop=np.concatenate([old.low[lows], new.high[highs]]),
        )

    def sums(self) -> Floats:
        kernel, tiling = self._kernel, self._kernel.tiling
        sums = np.zeros(kernel.size)
        unmeasured = self._maxima.max(axis=1, initial=0) == np.inf

        def add_block(number: int) -> None:
            items, size = tiling.blocks[number], tiling.sizes[number]
            needed, total = self._needed[number].nonzero()[0], np.zeros(size)
            for part in spans(len(needed), _ROWS_PER_TILE):
                rows = self.rows[at := needed[part]]
                if tiling.stored:
                    tile = tiling.stored[number].take(rows, 0, scratch(len(rows), size), "clip")
                else:
                    tile = kernel.estimate(rows, items, scratch(len(rows), size))
                if unmeasured[number]:
                    tiling.maxima[number, rows] = tile.max(axis=1)
                total += self._signs[at] @ self._ends.clip(tile, at, out=tile)
            sums[items] = total

        tiling.computed_cells += self.cells
        is_small = self.cells * kernel.pair_cost < _SMALLEST_SHARED_TILE * np.count_nonzero(
            self._counts
        )
        run_all(add_block, np.flatnonzero(self._counts).tolist(), inline=bool(is_small))
        return sums


class _Ends:
    """A band's ends in float32. Clipping skips the steps that they make needless."""

    def __init__(self, low: Floats, high: Floats, peak: float) -> None:
        self.low = low.astype(np.float32)
        self._width = (high - low).astype(np.float32)
        self._has_floor, self._has_cap = bool(low.any()), bool((high < peak).any())
        self.are_trivial = not self._has_floor and not self._has_cap

    def clip(self, tile: Singles, rows: Rows, out: Singles) -> Singles:
        """clip(tile, low, high) − low. NumPy clips fast only between scalars."""
        if self._has_floor:
            tile = np.subtract(tile, self.low[rows, None], out=out)
        tile.clip(_ZERO, _INFINITY, out=out)
        return np.minimum(out, self._width[rows, None], out=out) if self._has_cap else out


def _mirrored_sums(band: Band, *, store: bool = False) -> Floats:
    """A whole pass over a symmetric kernel, in which each tile also serves as its mirror image."""
    kernel, tiling = band.kernel, band.kernel.tiling
    ends = _Ends(band.low, band.high, kernel.peak)
    ones = np.ones(tiling.sizes.max(), dtype=np.float32)
    stored = [np.empty((kernel.size, size), np.float32) for size in tiling.sizes] if store else None

    def from_diagonal(first: int) -> Floats:
        sums = np.zeros(kernel.size)
        rows, height = tiling.blocks[first], tiling.sizes[first]
        for second in range(first, len(tiling.blocks)):
            items, width = tiling.blocks[second], tiling.sizes[second]
            both = scratch(2 * height, width)
            tile, spare = kernel.estimate(rows, items, both[:height]), both[height:]
            if stored:
                stored[second][rows], stored[first][items] = tile, tile.T
            tiling.maxima[second, rows] = tile.max(axis=1)
            tiling.maxima[first, items] = tile.max(axis=0)
            sums[items] += ones[:height] @ ends.clip(tile, rows, out=spare)
            if second != first:
                mirror = spare.T if ends.are_trivial else ends.clip(tile.T, items, out=spare.T)
                sums[rows] += ones[:width] @ mirror
        return sums

    sums = sum(run_all(from_diagonal, range(len(tiling.blocks))))
    tiling.stored = stored
    tiling.computed_cells += kernel.size**2 // 2
    return np.asarray(sums)
