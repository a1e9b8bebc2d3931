"""A sum of functions that each see one part of the collection."""

from collections.abc import Callable, Iterator, Sequence
from typing import Self

import numpy as np

from smisum.compute.arrays import Floats, Indices, group_positions, without
from smisum.functions.base import SetFunction, State
from smisum.functions.mixture import Mixture
from smisum.similarity.tracking import Estimate


class Separable(SetFunction):
    """Σ_p f_p(A ∩ part p). The parts cover the collection, and each numbers its rows from 0."""

    def __init__(self, parts: Sequence[Indices], functions: Sequence[SetFunction]) -> None:
        self.parts, self.functions = parts, functions
        self.traits = Mixture([(1, function) for function in functions]).traits
        self.size = sum(map(len, parts))
        self._part_of, self._local = np.empty((2, self.size), dtype=np.intp)
        for number, rows in enumerate(parts):
            self._part_of[rows], self._local[rows] = number, np.arange(len(rows))

    def split(self, items: Indices) -> Iterator[tuple[int, Indices, Indices]]:
        """For each part met: its number, its items' positions, and their indices within it."""
        for positions in group_positions(self._part_of[items]):
            yield int(self._part_of[items[positions[0]]]), positions, self._local[items[positions]]

    def value(self, items: Indices) -> float:
        return sum((self.functions[part].value(local) for part, _, local in self.split(items)), 0.0)

    def start(self) -> State:
        return _PartsState(self)


class _PartsState(State):
    def __init__(self, function: Separable) -> None:
        self._function = function
        self._states = [part.start() for part in function.functions]
        self._estimate = Estimate(np.zeros(function.size), 0.0)
        self._outdated = frozenset(range(len(self._states)))
        super().__init__()

    def gains(self, items: Indices) -> Floats:
        return self._gathered(items, lambda state, local: state.gains(local))

    def losses(self, items: Indices) -> Floats:
        return self._gathered(items, lambda state, local: state.losses(local))

    def estimates(self) -> Estimate | None:
        values, error = self._estimate.values.copy(), self._estimate.error
        for part in self._outdated:
            state, rows = self._states[part], self._function.parts[part]
            if (estimate := state.estimates()) is None:
                # A pick changes one part only, so even its exact gains are cheap.
                others = without(np.arange(len(rows)), state.members)
                values[rows[others]] = state.gains(others)
            else:
                values[rows], error = estimate.values, max(error, estimate.error)
        self._estimate, self._outdated = Estimate(values, error), frozenset()
        return self._estimate

    def copy(self) -> Self:
        twin = super().copy()
        twin._states = [state.copy() for state in self._states]
        return twin

    def _gathered(self, items: Indices, ask: Callable[[State, Indices], Floats]) -> Floats:
        answers = np.empty(len(items))
        for part, positions, local in self._function.split(items):
            answers[positions] = ask(self._states[part], local)
        return answers

    def _absorb(self, items: Indices) -> None:
        for part, _, local in self._function.split(items):
            self._states[part].add(local)
            self._outdated |= {part}

    def _release(self, item: int) -> None:
        ((part, _, local),) = self._function.split(np.array([item]))
        self._states[part].remove(int(local[0]))
        self._outdated |= {part}
