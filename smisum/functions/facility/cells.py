"""Facility location as the cells of rows that each pick serves."""

import numpy as np

from smisum.compute.arrays import Array, Floats, Indices
from smisum.compute.tiles import map_rows, row_spans
from smisum.functions.cells import Cells
from smisum.similarity.bands import Band
from smisum.similarity.tile_sums import Ends


def facility_cells(band: Band, picks: Indices) -> Cells:
    """`band` runs from each row's floor to its cap."""
    kernel, device = band.kernel, band.kernel.device

    def assign(span: slice) -> Array:
        count = span.stop - span.start
        tile = device.get(kernel.estimate(span, picks, device.scratch(count, len(picks))))
        rows, leaders = np.arange(count), []
        for _ in range(2):
            columns = tile.argmax(axis=1)
            leaders += [columns, tile[rows, columns]]
            tile[rows, columns] = -1
        return np.column_stack(leaders)

    width = max(len(picks) // 2, kernel.pair_cost)
    first, best, second, runner_up = map_rows(assign, kernel.size, width).T
    own = _grouped(first + (1 - best / (kernel.peak or 1)).clip(0, 2) / 3, len(picks))
    bordering = _grouped(second, len(picks))
    best, runner_up = best.clip(band.low, band.high), runner_up.clip(band.low, band.high)

    def worth(position: int, items: Indices) -> Floats:
        # Each row counts from what the other picks give it.
        rows = np.concatenate([own[position], bordering[position]])
        levels = np.concatenate([runner_up[own[position]], best[bordering[position]]])
        is_open = band.high[rows] > levels
        rows, total = rows[is_open], np.zeros(len(items))
        ends = Ends(kernel, levels[is_open], band.high[rows], kernel.weights[rows])
        for span in row_spans(len(rows), max(len(items), kernel.pair_cost)):
            tile = kernel.estimate(rows[span], items)
            total += ends.sums(tile, span, out=tile)
        return total

    losses = np.bincount(first.astype(np.intp), kernel.weights * (best - runner_up), len(picks))
    value, residuals = kernel.weights @ (best - band.low), kernel.weights * (band.high - best)
    return Cells(float(value), own, worth, losses.astype(np.float64), residuals)


def _grouped(keys: Floats, count: int) -> list[Indices]:
    """The rows by the whole part of their keys, each group in the order of the fractions."""
    order = np.argsort(keys)
    return np.split(order, np.searchsorted(keys[order], np.arange(1, count)))
