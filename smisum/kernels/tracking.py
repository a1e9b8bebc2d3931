"""Float32 sums of a band for every item at once, kept up to date as the band moves.

A pick moves few rows, and only their tiles are recomputed. That takes a fraction of the passes
over the kernel that lazy evaluation does, and it gives every gain and not only the best.
"""

import threading
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from smisum.core.arrays import Array, Floats, Indexer, Indices, Singles
from smisum.core.tiles import run_all, spans
from smisum.kernels.bands import Band
from smisum.kernels.kernel import SINGLE_ROUNDING, Kernel

# Past this share of the tiles, computing half of all of them is faster.
MIRRORED_SHARE = 0.7
# Preparing the sums after a third pick costs more than following it does.
_PICKS = 2
_FEWEST_ITEMS = 6000
_FIRST_ROWS = 192
# After the first rows: how many items go on, and how many rows judge them, for each √n.
_STAGES = ((8, 10), (0.7, np.inf))
# In multiplications. On smaller tiles, threads lose more by handing over the GIL than they gain.
_SMALLEST_SHARED_TILE = 1 << 20
_MOST_PAIRS = 1 << 21
_ZERO, _INFINITY = np.float32(0), np.float32(np.inf)


@dataclass(frozen=True)
class Estimate:
    """A value for every item of the collection, each right to within `error`."""

    values: Floats
    error: float


@dataclass(frozen=True)
class TrackedSums:
    """A band, with its estimated sum for every item."""

    band: Band
    estimate: Estimate


def track(earlier: TrackedSums | None, band: Band) -> TrackedSums:
    """The sums of `band`: from earlier ones if that is cheaper, and otherwise afresh."""
    if earlier is not None and earlier.band is band:
        return earlier
    kernel, rows = band.kernel, band.open_rows
    if kernel.is_symmetric and kernel.should_store:
        return _fresh(band, mirrored_sums([band], store=True)[0])
    if earlier is not None:
        change = BandRows.between(earlier.band, band)
        error = earlier.estimate.error + _error(kernel, change.widened)
        # Few moves are large enough to make counting the alternative worthwhile.
        cheaper = 4 * len(change.rows) < len(rows) or change.cells < BandRows.of(band).cells
        if cheaper and error <= _error(kernel, 3 * float(kernel.weights.sum())):
            return TrackedSums(band, Estimate(earlier.estimate.values + change.sums(), error))
    whole = BandRows.of(band)
    is_whole_pass = whole.cells > MIRRORED_SHARE * kernel.size**2 and not kernel.tiling.stored
    if is_whole_pass and kernel.is_symmetric:
        return track_together([band])[0]
    return _fresh(band, whole.sums())


def track_together(bands: list[Band]) -> list[TrackedSums]:
    """The sums of ever higher bands of one symmetric kernel, from a single pass."""
    return list(map(_fresh, bands, mirrored_sums(bands), strict=True))


def _fresh(band: Band, sums: Floats) -> TrackedSums:
    rows = float(band.kernel.weights[band.open_rows].sum())
    return TrackedSums(band, Estimate(sums, _error(band.kernel, rows)))


def _error(kernel: Kernel, rows: float) -> float:
    """Rounding in what these rows add to a sum, and as much again for taking it back later."""
    return 2 * rows * (kernel.error + 4 * SINGLE_ROUNDING * kernel.peak)


def precompute_sums(band: Band) -> dict[tuple[int, ...], TrackedSums]:
    """The band's sums, and those after each guess at greedy's first picks, by those picks.

    The first picks move most rows, and following two of them costs as much as all later picks do.
    So one pass serves them all. A wrong guess costs time, and never changes a pick.
    """
    if not (guesses := _guessed_picks(band)):
        return {(): track(None, band)}
    picks, bands = zip(*guesses, strict=True)
    return {picks[:count]: sums for count, sums in enumerate(track_together([band, *bands]))}


