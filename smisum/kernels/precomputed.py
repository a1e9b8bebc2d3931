"""A similarity or a distance that the user computed: row i, column a of a square matrix."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from msgspec import Meta

from smisum.core import arrays
from smisum.core.arrays import Array, Floats, Indexer, Indices, Mask, Matrix, Singles
from smisum.core.points import Points
from smisum.core.tiles import run_all, spans
from smisum.kernels.kernel import SINGLE_ROUNDING, Kernel, SimilaritySettings

# Shares of the largest entry. They forgive a kernel made in float32 or saved to six decimals.
_ASYMMETRY_TOLERANCE = 1e-5
_INDEFINITE_TOLERANCE = 1e-4
_ROUNDING_TOLERANCE = 1e-10
_CHECKED_BLOCK = 4096
_TRANSPOSED_BLOCK = 512


class PrecomputedSettings(SimilaritySettings, frozen=True, tag="precomputed"):
    """The feature file is itself an n × n similarity matrix."""

    def build(self, points: Points) -> Kernel:
        return Precomputed.of(points.matrix)


class DistancesSettings(PrecomputedSettings, frozen=True, tag="distances"):
    """The feature file holds distances, square or condensed. Facility location is k-medoids."""

    ceiling: Annotated[float, Meta(gt=0, le=1e300)] | None = None

    def completed(self, points: Points, *, is_local: bool) -> DistancesSettings:
        return DistancesSettings(ceiling=self.ceiling or float(points.matrix.max()) or 1.0)

    def build(self, points: Points) -> Kernel:
        assert self.ceiling is not None
        return Distances(
            points=points,
            size=points.size,
            ceiling=self.ceiling,
            pair_cost=1,
            error=SINGLE_ROUNDING,
            is_symmetric=False,
        )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Precomputed(Kernel):
    """A kernel that is read from a dense matrix."""

    points: Points
    """The matrix, in the form that travels to other processes by its file's name."""

    @staticmethod
    def of(matrix: Matrix) -> Precomputed:
        is_sparse = arrays.is_sparse(matrix)
        peak = float(arrays.stored_entries(matrix).max(initial=0))
        return (SparsePrecomputed if is_sparse else Precomputed)(
            points=Points(matrix.astype(np.float64, copy=False) if is_sparse else matrix),
            size=matrix.shape[0],
            pair_cost=1,
            peak=peak,
            error=SINGLE_ROUNDING * peak + float(np.finfo(np.float32).tiny),
            is_symmetric=False,
        )

    @property
    def _matrix(self) -> Matrix:
        return self.points.matrix

    def _block(self, rows: Indexer, items: Indexer) -> Array:
        if isinstance(rows, slice) or isinstance(items, slice):
            return arrays.dense(self._matrix[rows, items])
        return arrays.dense(self._matrix[np.ix_(rows, items)])

    def exact(self, rows: Indexer, items: Indexer) -> Floats:
        return self._block(rows, items).astype(np.float64)

    def estimate(self, rows: Indexer, items: Indexer, out: Singles | None = None) -> Singles:
        return self._block(rows, items).astype(np.float32)

    def diagonal(self, items: Indices) -> Floats:
        return np.asarray(self._matrix.diagonal()[items], dtype=np.float64)

    def renumbered(self, items: Indices, size: int) -> Kernel:
        return Submatrix(base=self, items=items, **self.properties(size=size))

    @cached_property
    def asymmetric_pair(self) -> tuple[int, int] | None:
        """Some (i, a) at which s(i, a) and s(a, i) differ, if there is one."""
        tolerance = _ASYMMETRY_TOLERANCE * self.peak

        def search(block: tuple[slice, slice]) -> tuple[int, int] | None:
            rows, items = block
            differs = abs(self.exact(rows, items) - self.exact(items, rows).T) > tolerance
            if not differs.any():
                return None
            row, item = np.argwhere(differs)[0].tolist()
            return rows.start + row, items.start + item

        parts = spans(self.size, _TRANSPOSED_BLOCK)
        upper = [(rows, items) for at, rows in enumerate(parts) for items in parts[at:]]
        return next(filter(None, run_all(search, upper)), None)

    @cached_property
    def shortfall(self) -> float | None:
        """The tolerance within which it is semi-definite, as a share of the peak, if any."""
        tolerances = _ROUNDING_TOLERANCE, _INDEFINITE_TOLERANCE
        return next((x for x in tolerances if self._is_definite_with(x * (self.peak or 1))), None)

    def _is_definite_with(self, ridge: float) -> bool:
        """Whether adding this ridge makes it definite; if large, its diagonal blocks."""
        for part in spans(self.size, _CHECKED_BLOCK):
            block = self.exact(part, part)
            block[np.diag_indices_from(block)] += ridge
            try:
                np.linalg.cholesky(block)
            except np.linalg.LinAlgError:
                return False
        return True


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Distances(Precomputed):
    """The kernel max(0, 1 − d / ceiling), from a dense matrix of distances that stays as it is."""

    ceiling: float

    def _block(self, rows: Indexer, items: Indexer) -> Floats:
        block: Floats = np.subtract(self.ceiling, super()._block(rows, items), dtype=np.float64)
        block /= self.ceiling
        return block.clip(0, 1, out=block)

    def diagonal(self, items: Indices) -> Floats:
        return np.ones(len(items))

    def distances(self, similarities: Array) -> Array:
        return np.asarray((1 - similarities).clip(1e-6))


