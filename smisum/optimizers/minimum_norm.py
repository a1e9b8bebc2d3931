"""Exact submodular minimization by the minimum-norm point (Fujishige; Wolfe, 1976).

The Lovász extension's subgradients are the vertices of the base polytope. The polytope's point
nearest the origin is negative exactly on the smallest minimizer.
"""

from typing import NamedTuple

import numpy as np

from smisum.compute.arrays import Floats, Indices
from smisum.functions.base import Chain

_TOLERANCE = 1e-9
_ROUNDS_PER_ITEM = 50


class Minimum(NamedTuple):
    positions: Indices
    value: float
    gap: float
    """No set is lower than `value` by more than this."""


def minimize(chain: Chain, size: int) -> Minimum:
    """Over subsets of `size` items, of the submodular function whose gains `chain` gives."""
    best = Minimum(np.arange(0), 0.0, np.inf)
    if size == 0:
        return best._replace(gap=0.0)
    point, corral, weights = np.zeros(size), np.zeros((0, size)), np.zeros(0)
    for _ in range(_ROUNDS_PER_ITEM * size):
        order = np.argsort(point, kind="stable")
        vertex = np.empty(size)
        vertex[order] = gains = chain(order)
        values, scale = gains.cumsum(), abs(gains).sum()
        if values.min() < best.value - _TOLERANCE * scale:
            best = best._replace(
                positions=np.sort(order[: values.argmin() + 1]), value=values.min()
            )
        if len(corral):
            # Any point of the polytope bounds the minimum from below by its negative part.
            best = best._replace(gap=max(0.0, best.value - np.minimum(point, 0).sum()))
            is_nearest = point @ (point - vertex) <= _TOLERANCE**2 * scale**2
            if best.gap <= 2 * _TOLERANCE * scale or is_nearest:
                break
        corral, weights = _nearest_in_hull(np.vstack([corral, vertex]), np.append(weights, 0))
        point = weights @ corral
    return best


def _nearest_in_hull(corral: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Wolfe's minor cycle: walk towards the affine minimizer, shedding vertices on the way."""
    while True:
        steps = np.linalg.lstsq((corral[1:] - corral[0]).T, -corral[0])[0]
        affine = np.concatenate([[1 - steps.sum()], steps])
        if (affine > 0).all():
            return corral, affine
        falling = np.flatnonzero(affine <= 0)
        reaches = weights[falling] / np.maximum(weights[falling] - affine[falling], 1e-300)
        weights = np.maximum(weights + reaches.min() * (affine - weights), 0)
        kept = np.arange(len(weights)) != falling[reaches.argmin()]
        corral, weights = corral[kept], weights[kept]
