"""Facility location and query cover, with their information measures in one closed form."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, cast

import numpy as np

from smisum.core.arrays import Floats, Indices, as_indices
from smisum.core.points import Subset
from smisum.functions.base import (
    COVERAGE,
    Chain,
    PlacedBand,
    Relaxation,
    SetFunction,
    State,
    Traits,
    VoronoiCells,
)
from smisum.functions.facility_hooks import FacilityDual, facility_cells, facility_chain
from smisum.functions.ground import FunctionSettings, GroundSet
from smisum.kernels.bands import Band, TopTwo
from smisum.kernels.features import Cosine
from smisum.kernels.kernel import Kernel
from smisum.kernels.tracking import Estimate, TrackedSums, precompute_sums, track

if TYPE_CHECKING:
    from smisum.kernels.stretched import Stretched

_MANY_ITEMS = 128
_FIRST_PICKS, _MOST_REMEMBERED = 6, 32
_MOST_ROWS_IN_A_BLOCK = 256
_NEARLY_ALIKE, _TOO_ALIKE_FOR_A_GRAPH = 0.9, 0.005


class FacilityLocationSettings(FunctionSettings, frozen=True, tag="facility_location"):
    """Every item should have a close pick: Σ_i max_a s_ia."""

    uses_similarity = True
    sums_over_items = True

    def build(self, ground: GroundSet) -> SetFunction:
        return FacilityLocation.of(ground.kernel(self.name))

    def lookalike_strength(self, examples: int, size: int, budget: int) -> float:
        return 1.5


class QueryCoverSettings(FunctionSettings, frozen=True, tag="query_cover"):
    """A varied summary of what is like the query: Σ_i r_i max_a s_ia, with r a row's relevance."""

    uses_similarity = True
    sums_over_items = True
    answers_query = True
    modes = ("smimax", "csmimax")

    def build(self, ground: GroundSet) -> SetFunction:
        kernel = ground.kernel(self.name)
        relevant = kernel.weighted(kernel.weights * ground.relevance(self.name))
        function = FacilityLocation.of(relevant, answers_query=True)
        return function.closed_conditional(ground.space["private"])

    def lookalike_strength(self, examples: int, size: int, budget: int) -> float:
        return FacilityLocationSettings().lookalike_strength(examples, size, budget)


