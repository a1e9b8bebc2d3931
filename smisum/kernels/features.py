"""Kernels that are computed from features: what they share, cosine and the dot product."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from smisum.core import arrays
from smisum.core.arrays import Array, Floats, Indexer, Indices, Mask, Matrix, Singles
from smisum.core.device import HOST, active_device
from smisum.core.errors import InputError
from smisum.core.points import Points, row_keys
from smisum.core.tiles import map_rows
from smisum.kernels.kernel import (
    FromProducts,
    Kernel,
    SimilaritySettings,
    TilingCache,
    dot_product_error,
)
from smisum.kernels.tiling import Tiling

_LARGEST_SINGLE = 1e30
_FEWEST_TO_SCREEN = 512
# Float32 tiles must hold the products, and sums of them.
_SQUARED_LENGTHS = (1e-25, 1e25)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FeatureKernel(Kernel):
    """A kernel that is a simple function of the dot products of transformed feature rows."""

    points: Points
    scalars: Floats
    """One number for each item, which the transform or the similarity needs."""

    is_metric: ClassVar[bool] = True
    """Whether the most similar items are the nearest in their coordinates."""

    @staticmethod
    def properties_of(points: Points) -> dict[str, Any]:
        device = HOST if points.is_sparse else active_device()
        return {"size": points.size, "pair_cost": points.row_length, "device": device}

    @abstractmethod
    def coordinates(self, items: Indexer) -> Matrix:
        """The items' rows, transformed, in float64."""

    def rough_coordinates(self, items: Indexer) -> Matrix:
        return self.coordinates(items).astype(np.float32)

    @abstractmethod
    def similarities(self, products: Array, rows: Indices, items: Indices) -> Array:
        """Turn dot products of coordinates into similarities, in place. The indices broadcast."""

    @property
    def from_products(self) -> FromProducts | None:
        return self if self.device.is_host and not self.points.is_sparse else None

    def maxima(self, rows: Indices, items: Indices) -> Floats:
        is_large = min(len(rows), len(items)) >= _FEWEST_TO_SCREEN
        if not (is_large and self.from_products and max(rows.max(), items.max()) < self.size):
            return super().maxima(rows, items)
        from smisum.kernels.rises import rises

        return rises(self, rows, items, np.zeros(len(rows)), np.full(len(rows), np.inf))[1]

    def row_keys(self) -> Floats:
        """A hash of each row of the collection."""
        return row_keys(self.points, np.arange(self.size))

    def renumbered(self, items: Indices, size: int) -> Self:
        return replace(
            self,
            size=size,
            points=self.points.renumbered(items, size),
            scalars=self.scalars[items],
            expects_many_passes=False,
            row_weights=None,
            cache=TilingCache(),
        )

    def _make_tiling(self) -> Tiling:
        # Only a search over the whole collection reads rows often enough to keep them.
        return Tiling(self.size, self.points.to_singles(self.coordinates), self.device)

    def _single_products(self, rows: Indexer, items: Indexer, out: Singles | None) -> Singles:
        return self.device.dot_products(self._single_rows(rows), self._single_rows(items), out)

    def _single_rows(self, items: Indexer) -> Matrix:
        if (tiling := self.cache.tiling) is None:
            return self.device.put(self.rough_coordinates(items))
        return tiling.coordinates(items)


