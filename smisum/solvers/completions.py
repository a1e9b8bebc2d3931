"""Completions: the items that would bring every group up to its minimum."""

from collections.abc import Sequence

import numpy as np

from smisum.core.arrays import Indices, as_indices, ranks_within, without
from smisum.solvers.constraints import InfeasibleError, Slack

_RETREATS = 300
_SOLVER_NODES = 10_000


def find_completion(
    slack: Slack, candidates: Indices, hints: Sequence[Indices], *, thorough: bool = False
) -> Indices | None:
    """Items that would bring every group up to its minimum, within all the other constraints.

    A search keeps such a completion in hand, so that no pick leads it into a dead end. None if
    there is none; or, under a limit that is not modular, if none was found.
    """
    if slack.is_exceeded:
        return None
    if not slack.is_short:
        return as_indices()
    for hint in hints:
        if _completes(slack, trimmed := _trimmed(slack, without(hint, slack.members))):
            return trimmed
    candidates = without(candidates, slack.members)
    # No integer program can stand in for a limit that is not modular, so there a search goes on.
    is_modular = all(limit.prices is not None for limit in slack.constraints.limits)
    retreats = _RETREATS if thorough and not is_modular else 0
    if (found := _cheapest_first(slack, candidates, retreats)) is not None:
        return found
    # The cheapest items of each group are the best there is for one column and one knapsack.
    constraints = slack.constraints
    if len(constraints.groups) == 1 and len(constraints.limits) <= 1:
        return None
    found = _exactly(slack, candidates)
    return found if found is not None and _completes(slack, found) else None


def cheapest_completion(slack: Slack, candidates: Indices) -> Indices | None:
    """A completion, if possible of the cheapest items of each group."""
    if slack.is_short:
        candidates = without(candidates, slack.members)
        candidates = candidates[np.argsort(slack.share_floors(candidates), kind="stable")]
    return find_completion(slack, candidates, [candidates], thorough=True)


def require_completion(completion: Indices | None, slack: Slack) -> Indices:
    if completion is None:
        held = ", include" if len(slack.members) else ""
        raise InfeasibleError(
            f"No summary was found that meets all of: {slack.constraints.describe()}{held}. "
            "Loosen one of them."
        )
    return completion


def _completes(slack: Slack, items: Indices) -> bool:
    completed = slack.copy()
    completed.add(items)
    return not completed.is_short and not completed.is_exceeded


def _trimmed(slack: Slack, hint: Indices) -> Indices:
    """The hint's first items in each group, as many as are still needed."""
    needed = np.zeros(len(hint), dtype=bool)
    for groups, deficits in slack.deficits():
        group_of = groups.group_of[hint]
        needed |= ranks_within(group_of) < deficits[group_of]
    return hint[needed]


def _cheapest_first(slack: Slack, candidates: Indices, retreats: int) -> Indices | None:
    """A completion by depth-first search, which backs out of at most `retreats` dead ends."""
    start, path = len(slack.members), [(slack, candidates)]
    while path and retreats >= 0:
        slack, candidates = path.pop()
        if not slack.is_short:
            return slack.members[start:]
        pool = slack.admitted(candidates)
        served = slack.serves(pool)
        can_go_on = slack.slots >= 1 and served.any()
        if not can_go_on or (item := slack.cheapest(pool[served == served.max()])) is None:
            retreats -= 1
            continue
        grown, others = slack.copy(), pool[pool != item]
        grown.add(as_indices([item]))
        path += [(slack, others)] * (retreats > 0) + [(grown, others)]
    return None


def _exactly(slack: Slack, candidates: Indices) -> Indices | None:
    """A completion by an integer program."""
    from scipy import optimize

    pool = slack.admitted(candidates)
    if not len(pool := _cheapest_of_each_kind(slack, pool[slack.serves(pool) > 0])):
        return None
    solved = optimize.milp(
        slack.share_floors(pool) + 1e-6,
        integrality=np.ones(len(pool), dtype=int),
        bounds=optimize.Bounds(0, 1),
        constraints=slack.linear_constraints(pool),
        options={"node_limit": _SOLVER_NODES, "mip_rel_gap": 0.5},
    )
    return None if solved.x is None else pool[solved.x > 0.5]


def _cheapest_of_each_kind(slack: Slack, pool: Indices) -> Indices:
    """The few items that can be needed, since those in the same groups differ only in price."""
    if len(slack.constraints.limits) > 1:
        return pool
    pool = pool[np.argsort(slack.share_floors(pool), kind="stable")]
    memberships = [groups.group_of[pool] for groups in slack.constraints.groups]
    kinds = np.unique(np.column_stack(memberships), axis=0, return_inverse=True)[1].ravel()
    needs = [deficits[groups.group_of[pool]] for groups, deficits in slack.deficits()]
    return np.compress(ranks_within(kinds) < np.max(needs, axis=0), pool)
