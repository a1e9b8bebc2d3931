"""Probabilistic set cover, and weighted set cover, in which every chance is 0 or 1."""

import numpy as np

from smisum.core.arrays import Array, Floats, Indexer, Indices, Matrix, as_indices, map_entries
from smisum.core.points import Points, Subset
from smisum.functions.base import COVERAGE, SetFunction, State
from smisum.functions.ground import FunctionSettings, GroundSet, Weights


class ProbabilisticSetCoverSettings(FunctionSettings, frozen=True, tag="probabilistic_set_cover"):
    """The expected weight of the concepts shown: Σ_c w_c (1 − Π_a (1 − x_ac))."""

    weights: Weights = None

    def build(self, ground: GroundSet) -> SetFunction:
        ground.require(
            lambda values: (values >= 0) & (values <= 1),
            f"{self.name} needs probabilities from 0 to 1. Rescale them, or use set_cover",
        )
        return ProbabilisticSetCover(ground.points, ground.feature_weights(self.weights))


class ProbabilisticSetCover(SetFunction):
    """The function Σ_c w_c (1 − Π_a (1 − x_ac))."""

    traits = COVERAGE

    def __init__(self, points: Points, weights: Floats) -> None:
        self.points = points
        self.weights = weights

    def chances(self, rows: Matrix) -> Matrix:
        """The probability that each of these items shows each concept."""
        return rows

    def value(self, items: Indices) -> float:
        certain, log_missed = self.tally(items)
        return float(self.weights @ np.where(certain > 0, 1, -np.expm1(log_missed)))

    def start(self) -> State:
        return _MissState(self)

    def restricted(self, subset: Subset) -> SetFunction:
        return type(self)(self.points.restricted(subset), self.weights)

    def tally(self, items: Indices) -> tuple[Floats, Floats]:
        """Π (1 − x) for each concept: how many factors are zero, and the log of the others."""
        chances = self.chances(self.points[items])
        certain = map_entries(chances, lambda values, _: values == 1).sum(axis=0)
        return certain, map_entries(chances, lambda values, _: _log_miss(values)).sum(axis=0)


class _MissState(State):
    def __init__(self, function: ProbabilisticSetCover) -> None:
        self._function = function
        super().__init__()

    def _clear(self) -> None:
        self._certain = self._log_missed = np.zeros(len(self._function.weights))
        self._missed_weights = self._function.weights

    def gains(self, items: Indices) -> Floats:
        function = self._function
        return function.points.map(
            lambda rows: function.chances(rows) @ self._missed_weights, items
        )

    def value(self) -> float:
        return float((self._function.weights - self._missed_weights).sum())

    def losses(self, items: Indices) -> Floats:
        function = self._function

        def shown_by_it_alone(chances: Array, columns: Indexer) -> Array:
            others_may_miss = self._certain[columns] == (chances == 1)
            others_miss = np.exp(self._log_missed[columns] - _log_miss(chances))
            return np.asarray(chances * others_may_miss * others_miss)

        def tile_losses(rows: Matrix) -> Array:
            return np.asarray(
                map_entries(function.chances(rows), shown_by_it_alone) @ function.weights
            )

        return function.points.map(tile_losses, items)

    def _absorb(self, items: Indices) -> None:
        self._change(items, 1)

    def _release(self, item: int) -> None:
        self._change(as_indices([item]), -1)

    def _change(self, items: Indices, sign: int) -> None:
        certain, log_missed = self._function.tally(items)
        self._certain = self._certain + sign * certain
        self._log_missed = np.minimum(self._log_missed + sign * log_missed, 0)
        missed = np.where(self._certain > 0, 0, np.exp(self._log_missed))
        self._missed_weights = self._function.weights * missed


def _log_miss(chances: Array) -> Array:
    return np.asarray(np.log1p(-np.where(chances < 1, chances, 0)))


class SetCoverSettings(FunctionSettings, frozen=True, tag="set_cover"):
    """The total weight of the tags or columns in which some pick is above 0."""

    weights: Weights = None

    def build(self, ground: GroundSet) -> SetFunction:
        return SetCover(ground.points, ground.feature_weights(self.weights))


class SetCover(ProbabilisticSetCover):
    """Probabilistic set cover in which every value above 0 is a certainty."""

    def chances(self, rows: Matrix) -> Matrix:
        return map_entries(rows, lambda values, _: (values > 0).astype(np.float64))

    def closed_information(self, items: Indices) -> SetFunction:
        shown, _ = self.tally(items)
        return SetCover(self.points, self.weights * (shown > 0))  # Lemma 14
