"""What makes a partition good."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal, TypeAlias

import numpy as np

from smisum.compute.arrays import Floats, Indices
from smisum.functions.base import SetFunction
from smisum.functions.mixture import CANCELLATION
from smisum.measures.quantities import multi_information

Objective: TypeAlias = Literal["robust", "cluster", "welfare", "mutual_information"]
Score: TypeAlias = tuple[float, ...]
"""Higher is better. Later entries break ties, which gives a search a way across plateaus."""

_REMEMBERED_SETS = 1 << 14
_LARGEST_REMEMBERED = 512


class _Remembered(SetFunction):
    """A local search asks for the same small sets again and again."""

    def __init__(self, function: SetFunction) -> None:
        self.traits, self._function = function.traits, function
        self._by_content = lru_cache(_REMEMBERED_SETS)(
            lambda content: function.value(np.frombuffer(content, np.intp))
        )

    def value(self, items: Indices) -> float:
        if len(items) > _LARGEST_REMEMBERED:
            return self._function.value(items)
        return self._by_content(items.tobytes())

    def closed_information(self, items: Indices) -> SetFunction | None:
        return self._function.closed_information(items)


@dataclass(frozen=True)
class Goal:
    objective: Objective
    functions: Sequence[SetFunction]
    """One for each block; the same one throughout except in `welfare`."""

    @cached_property
    def _remembered(self) -> list[SetFunction]:
        once = {id(function): _Remembered(function) for function in self.functions}
        return [once[id(function)] for function in self.functions]

    def block_values(self, blocks: Sequence[Indices]) -> Floats:
        pairs = zip(self._remembered, blocks, strict=True)
        return np.array([function.value(block) for function, block in pairs])

    def score(self, blocks: Sequence[Indices], values: Floats) -> Score:
        match self.objective:
            case "robust":
                return tuple(np.sort(values).tolist())
            case "cluster":
                return (-float(values.sum()),)
            case "welfare":
                return (float(values.sum()),)
        return multi_information(self._remembered[0], blocks), *np.sort(values).tolist()

    def value(self, blocks: Sequence[Indices], values: Floats) -> float:
        """The objective as the paper states it."""
        if self.objective in ("robust", "mutual_information"):
            return self.score(blocks, values)[0]
        total = float(values.sum())
        if any(function is not self.functions[0] for function in self.functions):
            return total
        correlation = total - self.functions[0].value(np.concatenate(blocks))
        return correlation if abs(correlation) > CANCELLATION * abs(total) else 0.0

    def weights(self, values: Floats, step: float) -> Floats:
        """How much a change in each block's value counts, when changes are about `step` in size."""
        if self.objective in ("cluster", "welfare"):
            return np.full(len(values), -1.0 if self.objective == "cluster" else 1.0)
        return np.exp((values.min() - values) / step) if step > 0 else np.ones(len(values))


def beats(new: Score, old: Score) -> bool:
    slack = CANCELLATION * max(map(abs, old))
    return next((a > b for a, b in zip(new, old, strict=True) if abs(a - b) > slack), False)
