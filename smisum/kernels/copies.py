"""Finding the rows that are copies of others, although they may have been stored differently."""

from collections.abc import Callable
from functools import partial

import numpy as np

from smisum.core import arrays
from smisum.core.arrays import Array, Floats, Indices, Matrix, Randomness
from smisum.core.points import Points, row_keys
from smisum.core.tiles import map_rows
from smisum.kernels.rbf import centre_of, squared_distances

type Coordinates = Callable[[Indices], Matrix]
"""From items to their rows as the similarity sees them."""

type Storage = Callable[[Array], Array]
"""What a file of some precision makes of values."""

_NEARNESS = 0.1
"""A copy is within this share of the usual distance between rows, and between neighbours."""

_CHANCE = 1e-6
_PROBES = 64
_MOST_COMPARED_ORIGINALS = 2048
_TREE_COLUMNS = 12
# A projection on that many random directions stretches a distance by more once in 10^10 times.
_STRETCH = 2.5
MOST_DECIMALS = 6
# Rounding that makes more rows than this the same is too coarse to tell which one it was.
MOST_ROUNDED_ALIKE, MOST_ROUNDED_SHARE = 5, 0.05


def near_copies(points: Points, coordinates: Coordinates, originals: Indices) -> Indices:
    """The rows that are far nearer to one of these items than neighbours are to each other."""
    coordinates, probes = _with_probes(points, coordinates)
    reach = _NEARNESS * _median(squared_distances(probes, probes))
    if len(originals) <= _MOST_COMPARED_ORIGINALS:
        nearest = _nearest_by_products(coordinates(originals))
    else:
        nearest = _nearest_by_tree(coordinates, originals, reach, points.width)

    def distances(items: Indices) -> Floats:
        rows = coordinates(items)
        return np.sqrt(arrays.squared_norms(rows - coordinates(originals[nearest(rows)])))

    apart = _map_items(points, distances, min(len(originals), _MOST_COMPARED_ORIGINALS) // 2)
    near = np.flatnonzero(apart <= reach)
    is_copy = (apart := apart[near]) <= 1e-9 * reach
    if not is_copy.all():
        is_copy |= apart <= _NEARNESS * _spacing(points, coordinates, probes)
    return np.asarray(near[is_copy])


def copy_radius(points: Points, coordinates: Coordinates) -> float:
    """The distance within which any two rows are copies."""
    coordinates, probes = _with_probes(points, coordinates)
    usual = _median(squared_distances(probes, probes))
    # In few dimensions, many rows are far nearer than their neighbours by chance alone.
    nearness = min(_NEARNESS, _CHANCE ** (1 / _dimensions(probes)))
    return max(nearness * min(usual, _spacing(points, coordinates, probes)), 1e-10 * usual)


def _dimensions(rows: Matrix) -> float:
    """About how many dimensions some centred rows spread over: their participation ratio."""
    products = arrays.dot_products(rows, rows)
    products /= products.max() or 1
    return max(1.0, float(np.trace(products) ** 2 / ((products**2).sum() or 1)))


def _with_probes(points: Points, coordinates: Coordinates) -> tuple[Coordinates, Matrix]:
    """The coordinates near the origin, where dot products keep distances precise; and a sample."""
    probes = coordinates(np.arange(0, points.size, -(-points.size // _PROBES)))
    if (centre := centre_of(probes)) is None:
        return coordinates, probes
    return partial(_centred, coordinates, centre), probes - centre


def _spacing(points: Points, coordinates: Coordinates, probes: Matrix) -> float:
    """The usual distance between neighbours."""
    to_probes = _map_items(
        points, lambda items: _least(squared_distances(coordinates(items), probes)), _PROBES
    )
    # Beyond the first neighbour, since every row may have a twin.
    rank = int(np.clip(points.size // 50, 1, 3))
    return _median(_least(to_probes)[:rank][-1])


def _map_items(points: Points, work: Callable[[Indices], Array], columns: int) -> Array:
    width = max(4 * points.row_length, columns)
    return map_rows(lambda span: work(arrays.expand(span)), points.size, width)


def rounded_copies(features: Matrix, originals: Matrix) -> Indices:
    """The rows that equal an original, once both have the precision of the coarser file.

    Where rows lie close together, rounding moves one further than its neighbours are.
    """
    # Sparse and dense rows would add up their keys in different orders.
    own, others = Points(features), Points(arrays.stack([features[:0], originals]))
    samples = own[np.arange(own.size)[:: -(-own.size // _PROBES)]], others[slice(0, others.size)]

    def sides_kept_by(store: Storage) -> int:
        values = map(arrays.stored_entries, samples)
        return sum(bool((store(x) == as_type(np.float32, x)).all()) for x in values)

    decimals = (partial(_rounded, places) for places in range(MOST_DECIMALS + 1))
    coarsest = next((store for store in decimals if sides_kept_by(store)), None)
    stores = [x for x in (coarsest, partial(as_type, np.float16)) if x and sides_kept_by(x) == 1]
    if (features.dtype == np.float32) != (originals.dtype == np.float32):
        stores.append(partial(as_type, np.float32))
    is_copy = np.zeros(own.size, dtype=bool)
    for store in stores:
        keys, wanted = (row_keys(points, None, store) for points in (own, others))
        matched, counts = np.unique(keys[np.isin(keys, wanted)], return_counts=True)
        most = max(MOST_ROUNDED_ALIKE, MOST_ROUNDED_SHARE * own.size)
        is_copy |= np.isin(keys, matched[counts <= most])
    return np.flatnonzero(is_copy)


def _rounded(decimals: int, values: Array) -> Array:
    return as_type(np.float32, values.round(decimals))


def as_type(kind: type, values: Array) -> Array:
    """The values after storage in a type. One that is too large for it stays as it is."""
    with np.errstate(over="ignore"):
        stored = values.astype(kind).astype(np.float64)
    return np.where(np.isfinite(stored), stored, values)


def _centred(coordinates: Coordinates, centre: Floats, items: Indices) -> Matrix:
    return coordinates(items) - centre


def _median(squares: Floats) -> float:
    """The median of the distances between rows that differ; 0 if none do."""
    differing = squares[(squares > 0) & (squares < np.inf)]
    return float(np.sqrt(np.median(differing))) if len(differing) else 0.0


def _least(squares: Floats) -> Floats:
    """The three least above zero in each column, in order."""
    return np.sort(np.where(squares > 0, squares, np.inf), axis=0)[:3]


def _nearest_by_products(originals: Matrix) -> Callable[[Matrix], Indices]:
    """A function from rows to the position of each one's nearest original."""
    halves = arrays.squared_norms(originals) / 2

    def nearest(rows: Matrix) -> Indices:
        products = arrays.dot_products(rows, originals)
        products -= halves
        return np.asarray(products.argmax(axis=1))

    return nearest


def _nearest_by_tree(
    coordinates: Coordinates, originals: Indices, reach: float, width: int
) -> Callable[[Matrix], Indices]:
    """The same as `_nearest_by_products`, by a k-d tree over a random projection.

    A row with no original within reach gets any.
    """
    from scipy.spatial import KDTree

    directions = Randomness(0).normal(width * _TREE_COLUMNS).reshape(width, -1)
    directions = np.eye(width) if width <= _TREE_COLUMNS else directions / np.sqrt(_TREE_COLUMNS)
    projected = map_rows(
        lambda span: coordinates(originals[span]) @ directions, len(originals), 1024
    )
    projected, firsts = np.unique(projected, axis=0, return_index=True)
    tree, bound = KDTree(projected), _STRETCH * reach + 1e-12 * abs(projected).max() + 1e-150

    def nearest(rows: Matrix) -> Indices:
        at = tree.query(rows @ directions, distance_upper_bound=bound)[1]
        return np.asarray(firsts.take(at, mode="clip"))

    return nearest
