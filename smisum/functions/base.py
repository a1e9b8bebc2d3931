"""What a set function is: a plain definition, its traits, and an incremental state."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

import numpy as np

from smisum.core.arrays import Floats, Indices, as_indices
from smisum.core.points import Subset
from smisum.kernels.bands import Band
from smisum.kernels.tracking import Estimate

type Chain = Callable[[Indices], Floats]
"""From positions among some items, in the order of adding them, to their gains."""


@dataclass(frozen=True)
class Traits:
    """What is proven of a function. Optimizers and guarantees rest on these claims."""

    monotone: bool
    submodular: bool
    submodular_mi: bool = False
    """I(·; Q) is submodular too."""
    nonnegative: bool = False
    """Never below zero, although it is not monotone."""
    fills_budget: bool = False
    """Go on picking through negative gains, as DPP MAP does."""
    quadratic: bool = False
    """Gains sum over a dense kernel, so that an exact search takes time n²."""
    pairwise: bool = False
    """Items interact two at a time at most, so conditioning cannot change I(·; Q)."""
    answers_query: bool = False
    """It holds the query and the private set already, and stands for I(·; Q | P) as it is."""
    holds_private: bool = False
    """It has taken the private set into account, and stands for f(· | P) as it is."""
    samples_candidates: bool = False
    """Gains rise and fall at every step, and any large sample of the candidates has a good one."""
    ordered: bool = False
    """The value depends on the order of the items, so it is no true set function."""

    @property
    def never_negative(self) -> bool:
        return self.monotone or self.nonnegative


COVERAGE = Traits(monotone=True, submodular=True, submodular_mi=True)


@dataclass(frozen=True)
class VoronoiCells:
    """The rows that each pick serves, for a function that gives each row its nearest pick."""

    value: float
    """That of the picks, to float32's precision."""
    neighbours: Sequence[Indices]
    """For each pick, the items of its cell, nearest first. No item is in two cells."""
    swap_gains: Callable[[int, Indices], Floats] | None
    """For the pick at a position: about what each of these items would add in its place.

    None if the function has more to it than its cells.
    """
    losses: Floats
    """For each pick, what the others would lose without it."""
    residuals: Floats
    """For each row, what it could still give."""


class PlacedBand(NamedTuple):
    """A band that is a term of a function: Σ_i clip(max_a s_ia, low_i, high_i) − low_i."""

    band: Band
    items: Indices
    """The function's numbers for the items of the band's kernel, in ascending order."""


class Relaxation(Protocol):
    """A modular upper bound, f(S) ≤ offset + Σ_{j∈S} gain_j, with dual variables to tighten it."""

    @property
    def offset(self) -> float: ...

    def estimates(self) -> Estimate | None: ...

    def gains(self, items: Indices) -> Floats: ...

    def slope(self, items: Indices, amounts: Floats) -> Floats:
        """A subgradient of the bound in its dual variables, at this fractional set."""

    def moved(self, step: Floats) -> Relaxation: ...


class SetFunction(ABC):
    """A set function f(A), with f(∅) = 0. Sets are arrays of distinct item indices."""

    traits: Traits

    @abstractmethod
    def value(self, items: Indices) -> float:
        """The plain definition, in float64."""

    def start(self) -> State:
        """The state of the empty set."""
        return DefinitionState(self)

    def traits_given(self, items: Indices) -> Traits:
        """The traits of f(· | items)."""
        return replace(self.traits, nonnegative=False)

    def chain(self, items: Indices) -> Chain:
        """A function that gives the gains of these items when added one by one, in any order."""

        def gains(order: Indices) -> Floats:
            return self.start().add_in_turn(items[order])

        return gains

    def restricted(self, subset: Subset) -> SetFunction:
        """The function on a smaller collection. One that sums over the rows must override it."""
        return _Renumbered(self, subset.items)

    def terms(self) -> list[tuple[float, SetFunction]]:
        """The function as a weighted sum of terms that are no mixtures."""
        return [(1.0, self)]

    def map_terms(self, transform: Callable[[SetFunction], SetFunction]) -> SetFunction:
        """The same sum, of the transformed terms."""
        return transform(self)

    # The hooks below are optional. Each only makes some optimizer or measure faster or tighter.

    def row_bounds(self) -> Floats | None:
        """If f is a sum over the rows, an upper bound on each row's part of it."""
        return None

    def proxy_scores(self) -> Floats | None:
        """Cheap scores that rank the items about as their values alone do."""
        return None

    def cells(self, picks: Indices) -> VoronoiCells | None:
        """If each row is served by its nearest pick, the rows that each of these serves."""
        return None

    def bands(self) -> list[PlacedBand] | None:
        """If f is facility location or a sum of such, its terms. A graph can stand for those."""
        return None

    def relaxation(self, picks: Indices) -> Relaxation | None:
        """An upper bound that starts from the gains left after the picks, and can be tightened."""
        return None

    def likelihood(self, items: Indices) -> Floats | None:
        """A matrix M over these items, if f(A) is a positive multiple of log det M_A."""
        return None

    def modular_weights(self) -> Floats | None:
        """Each item's weight, if f(A) is the sum of its items' weights."""
        return None

    def closed_conditional(self, items: Indices) -> SetFunction | None:
        """f(· | items), where a closed form beats the general wrapper."""
        return None

    def closed_information(self, items: Indices) -> SetFunction | None:
        """I(·; items), where a closed form beats the general wrapper."""
        return None

    def closed_remainder(self) -> SetFunction | None:
        """A ↦ f(V∖A) − f(V), where a closed form beats the general wrapper."""
        return None


