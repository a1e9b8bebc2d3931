"""Float32 sums of a band for every item at once, kept up to date as the band moves.

A pick moves few rows, and only their tiles are recomputed. That takes a fraction of the passes
over the kernel that lazy evaluation does, and it gives every gain and not only the best.
"""

import threading
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from smisum.compute.arrays import Floats, Indices, Rows, Singles
from smisum.compute.tiles import run_all, spans
from smisum.similarity.bands import Band
from smisum.similarity.kernel import SINGLE_ROUNDING, Kernel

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
            band, Estimate(_mirrored_sums([band], store=True)[0], _fresh_error(band))
        )
    if earlier is not None:
        change = _Strips.between(earlier.band, band)
        error = earlier.estimate.error + _error(kernel, change.widened)
        # Few moves are large enough to make counting the alternative worthwhile.
        cheaper = 4 * len(change.rows) < len(rows) or change.cells < _Strips.of(band).cells
        if cheaper and error <= _error(kernel, 3 * float(kernel.weights.sum())):
            return TrackedSums(band, Estimate(earlier.estimate.values + change.sums(), error))
    strips = _Strips.of(band)
    mirrored = (
        kernel.is_symmetric and not kernel.tiling.stored and strips.cells > 0.7 * kernel.size**2
    )
    sums = _mirrored_sums([band])[0] if mirrored else strips.sums()
    return TrackedSums(band, Estimate(sums, _fresh_error(band)))


def track_together(bands: list[Band]) -> list[TrackedSums]:
    """The sums of ever higher bands of one symmetric kernel, from a single pass."""
    pairs = zip(bands, _mirrored_sums(bands), strict=True)
    return [TrackedSums(band, Estimate(sums, _fresh_error(band))) for band, sums in pairs]


def _fresh_error(band: Band) -> float:
    return _error(band.kernel, float(band.kernel.weights[band.open_rows].sum()))


def _error(kernel: Kernel, rows: float) -> float:
    """Rounding in what these rows add to a sum, and as much again for taking it back later."""
    return 2 * rows * (kernel.error + 4 * SINGLE_ROUNDING * kernel.peak)


class _Strips:
    """Σ min(s, stop) − min(s, start) over some rows, for every item."""

    def __init__(self, kernel: Kernel, rows: Indices, start: Floats, stop: Floats) -> None:
        self._kernel, self.rows = kernel, rows
        self._low, self._high = np.minimum(start, stop), np.maximum(start, stop)
        self._signs = np.sign(stop - start) * kernel.weights[rows]
        self.widened = float(self._signs.clip(0, None).sum())
        """The weight of the rows that add to the sums."""
        if kernel.entries is not None:
            self.cells = len(rows)
            return
        self._maxima = kernel.tiling.maxima.take(rows, axis=1)
        # A tile that tops a row's end by mere rounding adds no more than the error allowed for.
        self._needed = self._maxima > self._low.astype(np.float32)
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
        return self._tiled_sums() if self._kernel.entries is None else self._sparse_sums()

    def _sparse_sums(self) -> Floats:
        assert self._kernel.entries is not None
        part = self._kernel.entries[self.rows]
        at = np.repeat(np.arange(len(self.rows)), np.diff(part.indptr))
        inside = part.data.clip(self._low[at], self._high[at]) - self._low[at]
        return np.asarray(
            np.bincount(part.indices, self._signs[at] * inside, self._kernel.size), float
        )

    def _tiled_sums(self) -> Floats:
        kernel, tiling, device = self._kernel, self._kernel.tiling, self._kernel.device
        ends, sums = Ends(kernel, self._low, self._high, self._signs), np.zeros(kernel.size)
        unmeasured = self._maxima.max(axis=1, initial=0) == np.inf

        def add_block(number: int) -> None:
            items, size = tiling.blocks[number], tiling.sizes[number]
            needed, total = self._needed[number].nonzero()[0], np.zeros(size)
            for part in spans(len(needed), device.tile_side):
                rows = self.rows[at := needed[part]]
                if tiling.stored:
                    tile = tiling.stored[number].take(
                        rows, 0, device.scratch(len(rows), size), "clip"
                    )
                else:
                    tile = kernel.estimate(rows, items, device.scratch(len(rows), size))
                if unmeasured[number]:
                    tiling.maxima[number, rows] = device.get(tile.max(axis=1))
                total += ends.sums(tile, at, out=tile)
            sums[items] = total

        tiling.computed_cells += self.cells
        blocks = np.flatnonzero(self._counts).tolist()
        is_small = self.cells * kernel.pair_cost < _SMALLEST_SHARED_TILE * len(blocks)
        run_all(add_block, blocks, inline=is_small or not device.is_host)
        return sums


