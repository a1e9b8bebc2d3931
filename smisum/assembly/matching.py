"""From a set in the spec to its members."""

import posixpath
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from smisum.assembly.lookup import MOST_NAMES_TO_SUGGEST, Discretion, rows_at, rows_named
from smisum.assembly.members import Members
from smisum.assembly.outside import read_outside, tagged_item
from smisum.assembly.reading import roles_of
from smisum.assembly.selections import read_selection
from smisum.collection.collection import Collection, as_text, comparable, folded
from smisum.collection.columns import find_column
from smisum.collection.pictures import Pictures
from smisum.collection.source import IN_MEMORY, STANDARD_INPUT, Source
from smisum.compute.arrays import Indices, Mask, as_indices, distinct
from smisum.errors import InputError, suggest
from smisum.spec.item_sets import Given, Items, Rows
from smisum.spec.load import load_spec
from smisum.spec.schema import Spec


class Matcher:
    """Resolves sets, with messages that name no `hidden` row and none of the `secret` names.

    With no `hidden` rows given, it resolves the private set itself. Then a slip would leave an item
    unprotected, so every entry must match, and it matches in any letter case.
    """

    def __init__(
        self,
        spec: Spec,
        collection: Collection,
        hidden: Mask | None = None,
        secret: Container[str] = (),
    ) -> None:
        self._roles, self._collection, self._hidden = roles_of(spec), collection, hidden
        self._discretion = Discretion(hidden, secret)
        self.notes: list[str] = []

    def members(self, rows: Rows, key: str) -> Members:
        if rows.union is not None and not rows.union:
            raise _nothing_listed(key, "union")
        seen = set[Source]() if isinstance(rows, Given) and rows.chain else None
        return Members.union(each for part in rows.parts for each in self._members(part, key, seen))

    def any_rows(self, rows: Rows) -> Indices:
        """Those that `where`, `tags` or a path to images names, which may be none."""
        with suppress(InputError):  # It has no such column or image.
            if rows.selection is not None and rows.selection.holds_images:
                return self._images_at(rows.selection, "")
            each = [
                np.concatenate([as_indices(), *(matches[value] for value in values)])
                for _, matches, values in self._conditions(rows, "")
            ]
            return np.unique(reduce(np.intersect1d, each)) if each else as_indices()
        return as_indices()

    def redacted(self, rows: Rows, key: str) -> Rows | None:
        """The set without the entries that name hidden rows and nothing else."""
        hidden, selector = self._hidden, rows.used_selectors[0]
        assert hidden is not None
        kept: list[str] | list[int] | list[Rows]
        if rows.union is not None:
            kept = [part for each in rows.union if (part := self.redacted(each, key))]
        elif rows.selection is not None and rows.selection.holds_images:
            if not hidden[found := self._images_at(rows.selection, key)].any():
                return rows
            return self.redacted(replace(rows, selection=None, indices=found.tolist()), key)
        elif selector in ("features", "selection"):
            return rows
        elif rows.where is not None:
            where = {
                column: self._public(self._value_matches(column, f"{key}.where"), values)
                for column, values in rows.where.items()
            }
            return replace(rows, where=where) if all(where.values()) else None
        elif rows.tags is not None:
            kept = self._public(self._tag_matches(f"{key}.tags"), rows.tags)
        elif rows.ids is not None:
            named = zip(rows.ids, rows_named(rows.ids, self._collection, key), strict=True)
            kept = [name for name, row in named if not hidden[row]]
        else:
            kept = [index for index in rows.indices or () if not hidden[index]]
        return replace(rows, **{selector: kept}) if kept else None

    def _members(self, rows: Rows, key: str, seen: set[Source] | None) -> Iterator[Members]:
        """`seen` has the results whose own given sets were brought along, if any are to be."""
        collection, selector = self._collection, rows.used_selectors[0]
        place = f"{key}.{selector}"
        if not getattr(rows, selector) or not all((rows.where or {}).values()):
            raise _nothing_listed(key, selector)
        if isinstance(rows, Items) and rows.features is not None:
            yield Members(outside=(read_outside(rows.features, collection, self._roles),))
        elif rows.indices is not None:
            yield Members(rows_at(rows.indices, collection, place))
        elif rows.ids is not None:
            yield Members(rows_named(rows.ids, collection, place, self._discretion))
        elif rows.selection is not None and rows.selection.holds_images:
            yield Members(self._images_at(rows.selection, place))
        elif rows.selection is not None:
            yield from self._selected(rows.selection, key, seen)
        else:
            each = [self._any_of(*condition) for condition in self._conditions(rows, place)]
            if not len(found := reduce(np.intersect1d, each)):
                raise InputError(f"{place}: no item meets every condition. Loosen one.")
            if key == "query" and rows.tags is not None and collection.features_are_tags:
                yield Members(outside=(tagged_item(rows.tags, collection),))
                return
            if key == "query" and rows.tags is not None:
                self.notes.append(
                    "The tags are not the features, so the query is the tagged items."
                )
            yield Members(found)

    def _selected(self, source: Source, key: str, seen: set[Source] | None) -> Iterator[Members]:
        selection = read_selection(source)
        selection.require_same_rows(self._collection)
        found = selection.rows(self._collection, self._discretion)
        if key == "private" and not len(found):
            raise _nothing_listed(key, "selection")
        yield Members(found)
        if seen is None or source in seen:
            return
        seen.add(source)
        for earlier in selection.given:
            if not _can_be_read_again(earlier):
                self.notes.append(
                    f"given: {selection.name} does not record all that it was given itself. Add "
                    "that to given, if it still counts."
                )
                continue
            try:
                given = load_spec({"given": earlier}).given
                assert given is not None
                yield from [each for x in given.parts for each in self._members(x, key, seen)]
            except InputError as error:
                raise InputError(
                    f"given: {selection.name} brings along what it was given itself, which "
                    f"given.chain: false turns off. In that set, {error}"
                ) from None

    def _images_at(self, source: Source, place: str) -> Indices:
        pictures = self._collection.pictures
        if not (rows := pictures.rows_under(source.existing_path()) if pictures else []):
            raise InputError(
                f"{place}: {source.name} is not in {self._collection.name}. Name an item."
            )
        return as_indices(rows)

    def _conditions(self, rows: Rows, place: str) -> list[tuple[str, "_Matches", list[str]]]:
        if rows.tags is not None:
            return [(place, self._tag_matches(place), rows.tags)]
        return [
            (f"{place}.{column}", self._value_matches(column, place), values)
            for column, values in (rows.where or {}).items()
        ]

    def _public(self, matches: "_Matches", values: list[str]) -> list[str]:
        hidden = self._hidden
        assert hidden is not None
        return [
            value
            for value in values
            if (
                not hidden[rows].all()
                if len(rows := matches[value])
                else folded(value) not in self._discretion.secret
            )
        ]

    def _any_of(self, place: str, matches: "_Matches", values: list[str]) -> Indices:
        found = [matches[value] for value in values]
        unmatched = [at for at, rows in enumerate(found) if not len(rows)]
        lacks = [f"{place}: no item has {self._discretion.named(values, at)}." for at in unmatched]
        if unmatched and self._hidden is None:
            raise InputError(f"{lacks[0]} Check its spelling.")
        if len(unmatched) == len(values):
            known = self._public(matches, list(matches.rows)[:MOST_NAMES_TO_SUGGEST])
            raise InputError(f"{lacks[0]} {suggest(values[0], known)}")
        self.notes += lacks
        return np.unique(np.concatenate(found))

    def _tag_matches(self, place: str) -> "_Matches":
        if (tags := self._collection.tags) is None:
            raise InputError(
                f"{place}: {self._collection.name} has no tags. Add a tags column, or name "
                "yours in columns.tags."
            )
        return _Matches(tags.rows_by_tag, self._form(str))

    def _value_matches(self, column: str, place: str) -> "_Matches":
        collection = self._collection
        cells = as_text(collection.column(column, place))
        name = find_column(column, collection.metadata)
        if name is not None and name == collection.tags_column:
            return self._tag_matches(place)
        rows_by_cell: dict[str, list[int]] = {}
        for row, cell in enumerate(cells):
            rows_by_cell.setdefault(cell, []).append(row)
        if name == "folder" and collection.pictures is not None:
            return _Folders(rows_by_cell, self._form(str), collection.pictures)
        is_id = name is not None and name == collection.id_column
        return _Matches(rows_by_cell, self._form(str if is_id else comparable))

    def _form(self, exact: Callable[[str], str]) -> Callable[[str], str]:
        if self._hidden is not None:
            return exact
        return lambda text: exact(folded(text))


