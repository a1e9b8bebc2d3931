"""Cosine similarity."""

import copy
from functools import cached_property

import numpy as np

from smisum.compute import arrays
from smisum.compute.arrays import Floats, Indices, Matrix, Rows, Singles
from smisum.compute.points import Points
from smisum.similarity.kernel import Kernel, SimilaritySettings, dot_product_error


class CosineSettings(SimilaritySettings, frozen=True, tag="cosine"):
    """The angle between rows: max(0, cos). Suits embeddings, pixels and tags."""

    def build(self, points: Points) -> Kernel:
        return Cosine(points)


class Cosine(Kernel):
    def __init__(self, points: Points) -> None:
        self.size = points.size
        self.pair_cost = points.row_length
        self.error = dot_product_error(points.row_length)
        self._points = points
        self._clipped = True
        norms = np.sqrt(points.map(arrays.squared_norms))
        # A zero vector has similarity 0 to everything, itself included.
        self._inverse_norms = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)

    @cached_property
    def _units(self) -> Matrix:
        return self._points.to_singles(
            lambda span: arrays.scale_rows(self._points[span], self._inverse_norms[span])
        )

    def coordinates(self) -> Matrix:
        return self._units

    def exact(self, rows: Rows, items: Rows) -> Floats:
        block = arrays.dot_products(self._points[rows], self._points[items])
        block *= self._inverse_norms[rows, None]
        block *= self._inverse_norms[items]
        return np.maximum(block, 0, out=block) if self._clipped else block

    def estimate(self, rows: Rows, items: Rows, out: Singles | None = None) -> Singles:
        left, right = arrays.take_rows(self._units, rows), arrays.take_rows(self._units, items)
        return arrays.dot_products(left, right, out)

    def diagonal(self, items: Indices) -> Floats:
        return (self._inverse_norms[items] > 0).astype(np.float64)

    def signed(self) -> Kernel:
        unclipped = copy.copy(self)
        unclipped._clipped = False
        return unclipped
