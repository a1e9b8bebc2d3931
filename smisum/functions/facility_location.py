"""Facility location, and its three information measures in one closed form."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from smisum.compute.arrays import Floats, Indices
from smisum.functions.base import COVERAGE, Chain, SetFunction, State
from smisum.functions.cells import Cells
from smisum.functions.facility.cells import facility_cells
from smisum.functions.facility.chain import facility_chain
from smisum.functions.facility.dual import FacilityDual
from smisum.functions.ground import FunctionSettings, Ground
from smisum.functions.relaxation import Relaxation
from smisum.similarity.bands import Band
from smisum.similarity.foresight import foresee
from smisum.similarity.kernel import Kernel
from smisum.similarity.leaders import Leaders
from smisum.similarity.tracking import Estimate, TrackedSums, track

_MANY_ITEMS = 128


class FacilityLocationSettings(FunctionSettings, frozen=True, tag="facility_location"):
    """Every item should have a close pick: Σ_i max_a s_ia."""

    uses_similarity = True
    sums_over_items = True

    def build(self, ground: Ground) -> SetFunction:
        return facility_location(ground.kernel(self.name))

    def lookalike_strength(self, examples: int, size: int, budget: int) -> float:
        return 1.5


def facility_location(kernel: Kernel) -> "FacilityLocation":
    # A row that counts for nothing is capped at zero, so that no search looks at it.
    return FacilityLocation(kernel, np.zeros(kernel.size), np.where(kernel.weights > 0, np.inf, 0))


class FacilityLocation(SetFunction):
    """Σ_i max(0, min(max_a s_ia, cap_i) − floor_i).

    Conditioning on P raises the floors to max_p s_ip, and information about Q lowers the caps to
    max_q s_iq (Lemma 16).
    """

    def __init__(self, kernel: Kernel, floors: Floats, caps: Floats) -> None:
        self.kernel = kernel
        self.traits = replace(COVERAGE, quadratic=kernel.entries is None)
        self.floors = floors
        self.caps = caps
        self.foreseen: dict[tuple[int, ...], TrackedSums] = {}
        """The sums of the empty set and of likely first picks, for every search to start from."""

    def value(self, items: Indices) -> float:
        excess = np.minimum(self._cover(items), self.caps) - self.floors
        return float(self.kernel.weights @ np.maximum(excess, 0))

    def start(self) -> State:
        return _CoverState(self)

    def closed_conditional(self, items: Indices) -> SetFunction:
        return FacilityLocation(self.kernel, np.maximum(self.floors, self._cover(items)), self.caps)

    def closed_information(self, items: Indices) -> SetFunction:
        return FacilityLocation(self.kernel, self.floors, np.minimum(self.caps, self._cover(items)))

    def importance(self) -> Floats:
        band, most = self.band, np.zeros(self.kernel.size)
        most[band.open_rows] = (self.kernel.weights * (band.high - band.low))[band.open_rows]
        return most

    def cells(self, picks: Indices) -> Cells:
        return facility_cells(self.band, picks)

    def relaxation(self, picks: Indices) -> Relaxation:
        return FacilityDual(self.band, self._cover(picks).clip(self.band.low, self.band.high))

    def chain(self, items: Indices) -> Chain:
        is_dense = self.kernel.entries is None
        return facility_chain(self.band, items) if is_dense else super().chain(items)

    @cached_property
    def band(self) -> Band:
        """From each row's floor to its cap, within the similarities that the collection has."""
        caps = np.minimum(self.caps, self.kernel.peak)
        return Band(self.kernel, np.minimum(self.floors, caps), caps)

    def _cover(self, items: Indices) -> Floats:
        """Each row's best similarity to the items; zero for a row that has nothing to give."""
        rows, cover = np.flatnonzero(self.caps > self.floors), np.zeros(self.kernel.size)
        cover[rows] = self.kernel.maxima(rows, items)
        return cover


class _CoverState(State):
    """Holds the band from each row's present cover to its cap.

    Losses and removal also need each row's two best members, which are kept from the first use on.
    """

    def __init__(self, function: FacilityLocation) -> None:
        self._function = function
        self._kernel = function.kernel
        self._floors, self._caps = function.band.low, function.band.high
        self._tracked = function.foreseen.get(())
        self._leaders: Leaders | None = None
        super().__init__()

    def _clear(self) -> None:
        self._band = self._function.band

    def gains(self, items: Indices) -> Floats:
        return self._band.exact_sums(items)

    def value(self) -> float:
        return float(self._kernel.weights @ (self._band.low - self._floors))

    def estimates(self) -> Estimate:
        foreseen = self._function.foreseen
        if not len(self.members) and not foreseen:
            foreseen |= foresee(self._band)
        if len(self.members) < len(foreseen):
            self._tracked = foreseen.get(tuple(self.members.tolist()), self._tracked)
        self._tracked = track(self._tracked, self._band)
        return self._tracked.estimate

    def losses(self, items: Indices) -> Floats:
        self._leaders = leaders = self._leaders or Leaders.among(self._kernel, self.members)
        margins = self._clipped(leaders.values[0]) - self._clipped(leaders.values[1])
        margins *= self._kernel.weights
        return np.asarray(
            np.bincount(leaders.items[0] + 1, margins, items.max(initial=0) + 2)[items + 1]
        )

    def _absorb(self, items: Indices) -> None:
        if self._leaders is not None:
            self._follow(self._leaders.joined_by(items))
        elif len(items) >= _MANY_ITEMS and not len(self.members):
            self._follow(Leaders.among(self._kernel, items))  # Such a start is there to shrink.
        else:
            self._band = self._band.raised_by(items)

    def _release(self, item: int) -> None:
        if self._leaders is None:
            self._follow(Leaders.among(self._kernel, self.members))
        else:
            self._follow(self._leaders.left_by(item, self.members))

    def _follow(self, leaders: Leaders) -> None:
        self._leaders = leaders
        self._band = Band(self._kernel, self._clipped(leaders.values[0]), self._caps)

    def _clipped(self, cover: Floats) -> Floats:
        return np.minimum(np.maximum(cover, self._floors), self._caps)
