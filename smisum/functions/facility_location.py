"""Facility location and query cover, with their information measures in one closed form."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from smisum.core.arrays import Array, Floats, Indices, as_indices
from smisum.core.points import Subset
from smisum.core.tiles import map_rows, row_spans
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
from smisum.functions.ground import FunctionSettings, GroundSet
from smisum.kernels.bands import Band, TopTwo
from smisum.kernels.kernel import Kernel
from smisum.kernels.tracking import ClipBounds, Estimate, TrackedSums, precompute_sums, track

_MANY_ITEMS = 128
_MOST_KEPT_CELLS = 1 << 24
_RUN = 24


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
    def of(cls, kernel: Kernel, *, answers_query: bool = False) -> "FacilityLocation":
        traits = replace(COVERAGE, quadratic=kernel.entries is None, answers_query=answers_query)
        # A row that counts for nothing is capped at zero, so that no search looks at it.
        return cls(kernel, traits, np.zeros(kernel.size), np.where(kernel.weights > 0, np.inf, 0))

    def value(self, items: Indices) -> float:
        excess = np.minimum(self._cover(items), self.caps) - self.floors
        return float(self.kernel.weights @ np.maximum(excess, 0))

    def start(self) -> State:
        return _CoverState(self)

    def restricted(self, subset: Subset) -> SetFunction:
        subset = subset.with_outside(np.concatenate([self.given, *self.queries]))
        kernel, answers_query = self.kernel.restricted(subset), self.traits.answers_query
        part = FacilityLocation.of(kernel, answers_query=answers_query)
        part = part.closed_conditional(subset.positions(self.given))
        for query in self.queries:
            part = part.closed_information(subset.positions(query))
        return part

    def closed_conditional(self, items: Indices) -> "FacilityLocation":
        floors = np.maximum(self.floors, self._cover(items))
        return replace(self, floors=floors, given=np.concatenate([self.given, items]))

    def closed_information(self, items: Indices) -> "FacilityLocation":
        caps = np.minimum(self.caps, self._cover(items))
        return replace(self, caps=caps, queries=(*self.queries, items))

    def row_bounds(self) -> Floats:
        return self.band.row_bounds()

    def cells(self, picks: Indices) -> VoronoiCells:
        return facility_cells(self.band, picks)

    def bands(self) -> list[PlacedBand]:
        return [PlacedBand(self.band, np.arange(self.kernel.size))]

    def relaxation(self, picks: Indices) -> Relaxation:
        return FacilityDual(self.band, self._cover(picks).clip(self.band.low, self.band.high))

    def chain(self, items: Indices) -> Chain:
        is_dense = self.kernel.entries is None
        return facility_chain(self.band, items) if is_dense else super().chain(items)

    @cached_property
    def band(self) -> Band:
        """The band from each row's floor to its cap, within the collection's similarities."""
        caps = np.minimum(self.caps, self.kernel.peak)
        return Band(self.kernel, np.minimum(self.floors, caps), caps)

    @cached_property
    def precomputed(self) -> dict[tuple[int, ...], TrackedSums]:
        """The sums of the empty set and of likely first picks, for every search to start from."""
        return {}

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
        precomputed = self._function.precomputed
        if not len(self.members) and not precomputed:
            precomputed |= precompute_sums(self._band)
        if len(self.members) < len(precomputed):
            self._tracked = precomputed.get(tuple(self.members.tolist()), self._tracked)
        self._tracked = track(self._tracked, self._band)
        return self._tracked.estimate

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


def facility_cells(band: Band, picks: Indices) -> VoronoiCells:
    """The picks' cells, for the band from each row's floor to its cap."""
    from smisum.kernels.neighbours import nearest

    kernel = band.kernel
    found = nearest(kernel, np.arange(kernel.size), picks, 2)
    (first, second), (best, runner_up) = found.targets.T, found.similarities.T
    own = _grouped(first + (1 - best / (kernel.peak or 1)).clip(0, 2) / 3, len(picks))
    bordering = _grouped(np.where(runner_up > 0, second, np.inf), len(picks) + 1)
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
    columns = np.minimum(starts[runs] + np.arange(_RUN)[:, None], count - 1)
    running = np.maximum.accumulate(np.vstack([before[rows, runs], block[rows, columns]]))
    rises = np.diff(np.minimum(running, band.high[span][rows]), axis=0)
    rises *= band.kernel.weights[span][rows]
    return np.asarray(np.bincount(columns.ravel(), rises.ravel(), count), dtype=np.float64)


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
        return np.where(is_stuck, 0.0, slope)

    def moved(self, step: Floats) -> "FacilityDual":
        return FacilityDual(
            self._whole, (self._band.low + step).clip(self._whole.low, self._whole.high)
        )
