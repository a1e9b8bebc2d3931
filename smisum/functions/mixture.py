"""A weighted sum of functions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from smisum.compute.arrays import Floats, Indices, without
from smisum.errors import InputError
from smisum.functions.base import Chain, SetFunction, State, Traits
from smisum.functions.cells import Cells, summed
from smisum.similarity.tracking import Estimate

# Terms that agree this closely cancel exactly. What is left of them is rounding, not gain.
CANCELLATION = 1e-12


class Mixture(SetFunction):
    """Σ weight · f(A). A negative weight forfeits every trait."""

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
            ordered=any(traits.ordered for traits in each),
        )

    def value(self, items: Indices) -> float:
        terms = [np.array([weight * function.value(items)]) for weight, function in self.parts]
        return float(_total(terms)[0]) if terms else 0.0

    def start(self) -> State:
        return _SumState([(weight, function.start()) for weight, function in self.parts])

    def each(self, transform: Callable[[SetFunction], SetFunction]) -> "Mixture":
        """A measure of a sum is the sum of the measures, whose closed forms then apply."""
        return Mixture([(weight, transform(function)) for weight, function in self.parts])

    def importance(self) -> Floats | None:
        each = [(abs(weight), function.importance()) for weight, function in self.parts]
        known = [weight * rows for weight, rows in each if rows is not None]
        if not known:
            return None
        total: Floats = np.sum(known, axis=0)
        # A part that does not say may need any row.
        return total if len(known) == len(each) else total + (total.mean() or 1)

    def promise(self) -> Floats | None:
        each = (function.promise() for weight, function in self.parts if weight > 0)
        return next((scores for scores in each if scores is not None), None)

    def cells(self, picks: Indices) -> Cells | None:
        each = [(weight, f, f.cells(picks) if weight > 0 else None) for weight, f in self.parts]
        known = [(weight, cells) for weight, _, cells in each if cells is not None]
        others = Mixture([(weight, function) for weight, function, cells in each if cells is None])
        if not known or others.traits.quadratic:
            return None
        if not others.parts:
            return summed(known)
        state, cells = others.start(), summed(known)
        state.add(picks)
        value, losses = cells.value + others.value(picks), cells.losses + state.losses(picks)
        return replace(cells, value=value, losses=losses, worth=None)

    def likelihood(self, items: Indices) -> Floats | None:
        (weight, function), *others = self.parts
        return None if others or weight < 0 else function.likelihood(items)

    def chain(self, items: Indices) -> Chain:
        chains = [(weight, function.chain(items)) for weight, function in self.parts]
        return lambda order: _total([weight * gains(order) for weight, gains in chains])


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
