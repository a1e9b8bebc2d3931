"""Facility location's views of itself for large problems: its cells, and its dual."""

import numpy as np

from smisum.compute.arrays import Array, Floats, Indices
from smisum.compute.tiles import map_rows
from smisum.functions.cells import Cells
from smisum.similarity.bands import Band
from smisum.similarity.tracking import Estimate, track

_MOST_CELL_ROWS = 20_000


def facility_cells(band: Band, picks: Indices) -> Cells:
    """`band` runs from each row's floor to its cap."""
    kernel, device = band.kernel, band.kernel.device

    def assign(span: slice) -> Array:
        tile = kernel.estimate(span, picks, device.scratch(span.stop - span.start, len(picks)))
        return np.column_stack([device.get(tile.argmax(axis=1)), device.get(tile.max(axis=1))])

    owners, closeness = map_rows(assign, kernel.size, max(len(picks) // 4, kernel.pair_cost)).T
    order = np.argsort(owners + (1 - closeness / (kernel.peak or 1)).clip(0, 2) / 3)
    neighbours = np.split(order, np.searchsorted(owners[order], np.arange(1, len(picks))))
    low, width = (ends.astype(np.float32) for ends in (band.low, band.high - band.low))

    def worth(position: int, items: Indices) -> Floats:
        rows = neighbours[position][width[neighbours[position]] > 0]
        rows = rows[:: len(rows) // _MOST_CELL_ROWS + 1] if len(rows) else rows
        tile = device.get(kernel.estimate(rows, items)) - low[rows, None]
        return np.asarray(kernel.weights[rows] @ np.minimum(tile.clip(0, None), width[rows, None]))

    return Cells(neighbours, worth)


class FacilityDual:
    """For any levels θ between the floors and the caps, row i gives at most θ_i − floor_i plus
    every pick's excess over θ_i."""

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
        return np.where(is_stuck, 0.0, slope)

    def moved(self, step: Floats) -> "FacilityDual":
        return FacilityDual(
            self._whole, (self._band.low + step).clip(self._whole.low, self._whole.high)
        )