def _guessed_picks(band: Band) -> list[tuple[int, Band]]:
    """Greedy's likely first picks, each with the band after it; none if a pass is cheap."""
    kernel, guesses = band.kernel, list[tuple[int, Band]]()
    if (
        len(band.open_rows) < max(_FEWEST_ITEMS, MIRRORED_SHARE * kernel.size)
        or not kernel.is_symmetric
    ):
        return guesses
    # Floors and a stored kernel both make the first moves cheap already.
    if band.low.any() or kernel.tiling.stored or kernel.should_store:
        return guesses
    # In the order of the blocks, evenly spaced rows are a stratified sample.
    rows = kernel.tiling.order
    for _ in range(_PICKS):
        items, sums = rows, _sampled_sums(band, rows[:: len(rows) // _FIRST_ROWS + 1], rows)
        for item_count, row_count in np.sqrt(kernel.size) * np.array(_STAGES):
            items = items[np.argsort(-sums)[: int(item_count) + 1]]
            sums = _sampled_sums(band, rows[:: int(len(rows) / row_count) + 1], items)
        # Copies tie, and greedy takes the first.
        item = int(items[sums >= sums.max() * (1 - 1e-6)].min())
        guesses.append((item, band := band.raised_by(np.array([item]))))
    return guesses


def _sampled_sums(band: Band, rows: Indices, items: Indices) -> Array:
    kernel = band.kernel
    ends = ClipBounds(kernel, band.low, band.high, kernel.weights)
    tiles = [(at, part) for part in spans(len(items), 1024) for at in spans(len(rows), 512)]

    def tile_sums(tile: tuple[slice, slice]) -> Array:
        at, part = rows[tile[0]], items[tile[1]]
        block = kernel.estimate(at, part, kernel.device.scratch(len(at), len(part)))
        return ends.sums(block, at, out=block)

    sums = np.zeros(len(items))
    for (_, part), partial in zip(tiles, run_all(tile_sums, tiles), strict=True):
        sums[part] += partial
    return sums


class BandRows:
    """Some rows of a band, or of a change in one: Σ min(s, stop) − min(s, start) for every item."""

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
        self.cells = int(np.count_nonzero(self._needed, axis=1) @ kernel.tiling.sizes)

    @classmethod
    def of(cls, band: Band) -> BandRows:
        rows = band.open_rows
        return cls(band.kernel, rows, band.low[rows], band.high[rows])

    @classmethod
    def between(cls, old: Band, new: Band) -> BandRows:
        lows, highs = np.flatnonzero(old.low != new.low), np.flatnonzero(old.high != new.high)
        return cls(
            new.kernel,
            rows=np.concatenate([lows, highs]),
            start=np.concatenate([new.low[lows], old.high[highs]]),
            stop=np.concatenate([old.low[lows], new.high[highs]]),
        )

    def sums(self) -> Floats:
        if self._kernel.entries is not None:
            return self._sparse_sums()
        self._kernel.tiling.computed_cells += self.cells
        parts = spans(len(self.rows), _MOST_PAIRS // len(self._needed))
        return np.asarray(sum(map(self._tiled_sums, parts)))

    def _sparse_sums(self) -> Floats:
        assert self._kernel.entries is not None
        part = self._kernel.entries[self.rows]
        at = np.repeat(np.arange(len(self.rows)), np.diff(part.indptr))
        inside = part.data.clip(self._low[at], self._high[at]) - self._low[at]
        sums = np.bincount(part.indices, self._signs[at] * inside, self._kernel.size)
        return sums.astype(np.float64)

    def _tiled_sums(self, span: slice) -> Floats:
        kernel, tiling, device = self._kernel, self._kernel.tiling, self._kernel.device
        # Every (block, row) pair is gathered at once, because small calls queue for the GIL.
        counts = np.count_nonzero(needed := self._needed[:, span], axis=1)
        pairs = span.start + np.flatnonzero(needed) % max(1, needed.shape[1])
        rows, starts = self.rows[pairs], (counts.cumsum() - counts).tolist()
        ends = ClipBounds(kernel, self._low[pairs], self._high[pairs], self._signs[pairs])
        unmeasured = self._maxima[:, span].max(axis=1, initial=0) == np.inf
        sums = np.zeros(kernel.size)

        def add_block(number: int) -> None:
            items, size = tiling.blocks[number], int(tiling.sizes[number])
            total: Floats | float = 0.0
            for part in spans(counts[number], device.tile_side):
                at = slice(starts[number] + part.start, starts[number] + part.stop)
                out = device.scratch(part.stop - part.start, size)
                if tiling.stored:
                    tile = tiling.stored[number].take(rows[at], 0, out, mode="clip")
                else:
                    tile = kernel.estimate(rows[at], items, out)
                if unmeasured[number]:
                    tiling.maxima[number, rows[at]] = device.get(tile.max(axis=1))
                total = ends.sums(tile, at, out=tile) + total
            sums[items] = total

        blocks = np.flatnonzero(counts).tolist()
        is_small = int(counts @ tiling.sizes) * kernel.pair_cost < _SMALLEST_SHARED_TILE * len(
            blocks
        )
        run_all(add_block, blocks, inline=is_small or not device.is_host)
        return sums


class ClipBounds:
    """Some rows' lower ends, upper ends and weights, in float32."""

    def __init__(self, kernel: Kernel, low: Floats, high: Floats, weights: Floats) -> None:
        self._device = kernel.device
        self.low, self._high, self._weights = (
            values.astype(np.float32) for values in (low, high, weights)
        )
        self._floors = self._weights.astype(np.float64) * self.low
        self._has_floor, self._has_cap = bool(low.any()), bool((high < kernel.peak).any())

    def sums(self, tile: Singles, rows: Indexer, out: Singles) -> Floats:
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


def mirrored_sums(bands: list[Band], *, store: bool = False) -> Floats:
    """A whole pass over a symmetric kernel, in which each tile also serves as its mirror image."""
    kernel = bands[0].kernel
    tiling, device = kernel.tiling, kernel.device
    each = [ClipBounds(kernel, band.low, band.high, kernel.weights) for band in bands]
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
        height, width = int(tiling.sizes[first]), int(tiling.sizes[second])
        both = device.scratch(2 * height, width)
        tile = kernel.estimate(tiling.blocks[first], tiling.blocks[second], both[:height])
        add(tile, first, second, out=both[height:])
        if second != first:
            add(tile.T, second, first, out=tile.T)

    pairs = list(combinations_with_replacement(range(len(tiling.blocks)), 2))
    run_all(add_pair, pairs, inline=not device.is_host)
    tiling.stored = stored
    tiling.computed_cells += kernel.size**2 // 2
    return sums
