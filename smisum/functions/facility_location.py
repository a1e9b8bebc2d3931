"""Facility location, and its three information measures in one closed form."""

import numpy as np

from smisum.compute.arrays import Floats, Indices
from smisum.functions.base import COVERAGE, Chain, SetFunction, State
from smisum.functions.ground import FunctionSettings, Ground
from smisum.similarity.bands import Band
from smisum.similarity.kernel import Kernel
from smisum.similarity.leaders import Leaders
from smisum.similarity.tracking import Estimate, TrackedSums, track

_MANY_ITEMS = 128
_MOST_CHAINED_CELLS = 1 << 24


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
        self.first_sums: TrackedSums | None = None
        """Those of the empty set, kept because a search may start many times."""

    def value(self, items: Indices) -> float:
        return float(np.maximum(np.minimum(self._cover(items), self.caps) - self.floors, 0).sum())

    def start(self) -> State:
        return _CoverState(self)

    def closed_conditional(self, items: Indices) -> SetFunction:
        return FacilityLocation(self.kernel, np.maximum(self.floors, self._cover(items)), self.caps)

    def closed_information(self, items: Indices) -> SetFunction:
        return FacilityLocation(self.kernel, self.floors, np.minimum(self.caps, self._cover(items)))

    def chain(self, items: Indices) -> Chain:
        if len(items) * self.kernel.size > _MOST_CHAINED_CELLS:
            return super().chain(items)
        covers = self.kernel.exact(slice(0, self.kernel.size), items).T
        excesses = np.maximum(np.minimum(covers, self.caps, order="C") - self.floors, 0)

        def gains(order: Indices) -> Floats:
            best, values = np.zeros(self.kernel.size), np.empty(len(order))
            for step, at in enumerate(order):
                values[step] = np.maximum(best, excesses[at], out=best).sum()
            return np.diff(values, prepend=0)

        return gains

    def _cover(self, items: Indices) -> Floats:
        return self.kernel.maxima(np.arange(self.kernel.size), items)


class _CoverState(State):
    """Holds the band from each row's present cover to its cap.

    Losses and removal also need each row's two best members, which are kept from the first use on.
    """

    def __init__(self, function: FacilityLocation) -> None:
        self._function = function
        self._kernel = function.kernel
        self._caps = np.minimum(function.caps, self._kernel.peak)
        self._floors = np.minimum(function.floors, self._caps)
        self._tracked = function.first_sums
        self._leaders: Leaders | None = None
        super().__init__()

    def _clear(self) -> None:
        self._band = Band(self._kernel, self._floors, self._caps)

    def gains(self, items: Indices) -> Floats:
        return self._band.exact_sums(items)

    def estimates(self) -> Estimate:
        self._tracked = track(self._tracked, self._band)
        if not len(self.members):
            self._function.first_sums = self._tracked
        return self._tracked.estimate

    def losses(self, items: Indices) -> Floats:
        self._leaders = leaders = self._leaders or Leaders.among(self._kernel, self.members)
        margins = self._clipped(leaders.values[0]) - self._clipped(leaders.values[1])
        return np.asarray(
            np.bincount(leaders.items[0] + 1, margins, items.max(initial=0) + 2)[items + 1]
        )

    def _absorb(self, items: Indices) -> None:
        if self._leaders is not None:
            self._follow(self._leaders.joined_by(items))
        elif len(items) >= _MANY_ITEMS and not len(self.members):
            self._follow(Leaders.among(self._kernel, items))  # Such a start is there to shrink.
        else:
            (rows, similarities), cover = self._band.reached(items), self._band.low.copy()
            cover[rows] = similarities.clip(cover[rows], self._caps[rows])
            self._band = Band(self._kernel, cover, self._caps)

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
