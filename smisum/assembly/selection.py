"""Running a spec: `select`."""

import math

import numpy as np

from smisum.assembly.job import Job
from smisum.assembly.scoring import Scorer
from smisum.collection.collection import Collection
from smisum.compute.arrays import without
from smisum.compute.randomness import Randomness
from smisum.compute.tiles import all_cores
from smisum.errors import InputError, counted
from smisum.modes.preferences import preference
from smisum.optimizers.problem import Problem, Progress, Solution, no_progress
from smisum.result import Result
from smisum.spec.schema import Spec

_WHY_ZERO = {
    "generic": "no item has anything that {function} counts. Check the features and weights",
    "smimax": (
        "under {function}, no item that can be picked shares anything with the query. Use "
        "another query or function"
    ),
    "cgmax": (
        "under {function}, the private set already accounts for every item. Lower "
        "private.strength, or use another function"
    ),
    "csmimax": (
        "under {function}, the items share nothing with the query that the private set does not "
        "account for. Lower private.strength, or use another query or function"
    ),
}


def run_selection(spec: Spec, collection: Collection, progress: Progress = no_progress) -> Result:
    with all_cores():
        if (budget := spec.budget_for(len(collection))) is None:
            raise InputError("budget: say how many items to pick, as in -k 10 or -k 5%.")
        job = Job(spec, collection, budget)
        problem = _problem(job, progress)
        scorer = Scorer(job)
        optimizer = spec.optimizer.chosen_for(problem)
        solution = optimizer.solve(problem)
        indices = solution.picks.tolist()
        return Result(
            indices=indices,
            ids=None if collection.ids is None else [collection.ids[index] for index in indices],
            gains=solution.gains.tolist(),
            value=math.fsum(solution.gains),
            metrics=scorer.metrics(solution.picks),
            stop_reason=solution.stop_reason,
            notes=[*job.notes, *_notes(job, problem, solution), *scorer.notes],
            optimizer=optimizer.name,
            guarantee=solution.guarantee,
            spec=job.recorded_spec(),
        )


def _problem(job: Job, progress: Progress) -> Problem:
    job.sets.check_feasible(job.budget)
    if job.is_blind and job.spec.diversity.weight == 0:
        raise InputError(f"function: the objective is zero for every summary: {_why_zero(job)}.")
    required = job.sets.members["include"].inside
    steering = (job.space.originals(key) for key in ("query", "private", "given"))
    return Problem(
        objective=job.objective,
        candidates=without(job.sets.pickable, required),
        budget=job.budget,
        required=required,
        preference=preference(lambda: job.view.kernel, *steering),
        randomness=Randomness(job.spec.seed),
        progress=progress,
    )


def _why_zero(job: Job) -> str:
    return _WHY_ZERO[job.spec.inferred_mode].format(function=job.function.name)


def _notes(job: Job, problem: Problem, solution: Solution) -> list[str]:
    count = len(solution.picks)
    picks = counted(count, "pick")
    notes = {
        "budget": [],
        "all_candidates": [f"The budget is {job.budget:,}, but only {count:,} can be picked."],
        "no_positive_gain": [f"Stopped at {picks}: no other item adds to the objective."],
        "zero_determinant": [f"Stopped at {picks}: any other item makes the determinant zero."],
    }[solution.stop_reason]
    if job.is_blind:
        notes.append(f"Only the diversity term counted: {_why_zero(job)}.")
    if preferred := solution.by_preference:
        rule = problem.preference.description
        if len(preferred) == count - preferred[0]:
            notes.append(
                f"The objective was used up after {counted(preferred[0], 'pick')}. From pick "
                f"{preferred[0] + 1} on, the picks are the items {rule}."
            )
        else:
            notes.append(
                f"At {counted(len(preferred), 'step')}, starting with pick {preferred[0] + 1}, no "
                f"item added to the objective. Those picks are the items {rule}."
            )
    chosen = solution.picks[len(problem.required) :]
    if returned := np.count_nonzero(np.isin(chosen, job.sets.members["query"].inside)):
        notes.append(
            f"The picks hold {counted(int(returned), 'item')} of the query. Set query.pick: false "
            "to find others like them."
        )
    return notes
