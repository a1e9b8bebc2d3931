"""The sum and the minimum of the distances between the picks."""

from dataclasses import replace

import numpy as np

from smisum.core.arrays import Array, Floats, Indices, as_indices
from smisum.core.points import Subset
from smisum.core.tiles import map_rows
from smisum.functions.base import SetFunction, State, Traits
from smisum.functions.ground import FunctionSettings, GroundSet
from smisum.kernels.kernel import Kernel


class SimilarityState(State):
    """The state of a function whose gains depend only on similarities to the members.

    It keeps every item's sum or maximum of them, once that is cheaper than computing a few.
    """

    _known: Floats
    _counted: int

    def __init__(self, kernel: Kernel, *, summed: bool) -> None:
        self._kernel, self._summed = kernel, summed
        self._forget()
        super().__init__()

    def similarities(self, items: Indices) -> Floats:
        kernel, new = self._kernel, self.members[self._counted :]
        fold, combine = (kernel.totals, np.add) if self._summed else (kernel.maxima, np.maximum)
        are_few = 2 * len(items) * len(self.members) < kernel.size * len(new)
        if are_few or items.max(initial=0) >= kernel.size:
            return fold(items, self.members)
        self._known = combine(self._known, fold(np.arange(kernel.size), new))
        self._counted = len(self.members)
        return self._known[items]

    def remove(self, item: int) -> None:
        if item in self.members[: self._counted]:
            if self._summed:
                column = self._kernel.totals(np.arange(self._kernel.size), as_indices([item]))
                self._known, self._counted = self._known - column, self._counted - 1
            else:
                self._forget()
        self.members = self.members[self.members != item]

    def _forget(self) -> None:
        self._known = np.zeros(self._kernel.size)
        self._counted = 0


class DisparitySumSettings(FunctionSettings, frozen=True, tag="disparity_sum"):
    """Picks far apart on average, so mostly extremes: Σ_{a<b} (1 − s_ab)."""

    uses_similarity = True
    rewards_distance = True

    def build(self, ground: GroundSet) -> SetFunction:
        return DisparitySum(ground.kernel(self.name, symmetric=True))


class DisparitySum(SetFunction):
    """The sum of the distances within a set. Its gains rise as the set grows."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self.traits = Traits(kernel.peak <= 1, submodular=False, fills_budget=True, pairwise=True)

    def value(self, items: Indices) -> float:
        similarities = self._kernel.totals(items, items) - self._kernel.diagonal(items)
        return float((len(items) - 1 - similarities).sum() / 2) if len(items) > 1 else 0.0

    def start(self) -> State:
        return _DistancesState(self._kernel, summed=True)

    def restricted(self, subset: Subset) -> SetFunction:
        return DisparitySum(self._kernel.restricted(subset))

    def traits_given(self, items: Indices) -> Traits:
        # A strength can take an outside item's similarities above 1.
        inside = bool((items < self._kernel.size).all())
        return replace(self.traits, monotone=self.traits.monotone and inside)


class _DistancesState(SimilarityState):
    def gains(self, items: Indices) -> Floats:
        return len(self.members) - self.similarities(items)

    def add_together(self, items: Indices) -> float:
        gain = self.gains(items).sum() + DisparitySum(self._kernel).value(items)
        self.add(items)
        return float(gain)

    def losses(self, items: Indices) -> Floats:
        return self.gains(items) - (1 - self._kernel.diagonal(items))


class DisparityMinSettings(FunctionSettings, frozen=True, tag="disparity_min"):
    """No two picks alike, by the farthest-point rule: min_{a≠b} (1 − s_ab)."""

    uses_similarity = True
    rewards_distance = True

    def build(self, ground: GroundSet) -> SetFunction:
        return DisparityMin(ground.kernel(self.name, symmetric=True))


class DisparityMin(SetFunction):
    """The least distance within a set, or 0 if it has no pair."""

    traits = Traits(monotone=False, submodular=False, fills_budget=True)

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel

    def value(self, items: Indices) -> float:
        return _gap(_partners(self._kernel, items, items)[:, 1])

    def start(self) -> State:
        return _PartnersState(self._kernel, summed=False)

    def restricted(self, subset: Subset) -> SetFunction:
        return DisparityMin(self._kernel.restricted(subset))


class _PartnersState(SimilarityState):
    """For each member in order, the nearest other member and the similarity to it."""

    def _clear(self) -> None:
        self._partners: Array = np.zeros((0, 2))

    def gains(self, items: Indices) -> Floats:
        if not len(self.members):
            return np.zeros(len(items))
        nearest = self._partners[:, 1]
        return np.asarray(1 - self.similarities(items).clip(nearest.max()) - _gap(nearest))

    def value(self) -> float:
        return _gap(self._partners[:, 1])

    def losses(self, items: Indices) -> Floats:
        losses, nearest = np.zeros(len(items)), self._partners[:, 1]
        if len(self.members) > 1:
            closest_pair = self.members[nearest.argmax()], self._partners[nearest.argmax(), 0]
            for at in np.flatnonzero(np.isin(items, closest_pair)):
                losses[at] = _gap(nearest) - _gap(self._without(items[at])[:, 1])
        return losses

    def remove(self, item: int) -> None:
        self._partners = self._without(item)
        super().remove(item)

    def _absorb(self, items: Indices) -> None:
        old, offered = self._partners, _partners(self._kernel, self.members, items)
        new = _partners(self._kernel, items, np.concatenate([self.members, items]))
        is_closer = offered[:, 1:] > old[:, 1:]
        kept = np.where(is_closer, offered, old)
        self._partners = np.vstack([kept, new])

    def _without(self, item: int) -> Array:
        others, partners = (x[self.members != item] for x in (self.members, self._partners))
        widowed = partners[:, 0] == item
        partners[widowed] = _partners(self._kernel, others[widowed], others)
        return np.asarray(partners)


def _partners(kernel: Kernel, rows: Indices, items: Indices) -> Array:
    def tile(span: slice) -> Array:
        block = np.where(rows[span, None] == items, -np.inf, kernel.exact(rows[span], items))
        return np.column_stack([items[block.argmax(axis=1)], block.max(axis=1)])

    width = max(len(items) // 8, kernel.pair_cost)
    return map_rows(tile, len(rows), width) if len(rows) else np.zeros((0, 2))


def _gap(nearest: Floats) -> float:
    return float(1 - nearest.max()) if len(nearest) > 1 else 0.0
