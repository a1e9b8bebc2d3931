"""Loading: the files that a spec names are read here, before anything is decided."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from smisum.core.arrays import Indices
from smisum.core.errors import InputError
from smisum.core.tiles import Progress, no_progress
from smisum.data.collection import Collection
from smisum.data.columns import Columns, Roles, folded
from smisum.data.medium import EmbedOptions
from smisum.data.outside import ids_of_outside, read_outside
from smisum.data.reading import read_collection
from smisum.data.source import Source
from smisum.spec.item_sets import Items, Private, Rows
from smisum.spec.schema import Spec
from smisum.spec.terms import Term, parts_of, share
from smisum.tasks.selections import UnknownNameError, listed_rows
from smisum.tasks.sets import LoadedSet, Members, SetLoader

if TYPE_CHECKING:
    from smisum.tasks.worth import WorthModel

type TermPath = tuple[str | int, ...]
"""Where a term stands in a spec: a key, and then a position in each list of parts."""


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """All the data of a job."""

    collection: Collection
    sets: Mapping[str, LoadedSet] = field(default_factory=dict)
    """By their dotted keys in the spec."""
    secret_names: Set[str] = frozenset()
    """The private set's ids and values, folded, which no message may repeat."""
    unknown_name: UnknownNameError | None = None
    """The first misspelt entry of a set. What to suggest for it depends on what privacy bars."""
    term_features: Mapping[TermPath, Collection] | None = None
    """Those of the terms with features or columns of their own. None if they were not read."""
    references: Sequence[Indices] = ()
    written_references: Sequence[str] = ()
    learned: WorthModel | None = None
    words: Collection | None = None
    """Word counts for VROUGE."""
    others: Collection | None = None
    """The second collection of `match`, or that of `against`."""
    notes: Sequence[str] = ()

    def members(self, key: str) -> Members:
        """A set's items; none if the spec lacks the set."""
        return self.sets[key].members if key in self.sets else Members()

    def require_unchanged(self) -> None:
        for collection in filter(None, (self.collection, self.others)):
            collection.require_unchanged()


def load_collection(
    spec: Spec, progress: Progress = no_progress, reserved: Iterable[str] = ()
) -> Collection:
    """The collection that a spec names. `reserved` names more columns that are not features."""
    if spec.features is None:
        raise InputError(
            "features: name a feature file or a folder, as in `smisum select photos -k 10`."
        )
    options = spec.embed_options(progress)
    collection = read_collection(spec.features, spec.column_roles(reserved), spec.metadata, options)
    made_by = collection.provenance and collection.provenance.model
    if spec.model is not None and made_by != spec.model:
        raise InputError(
            f"model: it embeds images, video or text, and {collection.name} holds features that it "
            "did not make. Remove the key, or give the originals."
        )
    own = collection.medium.defaults if collection.medium else {}
    for key, what in ("unit", "text"), ("fps", "a video"):
        if getattr(spec, key) is not None and key not in own:
            raise InputError(f"{key}: it is for {what}, and {collection.name} is not. Remove it.")
    if spec.images is None and collection.files is None:
        return collection
    from smisum.data.images.feature_files import require_current, with_originals

    collection = collection if spec.images is None else with_originals(collection, spec.images)
    require_current(collection)
    return collection


def load_inputs(spec: Spec, collection: Collection, *, needs_objective: bool = True) -> Inputs:
    """The collection, with all else that the spec names; or without what only scoring needs."""
    inputs = _with_sets(spec, collection)
    references = spec.references if needs_objective else None
    others = spec.match.features if spec.match else spec.against
    counts_words = references is not None and references.words is None
    picked, written = (
        _reference_summaries(references.summaries, collection) if references else ([], [])
    )
    return replace(
        inputs,
        collection=collection.loaded if counts_words or _seeks_copies(spec, inputs) else collection,
        term_features=_term_features(spec, collection) if needs_objective else None,
        references=picked,
        written_references=written,
        learned=_learned(spec.learned) if spec.learned and needs_objective else None,
        words=_words(references.words, collection, spec.encoding)
        if references and references.words
        else None,
        others=read_outside(others, collection, spec.column_roles()) if others else None,
    )


def _learned(source: Source) -> WorthModel:
    from smisum.tasks.worth import WorthModel

    return WorthModel.read(source)


def _with_sets(spec: Spec, collection: Collection) -> Inputs:
    sets, secret, unknown = dict[str, LoadedSet](), frozenset[str](), None
    if spec.private is not None:
        sets["private"] = _private_set(spec.private, collection, spec.column_roles())
        secret = _secret_names(spec.private, sets["private"].members, collection)
    loader = SetLoader(collection, spec.column_roles(), secret)
    for key, rows in spec.item_sets().items():
        try:
            if key != "private":
                sets[key] = loader.load(rows, key)
                _require_same_set(key, rows, sets[key].members)
        except UnknownNameError as error:
            unknown = unknown or error
    return Inputs(
        collection=collection,
        sets=sets,
        secret_names=secret,
        unknown_name=unknown,
        notes=loader.notes,
    )


