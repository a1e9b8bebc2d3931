"""The seam through which every similarity is read."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from smisum.compute.arrays import Array, Floats, Indices, Matrix, Rows, Singles
from smisum.compute.points import Points
from smisum.compute.tiles import map_rows, spans
from smisum.settings import Choice
from smisum.similarity.tiling import Tiling

SINGLE_ROUNDING = float(np.finfo(np.float32).eps)

_ITEMS_PER_TILE = 512


class Kernel(ABC):
    """s(i, a): how well item a stands for row i.

    Float32 estimates shortlist; exact float64 values decide. Items from `size` upwards are outside
    the collection, and have exact values only.
    """

    size: int
    """The number of items in the collection."""
    peak: float = 1.0
    """No similarity within the collection is higher."""
    error: float
    """How far an estimate may be from the exact value."""
    pair_cost: int
    """Cells read to fetch one row or item, for sizing tiles."""
    is_symmetric: bool = True
    """Whether s(i, a) = s(a, i) is known to hold."""
    is_semidefinite: bool = True
    """Whether `signed()` is positive semi-definite on outside items too."""

    @abstractmethod
    def exact(self, rows: Rows, items: Rows) -> Floats:
        """A new rows × items block."""

    @abstractmethod
    def estimate(self, rows: Rows, items: Rows, out: Singles | None = None) -> Singles:
        """The same block in float32, perhaps in `out`. A negative value stands for zero."""

    @abstractmethod
    def diagonal(self, items: Indices) -> Floats:
        """s(a, a), free of rounding so that it never breaks a tie."""

    def signed(self) -> "Kernel":
        """The form that determinants need, which may have negative entries."""
        return self

    @cached_property
    def tiling(self) -> Tiling:
        return Tiling(self.size, self.coordinates())

    def coordinates(self) -> Matrix | None:
        """Float32 rows that lie close together where the items are similar, if there are any."""
        return None

    def maxima(self, rows: Indices, items: Indices) -> Floats:
        """Each row's similarity to its best item; zero with no items."""
        return self._fold(np.maximum, rows, items)

    def totals(self, rows: Indices, items: Indices) -> Floats:
        """Each row's summed similarity to the items."""
        return self._fold(np.add, rows, items)

    def closeness(self, rows: Indices) -> Floats:
        """For every item of the collection, its highest similarity to one of the rows."""
        if self.is_symmetric or not len(rows):
            return self.maxima(np.arange(self.size), rows)
        return map_rows(lambda span: self.exact(rows, span).max(axis=0), self.size, len(rows))

    def _fold(self, combine: np.ufunc, rows: Indices, items: Indices) -> Floats:
        def fold(span: slice) -> Array:
            folded = np.zeros(span.stop - span.start)
            for part in spans(len(items), _ITEMS_PER_TILE):
                block = self.exact(rows[span], items[part])
                combine(folded, combine.reduce(block, axis=1, initial=0.0), out=folded)
            return folded

        return map_rows(fold, len(rows), max(self.pair_cost, min(len(items), _ITEMS_PER_TILE)))


class SimilaritySettings(Choice, frozen=True):
    def completed(self, points: Points, *, is_local: bool) -> "SimilaritySettings":
        """With the defaults that depend on the data. `is_local` asks for a neighbour's scale."""
        return self

    def build(self, points: Points) -> Kernel:
        raise NotImplementedError


def dot_product_error(width: int) -> float:
    """Float32 rounding in a dot product of unit vectors. Roundings add like a random walk."""
    return SINGLE_ROUNDING * (4 + float(np.sqrt(width)))
