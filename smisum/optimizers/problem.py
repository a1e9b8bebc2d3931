"""What an optimizer is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeAlias

from msgspec import Struct

from smisum.compute.arrays import Floats, Indices, as_indices
from smisum.compute.randomness import Randomness
from smisum.functions.base import SetFunction
from smisum.settings import Choice

Progress: TypeAlias = Callable[[int, int], None]
"""Told how many steps are done, and of how many."""

StopReason: TypeAlias = Literal["budget", "all_candidates", "no_positive_gain", "zero_determinant"]


class Preference(Protocol):
    """Orders the candidates when the objective no longer can."""

    description: str

    def scores(self, picks: Indices) -> Floats:
        """A score for every item of the collection; the highest is picked."""


def no_progress(done: int, total: int) -> None:
    pass


@dataclass(frozen=True, kw_only=True)
class Problem:
    """Maximize `objective` over sets of at most `budget` items that hold `required`."""

    objective: SetFunction
    candidates: Indices
    """In ascending order, without the required items."""
    budget: int
    preference: Preference
    required: Indices = field(default_factory=as_indices)
    randomness: Randomness = field(default_factory=lambda: Randomness(0))
    progress: Progress = no_progress


class Guarantee(Struct, frozen=True):
    """The value is at least `ratio` times the best that any allowed summary has."""

    ratio: float
    in_expectation: bool
    statement: str


@dataclass(frozen=True, kw_only=True)
class Solution:
    picks: Indices
    gains: Floats
    stop_reason: StopReason
    guarantee: Guarantee | None = None
    by_preference: tuple[int, ...] = ()
    """The positions at which no candidate had any gain, so that the preference chose."""


class Optimizer(Choice, frozen=True):
    """An algorithm and its parameters. Its tag is its name in a spec."""

    def chosen_for(self, problem: Problem) -> "Optimizer":
        """The optimizer that will really run."""
        return self

    def solve(self, problem: Problem) -> Solution:
        raise NotImplementedError
