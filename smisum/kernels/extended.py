"""Kernels that wrap another one, with a rule of their own for outside items."""

from dataclasses import dataclass, replace

import numpy as np

from smisum.core.arrays import Floats, Indexer, Indices, Matrix, Singles, expand
from smisum.kernels.kernel import Kernel, TilingCache
from smisum.kernels.tiling import Tiling


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Extended(Kernel):
    """A kernel that equals its base within the collection."""

    base: Kernel

    @property
    def entries(self) -> Matrix | None:
        return self.base.entries

    @property
    def inner(self) -> Kernel:
        return self.base.inner

    def _make_tiling(self) -> Tiling:
        return self.base.tiling

    def rows_above(self, rows: Indices, items: Indices, levels: Floats) -> Indices:
        return self.base.rows_above(rows, items, levels) if items.max() < self.size else rows

    def maxima(self, rows: Indices, items: Indices) -> Floats:
        fold = self.base.maxima if self._are_inside(rows, items) else super().maxima
        return fold(rows, items)

    def totals(self, rows: Indices, items: Indices, weights: Floats | None = None) -> Floats:
        fold = self.base.totals if self._are_inside(rows, items) else super().totals
        return fold(rows, items, weights)

    def estimate(self, rows: Indexer, items: Indexer, out: Singles | None = None) -> Singles:
        return self.base.estimate(rows, items, out)

    def _are_inside(self, rows: Indices, items: Indices) -> bool:
        return bool(max(rows.max(initial=0), items.max(initial=0)) < self.size)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Strengthened(Extended):
    """A kernel whose similarities to outside items are multiplied by the strengths η and ν."""

    sources: Indices
    """For each item, the base kernel's item."""
    strengths: Floats
    """For each item; 1 within the collection."""

    @classmethod
    def of(cls, base: Kernel, outside: Indices, strengths: Floats) -> Strengthened:
        """The kernel whose item `size + t` is the base's `outside[t]`, at `strengths[t]`."""
        is_semidefinite = bool((strengths == strengths[0]).all() and strengths[0] <= 1)
        return cls(
            base=base,
            sources=np.concatenate([np.arange(base.size), outside]),
            strengths=np.concatenate([np.ones(base.size), strengths]),
            **base.properties(is_semidefinite=is_semidefinite),
        )

    def renumbered(self, items: Indices, size: int) -> Kernel:
        part = self.base.renumbered(self.sources[items], size)
        if size == len(items):
            return part
        whole = Strengthened.of(part, np.arange(size, len(items)), self.strengths[items[size:]])
        return replace(whole, is_semidefinite=self.is_semidefinite)

    def exact(self, rows: Indexer, items: Indexer) -> Floats:
        rows, items = expand(rows), expand(items)
        block = self.base.exact(self.sources[rows], self.sources[items])
        outer_rows, outer_items = rows >= self.size, items >= self.size
        if outer_items.any():
            block[~outer_rows] *= self.strengths[items]
        if outer_rows.any():
            block[:, ~outer_items] *= self.strengths[rows, None]
        return block

    def diagonal(self, items: Indices) -> Floats:
        return self.base.diagonal(self.sources[items])

    def signed(self) -> Kernel:
        return replace(self, base=self.base.signed(), cache=TilingCache())