class SparsePrecomputed(Precomputed):
    """A kernel that is read from a sparse matrix. Work grows with its entries, not with n²."""

    @property
    def entries(self) -> Matrix:
        return self._matrix

    @cached_property
    def _by_column(self) -> Matrix:
        return self._matrix.tocsc()

    @cached_property
    def _diagonal(self) -> Floats:
        return np.asarray(self._matrix.diagonal())

    def _part(self, rows: Indexer, items: Indexer) -> Matrix:
        rows, items = arrays.expand(rows), arrays.expand(items)
        return (
            self._by_column[:, items][rows]
            if len(items) < len(rows)
            else self._matrix[rows][:, items]
        )

    def _block(self, rows: Indexer, items: Indexer) -> Array:
        return arrays.dense(self._part(rows, items))

    def diagonal(self, items: Indices) -> Floats:
        return self._diagonal[items]

    def rows_above(self, rows: Indices, items: Indices, levels: Floats) -> Indices:
        touched = np.unique(self._by_column[:, items].indices)
        if not len(rows):
            return rows
        nearest: Indices = rows.take(np.searchsorted(rows, touched), mode="clip")
        is_touched: Mask = nearest == touched
        return nearest[is_touched]

    def maxima(self, rows: Indices, items: Indices) -> Floats:
        if not len(rows) or not len(items):
            return np.zeros(len(rows))
        return np.asarray(np.maximum(self._part(rows, items).max(axis=1).toarray().ravel(), 0))

    def totals(self, rows: Indices, items: Indices, weights: Floats | None = None) -> Floats:
        return np.asarray(
            self._part(rows, items) @ (np.ones(len(items)) if weights is None else weights)
        )

    @cached_property
    def asymmetric_pair(self) -> tuple[int, int] | None:
        rows, items = (
            abs(self._matrix - self._matrix.T) > _ASYMMETRY_TOLERANCE * self.peak
        ).nonzero()
        return (int(rows[0]), int(items[0])) if len(rows) else None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Submatrix(Kernel):
    """Part of a precomputed kernel, read in place. Item t is the base kernel's `items[t]`."""

    base: Kernel
    items: Indices

    def renumbered(self, items: Indices, size: int) -> Kernel:
        return self.base.renumbered(self.items[items], size)

    def exact(self, rows: Indexer, items: Indexer) -> Floats:
        return self.base.exact(self.items[rows], self.items[items])

    def estimate(self, rows: Indexer, items: Indexer, out: Singles | None = None) -> Singles:
        return self.base.estimate(self.items[rows], self.items[items], out)

    def diagonal(self, items: Indices) -> Floats:
        return self.base.diagonal(self.items[items])
