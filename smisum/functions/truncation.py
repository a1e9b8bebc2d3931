"""The rank function of a uniform matroid."""

import numpy as np

from smisum.core.arrays import Floats, Indices
from smisum.core.settings import Count
from smisum.functions.base import SetFunction, State, Traits
from smisum.functions.ground import FunctionSettings, GroundSet


class TruncationSettings(FunctionSettings, frozen=True, tag="truncation"):
    """Counts the picks, up to a limit: min(|A|, rank). The paper's counterexample."""

    rank: Count

    def build(self, ground: GroundSet) -> SetFunction:
        return Truncation(self.rank)


class Truncation(SetFunction):
    """The function min(|A|, rank)."""

    traits = Traits(monotone=True, submodular=True)

    def __init__(self, rank: int) -> None:
        self.rank = rank

    def value(self, items: Indices) -> float:
        return float(min(len(items), self.rank))

    def start(self) -> State:
        return _CountState(self.rank)


class _CountState(State):
    def __init__(self, rank: int) -> None:
        self._rank = rank
        super().__init__()

    def gains(self, items: Indices) -> Floats:
        return np.full(len(items), float(len(self.members) < self._rank))

    def value(self) -> float:
        return min(len(self.members), self._rank)

    def losses(self, items: Indices) -> Floats:
        return np.full(len(items), float(len(self.members) <= self._rank))
