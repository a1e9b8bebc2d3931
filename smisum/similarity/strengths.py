"""The strengths η and ν, which multiply similarities between the collection and outside items."""

from functools import cached_property

import numpy as np

from smisum.compute.arrays import Floats, Indices, Matrix, Rows, Singles, expand
from smisum.similarity.kernel import Kernel
from smisum.similarity.tiling import Tiling


class Strengthened(Kernel):
    """Outside item `size + t` is the base kernel's item `sources[t]`, at `strengths[t]`."""

    def __init__(self, base: Kernel, sources: Indices, strengths: Floats) -> None:
        self.size, self.peak = base.size, base.peak
        self.error, self.pair_cost = base.error, base.pair_cost
        self.is_symmetric = base.is_symmetric
        self.is_semidefinite = bool((strengths == strengths[0]).all() and strengths[0] <= 1)
        self._base = base
        self._sources = np.concatenate([np.arange(base.size), sources])
        self._strengths = np.concatenate([np.ones(base.size), strengths])

    @cached_property
    def tiling(self) -> Tiling:
        return self._base.tiling

    def coordinates(self) -> Matrix | None:
        return self._base.coordinates()

    def exact(self, rows: Rows, items: Rows) -> Floats:
        rows, items = expand(rows), expand(items)
        block = self._base.exact(self._sources[rows], self._sources[items])
        outer_rows, outer_items = rows >= self.size, items >= self.size
        if outer_items.any():
            block[~outer_rows] *= self._strengths[items]
        if outer_rows.any():
            block[:, ~outer_items] *= self._strengths[rows, None]
        return block

    def estimate(self, rows: Rows, items: Rows, out: Singles | None = None) -> Singles:
        return self._base.estimate(rows, items, out)

    def diagonal(self, items: Indices) -> Floats:
        return self._base.diagonal(self._sources[items])

    def signed(self) -> Kernel:
        outside = slice(self.size, None)
        return Strengthened(self._base.signed(), self._sources[outside], self._strengths[outside])
