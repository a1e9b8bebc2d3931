"""The task of `evaluate`: scoring a selection that was made anywhere."""

from typing import Any

import numpy as np

from smisum.core.arrays import Indices
from smisum.core.errors import InputError, counted
from smisum.data.reading import may_be_table
from smisum.solvers.centroid import total_distance
from smisum.spec.load import Override, SpecLike, load_spec
from smisum.spec.schema import Spec
from smisum.spec.sections import Partition
from smisum.tasks.consensus import summaries
from smisum.tasks.job import Job, open_job
from smisum.tasks.metrics import Scorer
from smisum.tasks.objective import build_objective
from smisum.tasks.partitioning import partition_objective
from smisum.tasks.problems import settled_quality
from smisum.tasks.results import Evaluation, Metrics
from smisum.tasks.selecting import require_mode
from smisum.tasks.selections import Selection, listed_rows


def spec_for(selection: Selection, base: SpecLike | None, overrides: list[Override]) -> Spec:
    """The spec to score a selection under: with neither features nor a spec given, its own."""
    if base is None and all(key != "features" for key, _ in overrides):
        base = selection.spec
    spec = load_spec(base, overrides)
    # In any case it is scored on the columns it was made from, unless the spec names others.
    names_columns = spec.columns.features is not None or spec.columns.text or spec.columns.ignore
    if not names_columns and spec.features and may_be_table(spec.features):
        then = load_spec({"columns": selection.spec.get("columns")}).columns
        kind = spec.columns.kind or then.kind
        if kind == then.kind or then.kind is None:
            columns = spec.columns.replace(features=then.features, text=then.text, kind=kind)
            spec = spec.replace(columns=columns)
    require_mode(spec)
    return spec


def run_evaluation(spec: Spec, selection: Selection) -> Evaluation:
    has_own_size = spec.cost or spec.words or spec.until or spec.groups or spec.limits or spec.sets
    size = None if has_own_size else selection.size
    with open_job(spec, summary_size=size) as job:
        if spec.partition is None:
            return _evaluate_picks(job, selection.rows(job.collection))
        return _evaluate_blocks(job, spec.partition, selection)


def _evaluate_picks(job: Job, picks: Indices) -> Evaluation:
    notes, settled = job.notes, dict[str, Any]()
    if job.spec.mode == "centroid":
        function, settings = job.builder.function(job.function)
        value, settled = total_distance(function, summaries(job), picks), {"function": settings}
    else:
        objective = build_objective(job)
        value = objective.total.value(picks)
        settled = {**objective.settled, "quality": job.spec.quality or settled_quality(job)}
        notes += objective.notes
    notes += (scorer := Scorer(job)).notes
    if private := int(job.privacy.is_private[picks].sum()):
        notes.append(f"The selection holds {counted(private, 'private item')}, copies included.")
    if alike := int(job.privacy.is_lookalike[picks].sum()):
        notes.append(f"The selection holds {counted(alike, 'look-alike')} of private items.")
    if not np.isfinite(value):
        notes.append("The selection has determinant zero, so its value is -inf (null in JSON).")
    metrics = scorer.metrics(picks)
    return Evaluation(
        size=len(picks),
        value=value,
        metrics=metrics,
        notes=notes,
        spec=job.recorded_spec(**settled),
    )


def _evaluate_blocks(job: Job, settings: Partition, selection: Selection) -> Evaluation:
    collection = job.collection
    blocks = [listed_rows(block, collection, selection.name) for block in selection.blocks or ()]
    if len(blocks) != settings.count or not np.array_equal(
        np.sort(np.concatenate(blocks)), np.arange(len(collection))
    ):
        raise InputError(
            f"{selection.name}: give a JSON result with {settings.count} blocks that hold "
            "every item once."
        )
    objective, settled = partition_objective(job, settings)
    values = objective.block_values(blocks)
    return Evaluation(
        size=len(collection),
        value=objective.value(blocks, values),
        metrics=Metrics(block_values=values.tolist()),
        notes=job.notes,
        spec=job.recorded_spec(**settled),
    )
