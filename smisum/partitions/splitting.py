"""Greedy splitting (Zhao, Nagamochi and Ibaraki, 2005) on Queyranne's exact bisection (1998).

It knows no block sizes, and takes n³ values of the function.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from smisum.compute.arrays import Indices
from smisum.functions.base import SetFunction
from smisum.partitions.units import Units

Group = frozenset[int]


def split_greedily(function: SetFunction, units: Units) -> Indices:
    """Make the cheapest cut in any block, until there are enough blocks."""

    @cache
    def value(group: Group) -> float:
        return function.value(np.flatnonzero(np.isin(units.unit_of, list(group))))

    @cache
    def cheapest_cut(block: Group) -> tuple[float, Group]:
        return _queyranne(lambda side: value(side) + value(block - side) - value(block), block)

    blocks = [frozenset(range(len(units)))]
    while len(blocks) < units.blocks:
        block = min((each for each in blocks if len(each) > 1), key=lambda b: cheapest_cut(b)[0])
        side = cheapest_cut(block)[1]
        blocks = [*(each for each in blocks if each != block), side, block - side]
    labels = np.empty(len(units), dtype=np.intp)
    for label, block in enumerate(blocks):
        labels[list(block)] = label
    return labels


def _queyranne(cut: Callable[[Group], float], block: Group) -> tuple[float, Group]:
    """The minimum of a symmetric submodular function over the proper, non-empty subsets."""
    groups = [frozenset([unit]) for unit in sorted(block)]
    best = np.inf, groups[0]
    while len(groups) > 1:
        # In this order, the last group alone is the cheapest way to part the last two.
        joined, previous, waiting = groups[0], groups[0], groups[1:]
        while len(waiting) > 1:
            previous = min(waiting, key=lambda group: cut(joined | group) - cut(group))
            waiting.remove(previous)
            joined |= previous
        last = waiting[0]
        best = min(best, (cut(last), last), key=lambda pair: pair[0])
        groups = [*(group for group in groups if group not in (previous, last)), previous | last]
    return best
