"""The information that a summary shares with the rest of the collection."""

from functools import cached_property
from typing import Self

import numpy as np

from smisum.compute.arrays import Floats, Indices, without
from smisum.functions.base import SetFunction, State, Traits
from smisum.functions.mixture import Mixture
from smisum.measures.conditional import conditional_gain


class ComplementInformation(Mixture):
    """I(A; V∖A) = f(A) + f(V∖A) − f(V), or its gain over the given items."""

    def __init__(self, function: SetFunction, size: int, given: Indices) -> None:
        rest = conditional_gain(remainder(function, size), given[given < size])
        super().__init__([(1, conditional_gain(function, given)), (1, rest)])
        submodular = function.traits.submodular
        self.traits = Traits(False, submodular, nonnegative=submodular and not len(given))


def remainder(function: SetFunction, size: int) -> SetFunction:
    """A ↦ f(V∖A) − f(V), in the fastest form there is."""
    if type(function) is Mixture:
        return function.each(lambda part: remainder(part, size))
    return function.closed_remainder() or Remainder(function, np.arange(size))


class Remainder(SetFunction):
    """What taking A out of a universe does to f. Its gains are f's losses, negated."""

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


class _RemainderState(State):
    def __init__(self, rest: State) -> None:
        self._rest = rest
        super().__init__()

    def gains(self, items: Indices) -> Floats:
        return -self._rest.losses(items)

    def losses(self, items: Indices) -> Floats:
        return -self._rest.gains(items)

    def copy(self) -> Self:
        twin = super().copy()
        twin._rest = self._rest.copy()
        return twin

    def _absorb(self, items: Indices) -> None:
        for item in items.tolist():
            self._rest.remove(item)

    def _release(self, item: int) -> None:
        self._rest.add([item])
