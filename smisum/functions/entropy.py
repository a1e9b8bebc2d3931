"""The joint entropy of discrete variables."""

from itertools import accumulate

import numpy as np

from smisum.compute.arrays import Array, Floats, Indices, dense
from smisum.compute.points import Points
from smisum.functions.base import SetFunction, State, Traits
from smisum.functions.ground import FunctionSettings, Ground


class EntropySettings(FunctionSettings, frozen=True, tag="entropy"):
    """Rows are discrete variables and columns are observations; the picks' joint entropy."""

    def build(self, ground: Ground) -> SetFunction:
        function = Entropy(ground.points)
        if not function.points.map(_has_repeats).any():
            ground.require(
                lambda values: values == np.round(values),
                f"{self.name} needs discrete values, and no row repeats one. Bin them first",
            )
        return function


class Entropy(SetFunction):
    traits = Traits(monotone=True, submodular=True)

    def __init__(self, points: Points) -> None:
        self.points = points

    def value(self, items: Indices) -> float:
        if not len(items):
            return 0.0
        _, counts = np.unique(dense(self.points[items]), axis=1, return_counts=True)
        shares = counts / self.points.width
        return float(shares @ np.log(1 / shares))

    def start(self) -> State:
        return _OutcomeState(self.points)


class _OutcomeState(State):
    """Holds a number for each observation, equal where all members' values are equal."""

    def __init__(self, points: Points) -> None:
        self._points = points
        super().__init__()

    def _clear(self) -> None:
        self._outcomes: Array = np.zeros(self._points.width, dtype=np.intp)

    def gains(self, items: Indices) -> Floats:
        now = _entropies(self._outcomes[None])[0]
        if len(np.unique(self._outcomes)) == self._points.width:
            return np.zeros(len(items))
        joint = self._points.map(
            lambda rows: _entropies(_pair(self._outcomes, _ranks(rows))), items
        )
        return np.asarray(joint - now)

    def losses(self) -> Floats:
        ranks = _ranks(self._points[self.members])
        nothing = np.zeros_like(self._outcomes)
        before = np.array(list(accumulate(ranks, _join, initial=nothing)))
        after = np.array(list(accumulate(ranks[::-1], _join, initial=nothing)))[::-1]
        return np.asarray(_entropies(before[-1:]) - _entropies(_pair(before[:-1], after[1:])))

    def _absorb(self, items: Indices) -> None:
        for ranks in _ranks(self._points[items]):
            self._outcomes = _join(self._outcomes, ranks)


def _ranks(rows: Array) -> Array:
    """Each value as its rank among the distinct values of its row."""
    rows = dense(rows)
    order = np.argsort(rows, axis=1)
    ranks = np.empty(rows.shape, dtype=np.intp)
    starts = _run_starts(np.take_along_axis(rows, order, axis=1))
    np.put_along_axis(ranks, order, starts.cumsum(axis=1) - 1, axis=1)
    return ranks


def _pair(first: Array, second: Array) -> Array:
    return np.asarray(first * first.shape[-1] + second)


def _join(first: Array, second: Array) -> Array:
    return np.unique(_pair(first, second), return_inverse=True)[1]


def _run_starts(ordered: Array) -> Array:
    starts = np.ones(ordered.shape, dtype=bool)
    starts[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    return starts


def _has_repeats(rows: Array) -> Array:
    return np.asarray(~_run_starts(np.sort(dense(rows), axis=1)).all(axis=1))


def _entropies(outcomes: Array) -> Floats:
    """The entropy of each row's values."""
    count, width = outcomes.shape
    starts = np.flatnonzero(_run_starts(np.sort(outcomes, axis=1)))
    shares = np.diff(starts, append=outcomes.size) / width
    return np.asarray(np.bincount(starts // width, shares * np.log(1 / shares), count))
