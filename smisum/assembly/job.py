"""A spec, loaded: its collection, sets, view and function, with every default settled."""

from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from smisum.assembly.ground import ViewGround
from smisum.assembly.privacy import Privacy
from smisum.assembly.sets import Sets
from smisum.assembly.space import Space
from smisum.assembly.terms import build_function, recorded_columns
from smisum.assembly.view import View
from smisum.collection.collection import Collection
from smisum.compute.arrays import Floats, Indices
from smisum.errors import InputError
from smisum.functions.base import SetFunction
from smisum.functions.concave_over_modular import ConcaveOverModularSettings
from smisum.functions.facility_location import FacilityLocationSettings
from smisum.functions.query_cover import QueryCoverSettings
from smisum.spec.schema import NO_QUALITY, Spec
from smisum.spec.terms import AnyFunction, leaves

_SHARE_WITHOUT_BUDGET = 0.1
# Float32 tiles must hold weighted sums.
_HEAVIEST = 1e15


class Part(NamedTuple):
    """Some rows of the collection, or all; and how many rows each stands for."""

    rows: Indices | None = None
    weights: Floats | None = None


WHOLE = Part()


class Job:
    """`spec` gains its defaults as the parts that need them are built."""

    def __init__(self, spec: Spec, collection: Collection, typical_size: int | None = None) -> None:
        self.spec, self.collection = spec, collection
        self.budget = spec.budget_for(len(collection))
        self.function = spec.function or _default_function(spec, collection)
        self._check_modes()
        self.item_weights = self._item_weights()

        clusters = spec.partition is not None and spec.partition.objective == "cluster"
        plain = Space(len(collection), {})
        view = View(collection, plain, spec.scale, spec.similarity, is_local=clusters)
        self.privacy = Privacy(spec, view)
        self.sets = Sets(spec, view, self.privacy)
        self.notes = [*self.privacy.public_notes(collection), *self.privacy.notes, *self.sets.notes]
        self._asked_size = self.budget or typical_size
        self._typical_size = self._asked_size or self._guess_size()

        self.strengths = self._strengths()
        keys = ["query", "private", "given", *self.named_sets]
        copied = [key for key, strength in self.strengths.items() if strength != 1]
        self.space = Space(len(collection), {key: self.sets.members[key] for key in keys}, copied)
        self.view = view.in_space(self.space)
        if spec.scale == "auto" and self.view.scale == "standard" and self._uses_similarity:
            self.notes.append("The columns have very different spreads, so they were standardized.")
        if self._uses_similarity and (spec.limits or spec.partition) and not (clusters or spec.per):
            self.view.kernel.tiling.expect_many_passes()

    @property
    def named_sets(self) -> list[str]:
        return [f"sets.{name}" for name in self.spec.sets or ()]

    @property
    def has_default_strength(self) -> bool:
        """Whether look-alikes are barred, and neither the mode nor ν was named."""
        spec = self.spec
        is_named = spec.private is None or spec.private.strength or spec.mode or spec.limits
        return self.privacy.has_examples and not is_named

    def expected_size(self) -> int:
        """About how many picks the summary will have."""
        spec, size = self.spec, len(self.sets.pickable)
        sizes = [] if self._asked_size is None else [self._asked_size]
        if spec.cost is not None:
            price = self.collection.numbers(spec.cost.column, "cost").mean()
            sizes.append(round(spec.cost.limit / price) if price > 0 else size)
        for grouping in spec.groups or ():
            count = len(self.collection.codes(grouping.column, "groups")[1])
            sizes += [] if grouping.max is None else [count * grouping.max]
        if not sizes:
            raise InputError("budget: a weight that is a share of the summary needs one. Add -k.")
        return max(1, min(size, *sizes))

    def ground(self, view: View | None = None, part: Part = WHOLE) -> ViewGround:
        return ViewGround(
            view or self.view,
            self.collection,
            self._typical_size,
            self.strengths,
            self.item_weights,
            *part,
        )

    def build_function(self, part: Part = WHOLE) -> SetFunction:
        """f, on the collection or on some of its rows."""
        function, self.function = build_function(self.function, self.ground(part=part), self.spec)
        return function

    def recorded_spec(self) -> dict[str, Any]:
        """The spec that gives this run again, safe to share."""
        spec = replace(
            self.spec,
            mode=self.spec.resolved_mode,
            function=self.function,
            columns=recorded_columns(
                self.collection, self.spec.columns, is_kernel=self.view.is_precomputed
            ),
            scale=self.view.scale,
            similarity=self.view.similarity,
        )
        if spec.private is not None:
            spec = replace(spec, private=replace(spec.private, strength=self.strengths["private"]))
        if spec.diversity is not None:  # The mode is a selecting one.
            spec = replace(spec, quality=spec.quality or NO_QUALITY)
        plain = self.privacy.public_spec(spec, self.sets.members)
        return plain | ({"quality": NO_QUALITY.column} if spec.quality == NO_QUALITY else {})

    @property
    def _uses_similarity(self) -> bool:
        return any(leaf.uses_similarity for leaf in leaves(self.function))

    def _check_modes(self) -> None:
        mode = self.spec.resolved_mode
        blocks = self.spec.partition.functions if self.spec.partition else None
        for leaf in (leaf for each in blocks or [self.function] for leaf in leaves(each)):
            if leaf.modes is not None and mode not in leaf.modes:
                lacks_query = leaf.answers_query and mode in ("generic", "cgmax")
                fix = "Give a query" if lacks_query else "Change one"
                raise InputError(
                    f"function: {leaf.name} works in {' and '.join(leaf.modes)}, and the mode is "
                    f"{mode}. {fix}."
                )

    def _item_weights(self) -> Floats | None:
        if (column := self.spec.item_weight) is None:
            return None
        functions = [self.function, *self.spec.other_functions()]
        if not any(leaf.sums_over_items for each in functions for leaf in leaves(each)):
            raise InputError(
                f"item_weight: {self.function.name} has no sum over the items to weight. Remove "
                "the key, or use facility_location."
            )
        weights = self.collection.numbers(column, "item_weight")
        if len(bad := np.flatnonzero((weights < 0) | (weights > _HEAVIEST))):
            raise InputError(
                f"item_weight: row {bad[0]}, column {column!r} is {weights[bad[0]]:g}. Use 0 to "
                f"{_HEAVIEST:g}."
            )
        if weights.max() < 1 / _HEAVIEST:
            raise InputError(
                f"item_weight: no item counts, as {column!r} is all but 0. Rescale it."
            )
        return weights

    def _guess_size(self) -> int:
        """How large the sets will be that f is asked about, for the defaults that depend on it."""
        size = _SHARE_WITHOUT_BUDGET * len(self.collection)
        if self.spec.partition is not None:
            size = len(self.collection) / self.spec.partition.blocks
        elif self.named_sets:
            size = sum(len(self.sets.members[key]) for key in self.named_sets) / len(
                self.named_sets
            )
        return max(1, round(size))

    def _strengths(self) -> dict[str, float]:
        sets = {"query": self.spec.query, "private": self.spec.private}
        strengths = {
            key: 1.0 if items.strength is None else items.strength
            for key, items in sets.items()
            if items
        }
        for key, strength in strengths.items():
            if strength != 1 and not self._uses_similarity:
                raise InputError(
                    f"{key}.strength: it multiplies similarities, and {self.function.name} uses "
                    "none. Remove the key, or use facility_location."
                )
        if self.has_default_strength:
            strengths["private"] = self._lookalike_strength()
        return strengths

    def _lookalike_strength(self) -> float:
        shape = len(self.sets.members["private"]), len(self.collection), self._typical_size
        parts = [leaf for leaf in leaves(self.function) if leaf.uses_similarity]
        strengths = [leaf.lookalike_strength(*shape) for leaf in parts]
        return min((strength or 1.0 for strength in strengths), default=1.0)


def _default_function(spec: Spec, collection: Collection) -> AnyFunction:
    if collection.features_are_tags:
        return ConcaveOverModularSettings()
    # Naming a mode, or setting SCSK's limits, asks for the papers' formula.
    is_plain_query = spec.query is not None and spec.mode is None and spec.limits is None
    return QueryCoverSettings() if is_plain_query else FacilityLocationSettings()
