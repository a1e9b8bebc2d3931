"""The strengths η and ν, which multiply similarities between the collection and outside items."""

from functools import cached_property

import numpy as np

from smisum.compute.arrays import Floats, Indices, Rows, Singles, expand
from smisum.similarity.kernel import Kernel
from smisum.similarity.tiling import Tiling


class Strengthened(Kernel):
    """Outside item `size + t` is the base kernel's item `sources[t]`, at `strengths[t]`."""

    def __init__(self, base: Kernel, sources: Indices, strengths: Floats) -> None:
        self.size, self.peak = base.size, base.peak
        self.error, self.pair_cost = base.error, base.pair_cost
        self.is_symmetric, self.device, self.entries = base.is_symmetric, base.device, base.entries
        self.is_semidefinite = bool((strengths == strengths[0]).all() and strengths[0] <= 1)
        self._base = base
        self._sources = np.concatenate([np.arange(base.size), sources])
        self._strengths = np.concatenate([np.ones(base.size), strengths])

    @cached_property
    def tiling(self) -> Tiling:
        return self._base.tiling

    def restricted(self, sources: Indices, size: int) -> Kernel:
        part = self._base.restricted(self._sources[sources], size)
        if size == len(sources):
            return part
        strengthened = Strengthened(
            part, np.arange(size, len(sources)), self._strengths[sources[size:]]
        )
        strengthened.is_semidefinite = self.is_semidefinite
        return strengthened

    def rows_above(self, rows: Indices, items: Indices, levels: Floats) -> Indices:
        return self._base.rows_above(rows, items, levels) if items.max() < self.size else rows

    def maxima(self, rows: Indices, items: Indices) -> Floats:
        fold = self._base.maxima if self._are_inside(rows, items) else super().maxima
        return fold(rows, items)

    def totals(self, rows: Indices, items: Indices, weights: Floats | None = None) -> Floats:
        fold = self._base.totals if self._are_inside(rows, items) else super().totals
        return fold(rows, items, weights)

    def _are_inside(self, rows: Indices, items: Indices) -> bool:
        return bool(max(rows.max(initial=0), items.max(initial=0)) < self.size)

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
