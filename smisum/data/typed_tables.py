"""Tables whose cells have types: Parquet and JSON Lines."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec
import pandas as pd

from smisum.core.device import require_memory
from smisum.core.errors import InputError, damaged
from smisum.data.collection import Collection
from smisum.data.columns import Roles
from smisum.data.frames import from_frame
from smisum.data.source import Content, require_memory_to_read

# A number in JSON takes a few bytes there, and far more as a Python object.
_JSON_EXPANSION = 6


def read_parquet(content: Content, name: str, roles: Roles) -> Collection:
    import pyarrow
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(content.readable, memory_map=True)
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        cells = sum(x.column(at).num_values for x in groups for at in range(x.num_columns))
        require_memory_to_read(name, 16 * cells)
        # pandas cannot always restore the types that it recorded, so only its index is kept.
        table = file.read()
        frame = table.to_pandas(integer_object_nulls=True, split_blocks=True, ignore_metadata=True)
        saved = (table.schema.pandas_metadata or {}).get("index_columns", [])
        if levels := [level for level in saved if isinstance(level, str) and level in frame]:
            names = [None if level.startswith("__index_level_") else level for level in levels]
            frame = frame.set_index(levels).rename_axis(names)
    except InputError:
        raise
    except (pyarrow.ArrowException, OSError, KeyError, ValueError) as error:
        raise damaged(name) from error
    return from_frame(frame, name, roles, is_typed=True)


def read_json_lines(content: Content, name: str, roles: Roles) -> Collection:
    """Read JSON Lines, or one JSON list of all the records."""
    require_memory(_JSON_EXPANSION * content.size, f"Reading {name}", "Save it as Parquet or .npy")
    records = _decoded(content.read(), name)
    is_one_list = len(records) == 1 and _holds_records(records[0])
    records = records[0] if is_one_list else records
    if records and all(type(record) is list for record in records):
        records = [{"vector": record} for record in records]
    if odd := [row for row, record in enumerate(records) if type(record) is not dict]:
        raise InputError(f"{name}: row {odd[0]} is not an object. Give one object for each item.")
    collection = from_frame(pd.DataFrame(records), name, roles, is_typed=True)
    return collection if is_one_list else replace(collection, lines=partial(_json_lines, content))


def _decoded(content: bytes, name: str) -> list[Any]:
    failures = msgspec.DecodeError, UnicodeError, RecursionError
    try:
        return msgspec.json.Decoder().decode_lines(content)
    except failures:
        for number, line in enumerate(content.splitlines(), 1):
            try:
                msgspec.json.decode(line.strip() or b"0")
            except failures as error:
                raise InputError(
                    f"{name}: line {number} is not JSON ({error}). Mend or remove it; NaN is not "
                    "a number."
                ) from None
        raise damaged(name) from None


def _holds_records(value: Any) -> bool:
    return type(value) is list and len(value) > 0 and type(value[0]) in (dict, list)


def _json_lines(content: Content, rows: Sequence[int]) -> str:
    lines = [line for line in content.read().splitlines() if line.strip()]
    return "".join(f"{lines[row].decode()}\n" for row in rows)
