"""A table as a collection: its feature columns as a matrix, and the others as metadata."""

import re
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from smisum.core.arrays import Array, Floats, Indices, Matrix
from smisum.core.errors import InputError, listing
from smisum.core.tiles import run_all
from smisum.data.arrow import Column, are_distinct, as_numpy, from_indices, is_number, is_text
from smisum.data.cells import DATE, NUMBER, Categories, Dates, Place, numbers
from smisum.data.collection import Collection, Metadata
from smisum.data.columns import Roles, as_text, find_column, require_column
from smisum.data.inference import FeatureColumns, infer_features
from smisum.data.source import require_memory_to_read
from smisum.data.tables import Table
from smisum.data.vectors import read_vectors

if TYPE_CHECKING:
    from smisum.data.words import Vocabulary

_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_PLAIN_NUMBER = r"^-?(0|[1-9]\d*)(\.\d+)?$"
_TIME_NAME = re.compile(r"(date|time|stamp)+|taken|created|\bday\b|_at$|\byear\b", re.IGNORECASE)
_MOST_LISTED = 30
# What any run keeps for each item, whatever its features.
_BYTES_A_ROW = 64


class Encoder:
    """Makes a table's features. It encodes each later table as it did the first."""

    def __init__(self, features: FeatureColumns) -> None:
        self.kind, self.columns = features
        self._readers: dict[str, Dates | Categories] = {
            column: Dates() if content == "date" else Categories()
            for column, content in self.columns.items()
            if content in ("date", "category")
        }
        self._vocabulary: Vocabulary | None = None

    @property
    def is_one_column(self) -> bool:
        """Whether one column, of vectors or of text, makes all the features."""
        return next(iter(self.columns.values()), None) in ("vector", "text")

    def collection(self, table: Table, roles: Roles, columns: Sequence[str]) -> Collection:
        """The table's items. `columns` are its names for the feature columns."""
        matrix = self._matrix(table, columns)
        used = set() if self.kind == "text" or self._readers else set(columns)
        used |= {x for x in columns if is_number(table.type_of(x))} - table.categorical
        others = [column for column in table.names if column not in used]
        has_gaps = self.kind == "records" and matrix.dtype.kind == "f" and np.isnan(matrix.min())
        categories = [getattr(self._readers.get(column), "values", None) for column in self.columns]
        first = table.names[0]
        has_names = first in table.indexes and find_column(roles.id, others) is None
        return Collection(
            name=table.name,
            features=matrix.astype(np.float64, copy=False) if has_gaps else matrix,
            feature_names=None if self.is_one_column else [*self.columns],
            kind=self.kind,
            categories=categories if has_gaps or self._readers else None,
            encoder=self,
            has_header=table.has_header,
            metadata=Metadata({column: _Cells(table, column) for column in others}),
            # A saved index of names is the nearest thing to ids.
            id_column=first if has_names and _holds_names(table.column(first)) else None,
            lines=table.lines,
            tables=(table.take,),
            notes=table.notes,
        )

    def _matrix(self, table: Table, columns: Sequence[str]) -> Matrix:
        if self.kind == "text":
            return self._words(table.column(columns[0]))
        if self.is_one_column:
            return read_vectors(table, columns[0])
        require_memory_to_read(table.name, 4 * len(table) * len(columns))
        if not self._readers and all(map(is_number, {table.type_of(x) for x in columns})):
            return table.matrix(columns)

        # Column by column, which is how ranks and histograms read them.
        matrix = np.empty((len(table), len(columns)), order="F")

        def fill(at: int) -> None:
            read = self._readers.get(ours[at], numbers)
            matrix[:, at] = read(table.column(columns[at]), Place(table.name, columns[at]))

        run_all(fill, range(len(ours := [*self.columns])))
        return matrix if self.kind == "records" else np.ascontiguousarray(matrix)

    def _words(self, texts: Column) -> Matrix:
        from smisum.data.words import Vocabulary

        if self._vocabulary is not None:
            return self._vocabulary.features(texts)
        self._vocabulary, features = Vocabulary.learn(texts)
        return features


class _Cells:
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


def from_table(table: Table, roles: Roles) -> Collection:
    for column in roles.columns.ignore or ():
        require_column(column, table.names, f"{table.name}: columns.ignore")
    require_memory_to_read(table.name, _BYTES_A_ROW * len(table))
    if table.lines is not None:
        _refuse_totals(table)
    encoder = Encoder(infer_features(table, roles))
    return encoder.collection(table, roles, [*encoder.columns])


def columns_note(collection: Collection, table: Table, roles: Roles) -> str:
    """Which of a table's columns are the features, and which are not."""
    used = collection.feature_columns or []
    if collection.features_are_tags:
        used, what = [collection.tags_column or ""], f"the tags in {collection.tags_column}"
    elif collection.feature_names is None:
        what = f"the {'words' if collection.kind == 'text' else 'vectors'} in {used[0]}"
    elif roles.matrix:  # Its columns are items, and some of them may be private.
        what = f"{len(used):,} columns as the matrix"
    elif len(used) > _MOST_LISTED:
        what = f"{len(used):,} columns as {collection.kind}, from {used[0]} to {used[-1]}"
    else:
        what = f"as {collection.kind}: {listing(used, _MOST_LISTED)}"
    left_out = [*filter(set(table.names).difference(used).__contains__, table.names)]
    return f"Used {what}." + (f" Left out: {listing(left_out, _MOST_LISTED)}." if left_out else "")


def times_of(collection: Collection) -> tuple[str, Floats]:
    """The column that says when each item is from, and its values as numbers."""
    contents = collection.encoder.columns if collection.encoder else {}
    named = sorted(filter(_TIME_NAME.search, [*collection.metadata, *contents]), key=len)
    exact = [column for column in named if _TIME_NAME.fullmatch(column)]
    for column in [*exact, *(x for x in contents if contents[x] == "date"), *named]:
        if contents.get(column) in ("date", "number"):
            return column, collection.features[:, [*contents].index(column)].astype(float)
        cells, place = as_text(collection.column(column, "order")), Place(collection.name, column)
        first = next(filter(None, cells), "")
        if DATE.fullmatch(first) or NUMBER.fullmatch(first):
            read = Dates() if DATE.fullmatch(first) else numbers
            return column, read(pa.chunked_array([cells]), place)
    raise InputError(
        f"order: {collection.name} has no column of dates, nor one called time. Use order: index."
    )


def _holds_names(cells: Column) -> bool:
    if is_number(cells.type) or cells.null_count or pa.types.is_nested(cells.type):
        return False
    are_numbers = (
        is_text(cells.type) and pc.all(pc.match_substring_regex(cells, _PLAIN_NUMBER)).as_py()
    )
    return not are_numbers and are_distinct(cells)


def _refuse_totals(table: Table) -> None:
    """Refuse a spreadsheet's row of totals, an outlier that would distort the scale."""
    texts = {kind for kind in set(table.types) if is_text(kind)}
    last = (table.column(x)[-1].as_py() or "" for x in table.names if table.type_of(x) in texts)
    if len(table) > 2 and any(_TOTAL.fullmatch(cell.strip()) for cell in last):
        matrix = table.matrix([x for x in table.names if is_number(table.type_of(x))])
        sums = np.nansum(matrix[:-1], axis=0)
        if np.isclose(sums, matrix[-1], 1e-3)[sums != 0].any():
            raise InputError(
                f"{table.name}: row {len(table) - 1} holds totals, not an item. Remove it."
            )
