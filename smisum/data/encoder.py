"""A table as a collection: its feature columns as a matrix, and the others as metadata."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from smisum.core.arrays import Matrix
from smisum.core.errors import listing
from smisum.core.tiles import run_all
from smisum.data.arrow import Column, are_distinct, as_strings, is_number, is_text
from smisum.data.cells import Categories, Dates, Numbers, Place
from smisum.data.collection import Collection, Metadata
from smisum.data.columns import Roles, find_column, require_column
from smisum.data.inference import FeatureColumns, infer_features
from smisum.data.medium import EmbedOptions
from smisum.data.source import require_memory_to_read
from smisum.data.table_metadata import TableCells
from smisum.data.tables import Table
from smisum.data.vectors import read_vectors

if TYPE_CHECKING:
    from smisum.data.text.passages import Passages
    from smisum.data.text.sentence_models import SentenceModel
    from smisum.data.text.words import Vocabulary

_ROW_NUMBER = r"^-?(0|[1-9]\d*)(\.\d+)?$"
_READERS: dict[str, type[Numbers | Dates | Categories]] = {
    "number": Numbers,
    "date": Dates,
    "category": Categories,
}
_MOST_LISTED = 30
# What any run keeps for each item, whatever its features.
_BYTES_A_ROW = 64


class TableEncoder:
    """Makes a table's features. It encodes each later table as it did the first."""

    def __init__(self, features: FeatureColumns, options: EmbedOptions = EmbedOptions()) -> None:
        self.kind, self.columns = features
        self._readers = {x: _READERS[y]() for x, y in self.columns.items() if y in _READERS}
        self._are_numbers = {*self.columns.values()} <= {"number", "vector", "text"}
        self._vocabulary: Vocabulary | None = None
        self._model: SentenceModel | None = None
        if self.kind == "text" and options.model is not None:
            from smisum.data.text import sentence_models

            self._model = sentence_models.SentenceModel(options.model, options.progress)

    @property
    def is_one_column(self) -> bool:
        """Whether one column, of vectors or of text, makes all the features."""
        return next(iter(self.columns.values()), None) in ("vector", "text")

    def collection(self, table: Table, roles: Roles, columns: Sequence[str]) -> Collection:
        """The table's items. `columns` are its names for the feature columns."""
        passages = _passages(table, columns[0]) if self.kind == "text" else None
        matrix = (
            self._matrix(table, columns)
            if passages is None
            else self._of_texts(passages, table.name, roles)
        )
        used = set(columns) if self.kind == "embeddings" else set()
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
            categories=categories if has_gaps or not self._are_numbers else None,
            encoder=self,
            has_header=table.has_header,
            metadata=Metadata({column: TableCells(table, column) for column in others}),
            # A saved index of names is the nearest thing to ids.
            id_column=first if has_names and _holds_names(table.column(first)) else None,
            lines=table.lines,
            tables=(table.take,),
            medium=passages,
            provenance=self._model.provenance if self._model else None,
            notes=table.notes,
        )

    def _matrix(self, table: Table, columns: Sequence[str]) -> Matrix:
        if self.kind == "embeddings" and (streamed := self._streamed(table, columns)) is not None:
            return streamed
        if self.is_one_column:
            return read_vectors(table, columns[0])
        require_memory_to_read(table.name, 4 * len(table) * len(columns))
        if self._are_numbers and all(map(is_number, {table.type_of(x) for x in columns})):
            return table.matrix(columns)

        # Column by column, which is how ranks and histograms read them.
        matrix = np.empty((len(table), len(columns)), order="F")

        def fill(at: int) -> None:
            read = self._readers[ours[at]]
            matrix[:, at] = read(table.column(columns[at]), Place(table.name, columns[at]))

        run_all(fill, range(len(ours := [*self.columns])))
        return matrix if self.kind == "records" else np.ascontiguousarray(matrix)

    def _streamed(self, table: Table, columns: Sequence[str]) -> Matrix | None:
        """The features as they lie in the shards, if every shard has them in the same types."""
        types = [[*map(table.type_of, columns)]] * len(table.shards)
        own = [[x.type_of(y) for y in columns if y in x.position_of] for x, _ in table.shards]
        if not table.shards or not columns or own != types:
            return None
        from smisum.core.streamed import Streamed

        features = FeatureColumns(self.kind, self.columns)
        readers = [partial(_features_in, opener, features) for _, opener in table.shards]
        return Streamed(readers, [len(x) for x, _ in table.shards], readers[0]())

    def _of_texts(self, passages: Passages, name: str, roles: Roles) -> Matrix:
        from smisum.data.text.words import Vocabulary

        if self._model is not None:
            texts = passages.listed(range(len(passages)))
            return self._model.features(texts, name, is_query=roles.is_query)
        if self._vocabulary is not None:
            return self._vocabulary.tf_idf(self._vocabulary.counts(passages.texts))
        self._vocabulary = Vocabulary(passages.texts)
        return self._vocabulary.tf_idf(self._vocabulary.own_counts)


def _features_in(open_table: Callable[[], Table], features: FeatureColumns) -> Matrix:
    matrix = TableEncoder(features)._matrix(open_table(), [*features.columns])
    pa.default_memory_pool().release_unused()
    return matrix


def _passages(table: Table, column: str) -> Passages:
    from smisum.data.text.passages import Passages

    texts = as_strings(table.column(column)).cast(pa.large_string())
    texts = texts if isinstance(texts, pa.ChunkedArray) else pa.chunked_array([texts])
    return replace(table.passages or Passages(texts), texts=texts)


def from_table(table: Table, roles: Roles, options: EmbedOptions) -> Collection:
    ignored = [x for column in roles.columns.ignore or () for x in _ignored(column, table)]
    roles = replace(roles, columns=roles.columns.replace(ignore=ignored))
    require_memory_to_read(table.name, _BYTES_A_ROW * len(table))
    features = (
        FeatureColumns("text", {"text": "text"}) if table.passages else infer_features(table, roles)
    )
    if features.kind == "text" and roles.unit is not None and table.passages is None:
        from smisum.data.documents import split_rows

        table = split_rows(table, next(iter(features.columns)), roles)
    encoder = TableEncoder(features, options)
    return encoder.collection(table, roles, [*encoder.columns])


def _ignored(column: str, table: Table) -> list[str]:
    """The column of that name, or else its fields."""
    fields = [x for x in table.names if x.casefold().startswith(f"{column.casefold()}.")]
    if fields and find_column(column, table.names) is None:
        return fields
    return [require_column(column, table.names, f"{table.name}: columns.ignore")]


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


def _holds_names(cells: Column) -> bool:
    if is_number(cells.type) or cells.null_count or pa.types.is_nested(cells.type):
        return False
    are_numbers = (
        is_text(cells.type) and pc.all(pc.match_substring_regex(cells, _ROW_NUMBER)).as_py()
    )
    return not are_numbers and are_distinct(cells)
