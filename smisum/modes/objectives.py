"""The objective of each selecting mode."""

from dataclasses import dataclass, field, replace

from smisum.compute.arrays import Indices, as_indices
from smisum.compute.tiles import spans
from smisum.errors import InputError
from smisum.functions.base import SetFunction
from smisum.functions.mixture import Mixture
from smisum.measures.complement import ComplementInformation
from smisum.measures.conditional import conditional_gain
from smisum.measures.mutual import mutual_information


@dataclass(frozen=True, kw_only=True)
class Focus:
    """The sets that steer a summary of a collection of `size` items. An empty one plays no part."""

    size: int
    query: Indices = field(default_factory=as_indices)
    private: Indices = field(default_factory=as_indices)
    given: Indices = field(default_factory=as_indices)
    query_is_picked: bool = True
    """Whether the summary may hold a query item."""

    def without_query(self) -> "Focus":
        return replace(self, query=as_indices())


def information(function: SetFunction, focus: Focus) -> SetFunction:
    """I(A; Q | P): f(A) with neither set, I(A; Q) with a query and f(A | P) with a private set."""
    if len(focus.query) and len(focus.private) and function.traits.pairwise:
        raise InputError(
            "mode: with graph_cut or disparity_sum, csmimax would ignore the private set, because "
            "conditioning cannot change their mutual information. Use facility_location, or "
            "nsmimax."
        )
    measure = _away_from_private(function, focus)
    if len(focus.query):
        measure = _about_query(measure, focus)
    return conditional_gain(measure, focus.given)


def _away_from_private(function: SetFunction, focus: Focus) -> SetFunction:
    if type(function) is Mixture:
        return function.each(lambda part: _away_from_private(part, focus))
    # A function that answers the query has taken the private set into account as well.
    return function if function.traits.answers_query else conditional_gain(function, focus.private)


def _about_query(function: SetFunction, focus: Focus) -> SetFunction:
    if type(function) is Mixture:
        return function.each(lambda part: _about_query(part, focus))
    if function.traits.answers_query:
        return function
    return mutual_information(function, focus.query, disjoint=not focus.query_is_picked)


def complement(function: SetFunction, focus: Focus) -> SetFunction:
    return ComplementInformation(function, focus.size, focus.given)


def avoidance(function: SetFunction, focus: Focus, *, plus_function: bool) -> SetFunction:
    """I(A; Q) − I(A; P), equations 54 and 57.

    `plus_function` adds f(A), which turns the difference f − I(·; P) into the submodular f(· | P).
    """
    if plus_function:
        parts = [(1.0, conditional_gain(function, focus.private))]
    else:
        parts = [(-1.0, leak(function, focus))]
    if len(focus.query):
        parts.append((1.0, _about_query(function, focus)))
    return conditional_gain(Mixture(parts), focus.given)


def irrelevance(function: SetFunction, focus: Focus) -> SetFunction:
    """f(A | Q), which SCSK's query limit bounds (equation 53)."""
    return conditional_gain(function, focus.query)


def leak(function: SetFunction, focus: Focus) -> SetFunction:
    """I(A; P), which SCSK's privacy limit bounds (equation 56)."""
    return mutual_information(function, focus.private, disjoint=True)


def vanishes(objective: SetFunction, candidates: Indices) -> bool:
    """Whether the objective is known to be zero on every set of candidates."""
    traits = objective.traits
    if not (traits.monotone or (traits.nonnegative and traits.submodular)):
        return False
    state = objective.start()
    # Almost always the first few candidates settle it.
    for part in [slice(0, 2), *spans(len(candidates), 1024)]:
        if state.gains(candidates[part]).any():
            return False
    # Without submodularity, gains can start at zero and rise later.
    return traits.submodular or all(objective.value(candidates[:n]) <= 0 for n in (64, None))
