"""Saturated cover."""

from functools import cached_property
from typing import Self

import numpy as np

from smisum.core.arrays import Floats, Indices
from smisum.core.points import Subset
from smisum.core.settings import Positive
from smisum.functions.base import SetFunction, State, Traits
from smisum.functions.ground import FunctionSettings, GroundSet
from smisum.kernels.bands import Band
from smisum.kernels.kernel import Kernel
from smisum.kernels.tracking import Estimate, TrackedSums, track


class SaturatedCoverSettings(FunctionSettings, frozen=True, tag="saturated_cover"):
    """Every item should get its share of similarity from the picks: Σ_i min(α_i, Σ_a s_ia)."""

    uses_similarity = True
    sums_over_items = True

    saturation: Positive | None = None

    @property
    def depends_on_budget(self) -> bool:
        return self.saturation is None

    def _saturation(self, size: int, budget: int, total_weight: float) -> float:
        # A random summary gives each row this share of its total, so a good one saturates.
        return self.saturation or min(budget, size) / total_weight

    def completed(self, ground: GroundSet) -> Self:
        saturation = self._saturation(ground.size, ground.typical_size, ground.total_weight)
        return self.replace(saturation=saturation)

    def build(self, ground: GroundSet) -> SetFunction:
        return SaturatedCover(ground.kernel(self.name), self.completed(ground).saturation or 0)

    def lookalike_strength(self, examples: int, size: int, budget: int) -> float:
        return max(1.0, min(1, self._saturation(size, budget, size)) * size / examples)


class SaturatedCover(SetFunction):
    """The function Σ_i min(α_i, Σ_a s_ia)."""

    def __init__(self, kernel: Kernel, saturation: float) -> None:
        self.kernel = kernel
        self.traits = Traits(monotone=True, submodular=True, quadratic=kernel.entries is None)
        self.rows = np.arange(kernel.size)
        self._saturation = saturation

    @cached_property
    def totals(self) -> Floats:
        return self.kernel.totals(self.rows, self.rows, self.kernel.weights)

    @property
    def capacities(self) -> Floats:
        return self._saturation * self.totals

    def value(self, items: Indices) -> float:
        filled = np.minimum(self.capacities, self.kernel.totals(self.rows, items))
        return float(self.kernel.weights @ filled)

    def start(self) -> State:
        return _RoomState(self)

    def restricted(self, subset: Subset) -> SetFunction:
        return SaturatedCover(self.kernel.restricted(subset), self._saturation)


class _RoomState(State):
    """The room that each row has left before it saturates; negative once it has."""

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
        kernel = self._kernel
        overflow = Band(kernel, self._band.high, np.full(kernel.size, kernel.peak))
        # While most rows have room for any item, it is cheaper to count what does not fit.
        if kernel.is_symmetric and len(overflow.open_rows) < len(self._band.open_rows):
            return self._function.totals[items] - overflow.exact_sums(items)
        return self._band.exact_sums(items)

    def value(self) -> float:
        return float(self._kernel.weights @ (self._function.capacities - self._room.clip(0)))

    def estimates(self) -> Estimate:
        self._tracked = track(self._tracked, self._band)
        return self._tracked.estimate

    def losses(self, items: Indices) -> Floats:
        kernel = self._kernel
        surplus = (-self._room).clip(0, kernel.peak)
        return Band(kernel, surplus, np.full(kernel.size, kernel.peak)).exact_sums(items)

    def _absorb(self, items: Indices) -> None:
        self._set_room(self._room - self._kernel.totals(self._function.rows, items))

    def _release(self, item: int) -> None:
        self._set_room(self._room + self._kernel.totals(self._function.rows, np.array([item])))
