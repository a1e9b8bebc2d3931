"""The sum of the distances between the picks."""

from dataclasses import replace

from smisum.compute.arrays import Floats, Indices
from smisum.functions.base import SetFunction, State, Traits
from smisum.functions.ground import FunctionSettings, Ground
from smisum.functions.likeness import LikenessState
from smisum.similarity.kernel import Kernel


class DisparitySumSettings(FunctionSettings, frozen=True, tag="disparity_sum"):
    """Picks far apart on average, so mostly extremes: Σ_{a<b} (1 − s_ab)."""

    uses_similarity = True
    rewards_distance = True

    def build(self, ground: Ground) -> SetFunction:
        return DisparitySum(ground.kernel(self.name, symmetric=True))


class DisparitySum(SetFunction):
    """Its gains rise as the set grows: it is supermodular."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self.traits = Traits(kernel.peak <= 1, submodular=False, fills_budget=True, pairwise=True)

    def value(self, items: Indices) -> float:
        likeness = self._kernel.totals(items, items) - self._kernel.diagonal(items)
        return float((len(items) - 1 - likeness).sum() / 2) if len(items) > 1 else 0.0

    def start(self) -> State:
        return _DistancesState(self._kernel, summed=True)

    def traits_given(self, items: Indices) -> Traits:
        # A strength can take an outside item's similarities above 1.
        inside = bool((items < self._kernel.size).all())
        return replace(self.traits, monotone=self.traits.monotone and inside)


class _DistancesState(LikenessState):
    def gains(self, items: Indices) -> Floats:
        return len(self.members) - self.likeness(items)

    def add_together(self, items: Indices) -> float:
        gain = self.gains(items).sum() + DisparitySum(self._kernel).value(items)
        self.add(items)
        return float(gain)

    def losses(self, items: Indices) -> Floats:
        return self.gains(items) - (1 - self._kernel.diagonal(items))
