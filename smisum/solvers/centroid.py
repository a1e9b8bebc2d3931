"""The consensus of several summaries: min Σ_i D(A, S_i), equation 11."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from smisum.core.arrays import Floats, Indices
from smisum.functions.base import Chain, SetFunction
from smisum.functions.measures import conditional_gain
from smisum.functions.mixture import Mixture
from smisum.functions.quantities import distance, union
from smisum.solvers.polishing import polish
from smisum.solvers.problem import Problem

_SWEEPS = 100
_TOLERANCE = 1e-9
_ROUNDS_PER_ITEM = 50


def total_distance(function: SetFunction, sets: Sequence[Indices], items: Indices) -> float:
    return sum(distance(function, items, each) for each in sets)


def closeness(function: SetFunction, sets: Sequence[Indices]) -> SetFunction:
    """How much nearer to the sets A is than the empty set: Σ_i f(A) − 2·f(A | S_i)."""
    conditionals = [(-2.0, conditional_gain(function, each)) for each in sets]
    return Mixture([(len(sets), function), *conditionals])


def find_centroid(function: SetFunction, sets: Sequence[Indices], problem: Problem) -> Indices:
    """The set nearest to all these sets. `problem` maximizes their `closeness`.

    The surrogate's exact minimum can be far from the true one, so local search goes on both from
    there and from the best of the sets themselves.
    """
    allowed = [np.intersect1d(each, problem.candidates) for each in sets]
    mentioned = union(allowed)
    surrogate = mentioned[
        minimize(_additive_hamming(function, sets, mentioned), len(mentioned)).positions
    ]

    def cost(items: Indices) -> float:
        return total_distance(function, sets, items)

    starts = [surrogate, min(allowed, key=cost)]
    return np.sort(min((polish(problem, start, _SWEEPS) for start in starts), key=cost))


def _additive_hamming(function: SetFunction, sets: Sequence[Indices], items: Indices) -> Chain:
    """The gains of Σ_i f(A∖S_i) + f(S_i∖A), which is submodular, over subsets of `items`."""
    sides = []
    for each in sets:
        inside = np.isin(items, each)
        # Members of S_i that cannot be picked stay in S_i∖A.
        staying = conditional_gain(function, np.setdiff1d(each, items))
        local = np.where(inside, inside.cumsum(), (~inside).cumsum()) - 1
        sides.append((inside, local, function.chain(items[~inside]), staying.chain(items[inside])))

    def gains(order: Indices) -> Floats:
        total = np.zeros(len(order))
        for inside, local, adding, leaving in sides:
            leaves = inside[order]
            total[~leaves] += adding(local[order[~leaves]])
            total[leaves] -= leaving(local[order[leaves]][::-1])[::-1]
        return total

    return gains


class Minimum(NamedTuple):
    """A minimizing set, as positions among the items, and its value."""

    positions: Indices
    value: float
    gap: float
    """No set is lower than `value` by more than this."""


def minimize(chain: Chain, size: int) -> Minimum:
    """The exact minimum of a submodular function, over subsets of `size` items.

    It is found by the minimum-norm point (Fujishige; Wolfe, 1976). The gains that `chain` gives are
    the base polytope's vertices, and the polytope's point nearest the origin is negative exactly on
    the smallest minimizer.
    """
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
        own = weights[falling]
        reaches = own / (own - affine[falling]).clip(min=1e-300)
        weights = np.maximum(weights + reaches.min() * (affine - weights), 0)
        kept = np.arange(len(weights)) != falling[reaches.argmin()]
        corral, weights = corral[kept], weights[kept]
