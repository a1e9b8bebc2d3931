"""What a table holds, and which of its columns are the features."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from smisum.core.arrays import Array
from smisum.core.errors import InputError, listing
from smisum.data.arrow import as_numpy, is_number, is_text
from smisum.data.cells import DATE, NUMBER, NUMERIC_GAPS
from smisum.data.columns import Kind, Roles, find_column, require_column
from smisum.data.tables import Table
from smisum.data.vectors import hides_vectors, holds_vectors, unread_vectors

CellType: TypeAlias = Literal["number", "date", "category", "vector", "text"]

FEWEST_FRACTIONAL, FEWEST_NUMERIC = 16, 64
"""A table with this many such columns holds embeddings."""
_JUDGED_CELLS = 1000
_SCREENED_ROWS = 32
# Fewer rows could count up by chance, in order or in any order.
_SHORTEST_COUNTER, _SHORTEST_SHUFFLED = 5, 20
_MOSTLY = 0.9
_FEWEST_WORDS = 3
_FEW_VALUES = 20

_INDEX_NAMES = ("index", "level_0")
_ID_NAME = re.compile(r"(?i:(^|.*[\W_])(id|idx|key|pk|no|nr)\.?|id[\W_].*)|.*[a-z]I[dD]")
_TEXT_NAME = re.compile(
    r"(.*[\W_])?(text|sentence|query|question|title|review|comment|message|prompt|caption)s?\d?",
    re.IGNORECASE,
)
# Two characters of a script without spaces make about a word.
_WORD = re.compile(
    r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]{1,2}|(?<!\S)\W?[^\W\d_]+"
)


class FeatureColumns(NamedTuple):
    """The kind of a table, and what each of its feature columns holds."""

    kind: Kind
    columns: dict[str, CellType]


def infer_features(table: Table, roles: Roles) -> FeatureColumns:
    kind, listed = roles.columns.kind, roles.columns.features
    if not roles.has_features or listed == []:
        return FeatureColumns("embeddings", {})
    if roles.columns.text is not None:
        place = f"{table.name}: columns.text"
        return FeatureColumns(
            "text", {require_column(roles.columns.text, table.names, place): "text"}
        )
    if listed is None:
        unfit = roles.never_features() | {column.casefold() for column in table.indexes}
        candidates = [column for column in table.names if column.casefold() not in unfit]
    else:
        place = f"{table.name}: columns.features"
        candidates = [require_column(column, table.position_of, place) for column in listed]
    columns = _Columns(
        table, candidates, is_listed=listed is not None, is_matrix=bool(roles.matrix)
    )
    if kind in (None, "embeddings"):
        if vector := columns.vector:
            return FeatureColumns("embeddings", {vector: "vector"})
        has_only_tags = not columns.numeric and find_column(roles.tags, table.names) is not None
        if kind or has_only_tags or columns.are_embeddings:
            names = candidates if columns.is_listed else columns.numeric
            return FeatureColumns("embeddings", dict.fromkeys(names, "number"))
    if kind == "text" or (kind is None and columns.are_mainly_text):
        return FeatureColumns("text", {columns.longest_text(is_asked=kind is not None): "text"})
    return FeatureColumns("records", columns.of_records)


@dataclass(frozen=True)
class _Columns:
    """The columns that may be features."""

    table: Table
    names: Sequence[str]
    is_listed: bool
    """Whether the spec lists them, so that none may be left out."""
    is_matrix: bool

    @cached_property
    def vector(self) -> str | None:
        """The column of vectors, if any. It is all the features."""
        others = [column for column in self.names if column not in self._typed_numbers]
        vectors = [column for column in others if holds_vectors(self.table, column)]
        if len(vectors) > 1 or (vectors and self.is_listed and len(self.names) > 1):
            raise InputError(
                f"{self.table.name}: a column of vectors is all the features, and there are "
                f"{listing(self.names if self.is_listed else vectors)}. Name one in "
                "columns.features."
            )
        if not vectors and (hidden := [x for x in others if hides_vectors(self.table, x)]):
            raise unread_vectors(self.table, hidden[0])
        return vectors[0] if vectors else None

    @cached_property
    def numeric(self) -> list[str]:
        """Those of numbers. A few bad cells must not turn a feature into metadata unseen."""
        written = {
            x for x, cells in self._texts.items() if cells.are_numbers
        } - self.table.categorical
        # Where every number is in quotes, the quotes say nothing.
        if (typed := self._typed_numbers) - self._row_numbers:
            written &= self.table.untyped
        found = [column for column in self.names if column in typed or column in written]
        return [column for column in found if column not in self._row_numbers]

    @property
    def are_embeddings(self) -> bool:
        if not FEWEST_FRACTIONAL <= len(self.numeric) < FEWEST_NUMERIC:
            return len(self.numeric) >= FEWEST_NUMERIC
        return sum(map(self._is_fractional, self.numeric)) >= FEWEST_FRACTIONAL

    @property
    def are_mainly_text(self) -> bool:
        """Whether there is free text, with several words for each column that could be used."""
        if not (texts := self._free_texts) or (self.is_listed and len(self.names) > 1):
            return False
        others = len(self.of_records.keys() - texts)
        return others <= 1 or max(texts.values()) >= _FEWEST_WORDS * others

    def longest_text(self, *, is_asked: bool) -> str:
        texts = self._free_texts or {x: cells.words for x, cells in self._texts.items() if is_asked}
        if not texts:
            raise InputError(f"{self.table.name}: there is no text. Name it in columns.text.")
        return max(texts, key=texts.__getitem__)

    @cached_property
    def of_records(self) -> dict[str, CellType]:
        contents = {column: self._content(column) for column in self.names}
        if self.is_listed:
            return {column: content or "category" for column, content in contents.items()}
        return {column: content for column, content in contents.items() if content}

    def _content(self, column: str) -> CellType | None:
        if column in self._typed_numbers:
            return None if column in self._row_numbers else "number"
        if column in self.table.categorical and column not in self._free_texts:
            return "category"
        if pa.types.is_temporal(self.table.type_of(column)):
            return "date"
        if (cells := self._texts.get(column)) is None or column in self._free_texts:
            return None
        if cells.are_numbers and not cells.are_codes:
            is_asked = self.is_listed and not cells.repeats
            if cells.are_fractional or is_asked or column in self._numeric_set:
                return "number"
        elif cells.are_dates:
            return "date"
        return "category" if cells.repeats or self._repeats(column) else None

    def _repeats(self, column: str) -> bool:
        """Whether a column with many values holds categories, and does not tell rows apart."""
        if len(self.table) <= _JUDGED_CELLS or _ID_NAME.fullmatch(column):
            return False
        cells = self.table.column(column).drop_null()
        return len(pc.unique(cells)) < _MOSTLY * len(cells)

    @cached_property
    def _numeric_set(self) -> set[str]:
        return set(self.numeric)

    @cached_property
    def _typed_numbers(self) -> set[str]:
        table, are_numbers = self.table, {kind: is_number(kind) for kind in set(self.table.types)}
        found = [
            x for x in self.names if are_numbers[table.type_of(x)] and x not in table.categorical
        ]
        if self.is_listed or not found:
            return set(found)
        is_gap = np.asarray(np.isnan(self._first_rows(found)).all(axis=0))
        return {x for x, gap in zip(found, is_gap, strict=True) if not gap or self._is_filled(x)}

    @cached_property
    def _texts(self) -> dict[str, "_Texts"]:
        others = (column for column in self.names if column not in self._typed_numbers)
        names = (column for column in others if is_text(self.table.type_of(column)))
        texts = {x: _Texts(self.table.sample(x, _JUDGED_CELLS).to_pylist()) for x in names}
        return {column: cells for column, cells in texts.items() if cells.filled}

    @cached_property
    def _free_texts(self) -> dict[str, float]:
        """The columns of free text, with their words a cell."""
        return {
            column: cells.words
            for column, cells in self._texts.items()
            if cells.words >= (_FEWEST_WORDS if not _TEXT_NAME.fullmatch(column) else 1)
            and not (cells.are_few or cells.are_dates)
        }

    @cached_property
    def _row_numbers(self) -> set[str]:
        """The columns that only number or identify the rows, unless nothing else is left."""
        names = [column for column in self.names if column in self._typed_numbers]
        if self.is_listed or not names or (self.is_matrix and len(names) == len(self.table)):
            return set()
        first = np.sort(self._first_rows(names), axis=0)
        may_count = (first % 1 == 0).all(axis=0) & (first[1:] != first[:-1]).all(axis=0)
        found = {x for x, may in zip(names, may_count, strict=True) if may and self._counts_rows(x)}
        return found if len(found) < len(self.names) else set()

    def _counts_rows(self, column: str) -> bool:
        values = as_numpy(self.table.column(column)).astype(np.float64)
        size, steps = len(values), np.diff(values)
        is_id = size >= _SHORTEST_COUNTER and _ID_NAME.fullmatch(column)
        if is_id or column.casefold() in _INDEX_NAMES:
            return bool((values % 1 == 0).all()) and len(np.unique(values)) >= _MOSTLY * size
        if size >= _SHORTEST_SHUFFLED and np.ptp(values) == size - 1:
            steps = np.diff(np.sort(values))
        return size >= _SHORTEST_COUNTER and bool((steps == 1).all())

    def _first_rows(self, names: Sequence[str]) -> Array:
        rows = self.table.head(_SCREENED_ROWS).matrix(names, np.dtype(np.float64))
        return np.where(np.isinf(rows), 0.5, rows)

    def _is_filled(self, column: str) -> bool:
        return not np.isnan(as_numpy(self.table.column(column))).all()

    def _is_fractional(self, column: str) -> bool:
        if column in self._texts:
            return self._texts[column].are_fractional
        values = as_numpy(self.table.sample(column, _JUDGED_CELLS))
        return bool((values[np.isfinite(values)] % 1).any())


class _Texts:
    """The first filled cells of a column of text."""

    def __init__(self, cells: list[str]) -> None:
        self.filled = [cell.strip() for cell in cells]
        self._values = [text for text in self.filled if text.lower() not in NUMERIC_GAPS]
        self._distinct = len(set(self.filled))

    @cached_property
    def _others(self) -> list[str]:
        """The cells that are not numbers."""
        return [text for text in self._values if not NUMBER.fullmatch(text)]

    @property
    def are_numbers(self) -> bool:
        return 2 * len(self._others) <= len(self._values) > 0

    @cached_property
    def are_fractional(self) -> bool:
        return any(re.search(r"[.,]\d*[1-9]", x) and NUMBER.fullmatch(x) for x in self._values)

    @property
    def are_codes(self) -> bool:
        """Whether the words among whole numbers are too many to be slips: 1, 2, 3+; 12, 14B."""
        are_many = len(self._others) >= max(3, len(self._values) / 20)
        are_varied = len(set(self._others)) >= 5
        return are_many and not self.are_fractional and (are_varied or self.are_few)

    @cached_property
    def are_dates(self) -> bool:
        return 2 * sum(DATE.fullmatch(text) is not None for text in self._values) > len(
            self._values
        )

    @property
    def repeats(self) -> bool:
        return self._distinct < _MOSTLY * len(self.filled)

    @property
    def are_few(self) -> bool:
        """Whether it has few distinct values for its cells."""
        cells = len(self.filled)
        return self._distinct <= min(cells / 2, max(_FEW_VALUES, cells / 10))

    @cached_property
    def words(self) -> float:
        """The mean number of words in a cell."""
        cells = self.filled[:100]
        return sum(len(_WORD.findall(text[:2000])) for text in cells) / len(cells)