class Ends:
    """Rows' ends and weights in float32."""

    def __init__(self, kernel: Kernel, low: Floats, high: Floats, weights: Floats) -> None:
        self._device = kernel.device
        self.low, self._high, self._weights = (
            values.astype(np.float32) for values in (low, high, weights)
        )
        self._floors = self._weights.astype(np.float64) * self.low
        self._has_floor, self._has_cap = bool(low.any()), bool((high < kernel.peak).any())

    def sums(self, tile: Singles, rows: Rows, out: Singles) -> Floats:
        """The weighted column sums of clip(tile, low, high) − low, by way of `out`."""
        put = self._device.put
        # NumPy's own clip is fast only between scalars.
        if self._has_floor:
            np.maximum(tile, put(self.low[rows, None]), out=out)
        else:
            tile.clip(_ZERO, _INFINITY, out=out)
        if self._has_cap:
            np.minimum(out, put(self._high[rows, None]), out=out)
        totals = self._device.get(put(self._weights[rows]) @ out)
        return np.asarray(totals - self._floors[rows].sum())


def _mirrored_sums(bands: list[Band], *, store: bool = False) -> Floats:
    """A whole pass over a symmetric kernel, in which each tile also serves as its mirror image."""
    kernel = bands[0].kernel
    tiling, device = kernel.tiling, kernel.device
    each = [Ends(kernel, band.low, band.high, kernel.weights) for band in bands]
    stored = [np.empty((kernel.size, size), np.float32) for size in tiling.sizes] if store else None
    sums, lock = np.zeros((len(bands), kernel.size)), threading.Lock()

    def add(tile: Singles, first: int, second: int, out: Singles) -> None:
        rows = tiling.blocks[first]
        if stored:
            stored[second][rows] = tile
        tiling.maxima[second, rows] = maxima = device.get(tile.max(axis=1))
        for ends, total in zip(each, sums, strict=True):
            if (maxima > ends.low[rows]).any():
                # The lower ends only rise, so each band can clip what the last one left.
                partial, tile = ends.sums(tile, rows, out), out
                with lock:
                    total[tiling.blocks[second]] += partial

    def add_pair(pair: tuple[int, int]) -> None:
        first, second = pair
        height, width = tiling.sizes[first], tiling.sizes[second]
        both = device.scratch(2 * height, width)
        tile, spare = (
            kernel.estimate(tiling.blocks[first], tiling.blocks[second], both[:height]),
            both[height:],
        )
        add(tile, first, second, out=spare)
        if second != first:
            if (
                len(bands) > 1 and device.is_host
            ):  # Rows can be left out only of a tile stored by rows.
                mirror = spare.reshape(width, height)
                mirror[...] = tile.T
                add(mirror, second, first, both[:height].reshape(width, height))
            else:
                add(tile.T, second, first, out=tile.T)

    pairs = list(combinations_with_replacement(range(len(tiling.blocks)), 2))
    run_all(add_pair, pairs, inline=not device.is_host)
    tiling.stored = stored
    tiling.computed_cells += kernel.size**2 // 2
    return sums
