"""The task of `select`: build the objective and the problem, solve it, and explain the result."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from smisum.core.arrays import as_indices, without
from smisum.core.errors import InputError, counted
from smisum.core.tiles import Progress, no_progress
from smisum.data.medium import BLANK, FLAWED
from smisum.functions.base import SetFunction
from smisum.functions.log_det import LogDetSettings
from smisum.solvers.problem import Guarantee, Problem, Solution
from smisum.spec.load import RawSpec
from smisum.spec.schema import Spec
from smisum.tasks.job import Job
from smisum.tasks.metrics import Scorer
from smisum.tasks.objective import Objective, build_objective
from smisum.tasks.problems import settled_quality, summary_problem
from smisum.tasks.results import Result, Usage

_LEAST_SAY = 0.1
_MOST_CERTIFIED = 75_000
_NO_BOUND = "certify: this objective is not submodular, so there is no upper bound."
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


class Solved(NamedTuple):
    """A result, and whether its first picks are the result for each smaller budget."""

    result: Result
    is_incremental: bool = False


def run_selection(job: Job, progress: Progress = no_progress, raw: RawSpec | None = None) -> Result:
    """Run a job. `raw` is its spec as it was read, perhaps from a result that this repeats."""
    if raw is None or raw.result is None:
        return _solved_in_order(job, progress)
    from smisum.tasks.replays import replay_notes, require_same_private

    require_same_private(raw.result, job)
    result = _solved_in_order(job, progress)
    result.notes += replay_notes(raw, result)
    return result


def _solved_in_order(job: Job, progress: Progress) -> Result:
    if job.spec.order == "gain":
        return solve(job, progress).result
    keys, notes = np.arange(len(job.collection), dtype=float), []
    if job.spec.order == "time":
        from smisum.data.table_metadata import times_of

        column, keys = times_of(job.collection)
        notes = [f"The picks are in the order of {column}."]
    result = solve(job, progress).result
    result.notes += notes
    picks = as_indices(result.indices)
    return result.reordered(np.lexsort((picks, keys[picks])).tolist())


def solve(job: Job, progress: Progress = no_progress) -> Solved:
    """Run the task of a job's mode."""
    if job.spec.partition is not None:
        from smisum.tasks.partitioning import split_into_blocks

        solved = Solved(split_into_blocks(job, job.spec.partition, progress))
    elif job.spec.mode == "centroid":
        from smisum.tasks.consensus import find_consensus

        solved = Solved(find_consensus(job, progress))
    else:
        solved = summarize(job, progress)
    job.privacy.require_public(as_indices(solved.result.indices))
    return solved


def require_mode(spec: Spec) -> None:
    """Refuse keys that do not make a mode. The schema lets `sets` alone pass, for `measure`."""
    spec.check_command("select")
    try:
        spec.check_mode()
    except ValueError as error:
        raise InputError(f"{error}.") from None


def require_runnable(spec: Spec) -> None:
    """Refuse all that can be refused before a file is read."""
    require_mode(spec)
    # A DPP's most likely set has a size of its own.
    is_map = isinstance(spec.function, LogDetSettings) and spec.function.ridge == 0
    is_capped = any(grouping.max is not None for grouping in spec.groups or ())
    is_bounded = (
        is_map or is_capped or spec.budget or spec.until or spec.cost or spec.words or spec.limits
    )
    is_selecting = spec.resolved_mode not in ("partition", "centroid")
    if is_selecting and spec.optimizer.first.needs_bound and not is_bounded:
        raise InputError(
            "budget: say how many items to pick, as in -k 10 or -k 5%; or for text, --words 100."
        )


