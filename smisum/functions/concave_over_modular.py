"""A concave function of each column's total."""

from collections.abc import Callable
from functools import partial
from typing import Literal, Self

import numpy as np

from smisum.core.arrays import Array, Floats, Indexer, Indices, map_entries
from smisum.core.points import Points, Subset
from smisum.core.settings import UpToOne
from smisum.functions.base import COVERAGE, SetFunction, State
from smisum.functions.ground import FunctionSettings, GroundSet, Weights


class ConcaveOverModularSettings(FunctionSettings, frozen=True, tag="concave_over_modular"):
    """Much of every tag or column, with diminishing returns: Σ_c w_c ψ(Σ_a x_ac)."""

    concave: Literal["sqrt", "log1p", "power"] = "sqrt"
    exponent: UpToOne | None = None
    weights: Weights = None

    def __post_init__(self) -> None:
        if self.exponent is not None and self.concave != "power":
            raise ValueError(f"{self.concave} takes no exponent. Set concave: power")

    def completed(self, ground: GroundSet) -> Self:
        return self.replace(exponent=self.exponent or 0.5) if self.concave == "power" else self

    def build(self, ground: GroundSet) -> SetFunction:
        ground.require(
            lambda values: values >= 0,
            f"{self.name} needs amounts of 0 or more. Use facility_location for signed features",
        )
        exponent = self.completed(ground).exponent
        concave = partial(_power, exponent) if exponent else getattr(np, self.concave)
        return ConcaveOverModular(ground.points, ground.feature_weights(self.weights), concave)


class ConcaveOverModular(SetFunction):
    """The function Σ_c w_c ψ(Σ_a x_ac), with a concave ψ."""

    traits = COVERAGE

    def __init__(self, points: Points, weights: Floats, concave: Callable[..., Array]) -> None:
        self.points = points
        self.weights = weights
        self.concave = concave

    def value(self, items: Indices) -> float:
        return float(self.weights @ self.concave(self.points[items].sum(axis=0)))

    def start(self) -> State:
        return _TotalsState(self)

    def restricted(self, subset: Subset) -> SetFunction:
        return ConcaveOverModular(self.points.restricted(subset), self.weights, self.concave)


class _TotalsState(State):
    """Each column's total. Removal rebuilds them: a root would magnify subtraction's error."""

    def __init__(self, function: ConcaveOverModular) -> None:
        self._function = function
        super().__init__()

    def _clear(self) -> None:
        self._totals = self._worth = np.zeros(self._function.points.width)

    def gains(self, items: Indices) -> Floats:
        return self._changes(items, np.add)

    def value(self) -> float:
        return float(self._function.weights @ self._worth)

    def losses(self, items: Indices) -> Floats:
        return -self._changes(items, np.subtract)

    def _changes(self, items: Indices, apply: np.ufunc) -> Floats:
        function = self._function

        def change(amounts: Array, columns: Indexer) -> Array:
            totals = apply(self._totals[columns], amounts)
            worth = function.concave(totals, out=totals)
            worth -= self._worth[columns]
            return worth

        return function.points.map(lambda rows: map_entries(rows, change) @ function.weights, items)

    def _absorb(self, items: Indices) -> None:
        self._totals = self._totals + self._function.points[items].sum(axis=0)
        self._worth = self._function.concave(self._totals)


def _power(exponent: float, totals: Array, out: Array | None = None) -> Array:
    return np.asarray(np.power(totals, exponent, out=out))
