"""The information measures, as set functions that wrap any other.

Conditional mutual information needs nothing of its own: I(·; Q | P) is the mutual information of
the conditioned function (Lemma 3).
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from smisum.core.arrays import Floats, Indices, without
from smisum.core.points import Subset
from smisum.functions.base import SetFunction, State, Traits, WrappingState
from smisum.functions.mixture import WeightedSum
from smisum.kernels.tracking import Estimate


def conditional_gain(function: SetFunction, given: Indices) -> SetFunction:
    """f(· | given), in the fastest form there is."""
    if not len(given):
        return function
    return function.map_terms(lambda f: f.closed_conditional(given) or ConditionalGain(f, given))


class ConditionalGain(SetFunction):
    """f(A | P) = f(A ∪ P) − f(P), equation 2."""

    def __init__(self, function: SetFunction, given: Indices) -> None:
        self._function = function
        self._given = given
        self.traits = function.traits_given(given)

    @cached_property
    def _given_value(self) -> float:
        return self._function.value(self._given)

    @cached_property
    def _given_state(self) -> State:
        state = self._function.start()
        state.add(self._given)
        return state

    def value(self, items: Indices) -> float:
        union = np.concatenate([self._given, without(items, self._given)])
        return self._function.value(union) - self._given_value

    def start(self) -> State:
        return _ConditionalState(self._given_state.copy())

    def restricted(self, subset: Subset) -> SetFunction:
        subset = subset.with_outside(self._given)
        return conditional_gain(self._function.restricted(subset), subset.positions(self._given))

    def proxy_scores(self) -> Floats | None:
        return self._function.proxy_scores()

    def likelihood(self, items: Indices) -> Floats | None:
        count = len(self._given)
        if (block := self._function.likelihood(np.concatenate([self._given, items]))) is None:
            return None
        links = block[:count, count:]
        return np.asarray(
            block[count:, count:] - links.T @ np.linalg.solve(block[:count, :count], links)
        )

    def traits_given(self, items: Indices) -> Traits:
        return self._function.traits_given(np.concatenate([self._given, items]))


class _ConditionalState(WrappingState):
    """A state that starts out holding the given items, which then add and take away nothing."""

    def __init__(self, inner: State) -> None:
        self._given = inner.members
        # The last entry answers for every higher index.
        self._is_new = np.ones(self._given.max(initial=0) + 2, dtype=bool)
        self._is_new[self._given] = False
        super().__init__(inner)

    def _new(self, items: Indices) -> Indices:
        return np.flatnonzero(self._is_new.take(items, mode="clip"))

    def gains(self, items: Indices) -> Floats:
        gains, new = np.zeros(len(items)), self._new(items)
        gains[new] = self._inner.gains(items[new])
        return gains

    def losses(self, items: Indices) -> Floats:
        losses, new = np.zeros(len(items)), self._new(items)
        losses[new] = self._inner.losses(items[new])
        return losses

    def estimates(self) -> Estimate | None:
        if (estimate := self._inner.estimates()) is None:
            return None
        values = estimate.values.copy()
        values[self._given[self._given < len(values)]] = 0
        return Estimate(values, estimate.error)

    def upper_bounds(self) -> Floats | None:
        if (upper_bounds := self._inner.upper_bounds()) is not None:
            upper_bounds[self._given[self._given < len(upper_bounds)]] = 0
        return upper_bounds

    def _absorb(self, items: Indices) -> None:
        self._inner.add(items[self._new(items)])

    def _release(self, item: int) -> None:
        if item not in self._given:
            self._inner.remove(item)


def mutual_information(function: SetFunction, query: Indices, *, disjoint: bool) -> SetFunction:
    """I(·; query), in the fastest form there is. `disjoint` promises no query item is picked."""
    return function.map_terms(
        lambda f: f.closed_information(query) or MutualInformation(f, query, disjoint=disjoint)
    )


class MutualInformation(WeightedSum):
    """I(A; Q) = f(A) − f(A | Q), equation 3."""

    def __init__(self, function: SetFunction, query: Indices, *, disjoint: bool) -> None:
        self._function, self._query, self._disjoint = function, query, disjoint
        self.parts = [(1, function), (-1, ConditionalGain(function, query))]
        self.traits = self._traits_from(function.traits)

    def restricted(self, subset: Subset) -> SetFunction:
        subset = subset.with_outside(self._query)
        function, query = self._function.restricted(subset), subset.positions(self._query)
        return mutual_information(function, query, disjoint=self._disjoint)

    def traits_given(self, items: Indices) -> Traits:
        return self._traits_from(self._function.traits_given(items))

    def _traits_from(self, base: Traits) -> Traits:
        # Submodularity makes every gain non-negative but a query item's own, which is f's gain.
        monotone = base.submodular and (base.monotone or self._disjoint)
        return Traits(
            monotone,
            base.submodular_mi,
            fills_budget=base.fills_budget and not monotone,
            quadratic=base.quadratic,
        )


class ComplementInformation(WeightedSum):
    """I(A; V∖A) = f(A) + f(V∖A) − f(V), or its gain over the given items."""

    def __init__(self, function: SetFunction, size: int, given: Indices) -> None:
        self._function, self._size, self._given = function, size, given
        submodular = function.traits.submodular
        self.traits = Traits(False, submodular, nonnegative=submodular and not len(given))

    @cached_property
    def parts(self) -> Sequence[tuple[float, SetFunction]]:  # type: ignore[override]
        # Made on first use: a remainder is dear, and only restrictions of this may be needed.
        function, given = self._function, self._given
        rest = conditional_gain(remainder(function, self._size), given[given < self._size])
        return [(1, conditional_gain(function, given)), (1, rest)]

    def restricted(self, subset: Subset) -> SetFunction:
        subset = subset.with_outside(self._given)
        function, given = self._function.restricted(subset), subset.positions(self._given)
        return ComplementInformation(function, subset.size, given)

    def row_bounds(self) -> Floats | None:
        return self._function.row_bounds() if self._function.traits.monotone else None


def remainder(function: SetFunction, size: int) -> SetFunction:
    """A ↦ f(V∖A) − f(V), in the fastest form there is."""
    return function.map_terms(lambda f: f.closed_remainder() or Remainder(f, np.arange(size)))


class Remainder(SetFunction):
    """The function A ↦ f(U∖A) − f(U), for a universe U. Its gains are f's losses, negated."""

    def __init__(self, function: SetFunction, universe: Indices) -> None:
        self._function, self._universe = function, universe
        self.traits = Traits(monotone=False, submodular=function.traits.submodular)

    @cached_property
    def _full_value(self) -> float:
        return self._function.value(self._universe)

    @cached_property
    def _full_state(self) -> State:
        state = self._function.start()
        state.add(self._universe)
        return state

    def value(self, items: Indices) -> float:
        return self._function.value(without(self._universe, items)) - self._full_value

    def start(self) -> State:
        return _RemainderState(self._full_state.copy())


class _RemainderState(WrappingState):
    """A state whose inner state holds what is left of the universe."""

    def gains(self, items: Indices) -> Floats:
        return -self._inner.losses(items)

    def losses(self, items: Indices) -> Floats:
        return -self._inner.gains(items)

    def _absorb(self, items: Indices) -> None:
        for item in items.tolist():
            self._inner.remove(item)

    def _release(self, item: int) -> None:
        self._inner.add([item])
