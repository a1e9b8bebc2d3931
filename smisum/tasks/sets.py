"""Loading a spec's sets of items: reading their files, and looking up each entry."""

import posixpath
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from smisum.core import arrays
from smisum.core.arrays import Indices, Matrix, as_indices, distinct
from smisum.core.errors import InputError
from smisum.data.collection import Collection
from smisum.data.columns import Roles, as_text, comparable, find_column, folded
from smisum.data.file_formats import medium_of
from smisum.data.folders import Files
from smisum.data.outside import read_outside, read_outside_texts, tagged_item
from smisum.data.source import Source
from smisum.spec.item_sets import MAY_BE_EMPTY, Given, Items, Rows
from smisum.spec.load import load_spec
from smisum.tasks.selections import (
    MOST_NAMES_TO_SUGGEST,
    UnknownNameError,
    can_be_read_again,
    read_selection,
    rows_at,
    rows_named,
    shown_entry,
)


@dataclass(frozen=True)
class Members:
    """The items of a set: rows of the collection, and then items from outside it."""

    inside: Indices = field(default_factory=as_indices)
    outside: tuple[Collection, ...] = ()
    same_files: Indices = field(default_factory=as_indices)
    """The rows of the collection that are the very files of outside items."""

    @classmethod
    def union(cls, parts: Iterable[Members]) -> Members:
        """All these members without repeats, in the order first met."""
        parts = list(parts)
        inside = np.concatenate([as_indices(), *(part.inside for part in parts)])
        outside = {items.source or id(items): items for part in parts for items in part.outside}
        same_files = np.concatenate([as_indices(), *(part.same_files for part in parts)])
        return cls(arrays.distinct(inside), tuple(outside.values()), same_files)

    def __len__(self) -> int:
        return len(self.inside) + sum(map(len, self.outside))

    def features(self, collection: Collection) -> Matrix:
        inside = collection.features[self.inside]
        return arrays.stack([inside, *(items.features for items in self.outside)])


@dataclass(frozen=True)
class LoadedSet:
    """A set's members, and which of its entries brought them."""

    members: Members
    entries: Mapping[str, Indices | list[Indices]] = field(default_factory=dict)
    """By selector, or for `where` by column: the rows of each entry."""
    union: Sequence[LoadedSet] = ()

    @property
    def parts(self) -> list[LoadedSet]:
        """One for each of the `parts` of the set in the spec."""
        return [part for each in self.union for part in each.parts] or [self]


