"""The joint entropy of discrete variables."""

import numpy as np

from smisum.compute.arrays import Array, Floats, Indices, dense
from smisum.compute.points import Points
from smisum.compute.tiles import spans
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
        if self._outcomes.max() == self._points.width - 1:
            return np.zeros(len(items))
        joint = self._points.map(
            lambda rows: _entropies(_pair(self._outcomes, _ranks(rows))), items
        )
        return np.asarray(joint - now)

    def losses(self, items: Indices) -> Floats:
        nothing, at = np.zeros_like(self._outcomes), self._positions(items)
        before = self._running_joins(nothing, self.members).take(at, 0, mode="clip")
        after = self._running_joins(nothing, self.members[::-1])
        others = _pair(before, after.take(len(self.members) - 1 - at, 0, mode="clip"))
        return np.asarray(_entropies(self._outcomes[None]) - _entropies(others))

    def _absorb(self, items: Indices) -> None:
        self._outcomes = self._running_joins(self._outcomes, items)[-1]

    def _running_joins(self, outcomes: Array, items: Indices) -> Array:
        """The outcomes before each item joins and after the last, or until all are distinct."""
        joins = [outcomes]
        for ranks in (
            row for part in spans(len(items), 64) for row in _ranks(self._points[items[part]])
        ):
            if joins[-1].max() == len(outcomes) - 1:
                break
            joins.append(np.unique(_pair(joins[-1], ranks), return_inverse=True)[1])
        return np.array(joins)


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
