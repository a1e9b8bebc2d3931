"""A collection of items."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from smisum.collection.columns import LABEL_NAMES, find_column, require_column
from smisum.collection.tags import Tags
from smisum.compute.arrays import Array, Floats, Matrix
from smisum.compute.points import first_rejected
from smisum.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Collection:
    name: str
    """What messages call it."""
    features: Matrix
    """Items × features, as they were given."""
    feature_names: list[str] | None = None
    metadata: dict[str, Array] = field(default_factory=dict)
    """Every column that is not a feature, the ids and tags included."""
    id_column: str | None = None
    tags_column: str | None = None
    features_are_tags: bool = False
    lines: Callable[[Sequence[int]], str] | None = None
    """For a text table: its header and the given rows, as they were written."""
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return int(self.features.shape[0])

    @cached_property
    def ids(self) -> list[str] | None:
        return None if self.id_column is None else as_text(self.metadata[self.id_column])

    @cached_property
    def row_of_id(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.ids or ())}

    @cached_property
    def tags(self) -> Tags | None:
        return None if self.tags_column is None else Tags(self.metadata[self.tags_column])

    @property
    def label_column(self) -> str | None:
        return next(filter(None, (find_column(name, self.metadata) for name in LABEL_NAMES)), None)

    def column(self, name: str, place: str) -> Array:
        if not self.metadata:
            raise InputError(
                f"{place}: {self.name} has no column {name!r}. Add a metadata file that does."
            )
        return self.metadata[require_column(name, self.metadata, place)]

    def numbers(self, name: str, place: str) -> Floats:
        column = self.column(name, place)
        numbers = column.astype(float) if column.dtype.kind in "biuf" else _parse_numbers(column)
        if len(bad := np.flatnonzero(~np.isfinite(numbers))):
            raise InputError(
                f"{place}: row {bad[0]}, column {name!r} is {str(column[bad[0]])!r}. "
                "Give every row a number."
            )
        return numbers

    def require(self, accepts: Callable[[Array], Array], need: str) -> None:
        """Refuse the first feature value that fails `accepts`, saying what is needed."""
        if (rejected := first_rejected(self.features, accepts)) is not None:
            row, column, value = rejected
            name = column if self.feature_names is None else repr(self.feature_names[column])
            shown = "NaN" if np.isnan(value) else f"{value:g}"
            raise InputError(f"{self.name}: row {row}, column {name} is {shown}, but {need}.")

    def require_same_items(self, other: "Collection", place: str) -> None:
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


def as_text(column: Array) -> list[str]:
    return [str(cell) for cell in (column.tolist() if column.dtype.kind != "f" else column)]


def _parse_numbers(column: Array) -> Floats:
    def parse(cell: object) -> float:
        try:
            return float(str(cell))
        except ValueError:
            return np.nan

    return np.array([parse(cell) for cell in column])
