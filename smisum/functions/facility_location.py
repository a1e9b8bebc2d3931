"""Facility location, and its three information measures in one closed form."""

import numpy as np

from smisum.compute.arrays import Array, Floats, Indices, as_indices
from smisum.compute.tiles import map_rows
from smisum.functions.base import COVERAGE, SetFunction, State
from smisum.functions.ground import FunctionSettings, Ground
from smisum.similarity.bands import Band
from smisum.similarity.kernel import Kernel
from smisum.similarity.tracking import Estimate, TrackedSums, track


class FacilityLocationSettings(FunctionSettings, frozen=True, tag="facility_location"):
    """Every item should have a close pick: Σ_i max_a s_ia."""

    uses_similarity = True

    def build(self, ground: Ground) -> SetFunction:
        kernel = ground.kernel(self.name)
        return FacilityLocation(kernel, np.zeros(kernel.size), np.full(kernel.size, np.inf))

    def lookalike_strength(self, examples: int, size: int, budget: int) -> float:
        return 1.5


class FacilityLocation(SetFunction):
    """Σ_i max(0, min(max_a s_ia, cap_i) − floor_i).

    Conditioning on P raises the floors to max_p s_ip, and information about Q lowers the caps to
    max_q s_iq (Lemma 16).
    """

    traits = COVERAGE

    def __init__(self, kernel: Kernel, floors: Floats, caps: Floats) -> None:
        self.kernel = kernel
        self.floors = floors
        self.caps = caps

    def value(self, items: Indices) -> float:
        return float(np.maximum(np.minimum(self._cover(items), self.caps) - self.floors, 0).sum())

    def start(self) -> State:
        return _CoverState(self)

    def closed_conditional(self, items: Indices) -> SetFunction:
        return FacilityLocation(self.kernel, np.maximum(self.floors, self._cover(items)), self.caps)

    def closed_information(self, items: Indices) -> SetFunction:
        return FacilityLocation(self.kernel, self.floors, np.minimum(self.caps, self._cover(items)))

    def _cover(self, items: Indices) -> Floats:
        return self.kernel.maxima(np.arange(self.kernel.size), items)


class _CoverState(State):
    """Holds the band from each row's present cover to its cap."""

    def __init__(self, function: FacilityLocation) -> None:
        self._kernel = function.kernel
        self._caps = np.minimum(function.caps, self._kernel.peak)
        self._floors = np.minimum(function.floors, self._caps)
        self._tracked: TrackedSums | None = None
        super().__init__()

    def _clear(self) -> None:
        self._band = Band(self._kernel, self._floors, self._caps)

    def gains(self, items: Indices) -> Floats:
        return self._band.exact_sums(items)

    def estimates(self) -> Estimate:
        self._tracked = track(self._tracked, self._band)
        return self._tracked.estimate

    def losses(self) -> Floats:
        count = len(self.members)
        if count == 0:
            return np.zeros(0)

        def tile_losses(span: slice) -> Array:
            floors = self._floors[span, None]
            covers = self._kernel.exact(span, self.members).clip(floors, self._caps[span, None])
            rows, owners = np.arange(len(covers)), covers.argmax(axis=1)
            best = covers[rows, owners]
            covers[rows, owners] = floors[:, 0]
            return np.bincount(owners, best - covers.max(axis=1), count)[None]

        width = max(count, self._kernel.pair_cost)
        return np.asarray(map_rows(tile_losses, self._kernel.size, width).sum(axis=0))

    def _absorb(self, items: Indices) -> None:
        rows = self._band.reached_rows(items)
        self._set_cover(rows, np.maximum(self._band.low[rows], self._kernel.maxima(rows, items)))

    def _release(self, item: int) -> None:
        rows = np.flatnonzero(self._band.low > self._floors)
        its_cover = self._kernel.maxima(rows, as_indices([item]))
        rows = rows[its_cover >= self._band.low[rows] - self._kernel.error]
        self._set_cover(rows, self._kernel.maxima(rows, self.members))

    def _set_cover(self, rows: Indices, cover: Floats) -> None:
        low = self._band.low.copy()
        low[rows] = cover.clip(self._floors[rows], self._caps[rows])
        self._band = Band(self._kernel, low, self._caps)
