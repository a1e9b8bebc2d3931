"""Approximation guarantees, and the conditions under which greedy has one."""

import math

from msgspec import Struct

from smisum.constraints.rules import Constraints
from smisum.functions.base import Traits

GREEDY_RATIO = 1 - 1 / math.e


class Guarantee(Struct, frozen=True):
    """The value is at least `ratio` times the best that any allowed summary has."""

    ratio: float
    in_expectation: bool
    statement: str

    def divided_by(self, factor: float) -> "Guarantee":
        return (on_average if self.in_expectation else always)(
            self.ratio / factor, f"{self.ratio:.3f}/{factor:g}"
        )


def always(ratio: float, formula: str) -> Guarantee:
    return Guarantee(ratio, False, f"at least {formula} ({ratio:.0%}) of the best possible value")


def on_average(ratio: float, formula: str) -> Guarantee:
    return Guarantee(ratio, True, f"{formula} ({ratio:.0%}) of the best possible value on average")


def greedy_guarantee(
    traits: Traits, constraints: Constraints, enumeration: int
) -> Guarantee | None:
    """For the better of plain greedy and, under a knapsack, cost-scaled greedy."""
    if not (traits.monotone and traits.submodular):
        return None
    groups, limits = constraints.groups, constraints.limits
    if limits:
        if groups or len(limits) > 1 or limits[0].prices is None or constraints.budget is not None:
            return None
        if enumeration >= 3:  # Sviridenko, 2004
            return always(GREEDY_RATIO, "1 - 1/e")
        return always(GREEDY_RATIO / 2, "(1 - 1/e)/2")  # Leskovec and others, 2007
    if all(each.is_separable for each in groups):
        return always(GREEDY_RATIO, "1 - 1/e")
    # One column's bounds and the budget make one matroid. Minimums in several do not.
    if len(groups) > 1 and constraints.has_minimums:
        return None
    return always(1 / (len(groups) + 1), f"1/{len(groups) + 1}")
