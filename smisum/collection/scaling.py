"""Centring and standardizing features with the collection's statistics."""

from functools import cached_property, partial
from typing import Literal, TypeAlias

import numpy as np

from smisum.compute import arrays
from smisum.compute.arrays import Array, Floats, Matrix
from smisum.compute.points import Transform
from smisum.compute.tiles import map_rows

Scale: TypeAlias = Literal["auto", "none", "center", "standard"]

_MIXED_UNITS_RATIO = 100


class Scaler:
    def __init__(self, features: Matrix) -> None:
        self._features = features

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        # Sums of differences from one row keep their precision far from the origin, and are
        # exactly zero for a constant column.
        size, width = self._features.shape
        origin = arrays.dense(self._features[:1])[0].astype(np.float64)

        def sums(span: slice) -> Array:
            shifted = arrays.dense(self._features[span]) - origin
            return np.array([[shifted.sum(axis=0), np.einsum("ij,ij->j", shifted, shifted)]])

        mean, mean_square = map_rows(sums, size, width).sum(axis=0) / size
        return origin + mean, np.sqrt(np.maximum(mean_square - mean**2, 0))

    def has_mixed_units(self) -> bool:
        """Whether one column's spread dwarfs the lower median's, as income's does age's."""
        _, spreads = self._moments
        varying = np.sort(spreads[spreads > 0])
        if not len(varying):
            return False
        return bool(varying[-1] > _MIXED_UNITS_RATIO * varying[(len(varying) - 1) // 2])

    def transform(self, scale: Scale) -> Transform | None:
        if scale not in ("center", "standard"):
            return None
        means, spreads = self._moments
        units = np.where(spreads > 0, spreads, 1) if scale == "standard" else np.ones(len(means))
        return partial(_rescaled, means, units)


def _rescaled(means: Floats, units: Floats, rows: Matrix) -> Array:
    centred: Array = arrays.dense(rows) - means
    centred /= units
    return centred
