"""A table of Arrow columns, which are read only when they are asked for, in batches."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from smisum.core.arrays import Array, Indices, group_positions
from smisum.core.errors import InputError, NoRowsError
from smisum.core.tiles import TILE_CELLS, run_all, spans
from smisum.data.arrow import (
    Column,
    as_matrix,
    common_type,
    converted,
    from_indices,
    is_text,
    numpy_type,
    plain_type,
)
from smisum.data.columns import GAPS

if TYPE_CHECKING:
    from smisum.data.text.passages import Passages

type Batches = Callable[[Sequence[int], int | None], Iterator[pa.RecordBatch]]
"""Reads the columns at these positions, in batches of about so many rows if that is given."""

_UNNAMED = re.compile(r"(Unnamed: \d+(\.\d+)?|__index_level_\d+__)?")
# A file's reader holds a page or two of each column that it has open.
_OPEN_COLUMNS = 16


class Part(NamedTuple):
    """Some consecutive rows of a table, which one thread reads."""

    size: int
    batches: Batches


class Lines(NamedTuple):
    """A text table as it was written."""

    header: str
    rows: Callable[[Indices], list[str]]
    """Each has its line ending."""
    is_json: bool = False


@dataclass(frozen=True, kw_only=True)
class Table:
    """Named columns. The fields of a nested one are columns too, named like `size.width`."""

    name: str
    names: list[str]
    types: list[pa.DataType]
    parts: Sequence[Part]
    take: Callable[[Indices], pa.Table]
    """These rows, with every column under its own name and in its own type."""
    is_in_memory: bool
    indexes: Sequence[str] = ()
    """The columns that are a saved row index."""
    untyped: Set[str] = frozenset()
    """The columns whose text may spell numbers."""
    categorical: Set[str] = frozenset()
    """The columns whose type says that they hold categories."""
    has_header: bool = True
    """False if the names are only positions."""
    lines: Lines | None = None
    passages: Passages | None = None
    """If its rows are the parts of documents."""
    notes: tuple[str, ...] = ()
    shards: Sequence[tuple[Table, Callable[[], Any]]] = ()
    """If its features are to be streamed: each shard, and how any process can open it."""

    @classmethod
    def of(cls, table: pa.Table, name: str, indexes: Sequence[str] = ()) -> Table:
        batches = table.to_batches(max(64, 4 * TILE_CELLS // max(1, table.num_columns)))
        parts = [Part(len(batch), partial(_selected, batch)) for batch in batches]
        return replace(cls.stored(table.schema, parts, name, indexes), is_in_memory=True)

    @classmethod
    def stored(
        cls, schema: pa.Schema, parts: Sequence[Part], name: str, indexes: Sequence[str] = ()
    ) -> Table:
        """The table of these parts. `indexes` adds to those that pandas noted in the schema."""
        with suppress(ValueError, LookupError, TypeError):  # It has no such note, or a broken one.
            saved = schema.pandas_metadata["index_columns"]
            indexes = [*indexes, *(level for level in saved if isinstance(level, str))]
        leaves = [
            leaf
            for at, (column, kind) in enumerate(zip(schema.names, schema.types, strict=True))
            for leaf in _leaves(column.strip(), kind, (at,))
        ]
        if indexes:
            leaves.sort(key=lambda leaf: leaf.name not in indexes)
        unnamed = {
            at: f"Unnamed: {at}" for at, x in enumerate(leaves) if _UNNAMED.fullmatch(x.name)
        }
        names = [unnamed.get(at, leaf.name) for at, leaf in enumerate(leaves)]
        if repeated := [column for column, count in Counter(names).items() if count > 1]:
            raise InputError(f"{name}: two columns are called {repeated[0]!r}. Rename one.")
        if not names or not sum(part.size for part in parts):
            raise NoRowsError(f"{name}: the table is empty. Give one row for each item.")
        parts = [part for part in parts if part.size]
        is_plain = all(leaf.path == (at,) and leaf.is_plain for at, leaf in enumerate(leaves))
        return cls(
            name=name,
            names=names,
            types=[leaf.type for leaf in leaves],
            parts=parts if is_plain else [_through(part, leaves) for part in parts],
            take=partial(_take, schema, parts),
            is_in_memory=False,
            categorical={x for x, leaf in zip(names, leaves, strict=True) if leaf.is_categorical},
            indexes=[x for at, x in enumerate(names) if at in unnamed or x in indexes],
        )

    def __len__(self) -> int:
        return sum(part.size for part in self.parts)

    @cached_property
    def position_of(self) -> dict[str, int]:
        return {column: at for at, column in enumerate(self.names)}

    def type_of(self, column: str) -> pa.DataType:
        return self.types[self.position_of[column]]

    def column(self, column: str) -> Column:
        at = self.position_of[column]
        chunks = (batch.column(0) for part in self.parts for batch in part.batches([at], None))
        return pa.chunked_array(chunks, self.types[at])

    def head(self, size: int) -> Table:
        """The table of the first rows."""

        def first(part: Part, count: int, positions: Sequence[int], _: int | None) -> Iterator[Any]:
            for batch in part.batches(positions, count):
                yield batch.slice(0, count)
                if (count := count - len(batch)) <= 0:
                    return

        counts = (min(part.size, size - start) for part, start in self._placed_parts)
        pairs = zip(self.parts, counts, strict=True)
        return replace(self, parts=[Part(n, partial(first, x, n)) for x, n in pairs if n > 0])

    def sample(self, column: str, size: int) -> Column:
        """The first cells of a column, without gaps."""
        cells = _filled(self.head(size).column(column))
        return cells if len(cells) else _filled(self.column(column)).slice(0, size)

    def matrix(self, columns: Sequence[str], kind: np.dtype[Any] | None = None) -> Array:
        """Columns of numbers, in their common type; in floats if NaN must mark a gap."""
        kinds = map(numpy_type, {self.type_of(column) for column in columns})
        matrix, gaps = np.empty((len(self), len(columns)), kind or np.result_type("i1", *kinds)), []

        def fill(rows: slice, span: slice, batch: pa.RecordBatch) -> None:
            if matrix.dtype.kind != "f" and any(column.null_count for column in batch.columns):
                gaps.append(rows)
            else:
                matrix[rows, span] = as_matrix(batch)

        if columns:
            self.for_each_batch(columns, fill)
        return self.matrix(columns, np.dtype(np.float64)) if gaps else matrix

    def for_each_batch(
        self, columns: Sequence[str], work: Callable[[slice, slice, pa.RecordBatch], None]
    ) -> None:
        """Call `work` in parallel with each batch, its rows, and its span among these columns."""
        positions = [self.position_of[column] for column in columns]

        def read(task: tuple[Part, int, slice]) -> None:
            part, start, span = task
            for batch in part.batches(positions[span], None):
                work(slice(start, start := start + len(batch)), span, batch)

        groups = spans(len(columns), len(columns) if self.is_in_memory else _OPEN_COLUMNS)
        run_all(read, [(*placed, span) for placed in self._placed_parts for span in groups])

    @property
    def _placed_parts(self) -> list[tuple[Part, int]]:
        starts = accumulate((part.size for part in self.parts), initial=0)
        return [*zip(self.parts, starts, strict=False)]


def take_from_each(
    sizes: Sequence[int], takers: Sequence[Callable[[Indices], pa.Table]], rows: Indices
) -> pa.Table:
    """Rows of several tables that are numbered through. A column that one lacks is null there."""
    pieces, order = gathered(sizes, takers, rows)
    if any(piece.schema != pieces[0].schema for piece in pieces):
        columns = {}
        for name in dict.fromkeys(name for piece in pieces for name in piece.column_names):
            cells = [
                x[name].combine_chunks() if name in x.column_names else pa.nulls(len(x))
                for x in pieces
            ]
            kind = common_type([each.type for each in cells])
            columns[name] = pa.chunked_array([converted(each, kind) for each in cells], kind)
        pieces = [pa.table(columns)]
    return pa.concat_tables(pieces).take(from_indices(order))


def gathered[Taken](
    sizes: Sequence[int], takers: Sequence[Callable[[Indices], Taken]], rows: Indices
) -> tuple[list[Taken], Indices]:
    """What each of several tables gives for its own rows, and the order that restores theirs."""
    starts = np.cumsum([0, *sizes])
    owners = starts.searchsorted(rows, side="right") - 1
    groups = group_positions(owners)
    pieces = [takers[owner](rows[at] - starts[owner]) for at in groups for owner in [owners[at[0]]]]
    return pieces or [takers[0](rows)], np.argsort(np.concatenate(groups or [rows]))


class _Leaf(NamedTuple):
    """A column that holds no others."""

    name: str
    type: pa.DataType
    path: tuple[int, ...]
    """The position of a stored column, and then of a field in each level within it."""
    is_plain: bool
    """Whether it is stored in that type."""
    is_categorical: bool = False


def _leaves(name: str, kind: pa.DataType, path: tuple[int, ...]) -> list[_Leaf]:
    if pa.types.is_struct(kind):
        fields = enumerate(kind)
        return [x for at, f in fields for x in _leaves(f"{name}.{f.name}", f.type, (*path, at))]
    plain = plain_type(kind)
    if isinstance(plain, pa.BaseExtensionType) and plain.extension_name != "arrow.uuid":
        plain = plain.storage_type
    return [_Leaf(name, plain, path, plain == kind, pa.types.is_dictionary(kind))]


def _through(part: Part, leaves: Sequence[_Leaf]) -> Part:
    """The part whose columns are these leaves."""

    def cells_of(column: Column, leaf: _Leaf) -> Column:
        return converted(
            pc.struct_field(column, leaf.path[1:]) if leaf.path[1:] else column, leaf.type
        )

    def batches(positions: Sequence[int], rows: int | None) -> Iterator[pa.RecordBatch]:
        wanted = [leaves[at] for at in positions]
        is_as_stored = all(leaf.is_plain and not leaf.path[1:] for leaf in wanted)
        for batch in part.batches([leaf.path[0] for leaf in wanted], rows):
            if not is_as_stored:
                columns = [*map(cells_of, batch.columns, wanted, strict=True)]
                batch = pa.RecordBatch.from_arrays(columns, batch.schema.names)
            yield batch

    return Part(part.size, batches)


def _filled(cells: Column) -> Column:
    if not is_text(cells.type):
        return cells.drop_null()
    gaps = rf"^\s*({'|'.join(map(re.escape, GAPS))})\s*$"
    return cells.filter(pc.invert(pc.match_substring_regex(cells, gaps, ignore_case=True)))


def _selected(batch: pa.RecordBatch, positions: Sequence[int], _: int | None) -> Iterator[Any]:
    yield batch.select(positions)


def _take(schema: pa.Schema, parts: Sequence[Part], rows: Indices) -> pa.Table:
    types = [plain_type(kind, keeps_dictionaries=True) for kind in schema.types]

    def take(part: Part, rows: Indices) -> pa.Table:
        taken, start, order = [], 0, np.argsort(rows)
        for batch in part.batches(range(len(schema)), None):
            first, last = rows[order].searchsorted([start, start + len(batch)])
            batch = pa.RecordBatch.from_arrays(
                [*map(converted, batch.columns, types, strict=True)], schema.names
            )
            taken.append(batch.take(from_indices(rows[order[first:last]] - start)))
            start += len(batch)
        return pa.Table.from_batches(taken).take(from_indices(np.argsort(order)))

    takers = [partial(take, part) for part in parts]
    taken = take_from_each([part.size for part in parts], takers, rows)
    return taken.replace_schema_metadata(schema.metadata)
