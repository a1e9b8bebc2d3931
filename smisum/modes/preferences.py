"""What to pick once the objective is used up and the budget is not."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from smisum.compute.arrays import Floats, Indices, as_indices, without
from smisum.optimizers.problem import Preference
from smisum.similarity.kernel import Kernel


def preference(
    kernel: Callable[[], Kernel], query: Indices, private: Indices, given: Indices
) -> Preference:
    """The kernel is made on demand, since most runs never come to this. Zero vectors come last."""
    if len(query) or len(private):
        return _Relevance(kernel, query, private)
    return _Novelty(kernel, given)


class _Relevance:
    """max_q s_qa − max_p s_pa."""

    def __init__(self, kernel: Callable[[], Kernel], query: Indices, private: Indices) -> None:
        self._kernel, self._query, self._private = kernel, query, private
        aims = {"most like the query": query, "least like the private set": private}
        self.description = " and ".join(aim for aim, items in aims.items() if len(items))

    @cached_property
    def _scores(self) -> Floats:
        kernel = self._kernel()
        scores = kernel.closeness(self._query) - kernel.closeness(self._private)
        return np.where(kernel.is_blank(), -2 * kernel.peak, scores)

    def scores(self, picks: Indices) -> Floats:
        return self._scores


class _Novelty:
    """The farthest-point rule."""

    description = "least like the earlier picks"

    def __init__(self, kernel: Callable[[], Kernel], given: Indices) -> None:
        self._kernel, self._given = kernel, given
        self._counted = as_indices()
        self._closeness: Floats | None = None

    def scores(self, picks: Indices) -> Floats:
        kernel = self._kernel()
        if self._closeness is None or not np.isin(self._counted, picks).all():
            self._closeness, self._counted = kernel.closeness(self._given), as_indices()
            self._closeness[kernel.is_blank()] = 2 * kernel.peak
        self._closeness = np.maximum(
            self._closeness, kernel.closeness(without(picks, self._counted))
        )
        self._counted = picks
        return -self._closeness
