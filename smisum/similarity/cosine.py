"""Cosine similarity."""

import copy

import numpy as np

from smisum.compute import arrays
from smisum.compute.arrays import Floats, Indices, Mask, Matrix, Rows, Singles
from smisum.compute.points import Points
from smisum.compute.tiles import map_rows
from smisum.similarity.features import FeatureKernel
from smisum.similarity.kernel import Kernel, SimilaritySettings, dot_product_error

_LARGEST_SINGLE = 1e30


class CosineSettings(SimilaritySettings, frozen=True, tag="cosine"):
    """The angle between rows: max(0, cos). Suits embeddings, pixels and tags."""

    def build(self, points: Points) -> Kernel:
        return Cosine(points)


class Cosine(FeatureKernel):
    """Its scalars are the inverse norms."""

    def __init__(self, points: Points) -> None:
        super().__init__(points)
        self.error = dot_product_error(points.row_length)
        self.width = points.width
        self._clipped = True
        norms = np.sqrt(points.map(arrays.squared_norms))
        # A zero vector has similarity 0 to everything, itself included.
        self._scalars = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)

    def _embedded(self, items: Rows) -> Matrix:
        return arrays.scale_rows(self._points[items], self._scalars[items])

    def exact(self, rows: Rows, items: Rows) -> Floats:
        # Each side is scaled before the product or after it, whichever has fewer cells.
        row_scales, item_scales = self._scalars[rows], self._scalars[items]
        rows_first, items_first = (
            len(other) > self.pair_cost for other in (item_scales, row_scales)
        )
        block = arrays.dot_products(
            self._embedded(rows) if rows_first else self._points[rows],
            self._embedded(items) if items_first else self._points[items],
        )
        if not rows_first:
            block *= row_scales[:, None]
        if not items_first:
            block *= item_scales
        return block.clip(0, np.inf, out=block) if self._clipped else block

    def estimate(self, rows: Rows, items: Rows, out: Singles | None = None) -> Singles:
        return self._single_products(rows, items, out)

    def diagonal(self, items: Indices) -> Floats:
        return (self._scalars[items] > 0).astype(np.float64)

    def is_blank(self) -> Mask:
        return np.asarray(self.diagonal(np.arange(self.size)) == 0)

    def directions(self, items: Rows) -> Matrix:
        """The rows at unit length."""
        return self._embedded(items)

    def rough_energies(self, items: Indices, coefficients: Floats) -> Floats | None:
        stored = self._points.stored
        if stored is None or self._clipped or self._scalars.max() > _LARGEST_SINGLE:
            return None
        axes = (coefficients @ self._embedded(items)).T.astype(stored.dtype, order="C")

        def energies(span: slice) -> Floats:
            projections = stored[span] @ axes
            projections *= self._scalars[span, None].astype(stored.dtype)
            return arrays.squared_norms(projections)

        return map_rows(energies, self.size, max(len(coefficients), self.width // 2))

    def signed(self) -> Kernel:
        unclipped = copy.copy(self)
        unclipped._clipped = False
        return unclipped
