"""SCSK's limits, when they are given as percentages or admit nothing."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, Context

import numpy as np

from smisum.compute.arrays import Indices
from smisum.constraints.allowance import Allowance
from smisum.constraints.rules import Constraints, InfeasibleError, Limit
from smisum.functions.base import SetFunction
from smisum.optimizers.problem import Problem
from smisum.optimizers.summary import Pick, Summary

_SHORTLIST = 16


def least_using(problem: Problem, usage: SetFunction) -> Indices:
    """A full summary that uses little, built by taking the item that adds least."""
    summary, state = Summary(problem), usage.start()
    state.add(problem.required)

    def find(pool: Indices) -> Pick | None:
        estimate = state.estimates()
        if estimate is not None and not problem.constraints.limits:
            rough = estimate.values[pool]
            near = np.flatnonzero(rough <= rough.min() + 2 * estimate.error)
            pool = np.sort(pool[near[np.argsort(rough[near], kind="stable")[:_SHORTLIST]]])
        return summary.highest(pool, -state.gains(pool))

    while summary.room and (pick := summary.choose(find)) and pick.gain > -np.inf:
        summary.take(pick)
        state.add([pick.item])
    return summary.state.members


def at_share(usage: SetFunction, share: float, least: Indices, unlimited: Indices) -> float:
    """From what `least` uses, at 0, to what the summary with no limits uses, at 1."""
    low, high = usage.value(least), usage.value(unlimited)
    # Greedy may miss the least, and the unlimited summary then shows a lower one.
    return max(0.0, min(low, high) + share * max(high - low, 0))


def require_some_item_fits(problem: Problem, limits: Sequence[Limit]) -> None:
    """Otherwise the error gives the smallest limits that would admit an item."""
    allowance = Allowance(Constraints(limits=tuple(limits)))
    if len(problem.required):
        allowance.add(problem.required)
        if not allowance.is_exceeded:
            return
        needs, subject = allowance.used, "The items in include need"
    else:
        pool = allowance.admitted(problem.candidates)
        if any(np.isfinite(allowance.shares(part)).any() for part in (pool[:_SHORTLIST], pool)):
            return
        usages = np.array([state.gains(problem.candidates) for state in allowance.usages])
        overruns = [limit.share(usage) for limit, usage in zip(limits, usages, strict=True)]
        needs = usages[:, np.max(overruns, axis=0).argmin()].tolist()
        subject = "No item fits. The smallest that would admit one is"
    wanted = [
        f"{limit.key}: {_rounded_up(need)}"
        for limit, need in zip(limits, needs, strict=True)
        if need > limit.ceiling
    ]
    raise InfeasibleError(f"{subject} {' with '.join(wanted)}. Raise the limit to that or more.")


def _rounded_up(number: float) -> str:
    return (
        f"{Context(prec=6, rounding=ROUND_CEILING).create_decimal(f'{number:.13g}').normalize():f}"
    )
