"""Words for rows that are not counts: the cells of a k-means codebook."""

import math

import numpy as np

from smisum.core import arrays
from smisum.core.arrays import Array, Floats, Indices, Matrix, Randomness
from smisum.core.points import Points

_MOST_WORDS = 256
_TRAINING_ROWS = 8192
_ROUNDS = 20


class Codebook:
    """A k-means codebook, of about √n words by default. An item counts as its nearest word."""

    def __init__(self, points: Points, randomness: Randomness, size: int | None = None) -> None:
        self._points = points
        self.size = size or min(_MOST_WORDS, math.ceil(math.sqrt(points.size)))
        training = points[randomness.sample(np.arange(points.size), _TRAINING_ROWS)]
        self._centres = _seed_centres(training, self.size, randomness)
        for _ in range(_ROUNDS):
            membership = (self.nearest(training) == np.arange(self.size)[:, None]).astype(float)
            counts = membership.sum(axis=1, keepdims=True)
            np.divide(membership @ training, counts, out=self._centres, where=counts > 0)

    def nearest(self, rows: Matrix) -> Array:
        # Measured from the mean centre, so that data far from the origin keeps its precision.
        middle = self._centres.mean(axis=0)
        offsets = self._centres - middle
        scores = rows @ offsets.T - (offsets @ middle + arrays.squared_norms(offsets) / 2)
        return np.asarray(scores.argmax(axis=1))

    def count_words(self, items: Indices) -> Floats:
        words = self._points.map(self.nearest, items)
        return np.bincount(words, minlength=self.size).astype(np.float64)


def _seed_centres(rows: Matrix, count: int, randomness: Randomness) -> Floats:
    """k-means++: each centre is drawn by its squared distance from the earlier ones."""
    centres = [arrays.dense(rows[:1])[0]]
    shifted = rows if arrays.is_sparse(rows) else rows - centres[0]
    squares = arrays.squared_norms(shifted)
    distances, latest = np.full(rows.shape[0], np.inf), 0
    for _ in range(count - 1):
        products = shifted @ arrays.dense(shifted[latest : latest + 1])[0]
        distances = np.minimum(distances, np.maximum(squares + squares[latest] - 2 * products, 0))
        latest = randomness.weighted(distances)
        centres.append(arrays.dense(rows[latest : latest + 1])[0])
    return np.array(centres)
