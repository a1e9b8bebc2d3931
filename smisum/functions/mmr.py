"""Maximal marginal relevance (Carbonell and Goldstein, 1998)."""

from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from smisum.core.arrays import Array, Floats, Indices
from smisum.core.points import Subset
from smisum.core.tiles import map_rows
from smisum.functions.base import SetFunction, State, Traits, losses_by_definition
from smisum.functions.disparity import SimilarityState
from smisum.functions.ground import FunctionSettings, GroundSet
from smisum.kernels.kernel import Kernel


class MmrSettings(FunctionSettings, frozen=True, tag="mmr"):
    """High scores with few repeats. In order, each pick adds λ·score − (1 − λ)·max_b s_ab."""

    uses_similarity = True
    rewards_distance = True
    modes = ("generic", "cgmax")

    column: str
    relevance: Annotated[float, Meta(ge=0, le=1)] = msgspec.field(default=0.5, name="lambda")

    def build(self, ground: GroundSet) -> SetFunction:
        rewards = self.relevance * ground.column(self.column, outside=0.0)
        return Mmr(ground.kernel(self.name, symmetric=True), rewards, 1 - self.relevance)

    def metadata_columns(self) -> list[str]:
        return [self.column]


class Mmr(SetFunction):
    """MMR as a function of a sequence. Its gains never rise, which is all that lazy needs."""

    traits = Traits(monotone=False, submodular=True, fills_budget=True, ordered=True)

    def __init__(self, kernel: Kernel, rewards: Floats, penalty: float) -> None:
        self.kernel, self.rewards, self.penalty = kernel, rewards, penalty

    def value(self, items: Indices) -> float:
        def repetition(span: slice) -> Array:
            earlier = np.tril(self.kernel.exact(items[span], items), span.start - 1)
            return np.asarray(earlier.max(axis=1, initial=0))

        repeated = map_rows(repetition, len(items), max(len(items), self.kernel.pair_cost))
        return float(self.rewards[items].sum() - self.penalty * repeated.sum())

    def start(self) -> State:
        return _SequenceState(self)

    def restricted(self, subset: Subset) -> SetFunction:
        return Mmr(self.kernel.restricted(subset), self.rewards[subset.items], self.penalty)


class _SequenceState(SimilarityState):
    def __init__(self, function: Mmr) -> None:
        self._function = function
        super().__init__(function.kernel, summed=False)

    def gains(self, items: Indices) -> Floats:
        return self._function.rewards[items] - self._function.penalty * self.similarities(items)

    def losses(self, items: Indices) -> Floats:
        return losses_by_definition(self._function.value, self.members, items)
