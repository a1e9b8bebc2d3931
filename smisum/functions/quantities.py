"""Numbers about a function: its measures on given sets, its curvature and its extensions.

The sets may overlap. To condition a measure, condition its function.
"""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from smisum.core.arrays import Floats, Indices, Randomness, without
from smisum.core.errors import InputError
from smisum.functions.base import SetFunction
from smisum.functions.mixture import CANCELLATION

MOST_SETS = 12
"""Without a closed form, k-way mutual information takes 2^k values."""
MOST_EXACT_FRACTIONS = 12


def union(sets: Sequence[Indices]) -> Indices:
    return np.unique(np.concatenate(sets))


def multi_information(function: SetFunction, sets: Sequence[Indices]) -> float:
    """I(A_1; …; A_k), equation 5."""
    return _sum([weight * _information_of(term, sets) for weight, term in function.terms()])


def _information_of(function: SetFunction, sets: Sequence[Indices]) -> float:
    # I(A; B; C) is the mutual information of A and B under the function I(·; C).
    closed: SetFunction | None = function if len(sets) > 2 else None
    for items in sets[1:]:
        closed = closed and closed.closed_information(items)
    if closed is not None:
        return closed.value(sets[0])
    if len(sets) > MOST_SETS:
        raise InputError(
            f"function: its mutual information takes at most {MOST_SETS} sets, not {len(sets)}. "
            "Use fewer, or facility_location or set_cover."
        )
    return _sum(
        [
            -((-1) ** count) * function.value(union(chosen))
            for count in range(1, len(sets) + 1)
            for chosen in combinations(sets, count)
        ]
    )


def total_correlation(function: SetFunction, sets: Sequence[Indices]) -> float:
    """Σ f(A_i) − f(∪ A_i), equation 7."""
    return _sum([*map(function.value, sets), -function.value(union(sets))])


def distance(function: SetFunction, first: Indices, second: Indices) -> float:
    """f(A | B) + f(B | A), equation 10."""
    both = function.value(union([first, second]))
    return _sum([2 * both, -function.value(first), -function.value(second)])


def hamming(function: SetFunction, first: Indices, second: Indices) -> float:
    """f(A △ B)."""
    return function.value(np.setxor1d(first, second))


def additive_hamming(function: SetFunction, first: Indices, second: Indices) -> float:
    """f(A∖B) + f(B∖A)."""
    return function.value(without(first, second)) + function.value(without(second, first))


def curvature(function: SetFunction, items: Indices) -> float:
    """1 − min_j f(j | A∖j) / f(j), over the items that are worth anything alone."""
    state = function.start()
    alone = state.gains(items)
    state.add(items)
    worthy = alone > 0
    return 1 - float((state.losses(items[worthy]) / alone[worthy]).min(initial=1))


def _sum(terms: list[float]) -> float:
    if not all(map(math.isfinite, terms)):
        return sum(terms)
    total = math.fsum(terms)
    return total if abs(total) > CANCELLATION * max(map(abs, terms)) else 0.0


def lovasz(function: SetFunction, point: Floats) -> float:
    """The mean of f({i: x_i ≥ θ}) over a uniform θ. It is convex if f is submodular."""
    support = np.flatnonzero(point)
    order = np.argsort(-point[support], kind="stable")
    return float(point[support][order] @ function.chain(support)(order))


def multilinear(
    function: SetFunction, point: Floats, randomness: Randomness, samples: int
) -> float:
    """The mean of f over sets that hold item i with probability x_i; sampled if there are many."""
    certain, open_items = np.flatnonzero(point == 1), np.flatnonzero((point > 0) & (point < 1))
    if len(open_items) > MOST_EXACT_FRACTIONS:
        return float(np.mean([function.value(_draw(point, randomness)) for _ in range(samples)]))
    held = (np.arange(2 ** len(open_items))[:, None] >> np.arange(len(open_items))) & 1 == 1
    chances = np.where(held, point[open_items], 1 - point[open_items]).prod(axis=1)
    values = [function.value(np.concatenate([certain, open_items[row]])) for row in held]
    return float(chances @ values)


def multilinear_gradient(
    function: SetFunction, point: Floats, items: Indices, randomness: Randomness, samples: int
) -> Floats:
    """An estimate of the mean of f(R + j) − f(R − j), for each of these items j."""
    total = np.zeros(len(point))
    for _ in range(samples):
        state = function.start()
        state.add(_draw(point, randomness))
        others = without(items, state.members)
        total[others] += state.rough_gains(others)
        total[state.members] += state.losses(state.members)
    return np.asarray(total[items] / samples)


def _draw(point: Floats, randomness: Randomness) -> Indices:
    return np.flatnonzero(randomness.uniform(len(point)) < point)
