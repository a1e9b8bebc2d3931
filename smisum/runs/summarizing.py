"""Running a selecting mode."""

from dataclasses import replace
from functools import partial

import numpy as np

from smisum.assembly.constraints import constrained
from smisum.assembly.job import Job
from smisum.assembly.objective import Objective
from smisum.assembly.quality import quality_bonuses
from smisum.assembly.scoring import Scorer
from smisum.collection.copies import distinct_rows
from smisum.compute.arrays import Mask, as_indices, without
from smisum.compute.randomness import Randomness
from smisum.constraints.rules import Constraints
from smisum.errors import InputError, counted
from smisum.functions.base import SetFunction
from smisum.modes.preferences import preference
from smisum.optimizers.auto import LARGEST_EXACT
from smisum.optimizers.certificate import upper_bound
from smisum.optimizers.guarantees import Guarantee
from smisum.optimizers.problem import Parts, Problem, Progress, Solution
from smisum.result import Result, Usage
from smisum.spec.terms import leaves

_LEAST_SAY = 0.1
_COVERED = "the private set already accounts for every item. Lower private.strength"
_NOTHING_NEW = "no item adds to the given ones. Give fewer, or use another function"
_WHY_ZERO = {
    "generic": "no item has anything that counts. Check the features and weights",
    "complement": "no item shares anything with the others. Use another function",
    "smimax": "no candidate shares anything with the query. Use another query or function",
    "cgmax": f"{_COVERED}, or use another function",
    "nsmimax": f"{_COVERED}, or raise diversity.weight",
    "csmimax": (
        "the items share nothing with the query that the private set does not account for. Lower "
        "private.strength, or use another query or function"
    ),
    "scsk": "nothing counts within the limits. Check the features and diversity.weight",
}


def summarize(job: Job, progress: Progress) -> Result:
    spec = job.spec
    job.sets.check_feasible(job.budget)
    objective = Objective(job)
    if objective.is_zero:
        raise InputError(f"function: the objective is zero for every summary: {_why_zero(job)}.")
    if objective.is_blind:
        job.notes.append(f"Only the diversity term counted: {_why_zero(job)}.")
    scorer = Scorer(job)
    _refuse_long_proof(job, objective.total)
    problem = constrained(free_problem(job, objective.total, progress), job, objective)
    if spec.per is None:
        distinct = partial(distinct_rows, job.view.points)
        problem = replace(problem, parts=Parts(len(job.collection), objective.on_sample, distinct))
    _refuse_empty_map(problem)
    problem = replace(problem, bonuses=quality_bonuses(job))
    solution = spec.optimizer.solve(problem)
    if job.item_weights is not None and not len(solution.picks):
        raise InputError(
            f"item_weight: with a mean of {job.item_weights.mean():g}, no item is worth picking "
            f"under {job.function.name}. Rescale the column to a mean of 1 or more."
        )
    _note_drowned_term(job, objective, solution)
    bound = upper_bound(problem, solution) if spec.certify else None
    if spec.certify and bound is None:
        job.notes.append("certify: this objective is not submodular, so there is no upper bound.")
    usages = zip(problem.constraints.limits, solution.used, strict=True)
    return Result(
        indices=solution.picks.tolist(),
        ids=job.collection.ids_of(solution.picks),
        gains=solution.gains.tolist(),
        value=solution.value,
        metrics=scorer.metrics(solution.picks),
        # Rounding may leave a usage that meets its limit exactly a hair above it.
        constraints={
            limit.name: Usage(min(used, limit.most), limit.most) for limit, used in usages
        },
        stop_reason=solution.stop_reason,
        notes=[*job.notes, *_notes(job, problem, solution), *scorer.notes],
        optimizer=solution.optimizer or spec.optimizer.name,
        guarantee=_guarantee(problem, solution),
        upper_bound=bound,
        given=job.sets.in_hand(),
        spec=job.recorded_spec(),
    )


def free_problem(job: Job, objective: SetFunction, progress: Progress) -> Problem:
    """Maximizing an objective over the items that can be picked, with no constraints yet."""
    members = job.sets.members
    query, private, given = (job.space.originals(key) for key in ("query", "private", "given"))
    if objective.traits.fills_budget and not objective.traits.monotone and not len(query):
        # An objective that rewards distance is served by the farthest point from everything.
        private, given = as_indices(), np.concatenate([given, private])
    return Problem(
        objective=objective,
        candidates=without(job.sets.pickable, members["include"].inside),
        constraints=Constraints(),
        required=members["include"].inside,
        deferred=_blank_rows(job),
        initial=None if job.spec.initial is None else members["initial"].inside,
        hedged=job.spec.resolved_mode == "complement",
        preference=preference(lambda: job.view.kernel.unpruned, query, private, given),
        randomness=Randomness(job.spec.seed),
        progress=progress,
    )


