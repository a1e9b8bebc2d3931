"""A spec, loaded: its collection, sets and objective, with every default settled."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from smisum.assembly.sets import Sets
from smisum.assembly.space import Space
from smisum.assembly.terms import build_function, build_term, recorded_columns
from smisum.assembly.view import View, ViewGround
from smisum.collection.collection import Collection
from smisum.collection.columns import Roles
from smisum.collection.read import read_collection
from smisum.errors import InputError
from smisum.functions.base import SetFunction
from smisum.functions.concave_over_modular import ConcaveOverModularSettings
from smisum.functions.facility_location import FacilityLocationSettings
from smisum.functions.mixture import Mixture
from smisum.measures import conditional_gain
from smisum.modes.objectives import Focus, information, vanishes
from smisum.spec.load import to_plain
from smisum.spec.schema import AnyFunction, Spec, leaves

_STRENGTH_RETREATS = 6


def read_items(spec: Spec) -> Collection:
    if spec.features is None:
        raise InputError("features: name a feature file, as in `smisum select photos.npy -k 10`.")
    return read_collection(spec.features, _roles(spec), spec.metadata)


class Job:
    def __init__(self, spec: Spec, collection: Collection, budget: int) -> None:
        self.collection, self.budget = collection, budget
        self.sets = Sets(spec, collection, _roles(spec))
        self.spec = spec = self.sets.spec
        self.notes = [*collection.notes, *self.sets.notes]
        self.function = spec.function or _default_function(collection)
        self.strengths = self._strengths()
        steering = {key: self.sets.members[key] for key in ("query", "private", "given")}
        copied = [key for key, strength in self.strengths.items() if strength != 1]
        self.space = Space(len(collection), steering, copied)
        self.view = View(collection, self.space, spec.scale, spec.similarity)
        if spec.scale == "auto" and self.view.scale == "standard" and self._uses_similarity:
            self.notes.append("The columns have very different spreads, so they were standardized.")
        self._measure = self._build_measure()
        self.is_blind = vanishes(self._measure, self.sets.pickable)
        """Whether the mode's own term, apart from diversity, is zero on every summary."""
        self._ease_default_strength()
        self.objective = self._build_objective()

    def recorded_spec(self) -> dict[str, Any]:
        """The spec that gives this run again, safe to share."""
        completed = replace(
            self.spec,
            mode=self.spec.inferred_mode,
            function=self.function,
            columns=recorded_columns(self.view, self.spec.columns),
            scale=self.view.scale,
            similarity=self.view.similarity,
        )
        plain = to_plain(completed)
        if self.spec.private is not None:
            plain["private"] = {
                "count": len(self.sets.members["private"]),
                "digest": self.sets.digest,
                "strength": self.strengths["private"],
            }
        return plain

    @property
    def _uses_similarity(self) -> bool:
        return any(leaf.uses_similarity for leaf in leaves(self.function))

    @property
    def _wants_lookalikes_out(self) -> bool:
        """Whether the private set is a few examples, and neither the mode nor ν was named."""
        private = self.spec.private
        if private is None or self.spec.mode is not None or private.strength is not None:
            return False
        return private.where is None and private.tags is None

    def _strengths(self) -> dict[str, float]:
        sets = {"query": self.spec.query, "private": self.spec.private}
        strengths = {key: items.strength or 1.0 for key, items in sets.items() if items}
        for key, strength in strengths.items():
            if strength != 1 and not self._uses_similarity:
                raise InputError(
                    f"{key}.strength: it multiplies similarities, and {self.function.name} uses "
                    "none. Remove the key, or use facility_location."
                )
        if self._wants_lookalikes_out:
            strengths["private"] = self._lookalike_strength()
        return strengths

    def _lookalike_strength(self) -> float:
        shape = len(self.sets.members["private"]), len(self.collection), self.budget
        parts = [leaf for leaf in leaves(self.function) if leaf.uses_similarity]
        strengths = [leaf.lookalike_strength(*shape) for leaf in parts]
        if strengths and None not in strengths:
            return min(filter(None, strengths))
        self.notes.append(
            f"{self.function.name} keeps out the private items and their copies, but it only "
            "discourages look-alikes. facility_location keeps those out too."
        )
        return 1.0

    def _ground(self, view: View) -> ViewGround:
        return ViewGround(view, self.collection, len(self.collection), self.budget, self.strengths)

    def _build_measure(self) -> SetFunction:
        function, self.function = build_function(self.function, self._ground(self.view), self.spec)
        query = self.space.indices["query"]
        focus = Focus(
            query=query,
            private=self.space.indices["private"],
            query_is_picked=bool(np.isin(query, self.sets.pickable).any()),
        )
        return information(function, focus)

    def _ease_default_strength(self) -> None:
        """Where all items are alike, the default ν makes every one of them a look-alike."""
        if not (self._wants_lookalikes_out and self.is_blind and self.strengths["private"] > 1):
            return
        for _ in range(_STRENGTH_RETREATS):
            self.strengths["private"] = (1 + self.strengths["private"]) / 2
            self._measure = self._build_measure()
            self.is_blind = vanishes(self._measure, self.sets.pickable)
            if not self.is_blind:
                break
        self.notes.append(
            "Every item resembles the private set, so private.strength was eased to "
            f"{self.strengths['private']:g}. scale: center would tell the items apart better."
        )

    def _build_objective(self) -> SetFunction:
        measure = conditional_gain(self._measure, self.space.indices["given"])
        diversity = self.spec.diversity
        if diversity.weight == 0:
            return measure
        view = self.view
        if self.space.appended.keys() - {"given"}:
            # g sees neither the query nor the private set, so it needs no features for them.
            space = Space(len(self.collection), {"given": self.sets.members["given"]}, copied=())
            view = View(self.collection, space, view.scale, view.similarity)
        term = replace(diversity, function=diversity.function or self.function)
        function, term = build_term(term, self._ground(view), self.spec)
        self.spec = replace(self.spec, diversity=term)
        function = conditional_gain(function, view.space.indices["given"])
        return Mixture([(1, measure), (diversity.weight, function)])


def _roles(spec: Spec) -> Roles:
    return Roles(spec.columns, tuple(spec.metadata_columns()))


def _default_function(collection: Collection) -> AnyFunction:
    return (
        ConcaveOverModularSettings() if collection.features_are_tags else FacilityLocationSettings()
    )
