"""Facility location's Voronoi cells, chains of gains and dual bound, each from its band."""

import numpy as np

from smisum.core.arrays import Array, Floats, Indices
from smisum.core.tiles import map_rows, row_spans
from smisum.functions.base import Chain, VoronoiCells
from smisum.kernels.bands import Band
from smisum.kernels.tracking import ClipBounds, Estimate, track

_MOST_KEPT_CELLS = 1 << 24
_RUN = 24


def facility_cells(band: Band, picks: Indices) -> VoronoiCells:
    """The picks' cells, for the band from each row's floor to its cap."""
    from smisum.kernels.neighbours import by_tiles

    kernel = band.kernel
    found = by_tiles(kernel, np.arange(kernel.size), picks, 2)
    (first, second), (best, runner_up) = found.targets.T, found.similarities.T
    own = _grouped(first + (1 - best / (kernel.peak or 1)).clip(0, 2) / 3, len(picks))
    bordering = _grouped(np.where(second != first, second, np.inf), len(picks) + 1)
    best, runner_up = best.clip(band.low, band.high), runner_up.clip(band.low, band.high)

    def swap_gains(position: int, items: Indices) -> Floats:
        # Each row counts from what the other picks give it.
        rows = np.concatenate([own[position], bordering[position]])
        levels = np.concatenate([runner_up[own[position]], best[bordering[position]]])
        is_open = band.high[rows] > levels
        rows, total = rows[is_open], np.zeros(len(items))
        ends = ClipBounds(kernel, levels[is_open], band.high[rows], kernel.weights[rows])
        for span in row_spans(len(rows), max(len(items), kernel.pair_cost)):
            tile = kernel.estimate(rows[span], items)
            total += ends.sums(tile, span, out=tile)
        return total

    losses = np.bincount(first, kernel.weights * (best - runner_up), len(picks))
    value, residuals = kernel.weights @ (best - band.low), kernel.weights * (band.high - best)
    return VoronoiCells(float(value), own, swap_gains, losses.astype(np.float64), residuals)


def _grouped(keys: Floats, count: int) -> list[Indices]:
    """The rows by the whole part of their keys, each group in the order of the fractions."""
    order = np.argsort(keys)
    return np.split(order, np.searchsorted(keys[order], np.arange(1, count)))


def facility_chain(band: Band, items: Indices) -> Chain:
    """The items' gains in any order, from one pass over their similarities."""
    kernel = band.kernel
    width = max(len(items) // 2, kernel.pair_cost)
    kept = None
    if len(items) * kernel.size <= _MOST_KEPT_CELLS:
        kept = map_rows(lambda span: kernel.exact(span, items), kernel.size, width)

    def gains(order: Indices) -> Floats:
        if kept is None and kernel.from_products and items.max() < kernel.size:
            from smisum.kernels.rises import rises

            rows = band.open_rows
            return rises(kernel, rows, items[order], band.low[rows], band.high[rows])[0]
        is_plain = np.array_equal(order, np.arange(len(items)))

        def tile_gains(span: slice) -> Array:
            block = kernel.exact(span, items) if kept is None else kept[span]
            return _records(band, block if is_plain else block.take(order, 1), span)[None]

        return np.asarray(map_rows(tile_gains, kernel.size, width).sum(axis=0))

    return gains


def _records(band: Band, block: Floats, span: slice) -> Floats:
    """What each column adds over those before it. Most runs of columns add nothing to a row."""
    if not (count := block.shape[1]):
        return np.zeros(0)
    starts = np.arange(0, count, _RUN)
    peaks = np.maximum.reduceat(block, starts, axis=1)
    before = np.maximum.accumulate(np.hstack([band.low[span, None], peaks[:, :-1]]), axis=1)
    rows, runs = np.nonzero(peaks > before)
    offsets = np.arange(_RUN)[:, None]
    columns = np.minimum(starts[runs] + offsets, count - 1)
    running = np.maximum.accumulate(np.vstack([before[rows, runs], block[rows, columns]]))
    ceilings = band.high[span][rows]
    steps = np.diff(np.minimum(running, ceilings), axis=0)
    steps *= band.kernel.weights[span][rows]
    return np.asarray(np.bincount(columns.ravel(), steps.ravel(), count), dtype=np.float64)


class FacilityDual:
    """The Lagrangian dual of facility location.

    Row i gives at most θ_i − floor_i, plus every pick's excess over θ_i, for any level θ_i.
    """

    def __init__(self, whole: Band, levels: Floats) -> None:
        self._whole = whole
        self._band = Band(whole.kernel, levels, whole.high)

    @property
    def offset(self) -> float:
        return float(self._whole.kernel.weights @ (self._band.low - self._whole.low))

    def estimates(self) -> Estimate:
        return track(None, self._band).estimate

    def gains(self, items: Indices) -> Floats:
        return self._band.exact_sums(items)

    def slope(self, items: Indices, amounts: Floats) -> Floats:
        kernel, levels = self._whole.kernel, self._band.low

        def served(span: slice) -> Array:
            tile = kernel.device.get(kernel.estimate(span, items))
            return np.asarray(
                (tile > levels[span, None].astype(np.float32)) @ amounts.astype(np.float32)
            )

        slope = kernel.weights * (
            1 - map_rows(served, kernel.size, max(len(items), kernel.pair_cost))
        )
        is_stuck = np.where(slope > 0, levels <= self._whole.low, levels >= self._whole.high)
        return np.asarray(np.where(is_stuck, 0.0, slope))

    def moved(self, step: Floats) -> FacilityDual:
        return FacilityDual(
            self._whole, (self._band.low + step).clip(self._whole.low, self._whole.high)
        )
