"""Sums of set functions: weighted, or over disjoint parts of the collection."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from smisum.core.arrays import Floats, Indices, group_positions, without
from smisum.core.errors import InputError
from smisum.core.points import Subset
from smisum.functions.base import Chain, PlacedBand, SetFunction, State, Traits, VoronoiCells
from smisum.kernels.tracking import Estimate

# Terms that agree this closely cancel exactly. What is left of them is rounding, not gain.
CANCELLATION = 1e-12


class WeightedSum(SetFunction):
    """Σ weight · f(A) over its parts: the arithmetic that mixtures and some measures share."""

    parts: Sequence[tuple[float, SetFunction]]

    def value(self, items: Indices) -> float:
        terms = [np.array([weight * function.value(items)]) for weight, function in self.parts]
        return float(_total(terms)[0]) if terms else 0.0

    def start(self) -> State:
        return _SumState([(weight, function.start()) for weight, function in self.parts])

    def row_bounds(self) -> Floats | None:
        """The parts' bounds, summed. A part that gives none counts as their mean on every row."""
        each = [(abs(weight), function.row_bounds()) for weight, function in self.parts]
        known = [weight * rows for weight, rows in each if rows is not None]
        if not known:
            return None
        total: Floats = np.sum(known, axis=0)
        return total if len(known) == len(each) else total + (total.mean() or 1)

    def proxy_scores(self) -> Floats | None:
        each = (function.proxy_scores() for weight, function in self.parts if weight > 0)
        return next((scores for scores in each if scores is not None), None)

    def cells(self, picks: Indices) -> VoronoiCells | None:
        each = [(weight, f, f.cells(picks) if weight > 0 else None) for weight, f in self.parts]
        known = [(weight, cells) for weight, _, cells in each if cells is not None]
        others = Mixture([(weight, function) for weight, function, cells in each if cells is None])
        if not known or others.traits.quadratic:
            return None
        if not others.parts:
            return _summed(known)
        state, cells = others.start(), _summed(known)
        state.add(picks)
        value, losses = cells.value + others.value(picks), cells.losses + state.losses(picks)
        return replace(cells, value=value, losses=losses, swap_gains=None)

    def bands(self) -> list[PlacedBand] | None:
        placed = []
        for weight, function in self.parts:
            if weight < 0 or (own := function.bands()) is None:
                return None
            placed += [PlacedBand(band.scaled(weight), items) for band, items in own]
        return placed

    def likelihood(self, items: Indices) -> Floats | None:
        (weight, function), *others = self.parts
        return None if others or weight < 0 else function.likelihood(items)

    def chain(self, items: Indices) -> Chain:
        chains = [(weight, function.chain(items)) for weight, function in self.parts]
        return lambda order: _total([weight * gains(order) for weight, gains in chains])


class Mixture(WeightedSum):
    """A weighted sum whose measures are those of its terms, summed, so that closed forms apply.

    A negative weight forfeits every trait.
    """

    def __init__(self, parts: Sequence[tuple[float, SetFunction]]) -> None:
        self.parts = [(weight, function) for weight, function in parts if weight != 0]
        each = [function.traits for _, function in self.parts]
        positive = all(weight > 0 for weight, _ in self.parts)
        monotone = positive and all(traits.monotone for traits in each)
        filling = positive and all(traits.monotone or traits.fills_budget for traits in each)
        self.traits = Traits(
            monotone=monotone,
            submodular=positive and all(traits.submodular for traits in each),
            submodular_mi=positive and all(traits.submodular_mi for traits in each),
            nonnegative=positive and all(traits.never_negative for traits in each),
            fills_budget=filling and not monotone,
            quadratic=any(traits.quadratic for traits in each),
            pairwise=all(traits.pairwise for traits in each),
            samples_candidates=any(traits.samples_candidates for traits in each),
            ordered=any(traits.ordered for traits in each),
        )

    def terms(self) -> list[tuple[float, SetFunction]]:
        return [(weight * own, term) for weight, part in self.parts for own, term in part.terms()]

    def map_terms(self, transform: Callable[[SetFunction], SetFunction]) -> SetFunction:
        return Mixture([(weight, part.map_terms(transform)) for weight, part in self.parts])

    def restricted(self, subset: Subset) -> SetFunction:
        return self.map_terms(lambda term: term.restricted(subset))


