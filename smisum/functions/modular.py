"""A plain sum of scores."""

import numpy as np

from smisum.core.arrays import Floats, Indices
from smisum.core.points import Subset
from smisum.functions.base import SetFunction, State, Traits
from smisum.functions.ground import FunctionSettings, GroundSet


class ModularSettings(FunctionSettings, frozen=True, tag="modular"):
    """The highest scores in a column, with no regard to repetition: Σ_a w_a."""

    column: str

    def build(self, ground: GroundSet) -> SetFunction:
        return Modular(ground.column(self.column, outside=0.0))

    def metadata_columns(self) -> list[str]:
        return [self.column]


class Modular(SetFunction):
    """The sum of the items' scores. Items beyond the scores are worth nothing."""

    def __init__(self, scores: Floats) -> None:
        self.scores = np.append(scores, 0.0)
        monotone = bool(np.all(scores >= 0))
        self.traits = Traits(monotone, submodular=True, submodular_mi=True)

    def value(self, items: Indices) -> float:
        return float(self.scores.take(items, mode="clip").sum())

    def start(self) -> State:
        return _ScoreState(self.scores)

    def restricted(self, subset: Subset) -> SetFunction:
        return Modular(self.scores.take(subset.items, mode="clip"))

    def modular_weights(self) -> Floats:
        return self.scores

    def proxy_scores(self) -> Floats:
        return self.scores


class _ScoreState(State):
    def __init__(self, scores: Floats) -> None:
        self._scores = scores
        super().__init__()

    def gains(self, items: Indices) -> Floats:
        return self._scores[items]

    def add_in_turn(self, items: Indices) -> Floats:
        self.add(items)
        return self._scores[items]

    def value(self) -> float:
        return float(self._scores.take(self.members, mode="clip").sum())

    def losses(self, items: Indices) -> Floats:
        return self._scores[items]
