"""Lists of items, by index or by id: in a spec, in a file, or in an earlier result."""

import csv
import io
import re
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from smisum.core import arrays
from smisum.core.arrays import Indices, Mask, as_indices
from smisum.core.errors import InputError, counted, suggest
from smisum.data.collection import Collection
from smisum.data.columns import Roles, folded
from smisum.data.file_formats import format_suffix
from smisum.data.folders import identity
from smisum.data.outside import read_outside
from smisum.data.reading import read_collection, read_without_features
from smisum.data.source import IN_MEMORY, STANDARD_INPUT, Source
from smisum.spec.item_sets import Items, flat_entries, is_mask
from smisum.spec.load import load_spec
from smisum.spec.migration import migrated_spec
from smisum.tasks.results import Duplicates, Result

# An id such as {3F2504E0-4F89} starts with a brace too.
_JSON_OBJECT = re.compile(r'\s*\{\s*["}]')
_READING_KEYS = (
    "features",
    "metadata",
    "model",
    "columns",
    "encoding",
    "unit",
    "fps",
    "similarity",
)


MOST_NAMES_TO_SUGGEST = 20_000


class UnknownNameError(InputError):
    """An entry that names no item. It suggests no name by itself, as any may be private."""

    def __init__(
        self,
        problem: str,
        name: str,
        known: Mapping[str, int | Indices],
        otherwise: str = "Check its spelling.",
    ) -> None:
        """Keep the rows of each `known` name, for `with_suggestion`."""
        super().__init__(f"{problem} {otherwise}")
        self._problem, self._name, self._known, self._otherwise = problem, name, known, otherwise

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return InputError, (str(self),)  # Another process gets none of the names.

    def prefixed(self, context: str) -> UnknownNameError:
        problem = f"{context} {self._problem}"
        return UnknownNameError(problem, self._name, self._known, self._otherwise)

    def with_suggestion(self, is_barred: Mask) -> InputError:
        public = (name for name, rows in self._known.items() if not is_barred[rows].all())
        return InputError(f"{self._problem} {suggest(self._name, public, self._otherwise)}")


@dataclass(frozen=True)
class Selection:
    """Picks that were made earlier or elsewhere."""

    name: str
    entries: list[Any]
    """Indices, ids or a mask, or lines of text that could be indices or ids."""
    ids: list[str] | None = None
    """A result's ids, which are trusted over its indices."""
    spec: Mapping[str, Any] = field(default_factory=dict)
    blocks: list[list[Any]] | None = None
    are_lines: bool = False
    result: Mapping[str, Any] = field(default_factory=dict)
    """The whole result, if it is one."""
    given: list[dict[str, Any]] = field(default_factory=list)
    """The sets that a result was given, as a spec would write them."""
    data: Any = None
    """The object from Python that listed the entries."""

    @property
    def size(self) -> int:
        return int(sum(self.entries)) if is_mask(self.entries) else len(self.entries)

    def require_same_rows(self, collection: Collection) -> None:
        """Refuse a result's row numbers if its own feature file has other rows there."""
        is_by_number = self.ids is None or collection.ids is None
        if not (is_by_number and self.entries and self.spec.get("features")):
            return
        try:
            spec = load_spec({key: self.spec.get(key) for key in _READING_KEYS})
            if spec.features is None or not _is_another_file(spec.features, collection.source):
                return
            roles = spec.column_roles()
            own = read_collection(spec.features, roles, spec.metadata, spec.embed_options())
            rows = listed_rows(self.entries, own, self.name)
        except InputError:  # The file is gone or has changed, so it says nothing.
            return
        if rows.max() >= len(collection) or not _are_alike(own, collection, rows, roles):
            raise InputError(
                f"{self.name}: its row numbers are those of {own.name}, and {collection.name} has "
                "other rows there. Give both files ids, or list the indices in a plain file."
            )

    def rows(self, collection: Collection, secret: Container[str] = ()) -> Indices:
        if self.blocks is not None:
            raise InputError(f"{self.name}: this is a partition, not a list of picks.")
        _require_positions(self.data, collection, self.name)
        entries = self.entries
        if self.ids is not None and collection.ids is not None:
            # A CSV result puts an apostrophe before what would be a formula.
            entries = [
                name if name in collection.row_of_id else name.removeprefix("'")
                for name in self.ids
            ]
        elif self.are_lines and collection.ids is None:
            entries = [_index(line) for line in entries]
        elif self.are_lines:
            entries = [
                line.strip() if collection.row_of(line) is None else line for line in entries
            ]
        rows = listed_rows(entries, collection, self.name, secret)
        _, firsts = np.unique(rows, return_index=True)
        if len(firsts) < len(rows):
            repeat = np.delete(np.arange(len(rows)), firsts)[0]
            raise InputError(f"{self.name}: entry {repeat + 1} repeats an earlier one. Remove it.")
        return rows


