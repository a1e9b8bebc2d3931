"""The least distance between two picks, on which greedy is the farthest-point rule."""

import numpy as np

from smisum.compute.arrays import Array, Floats, Indices
from smisum.compute.tiles import map_rows
from smisum.functions.base import SetFunction, State, Traits
from smisum.functions.ground import FunctionSettings, Ground
from smisum.functions.likeness import LikenessState
from smisum.similarity.kernel import Kernel


class DisparityMinSettings(FunctionSettings, frozen=True, tag="disparity_min"):
    """No two picks alike, by the farthest-point rule: min_{a≠b} (1 − s_ab)."""

    uses_similarity = True
    rewards_distance = True

    def build(self, ground: Ground) -> SetFunction:
        return DisparityMin(ground.kernel(self.name, symmetric=True))


class DisparityMin(SetFunction):
    """A set with no pair is worth 0."""

    traits = Traits(monotone=False, submodular=False, fills_budget=True)

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel

    def value(self, items: Indices) -> float:
        return _gap(_partners(self._kernel, items, items)[:, 1])

    def start(self) -> State:
        return _PartnersState(self._kernel, summed=False)


class _PartnersState(LikenessState):
    """Holds, in the members' order, the nearest other member and the similarity to it."""

    def _clear(self) -> None:
        self._partners: Array = np.zeros((0, 2))

    def gains(self, items: Indices) -> Floats:
        if not len(self.members):
            return np.zeros(len(items))
        nearest = self._partners[:, 1]
        return np.asarray(1 - self.likeness(items).clip(nearest.max()) - _gap(nearest))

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
        self._partners = np.vstack([np.where(offered[:, 1:] > old[:, 1:], offered, old), new])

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
