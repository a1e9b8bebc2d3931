"""Rows by index or by id, with an error that says what is there instead."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from smisum.collection.collection import Collection, folded
from smisum.compute.arrays import Indices, Mask, as_indices
from smisum.errors import InputError, counted, suggest

MOST_NAMES_TO_SUGGEST = 20_000


class Discretion(NamedTuple):
    """What a message may say of the items and of a set's entries."""

    hidden: Mask | None = None
    """The rows never to suggest. None if that is not known, so that none is."""
    secret: Container[str] = ()
    """The names never to repeat, folded."""

    def named(self, entries: Sequence[str], at: int) -> str:
        return f"(entry {at + 1})" if folded(entries[at]) in self.secret else repr(entries[at])


def rows_at(indices: Sequence[int], collection: Collection, place: str) -> Indices:
    for index in indices:
        if not 0 <= index < len(collection):
            raise InputError(
                f"{place}: there is no row {index}. {collection.name} has "
                f"{counted(len(collection), 'row')}, so use 0 to {len(collection) - 1}."
            )
    return as_indices(indices)


def rows_named(
    ids: Sequence[str], collection: Collection, place: str, discretion: Discretion = Discretion()
) -> Indices:
    if collection.ids is None:
        raise InputError(
            f"{place}: {collection.name} has no ids. Use indices, or add an id column."
        )
    rows = [collection.row_of(name) for name in ids]
    if collection.pictures is not None:
        linked = collection.pictures.row_by_link
        rows = [linked(name) if row is None else row for name, row in zip(ids, rows, strict=True)]
    if None in rows:
        at, hint = rows.index(None), "Check its spelling."
        unknown, named = ids[at], discretion.named(ids, at)
        if collection.skipped and collection.skipped.row_of(unknown) is not None:
            raise InputError(f"{place}: cannot read the image {named}. Mend or remove it.")
        if (hidden := discretion.hidden) is not None and len(collection) <= MOST_NAMES_TO_SUGGEST:
            shown = (name for name, row in collection.row_of_id.items() if not hidden[row])
            hint = suggest(unknown, shown, otherwise=hint)
        raise InputError(f"{place}: {collection.name} has no id {named}. {hint}")
    return as_indices(row for row in rows if row is not None)
