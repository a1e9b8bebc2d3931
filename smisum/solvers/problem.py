"""What an optimizer is given, and what it gives back."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import ClassVar, Literal

import numpy as np
from msgspec import Struct

from smisum.core.arrays import Array, Floats, Indices, Randomness, as_indices, group_positions
from smisum.core.errors import InputError
from smisum.core.points import Points
from smisum.core.settings import Choice
from smisum.core.tiles import Progress, no_progress
from smisum.functions.base import SetFunction, Traits
from smisum.solvers.constraints import Constraints, Slack
from smisum.solvers.tie_breaks import TieBreak

type PartitionKind = Literal["robust", "cluster", "welfare", "mutual_information"]

# As a share of the range of the scores, so that a query still leads.
_LARGEST_TIP = 0.25

type StopReason = Literal[
    "budget",
    "all_candidates",
    "constraints",
    "until",
    "no_positive_gain",
    "zero_determinant",
    "each_item_decided",
    "local_optimum",
    "partitioned",
]
GREEDY_RATIO = 1 - 1 / math.e


@dataclass(frozen=True, kw_only=True)
class Problem:
    """Maximizing `objective` over the sets that meet the constraints and hold `required`."""

    objective: SetFunction
    candidates: Indices
    """In ascending order, without the required items."""
    constraints: Constraints
    tie_break: TieBreak
    required: Indices = field(default_factory=as_indices)
    bonuses: Floats | None = None
    """For each item, a factor of 1 or more by which its gain counts when the search chooses."""
    deferred: Array | None = None
    """For each item, a level: it is picked only when none of a lower level is left."""
    target: float | None = None
    """Stop at this value, with as few items as possible."""
    starts: tuple[Indices, ...] = ()
    """Summaries known to use little of the limits."""
    initial: Indices | None = None
    """A summary for local search to polish."""
    enumeration: int = 0
    """Under a knapsack, also go on from every set of up to this many items."""
    points: Points | None = None
    """The collection's features. Only with them can it be solved on a sample of the rows."""
    tries_random_greedy: bool = False
    """Plain greedy has no guarantee here, and random greedy is worth its time."""
    randomness: Randomness = field(default_factory=lambda: Randomness(0))
    progress: Progress = no_progress

    @property
    def pickable(self) -> Indices:
        return np.union1d(self.candidates, self.required)

    def by_precedence(self, pool: Indices) -> list[Indices]:
        """These items, in parts to pick from one after the other."""
        if self.deferred is None:
            return [pool] if len(pool) else []
        return [pool[at] for at in group_positions(self.deferred[pool])]

    @property
    def fills_budget(self) -> bool:
        """Whether a summary takes its whole budget, even through negative gains."""
        return self.objective.traits.fills_budget and self.constraints.budget is not None

    @property
    def samples_candidates(self) -> bool:
        """Whether to sample the candidates alone, as the gains need no sum over the rows."""
        return self.objective.traits.samples_candidates and not self.objective.traits.quadratic

    @property
    def may_be_approximate(self) -> bool:
        """Whether its constraints can be met without the exact value of any measure."""
        limits_are_prices = all(limit.is_price for limit in self.constraints.limits)
        return self.points is not None and self.target is None and limits_are_prices

    @property
    def largest_class(self) -> int:
        """The most rows that are compared with each other."""
        sizes = [np.bincount(x.group_of).max() for x in self.constraints.groups if x.is_separable]
        return int(min(sizes, default=0 if self.points is None else self.points.size))

    @property
    def most_picks(self) -> int:
        """About how many picks the constraints allow."""
        everything = np.append(self.candidates, self.required)
        return Slack(self.constraints).most_picks(everything)

    def tie_scores(self, picks: Indices) -> Floats:
        """The tie-break's scores after these picks, tipped by the bonuses."""
        scores = self.tie_break.scores(picks)
        if self.bonuses is None:
            return scores
        tips = self.bonuses - 1
        return scores + tips / max(1, tips.max() / _LARGEST_TIP) * (np.ptp(scores) or 1)


class Guarantee(Struct, frozen=True):
    """A proof that the value is at least `ratio` times the best that any allowed summary has."""

    ratio: float
    in_expectation: bool
    statement: str

    def divided_by(self, factor: float) -> Guarantee:
        return (on_average if self.in_expectation else always)(
            self.ratio / factor, f"{self.ratio:.3f}/{factor:g}"
        )


def always(ratio: float, formula: str) -> Guarantee:
    return Guarantee(ratio, False, f"at least {formula} ({ratio:.0%}) of the best possible value")


def on_average(ratio: float, formula: str) -> Guarantee:
    return Guarantee(ratio, True, f"{formula} ({ratio:.0%}) of the best possible value on average")


@dataclass(frozen=True, kw_only=True)
class Solution:
    """An optimizer's picks, with their gains and why it stopped."""

    picks: Indices
    gains: Floats
    stop_reason: StopReason
    guarantee: Guarantee | None = None
    by_tie_break: tuple[int, ...] = ()
    """The positions at which no candidate had any gain, so that the tie-break chose."""
    optimizer: str | None = None
    """The one that made it, if that is not the one asked for."""
    notes: tuple[str, ...] = ()
    used: tuple[float, ...] = ()
    """How much of each limit it uses."""

    is_exact: bool = True
    """Or else the running sums of the gains are lower bounds."""

    @property
    def value(self) -> float:
        return math.fsum(self.gains)

    @property
    def useful(self) -> Indices:
        """The picks that were made before the objective had nothing more to offer."""
        # A function of pairs has nothing to say about the first pick.
        return self.picks[: next(filter(None, self.by_tie_break), None)]


def best_of(problem: Problem, solutions: Iterable[Solution]) -> Solution:
    """The best of these solutions; the first among equals."""

    def merit(solution: Solution) -> tuple[float, ...]:
        value = float(f"{solution.value:.11e}")
        if problem.target is not None and solution.stop_reason == "until":
            pairs = zip(problem.constraints.limits, solution.used, strict=True)
            cost = sum(used for limit, used in pairs if limit.is_price)
            return np.inf, -cost, -len(solution.picks), value
        return len(solution.picks) if problem.fills_budget else 0, value

    return max(solutions, key=merit)


class Optimizer(Choice, frozen=True):
    """An algorithm and its parameters. Its tag is its name in a spec."""

    needs_bound: ClassVar[bool] = True
    """It takes a budget or some other constraint to tell it when to stop."""
    takes_bonuses: ClassVar[bool] = True
    """It chooses by the largest gain, which a bonus can tip."""

    @property
    def first(self) -> Optimizer:
        """The optimizer that makes the first solution, and of which those two facts count."""
        return self

    def is_incremental(self, problem: Problem) -> bool:
        """Whether the first picks of its solution are its solution for each smaller budget."""
        return False

    def solve(self, problem: Problem) -> Solution:
        raise NotImplementedError

    def _require_a_set_function(self, problem: Problem) -> None:
        if problem.objective.traits.ordered:
            raise InputError(f"optimizer: {self.name} knows no order, and mmr needs one. Use auto.")

    def _budget_of(self, problem: Problem) -> int:
        if problem.constraints.budget is None:
            raise InputError(f"optimizer: {self.name} needs a budget. Add -k, or use auto.")
        return min(problem.constraints.budget - len(problem.required), len(problem.candidates))


def greedy_guarantee(
    traits: Traits, constraints: Constraints, enumeration: int
) -> Guarantee | None:
    """The guarantee for the better of plain greedy and, under a knapsack, cost-scaled greedy."""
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
