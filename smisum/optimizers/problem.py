"""What an optimizer is given, and what it gives back."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeAlias

import numpy as np

from smisum.compute.arrays import Floats, Indices, Mask, as_indices
from smisum.compute.randomness import Randomness
from smisum.constraints.rules import Constraints
from smisum.errors import InputError
from smisum.functions.base import SetFunction
from smisum.optimizers.guarantees import Guarantee
from smisum.settings import Choice

Progress: TypeAlias = Callable[[int, int], None]
"""Told how many steps are done, and the most that there can be."""

StopReason: TypeAlias = Literal[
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


class Preference(Protocol):
    """Orders the candidates when the objective no longer can."""

    @property
    def description(self) -> str: ...

    def scores(self, picks: Indices) -> Floats:
        """A score for every item of the collection; the highest is picked."""


class NoPreference:
    description = "first"

    def __init__(self, size: int) -> None:
        self._scores = np.zeros(size)

    def scores(self, picks: Indices) -> Floats:
        return self._scores


@dataclass(frozen=True)
class Parts:
    """How to get the objective on part of a collection of `size` rows."""

    size: int
    objective: Callable[[Indices, Floats], SetFunction]
    """From rows, and how many rows each stands for. Its items are positions among those rows."""
    distinct: Callable[[Indices], Indices] = lambda items: items
    """These items without the ones that repeat another's features."""


def no_progress(done: int, total: int) -> None:
    pass


@dataclass(frozen=True, kw_only=True)
class Problem:
    """Maximize `objective` over the sets that meet the constraints and hold `required`."""

    objective: SetFunction
    candidates: Indices
    """In ascending order, without the required items."""
    constraints: Constraints
    preference: Preference
    required: Indices = field(default_factory=as_indices)
    bonuses: Floats | None = None
    """For each item, a factor of 1 or more by which its gain counts when the search chooses."""
    deferred: Mask | None = None
    """The items to pick only when no other is left."""
    target: float | None = None
    """Stop at this value, with as few items as possible."""
    starts: tuple[Indices, ...] = ()
    """Summaries known to use little of the limits."""
    initial: Indices | None = None
    """A summary for local search to polish."""
    enumeration: int = 0
    """Under a knapsack, also go on from every set of up to this many items."""
    parts: Parts | None = None
    hedged: bool = False
    """Plain greedy has no guarantee here, and random greedy is worth its time."""
    randomness: Randomness = field(default_factory=lambda: Randomness(0))
    progress: Progress = no_progress

    @property
    def is_filling(self) -> bool:
        """Whether a summary takes its whole budget, even through negative gains."""
        return self.objective.traits.fills_budget and self.constraints.budget is not None


@dataclass(frozen=True, kw_only=True)
class Solution:
    picks: Indices
    gains: Floats
    stop_reason: StopReason
    guarantee: Guarantee | None = None
    by_preference: tuple[int, ...] = ()
    """The positions at which no candidate had any gain, so that the preference chose."""
    optimizer: str | None = None
    """The one that made it, if that is not the one asked for."""
    notes: tuple[str, ...] = ()
    used: tuple[float, ...] = ()
    """How much of each limit it uses."""

    @property
    def value(self) -> float:
        return math.fsum(self.gains)


def best_of(problem: Problem, solutions: Iterable[Solution]) -> Solution:
    """The first among equals."""

    def merit(solution: Solution) -> tuple[float, ...]:
        value = float(f"{solution.value:.11e}")
        if problem.target is not None and solution.stop_reason == "until":
            pairs = zip(problem.constraints.limits, solution.used, strict=True)
            cost = sum(used for limit, used in pairs if limit.name == "cost")
            return np.inf, -cost, -len(solution.picks), value
        return len(solution.picks) if problem.is_filling else 0, value

    return max(solutions, key=merit)


class Optimizer(Choice, frozen=True):
    """An algorithm and its parameters. Its tag is its name in a spec."""

    @property
    def needs_bound(self) -> bool:
        """Whether it takes a budget or some other constraint to tell it when to stop."""
        return True

    @property
    def takes_bonuses(self) -> bool:
        """Whether it chooses by the largest gain, which a bonus can tip."""
        return True

    def solve(self, problem: Problem) -> Solution:
        raise NotImplementedError

    def _require_a_set_function(self, problem: Problem) -> None:
        if problem.objective.traits.ordered:
            raise InputError(f"optimizer: {self.name} knows no order, and mmr needs one. Use auto.")

    def _budget_of(self, problem: Problem) -> int:
        if problem.constraints.budget is None:
            raise InputError(f"optimizer: {self.name} needs a budget. Add -k, or use auto.")
        return min(problem.constraints.budget - len(problem.required), len(problem.candidates))
