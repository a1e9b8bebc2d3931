"""Matrices of distances: expanding a condensed one, checking one, and telling one by its look."""

import math
from dataclasses import replace

import numpy as np

from smisum.core.arrays import Floats, Matrix, is_sparse
from smisum.core.device import require_memory
from smisum.core.errors import InputError
from smisum.data.collection import Collection, Metadata

# A share of the largest distance. 1 − cos leaves about this much on a float32 diagonal.
_DIAGONAL_TOLERANCE = 1e-5
_JUDGED_ITEMS, _FEWEST_JUDGED = 256, 5
_LEAST_FILLED = 0.75
_STANDARD_ERRORS = 3


def as_square(collection: Collection) -> Collection:
    """The collection with one row an item, if it is a condensed matrix as `pdist` gives it."""
    matrix = collection.features
    if is_sparse(matrix) or not _is_vector(matrix):
        return collection
    if (size := _items_of_pairs(matrix.size)) is None:
        raise InputError(
            f"{collection.name}: a condensed matrix of n items has n(n − 1)/2 distances, and "
            f"{matrix.size:,} is no such number. Give all pairs as scipy's pdist does, or the "
            "square matrix."
        )
    from scipy.spatial.distance import squareform

    require_memory(
        matrix.itemsize * size**2, f"The distances of {size:,} items", "Give their features"
    )
    return replace(
        collection,
        features=squareform(matrix.ravel()),
        feature_names=None,
        kind=None,
        metadata=Metadata(),
        encoder=None,
        tables=(),
        id_column=None,
        tags_column=None,
        lines=None,
    )


def require_distances(collection: Collection) -> None:
    """Refuse a matrix that cannot hold distances. They need not be symmetric, or a metric."""
    matrix, name = collection.features, collection.name
    if is_sparse(matrix):
        raise InputError(
            f"similarity: distances needs every pair, and {name} is sparse. Make it dense, or "
            "give similarities with similarity: precomputed."
        )
    if matrix.shape[0] != matrix.shape[1]:
        return
    diagonal, slack = matrix.diagonal(), _DIAGONAL_TOLERANCE * max(float(matrix.max()), 0)
    if len(bad := np.flatnonzero(abs(diagonal) > slack)):
        raise InputError(
            f"{name}: row {bad[0]}, column {bad[0]} is {diagonal[bad[0]]:g}, but an item's "
            "distance to itself is 0. For similarities, use similarity: precomputed."
        )
    need = "distances cannot be negative. Mend that entry"
    collection.named_features.require(lambda values: values >= -slack, need)


def refuse_distances(collection: Collection) -> None:
    """Refuse a matrix of similarities that is plainly one of distances."""
    if not is_sparse(matrix := collection.features) and _looks_like_distances(matrix):
        raise InputError(
            f"similarity: precomputed takes a square matrix of similarities, and {collection.name} "
            "holds distances, which would give the worst picks. Use similarity: distances."
        )


def _looks_like_distances(matrix: Matrix) -> bool:
    if _is_vector(matrix):
        return _items_of_pairs(matrix.size) is not None and bool(matrix.min() >= 0)
    size = matrix.shape[0]
    if size != matrix.shape[1] or size < _FEWEST_JUDGED:
        return False
    some = np.arange(count := min(size, _JUDGED_ITEMS)) * size // count
    block = matrix[np.ix_(some, some)].astype(np.float64)
    block /= abs(block).max() or 1
    is_hollow = abs(block.diagonal()).max() <= _DIAGONAL_TOLERANCE <= block.max()
    is_filled = np.count_nonzero(block > 0) >= _LEAST_FILLED * count * (count - 1)
    if not (is_hollow and is_filled and block.min() >= -_DIAGONAL_TOLERANCE):
        return False
    return _transitivity((block + block.T) / 2) < -_STANDARD_ERRORS


def _transitivity(block: Floats) -> float:
    """The mean of m_ij·m_jk·m_ki once each item's own level is taken out, in standard errors.

    Two items that are close to a third are close to each other. So it is negative where close
    means low, positive for similarities, and near zero for a graph with random weights.
    """
    size, sums = len(block), block.sum(axis=0)
    centred = block - (sums + sums[:, None] - sums.sum() / (size - 1)) / (size - 2)
    np.fill_diagonal(centred, 0)
    if (spread := math.sqrt((centred**2).sum() / (size * (size - 1)))) < _DIAGONAL_TOLERANCE:
        return 0.0
    return float((centred @ centred * centred).sum() / (spread**3 * 6 * math.comb(size, 3) ** 0.5))


def _is_vector(matrix: Matrix) -> bool:
    return bool(min(matrix.shape) == 1 < matrix.size)


def _items_of_pairs(pairs: int) -> int | None:
    size = (1 + math.isqrt(1 + 8 * pairs)) // 2
    return size if math.comb(size, 2) == pairs else None
