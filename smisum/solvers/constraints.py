"""What a summary may hold: a budget, knapsacks, limits on a measure, and counts for each group."""

import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from smisum.core.arrays import Floats, Indices, Mask, as_indices, ranks_within
from smisum.core.errors import InputError
from smisum.functions.base import SetFunction

# Lets 0.1 + 0.2 fit a limit of 0.3.
_LIMIT_ROUNDING = 1e-12
_SHORTLIST = 16


class InfeasibleError(InputError):
    """The constraints cannot all be met."""


@dataclass(frozen=True)
class Limit:
    """A cap, usage(A) ≤ most: a knapsack if the usage is modular, or else an SCSK constraint."""

    name: str
    key: str
    """Where the spec sets it."""
    usage: SetFunction
    most: float

    @property
    def prices(self) -> Floats | None:
        return self.usage.modular_weights()

    @property
    def is_price(self) -> bool:
        """Whether it caps what the picks cost, and not a measure of them."""
        return self.name in ("cost", "words")

    @property
    def threshold(self) -> float:
        """`most`, with room for rounding."""
        return self.most + _LIMIT_ROUNDING * abs(self.most)

    def share(self, usage: Floats) -> Floats:
        return np.maximum(usage, 0) / (self.most if self.most > 0 else 1)


@dataclass(frozen=True)
class Groups:
    """A partition matroid: between `least[g]` and `most[g]` picks from each group g."""

    key: str
    group_of: Indices
    least: Indices
    most: Indices
    is_separable: bool = False
    """The objective is a sum over these groups, so they do not compete."""

    def count(self, items: Indices) -> Indices:
        return np.bincount(self.group_of[items], minlength=len(self.most))


@dataclass(frozen=True, kw_only=True)
class Constraints:
    """All that a problem's summary must meet."""

    budget: int | None = None
    limits: tuple[Limit, ...] = ()
    groups: tuple[Groups, ...] = ()

    @property
    def is_budget_only(self) -> bool:
        return not self.limits and not self.groups

    @property
    def has_minimums(self) -> bool:
        return any(groups.least.any() for groups in self.groups)

    @property
    def is_separable(self) -> bool:
        return any(groups.is_separable for groups in self.groups)

    def may_replace(self, items: Indices, picks: Indices | int) -> Mask:
        """Whether each item is of its pick's groups and no dearer, which keeps every constraint."""
        allowed = np.ones(len(items), dtype=bool)
        for groups in self.groups:
            allowed &= groups.group_of[items] == groups.group_of[picks]
        for prices in (limit.prices for limit in self.limits if limit.prices is not None):
            allowed &= prices[items] <= prices[picks]
        return allowed

    def describe(self) -> str:
        named = [] if self.budget is None else [f"budget ({self.budget:,})"]
        named += [f"{limit.key} ({limit.most:g})" for limit in self.limits]
        return ", ".join([*named, *(groups.key for groups in self.groups)])


