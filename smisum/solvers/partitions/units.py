"""A partition problem: the units that move between blocks, and the objective."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from smisum.core.arrays import Array, Floats, Indices, Randomness, as_indices
from smisum.functions.base import SetFunction
from smisum.functions.mixture import CANCELLATION
from smisum.functions.quantities import multi_information
from smisum.solvers.problem import PartitionKind

type Score = tuple[float, ...]
"""Higher is better. Later entries break ties, which gives a search a way across plateaus."""

_REMEMBERED_SETS = 1 << 14
_LARGEST_REMEMBERED = 512
_MOST_MIXED_ROWS, _LONGEST_RUN = 200, 2048


@dataclass(frozen=True, kw_only=True)
class Units:
    """The pieces that move between blocks, each one row or several, and their balance."""

    unit_of: Indices
    stratum_of: Indices
    shares: Floats
    """The blocks' sizes are to be in these proportions."""
    min_size: int | None
    """None asks for blocks that are as near their shares as can be, in every stratum too."""

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def blocks(self) -> int:
        return len(self.shares)

    @property
    def are_even(self) -> bool:
        return not np.ptp(self.shares)

    @cached_property
    def sizes(self) -> Indices:
        return np.bincount(self.unit_of)

    @cached_property
    def kind_of(self) -> Indices:
        """Each unit's kind: its count of rows in each stratum. Swaps within a kind keep balance."""
        if len(self) == len(self.unit_of):
            return self.stratum_of[np.argsort(self.unit_of)]
        salts = (2.0**62 * Randomness(0).uniform(len(self.stratum_of))).astype(np.int64)
        np.add.at(contents := np.zeros(len(self), np.int64), self.unit_of, salts[self.stratum_of])
        _, firsts, inverse = np.unique(contents, return_index=True, return_inverse=True)
        return as_indices(np.argsort(np.argsort(firsts))[inverse])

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
        cells = self.stratum_of * self.blocks + labels[self.unit_of]
        counts = np.bincount(cells, minlength=(self.stratum_of.max() + 1) * self.blocks)
        squares = sizes**2 + (counts.reshape(-1, self.blocks) ** 2).sum(axis=0)
        return float(squares @ (1 / self.shares))

    def deal(self, randomness: Randomness) -> Indices:
        """A random labelling that is as near to the shares as a greedy packing makes it."""
        order = randomness.sample(np.arange(len(self)), len(self))
        # Units of a kind are dealt at once. A few are left mixed, so that restarts differ more.
        if len(self) == len(self.unit_of) or len(self.unit_of) > _MOST_MIXED_ROWS:
            order = order[np.argsort(self.kind_of[order], kind="stable")]
        order = order[np.argsort(-self.sizes[order], kind="stable")]
        by_unit, ends = self.stratum_of[np.argsort(self.unit_of)], self.sizes.cumsum()
        labels, sizes = np.empty(len(self), dtype=np.intp), np.zeros(self.blocks)
        counts = np.zeros((self.stratum_of.max() + 1, self.blocks))
        cuts = np.flatnonzero(np.diff(self.kind_of[order])) + 1
        for run in np.split(
            order, np.union1d(cuts, np.arange(_LONGEST_RUN, len(self), _LONGEST_RUN)).astype(int)
        ):
            size, end = self.sizes[run[0]], ends[run[0]]
            strata, own = np.unique(by_unit[end - size : end], return_counts=True)
            # What each next unit in a block adds to the imbalance. The cheapest places are taken.
            turns = (size**2 + own @ own) * (np.arange(len(run))[:, None] + 0.5)
            costs = (sizes * size + own @ counts[strata] + turns) / self.shares
            labels[run] = np.argsort(costs, axis=None, kind="stable")[: len(run)] % self.blocks
            taken = np.bincount(labels[run], minlength=self.blocks)
            sizes += size * taken
            counts[strata] += own[:, None] * taken
        for empty in np.flatnonzero(sizes == 0):  # Its share rounds to nothing.
            is_spare = np.bincount(labels)[labels[order]] > 1
            labels[order[is_spare][-1]] = empty
        while (levelled := self._levelled(labels)) is not None:
            labels = levelled
        return labels

    def _levelled(self, labels: Indices) -> Indices | None:
        """The labels after a swap that evens out the largest and smallest block, if one does."""
        sizes = self.block_sizes(labels) - len(self.unit_of) * self.shares / self.shares.sum()
        large, small = sizes.argmax(), sizes.argmin()
        ours, theirs = (np.flatnonzero(labels == block) for block in (large, small))
        ours, theirs = (
            at[np.unique(self.sizes[at], return_index=True)[1]] for at in (ours, theirs)
        )
        gap = sizes[large] - sizes[small]
        left = abs(gap - 2 * (self.sizes[ours, None] - self.sizes[theirs]))
        if left.min() >= gap - 1e-6:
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
