"""Reading smaller budgets off one longer greedy run, where that gives the same answer."""

import math
from typing import NamedTuple

from msgspec.structs import replace

from smisum.collection.collection import Collection
from smisum.optimizers.auto import LARGEST_EXACT
from smisum.runs.selecting import run_selection
from smisum.spec.schema import Spec
from smisum.spec.terms import leaves


class Picks(NamedTuple):
    indices: list[int]
    gains: list[float]
    value: float


class Runner:
    """Runs specs on one collection. Ask for the largest budget first."""

    def __init__(self, collection: Collection) -> None:
        self._collection, self._longest = collection, dict[str, tuple[int, Picks]]()

    def run(self, spec: Spec) -> Picks:
        size = len(self._collection)
        budget, rest = spec.budget_for(size), repr(replace(spec, budget=None))
        longest, picks = self._longest.get(rest, (0, Picks([], [], 0)))
        if budget is not None and budget <= longest:
            gains = picks.gains[:budget]
            return Picks(picks.indices[:budget], gains, math.fsum(gains))
        result = run_selection(spec, self._collection)
        picks = Picks(result.indices, result.gains or [], result.value)
        if budget is not None and _grows_one_sequence(spec, size):
            self._longest[rest] = budget, picks
        return picks


def _grows_one_sequence(spec: Spec, size: int) -> bool:
    is_exact = spec.optimizer.name in ("greedy", "lazy") or (
        spec.optimizer.name == "auto" and size <= LARGEST_EXACT and spec.mode != "complement"
    )
    is_constrained = spec.given_keys & {"until", "per", "cost", "groups", "limits", "include"}
    functions = (leaf for each in (spec.function, *spec.other_functions()) for leaf in leaves(each))
    depends_on_budget = spec.has_shares or any(leaf.depends_on_budget for leaf in functions)
    return is_exact and not is_constrained and not depends_on_budget