def read_selection(source: Source) -> Selection:
    content = source.data
    if content is None and format_suffix(source.name) in (".npz", ".parquet"):
        return _from_subset(source)
    if content is None:
        text = source.read_text()
        if not (_JSON_OBJECT.match(text) or source.name.lower().endswith(".json")):
            return _from_text(text, source.name)
        content = source.parse_json(text)
    content = content.to_dict() if isinstance(content, Result | Duplicates) else content
    match content:
        case {"blocks": list(blocks), "spec": dict()} if all(type(b) is list for b in blocks):
            return Selection(source.name, [], spec=migrated_spec(content), blocks=blocks)
        case {"indices": list(indices), "ids": list() | None as ids, "spec": dict()}:
            spec, ranks = migrated_spec(content), content.get("ranks")
            if isinstance(ranks, list) and len(ranks) == len(indices) == len(ids or indices):
                order = np.argsort(ranks)  # Some functions depend on the order of picking.
                indices, ids = [indices[at] for at in order], ids and [ids[at] for at in order]
            return Selection(
                source.name, indices, ids, spec, result=content, given=_given(content, spec)
            )
        case {"keep": list(indices), "ids": list() | None as ids, "spec": dict(spec)}:
            return Selection(source.name, indices, ids, {x: spec.get(x) for x in _READING_KEYS})
        case {"indices": [*entries]} | {"ids": [*entries]}:
            return Selection(source.name, entries)
    is_listed = isinstance(content, Iterable) and getattr(content, "ndim", 1) > 0
    if is_listed and not isinstance(content, Mapping):
        return Selection(source.name, flat_entries(content) or list(content), data=content)
    raise InputError(f"{source.name}: give a result of `smisum select`, or one id a line.")


def listed_rows(
    entries: Any, collection: Collection, place: str, secret: Container[str] = ()
) -> Indices:
    """The rows of a mask, or of a list whose entries are all indices or all ids."""
    if is_mask(entries):
        if len(entries) != len(collection):
            raise InputError(
                f"{place}: the mask's length is {len(entries):,}, and {collection.name} has "
                f"{counted(len(collection), 'item')}. Give True or False for each item."
            )
        return np.flatnonzero(entries)
    if all(isinstance(entry, Integral) and not isinstance(entry, bool) for entry in entries):
        return rows_at(entries, collection, place)
    if all(isinstance(entry, str) for entry in entries):
        return rows_named(list(entries), collection, place, secret)
    if any(isinstance(entry, bool | np.bool_) for entry in entries):
        raise InputError(f"{place}: a mask holds only True and False. Fill in its other entries.")
    raise InputError(f"{place}: list either indices (whole numbers) or ids (text).")


def rows_at(indices: Sequence[int], collection: Collection, place: str) -> Indices:
    for index in indices:
        if not 0 <= index < len(collection):
            unit = collection.passages and collection.passages.unit
            raise InputError(
                f"{place}: there is no row {index}. {collection.name} has "
                f"{counted(len(collection), unit or 'row')}, so use 0 to {len(collection) - 1}"
                f"{', or set another unit' if unit else ''}."
            )
    return as_indices(indices)


def rows_named(
    ids: Sequence[str], collection: Collection, place: str, secret: Container[str] = ()
) -> Indices:
    """The rows with these ids. An error repeats none of the `secret` names, which are folded."""
    if collection.ids is None:
        raise InputError(
            f"{place}: {collection.name} has no ids. Use indices, or add an id column."
        )
    rows = [collection.row_of(name) for name in ids]
    if collection.files is not None:
        linked = collection.files.row_by_link
        rows = [linked(name) if row is None else row for name, row in zip(ids, rows, strict=True)]
    if None in rows:
        unknown, shown = ids[at := rows.index(None)], shown_entry(ids, at, secret)
        if collection.skipped and collection.skipped.row_of(unknown) is not None:
            raise InputError(
                f"{place}: cannot read the {collection.noun} {shown}. Mend or remove it."
            )
        known = collection.row_of_id if len(collection) <= MOST_NAMES_TO_SUGGEST else {}
        raise UnknownNameError(f"{place}: {collection.name} has no id {shown}.", unknown, known)
    return as_indices(row for row in rows if row is not None)


