"""From the spec's budget, `cost`, `groups`, `per`, `limits` and `until` to the engine's problem."""

from dataclasses import replace

import numpy as np

from smisum.assembly.job import Job
from smisum.assembly.objective import Objective
from smisum.compute.arrays import Indices, as_indices
from smisum.constraints.rules import Constraints, Groups, InfeasibleError, Limit
from smisum.errors import InputError, counted
from smisum.functions.modular import Modular
from smisum.modes import limits, objectives
from smisum.optimizers.auto import Auto
from smisum.optimizers.problem import Problem
from smisum.optimizers.summary import Summary
from smisum.spec.constraints import Cost, Grouping
from smisum.spec.shares import share


def constrained(problem: Problem, job: Job, objective: Objective) -> Problem:
    spec = job.spec
    groups = [_groups(grouping, job) for grouping in spec.groups or ()]
    if spec.per is not None and job.budget is not None:
        groups.append(_quotas(spec.per, job.budget, job))
    cost = () if spec.cost is None else (_cost(spec.cost, job),)
    constraints = Constraints(budget=job.budget, limits=cost, groups=tuple(groups))
    enumeration = spec.cost.enumerate if spec.cost else 0
    problem = replace(problem, constraints=constraints, enumeration=enumeration)
    if cost:
        limits.require_some_item_fits(problem, cost)
    if spec.until is not None:
        problem = replace(problem, target=_target(share(spec.until), problem, job))
    return problem if spec.limits is None else _with_limits(problem, job, objective)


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
    available = groups.count(job.sets.pickable)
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


def _quotas(column: str, budget: int, job: Job) -> Groups:
    """The budget in proportion to what each class can give, by largest remainders."""
    class_of, values = job.collection.codes(column, "per")
    available, included = (
        np.bincount(class_of[items], minlength=len(values))
        for items in (job.sets.pickable, job.sets.members["include"].inside)
    )
    quotas = apportion(min(budget, int(available.sum())), available, included)
    if empty := int(np.count_nonzero((quotas == 0) & (available > 0))):
        job.notes.append(f"per: {counted(empty, 'value')} of {column} got no share of the budget.")
    return Groups(f"per ({column})", class_of, np.zeros_like(quotas), quotas, is_separable=True)


def apportion(total: int, sizes: Indices, floors: Indices) -> Indices:
    whole, remainders = np.divmod(total * sizes, sizes.sum())
    whole[np.argsort(-remainders, kind="stable")[: total - whole.sum()]] += 1
    if not (held := whole < floors).any():
        return as_indices(whole)
    # A class that must have more than its share takes that, and the others share the rest.
    whole[held] = floors[held]
    whole[~held] = apportion(total - int(floors[held].sum()), sizes[~held], floors[~held])
    return as_indices(whole)


def _target(part: float, problem: Problem, job: Job) -> float:
    if not problem.objective.traits.monotone:
        raise InputError(
            "until: this objective can fall as items are added, so the whole collection's value "
            "is no goal. Use a budget."
        )
    pickable = job.sets.pickable
    free = replace(problem, candidates=pickable, required=as_indices(), constraints=Constraints())
    single = Summary(free).best(pickable)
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
        measure = objectives.irrelevance if name == "query" else objectives.leak
        usage = measure(objective.function, objective.focus())
        if isinstance(amount, str):
            starts.append(limits.least_using(problem, usage))
            amount = limits.at_share(usage, share(amount), starts[-1], unlimited)
        resolved.append(Limit(name, f"limits.{name}", usage, amount))
    limits.require_some_item_fits(problem, resolved)
    constraints = replace(problem.constraints, limits=(*problem.constraints.limits, *resolved))
    return replace(problem, constraints=constraints, starts=tuple(starts))
