"""Several tables as one, end to end."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyarrow as pa

from smisum.core.arrays import Indices
from smisum.core.errors import InputError, listing
from smisum.data.arrow import common_type, converted, is_text
from smisum.data.tables import Lines, Part, Table, gathered, take_from_each

_PARTITION = re.compile(r"([^/=]+)=([^/]*)/")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


class Shard(NamedTuple):
    """A table, with the columns that its folders add."""

    table: Table
    constants: Mapping[str, Any]

    @classmethod
    def at(cls, path: Path, table: Table) -> Shard:
        """A folder such as `year=2024` is a column, as Hive and Spark write them."""
        pairs = ((unquote(x), unquote(y)) for x, y in _PARTITION.findall(path.as_posix()))
        return cls(table, {x: _typed(y) for x, y in pairs if x not in table.names})

    @property
    def types(self) -> dict[str, pa.DataType]:
        own = dict(zip(self.table.names, self.table.types, strict=True))
        return own | {column: pa.scalar(value).type for column, value in self.constants.items()}

    def take(self, rows: Indices) -> pa.Table:
        taken = self.table.take(rows)
        for column, value in self.constants.items():
            taken = taken.append_column(column, pa.repeat(value, len(rows)))
        return taken

    def parts(self, types: Mapping[str, pa.DataType]) -> list[Part]:
        """Its rows with these columns and types. A column that it lacks is null."""
        names, position_of = [*types], self.table.position_of
        as_stored = {x for x in position_of if self.table.type_of(x) == types[x]}

        def batches(part: Part, positions: Sequence[int], rows: int | None) -> Iterator[Any]:
            wanted = [names[at] for at in positions]
            for batch in part.batches([position_of.get(x, 0) for x in wanted], rows):
                if not as_stored.issuperset(wanted):
                    columns = [
                        converted(
                            cells
                            if x in position_of
                            else pa.repeat(self.constants.get(x), len(batch)),
                            types[x],
                        )
                        for x, cells in zip(wanted, batch.columns, strict=True)
                    ]
                    batch = pa.RecordBatch.from_arrays(columns, wanted)
                yield batch

        return [Part(part.size, partial(batches, part)) for part in self.table.parts]


def common_types(shards: Sequence[Shard]) -> dict[str, pa.DataType]:
    each = [shard.types for shard in shards]
    names = dict.fromkeys(column for types in each for column in types)
    return {x: common_type([types[x] for types in each if x in types]) for x in names}


def taken_for_numbers(shard: Shard, types: Mapping[str, pa.DataType]) -> list[str]:
    """A text table's columns that are text in other shards, so must be read as written."""
    if shard.table.lines is None or shard.table.lines.is_json:
        return []
    return [
        x for x in shard.table.names if is_text(types[x]) and not is_text(shard.table.type_of(x))
    ]


def concatenated(shards: Sequence[Shard], name: str) -> Table:
    types, tables = common_types(shards), [shard.table for shard in shards]
    indexes = [*dict.fromkeys(column for table in tables for column in table.indexes)]
    for shard in shards:
        # A JSON record may leave out a key.
        may_lack = shard.table.lines is not None and shard.table.lines.is_json
        if not may_lack and (
            missing := [x for x in types.keys() - shard.types if x not in indexes]
        ):
            raise InputError(
                f"{name}: {shard.table.name} lacks the column {listing(sorted(missing), 5)}. Give "
                "every shard the same columns."
            )
    sizes = [*map(len, tables)]
    return replace(
        tables[0],
        name=name,
        names=[*types],
        types=[*types.values()],
        parts=[part for shard in shards for part in shard.parts(types)],
        take=partial(take_from_each, sizes, [shard.take for shard in shards]),
        is_in_memory=all(table.is_in_memory for table in tables),
        indexes=indexes,
        untyped=frozenset().union(*(table.untyped for table in tables)),
        lines=_joined_lines(shards, sizes),
    )


def _joined_lines(shards: Sequence[Shard], sizes: Sequence[int]) -> Lines | None:
    """The shards' lines, if they are all written alike and hold every column."""
    each = [x.table.lines for x in shards if x.table.lines and not x.constants]
    if len(each) < len(shards) or len({(x.header.strip(), x.is_json) for x in each}) > 1:
        return None

    def rows(wanted: Indices) -> list[str]:
        pieces, order = gathered(sizes, [lines.rows for lines in each], wanted)
        joined = [line for piece in pieces for line in piece]
        return [joined[at] for at in order]

    return each[0]._replace(rows=rows)


def _typed(value: str) -> str | int | None:
    is_whole = re.fullmatch(r"0|-?[1-9]\d{0,17}", value, re.ASCII)
    return int(value) if is_whole else None if value == _NO_VALUE else value