def _blank_rows(job: Job) -> Mask | None:
    """A zero vector is usually a failed embedding, and it is far from everything."""
    functions = job.function, *job.spec.other_functions()
    if not any(leaf.rewards_distance for each in functions for leaf in leaves(each)):
        return None
    is_blank = job.view.kernel.unpruned.is_blank()
    return is_blank if is_blank.any() else None


def _guarantee(problem: Problem, solution: Solution) -> Guarantee | None:
    """With qualities, each pick is only within a factor of the best."""
    if solution.guarantee is None or problem.bonuses is None:
        return solution.guarantee
    factor = float(problem.bonuses.max())
    return None if problem.constraints.limits else solution.guarantee.divided_by(factor)


def _note_drowned_term(job: Job, objective: Objective, solution: Solution) -> None:
    own = objective.share_of_own_term(solution.picks)
    if own is not None and own < _LEAST_SAY:
        job.notes.append(
            f"diversity: at this weight, about {own:.0%} of the summary serves the "
            f"{'query' if job.spec.query else 'private set'}. A share, such as diversity: 30%, "
            "means the same on any data."
        )


def _refuse_empty_map(problem: Problem) -> None:
    traits = problem.objective.traits
    if traits.fills_budget and not traits.monotone and problem.constraints.budget is None:
        forced = len(problem.required) or problem.constraints.has_minimums
        if not forced and not (problem.objective.start().gains(problem.candidates) > 0).any():
            raise InputError(
                "budget: no item has a gain by itself, so the best set is empty. Give a budget; or "
                "for log_det with ridge 0, a quality column with values above 1."
            )


def _refuse_long_proof(job: Job, objective: SetFunction) -> None:
    is_large = len(job.collection) > LARGEST_EXACT and job.spec.per is None
    if job.spec.certify and is_large and objective.traits.quadratic:
        raise InputError(
            f"certify: with {job.function.name}, a proof compares every pair of items many times, "
            f"so it takes at most {LARGEST_EXACT:,} items. Remove the key."
        )


def _why_zero(job: Job) -> str:
    why = _WHY_ZERO[job.spec.resolved_mode] if job.spec.given is None else _NOTHING_NEW
    return f"under {job.function.name}, {why}"


def _notes(job: Job, problem: Problem, solution: Solution) -> list[str]:
    notes = [
        *solution.notes,
        *_stop_notes(job, problem, solution),
        *_preference_notes(problem, solution),
    ]
    chosen = without(solution.picks, problem.required)
    if returned := np.count_nonzero(np.isin(chosen, job.sets.members["query"].inside)):
        notes.append(
            f"The picks hold {counted(int(returned), 'item')} of the query. Set query.pick: false "
            "to find others like them."
        )
    return notes


def _stop_notes(job: Job, problem: Problem, solution: Solution) -> list[str]:
    count, reason = len(solution.picks), solution.stop_reason
    stopped = f"Stopped at {counted(count, 'pick')}"
    notes = []
    if reason == "all_candidates" and job.budget is not None:
        notes.append(f"The budget is {job.budget:,}, but only {count:,} can be picked.")
    elif reason == "constraints" and job.budget is not None:
        notes.append(f"{stopped}: no other item fits {problem.constraints.describe()}.")
    elif reason == "no_positive_gain":
        notes.append(f"{stopped}: no other item adds to the objective.")
    elif reason == "zero_determinant":
        notes.append(f"{stopped}: any other item makes the determinant zero, to within rounding.")
    if problem.target is not None and solution.value < problem.target * (1 - 1e-9):
        notes.append(f"until: the value stayed below the {problem.target:g} that it asks for.")
    return notes


def _preference_notes(problem: Problem, solution: Solution) -> list[str]:
    # A function of pairs has nothing to say about the first pick, which is no news.
    if (preferred := solution.by_preference) in ((), (0,)):
        return []
    rule, first = problem.preference.description, preferred[0]
    if len(preferred) == len(solution.picks) - first:
        return [
            f"The objective was used up after {counted(first, 'pick')}. From pick {first + 1} on, "
            f"the picks are the items {rule}."
        ]
    if not problem.objective.traits.monotone:  # Then the preference only broke ties.
        return []
    return [
        f"At {counted(len(preferred), 'step')}, starting with pick {first + 1}, no item added to "
        f"the objective. Those picks are the items {rule}."
    ]
