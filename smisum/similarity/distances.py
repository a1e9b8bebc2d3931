"""The data's own scales of distance, from which the RBF's bandwidth is derived."""

import numpy as np

from smisum.compute import arrays
from smisum.compute.arrays import Floats, Matrix
from smisum.compute.points import Points

_SAMPLE = 512
_NEIGHBOURHOOD_SAMPLE = 2048
_NEIGHBOUR = 8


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
    """The median, which outliers cannot drag away. Sparse rows stay put, to stay sparse."""
    return None if arrays.is_sparse(sample) else np.median(sample, axis=0)


def squared_distances(left: Matrix, right: Matrix) -> Floats:
    """Exactly zero between equal rows. They keep their precision only near the origin."""
    magnitudes = arrays.squared_norms(left)[:, None] + arrays.squared_norms(right)
    squared = magnitudes - 2 * arrays.dot_products(left, right)
    return np.where(squared > 1e-12 * magnitudes, squared, 0.0)


def _squared_distances(sample: Matrix) -> Floats:
    if (centre := centre_of(sample)) is not None:
        sample = sample - centre
    return squared_distances(sample, sample)
