"""The way into every task: load a spec's inputs, and resolve them to a frozen job."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from smisum.core.arrays import Array, Floats, Indices, as_indices
from smisum.core.device import computing_on
from smisum.core.errors import InputError, counted
from smisum.core.tiles import Progress, no_progress
from smisum.data.collection import Collection
from smisum.functions.concave_over_modular import ConcaveOverModularSettings
from smisum.functions.facility_location import FacilityLocationSettings, QueryCoverSettings
from smisum.functions.ngram_cover import NgramCoverSettings
from smisum.spec.schema import Spec
from smisum.spec.sections import NO_QUALITY
from smisum.spec.terms import AnyFunction, leaves
from smisum.tasks.building import Builder, Terms
from smisum.tasks.inputs import Inputs, load_collection, load_inputs
from smisum.tasks.privacy import Privacy, public_notes, with_copies
from smisum.tasks.sets import Members
from smisum.tasks.view import View

_SHARE_WITHOUT_BUDGET = 0.1
# Float32 tiles must hold weighted sums.
_HEAVIEST = 1e15


@dataclass(frozen=True, kw_only=True)
class Job:
    """A spec with its data, and with the defaults that the data settles."""

    spec: Spec
    """As it was given, with its medium's defaults."""
    inputs: Inputs
    terms: Terms
    view: View
    privacy: Privacy
    unpickable: Mapping[str, Indices]
    """The rows that may not be picked, by the reason."""
    summary_size: int | None
    """The budget, or else the size of the summary that is being scored."""
    typical_size: int
    """How large the sets are that f is asked about, for the defaults that depend on that."""
    item_weights: Floats | None
    bonuses: Floats | None
    """The factors by which a learned spec has the items' gains count."""
    strengths: Mapping[str, float]
    """η and ν, by the key of their set. An objective may ease a default ν."""

    @property
    def collection(self) -> Collection:
        return self.inputs.collection

    @property
    def budget(self) -> int | None:
        return self.spec.budget_for(len(self.collection))

    @property
    def function(self) -> AnyFunction:
        return self.terms.function

    @property
    def builder(self) -> Builder:
        return Builder(
            collection=self.collection,
            typical_size=self.typical_size,
            item_weights=self.item_weights,
            is_barred=self.privacy.is_barred if self.privacy.is_active else None,
            strengths=self.strengths,
            view=self.view,
            term_views=self.terms.views,
        )

    @cached_property
    def pickable(self) -> Indices:
        return np.delete(
            np.arange(len(self.collection)), np.concatenate([*self.unpickable.values()])
        )

    @cached_property
    def flaws(self) -> Array | None:
        """For each item of a medium that smisum embedded: 0, `FLAWED` or `BLANK`."""
        medium = self.collection.medium
        is_own = self.spec.images is None or self.collection.provenance is not None
        return medium.flaws() if medium and is_own and self.spec.quality != NO_QUALITY else None

    @property
    def notes(self) -> list[str]:
        is_news = self.spec.scale == "auto" and self.view.scale == "standard"
        standardized = "The columns have very different spreads, so they were standardized."
        return [
            *public_notes(self.collection, has_private=self.privacy.is_active),
            *self.privacy.notes,
            *self.set_notes,
            *([standardized] if is_news and _uses_similarity(self.function) else []),
        ]

    @property
    def set_notes(self) -> list[str]:
        """The notes about sets other than the private one. They can name files and entries."""
        return [
            f"{key}: {note}"
            for key, loaded in self.inputs.sets.items()
            for items in loaded.members.outside
            if key != "private" and items.has_made_up_ids and items.source and items.source.paths
            for note in public_notes(items, has_private=self.privacy.is_active)
        ] + [*self.inputs.notes]

    def recorded_spec(self, **settled: Any) -> dict[str, Any]:
        """The spec that gives this run again, safe to share, with the keys that a task settled."""
        spec, view = self.spec, self.view
        resolved = {
            "mode": spec.resolved_mode,
            "function": self.function,
            "columns": view.recorded_columns(spec.columns),
            "scale": view.scale,
            "similarity": view.settings,
            "private": spec.private and spec.private.replace(strength=self.strengths["private"]),
        }
        spec = spec.replace(**resolved | settled)
        plain = self.privacy.public_spec(spec)
        is_word = spec.quality is not None and spec.quality_column is None
        return plain | ({"quality": plain["quality"]["column"]} if is_word else {})

    def require_feasible(self) -> None:
        """Refuse sets that contradict each other or the budget, or that leave nothing to pick."""
        included = self.inputs.members("include").inside
        for reason, rows in self.unpickable.items():
            if clashes := int(np.isin(included, rows).sum()):
                raise InputError(
                    f"include: it holds {counted(clashes, 'item')} that cannot be picked, being "
                    f"{reason}. Remove the conflict."
                )
        if self.budget is not None and len(included) > self.budget:
            raise InputError(
                f"include: its {len(included):,} items do not fit a budget of {self.budget:,}. "
                "Raise the budget, or move them to given."
            )
        initial = self.inputs.members("initial").inside
        if self.spec.initial and not np.isin(initial, self.pickable).any():
            raise InputError("initial: none of its items can be picked. Remove the key.")
        if not len(self.pickable):
            reasons = ", or ".join(reason for reason, rows in self.unpickable.items() if len(rows))
            raise InputError(
                f"Nothing is left to pick: every item is {reasons}. Narrow those sets."
            )


