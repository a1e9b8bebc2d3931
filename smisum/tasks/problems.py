"""From a job to an optimizer's problem: its candidates, constraints, tie-break and bonuses."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import ROUND_CEILING, Context

import numpy as np

from smisum.core.arrays import Floats, Indices, Mask, Randomness, as_indices, without
from smisum.core.errors import InputError, counted
from smisum.core.tiles import Progress
from smisum.data.collection import Collection
from smisum.functions.base import SetFunction
from smisum.functions.modes import irrelevance, leak
from smisum.functions.modular import Modular
from smisum.solvers.auto import Auto
from smisum.solvers.constraints import Constraints, Groups, InfeasibleError, Limit, Slack
from smisum.solvers.problem import Problem
from smisum.solvers.search import GreedySearch, Pick
from smisum.solvers.tie_breaks import ByNovelty, ByRelevance, TieBreak
from smisum.spec.sections import AUTO_QUALITY, NO_QUALITY, Cost, Grouping, Quality
from smisum.spec.terms import share
from smisum.tasks.job import Job
from smisum.tasks.objective import Objective

_QUALITY_WEIGHT = 0.2
_LEAST_USING_SHORTLIST = 16


def unconstrained_problem(job: Job, objective: SetFunction, progress: Progress) -> Problem:
    """The problem of maximizing an objective over the items that can be picked."""
    included = job.inputs.members("include").inside
    return Problem(
        objective=objective,
        candidates=without(job.pickable, included),
        constraints=Constraints(),
        required=included,
        deferred=_blank_rows(job),
        initial=None if job.spec.initial is None else job.inputs.members("initial").inside,
        tries_random_greedy=job.spec.resolved_mode == "complement",
        tie_break=_tie_break(job, objective),
        randomness=Randomness(job.spec.seed),
        progress=progress,
    )


def summary_problem(job: Job, objective: Objective, progress: Progress) -> Problem:
    """The problem under the spec's budget, `cost`, `groups`, `per`, `until` and `limits`."""
    spec = job.spec
    problem = _usable_first(unconstrained_problem(job, objective.total, progress), job)
    groups = [_groups(grouping, job) for grouping in spec.groups or ()]
    if spec.per is not None and job.budget is not None:
        groups.append(_quotas(spec.per, job.budget, problem, job, groups))
    cost = price_limits(job)
    constraints = Constraints(budget=job.budget, limits=cost, groups=tuple(groups))
    enumeration = spec.cost.enumerate if spec.cost else 0
    problem = replace(problem, constraints=constraints, enumeration=enumeration)
    if cost:
        _require_some_item_fits(problem, cost)
    if spec.until is not None:
        problem = replace(problem, target=_target(share(spec.until), problem))
    if spec.limits is not None:
        problem = _with_limits(problem, job, objective)
    _refuse_empty_map(problem)
    return replace(problem, points=job.view.points, bonuses=_bonuses(job))


def settled_quality(job: Job) -> Quality:
    """The spec's `quality`, with its defaults filled in."""
    if (spec := job.spec).quality is None or spec.quality_column is None:
        return NO_QUALITY if job.flaws is None else AUTO_QUALITY
    weight = spec.quality.weight
    return spec.quality.replace(weight=_QUALITY_WEIGHT if weight is None else share(weight))


def _usable_first(problem: Problem, job: Job) -> Problem:
    """The problem without a medium's flawed items, or with them last if it may need them."""
    if (flaws := job.flaws) is None or not flaws.any():
        return problem
    candidates, wanted = problem.candidates, (job.budget or 1) - len(problem.required)
    if job.spec.groups is None:
        worst = np.sort(flaws[candidates])[: max(wanted, 0)].max(initial=0)
        candidates = candidates[flaws[candidates] <= worst]
    deferred = flaws if problem.deferred is None else np.maximum(flaws, problem.deferred)
    return replace(
        problem, candidates=candidates, deferred=deferred if deferred[candidates].any() else None
    )


def _tie_break(job: Job, objective: SetFunction) -> TieBreak:
    query, private, given = map(job.view.space.originals, ("query", "private", "given"))
    # An objective that rewards distance is served by the farthest point from everything.
    rewards_distance = objective.traits.fills_budget and not objective.traits.monotone
    if len(query) or (len(private) and not rewards_distance):
        return ByRelevance(job.view.similarity, query, private)
    return ByNovelty(job.view.similarity, np.concatenate([given, private]))


def _blank_rows(job: Job) -> Mask | None:
    """The zero vectors, if a function would favour them. They are usually failed embeddings."""
    if not any(leaf.rewards_distance for leaf in job.spec.functions):
        return None
    is_blank = job.view.similarity.unpruned.is_blank()
    return is_blank if is_blank.any() else None


