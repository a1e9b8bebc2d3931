"""A table of Arrow columns, which are read only when they are asked for, in batches."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from smisum.core.arrays import Array, Indices, group_positions
from smisum.core.errors import InputError, listing
from smisum.core.tiles import TILE_CELLS, run_all, spans
from smisum.data.arrow import Column, as_matrix, common_type, from_indices, is_text, numpy_type
from smisum.data.columns import GAPS

Batches: TypeAlias = Callable[[Sequence[int], int | None], Iterator[pa.RecordBatch]]
"""Reads the columns at these positions, in batches of about so many rows if that is given."""
Taken = TypeVar("Taken")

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
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: pa.Table, name: str, indexes: Sequence[str] = ()) -> "Table":
        batches = table.to_batches(max(64, 4 * TILE_CELLS // max(1, table.num_columns)))
        parts = [Part(len(batch), partial(_selected, batch)) for batch in batches]
        return replace(cls.stored(table.schema, parts, name, indexes), is_in_memory=True)

    @classmethod
    def stored(
        cls, schema: pa.Schema, parts: Sequence[Part], name: str, indexes: Sequence[str] = ()
    ) -> "Table":
        """The table of these parts. `indexes` adds to those that pandas noted in the schema."""
        saved = (schema.pandas_metadata or {}).get("index_columns", [])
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
            raise InputError(f"{name}: the table is empty. Give one row for each item.")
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

    @classmethod
    def concatenated(cls, tables: Sequence["Table"], name: str) -> "Table":
        """The rows of tables that have the same columns, in any order, and in types that unite."""
        first = tables[0]
        for table in tables:
            if odd := [*({*table.names} ^ {*first.names})]:
                raise InputError(
                    f"{name}: only one of {first.name} and {table.name} has the column "
                    f"{listing(sorted(odd), 5)}. Give every shard the same columns."
                )
        types = [common_type([table.type_of(x) for table in tables]) for x in first.names]
        parts = []
        for table in tables:
            leaves = [
                _Leaf(column, kind, (table.position_of[column],), kind == table.type_of(column))
                for column, kind in zip(first.names, types, strict=True)
            ]
            parts += [_through(part, leaves) for part in table.parts]
        sizes, lines = [*map(len, tables)], [table.lines for table in tables if table.lines]
        has_lines = (
            len(lines) == len(tables) and len({(x.header.strip(), x.is_json) for x in lines}) == 1
        )
        return replace(
            first,
            name=name,
            types=types,
            parts=parts,
            take=partial(take_from_each, sizes, [table.take for table in tables]),
            is_in_memory=all(table.is_in_memory for table in tables),
            untyped=frozenset().union(*(table.untyped for table in tables)),
            lines=lines[0]._replace(rows=partial(_lines, sizes, lines)) if has_lines else None,
            notes=tuple(dict.fromkeys(note for table in tables for note in table.notes)),
        )

    def __len__(self) -> int:
        return sum(part.size for part in self.parts)

    @cached_property
    def position_of(self) -> dict[str, int]:
        return {column: at for at, column in enumerate(self.names)}

    def type_of(self, column: str) -> pa.DataType:
        return self.types[self.position_of[column]]

    def with_constants(self, values: dict[str, str]) -> "Table":
        """The table with more columns, each of which holds one text."""

        def extended(rows: Any) -> Any:
            for column, value in values.items():
                rows = rows.append_column(column, pa.repeat(value, len(rows)))
            return rows

        def batches(part: Part, positions: Sequence[int], rows: int | None) -> Iterator[Any]:
            own = [at for at in positions if at < len(self.names)] or [0]
            found = [*own, *range(len(self.names), len(self.names) + len(values))]
            for batch in part.batches(own, rows):
                yield extended(batch).select([found.index(at) for at in positions])

        return replace(
            self,
            names=[*self.names, *values],
            types=[*self.types, *(pa.string() for _ in values)],
            parts=[Part(part.size, partial(batches, part)) for part in self.parts],
            take=lambda rows: extended(self.take(rows)),
            lines=None,
        )

    def column(self, column: str) -> Column:
        at = self.position_of[column]
        chunks = (batch.column(0) for part in self.parts for batch in part.batches([at], None))
        return pa.chunked_array(chunks, self.types[at])

    def head(self, size: int) -> "Table":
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
    """Rows of several tables that are numbered through."""
    pieces, order = _gathered(sizes, takers, rows)
    names = pieces[0].schema.names
    if any(piece.schema != pieces[0].schema for piece in pieces):
        names = [x for x in names if all(x in piece.schema.names for piece in pieces)]
        types = [common_type([piece[x].type for piece in pieces]) for x in names]
        pieces = [
            piece.select(names).cast(pa.schema(zip(names, types, strict=True))) for piece in pieces
        ]
    return pa.concat_tables(pieces).take(from_indices(order))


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
    plain = kind.value_type if pa.types.is_dictionary(kind) else kind
    if pa.types.is_string_view(plain):
        plain = pa.large_string()
    elif isinstance(plain, pa.BaseExtensionType) and plain.extension_name != "arrow.uuid":
        plain = plain.storage_type
    return [_Leaf(name, plain, path, plain is kind, pa.types.is_dictionary(kind))]


def _through(part: Part, leaves: Sequence[_Leaf]) -> Part:
    """The part whose columns are these leaves."""

    def converted(column: Column, leaf: _Leaf) -> Column:
        column = pc.struct_field(column, leaf.path[1:]) if leaf.path[1:] else column
        if not leaf.is_plain and pa.types.is_dictionary(column.type):
            return column.dictionary.cast(leaf.type).take(column.indices)
        return column if leaf.is_plain else column.cast(leaf.type, safe=False)

    def batches(positions: Sequence[int], rows: int | None) -> Iterator[pa.RecordBatch]:
        wanted = [leaves[at] for at in positions]
        is_as_stored = all(leaf.is_plain and not leaf.path[1:] for leaf in wanted)
        for batch in part.batches([leaf.path[0] for leaf in wanted], rows):
            if not is_as_stored:
                columns = [*map(converted, batch.columns, wanted)]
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
    def take(part: Part, rows: Indices) -> pa.Table:
        taken, start, order = [], 0, np.argsort(rows)
        for batch in part.batches(range(len(schema)), None):
            first, last = rows[order].searchsorted([start, start + len(batch)])
            taken.append(_takeable(batch).take(from_indices(rows[order[first:last]] - start)))
            start += len(batch)
        return pa.Table.from_batches(taken).take(from_indices(np.argsort(order)))

    takers = [partial(take, part) for part in parts]
    taken = take_from_each([part.size for part in parts], takers, rows)
    return taken.replace_schema_metadata(schema.metadata)


def _takeable(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Arrow cannot take rows of string views, which Polars makes."""
    columns = [
        x.cast(pa.large_string()) if pa.types.is_string_view(x.type) else x for x in batch.columns
    ]
    return pa.RecordBatch.from_arrays(columns, batch.schema.names)


def _lines(sizes: Sequence[int], lines: Sequence[Lines], rows: Indices) -> list[str]:
    pieces, order = _gathered(sizes, [each.rows for each in lines], rows)
    joined = [line for piece in pieces for line in piece]
    return [joined[at] for at in order]


def _gathered(
    sizes: Sequence[int], takers: Sequence[Callable[[Indices], Taken]], rows: Indices
) -> tuple[list[Taken], Indices]:
    """What each of several tables gives for its own rows, and the order that restores theirs."""
    starts = np.cumsum([0, *sizes])
    owners = starts.searchsorted(rows, side="right") - 1
    groups = group_positions(owners)
    pieces = [takers[owners[at[0]]](rows[at] - starts[owners[at[0]]]) for at in groups]
    return pieces or [takers[0](rows)], np.argsort(np.concatenate(groups or [rows]))
