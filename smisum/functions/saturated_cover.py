"""Saturated cover."""

from typing import Self

import numpy as np
from msgspec.structs import replace

from smisum.compute.arrays import Array, Floats, Indices
from smisum.compute.tiles import map_rows
from smisum.functions.base import SetFunction, State, Traits
from smisum.functions.ground import FunctionSettings, Ground
from smisum.settings import Share
from smisum.similarity.bands import Band
from smisum.similarity.kernel import Kernel
from smisum.similarity.tracking import Estimate, TrackedSums, track


class SaturatedCoverSettings(FunctionSettings, frozen=True, tag="saturated_cover"):
    """Every item should get its share of similarity from the picks: Σ_i min(α_i, Σ_a s_ia)."""

    uses_similarity = True

    saturation: Share | None = None

    def _saturation(self, size: int, budget: int) -> float:
        # A random summary gives each row this share of its total, so a good one saturates.
        return self.saturation or min(1.0, budget / size)

    def completed(self, ground: Ground) -> Self:
        return replace(self, saturation=self._saturation(ground.size, ground.budget))

    def build(self, ground: Ground) -> SetFunction:
        return SaturatedCover(
            ground.kernel(self.name), self._saturation(ground.size, ground.budget)
        )

    def lookalike_strength(self, examples: int, size: int, budget: int) -> float:
        return max(1.0, self._saturation(size, budget) * size / examples)


class SaturatedCover(SetFunction):
    traits = Traits(monotone=True, submodular=True)

    def __init__(self, kernel: Kernel, saturation: float) -> None:
        self.kernel = kernel
        self.rows = np.arange(kernel.size)
        row_totals = kernel.totals(self.rows, self.rows)
        self.capacities = saturation * row_totals
        self.column_totals = row_totals if kernel.is_symmetric else None

    def value(self, items: Indices) -> float:
        return float(np.minimum(self.capacities, self.kernel.totals(self.rows, items)).sum())

    def start(self) -> State:
        return _RoomState(self)


class _RoomState(State):
    """Holds the room that each row has left before it saturates; negative once it has."""

    def __init__(self, function: SaturatedCover) -> None:
        self._function = function
        self._kernel = function.kernel
        self._tracked: TrackedSums | None = None
        super().__init__()

    def _clear(self) -> None:
        self._set_room(self._function.capacities)

    def _set_room(self, room: Floats) -> None:
        self._room = room
        self._band = Band(self._kernel, np.zeros(len(room)), room.clip(0, self._kernel.peak))

    def gains(self, items: Indices) -> Floats:
        kernel, totals = self._kernel, self._function.column_totals
        overflow = Band(kernel, self._band.high, np.full(kernel.size, kernel.peak))
        # While most rows have room for any item, it is cheaper to count what does not fit.
        if totals is not None and len(overflow.open_rows) < len(self._band.open_rows):
            return totals[items] - overflow.exact_sums(items)
        return self._band.exact_sums(items)

    def estimates(self) -> Estimate:
        self._tracked = track(self._tracked, self._band)
        return self._tracked.estimate

    def losses(self) -> Floats:
        def tile_losses(span: slice) -> Array:
            surplus = np.maximum(-self._room[span, None], 0)
            needed = self._kernel.exact(span, self.members) - surplus
            return np.asarray(np.maximum(needed, 0).sum(axis=0, keepdims=True))

        width = max(len(self.members), self._kernel.pair_cost)
        return np.asarray(map_rows(tile_losses, self._kernel.size, width).sum(axis=0))

    def _absorb(self, items: Indices) -> None:
        self._set_room(self._room - self._kernel.totals(self._function.rows, items))

    def _release(self, item: int) -> None:
        self._set_room(self._room + self._kernel.totals(self._function.rows, np.array([item])))
