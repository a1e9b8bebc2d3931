"""What the kernels that come from dot products of features share."""

import copy
from abc import abstractmethod
from functools import cached_property
from typing import Self

import numpy as np

from smisum.compute.arrays import Floats, Indices, Matrix, Rows, Singles, take_rows
from smisum.compute.device import HOST, active_device
from smisum.compute.points import Points
from smisum.similarity.kernel import Kernel
from smisum.similarity.tiling import Tiling


class FeatureKernel(Kernel):
    """Rows are embedded so that the similarity is a simple function of their dot product."""

    _scalars: Floats
    """One number for each item, which the embedding or the similarity needs."""

    def __init__(self, points: Points) -> None:
        self.size, self.pair_cost = points.size, points.row_length
        self.device = HOST if points.is_sparse else active_device()
        self._points = points
        self._singles: Matrix | None = None

    @abstractmethod
    def _embedded(self, items: Rows) -> Matrix:
        """In float64."""

    @cached_property
    def tiling(self) -> Tiling:
        # Only a search over the whole collection reads rows often enough to keep them. They are
        # kept block by block, so that a block needs no gathering.
        singles = self._points.to_singles(self._embedded)
        tiling = Tiling(self.size, singles, self.device)
        order = tiling.order
        self._singles, self._places = self.device.put(take_rows(singles, order)), np.argsort(order)
        # The tiling's own index arrays are known by identity, which costs nothing to check.
        ends = tiling.sizes.cumsum().tolist()
        runs = map(slice, [0, *ends], ends)
        self._runs = {id(block): run for block, run in zip(tiling.blocks, runs, strict=True)}
        self._runs[id(order)] = slice(None)
        return tiling

    def restricted(self, sources: Indices, size: int) -> Self:
        part = copy.copy(self)
        part._points, part._scalars = self._points.subset(sources, size), self._scalars[sources]
        part.size, part._singles = size, None
        for cached in "tiling", "weights":
            part.__dict__.pop(cached, None)
        return part

    def _single_products(self, rows: Rows, items: Rows, out: Singles | None) -> Singles:
        return self.device.dot_products(self._single_rows(rows), self._single_rows(items), out)

    def _single_rows(self, items: Rows) -> Matrix:
        if self._singles is None:
            return self.device.put(self._embedded(items).astype(np.float32))
        if (run := self._runs.get(id(items))) is not None:
            return self._singles[run]
        return self.device.take_rows(self._singles, self._places[items])
