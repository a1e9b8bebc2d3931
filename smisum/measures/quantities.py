"""The measures as numbers, for sets that may overlap. To condition one, condition its function."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from smisum.compute.arrays import Indices, without
from smisum.errors import InputError
from smisum.functions.base import SetFunction
from smisum.functions.mixture import CANCELLATION, Mixture

MOST_SETS = 12
"""Without a closed form, k-way mutual information takes 2^k values."""


def union(sets: Sequence[Indices]) -> Indices:
    return np.unique(np.concatenate(sets))


def multi_information(function: SetFunction, sets: Sequence[Indices]) -> float:
    """I(A_1; …; A_k), equation 5."""
    if type(function) is Mixture:
        return _sum([weight * multi_information(part, sets) for weight, part in function.parts])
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
