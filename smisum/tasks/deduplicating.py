"""The task of `duplicates`: grouping the items that repeat each other, or those of another set."""

import numpy as np

from smisum.core.arrays import Floats, Indices, as_indices, group_positions, without
from smisum.core.errors import InputError, counted
from smisum.core.tiles import Progress, no_progress
from smisum.kernels.relations import Relation, leaders, matches
from smisum.kernels.thresholds import MOST_EXACT
from smisum.spec.schema import Spec
from smisum.spec.sections import NO_QUALITY
from smisum.tasks.copies import relation_of
from smisum.tasks.job import Job
from smisum.tasks.privacy import are_row_numbers, rows_with_the_same_ids
from smisum.tasks.problems import quality_scores
from smisum.tasks.results import Duplicates
from smisum.tasks.sets import Members

_NO_PART = "function", "item_weight"
_NOT_RECORDED = {"mode", "function", "optimizer", "certify", "order", "seed", *_NO_PART}


def duplicates_spec(spec: Spec) -> Spec:
    """The spec, checked for `duplicates`."""
    spec.check_command("duplicates")
    if ignored := [key for key in _NO_PART if getattr(spec, key) is not None]:
        raise InputError(f"{ignored[0]}: duplicates would ignore it. Remove the key.")
    if spec.quality is not None and spec.quality.weight is not None:
        raise InputError("quality: the best of a group is always kept. Give only the column.")
    return spec


def find_duplicates(job: Job, progress: Progress = no_progress) -> Duplicates:
    """Run the job of a `duplicates_spec`."""
    spec, collection, others = job.spec, job.collection, job.inputs.others
    view = job.view.with_sets({"against": Members(outside=(others,) if others else ())})
    if spec.threshold is not None and spec.threshold > (peak := view.similarity.unpruned.peak):
        raise InputError(
            f"threshold: no similarity is above {peak:g}. Write, for example, {0.95 * peak:.3g}."
        )
    relation, size = relation_of(view, spec.threshold), len(collection)
    pairs, notes = _matches(job, relation)
    order = without(np.argsort(-_merits(job), kind="stable"), pairs[:, 0])
    leader_of = leaders(relation, order, progress)[:size]
    grouped = order[np.bincount(leader_of, minlength=size)[leader_of[order]] > 1]
    keep = np.sort(order[leader_of[order] == order])
    dropped = f"{counted(len(order) - len(keep), 'duplicate')}" + (
        f" and {len(pairs):,} that match {others.name}" if others else ""
    )
    notes.append(f"Kept {len(keep):,} of {counted(size, collection.noun)}, and dropped {dropped}.")
    if spec.threshold is not None and size > MOST_EXACT:
        notes.append(f"Above {MOST_EXACT:,} items, one pair in a hundred may be missed.")
    recorded = {key: x for key, x in job.recorded_spec().items() if key not in _NOT_RECORDED}
    return Duplicates(
        keep=keep.tolist(),
        ids=collection.ids_of(keep),
        groups=[grouped[at].tolist() for at in group_positions(leader_of[grouped])],
        matches=[(row, other) for row, other in pairs.tolist()],
        notes=[*job.notes, *notes],
        spec=recorded,
    )


def _matches(job: Job, relation: Relation) -> tuple[Indices, list[str]]:
    """Each row that matches an item of `against`, with that item; and notes."""
    if (others := job.inputs.others) is None:
        return as_indices().reshape(0, 2), []
    size, notes = len(job.collection), [f"against: {note}" for note in others.naming_notes]
    match_of = np.full(size, -1)
    rows, found = matches(relation, np.arange(size), size + np.arange(len(others)))
    # Files that each number their own rows, as in q0 and q1, do not share those items.
    names = others.owners
    if job.spec.threshold is None and not (names and are_row_numbers(names, names[0][:-1])):
        same, positions = rows_with_the_same_ids(others, job.collection)
        match_of[same] = positions
        if by_id := len(without(same, rows)):
            notes.append(f"against: {by_id:,} match by their ids alone. A threshold ignores ids.")
    match_of[rows] = found - size
    return np.column_stack([rows := np.flatnonzero(match_of >= 0), match_of[rows]]), notes


def _merits(job: Job) -> Floats:
    """The higher an item's, the sooner it is kept. Among equals, the first is."""
    collection = job.collection
    own = (
        collection.medium.merits() if collection.medium and job.spec.quality != NO_QUALITY else None
    )
    own = np.zeros(len(collection)) if own is None else own
    if job.spec.quality_column is None:
        return own
    order = np.lexsort((-own, -quality_scores(collection, job.spec.quality_column)))
    return -np.argsort(order).astype(float)
