"""Facility location, and its three information measures in one closed form."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from smisum.compute.arrays import Array, Floats, Indices, Rows
from smisum.compute.tiles import map_rows
from smisum.functions.base import COVERAGE, Chain, SetFunction, State
from smisum.functions.cells import Cells
from smisum.functions.facility_views import FacilityDual, facility_cells
from smisum.functions.ground import FunctionSettings, Ground
from smisum.functions.relaxation import Relaxation
from smisum.similarity.bands import Band
from smisum.similarity.foresight import likely_picks
from smisum.similarity.kernel import Kernel
from smisum.similarity.leaders import Leaders
from smisum.similarity.tracking import Estimate, TrackedSums, track, track_together

_MANY_ITEMS = 128
_RUN = 24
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

    def __init__(self, kernel: Kernel, floors: Floats, caps: Floats) -> None:
        self.kernel = kernel
        self.traits = replace(COVERAGE, quadratic=kernel.entries is None)
        self.floors = floors
        self.caps = caps
        self.foreseen: dict[tuple[int, ...], TrackedSums] = {}
        """The sums of the empty set and of likely first picks, for every search to start from."""

    def value(self, items: Indices) -> float:
        return float(self.kernel.weights @ self._excess(self._cover(items), slice(None)))

    def start(self) -> State:
        return _CoverState(self)

    def closed_conditional(self, items: Indices) -> SetFunction:
        return FacilityLocation(self.kernel, np.maximum(self.floors, self._cover(items)), self.caps)

    def closed_information(self, items: Indices) -> SetFunction:
        return FacilityLocation(self.kernel, self.floors, np.minimum(self.caps, self._cover(items)))

    def importance(self) -> Floats:
        return self.band.high - self.band.low

    def cells(self, picks: Indices) -> Cells:
        return facility_cells(self.band, picks)

    def relaxation(self, picks: Indices) -> Relaxation:
        return FacilityDual(self.band, self._cover(picks).clip(self.band.low, self.band.high))

    def chain(self, items: Indices) -> Chain:
        kernel = self.kernel
        if kernel.entries is not None:
            return super().chain(items)

        is_small = len(items) * kernel.size <= _MOST_CHAINED_CELLS
        width = max(len(items) // 2, kernel.pair_cost)
        kept = (
            map_rows(lambda span: kernel.exact(span, items), kernel.size, width)
            if is_small
            else None
        )

        def gains(order: Indices) -> Floats:
            is_plain = np.array_equal(order, np.arange(len(items)))

            def tile_gains(span: slice) -> Array:
                block = kernel.exact(span, items) if kept is None else kept[span]
                return self._records(block if is_plain else block.take(order, 1), span)[None]

            return np.asarray(map_rows(tile_gains, kernel.size, width).sum(axis=0))

        return gains

    @cached_property
    def band(self) -> Band:
        """From each row's floor to its cap, within the similarities that the collection has."""
        caps = np.minimum(self.caps, self.kernel.peak)
        return Band(self.kernel, np.minimum(self.floors, caps), caps)

    def _records(self, block: Floats, span: slice) -> Floats:
        """What each column adds over those before it. Few runs of columns hold a row's record."""
        count = block.shape[1]
        starts = np.arange(0, count, _RUN)
        peaks = np.maximum.reduceat(block, starts, axis=1) if count else block
        before = np.maximum.accumulate(np.hstack([np.zeros((len(block), 1)), peaks]), axis=1)[
            :, :-1
        ]
        rows, runs = np.nonzero(peaks > before)
        columns = np.minimum(starts[runs] + np.arange(_RUN)[:, None], count - 1)
        running = np.maximum.accumulate(np.vstack([before[rows, runs], block[rows, columns]]))
        rises = (
            np.diff(self._excess(running, span.start + rows), axis=0)
            * self.kernel.weights[span][rows]
        )
        return np.asarray(np.bincount(columns.ravel(), rises.ravel(), count), dtype=np.float64)

    def _excess(self, cover: Floats, rows: Rows) -> Floats:
        if not self.floors[rows].any() and np.isinf(self.caps[rows]).all():
            return cover
        return (np.minimum(cover, self.caps[rows]) - self.floors[rows]).clip(0, np.inf)

    def _cover(self, items: Indices) -> Floats:
        return self.kernel.maxima(np.arange(self.kernel.size), items)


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

    def estimates(self) -> Estimate:
        foreseen = self._function.foreseen
        if not len(self.members) and not foreseen:
            guesses = likely_picks(self._band)
            bands = [self._band, *(band for _, band in guesses)]
            for count, sums in enumerate(
                track_together(bands) if guesses else [track(None, self._band)]
            ):
                foreseen[tuple(item for item, _ in guesses[:count])] = sums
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
