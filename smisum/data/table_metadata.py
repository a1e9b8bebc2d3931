"""A table's other columns: as metadata, and as the times of its items."""

import re
from functools import partial

import numpy as np
import pyarrow as pa

from smisum.core.arrays import Array, Floats, Indices
from smisum.core.errors import InputError
from smisum.data.arrow import Column, are_distinct, as_numpy, from_indices
from smisum.data.cells import DATE, NUMBER, Dates, Numbers, Place
from smisum.data.collection import Collection
from smisum.data.columns import as_text
from smisum.data.tables import Table

_TIME_NAME = re.compile(r"(date|time|stamp)+|taken|created|\bday\b|_at$|\byear\b", re.IGNORECASE)


class TableCells:
    """A table's column as metadata, with empty text for a gap."""

    def __init__(self, table: Table, column: str) -> None:
        # A table in memory need not be kept for the sake of one column.
        self._read = partial(table.column, column) if not table.is_in_memory else None
        self._cells = table.column(column) if table.is_in_memory else None

    @property
    def cells(self) -> Column:
        if self._cells is None and self._read is not None:
            self._cells = self._read()
        return self._cells

    def are_distinct(self) -> bool:
        return not pa.types.is_floating(self.cells.type) and are_distinct(self.cells)

    def values(self, rows: Indices | None = None) -> Array:
        cells = self.cells if rows is None else self.cells.take(from_indices(rows))
        is_plain = pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)
        if is_plain and not cells.null_count and not np.isnan(values := as_numpy(cells)).any():
            return values
        listed = cells.to_pylist()
        if cells.null_count or is_plain:
            listed = ["" if cell is None or cell != cell else cell for cell in listed]
        return np.fromiter(
            listed, bool if cells.type == pa.bool_() and not cells.null_count else object
        )


def times_of(collection: Collection) -> tuple[str, Floats]:
    """The column that says when each item is from, and its values as numbers."""
    contents = collection.encoder.columns if collection.encoder else {}
    named = [*filter(_TIME_NAME.search, [*collection.metadata, *contents])]
    named.sort(key=lambda column: (column.casefold() in ("day", "year"), len(column)))
    exact = [column for column in named if _TIME_NAME.fullmatch(column)]
    for column in [*exact, *(x for x in contents if contents[x] == "date"), *named]:
        if contents.get(column) in ("date", "number"):
            return column, collection.features[:, [*contents].index(column)].astype(float)
        cells, place = as_text(collection.column(column, "order")), Place(collection.name, column)
        first = next(filter(None, cells), "")
        if not first and collection.medium is not None:  # No photo has a date.
            return column, np.full(len(cells), np.nan)
        if DATE.fullmatch(first) or NUMBER.fullmatch(first):
            read = Dates() if DATE.fullmatch(first) else Numbers()
            return column, read(pa.chunked_array([cells]), place)
    raise InputError(
        f"order: {collection.name} has no column of dates, nor one called time. Use order: index."
    )
