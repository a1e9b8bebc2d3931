"""Mutual informations that look only at similarities between the picks and the query."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from smisum.core.arrays import Array, Floats, Indices, positions_in
from smisum.core.points import Subset
from smisum.core.tiles import map_rows
from smisum.functions.base import SetFunction, State, Traits
from smisum.functions.ground import FunctionSettings, GroundSet
from smisum.kernels.kernel import Kernel


class QuerySideSettings(FunctionSettings, frozen=True):
    """What the settings of these functions share."""

    uses_similarity = True
    answers_query = True
    modes = ("smimax", "csmimax")

    def lookalike_strength(self, examples: int, size: int, budget: int) -> float:
        return 1.0


class Pooling(NamedTuple):
    """How similarities are combined (⊕), and the concave ψ that is applied to the outcome."""

    combine: np.ufunc
    concave: Callable[[Array], Array]


@dataclass(eq=False)
class QuerySide(SetFunction):
    """The function Σ_q ψ(⊕_a s_qa) + η Σ_a ψ(⊕_q s_qa), where ⊕ is a maximum or a sum.

    With a private set, each s_qa is first lowered by ν·max_p s_pa, to no less than zero.
    """

    traits = Traits(monotone=True, submodular=True, answers_query=True)

    kernel: Kernel
    """With no strengths applied."""
    query: Indices
    private: Indices
    query_strength: float
    private_strength: float
    pooling: Pooling

    @classmethod
    def of(cls, ground: GroundSet, user: str, pooling: Pooling) -> QuerySide:
        query, private = ground.query(user), ground.space.originals("private")
        strengths = ground.strengths.get("query", 1), ground.strengths.get("private", 1)
        function = cls(ground.unpruned_kernel(user), query, private, *strengths, pooling)
        return function._renumbered(ground.space.original_of, ground.size)

    def restricted(self, subset: Subset) -> SetFunction:
        return self._renumbered(subset.items, subset.size)

    def _renumbered(self, items: Indices, size: int) -> QuerySide:
        """The function whose item t is `items[t]`, with the query and private set after those."""
        every = np.concatenate([items, self.query, self.private])
        query, private = np.split(np.arange(len(items), len(every)), [len(self.query)])
        kernel = self.kernel.renumbered(every, size)
        return replace(self, kernel=kernel, query=query, private=private)

    def value(self, items: Indices) -> float:
        own = self.per_item(items, self.own_worth).sum()
        return float(self.pooling.concave(self.pooled(items)).sum() + own)

    def start(self) -> State:
        return _PooledState(self)

    def per_item(self, items: Indices, reduce: Callable[[Floats], Array]) -> Array:
        """Apply `reduce` to the queries × items block, a tile at a time."""
        kernel, query, private = self.kernel, self.query, self.private

        def tile(span: slice) -> Array:
            block = kernel.exact(query, items[span])
            if len(private):
                block -= self.private_strength * kernel.exact(private, items[span]).max(0)
            return reduce(block.clip(0, np.inf, out=block))

        return map_rows(tile, len(items), 2 * max(len(self.query) + len(private), kernel.pair_cost))

    def own_worth(self, block: Floats) -> Array:
        combine, concave = self.pooling
        return self.query_strength * concave(combine.reduce(block, axis=0))

    def pooled(self, items: Indices) -> Floats:
        combine = self.pooling.combine
        tiles = self.per_item(items, lambda block: combine.reduce(block, axis=1, initial=0)[None])
        return np.asarray(combine.reduce(tiles, axis=0))


class _PooledState(State):
    def __init__(self, function: QuerySide) -> None:
        self._function = function
        super().__init__()

    def _clear(self) -> None:
        self._pooled = np.zeros(len(self._function.query))

    def gains(self, items: Indices) -> Floats:
        (combine, concave), now = self._function.pooling, self._pooled[:, None]

        def gains(block: Floats) -> Array:
            rises = concave(combine(block, now)) - concave(now)
            return np.asarray(rises.sum(axis=0) + self._function.own_worth(block))

        return self._function.per_item(items, gains)

    def losses(self, items: Indices) -> Floats:
        function, at = self._function, positions_in(self.members, items)
        combine, concave = function.pooling
        rows = function.per_item(self.members, np.transpose)
        nothing = np.zeros((1, len(function.query)))
        before = combine.accumulate(np.vstack([nothing, rows]))[at]
        after = combine.accumulate(np.vstack([nothing, rows[::-1]]))[len(rows) - 1 - at]
        falls = concave(self._pooled) - concave(combine(before, after))
        return np.asarray(falls.sum(axis=1) + function.own_worth(rows[at].T))

    def _absorb(self, items: Indices) -> None:
        self._pooled = self._function.pooling.combine(self._pooled, self._function.pooled(items))


class QueryFacilityLocationSettings(QuerySideSettings, frozen=True, tag="query_facility_location"):
    """A pick near every query item, and every pick near one: Σ_q max_a s_qa + η Σ_a max_q s_qa."""

    def build(self, ground: GroundSet) -> SetFunction:
        return QuerySide.of(ground, self.name, Pooling(np.maximum, np.asarray))


class QueryConcaveSettings(QuerySideSettings, frozen=True, tag="query_concave_over_modular"):
    """Picks near the whole query, shared out fairly: Σ_q ψ(Σ_a s_qa) + η Σ_a ψ(Σ_q s_qa)."""

    concave: Literal["sqrt", "log1p"] = "sqrt"

    def build(self, ground: GroundSet) -> SetFunction:
        return QuerySide.of(ground, self.name, Pooling(np.add, getattr(np, self.concave)))