class SetLoader:
    """Loads sets, with messages that repeat none of the `secret` names.

    A slip in a private set would leave an item unprotected. So with `is_private`, every entry must
    match, and it matches in any letter case.
    """

    def __init__(
        self,
        collection: Collection,
        roles: Roles = Roles(),
        secret: Container[str] = (),
        *,
        is_private: bool = False,
    ) -> None:
        self._collection, self._roles = collection, roles
        self._secret, self._is_private = secret, is_private
        self.notes: list[str] = []

    def load(self, rows: Rows, key: str) -> LoadedSet:
        chained = set[Source]() if isinstance(rows, Given) and rows.chain else None
        return self._load(rows, key, chained)

    def matching_rows(self, rows: Rows) -> Indices:
        """The rows that `where`, `tags` or a path to a medium names, which may be none."""
        with suppress(InputError):  # It has no such column or file.
            if rows.selection is not None and medium_of(rows.selection):
                return self._rows_under(rows.selection, "")
            each = [
                np.concatenate([as_indices(), *(matches[value] for value in values)])
                for _, matches, values in self._conditions(rows, "").values()
            ]
            return np.unique(reduce(np.intersect1d, each)) if each else as_indices()
        return as_indices()

    def _load(self, rows: Rows, key: str, chained: set[Source] | None) -> LoadedSet:
        """Load a set. `chained` has the results whose given sets came along, if any are to."""
        if key in MAY_BE_EMPTY and rows.union is None and rows.is_empty:
            return LoadedSet(Members())
        collection, selector = self._collection, rows.used_selectors[0]
        place = f"{key}.{selector}"
        if not getattr(rows, selector) or not all((rows.where or {}).values()):
            raise _nothing_listed(key, selector)
        if rows.union is not None:
            parts = [self._load(part, key, chained) for part in rows.union]
            return LoadedSet(Members.union(part.members for part in parts), union=parts)
        if isinstance(rows, Items) and rows.features is not None:
            return LoadedSet(self._outside(rows.features))
        if isinstance(rows, Items) and rows.text is not None:
            items = read_outside_texts(rows.text, key, collection, self._roles)
            return LoadedSet(Members(outside=(items,)))
        if rows.indices is not None:
            found = rows_at(rows.indices, collection, place)
        elif rows.ids is not None:
            found = rows_named(rows.ids, collection, place, self._secret)
        elif rows.selection is None:
            return self._matched(rows, key, place)
        elif medium_of(rows.selection):
            found = self._rows_under(rows.selection, place)
        else:
            return LoadedSet(Members.union(self._selected(rows.selection, key, chained)))
        return LoadedSet(Members(arrays.distinct(found)), {selector: found})

    def _outside(self, source: Source) -> Members:
        items, files = read_outside(source, self._collection, self._roles), self._collection.files
        same = files.rows_of_files(items.files.paths) if files and items.files else ()
        return Members(outside=(items,), same_files=as_indices(same))

    def _matched(self, rows: Rows, key: str, place: str) -> LoadedSet:
        entries = {
            name: self._rows_by_value(x) for name, x in self._conditions(rows, place).items()
        }
        each = (np.unique(np.concatenate(by_value)) for by_value in entries.values())
        if not len(found := reduce(np.intersect1d, each)):
            raise InputError(f"{place}: no item meets every condition. Loosen one.")
        if key == "query" and rows.tags is not None:
            if self._collection.features_are_tags:
                item = tagged_item(rows.tags, self._collection)
                return LoadedSet(Members(outside=(item,)), entries)
            self.notes.append("The tags are not the features, so the query is the tagged items.")
        return LoadedSet(Members(found), entries)

    def _selected(self, source: Source, key: str, chained: set[Source] | None) -> Iterator[Members]:
        selection = read_selection(source)
        selection.require_same_rows(self._collection)
        found = selection.rows(self._collection, self._secret)
        if key in ("private", "query") and not len(found):
            raise _nothing_listed(key, "selection")
        yield Members(found)
        if chained is None or source in chained:
            return
        chained.add(source)
        context = (
            f"given: {selection.name} brings along what it was given itself, which "
            "given.chain: false turns off. In that set,"
        )
        for earlier in selection.given:
            if not can_be_read_again(earlier):
                self.notes.append(
                    f"given: {selection.name} does not record all that it was given itself. Add "
                    "that to given, if it still counts."
                )
                continue
            try:
                given = load_spec({"given": earlier}).given
                assert given is not None
                yield self._load(given, key, chained).members
            except UnknownNameError as error:
                raise error.prefixed(context) from None
            except InputError as error:
                raise InputError(f"{context} {error}") from None

    def _rows_under(self, source: Source, place: str) -> Indices:
        files = self._collection.files
        if not (rows := files.rows_under(source.existing_path()) if files else []):
            raise InputError(
                f"{place}: {source.name} is not in {self._collection.name}. Name an item."
            )
        return as_indices(rows)

    def _rows_by_value(self, condition: _Condition) -> list[Indices]:
        place, matches, values = condition
        found = [matches[value] for value in values]
        unmatched = [at for at, rows in enumerate(found) if not len(rows)]
        lacks = [
            f"{place}: no item has {shown_entry(values, at, self._secret)}." for at in unmatched
        ]
        if lacks and self._is_private:
            raise InputError(f"{lacks[0]} Check its spelling.")
        if len(lacks) == len(values):
            known = {value: matches[value] for value in islice(matches.rows, MOST_NAMES_TO_SUGGEST)}
            raise UnknownNameError(lacks[0], values[0], known, otherwise="")
        self.notes += lacks
        return found

    def _conditions(self, rows: Rows, place: str) -> dict[str, _Condition]:
        """What `where` or `tags` asks for, by column."""
        if rows.tags is not None:
            return {"tags": _Condition(place, self._tag_matches(place), rows.tags)}
        return {
            column: _Condition(f"{place}.{column}", self._value_matches(column, place), values)
            for column, values in (rows.where or {}).items()
        }

    def _tag_matches(self, place: str) -> _Matches:
        if (tags := self._collection.tags) is None:
            raise InputError(
                f"{place}: {self._collection.name} has no tags. Add a tags column, or name "
                "yours in columns.tags."
            )
        return _Matches(tags.rows_by_tag, self._form(str))

    def _value_matches(self, column: str, place: str) -> _Matches:
        collection = self._collection
        cells = as_text(collection.column(column, place))
        name = find_column(column, collection.metadata)
        if name is not None and name == collection.tags_column:
            return self._tag_matches(place)
        rows_by_cell: dict[str, list[int]] = {}
        for row, cell in enumerate(cells):
            rows_by_cell.setdefault(cell, []).append(row)
        if name == "folder" and collection.files is not None:
            return _Folders(rows_by_cell, self._form(str), collection.files)
        is_id = name is not None and name == collection.id_column
        return _Matches(rows_by_cell, self._form(str if is_id else comparable))

    def _form(self, exact: Callable[[str], str]) -> Callable[[str], str]:
        return (lambda text: exact(folded(text))) if self._is_private else exact


class _Condition(NamedTuple):
    place: str
    matches: _Matches
    values: list[str]


def _nothing_listed(key: str, selector: str) -> InputError:
    return InputError(f"{key}.{selector}: nothing is listed. List the items, or remove {key}.")


class _Matches:
    """The rows that hold each value. Values are the same if they have the same `form`."""

    def __init__(self, rows_by_cell: dict[str, list[int]], form: Callable[[str], str]) -> None:
        self.rows: dict[str, list[int]] = {}
        self._form = form
        for cell, rows in rows_by_cell.items():
            self.rows.setdefault(form(cell), []).extend(rows)

    def __getitem__(self, value: str) -> Indices:
        return as_indices(self.rows.get(self._form(value), ()))


class _Folders(_Matches):
    """The rows in each folder: in its subfolders too, and wherever its links lead."""

    def __init__(
        self, rows_by_cell: dict[str, list[int]], form: Callable[[str], str], files: Files
    ) -> None:
        super().__init__(rows_by_cell, form)
        self._files = files

    def __getitem__(self, value: str) -> Indices:
        folder = posixpath.normpath(self._form(value))
        within = (rows for name, rows in self.rows.items() if f"{name}/".startswith(f"{folder}/"))
        linked = map(self._files.rows_under, self._folders_called(folder))
        return distinct(as_indices(row for rows in (*within, *linked) for row in rows))

    def _folders_called(self, folder: str) -> Iterable[Path]:
        root = self._files.root
        found = [] if root is None else [root]
        for name in folder.split("/"):
            children = (child for parent in found for child in parent.iterdir() if child.is_dir())
            found = [child for child in children if self._form(child.name) == name]
        return found
