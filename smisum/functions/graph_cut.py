"""The generalized graph cut."""

from dataclasses import replace
from functools import cached_property

import msgspec
import numpy as np

from smisum.core.arrays import Floats, Indices, as_indices
from smisum.core.points import Subset
from smisum.core.settings import NonNegative
from smisum.functions.base import Chain, SetFunction, State, Traits
from smisum.functions.ground import FunctionSettings, GroundSet
from smisum.functions.modular import Modular
from smisum.kernels.bands import Band
from smisum.kernels.kernel import Kernel
from smisum.kernels.tracking import Estimate, track

_MOST_CHAINED_ITEMS = 4000
_PROXY_ROWS = 512


class GraphCutSettings(FunctionSettings, frozen=True, tag="graph_cut"):
    """Typical items, less their likeness to each other: λ Σ_i Σ_a s_ia − Σ_{a,b} s_ab."""

    uses_similarity = True
    sums_over_items = True

    typicality: NonNegative = msgspec.field(default=2.0, name="lambda")

    def build(self, ground: GroundSet) -> SetFunction:
        return GraphCut(ground.kernel(self.name, symmetric=True), self.typicality)

    def lookalike_strength(self, examples: int, size: int, budget: int) -> float:
        # The examples must weigh as much as the whole collection does in the first term.
        return max(1.0, self.typicality * size / (2 * examples))


class GraphCut(SetFunction):
    """The function λ Σ_i Σ_a s_ia − Σ_{a,b} s_ab."""

    def __init__(self, kernel: Kernel, typicality: float) -> None:
        self.kernel = kernel
        self.typicality = typicality
        least = typicality * float(kernel.weights.min())
        self.traits = Traits(
            monotone=least >= 2,
            submodular=True,
            submodular_mi=True,
            nonnegative=least >= 1,
            quadratic=kernel.entries is None,
            pairwise=True,
        )
        self._reach: dict[int, float] = {}

    def value(self, items: Indices) -> float:
        similarities = self.kernel.totals(items, items).sum()
        return float(self.typicality * self.reach(items).sum() - similarities)

    def start(self) -> State:
        return _CutState(self)

    def restricted(self, subset: Subset) -> SetFunction:
        return GraphCut(self.kernel.restricted(subset), self.typicality)

    def traits_given(self, items: Indices) -> Traits:
        # An outside item adds to the penalty and not to the first term, which bounds it.
        inside = bool((items < self.kernel.size).all())
        return replace(self.traits, monotone=self.traits.monotone and inside, nonnegative=False)

    def closed_information(self, items: Indices) -> SetFunction | None:
        return None if (items < self.kernel.size).any() else _CutInformation(self.kernel, items)

    def proxy_scores(self) -> Floats:
        everything = np.arange(self.kernel.size)
        some = np.flatnonzero(self.kernel.weights)
        some = some[:: len(some) // _PROXY_ROWS + 1]
        return self.kernel.totals(everything, some, self.kernel.weights[some])

    def chain(self, items: Indices) -> Chain:
        alone = self.typicality * self.reach(items) - self.kernel.diagonal(items)
        if len(items) > _MOST_CHAINED_ITEMS:
            return super().chain(items)
        block = self.kernel.exact(items, items)
        return lambda order: alone[order] - 2 * np.tril(block[np.ix_(order, order)], -1).sum(axis=1)

    def closed_remainder(self) -> SetFunction | None:
        is_plain = (self.kernel.weights == 1).all()
        return GraphCut(self.kernel, 2 - self.typicality) if is_plain else None

    def reach(self, items: Indices) -> Floats:
        """Σ_i s_ia for each item, remembered because it takes a pass over the collection."""
        if new := [item for item in items.tolist() if item not in self._reach]:
            totals = self.kernel.totals(
                as_indices(new), np.arange(self.kernel.size), self.kernel.weights
            )
            self._reach.update(zip(new, totals.tolist(), strict=True))
        return np.array([self._reach[item] for item in items.tolist()])

    @cached_property
    def first_gains(self) -> Estimate:
        kernel = self.kernel
        whole = Band(kernel, np.zeros(kernel.size), np.full(kernel.size, kernel.peak))
        reach = track(None, whole).estimate
        values = self.typicality * reach.values - kernel.diagonal(np.arange(kernel.size))
        return Estimate(values, abs(self.typicality) * reach.error)


class _CutInformation(Modular):
    """The graph cut's information about outside items, which is modular (Lemma 17)."""

    def __init__(self, kernel: Kernel, query: Indices) -> None:
        super().__init__(2 * kernel.totals(np.arange(kernel.size), query))
        self._kernel, self._query = kernel, query

    def restricted(self, subset: Subset) -> SetFunction:
        subset = subset.with_outside(self._query)
        return _CutInformation(self._kernel.restricted(subset), subset.positions(self._query))


class _CutState(State):
    def __init__(self, function: GraphCut) -> None:
        self._function = function
        self._kernel = function.kernel
        super().__init__()

    def _clear(self) -> None:
        # Each item's summed similarity to the members, which is brought up to date on demand.
        self._similarities = np.zeros(self._kernel.size)
        self._counted = 0

    def gains(self, items: Indices) -> Floats:
        alone = self._function.typicality * self._function.reach(items)
        return alone - self._kernel.diagonal(items) - 2 * self._kernel.totals(items, self.members)

    def estimates(self) -> Estimate:
        kernel, new = self._kernel, self.members[self._counted :]
        self._similarities = self._similarities + kernel.rough_totals(new)
        self._counted = len(self.members)
        first = self._function.first_gains
        return Estimate(
            first.values - 2 * self._similarities, first.error + 2 * self._counted * kernel.error
        )

    def add_together(self, items: Indices) -> float:
        gain = self._function.value(items) - 2 * self._kernel.totals(items, self.members).sum()
        self.add(items)
        return float(gain)

    def losses(self, items: Indices) -> Floats:
        return self.gains(items) + 2 * self._kernel.diagonal(items)
