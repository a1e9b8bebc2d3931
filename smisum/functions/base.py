"""What a set function is: a plain definition, its traits, and an incremental state."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np

from smisum.compute.arrays import Floats, Indices, as_indices
from smisum.functions.cells import Cells
from smisum.functions.relaxation import Relaxation
from smisum.similarity.tracking import Estimate

Chain: TypeAlias = Callable[[Indices], Floats]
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
    ordered: bool = False
    """The value depends on the order of the items, so it is no true set function."""

    @property
    def never_negative(self) -> bool:
        return self.monotone or self.nonnegative


COVERAGE = Traits(monotone=True, submodular=True, submodular_mi=True)


class SetFunction(ABC):
    """f(A), with f(∅) = 0. Sets are arrays of distinct item indices."""

    traits: Traits

    @abstractmethod
    def value(self, items: Indices) -> float:
        """The plain definition, in float64."""

    def start(self) -> "State":
        """The state of the empty set."""
        return DefinitionState(self)

    def traits_given(self, items: Indices) -> Traits:
        """The traits of f(· | items)."""
        return replace(self.traits, nonnegative=False)

    def chain(self, items: Indices) -> Chain:
        """Prepares for the gains of these items, added one by one, in many orders."""

        def gains(order: Indices) -> Floats:
            return self.start().add_in_turn(items[order])

        return gains

    def importance(self) -> Floats | None:
        """The most that each row can give, if rows differ in that."""
        return None

    def promise(self) -> Floats | None:
        """A cheap score for each item, if the best picks are few and a sample would miss them."""
        return None

    def cells(self, picks: Indices) -> Cells | None:
        return None

    def relaxation(self, picks: Indices) -> Relaxation | None:
        """A bound that starts as the one from the picks' remaining gains, and can be tightened."""
        return None

    def likelihood(self, items: Indices) -> Floats | None:
        """A matrix M over these items, if f(A) is a positive multiple of log det M_A."""
        return None

    def closed_conditional(self, items: Indices) -> "SetFunction | None":
        """f(· | items), where a closed form beats the general wrapper."""
        return None

    def closed_information(self, items: Indices) -> "SetFunction | None":
        """I(·; items), where a closed form beats the general wrapper."""
        return None

    def closed_remainder(self) -> "SetFunction | None":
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

    def ceilings(self) -> Floats | None:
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

    def _positions(self, items: Indices) -> Indices:
        """Where these members stand among the members."""
        order = np.argsort(self.members)
        positions: Indices = order[np.searchsorted(self.members, items, sorter=order)]
        return positions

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
    """Gains and losses straight from the definition: right for any function, and slow."""

    def __init__(self, function: SetFunction) -> None:
        self._value = function.value
        super().__init__()

    def gains(self, items: Indices) -> Floats:
        grown = [self._value(np.append(self.members, item)) for item in items]
        return np.subtract(grown, self._value(self.members))

    def losses(self, items: Indices) -> Floats:
        return losses_by_definition(self._value, self.members, items)


def losses_by_definition(
    value: Callable[[Indices], float], members: Indices, items: Indices
) -> Floats:
    return np.subtract(value(members), [value(members[members != item]) for item in items])