class _SumState(State):
    def __init__(self, parts: list[tuple[float, State]]) -> None:
        self._parts = parts
        super().__init__()

    def gains(self, items: Indices) -> Floats:
        return _total([weight * state.gains(items) for weight, state in self._parts])

    def losses(self, items: Indices) -> Floats:
        return _total([weight * state.losses(items) for weight, state in self._parts])

    def estimates(self) -> Estimate | None:
        estimates = [state.estimates() for _, state in self._parts]
        if (some := next(filter(None, estimates), None)) is None:
            return None
        outsiders = without(np.arange(len(some.values)), self.members)
        terms, error = [], 0.0
        for (weight, state), estimate in zip(self._parts, estimates, strict=True):
            # A part with no estimates has cheap gains, so those stand in.
            values = state.gains(outsiders) if estimate is None else estimate.values[outsiders]
            terms.append(weight * values)
            error += 0 if estimate is None else abs(weight) * estimate.error
        total = np.zeros(len(some.values))
        total[outsiders] = _total(terms)
        return Estimate(total, error)

    def add_together(self, items: Indices) -> float:
        self.members = np.concatenate([self.members, items])
        return sum(weight * state.add_together(items) for weight, state in self._parts)

    def copy(self) -> Self:
        twin = super().copy()
        twin._parts = [(weight, state.copy()) for weight, state in self._parts]
        return twin

    def _absorb(self, items: Indices) -> None:
        for _, state in self._parts:
            state.add(items)

    def _release(self, item: int) -> None:
        for _, state in self._parts:
            state.remove(item)


def _summed(parts: Sequence[tuple[float, VoronoiCells]]) -> VoronoiCells:
    def swap_gains(position: int, items: Indices) -> Floats:
        terms = (
            weight * cells.swap_gains(position, items)
            for weight, cells in parts
            if cells.swap_gains
        )
        return sum(terms, np.zeros(len(items)))

    value, losses, residuals = (
        np.sum([weight * getattr(cells, name) for weight, cells in parts], axis=0)
        for name in ("value", "losses", "residuals")
    )
    is_whole = all(cells.swap_gains for _, cells in parts)
    return VoronoiCells(
        float(value), parts[0][1].neighbours, swap_gains if is_whole else None, losses, residuals
    )


def _total(terms: list[Floats]) -> Floats:
    stacked = np.array(terms)
    if np.isfinite(stacked).all():
        total = stacked.sum(axis=0)
        return np.where(abs(total) > CANCELLATION * abs(stacked).max(axis=0), total, 0.0)
    # Only a determinant of zero is infinite, and a set that has one is out of the question.
    impossible = np.isneginf(stacked).any(axis=0)
    if np.isposinf(stacked[:, ~impossible]).any():
        raise InputError(
            "log_det: with ridge 0, a summary that spans a query item has infinite mutual "
            "information. Set function.ridge above 0."
        )
    return np.where(impossible, -np.inf, _total(list(np.where(impossible, 0.0, stacked))))


class Separable(SetFunction):
    """A sum of functions that each see one part of the collection: Σ_p f_p(A ∩ part p).

    The parts cover the collection, and each numbers its rows from 0.
    """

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
            members = items[positions]
            yield int(self._part_of[members[0]]), positions, self._local[members]

    def value(self, items: Indices) -> float:
        return sum((self.functions[part].value(local) for part, _, local in self.split(items)), 0.0)

    def start(self) -> State:
        return _PartsState(self)

    def restricted(self, subset: Subset) -> SetFunction:
        parts, functions = [], []
        for part, positions, local in self.split(subset.rows):
            function, weights = self.functions[part], subset.weights[positions]
            is_whole = len(local) == len(self.parts[part]) and (weights == 1).all()
            parts.append(positions)
            functions.append(function if is_whole else function.restricted(Subset(local, weights)))
        return functions[0] if len(functions) == 1 else Separable(parts, functions)

    def chain(self, items: Indices) -> Chain:
        def gains(order: Indices) -> Floats:
            found = np.empty(len(order))
            for part, positions, local in self.split(items[order]):
                found[positions] = self.functions[part].chain(local)(np.arange(len(local)))
            return found

        return gains

    def bands(self) -> list[PlacedBand] | None:
        placed = []
        for rows, function in zip(self.parts, self.functions, strict=True):
            if (own := function.bands()) is None:
                return None
            placed += [PlacedBand(band, rows[items]) for band, items in own]
        return placed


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