@contextmanager
def open_job(
    spec: Spec,
    progress: Progress = no_progress,
    *,
    collection: Collection | None = None,
    summary_size: int | None = None,
    needs_objective: bool = True,
) -> Iterator[Job]:
    """A spec's job, on its device and threads. On leaving, its files must be as they were.

    Runs that share a `collection` pass it in. `summary_size` stands in for a missing budget.
    A task that only shows given picks reads fewer files without `needs_objective`.
    """
    with computing_on(spec.device):
        collection = collection or load_collection(spec, progress)
        if spec.has_python_sets:
            from smisum.tasks.python_sets import with_sets_spelled_out

            spec = with_sets_spelled_out(spec, collection)
        inputs = load_inputs(spec, collection, needs_objective=needs_objective)
        yield resolve(spec, inputs, summary_size)
    inputs.require_unchanged()


def resolve(spec: Spec, inputs: Inputs, summary_size: int | None = None) -> Job:
    """The job of a spec and its inputs. It reads no file and changes neither."""
    collection = inputs.collection
    function = spec.function or _default_function(spec, collection)
    _require_fitting_mode(spec, function)
    spec = _with_medium_defaults(spec, function, collection)
    item_weights = _item_weights(spec, function, collection)

    is_clustering = spec.partition is not None and spec.partition.objective == "cluster"
    view = View.of(collection, spec.scale, spec.similarity, is_local=is_clustering)
    privacy = Privacy.of(spec.private, inputs, view)
    if inputs.unknown_name is not None:
        raise inputs.unknown_name.with_suggestion(privacy.is_barred)

    summary_size = spec.budget_for(len(collection)) or summary_size
    typical_size = summary_size or _guessed_size(spec, inputs)
    strengths = _strengths(spec, function, inputs, typical_size)
    sets = {key: inputs.members(key) for key in ("query", "private", "given", *spec.named_sets)}
    copied = [key for key, strength in strengths.items() if strength != 1]
    is_iterative = bool(spec.limits or spec.partition) and not (is_clustering or spec.per)
    steered = replace(view.with_sets(sets, copied), expects_many_passes=is_iterative)
    return Job(
        spec=spec,
        inputs=inputs,
        terms=Terms.of(spec, function, inputs, steered),
        view=steered,
        privacy=privacy,
        unpickable=_unpickable(spec, inputs, privacy, view),
        summary_size=summary_size,
        typical_size=typical_size,
        item_weights=item_weights,
        bonuses=inputs.learned.bonuses(view, has_query=bool(spec.query))
        if inputs.learned
        else None,
        strengths=strengths,
    )


def _default_function(spec: Spec, collection: Collection) -> AnyFunction:
    if collection.features_are_tags:
        return ConcaveOverModularSettings()
    # Naming a mode, or setting SCSK's limits, asks for the papers' formula.
    is_plain_query = spec.query is not None and spec.mode is None and spec.limits is None
    if is_plain_query:
        return QueryCoverSettings()
    has_method = spec.model or spec.similarity or spec.item_weight or spec.query
    is_summary = spec.words is not None and collection.passages is not None and not has_method
    return NgramCoverSettings() if is_summary else FacilityLocationSettings()


