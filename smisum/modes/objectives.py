"""The objectives of generic, query-focused and privacy-preserving summarization."""

from dataclasses import dataclass, field

from smisum.compute.arrays import Indices, as_indices
from smisum.compute.tiles import spans
from smisum.errors import InputError
from smisum.functions.base import SetFunction
from smisum.measures import conditional_gain, mutual_information


@dataclass(frozen=True, kw_only=True)
class Focus:
    """The sets that steer a summary. An empty one plays no part."""

    query: Indices = field(default_factory=as_indices)
    private: Indices = field(default_factory=as_indices)
    query_is_picked: bool = True
    """Whether the summary may hold a query item."""


def information(function: SetFunction, focus: Focus) -> SetFunction:
    """I(A; Q | P): f(A) with neither set, I(A; Q) with a query and f(A | P) with a private set."""
    if len(focus.query) and len(focus.private) and function.traits.pairwise:
        raise InputError(
            "mode: with graph_cut, csmimax would ignore the private set, because conditioning "
            "cannot change its mutual information. Use facility_location."
        )
    conditioned = conditional_gain(function, focus.private)
    if not len(focus.query):
        return conditioned
    return mutual_information(conditioned, focus.query, disjoint=not focus.query_is_picked)


def vanishes(objective: SetFunction, candidates: Indices) -> bool:
    """Whether the objective is known to be zero on every set of candidates."""
    traits = objective.traits
    if not traits.monotone:
        return False
    state = objective.start()
    # Almost always the first few candidates settle it.
    for part in [slice(0, 2), *spans(len(candidates), 1024)]:
        if state.gains(candidates[part]).any():
            return False
    # Without submodularity, gains can start at zero and rise later.
    return traits.submodular or objective.value(candidates) <= 0
