"""First partitions, for moves and swaps to improve."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np

from smisum.core.arrays import Floats, Indices, Randomness
from smisum.functions.base import SetFunction
from smisum.kernels.kernel import Kernel
from smisum.solvers.partitions.units import Units

_SAMPLE = 1500
# A similarity this small says only that two items are far apart.
_FAINTEST = 1e-30
Group = frozenset[int]


def linkage_starts(kernel: Kernel, units: Units, randomness: Randomness) -> Iterator[Indices]:
    """Hierarchical clusterings of a sample, extended to every unit and brought up to size."""
    from scipy.cluster import hierarchy

    everything = np.arange(kernel.size)
    sample = np.sort(randomness.sample(everything, max(_SAMPLE, 20 * units.blocks)))
    block = kernel.exact(sample, sample)
    closeness = ((block + block.T) / (2 * kernel.peak or 1)).clip(_FAINTEST, 1)
    distances = np.sqrt(-np.log(closeness[np.triu_indices(len(sample), 1)]))
    # Half the minimum, since a sample may hold less than its share of a small cluster.
    smallest = (units.min_size or 1) * len(sample) / kernel.size / 2
    for method in "single", "average", "ward":
        tree = hierarchy.to_tree(hierarchy.linkage(distances, method))
        if (branches := _branches(tree, units.blocks, smallest)) is not None:
            cores = [sample[branch.pre_order()] for branch in branches]
            affinities = [units.totals(kernel.maxima(everything, core)) for core in cores]
            yield _up_to_size(units, np.column_stack(affinities))


def _branches(tree: Any, count: int, smallest: float) -> list[Any] | None:
    """Split the highest branch until there are enough, shedding those too small to count."""
    branches = [tree]
    while len(branches) < count:
        if not (splittable := [branch for branch in branches if not branch.is_leaf()]):
            return None
        top = max(splittable, key=lambda branch: branch.dist)
        halves = [half for half in (top.left, top.right) if half.count >= smallest]
        branches = [branch for branch in branches if branch is not top] + halves
    return branches


def _up_to_size(units: Units, affinities: Floats) -> Indices:
    """Give each unit its closest block, and each small block the units that lose least by it."""
    labels: Indices = affinities.argmax(axis=1)
    least = units.min_size or 1
    sizes = units.block_sizes(labels)
    for block in np.flatnonzero(sizes < least):
        for unit in np.argsort(-affinities[:, block], kind="stable"):
            if sizes[block] >= least:
                break
            if labels[unit] != block and sizes[labels[unit]] - units.sizes[unit] >= least:
                sizes[labels[unit]] -= units.sizes[unit]
                sizes[block] += units.sizes[unit]
                labels[unit] = block
    return labels


def split_greedily(function: SetFunction, units: Units) -> Indices:
    """Make the cheapest cut in any block until there are enough (Zhao and others, 2005).

    Each cut is Queyranne's exact bisection (1998). It knows no block sizes, and takes n³ values.
    """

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
