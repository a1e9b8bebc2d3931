"""The constraints of a problem, as settings."""

from dataclasses import dataclass

import numpy as np

from smisum.compute.arrays import Floats, Indices
from smisum.errors import InputError
from smisum.functions.base import SetFunction
from smisum.functions.modular import Modular

# Lets 0.1 + 0.2 fit a limit of 0.3.
_ROUNDING = 1e-12


class InfeasibleError(InputError):
    """The constraints cannot all be met."""


@dataclass(frozen=True)
class Limit:
    """usage(A) ≤ most: a knapsack if the usage is modular, and otherwise an SCSK constraint."""

    name: str
    key: str
    """Where the spec sets it."""
    usage: SetFunction
    most: float

    @property
    def prices(self) -> Floats | None:
        return self.usage.scores if isinstance(self.usage, Modular) else None

    @property
    def ceiling(self) -> float:
        return self.most + _ROUNDING * abs(self.most)

    def share(self, usage: Floats) -> Floats:
        return np.maximum(usage, 0) / (self.most if self.most > 0 else 1)


@dataclass(frozen=True)
class Groups:
    """Between `least[g]` and `most[g]` picks from each group g: a partition matroid."""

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
    budget: int | None = None
    limits: tuple[Limit, ...] = ()
    groups: tuple[Groups, ...] = ()

    @property
    def is_budget_only(self) -> bool:
        return not self.limits and not self.groups

    @property
    def has_minimums(self) -> bool:
        return any(groups.least.any() for groups in self.groups)

    def describe(self) -> str:
        named = [] if self.budget is None else [f"budget ({self.budget:,})"]
        named += [f"{limit.key} ({limit.most:g})" for limit in self.limits]
        return ", ".join([*named, *(groups.key for groups in self.groups)])
