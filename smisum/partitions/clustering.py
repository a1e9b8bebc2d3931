"""First partitions for `cluster`, where moves and swaps alone cannot mend a bad start."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from smisum.compute.arrays import Floats, Indices
from smisum.compute.randomness import Randomness
from smisum.partitions.units import Units
from smisum.similarity.kernel import Kernel

_SAMPLE = 1500
# A similarity this small says only that two items are far apart.
_FAINTEST = 1e-30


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
    """Each unit joins its closest block. A small block then takes the units that mind least."""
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