class State(ABC):
    """A set A, and whatever makes its gains cheap.

    A state replaces its arrays and never writes into them, so that copies can share them.
    """

    def __init__(self) -> None:
        self.members: Indices = as_indices()
        self._clear()

    @abstractmethod
    def gains(self, items: Indices) -> Floats:
        """f(A + j) − f(A) for each item j, none of them in A."""

    @abstractmethod
    def losses(self, items: Indices) -> Floats:
        """f(A) − f(A − j) for each item j, all of them in A."""

    def estimates(self) -> Estimate | None:
        """Rough gains of the whole collection, if they come much cheaper than exact ones."""
        return None

    def upper_bounds(self) -> Floats | None:
        """Close upper bounds on the whole collection's gains, if they come much cheaper."""
        estimate = self.estimates()
        return None if estimate is None else estimate.values + estimate.error

    def rough_gains(self, items: Indices) -> Floats:
        """Estimates where there are any, and otherwise the gains."""
        estimate = self.estimates()
        return self.gains(items) if estimate is None else estimate.values[items]

    def add(self, items: Iterable[int] | Indices) -> None:
        if len(new := as_indices(items)):
            self._absorb(new)
            self.members = np.concatenate([self.members, new])

    def add_in_turn(self, items: Indices) -> Floats:
        """Add the items one by one, and return what each gained."""
        gains = np.empty(len(items))
        for at in range(len(items)):
            gains[at] = self.gains(items[at : at + 1])[0]
            self.add(items[at : at + 1])
        return gains

    def add_together(self, items: Indices) -> float:
        """Add the items, and return what they gained in all."""
        before = self.value()
        if before is None:
            return float(self.add_in_turn(items).sum())
        self.add(items)
        return (self.value() or 0) - before

    def value(self) -> float | None:
        """f(A), if the state knows it with little work."""
        return None

    def remove(self, item: int) -> None:
        self.members = self.members[self.members != item]
        self._release(item)

    def copy(self) -> Self:
        return copy.copy(self)

    def _clear(self) -> None:  # noqa: B027  (a state may keep nothing but its members)
        """Become the state of the empty set."""

    def _absorb(self, items: Indices) -> None:  # noqa: B027
        """Take in items that are about to become members."""

    def _release(self, item: int) -> None:
        """Let go of an item that has just stopped being a member. By default, rebuild."""
        remaining, self.members = self.members, as_indices()
        self._clear()
        self.add(remaining)


class DefinitionState(State):
    """A state that takes gains and losses from the definition: always right, and slow."""

    def __init__(self, function: SetFunction) -> None:
        self._value = function.value
        super().__init__()

    def gains(self, items: Indices) -> Floats:
        grown = [self._value(np.append(self.members, item)) for item in items]
        return np.subtract(grown, self._value(self.members))

    def losses(self, items: Indices) -> Floats:
        return losses_by_definition(self._value, self.members, items)


class WrappingState(State):
    """A state that keeps another one, of which each copy needs its own."""

    def __init__(self, inner: State) -> None:
        self._inner = inner
        super().__init__()

    def copy(self) -> Self:
        twin = super().copy()
        twin._inner = self._inner.copy()
        return twin


class _Renumbered(SetFunction):
    """A function whose item t is another function's `items[t]`."""

    def __init__(self, function: SetFunction, items: Indices) -> None:
        self._function, self._items, self.traits = function, items, function.traits

    def value(self, items: Indices) -> float:
        return self._function.value(self._items[items])

    def start(self) -> State:
        return _RenumberedState(self._function.start(), self._items)


class _RenumberedState(WrappingState):
    def __init__(self, inner: State, items: Indices) -> None:
        self._items = items
        super().__init__(inner)

    def gains(self, items: Indices) -> Floats:
        return self._inner.gains(self._items[items])

    def losses(self, items: Indices) -> Floats:
        return self._inner.losses(self._items[items])

    def _absorb(self, items: Indices) -> None:
        self._inner.add(self._items[items])

    def _release(self, item: int) -> None:
        self._inner.remove(int(self._items[item]))


def losses_by_definition(
    value: Callable[[Indices], float], members: Indices, items: Indices
) -> Floats:
    return np.subtract(value(members), [value(members[members != item]) for item in items])
