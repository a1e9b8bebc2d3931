"""The task of the `centroid` mode: the consensus of several summaries."""

from smisum.core.arrays import Indices
from smisum.core.errors import InputError
from smisum.core.tiles import Progress
from smisum.solvers.centroid import closeness, find_centroid, total_distance
from smisum.spec.terms import CustomSettings
from smisum.tasks.job import Job
from smisum.tasks.metrics import Scorer
from smisum.tasks.problems import unconstrained_problem
from smisum.tasks.results import Result


def find_consensus(job: Job, progress: Progress) -> Result:
    job.require_feasible()
    function, settings = job.builder.function(job.function)
    sets, scorer = summaries(job), Scorer(job)
    is_metric = function.traits.monotone and function.traits.submodular
    if not (is_metric or isinstance(job.function, CustomSettings)):
        raise InputError(
            f"function: {job.function.name} is not monotone and submodular with these "
            "settings, so it gives no distance between sets. Use facility_location."
        )
    picks = find_centroid(
        function, sets, unconstrained_problem(job, closeness(function, sets), progress)
    )
    empty = [] if len(picks) else ["The sets have so little in common that the centroid is empty."]
    return Result(
        indices=picks.tolist(),
        ids=job.collection.ids_of(picks),
        gains=None,
        value=total_distance(function, sets, picks),
        metrics=scorer.metrics(picks),
        stop_reason="local_optimum",
        notes=[*job.notes, *empty, *scorer.notes],
        optimizer="local_search",
        guarantee=None,
        spec=job.recorded_spec(function=settings),
    )


def summaries(job: Job) -> list[Indices]:
    if not job.spec.named_sets:
        raise InputError("sets: it is empty. Name the summaries, as in {a: {ids: [x, y]}}.")
    return [job.view.space[key] for key in job.spec.named_sets]
