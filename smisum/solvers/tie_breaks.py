"""Tie-breaks: what to pick once the objective is used up and the budget is not."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from smisum.core.arrays import Floats, Indices, as_indices, without
from smisum.core.points import Subset
from smisum.kernels.kernel import Kernel, Similarity

_MOST_EXACT_PAIRS = 2e9


class TieBreak(ABC):
    """An order of the candidates, for when the objective gives none."""

    description: str
    """It completes "the picks are the items ..." in a note."""

    @abstractmethod
    def scores(self, picks: Indices) -> Floats:
        """A score for every item of the collection; the highest is picked."""

    def restricted(self, subset: Subset) -> TieBreak:
        return _OnRows(self, subset.rows)


class ByScores(TieBreak):
    """The highest of some fixed scores first, and then the lowest index."""

    description = "first"

    def __init__(self, scores: Floats) -> None:
        self._scores = scores

    def scores(self, picks: Indices) -> Floats:
        return self._scores


class ByRelevance(TieBreak):
    """The highest max_q s_qa − max_p s_pa first, and zero vectors last."""

    def __init__(self, similarity: Similarity, query: Indices, private: Indices) -> None:
        self._similarity, self._query, self._private = similarity, query, private
        aims = {"most like the query": query, "least like the private set": private}
        self.description = " and ".join(aim for aim, items in aims.items() if len(items))

    @cached_property
    def _scores(self) -> Floats:
        kernel = self._similarity.unpruned
        scores = kernel.closeness(self._query) - kernel.closeness(self._private)
        return np.where(kernel.is_blank(), -2 * kernel.peak, scores)

    def scores(self, picks: Indices) -> Floats:
        return self._scores


class ByNovelty(TieBreak):
    """The farthest point from the picks and the given items first, and zero vectors last."""

    description = "least like the earlier picks"

    def __init__(self, similarity: Similarity, given: Indices) -> None:
        self._similarity, self._given = similarity, given
        self._counted = as_indices()
        self._closeness: Floats | None = None

    def scores(self, picks: Indices) -> Floats:
        kernel = self._similarity.unpruned
        if self._closeness is None or not np.isin(self._counted, picks).all():
            self._closeness, self._counted = kernel.closeness(self._given), as_indices()
            self._closeness[kernel.is_blank()] = 2 * kernel.peak
        new = without(picks, self._counted)
        self._closeness, self._counted = np.maximum(self._closeness, _closeness(kernel, new)), picks
        return -self._closeness


class _OnRows(TieBreak):
    def __init__(self, whole: TieBreak, rows: Indices) -> None:
        self._whole, self._rows, self.description = whole, rows, whole.description

    def scores(self, picks: Indices) -> Floats:
        return self._whole.scores(self._rows[picks])[self._rows]


def _closeness(kernel: Kernel, picks: Indices) -> Floats:
    """`Kernel.closeness`; or roughly, for very many picks at once."""
    if kernel.size * len(picks) <= _MOST_EXACT_PAIRS or not kernel.is_symmetric:
        return kernel.closeness(picks)
    from smisum.kernels.graph import Cover

    return Cover.of(kernel, np.arange(kernel.size), picks).similarities.astype(float)
