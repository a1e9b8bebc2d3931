"""What a table holds, and which of its columns are the features."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from smisum.core.arrays import Array
from smisum.core.errors import InputError, listing
from smisum.data.arrow import as_numpy, as_strings, holds_text, is_number
from smisum.data.columns import MIXED_UNITS_RATIO, Kind, Roles, find_column, require_column
from smisum.data.tables import Table
from smisum.data.text_samples import MOSTLY, TextSample
from smisum.data.vectors import (
    hides_vectors,
    holds_codes,
    holds_pairs,
    holds_vectors,
    unread_vectors,
)

type CellType = Literal["number", "date", "category", "vector", "text"]

FEWEST_FRACTIONAL, FEWEST_NUMERIC = 16, 64
"""A table with this many such columns holds embeddings."""
_JUDGED_CELLS = 1000
_SCREENED_ROWS = 32
# Fewer rows could count up by chance, in order or in any order.
_SHORTEST_COUNTER, _SHORTEST_SHUFFLED = 5, 20
_FEWEST_WORDS = 3
_MOST_STRAYS, _STRAY_SHARE = 3, 0.1

_INDEX_NAMES = ("index", "level_0")
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|idx|key|pk)([\W_].*)?|(user|item|order|customer|[a-z])id)|.*[a-z]I[dD]"
)
# These may be counts too, so they are ids only if they rise from row to row.
_SERIAL_NAME = re.compile(r".*(id|no|nr|num|number|code)\.?", re.IGNORECASE)
_TEXT_NAME = re.compile(
    r"(.*[\W_])?(text|sentence|query|question|title|review|comment|message|prompt|caption)s?\d?",
    re.IGNORECASE,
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
            return FeatureColumns("embeddings", dict.fromkeys(columns.of_embeddings, "number"))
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
        table, others = self.table, [x for x in self.names if x not in self._typed_numbers]
        found = [column for column in others if holds_vectors(table, column)]
        rest = (
            replace(self, names=[column for column in self.names if column not in found])
            if found
            else self
        )
        has_more = bool(found) and ((self.is_listed and len(self.names) > 1) or rest.has_much)
        vectors = [x for x in found if not holds_codes(table, x)] or ([] if has_more else found)
        if len(vectors) > 1 or (vectors and self.is_listed and len(self.names) > 1):
            raise InputError(
                f"{table.name}: a column of vectors is all the features, and there are "
                f"{listing(self.names if self.is_listed else vectors)}. Name one in "
                "columns.features."
            )
        if vectors and has_more and holds_pairs(table, vectors[0]):
            raise InputError(
                f"{table.name}: column {vectors[0]!r} holds short vectors, which would be all the "
                "features. Name it in columns.ignore, or alone in columns.features."
            )
        hidden = (x for x in others if x not in found and hides_vectors(table, x))
        if not vectors and (column := next(hidden, None)):
            raise unread_vectors(table, column)
        return vectors[0] if vectors else None

    @property
    def has_much(self) -> bool:
        """Whether there is more to go by than a stray column."""
        return bool(self._free_texts) or len(self.of_records) > 1

    @property
    def of_embeddings(self) -> list[str]:
        """The numeric ones, less a few that would outweigh a numbered series such as e0, e1, ...

        One that is far larger still leads to standardizing, and then weighs no more than the rest.
        """
        if self.is_listed:
            return [*self.names]
        stems = [column.rstrip("0123456789") for column in self.numeric]
        stem, count = Counter(stems).most_common(1)[0] if stems else ("", 0)
        is_stray = np.array(stems) != stem
        is_typed = self._typed_numbers.issuperset(self.numeric)
        if not (is_typed and count >= FEWEST_FRACTIONAL and 0 < is_stray.sum() <= _MOST_STRAYS):
            return self.numeric
        rows = np.nan_to_num(self._first_rows(self.numeric, _JUDGED_CELLS // 4))
        energies, spreads = (rows**2).mean(axis=0), rows.std(axis=0)
        if spreads.max() > MIXED_UNITS_RATIO * np.median(spreads):
            return self.numeric
        is_stray &= energies > _STRAY_SHARE * energies[~is_stray].sum()
        return [column for column, stray in zip(self.numeric, is_stray, strict=True) if not stray]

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
            is_asked = self.is_listed and not self._repeats(column)
            if cells.are_fractional or is_asked or column in self._numeric_set:
                return "number"
        elif cells.are_dates:
            return "date"
        return "category" if self._repeats(column) else None

    def _repeats(self, column: str) -> bool:
        """Whether a column of text holds categories, and does not tell rows apart."""
        repeats = self._texts[column].repeats
        if repeats or len(self.table) <= _JUDGED_CELLS or _ID_NAME.fullmatch(column):
            return repeats
        cells = as_strings(self.table.column(column)).drop_null()
        return len(pc.unique(cells)) < MOSTLY * len(cells)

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
    def _texts(self) -> dict[str, TextSample]:
        others = (column for column in self.names if column not in self._typed_numbers)
        names = (column for column in others if holds_text(self.table.type_of(column)))
        texts = {
            x: TextSample(as_strings(self.table.sample(x, _JUDGED_CELLS)).to_pylist())
            for x in names
        }
        return {column: cells for column, cells in texts.items() if cells.filled}

    @cached_property
    def _free_texts(self) -> dict[str, float]:
        """The columns of free text, with their words a cell."""

        def is_free(column: str, cells: TextSample) -> bool:
            is_named = _TEXT_NAME.fullmatch(column) is not None
            if cells.are_few:  # Then only sentences that are all there is, or are called so.
                return cells.words >= _FEWEST_WORDS and (is_named or len(self.names) == 1)
            return cells.words >= (1 if is_named else _FEWEST_WORDS) and not cells.are_dates

        return {x: cells.words for x, cells in self._texts.items() if is_free(x, cells)}

    @cached_property
    def _row_numbers(self) -> set[str]:
        """The columns that only number or identify the rows, unless nothing else is left."""
        names = [column for column in self.names if column in self._typed_numbers]
        if self.is_listed or not names or (self.is_matrix and len(names) == len(self.table)):
            return set()
        first = np.sort(self._first_rows(names), axis=0)
        may_count = (first % 1 == 0).all(axis=0) & (first[1:] != first[:-1]).all(axis=0)
        found = {x: self._numbering(x) for x, may in zip(names, may_count, strict=True) if may}
        # Several that count in no order are rankings.
        unwanted = [None] if [*found.values()].count("shuffled") < 2 else [None, "shuffled"]
        numbering = {column for column, how in found.items() if how not in unwanted}
        return numbering if len(numbering) < len(self.names) else set()

    def _numbering(self, column: str) -> Literal["plain", "shuffled"] | None:
        """How a column numbers the rows, if it does."""
        values = as_numpy(self.table.column(column)).astype(np.float64)
        size, steps = len(values), np.diff(values)
        is_long = size >= _SHORTEST_COUNTER
        if (np.trunc(values) != values).any():
            return None
        if (is_long and _ID_NAME.fullmatch(column)) or column.casefold() in _INDEX_NAMES:
            return "plain" if len(np.unique(values)) >= MOSTLY * size else None
        if is_long and (steps > 0 if _SERIAL_NAME.fullmatch(column) else steps == 1).all():
            return "plain"
        is_shuffled = size >= _SHORTEST_SHUFFLED and np.ptp(values) == size - 1
        return "shuffled" if is_shuffled and len(np.unique(values)) == size else None

    def _first_rows(self, names: Sequence[str], size: int = _SCREENED_ROWS) -> Array:
        rows = self.table.head(size).matrix(names, np.dtype(np.float64))
        return np.where(np.isinf(rows), 0.5, rows)

    def _is_filled(self, column: str) -> bool:
        return not np.isnan(as_numpy(self.table.column(column))).all()

    def _is_fractional(self, column: str) -> bool:
        if column in self._texts:
            return self._texts[column].are_fractional
        values = as_numpy(self.table.sample(column, _JUDGED_CELLS))
        return bool((values[np.isfinite(values)] % 1).any())