def shown_entry(entries: Sequence[str], at: int, secret: Container[str]) -> str:
    """How a message names an entry: in quotes, or by its number if it is secret."""
    return f"(entry {at + 1})" if folded(entries[at]) in secret else repr(entries[at])


def can_be_read_again(recorded: Mapping[str, Any]) -> bool:
    """Whether a result's record of a set names its items, or a file that holds them."""
    sources = {str(recorded.get(key)) for key in ("features", "selection")}
    has_selector = bool(recorded.keys() & Items.selectors)
    return has_selector and sources.isdisjoint({IN_MEMORY, STANDARD_INPUT})


def _require_positions(data: Any, collection: Collection, place: str) -> None:
    """Refuse a pandas object if its labels would name other rows than its positions do."""
    table: Any = collection.source and collection.source.data
    if not hasattr(table, "iloc"):
        return
    if hasattr(data, "iloc") and is_mask(data) and len(data) == len(table):
        if not data.index.equals(table.index) and data.index.isin(table.index).all():
            raise InputError(
                f"{place}: the mask's index is in another order than that of {collection.name}. "
                "Reindex it, or pass mask.to_numpy() to go by position."
            )
    elif hasattr(data, "get_indexer") and data.dtype.kind in "iu":
        positions = table.index.get_indexer_for(data)
        if (positions >= 0).any() and not np.array_equal(positions, data):
            raise InputError(
                f"{place}: these labels of the index of {collection.name} are not its row numbers. "
                "Pass the mask frame.index.isin(labels)."
            )


def _given(result: Mapping[str, Any], spec: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The sets that a result was given. Format 1 has them only in its spec."""
    match result.get("given"):
        case {"indices": indices, "ids": ids, "features": list(paths)}:
            picks = {
                "indices": indices,
                "ids": ids,
                "spec": {x: spec.get(x) for x in _READING_KEYS},
            }
            return [{"selection": picks}, *({"features": path} for path in paths)]
    return [spec["given"]] if isinstance(spec.get("given"), dict) else []


def _is_another_file(source: Source, other: Source | None) -> bool:
    files = [[*map(identity, each.paths)] if each else [] for each in (source, other)]
    return bool(files[0]) and files[0] != files[1]


def _are_alike(first: Collection, second: Collection, rows: Indices, roles: Roles) -> bool:
    """Whether these rows agree, to within what saving them in another format does."""
    if second.categories is not None or second.kind == "text":  # Each file has codes of its own.
        try:
            assert first.source is not None
            first = read_outside(first.source, second, roles)
        except InputError:
            return False
    if first.features.shape[1] != second.features.shape[1]:
        return False
    both = arrays.stack([first.features[rows], second.features[rows]]).astype(float)
    both = both if arrays.is_sparse(both) else np.nan_to_num(both)
    ours, theirs = both[: len(rows)], both[len(rows) :]
    # Column by column, so that a large one cannot hide the others.
    return bool((abs(ours - theirs).sum(axis=0) <= 0.01 * abs(ours).sum(axis=0)).all())


def _from_subset(source: Source) -> Selection:
    if (ids := read_without_features(source).ids) is None:
        raise InputError(f"{source.name}: it has no ids. Give a result, or one index a line.")
    return Selection(source.name, ids)


def _from_text(text: str, name: str) -> Selection:
    if text.startswith("rank,index"):  # A result as CSV.
        rows = list(csv.DictReader(io.StringIO(text, newline=""), restval=""))
        ids = [row["id"] for row in rows] if rows and "id" in rows[0] else None
        return Selection(name, [_index(row.get("index", "")) for row in rows], ids)
    if not (lines := [line for line in re.split(r"[\r\n\0]", text) if line.strip()]):
        raise InputError(f"{name}: the selection is empty. List one id a line.")
    return Selection(name, lines, are_lines=True)


def _index(text: str) -> int | str:
    return int(text) if text.strip().isdecimal() else text
