"""The objective of each selecting mode, from f and the query, private and given sets.

An empty set plays no part. `disjoint` promises that no query item is picked.
"""

from smisum.core.arrays import Indices
from smisum.core.errors import InputError
from smisum.core.tiles import spans
from smisum.functions.base import SetFunction
from smisum.functions.ground import IndexSpace
from smisum.functions.measures import ComplementInformation, conditional_gain, mutual_information
from smisum.functions.mixture import Mixture


def information(function: SetFunction, space: IndexSpace, *, disjoint: bool) -> SetFunction:
    """I(A; Q | P): f(A) with neither set, I(A; Q) with a query and f(A | P) with a private set."""
    if len(space["query"]) and len(space["private"]) and function.traits.pairwise:
        raise InputError(
            "mode: with graph_cut or disparity_sum, csmimax would ignore the private set, because "
            "conditioning cannot change their mutual information. Use facility_location, or "
            "nsmimax."
        )
    measure = _away_from_private(function, space)
    if len(space["query"]):
        measure = _about_query(measure, space, disjoint=disjoint)
    return conditional_gain(measure, space["given"])


def private_gain(function: SetFunction, space: IndexSpace) -> SetFunction:
    """f(A | P), after the given items and whatever the query."""
    return conditional_gain(_away_from_private(function, space), space["given"])


def complement(function: SetFunction, space: IndexSpace) -> SetFunction:
    """I(A; V∖A)."""
    return ComplementInformation(function, space.size, space["given"])


def avoidance(
    function: SetFunction, space: IndexSpace, *, disjoint: bool, plus_function: bool
) -> SetFunction:
    """I(A; Q) − I(A; P), equations 54 and 57.

    `plus_function` adds f(A), which turns the difference f − I(·; P) into the submodular f(· | P).
    """
    if plus_function:
        parts = [(1.0, conditional_gain(function, space["private"]))]
    else:
        parts = [(-1.0, leak(function, space))]
    if len(space["query"]):
        parts.append((1.0, _about_query(function, space, disjoint=disjoint)))
    return conditional_gain(Mixture(parts), space["given"])


def irrelevance(function: SetFunction, space: IndexSpace) -> SetFunction:
    """f(A | Q), which SCSK's query limit bounds (equation 53)."""
    return conditional_gain(function, space["query"])


def leak(function: SetFunction, space: IndexSpace) -> SetFunction:
    """I(A; P), which SCSK's privacy limit bounds (equation 56)."""
    return mutual_information(function, space["private"], disjoint=True)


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


def _away_from_private(function: SetFunction, space: IndexSpace) -> SetFunction:
    def away(term: SetFunction) -> SetFunction:
        # A function that answers the query has taken the private set into account as well.
        is_settled = term.traits.holds_private or term.traits.answers_query
        return term if is_settled else conditional_gain(term, space["private"])

    return function.map_terms(away)


def _about_query(function: SetFunction, space: IndexSpace, *, disjoint: bool) -> SetFunction:
    query = space["query"]
    return function.map_terms(
        lambda f: f if f.traits.answers_query else mutual_information(f, query, disjoint=disjoint)
    )