@dataclass(eq=False)
class FacilityLocation(SetFunction):
    """Facility location between floors and caps: Σ_i max(0, min(max_a s_ia, cap_i) − floor_i).

    Conditioning on P raises the floors to max_p s_ip, and information about Q lowers the caps to
    max_q s_iq (Lemma 16).
    """

    kernel: Kernel
    traits: Traits
    floors: Floats
    caps: Floats
    given: Indices = field(default_factory=as_indices)
    """The items that the floors come from."""
    queries: tuple[Indices, ...] = ()
    """The sets that the caps come from."""

    @classmethod
    def of(cls, kernel: Kernel, *, answers_query: bool = False) -> FacilityLocation:
        traits = replace(COVERAGE, quadratic=kernel.entries is None, answers_query=answers_query)
        # A row that counts for nothing is capped at zero, so that no search looks at it.
        return cls(kernel, traits, np.zeros(kernel.size), np.where(kernel.weights > 0, np.inf, 0))

    def value(self, items: Indices) -> float:
        excess = np.minimum(self._cover(items), self.caps) - self.floors
        return float(self.kernel.weights @ np.maximum(excess, 0))

    def start(self) -> State:
        return (_SmallState if self.kernel.size <= _MOST_ROWS_IN_A_BLOCK else _CoverState)(self)

    def restricted(self, subset: Subset) -> SetFunction:
        answers_query = self.traits.answers_query
        if self.kernel.entries is None:
            part = FacilityLocation.of(self.kernel.restricted(subset), answers_query=answers_query)
            caps = np.minimum(part.caps, self.caps[subset.rows])
            return replace(part, floors=self.floors[subset.rows], caps=caps)
        # A graph of neighbours is made anew, so the floors and caps change too.
        subset = subset.with_outside(np.concatenate([self.given, *self.queries]))
        part = FacilityLocation.of(self.kernel.restricted(subset), answers_query=answers_query)
        part = part.closed_conditional(subset.positions(self.given))
        for query in self.queries:
            part = part.closed_information(subset.positions(query))
        return part

    def closed_conditional(self, items: Indices) -> FacilityLocation:
        floors = np.maximum(self.floors, self._cover(items))
        return replace(self, floors=floors, given=np.concatenate([self.given, items]))

    def closed_information(self, items: Indices) -> FacilityLocation:
        caps = np.minimum(self.caps, self._cover(items))
        return replace(self, caps=caps, queries=(*self.queries, items))

    def row_bounds(self) -> Floats:
        return self.band.row_bounds()

    def cells(self, picks: Indices) -> VoronoiCells:
        return facility_cells(self.band, picks)

    def bands(self) -> list[PlacedBand]:
        band, stretched, items = self.band, self.stretched, np.arange(self.kernel.size)
        if stretched is None or stretched.unit > _TOO_ALIKE_FOR_A_GRAPH:
            return [PlacedBand(band, items)]
        parts = stretched.below(band), stretched.band(band).scaled(stretched.unit)
        return [PlacedBand(part, items) for part in parts]

    def relaxation(self, picks: Indices) -> Relaxation:
        return FacilityDual(self.band, self._cover(picks).clip(self.band.low, self.band.high))

    def chain(self, items: Indices) -> Chain:
        is_dense = self.kernel.entries is None
        return facility_chain(self.band, items) if is_dense else super().chain(items)

    @cached_property
    def band(self) -> Band:
        """The band from each row's floor to its cap, within the collection's similarities."""
        caps = np.minimum(self.caps, self.kernel.peak)
        floors = np.minimum(self.floors, caps) if self.floors.any() else self.floors
        return Band(self.kernel, floors, caps)

    @cached_property
    def precomputed(self) -> dict[tuple[int, ...], TrackedSums]:
        """The sums of the empty set and of likely first picks, for every search to start from."""
        return {}

    @cached_property
    def stretched(self) -> Stretched | None:
        """A kernel to estimate with, if the items are too alike for float32."""
        kernel, few = self.kernel.inner, np.arange(0, self.kernel.size, self.kernel.size // 4 + 1)
        is_cosine = isinstance(kernel, Cosine) and kernel.is_metric and kernel.from_products
        if not is_cosine or kernel.exact(few, few).min() < _NEARLY_ALIKE:
            return None
        from smisum.kernels.stretched import Stretched

        found = Stretched.of(cast(Cosine, kernel))
        return found and found.weighted(self.kernel.weights)

    def _cover(self, items: Indices) -> Floats:
        """Each row's best similarity to the items; zero for a row that has nothing to give."""
        rows, cover = np.flatnonzero(self.caps > self.floors), np.zeros(self.kernel.size)
        cover[rows] = self.kernel.maxima(rows, items)
        return cover


class _CoverState(State):
    """The band from each row's present cover to its cap.

    Losses and removal also need each row's two best members, which are kept from the first use on.
    """

    def __init__(self, function: FacilityLocation) -> None:
        self._function = function
        self._kernel = function.kernel
        self._floors, self._caps = function.band.low, function.band.high
        self._tracked = function.precomputed.get(())
        self._top_two: TopTwo | None = None
        super().__init__()

    def _clear(self) -> None:
        self._band = self._function.band

    def gains(self, items: Indices) -> Floats:
        return self._band.exact_sums(items)

    def value(self) -> float:
        return float(self._kernel.weights @ (self._band.low - self._floors))

    def estimates(self) -> Estimate:
        precomputed, stretched = self._function.precomputed, self._function.stretched
        band = self._band if stretched is None else stretched.band(self._band)
        if not len(self.members) and not precomputed:
            precomputed |= precompute_sums(band)
        picks = tuple(self.members[: _FIRST_PICKS + 1].tolist())
        self._tracked = tracked = track(precomputed.get(picks, self._tracked), band)
        # Searches under limits start again and again, often with the same picks.
        is_early = len(picks) <= _FIRST_PICKS and len(precomputed) < _MOST_REMEMBERED
        if is_early and self._kernel.expects_many_passes:
            precomputed[picks] = tracked
        estimate = tracked.estimate
        return estimate if stretched is None else stretched.unstretched(estimate, self._band)

    def losses(self, items: Indices) -> Floats:
        self._top_two = top_two = self._top_two or TopTwo.among(self._kernel, self.members)
        margins = self._clipped(top_two.values[0]) - self._clipped(top_two.values[1])
        margins *= self._kernel.weights
        return np.asarray(
            np.bincount(top_two.items[0] + 1, margins, items.max(initial=0) + 2)[items + 1]
        )

    def _absorb(self, items: Indices) -> None:
        if self._top_two is not None:
            self._follow(self._top_two.joined_by(items))
        elif len(items) >= _MANY_ITEMS and not len(self.members):
            self._follow(TopTwo.among(self._kernel, items))  # Such a start is there to shrink.
        else:
            self._band = self._band.raised_by(items)

    def _release(self, item: int) -> None:
        if self._top_two is None:
            self._follow(TopTwo.among(self._kernel, self.members))
        else:
            self._follow(self._top_two.left_by(item, self.members))

    def _follow(self, top_two: TopTwo) -> None:
        self._top_two = top_two
        self._band = Band(self._kernel, self._clipped(top_two.values[0]), self._caps)

    def _clipped(self, cover: Floats) -> Floats:
        return np.minimum(np.maximum(cover, self._floors), self._caps)


class _SmallState(_CoverState):
    """For so few rows that every gain is quickest from the whole kernel, kept in float64."""

    _block: Floats | None = None
    _sums: tuple[Band, Floats] | None = None

    def estimates(self) -> Estimate:
        rows = slice(0, self._kernel.size)
        if self._block is None:
            self._block = self._kernel.exact(rows, rows)
        if self._sums is None or self._sums[0] is not self._band:
            self._sums = self._band, self._band.clipped_sums(self._block.copy(), rows)
        return Estimate(self._sums[1], 0.0)

    def gains(self, items: Indices) -> Floats:
        return self.estimates().values[items] if self._holds(items) else super().gains(items)

    def _absorb(self, items: Indices) -> None:
        if self._block is None or self._top_two is not None or not self._holds(items):
            return super()._absorb(items)
        low = np.maximum(self._band.low, self._block[:, items].max(axis=1))
        self._band = Band(self._kernel, np.minimum(low, self._caps), self._caps)
        return None

    def _holds(self, items: Indices) -> bool:
        return self._block is not None and int(items.max(initial=0)) < self._kernel.size