def _refuse_empty_map(problem: Problem) -> None:
    traits = problem.objective.traits
    if traits.fills_budget and not traits.monotone and problem.constraints.budget is None:
        forced = len(problem.required) or problem.constraints.has_minimums
        if not forced and not (problem.objective.start().gains(problem.candidates) > 0).any():
            raise InputError(
                "budget: no item has a gain by itself, so the best set is empty. Give a budget; or "
                "for log_det with ridge 0, a quality column with values above 1."
            )


def price_limits(job: Job) -> tuple[Limit, ...]:
    """Those of `cost` and `words`."""
    cost = () if job.spec.cost is None else (_cost(job.spec.cost, job),)
    if job.spec.words is None:
        return cost
    if (passages := job.collection.passages) is None:
        raise InputError(
            f"words: {job.collection.name} is not text. Name a column in columns.text, or use cost."
        )
    return *cost, Limit("words", "words", Modular(passages.word_counts()), job.spec.words)


def _cost(cost: Cost, job: Job) -> Limit:
    prices = job.collection.numbers(cost.column, "cost")
    if len(negative := np.flatnonzero(prices < 0)):
        raise InputError(
            f"cost: row {negative[0]}, column {cost.column!r} is negative. Use 0 or more."
        )
    return Limit("cost", "cost.limit", Modular(prices), cost.limit)


def _groups(grouping: Grouping, job: Job) -> Groups:
    group_of, values = job.collection.codes(grouping.column, "groups")
    bounds = {"min": grouping.min or None, "max": grouping.max}
    listed = "".join(f", {key} {bound}" for key, bound in bounds.items() if bound is not None)
    size = len(job.collection)
    groups = Groups(
        f"groups ({grouping.column}{listed})",
        group_of,
        least=np.full(len(values), min(grouping.min, size + 1)),
        most=np.full(len(values), size if grouping.max is None else min(grouping.max, size)),
    )
    available = groups.count(job.pickable)
    if len(short := np.flatnonzero(available < groups.least)):
        is_secret = job.privacy.is_barred[group_of == short[0]].all()
        raise InfeasibleError(
            f"{groups.key}: {'one value' if is_secret else repr(values[short[0]])} has "
            f"{counted(available[short[0]], 'item')} that can be picked. Lower min."
        )
    if job.budget is not None and groups.least.sum() > job.budget:
        raise InfeasibleError(
            f"{groups.key}: its {len(values):,} values need {groups.least.sum():,} picks, and the "
            f"budget is {job.budget:,}. Raise the budget, or lower min."
        )
    return groups


def _quotas(column: str, budget: int, problem: Problem, job: Job, others: list[Groups]) -> Groups:
    """The budget in proportion to what each class can give, by largest remainders."""
    class_of, values = job.collection.codes(column, "per")
    available, included = (
        np.bincount(class_of[items], minlength=len(values))
        for items in (problem.pickable, problem.required)
    )
    total, floors = min(budget, int(available.sum())), included
    for groups in others:  # A minimum for these same classes comes before their shares.
        if np.array_equal(groups.group_of, class_of):
            floors = np.maximum(floors, groups.least)
    quotas = _apportion(total, available, floors if floors.sum() <= total else included)
    return Groups(f"per ({column})", class_of, np.zeros_like(quotas), quotas, is_separable=True)


def _apportion(total: int, sizes: Indices, floors: Indices) -> Indices:
    whole, remainders = np.divmod(total * sizes, sizes.sum())
    whole[np.argsort(-remainders, kind="stable")[: total - whole.sum()]] += 1
    if not (held := whole < floors).any():
        return as_indices(whole)
    # A class that must have more than its share takes that, and the others share the rest.
    whole[held] = floors[held]
    whole[~held] = _apportion(total - int(floors[held].sum()), sizes[~held], floors[~held])
    return as_indices(whole)


def _target(part: float, problem: Problem) -> float:
    if not problem.objective.traits.monotone:
        raise InputError(
            "until: this objective can fall as items are added, so the whole collection's value "
            "is no goal. Use a budget."
        )
    pickable = problem.pickable
    free = replace(problem, candidates=pickable, required=as_indices(), constraints=Constraints())
    single = GreedySearch(free).best(pickable)
    assert single is not None
    return single.gain + part * (problem.objective.value(pickable) - single.gain)


