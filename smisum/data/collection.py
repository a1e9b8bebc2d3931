"""A collection of items."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

import numpy as np

from smisum.core.arrays import Array, Floats, Indices, Matrix, as_indices
from smisum.core.errors import InputError
from smisum.core.points import NamedFeatures
from smisum.data.columns import (
    LABEL_NAMES,
    Kind,
    Roles,
    Tags,
    as_text,
    comparable,
    find_column,
    require_column,
)
from smisum.data.folders import Files
from smisum.data.medium import Medium, Provenance
from smisum.data.source import Source, stamp_of

if TYPE_CHECKING:
    from smisum.data.tables import Lines, Table
    from smisum.data.text.passages import Passages


class Encoder(Protocol):
    """Makes the items of a table, with features like those of the first table that it saw."""

    @property
    def columns(self) -> Mapping[str, str]:
        """What each feature column holds."""

    def collection(self, table: Table, roles: Roles, columns: Sequence[str]) -> Collection: ...


class Cells(Protocol):
    """A column of metadata in a table. Most are never used, and so are never converted or read."""

    def values(self, rows: Indices | None = None) -> Array: ...

    def are_distinct(self) -> bool:
        """Whether every cell is surely filled, and differs from the others."""


class Metadata(Mapping[str, Array]):
    """Named columns, as arrays."""

    def __init__(self, columns: Mapping[str, Array | Cells] = {}) -> None:
        self._columns = dict(columns)

    def __or__(self, other: Metadata) -> Metadata:
        return Metadata(self._columns | other._columns)

    def __getitem__(self, name: str) -> Array:
        if not isinstance(column := self._columns[name], np.ndarray):
            column = self._columns[name] = column.values()
        return column

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def texts(self, name: str, rows: Sequence[int] | Indices) -> list[str]:
        column, rows = self._columns[name], as_indices(rows)
        return as_text(column[rows] if isinstance(column, np.ndarray) else column.values(rows))

    def are_distinct(self, name: str) -> bool:
        """Whether a column is known to tell all rows apart, without converting it."""
        return not isinstance(column := self._columns[name], np.ndarray) and column.are_distinct()


@dataclass(frozen=True, kw_only=True)
class Collection:
    """Items with their features, ids and metadata, row for row."""

    name: str
    """What messages call it."""
    features: Matrix
    """Items × features, as they were given."""
    feature_names: list[str] | None = None
    kind: Kind | None = None
    """What a table holds. None for an array, or for a medium's features."""
    categories: Sequence[Sequence[str] | None] | None = None
    """For records that are not all complete numbers: each feature's values, or None for a number.

    A feature is then in float64: a number, 0 or 1, a date in seconds, or the position of a value
    in its list. A gap is NaN. An outside item's value that is not in the list has its length.
    """
    encoder: Encoder | None = None
    """What made a table's features, and makes those of outside items."""
    has_header: bool = True
    """False for a table whose column names are only their positions."""
    metadata: Metadata = field(default_factory=Metadata)
    """Every column that the features do not hold as it is, the ids and tags included."""
    id_column: str | None = None
    tags_column: str | None = None
    features_are_tags: bool = False
    lines: Lines | None = None
    tables: Sequence[Callable[[Indices], Any]] = ()
    """Each takes rows of a table that the items came from, with all its columns, in Arrow."""
    medium: Medium | None = None
    """The originals, if the items are of a medium."""
    provenance: Provenance | None = None
    """What made the features, if smisum did."""
    skipped: Collection | None = None
    """The items of the medium that could not be read."""
    failures: Mapping[str, str] = field(default_factory=dict)
    """Why each item that this run tried could not be read, by its id."""
    notes: tuple[str, ...] = ()
    """They name no item."""
    source: Source | None = None
    stamps: tuple[Sequence[Path], str] = (), ""
    """The files that are read again as the run goes on, and their stamp at first."""

    def __len__(self) -> int:
        return int(self.features.shape[0])

    @cached_property
    def ids(self) -> list[str] | None:
        return None if self.id_column is None else as_text(self.metadata[self.id_column])

    @property
    def owners(self) -> list[str]:
        """Each row's id; or, if it has none, its cell in a column called id, which may repeat."""
        column = self.id_column or find_column("id", self.metadata)
        return [] if column is None else self.ids or as_text(self.metadata[column])

    @cached_property
    def row_of_id(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.ids or ())}

    @cached_property
    def tags(self) -> Tags | None:
        return None if self.tags_column is None else Tags(self.metadata[self.tags_column])

    @property
    def files(self) -> Files | None:
        return None if self.medium is None else self.medium.files

    @property
    def passages(self) -> Passages | None:
        return cast("Passages", self.medium) if self.kind == "text" else None

    @property
    def has_made_up_ids(self) -> bool:
        """Whether its ids only name files or places in them. Every camera has an IMG_0001."""
        return self.medium is not None and self.medium.makes_ids

    @property
    def noun(self) -> str:
        """What a message calls one item."""
        return "item" if self.medium is None else self.medium.noun

    @property
    def loaded(self) -> Collection:
        """The collection with all that finding copies needs read from its medium's files."""
        if self.medium is None or self.medium.loaded is self.medium:
            return self
        return replace(self, medium=self.medium.loaded)

    @property
    def feature_columns(self) -> list[str] | None:
        return self.feature_names if self.encoder is None else [*self.encoder.columns]

    @property
    def label_column(self) -> str | None:
        return next(filter(None, (find_column(name, self.metadata) for name in LABEL_NAMES)), None)

    @property
    def naming_notes(self) -> list[str]:
        """Every note, with the names of the items that were skipped."""
        return [*(f"Skipped {name}: {why}." for name, why in self.failures.items()), *self.notes]

    def require_unchanged(self) -> None:
        if stamp_of(self.stamps[0]) != self.stamps[1]:
            raise InputError(f"{self.name}: it changed during the run. Run again once it is saved.")

    def row_of(self, name: str) -> int | None:
        """The row with this id, or of the file at this path."""
        row = self.row_of_id.get(name)
        return self.files.row_of(name) if row is None and self.files and name else row

    def listed_names(self, rows: Sequence[int]) -> list[str]:
        """What to print for other programs: paths, or else ids, or else indices."""
        if self.files is not None:
            return [self.files.usable_path(row) for row in rows]
        return self.ids_of(as_indices(rows)) or [*map(str, rows)]

    def ids_of(self, rows: Indices) -> list[str] | None:
        return None if self.id_column is None else self.metadata.texts(self.id_column, rows)

    def column(self, name: str, place: str) -> Array:
        features = [] if self.features_are_tags else self.feature_names or []
        if not self.metadata and not features:
            raise InputError(
                f"{place}: {self.name} has no column {name!r}. Add a metadata file that does."
            )
        found = require_column(name, [*self.metadata, *features], place)
        return (
            self.metadata[found]
            if found in self.metadata
            else self.features[:, features.index(found)]
        )

    def codes(self, name: str, place: str) -> tuple[Indices, list[str]]:
        """A number for each row's value in a column, and the values in the order first seen.

        Where the values are classes to share a budget or a block among, the gaps are one more.
        """
        cells = as_text(self.column(name, place))
        if find_column(name, self.metadata) != self.id_column or self.id_column is None:
            forms = {cell: comparable(cell) for cell in set(cells)}
            cells = [forms[cell] for cell in cells]
        if "" in cells and place not in ("per", "partition.stratify"):
            raise InputError(
                f"{place}: row {cells.index('')}, column {name!r} is empty. Give it a value."
            )
        numbers: dict[str, int] = {}
        return as_indices(numbers.setdefault(cell, len(numbers)) for cell in cells), list(numbers)

    def numbers(self, name: str, place: str) -> Floats:
        column = self.column(name, place)
        numbers = column.astype(float) if column.dtype.kind in "biuf" else _parse_numbers(column)
        if len(bad := np.flatnonzero(~np.isfinite(numbers))):
            raise InputError(
                f"{place}: row {bad[0]}, column {name!r} is {str(column[bad[0]])!r}. "
                "Give every row a number."
            )
        return numbers

    @property
    def named_features(self) -> NamedFeatures:
        return NamedFeatures(self.name, self.features, self.feature_names)

    def require_same_items(self, other: Collection, place: str) -> None:
        """Refuse a file that is meant to describe `other`'s items, row for row, and does not."""
        if len(self) != len(other):
            raise InputError(
                f"{place}: {self.name} has {len(self):,} rows, and {other.name} has "
                f"{len(other):,} items. Give one row for each item."
            )
        if self.ids is not None and other.ids is not None and self.ids != other.ids:
            row = next(row for row, name in enumerate(self.ids) if name != other.ids[row])
            raise InputError(
                f"{place}: row {row} of {self.name} has another id than that row of "
                f"{other.name}. List the same items in the same order."
            )


def _parse_numbers(column: Array) -> Floats:
    def parse(cell: object) -> float:
        try:
            return float(str(cell))
        except ValueError:
            return np.nan

    return np.array([parse(cell) for cell in column])
