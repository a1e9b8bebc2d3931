"""The Gaussian (RBF) similarity, exp(−‖x − y‖² / 2σ²)."""

from functools import cached_property
from typing import Annotated

import numpy as np
from msgspec import Meta

from smisum.compute import arrays
from smisum.compute.arrays import Array, Floats, Indices, Matrix, Rows, Singles
from smisum.compute.points import Points
from smisum.similarity.distances import (
    centre_of,
    median_distance,
    neighbour_distance,
    spread_sample,
)
from smisum.similarity.features import FeatureKernel
from smisum.similarity.kernel import (
    SINGLE_ROUNDING,
    Kernel,
    SimilaritySettings,
    dot_product_error,
)
from smisum.similarity.tiling import Tiling

# ‖x − y‖² = ‖x‖² + ‖y‖² − 2x·y cancels far from the centre. These say how far is too far.
_WORST_SINGLE_ERROR = 1e-4
_FARTHEST_HALF_SQUARE = 1e4


class RbfSettings(SimilaritySettings, frozen=True, tag="rbf"):
    """Closeness by distance. Suits measurements and few columns."""

    bandwidth: Annotated[float, Meta(ge=1e-100)] | None = None

    def completed(self, points: Points, *, is_local: bool) -> "RbfSettings":
        distance = neighbour_distance if is_local else median_distance
        # At the full distance, so many pairs are similar that a query or a cluster blurs.
        return RbfSettings(bandwidth=self.bandwidth or distance(points) / 2)

    def build(self, points: Points) -> Kernel:
        assert self.bandwidth is not None
        return Rbf(points, self.bandwidth)


class Rbf(FeatureKernel):
    """Its scalars are half the squared distances from the centre, in bandwidths."""

    def __init__(self, points: Points, bandwidth: float) -> None:
        super().__init__(points)
        self._bandwidth = bandwidth
        self._centre = centre_of(spread_sample(points))
        self._scalars = points.map(lambda rows: arrays.squared_norms(self._rescale(rows)) / 2)
        reach = float(self._scalars[: self.size].max())
        error = dot_product_error(points.row_length) * (1 + 2 * reach)
        self._singles_suffice = error <= _WORST_SINGLE_ERROR
        self.error = error if self._singles_suffice else SINGLE_ROUNDING
        self._has_far_points = self._scalars.max() > _FARTHEST_HALF_SQUARE

    def _rescale(self, rows: Matrix) -> Matrix:
        return (rows if self._centre is None else rows - self._centre) / self._bandwidth

    def _embedded(self, items: Rows) -> Matrix:
        return self._rescale(self._points[items])

    @cached_property
    def tiling(self) -> Tiling:
        return super().tiling if self._singles_suffice else Tiling(self.size, None, self.device)

    def exact(self, rows: Rows, items: Rows) -> Floats:
        left, right = self._points[rows], self._points[items]
        block = arrays.dot_products(self._rescale(left), self._rescale(right))
        _to_exponents(block, self._scalars[rows], self._scalars[items])
        if self._has_far_points:
            from scipy.spatial.distance import cdist

            far_rows = np.flatnonzero(self._scalars[rows] > _FARTHEST_HALF_SQUARE)
            far_items = np.flatnonzero(self._scalars[items] > _FARTHEST_HALF_SQUARE)
            distances = cdist(arrays.dense(left[far_rows]), arrays.dense(right[far_items]))
            block[np.ix_(far_rows, far_items)] = -0.5 * (distances / self._bandwidth) ** 2
        return np.exp(np.minimum(block, 0, out=block), out=block)

    def estimate(self, rows: Rows, items: Rows, out: Singles | None = None) -> Singles:
        put = self.device.put
        if not self._singles_suffice:
            return put(self.exact(rows, items).astype(np.float32))
        block = self._single_products(rows, items, out)
        _to_exponents(block, *(put(self._scalars[at].astype(np.float32)) for at in (rows, items)))
        return np.exp(block, out=block)

    def diagonal(self, items: Indices) -> Floats:
        return np.ones(len(items))


def _to_exponents(products: Array, row_half_squares: Array, item_half_squares: Array) -> None:
    products -= row_half_squares[:, None]
    products -= item_half_squares
