"""The joint entropy of discrete variables."""

from collections.abc import Callable

import numpy as np

from smisum.core.arrays import Array, Floats, Indices, as_indices, dense
from smisum.core.points import Points, Subset
from smisum.core.tiles import map_rows
from smisum.functions.base import SetFunction, State, Traits
from smisum.functions.ground import FunctionSettings, GroundSet

_FIRST_ROWS, _MOST_ROWS = 32, 2048
_MOST_CELLS = 1 << 22


class EntropySettings(FunctionSettings, frozen=True, tag="entropy"):
    """Rows are discrete variables and columns are observations; the picks' joint entropy."""

    def build(self, ground: GroundSet) -> SetFunction:
        function = Entropy(ground.points)
        if not _map_dense(ground.points, _has_repeats, np.arange(ground.points.extent)).any():
            ground.require(
                lambda values: values == np.round(values),
                f"{self.name} needs discrete values, and no row repeats one. Bin them first",
            )
        return function


class Entropy(SetFunction):
    """The joint entropy of a set of rows, each of which is a discrete variable."""

    traits = Traits(monotone=True, submodular=True)

    def __init__(self, points: Points) -> None:
        self.points = points

    def value(self, items: Indices) -> float:
        width = self.points.width
        outcomes, _ = _joined(self.points, np.zeros(width, dtype=np.intp), items, width - 1)
        return float(_entropies(outcomes[None])[0])

    def start(self) -> State:
        return _OutcomeState(self.points)

    def restricted(self, subset: Subset) -> SetFunction:
        return Entropy(self.points.restricted(subset))


class _OutcomeState(State):
    """A number for each observation, equal where all members' values are equal."""

    def __init__(self, points: Points) -> None:
        self._points = points
        super().__init__()

    def _clear(self) -> None:
        self._outcomes: Array = np.zeros(self._points.width, dtype=np.intp)
        self._splitters = as_indices()

    def gains(self, items: Indices) -> Floats:
        now = _entropies(self._outcomes[None])[0]
        if self._outcomes.max() == self._points.width - 1:
            return np.zeros(len(items))
        joint = _map_dense(
            self._points, lambda rows: _entropies(_pair(self._outcomes, _ranks(rows))), items
        )
        return np.asarray(joint - now)

    def value(self) -> float:
        return float(_entropies(self._outcomes[None])[0])

    def losses(self, items: Indices) -> Floats:
        """The losses, which are 0 but for members that split some outcomes when they joined."""
        losses, now = np.zeros(len(items)), _entropies(self._outcomes[None])[0]
        for at in np.flatnonzero(np.isin(items, self._splitters)):
            losses[at] = now - _entropies(self._without(items[at])[0][None])[0]
        return losses

    def _absorb(self, items: Indices) -> None:
        self._outcomes, new = _joined(self._points, self._outcomes, items, self._points.width - 1)
        self._splitters = np.concatenate([self._splitters, new])

    def _release(self, item: int) -> None:
        if item in self._splitters:
            self._outcomes, self._splitters = self._without(item)

    def _without(self, item: int) -> tuple[Array, Indices]:
        # The newest first, because a search that removes in order would soon remove the oldest.
        others = np.concatenate([self._splitters, self.members[::-1]])
        nothing, finest = np.zeros_like(self._outcomes), self._outcomes.max()
        return _joined(self._points, nothing, others[others != item], finest)


def _map_dense(points: Points, per_row: Callable[[Array], Array], items: Indices) -> Array:
    """`points.map`, in tiles that are small enough even when sparse rows are made dense."""
    return map_rows(lambda span: per_row(dense(points[items[span]])), len(items), 4 * points.width)


def _joined(points: Points, outcomes: Array, items: Indices, finest: int) -> tuple[Array, Indices]:
    """The outcomes split by these items, and the few items that it took. `finest` ends it early."""
    splitters, done, count = [], 0, _FIRST_ROWS
    while done < len(items) and outcomes.max() < finest:
        count = min(count, 1 + _MOST_CELLS // points.width)
        batch = items[done : done + count]
        rows, done, count = dense(points[batch]), done + count, min(4 * count, _MOST_ROWS)
        while len(batch) and outcomes.max() < finest:
            firsts = np.unique(outcomes, return_index=True)[1][outcomes]
            splits = (rows != rows[:, firsts]).any(axis=1)
            if len(batch := batch[splits]):
                rows = rows[splits]
                outcomes = np.unique(_pair(outcomes, _ranks(rows[:1])[0]), return_inverse=True)[1]
                splitters.append(batch[0])
    return outcomes, as_indices(splitters)


def _ranks(rows: Array) -> Array:
    """Each value as its rank among the distinct values of its row."""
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
    return np.asarray(~_run_starts(np.sort(rows, axis=1)).all(axis=1))


def _entropies(outcomes: Array) -> Floats:
    """The entropy of each row's values."""
    count, width = outcomes.shape
    starts = np.flatnonzero(_run_starts(np.sort(outcomes, axis=1)))
    shares = np.diff(starts, append=outcomes.size) / width
    return np.asarray(np.bincount(starts // width, shares * np.log(1 / shares), count))
