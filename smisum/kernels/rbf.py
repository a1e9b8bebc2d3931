"""The Gaussian (RBF) similarity, exp(−‖x − y‖² / 2σ²), and its default bandwidth."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from smisum.core import arrays
from smisum.core.arrays import Array, Floats, Indexer, Indices, Matrix, Singles
from smisum.core.points import Points
from smisum.kernels.features import FeatureKernel
from smisum.kernels.kernel import (
    SINGLE_ROUNDING,
    FromProducts,
    Kernel,
    SimilaritySettings,
    dot_product_error,
)
from smisum.kernels.tiling import Tiling

# ‖x − y‖² = ‖x‖² + ‖y‖² − 2x·y cancels far from the centre. These say how far is too far.
_WORST_SINGLE_ERROR = 1e-4
_FARTHEST_HALF_SQUARE = 1e4
_SAMPLE = 512
_NEIGHBOURHOOD_SAMPLE = 2048
_NEIGHBOUR = 8


class RbfSettings(SimilaritySettings, frozen=True, tag="rbf"):
    """Closeness by distance. Suits measurements and few columns."""

    bandwidth: Annotated[float, Meta(ge=1e-100)] | None = None

    def completed(self, points: Points, *, is_local: bool) -> RbfSettings:
        distance = neighbour_distance if is_local else median_distance
        # At the full distance, so many pairs are similar that a query or a cluster blurs.
        return RbfSettings(bandwidth=self.bandwidth or distance(points) / 2)

    def build(self, points: Points) -> Kernel:
        assert self.bandwidth is not None
        return Rbf.of(points, self.bandwidth)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Rbf(FeatureKernel):
    """The RBF kernel. Its scalars are half the squared distances from the centre, in bandwidths."""

    bandwidth: float
    centre: Floats | None
    singles_suffice: bool
    """Whether float32 products are precise enough for estimates."""
    has_far_points: bool

    @classmethod
    def of(cls, points: Points, bandwidth: float) -> Rbf:
        centre = centre_of(spread_sample(points))
        halves = points.map(lambda x: arrays.squared_norms(_rescaled(x, centre, bandwidth)) / 2)
        error = dot_product_error(points.row_length) * (1 + 2 * float(halves[: points.size].max()))
        return cls(
            points=points,
            scalars=halves,
            bandwidth=bandwidth,
            centre=centre,
            singles_suffice=error <= _WORST_SINGLE_ERROR,
            error=error if error <= _WORST_SINGLE_ERROR else SINGLE_ROUNDING,
            has_far_points=bool(halves.max() > _FARTHEST_HALF_SQUARE),
            **cls.properties_of(points),
        )

    def coordinates(self, items: Indexer) -> Matrix:
        return _rescaled(self.points[items], self.centre, self.bandwidth)

    def similarities(self, products: Array, rows: Indices, items: Indices) -> Array:
        products -= self.scalars[rows].astype(products.dtype)
        products -= self.scalars[items].astype(products.dtype)
        return np.exp(np.minimum(products, 0, out=products), out=products)

    @property
    def from_products(self) -> FromProducts | None:
        return super().from_products if self.singles_suffice and not self.has_far_points else None

    def _make_tiling(self) -> Tiling:
        return super()._make_tiling() if self.singles_suffice else Kernel._make_tiling(self)

    def exact(self, rows: Indexer, items: Indexer) -> Floats:
        left, right = self.points[rows], self.points[items]
        block = arrays.dot_products(
            *(_rescaled(x, self.centre, self.bandwidth) for x in (left, right))
        )
        _to_exponents(block, self.scalars[rows], self.scalars[items])
        if self.has_far_points:
            from scipy.spatial.distance import cdist

            far_rows = np.flatnonzero(self.scalars[rows] > _FARTHEST_HALF_SQUARE)
            far_items = np.flatnonzero(self.scalars[items] > _FARTHEST_HALF_SQUARE)
            distances = cdist(arrays.dense(left[far_rows]), arrays.dense(right[far_items]))
            block[np.ix_(far_rows, far_items)] = -0.5 * (distances / self.bandwidth) ** 2
        return np.exp(np.minimum(block, 0, out=block), out=block)

    def estimate(self, rows: Indexer, items: Indexer, out: Singles | None = None) -> Singles:
        put = self.device.put
        if not self.singles_suffice:
            return put(self.exact(rows, items).astype(np.float32))
        block = self._single_products(rows, items, out)
        _to_exponents(block, *(put(self.scalars[at].astype(np.float32)) for at in (rows, items)))
        return np.exp(block, out=block)

    def diagonal(self, items: Indices) -> Floats:
        return np.ones(len(items))


def _rescaled(rows: Matrix, centre: Floats | None, bandwidth: float) -> Matrix:
    return (rows if centre is None else rows - centre) / bandwidth


def _to_exponents(products: Array, row_half_squares: Array, item_half_squares: Array) -> None:
    products -= row_half_squares[:, None]
    products -= item_half_squares


def median_distance(points: Points) -> float:
    """The median distance between differing rows of an evenly spaced sample; 1 if none differ."""
    sample = spread_sample(points)
    squared = _squared_distances(sample)
    if len(differing := squared[squared > 0]):
        return float(np.sqrt(np.median(differing)))
    # The sample is one row repeated, so any other row gives the only scale there is.
    centre = centre_of(sample)
    spread = points.map(
        lambda rows: arrays.squared_norms(rows if centre is None else rows - centre)
    )
    return float(np.sqrt(spread[: points.size].max())) or 1.0


def neighbour_distance(points: Points) -> float:
    """The median distance to a near neighbour that is not a copy, within such a sample."""
    squared = _squared_distances(spread_sample(points, _NEIGHBOURHOOD_SAMPLE))
    squared[squared == 0] = np.inf
    rank = min(_NEIGHBOUR, max(1, len(squared) // 16)) - 1
    distance = float(np.sqrt(np.median(np.partition(squared, rank, axis=1)[:, rank])))
    return distance if distance < np.inf else median_distance(points)


def spread_sample(points: Points, most: int = _SAMPLE) -> Matrix:
    count = min(points.size, most)
    return points[np.arange(count) * points.size // count]


def centre_of(sample: Matrix) -> Floats | None:
    """The rows' median, which outliers cannot drag away. None if sparse, to keep them so."""
    return None if arrays.is_sparse(sample) else np.median(sample, axis=0)


def squared_distances(left: Matrix, right: Matrix) -> Floats:
    """All pairs' squared distances: exactly 0 if equal, and precise only near the origin."""
    magnitudes = arrays.squared_norms(left)[:, None] + arrays.squared_norms(right)
    squared = magnitudes - 2 * arrays.dot_products(left, right)
    return np.asarray(np.where(squared > 1e-12 * magnitudes, squared, 0.0))


def _squared_distances(sample: Matrix) -> Floats:
    if (centre := centre_of(sample)) is not None:
        sample = sample - centre
    return squared_distances(sample, sample)