def _can_be_read_again(recorded: Mapping[str, Any]) -> bool:
    """Whether a result's record of a set names its items, or a file that holds them."""
    sources = {recorded.get("features"), str(recorded.get("selection"))}
    has_selector = bool(recorded.keys() & Items.selectors)
    return has_selector and sources.isdisjoint({IN_MEMORY, STANDARD_INPUT})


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
    """A folder holds its subfolders' images too, and those that its links lead to."""

    def __init__(
        self, rows_by_cell: dict[str, list[int]], form: Callable[[str], str], pictures: Pictures
    ) -> None:
        super().__init__(rows_by_cell, form)
        self._pictures = pictures

    def __getitem__(self, value: str) -> Indices:
        folder = posixpath.normpath(self._form(value))
        within = (rows for name, rows in self.rows.items() if f"{name}/".startswith(f"{folder}/"))
        linked = map(self._pictures.rows_under, self._folders_called(folder))
        return distinct(as_indices(row for rows in (*within, *linked) for row in rows))

    def _folders_called(self, folder: str) -> Iterable[Path]:
        root = self._pictures.root
        found = [] if root is None else [root]
        for name in folder.split("/"):
            children = (child for parent in found for child in parent.iterdir() if child.is_dir())
            found = [child for child in children if self._form(child.name) == name]
        return found
