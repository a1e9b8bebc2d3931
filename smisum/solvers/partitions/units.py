"""A partition problem: the units that move between blocks, and the objective."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeAlias

import numpy as np

from smisum.core.arrays import Array, Floats, Indices, Randomness, group_positions
from smisum.functions.base import SetFunction
from smisum.functions.mixture import CANCELLATION
from smisum.functions.quantities import multi_information
from smisum.solvers.problem import PartitionKind

Score: TypeAlias = tuple[float, ...]
"""Higher is better. Later entries break ties, which gives a search a way across plateaus."""

_REMEMBERED_SETS = 1 << 14
_LARGEST_REMEMBERED = 512


@dataclass(frozen=True, kw_only=True)
class Units:
    """The pieces that move between blocks, each one row or several, and their balance."""

    unit_of: Indices
    stratum_of: Indices
    blocks: int
    min_size: int | None
    """None asks for blocks that are as even as the units allow, in every stratum too."""

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def sizes(self) -> Indices:
        return np.bincount(self.unit_of)

    @cached_property
    def kind_of(self) -> Indices:
        """Each unit's kind: its count of rows in each stratum. Swaps within a kind keep balance."""
        if len(self) == len(self.unit_of):
            return self.stratum_of[np.argsort(self.unit_of)]
        kinds: dict[bytes, int] = {}
        contents = (np.sort(self.stratum_of[rows]).tobytes() for rows in self._rows)
        return np.array([kinds.setdefault(content, len(kinds)) for content in contents])

    @cached_property
    def _rows(self) -> list[Indices]:
        return group_positions(self.unit_of)

    def rows_of(self, units: Indices) -> Indices:
        return np.flatnonzero(np.isin(self.unit_of, units))

    def totals(self, by_row: Floats) -> Floats:
        return np.asarray(np.bincount(self.unit_of, by_row, len(self)), dtype=np.float64)

    def members(self, labels: Indices) -> list[Indices]:
        by_row = labels[self.unit_of]
        return [np.flatnonzero(by_row == block) for block in range(self.blocks)]

    def block_sizes(self, labels: Indices) -> Array:
        return np.bincount(labels, self.sizes, self.blocks)

    def imbalance(self, labels: Indices) -> float:
        """How far a labelling is from the sizes asked for. No change may raise it."""
        sizes = self.block_sizes(labels)
        if self.min_size is not None:
            return float(np.maximum(self.min_size - sizes, 0).sum())
        counts = np.bincount(self.stratum_of * self.blocks + labels[self.unit_of])
        return float(sizes @ sizes + counts @ counts)

    def deal(self, randomness: Randomness) -> Indices:
        """A random labelling that is as even as a greedy packing makes it."""
        order = randomness.sample(np.arange(len(self)), len(self))
        labels = np.empty(len(self), dtype=np.intp)
        if len(self) == len(self.unit_of):
            order = order[np.argsort(self.kind_of[order], kind="stable")]
            labels[order] = np.arange(len(self)) % self.blocks
            return labels
        sizes, counts = np.zeros(self.blocks), np.zeros((self.stratum_of.max() + 1, self.blocks))
        for unit in order[np.argsort(-self.sizes[order], kind="stable")]:
            strata = self.stratum_of[self._rows[unit]]
            labels[unit] = block = (sizes * len(strata) + counts[strata].sum(axis=0)).argmin()
            sizes[block] += len(strata)
            np.add.at(counts[:, block], strata, 1)
        while (levelled := self._levelled(labels)) is not None:
            labels = levelled
        return labels

    def _levelled(self, labels: Indices) -> Indices | None:
        """The labels after a swap that evens out the largest and smallest block, if one does."""
        sizes = self.block_sizes(labels)
        large, small = sizes.argmax(), sizes.argmin()
        ours, theirs = (np.flatnonzero(labels == block) for block in (large, small))
        ours, theirs = (
            at[np.unique(self.sizes[at], return_index=True)[1]] for at in (ours, theirs)
        )
        gap = sizes[large] - sizes[small]
        left = abs(gap - 2 * (self.sizes[ours, None] - self.sizes[theirs]))
        if left.min() >= gap:
            return None
        row, column = divmod(int(left.argmin()), len(theirs))
        swapped = labels.copy()
        swapped[[ours[row], theirs[column]]] = small, large
        return swapped if self.imbalance(swapped) <= self.imbalance(labels) else None


class _Remembered(SetFunction):
    """A function that remembers small sets' values, which a local search asks for repeatedly."""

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
class PartitionObjective:
    """What makes a partition good."""

    kind: PartitionKind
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
        match self.kind:
            case "robust":
                return tuple(np.sort(values).tolist())
            case "cluster":
                return (-float(values.sum()),)
            case "welfare":
                return (float(values.sum()),)
        return multi_information(self._remembered[0], blocks), *np.sort(values).tolist()

    def value(self, blocks: Sequence[Indices], values: Floats) -> float:
        """The objective as the paper states it."""
        if self.kind in ("robust", "mutual_information"):
            return self.score(blocks, values)[0]
        total = float(values.sum())
        if any(function is not self.functions[0] for function in self.functions):
            return total
        correlation = total - self.functions[0].value(np.concatenate(blocks))
        return correlation if abs(correlation) > CANCELLATION * abs(total) else 0.0

    def weights(self, values: Floats, step: float) -> Floats:
        """How much a change in each block's value counts, when changes are about `step` in size."""
        if self.kind in ("cluster", "welfare"):
            return np.full(len(values), -1.0 if self.kind == "cluster" else 1.0)
        return np.exp((values.min() - values) / step) if step > 0 else np.ones(len(values))


def beats(new: Score, old: Score) -> bool:
    margin = CANCELLATION * max(map(abs, old))
    return next((a > b for a, b in zip(new, old, strict=True) if abs(a - b) > margin), False)