def _with_limits(problem: Problem, job: Job, objective: Objective) -> Problem:
    assert job.spec.limits is not None
    amounts = job.spec.limits.given()
    relative = any(isinstance(amount, str) for amount in amounts.values())
    if relative and job.budget is None:
        raise InputError("limits: a percentage is relative to a full summary. Add a budget.")
    unlimited = Auto().solve(problem).picks if relative else as_indices()
    resolved, starts = [], []
    for name, amount in amounts.items():
        measure = irrelevance if name == "query" else leak
        usage = measure(objective.function, job.view.space)
        if isinstance(amount, str):
            starts.append(_least_using(problem, usage))
            amount = _at_share(usage, share(amount), starts[-1], unlimited)
        resolved.append(Limit(name, f"limits.{name}", usage, amount))
    _require_some_item_fits(problem, resolved)
    constraints = replace(problem.constraints, limits=(*problem.constraints.limits, *resolved))
    return replace(problem, constraints=constraints, starts=tuple(starts))


def _bonuses(job: Job) -> Floats | None:
    """Those of a learned spec, times those of `quality`."""
    each = {"learned": job.bonuses, "quality": _quality_bonuses(job)}
    if not (given := {key: x for key, x in each.items() if x is not None}):
        return None
    if not (optimizer := job.spec.optimizer).first.takes_bonuses:
        raise InputError(f"{min(given)}: {optimizer.name} would ignore it. Remove it, or use auto.")
    return np.asarray(np.prod([*given.values()], axis=0))


def _quality_bonuses(job: Job) -> Floats | None:
    """By rank, from 1 for the worst item to 1 + weight for the best."""
    quality = settled_quality(job)
    if job.spec.quality_column is None:
        return None
    values = quality_scores(job.collection, quality.column)
    weight = share(quality.weight or 0)
    ordered = np.sort(values)
    ranks = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, side="right")
    return 1 + weight * (ranks - ranks.min()) / (np.ptp(ranks) or 1) if weight else None


def quality_scores(collection: Collection, column: str) -> Floats:
    values = collection.numbers(column.removeprefix("-"), "quality")
    return -values if column.startswith("-") else values


def _least_using(problem: Problem, usage: SetFunction) -> Indices:
    """A full summary that uses little, built by taking the item that adds least."""
    search, state = GreedySearch(problem), usage.start()
    state.add(problem.required)

    def find(pool: Indices) -> Pick | None:
        estimate = state.estimates()
        if estimate is not None and not problem.constraints.limits:
            rough = estimate.values[pool]
            near = np.flatnonzero(rough <= rough.min() + 2 * estimate.error)
            pool = np.sort(
                pool[near[np.argsort(rough[near], kind="stable")[:_LEAST_USING_SHORTLIST]]]
            )
        return search.highest(pool, -state.gains(pool))

    while search.room and (pick := search.choose(find)) and pick.gain > -np.inf:
        search.take(pick)
        state.add([pick.item])
    return search.state.members


def _at_share(usage: SetFunction, share: float, least: Indices, unlimited: Indices) -> float:
    """A limit between what `least` uses, at 0, and what the unlimited summary uses, at 1."""
    low, high = usage.value(least), usage.value(unlimited)
    # Greedy may miss the least, and the unlimited summary then shows a lower one.
    return max(0.0, min(low, high) + share * max(high - low, 0))


def _require_some_item_fits(problem: Problem, limits: Sequence[Limit]) -> None:
    """Refuse limits that admit no item, and give the smallest that would admit one."""
    slack = Slack(Constraints(limits=tuple(limits)))
    if len(problem.required):
        slack.add(problem.required)
        if not slack.is_exceeded:
            return
        needs, subject = slack.used, "The items in include need"
    else:
        pool = slack.admitted(problem.candidates)
        if any(
            np.isfinite(slack.shares(part)).any() for part in (pool[:_LEAST_USING_SHORTLIST], pool)
        ):
            return
        usages = np.array([state.gains(problem.candidates) for state in slack.usages])
        overruns = [limit.share(usage) for limit, usage in zip(limits, usages, strict=True)]
        needs = usages[:, np.max(overruns, axis=0).argmin()].tolist()
        subject = "No item fits. The smallest that would admit one is"
    wanted = [
        f"{limit.key}: {_rounded_up(need)}"
        for limit, need in zip(limits, needs, strict=True)
        if need > limit.threshold
    ]
    raise InfeasibleError(f"{subject} {' with '.join(wanted)}. Raise the limit to that or more.")


def _rounded_up(number: float) -> str:
    return (
        f"{Context(prec=6, rounding=ROUND_CEILING).create_decimal(f'{number:.13g}').normalize():f}"
    )
