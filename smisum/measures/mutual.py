"""Mutual information with a fixed set.

Conditional mutual information needs nothing of its own: I(·; Q | P) is the mutual information of
the conditioned function (Lemma 3).
"""

from smisum.compute.arrays import Indices
from smisum.functions.base import SetFunction, Traits
from smisum.functions.mixture import Mixture
from smisum.measures.conditional import ConditionalGain


def mutual_information(function: SetFunction, query: Indices, *, disjoint: bool) -> SetFunction:
    """I(·; query), in the fastest form there is. `disjoint` promises no query item is picked."""
    if type(function) is Mixture:
        return function.each(lambda part: mutual_information(part, query, disjoint=disjoint))
    closed = function.closed_information(query)
    return closed or MutualInformation(function, query, disjoint=disjoint)


class MutualInformation(Mixture):
    """I(A; Q) = f(A) − f(A | Q), equation 3."""

    def __init__(self, function: SetFunction, query: Indices, *, disjoint: bool) -> None:
        super().__init__([(1, function), (-1, ConditionalGain(function, query))])
        self._function, self._disjoint = function, disjoint
        self.traits = self._traits_from(function.traits)

    def traits_given(self, items: Indices) -> Traits:
        return self._traits_from(self._function.traits_given(items))

    def _traits_from(self, base: Traits) -> Traits:
        # Submodularity makes every gain non-negative but a query item's own, which is f's gain.
        monotone = base.submodular and (base.monotone or self._disjoint)
        return Traits(
            monotone,
            base.submodular_mi,
            fills_budget=base.fills_budget and not monotone,
            quadratic=base.quadratic,
        )