class CosineSettings(SimilaritySettings, frozen=True, tag="cosine"):
    """The angle between rows: max(0, cos). Suits embeddings, pixels and tags."""

    def build(self, points: Points) -> Kernel:
        return Cosine.of(points)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Cosine(FeatureKernel):
    """The cosine kernel. Its scalars are the rows' inverse lengths."""

    is_clipped: bool = True

    @classmethod
    def of(cls, points: Points) -> Cosine:
        return Cosine(
            points=points,
            scalars=_inverse_lengths(points.map(arrays.squared_norms)),
            error=dot_product_error(points.row_length),
            **cls.properties_of(points),
        )

    def coordinates(self, items: Indexer) -> Matrix:
        return arrays.scale_rows(self.points[items], self.scalars[items])

    def rough_coordinates(self, items: Indexer) -> Matrix:
        if (scalars := self._single_scalars) is None:
            return super().rough_coordinates(items)
        factors = scalars[items, None]
        return self.points.as_stored(items) * factors

    @cached_property
    def _single_scalars(self) -> Singles | None:
        """The scalars in float32, if the rows are stored so and need no detour through float64."""
        is_single = self.points.stored_type == np.float32 and self.scalars.max() <= _LARGEST_SINGLE
        return self.scalars.astype(np.float32) if is_single else None

    def similarities(self, products: Array, rows: Indices, items: Indices) -> Array:
        return products  # No level is below zero, so there is nothing to clip.

    def exact(self, rows: Indexer, items: Indexer) -> Floats:
        # Each side is scaled before the product or after it, whichever has fewer cells.
        row_scales, item_scales = self.scalars[rows], self.scalars[items]
        rows_first, items_first = (
            len(other) > self.pair_cost for other in (item_scales, row_scales)
        )
        block = arrays.dot_products(
            self.coordinates(rows) if rows_first else self.points[rows],
            self.coordinates(items) if items_first else self.points[items],
        )
        if not rows_first:
            block *= row_scales[:, None]
        if not items_first:
            block *= item_scales
        return block.clip(0, np.inf, out=block) if self.is_clipped else block

    def estimate(self, rows: Indexer, items: Indexer, out: Singles | None = None) -> Singles:
        return self._single_products(rows, items, out)

    def diagonal(self, items: Indices) -> Floats:
        return (self.scalars[items] > 0).astype(np.float64)

    def is_blank(self) -> Mask:
        return np.asarray(self.diagonal(np.arange(self.size)) == 0)

    @property
    def feature_count(self) -> int:
        return self.points.width

    def directions(self, items: Indexer) -> Matrix:
        return self.coordinates(items)

    def rough_energies(self, items: Indices, coefficients: Floats) -> Floats | None:
        stored = self.points.stored
        if stored is None or self.is_clipped or self.scalars.max() > _LARGEST_SINGLE:
            return None
        axes = (coefficients @ self.coordinates(items)).T.astype(stored.dtype, order="C")

        def energies(span: slice) -> Floats:
            projections = stored[span] @ axes
            projections *= self.scalars[span, None].astype(stored.dtype)
            return arrays.squared_norms(projections)

        return map_rows(energies, self.size, max(len(coefficients), self.points.width // 2))

    def normalized(self, items: Indices) -> Matrix | None:
        return self.directions(items)

    def signed(self) -> Kernel:
        return replace(self, is_clipped=False)


class DotSettings(SimilaritySettings, frozen=True, tag="dot"):
    """max(0, x·y), so that longer rows count for more. For a DPP, the kernel is XXᵀ."""

    def build(self, points: Points) -> Kernel:
        return Dot.of(points)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Dot(Cosine):
    """The dot-product kernel: the cosine's arithmetic, with scalars of 1."""

    squared_lengths: Floats
    is_metric = False

    @classmethod
    def of(cls, points: Points) -> Dot:
        squares = points.map(arrays.squared_norms)
        peak = float(squares[: points.size].max())
        if peak and not _SQUARED_LENGTHS[0] <= peak <= _SQUARED_LENGTHS[1]:
            raise InputError(
                f"similarity: dot takes products from {_SQUARED_LENGTHS[0]:g} to "
                f"{_SQUARED_LENGTHS[1]:g}, and the largest here is {peak:g}. Rescale the "
                "features, or use cosine."
            )
        return Dot(
            points=points,
            scalars=np.ones(points.extent),
            squared_lengths=squares,
            peak=peak,
            error=dot_product_error(points.row_length) * peak,
            **cls.properties_of(points),
        )

    def diagonal(self, items: Indices) -> Floats:
        return self.squared_lengths[items]

    def directions(self, items: Indexer) -> Matrix:
        return arrays.scale_rows(self.points[items], _inverse_lengths(self.squared_lengths[items]))

    def normalized(self, items: Indices) -> None:
        return None

    def renumbered(self, items: Indices, size: int) -> Self:
        return replace(super().renumbered(items, size), squared_lengths=self.squared_lengths[items])


def _inverse_lengths(squares: Floats) -> Floats:
    """1 / length. It is 0 for a zero vector, which is then like nothing, not even itself."""
    return np.divide(1, np.sqrt(squares), out=np.zeros_like(squares), where=squares > 0)
