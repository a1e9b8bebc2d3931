"""Finding the rows that are copies of others, although they may have been stored differently."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from smisum.compute import arrays
from smisum.compute.arrays import Array, Floats, Indices, Mask, Matrix
from smisum.compute.points import Points
from smisum.compute.randomness import Randomness
from smisum.compute.tiles import map_rows
from smisum.similarity.distances import centre_of, squared_distances

Coordinates: TypeAlias = Callable[[Indices], Matrix]
"""From items to their rows as the similarity sees them."""

_NEARNESS = 0.1
"""A copy is within this share of the usual distance between rows, and between neighbours."""

_PROBES = 64
_MOST_COMPARED_ORIGINALS = 2048
_TREE_COLUMNS = 12
# A projection on that many random directions stretches a distance by more once in 10^10 times.
_STRETCH = 2.5
# Decimal places, and the type of number.
_STORAGES = [
    (None, np.float16),
    (None, np.float32),
    *((decimals, kind) for decimals in range(7) for kind in (np.float32, np.float64)),
]


def find_copies(points: Points, coordinates: Coordinates, originals: Indices) -> Indices:
    """The rows of the collection that copy one of these items.

    A copy is far nearer to its original than neighbours are to each other. Where rows lie closer
    together than a file's precision, it may also be what rounding would turn into the original.
    """
    everything = np.arange(points.size)
    probes = coordinates(everything[:: -(-points.size // _PROBES)])
    if (centre := centre_of(probes)) is not None:
        # Distances from dot products keep their precision only near the origin.
        coordinates, probes = partial(_centred, coordinates, centre), probes - centre

    def map_items(work: Callable[[Indices], Array], items: Indices, columns: int = 0) -> Array:
        width = max(4 * points.row_length, columns)
        return map_rows(lambda span: work(items[span]), len(items), width)

    def distances(items: Indices) -> Floats:
        differences = coordinates(items) - coordinates(nearest[items])
        return np.sqrt(arrays.squared_norms(differences))

    reach = _NEARNESS * _median(squared_distances(probes, probes))
    find: Callable[[Matrix], Indices]
    if len(originals) <= _MOST_COMPARED_ORIGINALS:
        find = partial(_nearest_by_products, coordinates(originals), reach)
    else:
        find = _nearest_by_tree(coordinates, originals, reach, points.width)
    columns = min(len(originals), _MOST_COMPARED_ORIGINALS)
    found = map_items(lambda items: find(coordinates(items)), everything, columns)
    near, nearest = np.flatnonzero(found >= 0), originals[found]
    apart = map_items(distances, near)
    is_copy = map_items(lambda items: _round_alike(points[items], points[nearest[items]]), near)
    if not is_copy.all():
        to_probes = map_items(
            lambda items: _least(squared_distances(coordinates(items), probes)), everything, _PROBES
        )
        # Beyond the first neighbour, since every row may have a twin.
        rank = int(np.clip(points.size // 50, 1, 3))
        is_copy |= apart <= max(_NEARNESS * _median(_least(to_probes)[:rank][-1]), 1e-9 * reach)
    return np.asarray(near[is_copy])


def distinct_rows(points: Points, items: Indices) -> Indices:
    """The first of these items that has each row."""
    direction = Randomness(0).normal(points.width)
    # A matrix product may round equal rows differently, by where they stand in a tile.
    keys = points.map(lambda rows: np.asarray((rows * direction).sum(axis=1)), items)
    return items[np.sort(np.unique(keys, return_index=True)[1])]


def _centred(coordinates: Coordinates, centre: Floats, items: Indices) -> Matrix:
    return coordinates(items) - centre


def _median(squares: Floats) -> float:
    """The median of the distances between rows that differ; 0 if none do."""
    differing = squares[(squares > 0) & (squares < np.inf)]
    return float(np.sqrt(np.median(differing))) if len(differing) else 0.0


def _least(squares: Floats) -> Floats:
    """The three least above zero in each column, in order."""
    return np.sort(np.where(squares > 0, squares, np.inf), axis=0)[:3]


def _nearest_by_products(originals: Matrix, reach: float, rows: Matrix) -> Indices:
    """The position of each row's nearest original, or −1 if none is within reach."""
    squares = squared_distances(rows, originals)
    return np.where(squares.min(axis=1) <= reach**2, squares.argmin(axis=1), -1)


def _nearest_by_tree(
    coordinates: Coordinates, originals: Indices, reach: float, width: int
) -> Callable[[Matrix], Indices]:
    """Likewise, without comparing every pair, by a k-d tree over a random projection."""
    from scipy.spatial import KDTree

    directions = Randomness(0).normal(width * _TREE_COLUMNS).reshape(width, -1)
    directions = np.eye(width) if width <= _TREE_COLUMNS else directions / np.sqrt(_TREE_COLUMNS)
    projected = map_rows(
        lambda span: coordinates(originals[span]) @ directions, len(originals), 1024
    )
    projected, firsts = np.unique(projected, axis=0, return_index=True)
    tree, bound = KDTree(projected), _STRETCH * reach + 1e-12 * abs(projected).max() + 1e-150

    def nearest(rows: Matrix) -> Indices:
        at = np.append(firsts, -1)[tree.query(rows @ directions, distance_upper_bound=bound)[1]]
        squares = arrays.squared_norms(rows - coordinates(originals[at]))
        return np.where(squares <= reach**2, at, -1)

    return nearest


def _round_alike(rows: Matrix, others: Matrix) -> Mask:
    """For each pair of rows, whether storing one of them with less precision gives the other."""
    alike: Mask = arrays.squared_norms(rows - others) == 0
    for decimals, kind in _STORAGES if not alike.all() else ():
        for first, second in (rows, others), (others, rows):
            stored = arrays.map_entries(first, partial(_stored, decimals, kind))
            alike |= arrays.squared_norms(stored - second) == 0
    return alike


def _stored(decimals: int | None, kind: type, values: Array, columns: object) -> Array:
    with np.errstate(over="ignore"):
        rounded = values if decimals is None else values.round(decimals)
        return rounded.astype(kind).astype(np.float64)
