"""Finding the rows that are copies of others."""

import numpy as np

from smisum.compute import arrays
from smisum.compute.arrays import Indices, Matrix
from smisum.compute.points import Points
from smisum.compute.randomness import Randomness

COPY_TOLERANCE = 1e-4
"""A row is a copy of p when it lies within this times ‖p‖ of it."""


def find_copies(features: Matrix, originals: Matrix) -> Indices:
    """The rows of `features` that copy one of the originals.

    Copies stay close along any direction. So the rows are sorted along one, and each original is
    compared only with its neighbours there.
    """
    points, originals = Points(features), Points(originals)[slice(0, originals.shape[0])]
    direction = Randomness(0).normal(points.width)
    direction /= np.linalg.norm(direction)
    positions = points.map(lambda rows: rows @ direction)
    order = np.argsort(positions)
    radii = COPY_TOLERANCE * np.sqrt(arrays.squared_norms(originals))
    centres = originals @ direction
    starts = np.searchsorted(positions[order], centres - radii, side="left")
    stops = np.searchsorted(positions[order], centres + radii, side="right")
    is_copy = np.zeros(points.size, dtype=bool)
    for at in np.flatnonzero(stops > starts):
        near = order[starts[at] : stops[at]]
        if len(near := near[~is_copy[near]]):
            is_copy[near] = _distances(points, near, originals[at : at + 1]) <= radii[at]
    return np.flatnonzero(is_copy)


def _distances(points: Points, items: Indices, original: Matrix) -> arrays.Array:
    def squared(rows: Matrix) -> arrays.Array:
        if not points.is_sparse:
            return arrays.squared_norms(rows - arrays.dense(original))
        repeated = arrays.stack([rows[:0], original])[np.zeros(rows.shape[0], dtype=np.intp)]
        return arrays.squared_norms(rows - repeated)

    return np.sqrt(points.map(squared, items))