def summarize(job: Job, progress: Progress) -> Solved:
    """Run a selecting mode."""
    spec = job.spec
    job.require_feasible()
    objective = build_objective(job)
    if objective.is_zero(job):
        raise InputError(f"function: the objective is zero for every summary: {_why_zero(job)}.")
    _refuse_long_proof(job, objective.total)
    problem = summary_problem(job, objective, progress)
    solution = spec.optimizer.solve(problem)
    if job.item_weights is not None and not len(solution.picks):
        raise InputError(
            f"item_weight: with a mean of {job.item_weights.mean():g}, no item is worth picking "
            f"under {job.function.name}. Rescale the column to a mean of 1 or more."
        )
    bound, scorer = None, Scorer(job)
    if spec.certify:
        from smisum.solvers.certificate import upper_bound

        bound = upper_bound(problem, solution)
    notes = [
        *job.notes,
        *_objective_notes(job, objective, problem, solution),
        *([_NO_BOUND] if spec.certify and bound is None else []),
        *_search_notes(job, problem, solution),
        *scorer.notes,
    ]
    usages = zip(problem.constraints.limits, solution.used, strict=True)
    result = Result(
        indices=solution.picks.tolist(),
        ids=job.collection.ids_of(solution.picks),
        texts=job.collection.passages.listed(solution.picks) if job.collection.passages else None,
        gains=solution.gains.tolist(),
        value=solution.value,
        exact=solution.is_exact,
        metrics=scorer.metrics(solution.picks),
        # Rounding may leave a usage that meets its limit exactly a hair above it.
        constraints={
            limit.name: Usage(min(used, limit.most), limit.most) for limit, used in usages
        },
        stop_reason=solution.stop_reason,
        notes=notes,
        optimizer=solution.optimizer or spec.optimizer.name,
        guarantee=_guarantee(problem, solution) if job.bonuses is None else None,
        upper_bound=bound,
        given=job.privacy.public_given(),
        spec=job.recorded_spec(**objective.settled, quality=settled_quality(job)),
    )
    return Solved(result, spec.optimizer.is_incremental(problem) and not spec.depends_on_budget)


def _guarantee(problem: Problem, solution: Solution) -> Guarantee | None:
    """The solution's guarantee, weakened by bonuses: a pick is then only near the best."""
    if solution.guarantee is None or problem.bonuses is None:
        return solution.guarantee
    factor = float(problem.bonuses.max())
    return None if problem.constraints.limits else solution.guarantee.divided_by(factor)


def _objective_notes(
    job: Job, objective: Objective, problem: Problem, solution: Solution
) -> Iterator[str]:
    yield from objective.notes
    if job.flaws is not None and (medium := job.collection.medium) is not None:
        left = np.bincount(job.flaws[without(job.pickable, solution.picks)], minlength=BLANK + 1)
        kinds = {medium.flaw: left[FLAWED], "blank": left[BLANK]}
        if listed := [counted(int(n), f"{x} {medium.noun}") for x, n in kinds.items() if n]:
            yield f"Passed over {' and '.join(listed)}. With quality: none, they can be picked."
    if objective.term_is_zero:
        yield f"Only the diversity term counted: {_why_zero(job)}."
    if (column := job.spec.per) is not None:
        class_of = job.collection.codes(column, "per")[0]
        if empty := len(np.setdiff1d(class_of[problem.pickable], class_of[solution.picks])):
            yield (
                f"per: {counted(empty, 'value')} of {column} got no share of the budget. For a "
                f"pick of each, add groups: {{column: {column}, min: 1}}."
            )
    if (own := objective.share_of_term(job, solution.picks)) is not None and own < _LEAST_SAY:
        yield (
            f"diversity: at this weight, about {own:.0%} of the summary serves the "
            f"{'query' if job.spec.query else 'private set'}. A share, such as diversity: 30%, "
            "means the same on any data."
        )


def _refuse_long_proof(job: Job, objective: SetFunction) -> None:
    is_large = len(job.collection) > _MOST_CERTIFIED and job.spec.per is None
    if job.spec.certify and is_large and objective.traits.quadratic:
        raise InputError(
            f"certify: with {job.function.name}, a proof compares every pair of items many times, "
            f"so it takes at most {_MOST_CERTIFIED:,} items. Remove the key."
        )


def _why_zero(job: Job) -> str:
    why = _WHY_ZERO[job.spec.resolved_mode] if job.spec.given is None else _NOTHING_NEW
    return f"under {job.function.name}, {why}"


def _search_notes(job: Job, problem: Problem, solution: Solution) -> list[str]:
    notes = [
        *solution.notes,
        *_stop_notes(job, problem, solution),
        *_tie_break_notes(problem, solution),
    ]
    chosen = without(solution.picks, problem.required)
    if returned := np.count_nonzero(np.isin(chosen, job.inputs.members("query").inside)):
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


def _tie_break_notes(problem: Problem, solution: Solution) -> list[str]:
    # A function of pairs has nothing to say about the first pick, which is no news.
    if (steps := solution.by_tie_break) in ((), (0,)):
        return []
    rule, first = problem.tie_break.description, steps[0]
    if len(steps) == len(solution.picks) - first:
        return [
            f"The objective was used up after {counted(first, 'pick')}. From pick {first + 1} on, "
            f"the picks are the items {rule}."
        ]
    if not problem.objective.traits.monotone:  # Then the tie-break only broke ties.
        return []
    return [
        f"At {counted(len(steps), 'step')}, starting with pick {first + 1}, no item added to "
        f"the objective. Those picks are the items {rule}."
    ]
