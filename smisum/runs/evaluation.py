"""Scoring a selection that was made anywhere: `evaluate`."""

import numpy as np
from msgspec.structs import replace

from smisum.assembly.job import Job
from smisum.assembly.objective import Objective
from smisum.assembly.reading import read_items
from smisum.assembly.scoring import Scorer
from smisum.assembly.selections import Selection, listed_rows
from smisum.collection.collection import Collection
from smisum.compute.device import computing_on
from smisum.errors import InputError, counted
from smisum.modes.centroid import total_distance
from smisum.result import Evaluation, Metrics
from smisum.runs.consensus import summaries
from smisum.runs.partitioning import goal_of
from smisum.runs.selecting import require_mode
from smisum.spec.load import Override, SpecLike, load_spec, read_spec
from smisum.spec.schema import Spec


def spec_for(
    selection: Selection,
    base: SpecLike | None,
    overrides: list[Override],
    *,
    keeps_private: bool = False,
) -> Spec:
    """With neither features nor a spec, a result is scored under its own spec.

    `keeps_private` demands the result's private set in any case.
    """
    if base is None and all(key != "features" for key, _ in overrides):
        base = selection.spec
    elif keeps_private and "private" in selection.spec:
        written = read_spec(base)
        base = written._replace(keys={"private": selection.spec["private"]} | written.keys)
    spec = load_spec(base, overrides)
    # In any case it is scored on the columns it was made from, unless the spec names others.
    if spec.columns.features is None and spec.features and spec.features.may_be_table:
        recorded = load_spec({"columns": selection.spec.get("columns")}).columns
        spec = replace(spec, columns=replace(spec.columns, features=recorded.features))
    require_mode(spec)
    return spec


def run_evaluation(spec: Spec, selection: Selection) -> Evaluation:
    with computing_on(spec.device):
        evaluate = _evaluate_picks if spec.partition is None else _evaluate_blocks
        evaluation = evaluate(spec, collection := read_items(spec), selection)
    collection.require_unchanged()
    return evaluation


def _evaluate_picks(spec: Spec, collection: Collection, selection: Selection) -> Evaluation:
    picks = selection.rows(collection)
    if spec.mode == "centroid":
        job = Job(spec, collection)
        value = total_distance(job.build_function(), summaries(job), picks)
    else:
        unbounded = spec.cost or spec.until or spec.groups or spec.limits
        job = Job(spec, collection, typical_size=None if unbounded else len(picks))
        value = Objective(job).total.value(picks)
    scorer = Scorer(job)
    notes = [*job.notes, *scorer.notes]
    if private := int(job.privacy.is_private[picks].sum()):
        notes.append(f"The selection holds {counted(private, 'private item')}, copies included.")
    if alike := int(job.privacy.is_lookalike[picks].sum()):
        notes.append(f"The selection holds {counted(alike, 'look-alike')} of private items.")
    if not np.isfinite(value):
        notes.append("The selection has determinant zero, so its value is -inf (null in JSON).")
    metrics = scorer.metrics(picks)
    return Evaluation(
        size=len(picks), value=value, metrics=metrics, notes=notes, spec=job.recorded_spec()
    )


def _evaluate_blocks(spec: Spec, collection: Collection, selection: Selection) -> Evaluation:
    assert spec.partition is not None
    blocks = [listed_rows(block, collection, selection.name) for block in selection.blocks or ()]
    if len(blocks) != spec.partition.blocks or not np.array_equal(
        np.sort(np.concatenate(blocks)), np.arange(len(collection))
    ):
        raise InputError(
            f"{selection.name}: give a JSON result with {spec.partition.blocks} blocks that hold "
            "every item once."
        )
    job = Job(spec, collection)
    goal = goal_of(job, spec.partition)
    values = goal.block_values(blocks)
    return Evaluation(
        size=len(collection),
        value=goal.value(blocks, values),
        metrics=Metrics(block_values=values.tolist()),
        notes=job.notes,
        spec=job.recorded_spec(),
    )