def _private_set(private: Private, collection: Collection, roles: Roles) -> LoadedSet:
    # The copies of an item that cannot be read cannot be found.
    if skipped := collection.skipped:
        among_skipped = SetLoader(skipped, is_private=True).matching_rows
        if len(rows := np.concatenate([among_skipped(part) for part in private.parts])):
            name = skipped.listed_names(rows[:1].tolist())[0]
            raise InputError(f"private: cannot read the {skipped.noun} {name}. Mend or remove it.")
    loaded = SetLoader(collection, roles, is_private=True).load(private, "private")
    # A result of format 1 did not count a value's other spellings.
    is_by_value = private.count is not None and (private.where or private.tags)
    if not is_by_value or private.count != len(SetLoader(collection).matching_rows(private)):
        _require_same_set("private", private, loaded.members)
    return loaded


def _secret_names(private: Private, members: Members, collection: Collection) -> frozenset[str]:
    names = [*collection.failures]
    for part in private.parts:
        names += chain(part.ids or (), part.tags or (), *(part.where or {}).values())
    for items in members.outside:
        names += ids_of_outside(items, collection)
    return frozenset(map(folded, names))


def _require_same_set(key: str, rows: Rows, members: Members) -> None:
    """Refuse a set that is given again for a replay, unless it has the recorded size."""
    if isinstance(rows, Items) and rows.count not in (None, len(members)):
        raise InputError(
            f"{key}: this is not the {key} set that the result was made with. Give that one, or "
            f"add --set {key}.count=null."
        )


def _seeks_copies(spec: Spec, inputs: Inputs) -> bool:
    """Whether resolving the job will look for copies among a medium's items."""
    is_unpicked = spec.query is not None and not spec.query.pick
    has_medium = any(items.medium for items in inputs.members("query").outside)
    return spec.private is not None or (is_unpicked and has_medium)


def _term_features(spec: Spec, collection: Collection) -> dict[TermPath, Collection]:
    found = {}

    def read(term: Term, path: TermPath, parent: Collection) -> None:
        if term.has_own_features:
            found[path] = parent = _own_features(term, parent, spec)
        for at, part in enumerate(parts_of(term.function)):
            read(part, (*path, at), parent)

    read(Term(function=spec.function), ("function",), collection)
    for at, function in enumerate(spec.block_functions):
        read(Term(function=function), ("partition", at), collection)
    if spec.diversity is not None and share(spec.diversity_weight):
        read(spec.diversity, ("diversity",), collection)
    return found


def _own_features(term: Term, parent: Collection, spec: Spec) -> Collection:
    source = term.features or spec.features
    assert source is not None
    if term.features is None and source.is_standard_input:
        raise InputError("columns: a term cannot read standard input again. Use a file.")
    others = {*parent.metadata} - {*(parent.feature_columns or ())}
    seen = spec.replace(columns=term.columns or Columns(), similarity=term.similarity)
    roles = seen.column_roles(others)
    own = read_collection(
        source, roles, None if term.features else spec.metadata, EmbedOptions(fps=spec.fps)
    )
    own.require_same_items(parent, source.key)
    return own


def _words(source: Source, collection: Collection, encoding: str | None) -> Collection:
    counts = read_collection(source, Roles(Columns(kind="embeddings"), encoding=encoding))
    need = "word counts cannot be negative. Mend that row"
    counts.named_features.require(lambda values: values >= 0, need)
    counts.require_same_items(collection, source.key)
    return counts


def _reference_summaries(source: Source, collection: Collection) -> tuple[list[Indices], list[str]]:
    """Those that list items, and those that are written."""
    summaries = source.data if source.data is not None else source.parse_json(source.read_text())
    is_text = collection.passages is not None
    if not _is_list(summaries) or not all(
        _is_list(x) or (is_text and isinstance(x, str) and x.strip()) for x in summaries
    ):
        raise InputError(
            f"{source.name}: give a list of summaries, each a non-empty list of indices or of "
            "ids, such as [[0, 4], [1, 4]]. For text, one may be a string."
        )
    return [
        np.unique(listed_rows(summary, collection, f"{source.name}, summary {at}"))
        for at, summary in enumerate(summaries)
        if not isinstance(summary, str)
    ], [summary for summary in summaries if isinstance(summary, str)]


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray) and len(value) > 0
