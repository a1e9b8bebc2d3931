"""Splitting the whole collection into blocks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from smisum.core.arrays import Floats, Indices, Randomness, ranks_within
from smisum.core.errors import InputError
from smisum.core.tiles import Progress
from smisum.functions.base import PlacedBand, SetFunction
from smisum.kernels.features import Cosine
from smisum.kernels.graph import lower_bound
from smisum.kernels.kernel import Kernel, Similarity
from smisum.solvers.partitions.exchange import Exchange, Labelling
from smisum.solvers.partitions.spreading import Filling, GraphFilling, StateFilling, spread
from smisum.solvers.partitions.starts import linkage_starts, split_greedily
from smisum.solvers.partitions.units import PartitionObjective, Units, beats
from smisum.solvers.problem import Guarantee

MOST_UNITS_TO_SPLIT = 48

# A trial can take a pass over the kernel, so a large problem gets few.
_BULK_TRIAL_CELLS = 4e8
_BULK_TRIALS = (4, 100)
# Small problems get this many single changes tried, divided by their rows, over several starts.
_TRIAL_ROWS = 300_000
_MOST_ROWS_FOR_TRIALS = 200
_RESTARTS = 8
_MOST_PARTS = 50
_MOST_ROWS_WITHOUT_A_GRAPH = 2000
# Exact values compare every pair of rows, which is quickest for dense vectors under cosine.
_MOST_ROWS_FOR_EXACT_VALUES, _MOST_FOR_OTHER_KERNELS = 120_000, 45_000


@dataclass(frozen=True)
class Blocks:
    """A partition, with its value and each block's."""

    blocks: list[Indices]
    block_values: Floats
    value: float
    guarantee: Guarantee | None
    is_exact: bool = True
    """Or else the values are lower bounds."""


def find_partition(
    objective: PartitionObjective,
    units: Units,
    similarity: Similarity,
    randomness: Randomness,
    progress: Progress,
) -> Blocks:
    function, rows = objective.functions[0], len(units.unit_of)
    is_shared = all(each is function for each in objective.functions)
    is_even = is_shared and objective.kind == "robust" and units.min_size is None
    bands = function.bands() if is_even and rows > _MOST_ROWS_WITHOUT_A_GRAPH else None
    if bands or (is_even and not units.are_even):
        labels = _spread_in_equal_parts(function, bands, units, randomness, progress)
        blocks = units.members(labels)
        blocks = sorted(blocks, key=lambda block: block[0]) if units.are_even else blocks
        is_exact = not bands or rows <= _most_exact_rows(similarity.unpruned)
        if bands and not is_exact:
            values = np.array([sum(lower_bound(x.band, block) for x in bands) for block in blocks])
        else:
            values = objective.block_values(blocks)
        return Blocks(blocks, values, float(values.min()), None, is_exact)
    exchange = Exchange(objective, units)
    is_cluster = objective.kind == "cluster"
    splits = is_cluster and units.min_size == 1 and len(units) <= MOST_UNITS_TO_SPLIT
    if is_cluster:
        starts = [*linkage_starts(similarity.unpruned, units, randomness), units.deal(randomness)]
        starts += [split_greedily(function, units)] if splits else []
    else:
        filling, labels = StateFilling(objective.functions), units.deal(randomness)
        starts = [spread(objective, units, labels, filling, randomness, progress)]
    passes = 2 ** (units.blocks - 2) if _needs_every_union(objective) else 1
    bulk_trials = int(np.clip(_BULK_TRIAL_CELLS / passes / rows**2, *_BULK_TRIALS))
    best = exchange.in_bulk(_best(exchange, units, starts), bulk_trials)

    trials = _TRIAL_ROWS // rows if rows <= _MOST_ROWS_FOR_TRIALS else 0
    start = best
    for _ in range(_RESTARTS if trials else 0):
        found, trials = exchange.one_by_one(start, trials)
        best = found if _is_better(units, found, best) else best
        if not trials:
            break
        start = exchange.scored(units.deal(randomness))

    blocks, values = units.members(best.labels), best.values
    if is_shared and units.are_even:
        order = sorted(range(units.blocks), key=lambda block: blocks[block][0])
        blocks, values = [blocks[block] for block in order], values[order]
    exact = splits and units.blocks == 2 and function.traits.submodular
    guarantee = Guarantee(1.0, False, "the best possible value") if exact else None
    return Blocks(blocks, values, objective.value(blocks, values), guarantee)


def _most_exact_rows(kernel: Kernel) -> int:
    is_quick = isinstance(kernel, Cosine) and not kernel.points.is_sparse
    return _MOST_ROWS_FOR_EXACT_VALUES if is_quick else _MOST_FOR_OTHER_KERNELS


def _spread_in_equal_parts(
    function: SetFunction,
    bands: Sequence[PlacedBand] | None,
    units: Units,
    randomness: Randomness,
    progress: Progress,
) -> Indices:
    """Labels by which a large block is several parts of the smallest one's size.

    Otherwise the smallest, which is often a test set, would take the most typical items.
    """
    smallest = max(units.shares.min(), units.shares.sum() / _MOST_PARTS)
    counts = (
        np.ones(units.blocks, int)
        if units.are_even
        else (units.shares / smallest).round().clip(1).astype(int)
    )
    owners, labels = np.repeat(np.arange(units.blocks), counts), units.deal(randomness)
    order = np.argsort(units.kind_of, kind="stable")
    turns = ranks_within(labels[order])[np.argsort(order)]
    labels = (counts.cumsum() - counts)[labels] + turns % counts[labels]
    objective = PartitionObjective("robust", [function] * len(owners))
    filling: Filling = (
        GraphFilling(bands, len(owners), len(units.unit_of), progress)
        if bands
        else StateFilling(objective.functions)
    )
    parts = replace(units, shares=np.ones(len(owners)))
    return owners[spread(objective, parts, labels, filling, randomness, progress)]


def _needs_every_union(objective: PartitionObjective) -> bool:
    is_information = objective.kind == "mutual_information"
    return is_information and objective.functions[0].closed_information(np.arange(1)) is None


def _best(exchange: Exchange, units: Units, starts: list[Indices]) -> Labelling:
    distinct = {labels.tobytes(): labels for labels in starts}.values()
    allowed = [
        labels for labels in distinct if units.block_sizes(labels).min() >= (units.min_size or 1)
    ]
    if not allowed:
        raise InputError(
            f"partition: no way was found to keep those rows together in {units.blocks} blocks of "
            f"at least {units.min_size or 1}. Lower partition.min_size or partition.blocks."
        )
    return max(map(exchange.scored, allowed), key=lambda scored: scored.score)


def _is_better(units: Units, new: Labelling, old: Labelling) -> bool:
    balanced = units.imbalance(new.labels) <= units.imbalance(old.labels)
    return balanced and beats(new.score, old.score)
