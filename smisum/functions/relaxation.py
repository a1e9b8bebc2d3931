"""A modular upper bound on a function, with a dial that can tighten it."""

from typing import Protocol

from smisum.compute.arrays import Floats, Indices
from smisum.similarity.tracking import Estimate


class Relaxation(Protocol):
    """f(S) ≤ offset + Σ_{j∈S} gain_j, for every set S."""

    @property
    def offset(self) -> float: ...

    def estimates(self) -> Estimate | None: ...

    def gains(self, items: Indices) -> Floats: ...

    def slope(self, items: Indices, amounts: Floats) -> Floats:
        """A subgradient, in the dial, of the bound at this fractional set."""

    def moved(self, step: Floats) -> "Relaxation": ...
