"""Facility location over the part of the collection that is like a query."""

from dataclasses import replace

from smisum.functions.base import SetFunction
from smisum.functions.facility_location import FacilityLocationSettings, facility_location
from smisum.functions.ground import FunctionSettings, Ground


class QueryCoverSettings(FunctionSettings, frozen=True, tag="query_cover"):
    """A varied summary of what is like the query: Σ_i r_i max_a s_ia, with r a row's relevance."""

    uses_similarity = True
    sums_over_items = True
    answers_query = True
    modes = ("smimax", "csmimax")

    def build(self, ground: Ground) -> SetFunction:
        kernel = ground.kernel(self.name)
        relevant = kernel.weighted(kernel.weights * ground.relevance(self.name))
        function = facility_location(relevant).closed_conditional(ground.private)
        function.traits = replace(function.traits, answers_query=True)
        return function

    def lookalike_strength(self, examples: int, size: int, budget: int) -> float:
        return FacilityLocationSettings().lookalike_strength(examples, size, budget)
