"""From the spec's `quality` to the bonus that each item's gain gets in the search."""

import numpy as np
from msgspec.structs import replace

from smisum.assembly.job import Job
from smisum.compute.arrays import Floats
from smisum.errors import InputError
from smisum.spec.schema import NO_QUALITY
from smisum.spec.shares import share

_WEIGHT = 0.2


def quality_bonuses(job: Job) -> Floats | None:
    """Factors from 1 for the worst item to 1 + weight for the best, by rank, in any unit."""
    quality, optimizer = job.spec.quality, job.spec.optimizer
    if quality is None or quality == NO_QUALITY:
        return None
    if not optimizer.takes_bonuses:
        raise InputError(f"quality: {optimizer.name} would ignore it. Remove it, or use auto.")
    values = job.collection.numbers(quality.column.removeprefix("-"), "quality")
    values = -values if quality.column.startswith("-") else values
    weight = _WEIGHT if quality.weight is None else share(quality.weight)
    job.spec = replace(job.spec, quality=replace(quality, weight=weight))

    ordered = np.sort(values)
    ranks = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, side="right")
    return 1 + weight * (ranks - ranks.min()) / (np.ptp(ranks) or 1) if weight else None
