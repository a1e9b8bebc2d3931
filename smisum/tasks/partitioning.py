"""The task of the `partition` mode: splitting the collection into blocks."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from smisum.core.arrays import Indices, Randomness
from smisum.core.errors import InputError, counted
from smisum.core.tiles import Progress
from smisum.functions.base import SetFunction
from smisum.kernels.relations import components
from smisum.solvers.partitions import Blocks, find_partition
from smisum.solvers.partitions.units import PartitionObjective, Units
from smisum.spec.sections import Partition, Together
from smisum.spec.terms import share
from smisum.tasks.copies import has_common_equals, relation_of
from smisum.tasks.job import Job
from smisum.tasks.results import Metrics, Result

_NOTABLE_UNEVENNESS = 1.25


def split_into_blocks(job: Job, settings: Partition, progress: Progress) -> Result:
    if settings.together is None:
        is_plain = settings.objective is None and not has_common_equals(job.collection)
        settings = settings.replace(together="copies" if is_plain else "none")
    units = _units(job, settings, progress)
    objective, settled = partition_objective(job, settings.replace(min_size=units.min_size))
    _refuse_zero(objective, len(job.collection))
    found = find_partition(
        objective, units, job.view.similarity, Randomness(job.spec.seed), progress
    )
    if not np.isfinite(found.value):
        raise InputError(
            "log_det: with ridge 0, a block has determinant 0. Set function.ridge above 0."
        )
    sizes, notes = (
        sorted(map(len, found.blocks)),
        [*job.notes, *_unit_notes(settings, units, found)],
    )
    if settings.min_size is None and objective.kind == "cluster" and sizes[0] == units.min_size:
        notes.append(
            f"A block has the least size allowed, {sizes[0]:,}. For smaller clusters, lower "
            "partition.min_size."
        )
    if not found.is_exact:
        notes.append("The blocks' values are lower bounds; evaluate gives the exact ones.")
    return Result(
        indices=[],
        ids=None,
        gains=None,
        blocks=[block.tolist() for block in found.blocks],
        value=found.value,
        exact=found.is_exact,
        metrics=Metrics(block_values=found.block_values.tolist()),
        stop_reason="partitioned",
        notes=notes,
        optimizer="exchange",
        guarantee=found.guarantee,
        spec=job.recorded_spec(**settled),
    )


def partition_objective(job: Job, settings: Partition) -> tuple[PartitionObjective, dict[str, Any]]:
    """The objective, and the spec's keys that building it has filled in."""
    settings = settings.replace(objective=settings.kind, blocks=settings.count)
    if settings.functions is None:
        function, completed = job.builder.function(job.function)
        objective = PartitionObjective(settings.kind, [function] * settings.count)
        return objective, {"function": completed, "partition": settings}
    pairs = (job.builder.at("partition", at).function(x) for at, x in enumerate(job.terms.blocks))
    built, each = zip(*pairs, strict=True)
    # Blocks with equal settings share one function, which makes the value a total correlation.
    objective = PartitionObjective(settings.kind, [built[each.index(x)] for x in each])
    return objective, {"partition": settings.replace(functions=list(each))}


def _unit_notes(settings: Partition, units: Units, found: Blocks) -> Iterator[str]:
    sizes = np.array([*map(len, found.blocks)])
    if settings.together_column is None and len(groups := units.sizes[units.sizes > 1]):
        what = "copies" if settings.together == "copies" else "similar items"
        yield (
            f"Kept {groups.sum():,} {what} together, in {counted(len(groups), 'group')} of up to "
            f"{groups.max():,}."
        )
    scaled = (sizes + np.array([[1], [-1]])) / units.shares
    if units.min_size is None and scaled[1].max() > _NOTABLE_UNEVENNESS * scaled[0].min():
        yield f"Keeping rows together left blocks of {sizes.min():,} to {sizes.max():,} rows."


def _units(job: Job, settings: Partition, progress: Progress) -> Units:
    size, blocks, together = len(job.collection), settings.count, settings.together

    def codes(column: str | None, key: str, otherwise: Indices) -> Indices:
        return otherwise if column is None else job.collection.codes(column, f"partition.{key}")[0]

    min_size = settings.min_size
    if min_size is None and settings.kind == "cluster":
        min_size = max(1, size // (2 * blocks))
    elif (
        min_size is None and settings.kind != "robust" and not (settings.stratify or settings.sizes)
    ):
        min_size = 1
    unit_of = codes(settings.together_column, "together", np.arange(size))
    threshold = together.similarity if isinstance(together, Together) else None
    if together == "copies" or threshold is not None:
        unit_of = components(relation_of(job.view, threshold), unit_of, progress)
    if (count := int(unit_of.max()) + 1) < blocks:
        column = None if threshold else settings.together_column
        what = counted(count, f"{column} value" if column else "item" if count == size else "group")
        advice = "Use fewer" if count == size else "Use fewer, or loosen partition.together"
        raise InputError(f"partition.blocks: {what} cannot fill {blocks:,} blocks. {advice}.")
    units = Units(
        unit_of=unit_of,
        stratum_of=codes(settings.stratify, "stratify", np.zeros(size, dtype=np.intp)),
        shares=np.array([*map(share, settings.sizes or [1.0] * blocks)]),
        min_size=min_size,
    )
    if (min_size or 1) * blocks > size:
        raise InputError(
            f"partition.min_size: {blocks:,} blocks of {min_size:,} need more than the {size:,} "
            f"items. Lower it to {size // blocks:,} or less."
        )
    return units


def _refuse_zero(objective: PartitionObjective, size: int) -> None:
    function, blocks = objective.functions[0], len(objective.functions)
    if objective.kind == "mutual_information" and function.traits.pairwise and blocks > 2:
        raise InputError(
            "function: its items interact in pairs only, so the mutual information of three or "
            "more blocks is zero for every partition. Use facility_location, or objective: robust."
        )
    shared = all(each is function for each in objective.functions)
    if shared and objective.kind != "robust" and _has_no_overlap(function, np.arange(size)):
        raise InputError(
            f"function: no two items share anything under it, so {objective.kind} is zero for "
            "every partition. Use another function, or objective: robust."
        )


def _has_no_overlap(function: SetFunction, items: Indices) -> bool:
    """Whether f is modular. A few items usually show that it is not."""
    return all(
        math.isclose(function.start().gains(some).sum(), function.value(some), rel_tol=1e-12)
        for some in (items[:: max(1, len(items) // 32)], items)
    )