def _with_medium_defaults(spec: Spec, function: AnyFunction, collection: Collection) -> Spec:
    medium, is_selecting = collection.medium, spec.resolved_mode not in ("partition", "centroid")
    defaults: dict[str, Any] = {"order": "gain"} | (medium.defaults if medium else {})
    if not is_selecting or spec.sets is not None or spec.kernel or spec.match:
        defaults["order"] = "gain"
    elif medium and spec.quality != NO_QUALITY and _sums_over_items(spec, function):
        defaults["item_weight"] = medium.weight_column
    return spec.replace(**{key: x for key, x in defaults.items() if getattr(spec, key) is None})


def _sums_over_items(spec: Spec, function: AnyFunction) -> bool:
    return any(leaf.sums_over_items for leaf in (*leaves(function), *spec.functions))


def _uses_similarity(function: AnyFunction) -> bool:
    return any(leaf.uses_similarity for leaf in leaves(function))


def _require_fitting_mode(spec: Spec, function: AnyFunction) -> None:
    mode = spec.resolved_mode
    for leaf in (leaf for each in spec.block_functions or [function] for leaf in leaves(each)):
        if leaf.modes is not None and mode not in leaf.modes:
            listed = " and ".join(filter(None, [", ".join(leaf.modes[:-1]), leaf.modes[-1]]))
            advice = "Change one"
            if leaf.answers_query and mode in ("generic", "cgmax"):
                advice = "Give a query"
            elif spec.query is not None and "smimax" not in leaf.modes:
                advice = "Remove the query, or use another function"
            raise InputError(
                f"function: {leaf.name} works in {listed}, and the mode is {mode}. {advice}."
            )


def _item_weights(spec: Spec, function: AnyFunction, collection: Collection) -> Floats | None:
    if (column := spec.item_weight) is None or column == "none":
        return None
    if not _sums_over_items(spec, function):
        raise InputError(
            f"item_weight: {function.name} has no sum over the items to weight. Remove the key, "
            "or use facility_location."
        )
    weights = collection.numbers(column, "item_weight")
    if len(bad := np.flatnonzero((weights < 0) | (weights > _HEAVIEST))):
        raise InputError(
            f"item_weight: row {bad[0]}, column {column!r} is {weights[bad[0]]:g}. Use 0 to "
            f"{_HEAVIEST:g}."
        )
    if weights.max() < 1 / _HEAVIEST:
        raise InputError(f"item_weight: no item counts, as {column!r} is all but 0. Rescale it.")
    return weights


def _guessed_size(spec: Spec, inputs: Inputs) -> int:
    size = _SHARE_WITHOUT_BUDGET * len(inputs.collection)
    if spec.words is not None and (passages := inputs.collection.passages) is not None:
        size = spec.words / max(1, passages.word_counts().mean())
    elif spec.partition is not None:
        size = len(inputs.collection) / spec.partition.count
    elif keys := spec.named_sets:
        size = sum(len(inputs.members(key)) for key in keys) / len(keys)
    return max(1, round(size))


def _strengths(spec: Spec, function: AnyFunction, inputs: Inputs, size: int) -> dict[str, float]:
    sets = {"query": spec.query, "private": spec.private}
    strengths = {key: 1.0 if x.strength is None else x.strength for key, x in sets.items() if x}
    for key, strength in strengths.items():
        if strength != 1 and not _uses_similarity(function):
            raise InputError(
                f"{key}.strength: it multiplies similarities, and {function.name} uses none. "
                "Remove the key, or use facility_location."
            )
    if spec.has_default_strength:
        shape = len(inputs.members("private")), len(inputs.collection), size
        each = (x.lookalike_strength(*shape) or 1.0 for x in leaves(function) if x.uses_similarity)
        strengths["private"] = min(each, default=1.0)
    return strengths


def _unpickable(spec: Spec, inputs: Inputs, privacy: Privacy, view: View) -> dict[str, Indices]:
    rows = {
        "private, or a copy of a private item": np.flatnonzero(privacy.is_private),
        "a look-alike of one": np.flatnonzero(privacy.is_lookalike),
        "in exclude": inputs.members("exclude").inside,
        "in given": inputs.members("given").inside,
    }
    if spec.query is not None and not spec.query.pick:
        query = inputs.members("query")
        # A file from outside may be one of the collection's own, or a copy of one.
        files = Members(as_indices(), tuple(x for x in query.outside if x.medium), query.same_files)
        copies = [with_copies(files, view)] if len(files) else []
        rows["in a query with pick: false"] = np.concatenate([query.inside, *copies])
    return rows