class Slack:
    """What the constraints still allow, given the picks so far."""

    def __init__(self, constraints: Constraints) -> None:
        self.constraints = constraints
        self.members = as_indices()
        self.counts = [groups.count(self.members) for groups in constraints.groups]
        self.used = [0.0 for _ in constraints.limits]
        self.usages = [limit.usage.start() for limit in constraints.limits]

    @property
    def slots(self) -> float:
        budget = self.constraints.budget
        return np.inf if budget is None else budget - len(self.members)

    @property
    def is_short(self) -> bool:
        """Whether some group is still below its minimum."""
        return any(deficits.any() for _, deficits in self.deficits())

    @property
    def is_exceeded(self) -> bool:
        limits = zip(self.constraints.limits, self.used, strict=True)
        groups = zip(self.constraints.groups, self.counts, strict=True)
        return (
            self.slots < 0
            or any(used > limit.threshold for limit, used in limits)
            or any((counts > each.most).any() for each, counts in groups)
        )

    def most_picks(self, candidates: Indices) -> int:
        """About how many more picks the constraints allow."""
        constraints, counts = self.constraints, [min(self.slots, len(candidates))]
        for groups, taken in zip(constraints.groups, self.counts, strict=True):
            counts.append(int(np.minimum(groups.count(candidates), groups.most - taken).sum()))
        for limit, used in zip(constraints.limits, self.used, strict=True):
            if limit.prices is not None and (price := limit.prices[candidates].sum()) > 0:
                counts.append((limit.threshold - used) / price * len(candidates) + 1)
        return int(min(counts))

    def deficits(self) -> list[tuple[Groups, Indices]]:
        pairs = zip(self.constraints.groups, self.counts, strict=True)
        return [(groups, np.maximum(groups.least - counts, 0)) for groups, counts in pairs]

    def serves(self, items: Indices) -> Indices:
        """How many unmet minimums each item would count towards."""
        served = np.zeros(len(items), dtype=np.intp)
        for groups, deficits in self.deficits():
            served += deficits[groups.group_of[items]] > 0
        return served

    def admitted(self, candidates: Indices) -> Indices:
        """The candidates that no quick test rules out. `shares` has the last word on limits."""
        if self.constraints.is_budget_only:
            return candidates
        allowed = np.ones(len(candidates), dtype=bool)
        for (groups, deficits), counts in zip(self.deficits(), self.counts, strict=True):
            open_groups = counts < groups.most
            if deficits.sum() >= self.slots:
                open_groups &= deficits > 0
            allowed &= open_groups[groups.group_of[candidates]]
        for limit, used, floors in zip(
            self.constraints.limits, self.used, self._usage_floors(candidates), strict=True
        ):
            allowed &= used + floors <= limit.threshold
            allowed &= self._leaves_enough(limit, used, candidates)
        return candidates[allowed]

    def fits(self, item: int) -> bool:
        pairs = zip(self.constraints.groups, self.counts, strict=True)
        has_room = all((counts < groups.most)[groups.group_of[item]] for groups, counts in pairs)
        return has_room and bool(self.shares(as_indices([item]))[0] < np.inf)

    def shares(self, items: Indices) -> Floats:
        """The summed share of the limits that each item would use; infinite if it does not fit."""
        total = np.zeros(len(items))
        for limit, used, state in zip(self.constraints.limits, self.used, self.usages, strict=True):
            usage = state.gains(items)
            total += np.where(
                np.isfinite(usage) & (used + usage <= limit.threshold), limit.share(usage), np.inf
            )
        return total

    def share_floors(self, items: Indices) -> Floats:
        pairs = zip(self.constraints.limits, self._usage_floors(items), strict=True)
        return sum((limit.share(floors) for limit, floors in pairs), np.zeros(len(items)))

    def cheapest(self, items: Indices) -> int | None:
        """The item that uses least, as far as a short list shows; None if none of those fits."""
        shortlist = np.sort(items[np.argsort(self.share_floors(items), kind="stable")[:_SHORTLIST]])
        shares = self.shares(shortlist)
        return int(shortlist[shares.argmin()]) if np.isfinite(shares).any() else None

    def linear_constraints(self, items: Indices) -> list[Any]:
        """The constraints for SciPy, with an item's present usage as its usage in any set."""
        from scipy import sparse
        from scipy.optimize import LinearConstraint

        ones = np.ones(len(items))
        rows = [LinearConstraint(ones, ub=self.slots)]
        for groups, counts in zip(self.constraints.groups, self.counts, strict=True):
            cells = groups.group_of[items], np.arange(len(items))
            membership = sparse.csr_array((ones, cells), shape=(len(counts), len(items)))
            rows.append(LinearConstraint(membership, groups.least - counts, groups.most - counts))
        for limit, used, state in zip(self.constraints.limits, self.used, self.usages, strict=True):
            unit = limit.most or 1
            rows.append(
                LinearConstraint(state.gains(items) / unit, ub=(limit.threshold - used) / unit)
            )
        return rows

    def add(self, items: Indices) -> None:
        pairs = zip(self.used, self.usages, strict=True)
        self.used = [used + float(state.add_in_turn(items).sum()) for used, state in pairs]
        self._set_members(np.concatenate([self.members, items]))

    def remove(self, item: int) -> None:
        pairs = zip(self.used, self.usages, strict=True)
        self.used = [used - float(state.losses(as_indices([item]))[0]) for used, state in pairs]
        for state in self.usages:
            state.remove(item)
        self._set_members(self.members[self.members != item])

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.usages = [state.copy() for state in self.usages]
        return twin

    def under(self, constraints: Constraints) -> Self:
        """A copy under other bounds on the same limits and groups."""
        twin = self.copy()
        twin.constraints = constraints
        return twin

    def _set_members(self, members: Indices) -> None:
        self.members = members
        self.counts = [groups.count(members) for groups in self.constraints.groups]

    def _usage_floors(self, items: Indices) -> list[Floats]:
        floors = []
        for state in self.usages:
            estimate = state.estimates()
            floors.append(
                state.gains(items) if estimate is None else estimate.values[items] - estimate.error
            )
        return floors

    def _leaves_enough(self, limit: Limit, used: float, candidates: Indices) -> Mask:
        """Whether the cheapest way to meet the minimums would still fit beside each candidate."""
        enough = np.ones(len(candidates), dtype=bool)
        if limit.prices is None or not self.is_short:
            return enough
        prices = limit.prices[candidates]
        order = np.argsort(prices, kind="stable")
        for groups, deficits in self.deficits():
            group_of = groups.group_of[candidates]
            reserved = order[ranks_within(group_of[order]) < deficits[group_of[order]]]
            # A candidate stands in for the dearest reserved item of its group.
            dearest = np.zeros(len(deficits))
            np.maximum.at(dearest, group_of[reserved], prices[reserved])
            extra = np.maximum(prices - dearest[group_of], 0)
            enough &= used + prices[reserved].sum() + extra <= limit.threshold
        return enough
