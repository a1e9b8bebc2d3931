"""The pick that stands for each item."""

from typing import NamedTuple

import numpy as np

from smisum.core.arrays import Array, Floats, Indices, group_positions
from smisum.core.errors import InputError
from smisum.core.tiles import map_rows
from smisum.kernels.kernel import Kernel
from smisum.tasks.job import Job


class Assignments(NamedTuple):
    """Which pick stands for each item, and so how much each pick weighs in a coreset."""

    picks: Indices
    """For each item, the index of its most similar pick; −1 for an item that privacy bars."""
    similarities: Floats
    """For each item, its similarity to that pick; NaN where there is none."""
    weights: Array
    """For each pick, in their order, the number of items that it stands for, or their weight."""


def assign(job: Job, picks: Indices) -> Assignments:
    """Assign each item to its most similar pick; under `per`, in its class if that has one."""
    if job.spec.partition is not None:
        raise InputError("assignments: a partition has no picks. Its CSV gives each item's block.")
    size, kernel = len(job.collection), job.view.similarity.unpruned.signed()
    owners, similarities = np.full(size, -1), np.full(size, np.nan)
    classes = (
        np.zeros(size) if job.spec.per is None else job.collection.codes(job.spec.per, "per")[0]
    )
    is_public = ~job.privacy.is_barred
    public = picks[is_public[picks]]
    for rows in group_positions(classes) if len(public) else ():
        is_own = classes[public] == classes[rows[0]]
        rows, own = rows[is_public[rows]], public[is_own]
        owners[rows], similarities[rows] = closest(kernel, rows, own if len(own) else public).T
    owners[public], similarities[public] = public, kernel.diagonal(public)
    counts = None if job.item_weights is None else job.item_weights[owners >= 0]
    weights = np.bincount(owners[owners >= 0], counts, minlength=size)[picks]
    return Assignments(owners, similarities.clip(0), weights)


def closest(kernel: Kernel, rows: Indices, picks: Indices) -> Array:
    """For each row, its closest pick and the similarity to it."""

    def tile(span: slice) -> Array:
        block = kernel.exact(rows[span], picks)
        return np.column_stack([picks[block.argmax(axis=1)], block.max(axis=1)])

    return map_rows(tile, len(rows), max(len(picks) // 2, kernel.pair_cost))
