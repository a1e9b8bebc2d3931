"""Array types, the operations that differ for sparse matrices, and random and growing arrays."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Singles = NDArray[np.float32]
type Indices = NDArray[np.intp]
type Mask = NDArray[np.bool_]
type Array = NDArray[Any]
type Indexer = Indices | slice

# A 2-D NumPy array, a SciPy CSR array or a `Streamed`. They share too little for a union.
type Matrix = Any

_FEWEST_CELLS_TO_COUNT = 1 << 14
# What a product of two sparse entries costs, in products with a dense row's cells.
_DENSE_CELLS_PER_PAIR = 150


def as_indices(items: Iterable[int] | Indices = ()) -> Indices:
    return np.asarray(items if isinstance(items, np.ndarray) else list(items), dtype=np.intp)


def expand(rows: Indexer) -> Indices:
    return np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows


def without(items: Indices, unwanted: Indices) -> Indices:
    """The items in their own order, less the unwanted ones."""
    return items[~np.isin(items, unwanted)] if len(unwanted) else items


def distinct(items: Indices) -> Indices:
    """The items in their own order, less the repeats."""
    return items[np.sort(np.unique(items, return_index=True)[1])]


def without_one(ascending: Indices, item: int) -> Indices:
    start, stop = ascending.searchsorted([item, item + 1])
    return np.concatenate([ascending[:start], ascending[stop:]])


def positions_in(among: Indices, items: Indices) -> Indices:
    """Where each item stands in an unsorted array that holds it."""
    order = np.argsort(among)
    return np.asarray(order[np.searchsorted(among, items, sorter=order)])


def group_positions(keys: Array) -> list[Indices]:
    """The positions that hold each distinct key, in the order of the keys."""
    if not len(keys):
        return []
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    return np.split(order, np.flatnonzero(ordered[1:] != ordered[:-1]) + 1)


def ranks_within(keys: Indices) -> Indices:
    """For each position, how many earlier positions hold the same key."""
    order = np.argsort(keys, kind="stable")
    ordered, ranks = keys[order], np.empty(len(keys), dtype=np.intp)
    ranks[order] = np.arange(len(keys)) - np.searchsorted(ordered, ordered)
    return ranks


def is_streamed(matrix: Matrix) -> bool:
    """Whether it is a `Streamed`, whose rows are slow to read in any order but their own."""
    return hasattr(matrix, "gather")


def is_sparse(matrix: Matrix) -> bool:
    return hasattr(matrix, "indptr")


def dense(matrix: Matrix) -> Array:
    array: Array = matrix.toarray() if is_sparse(matrix) else matrix
    return array


def take_rows(matrix: Matrix, rows: Indexer) -> Matrix:
    """`matrix[rows]`, by the faster route where there is one."""
    # `take` would first copy a whole matrix that does not lie row by row.
    can_take = isinstance(matrix, np.ndarray) and matrix.flags.c_contiguous
    return matrix.take(rows, 0) if can_take and not isinstance(rows, slice) else matrix[rows]


def stored_entries(matrix: Matrix) -> Array:
    entries: Array = matrix.data if is_sparse(matrix) else matrix
    return entries


def map_entries(matrix: Matrix, transform: Callable[[Array, Indexer], Array]) -> Matrix:
    """Apply `transform(values, their columns)`, which must map zero to zero."""
    if not is_sparse(matrix):
        return transform(matrix, slice(None))
    values = transform(matrix.data, matrix.indices)
    return type(matrix)((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def scale_rows(matrix: Matrix, factors: Floats) -> Matrix:
    scaled = matrix * factors[:, None]
    return scaled.tocsr() if is_sparse(matrix) else scaled


def squared_norms(matrix: Matrix) -> Floats:
    if is_sparse(matrix):
        return np.asarray((matrix * matrix).sum(axis=1))
    return np.asarray(np.einsum("ij,ij->i", matrix, matrix))


def row_maxima(block: Array) -> Array:
    # NumPy reduces a short last axis row by row, many times slower than a first axis.
    maxima: Array = block.max(axis=1) if block.shape[1] > 32 else block.T.copy().max(axis=0)
    return maxima


def dot_products(left: Matrix, right: Matrix, out: Array | None = None) -> Array:
    """The dot product of every row of `left` with every row of `right`, perhaps in `out`."""
    if is_sparse(left):
        return _sparse_products(left, right) if is_sparse(right) else np.asarray(left @ right.T)
    products: Array = np.matmul(left, right.T, out=out)
    return products


def _sparse_products(left: Matrix, right: Matrix) -> Array:
    """Where many pairs share a column, one side is made dense on the columns that both use."""
    (height, columns), width = left.shape, right.shape[0]
    if height * width < max(columns, _FEWEST_CELLS_TO_COUNT):
        return dense(left @ right.T)
    uses = [np.bincount(side.indices, minlength=columns) for side in (left, right)]
    is_shared, pairs = (uses[0] > 0) & (uses[1] > 0), uses[0] @ uses[1]
    if _DENSE_CELLS_PER_PAIR * pairs < width * (left.nnz + 4 * np.count_nonzero(is_shared)):
        return dense(left @ right.T)
    places = (is_shared.cumsum() * is_shared).astype(left.indices.dtype)  # The others go to 0.
    block = np.zeros((places.max() + 1, width), np.result_type(left.dtype, right.dtype))
    cells = places[right.indices] * np.intp(width) + np.repeat(
        np.arange(width), np.diff(right.indptr)
    )
    np.add.at(block.reshape(-1), cells, right.data)
    block[0] = 0
    narrow = type(left)((left.data, places[left.indices], left.indptr), shape=(height, len(block)))
    return np.asarray(narrow @ block)


def stack(blocks: list[Matrix]) -> Matrix:
    """The blocks as one matrix, one above the other; sparse if the first one is."""
    if not is_sparse(blocks[0]):
        return np.concatenate([dense(block) for block in blocks])
    from scipy import sparse

    kind = np.result_type(np.float32, *(block.dtype for block in blocks))  # It has no float16.
    return sparse.vstack([sparse.csr_array(block, dtype=kind) for block in blocks], format="csr")


def row_length(matrix: Matrix) -> int:
    """The stored entries in an average row, for sizing tiles."""
    return int(stored_entries(matrix).size // max(1, matrix.shape[0])) + 1


class Randomness:
    """A source of random numbers, drawn on the host so that a seed means the same anywhere."""

    def __init__(self, seed: int) -> None:
        self._seed = seed

    @cached_property
    def _generator(self) -> np.random.Generator:
        # Made on first use: most runs draw nothing, and need not import numpy.random.
        return np.random.default_rng(self._seed)

    def sample(self, items: Indices, count: int) -> Indices:
        """Up to `count` distinct items, in random order."""
        return self._generator.choice(items, min(count, len(items)), replace=False)

    def weighted(self, weights: Floats) -> int:
        """One position, drawn in proportion to the weights; any position if all are zero."""
        total = weights.sum()
        return int(self._generator.choice(len(weights), p=weights / total if total > 0 else None))

    def uniform(self, count: int) -> Floats:
        return self._generator.random(count)

    def below(self, bound: int) -> int:
        return int(self._generator.integers(bound))

    def normal(self, count: int) -> Floats:
        return self._generator.standard_normal(count)


@dataclass
class _Storage:
    cells: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    used_rows: int = 0


@dataclass(frozen=True)
class GrowingMatrix:
    """A matrix that gains rows in amortized constant time, and is still safe to share.

    `extended` leaves this matrix as it is. Only a second extension of one matrix copies it.
    """

    shape: tuple[int, int] = (0, 0)
    _storage: _Storage = field(default_factory=_Storage)

    @classmethod
    def of(cls, cells: Floats) -> GrowingMatrix:
        return cls((cells.shape[0], cells.shape[1]), _Storage(cells, len(cells)))

    @property
    def array(self) -> Floats:
        return self._storage.cells[: self.shape[0], : self.shape[1]]

    def extended(self, rows: Floats) -> GrowingMatrix:
        """The matrix with `rows` below. If they are longer, older rows are padded with zeros."""
        height, width = self.shape[0] + len(rows), rows.shape[1]
        storage = self._storage
        room = storage.cells.shape
        if storage.used_rows != self.shape[0] or height > room[0] or width > room[1]:
            widening = 0 < self.shape[1] < width
            storage = _Storage(np.zeros((2 * height, 2 * width if widening else width)))
            storage.cells[: self.shape[0], : self.shape[1]] = self.array
        storage.cells[self.shape[0] : height, :width] = rows
        storage.used_rows = height
        return GrowingMatrix((height, width), storage)
