"""Tables whose cells have types: Parquet, Arrow and JSON Lines."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec
import pyarrow as pa

from smisum.core.arrays import Indices
from smisum.core.device import require_memory
from smisum.core.errors import InputError, damaged, joined_end_to_end
from smisum.data.columns import Roles
from smisum.data.frames import from_mapping, from_rows
from smisum.data.source import Content, not_decodable
from smisum.data.tables import Lines, Part, Table

# A number in JSON takes a few bytes there, and far more as a Python object.
_JSON_EXPANSION = 6
_BATCH_BYTES = 1 << 22
_SPACE = re.compile(r"\s*")


def read_parquet(content: Content, name: str, roles: Roles) -> Table:
    from pyarrow import parquet

    with _explaining_failure(name), parquet.ParquetFile(content.readable) as file:
        metadata, schema = file.metadata, file.schema_arrow
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    chunks = [[group.column(at) for at in range(group.num_columns)] for group in groups]
    # Its footer describes only the last of several files, so the others' bytes are left over.
    described = sum(chunk.total_compressed_size for group in chunks for chunk in group)
    if content.contains(b"PAR1PAR1", content.size - described - metadata.serialized_size):
        raise joined_end_to_end(name)
    names, width = schema.names, len(schema)

    def batches(group: int, positions: Sequence[int], rows: int | None) -> Iterator[Any]:
        wanted = [names[at] for at in positions]
        rows = rows or _batch_rows(groups[group].num_rows, chunks[group], positions, width)
        options = {"metadata": metadata, "buffer_size": 1 << 16, "pre_buffer": False}
        with _explaining_failure(name), parquet.ParquetFile(content.readable, **options) as file:
            for batch in file.iter_batches(rows, [group], [*dict.fromkeys(wanted)], False):
                yield batch.select(wanted)

    parts = [Part(group.num_rows, partial(batches, at)) for at, group in enumerate(groups)]
    return Table.stored(schema, parts, name)


def _batch_rows(size: int, chunks: Sequence[Any], positions: Sequence[int], width: int) -> int:
    # A nested column may be stored in several chunks, so then any could be among those wanted.
    wanted = [chunks[at] for at in positions] if len(chunks) == width else chunks
    unpacked = sum(max(x.total_uncompressed_size, 4 * x.num_values) for x in wanted)
    return max(1, min(size, size * _BATCH_BYTES // max(1, unpacked)))


def read_arrow(content: Content, name: str, roles: Roles) -> Table:
    """Read Arrow's file format, which is Feather too, or its stream format."""

    def opened() -> Any:
        place = content.place
        return pa.BufferReader(place) if isinstance(place, bytes) else pa.memory_map(str(place))

    with _explaining_failure(name), opened() as stream:
        if not content.head.startswith(b"ARROW1"):
            table = pa.ipc.open_stream(stream).read_all()
            if stream.tell() < stream.size():
                raise joined_end_to_end(name)
            return Table.of(table, name)
        if content.contains(b"ARROW1ARROW1"):
            raise joined_end_to_end(name)
        whole = pa.ipc.open_file(stream)

    def batches(number: int, positions: Sequence[int], _: int | None) -> Iterator[Any]:
        fields = sorted(set(positions))
        with _explaining_failure(name), opened() as stream:
            file = pa.ipc.open_file(stream, options=pa.ipc.IpcReadOptions(included_fields=fields))
            batch = file.get_batch(number)
            batch.validate(full=True)  # Its reader trusts the file.
        yield batch.select([fields.index(at) for at in positions])

    numbers = range(whole.num_record_batches)
    parts = [Part(len(next(batches(at, [0], None))), partial(batches, at)) for at in numbers]
    return Table.stored(whole.schema, parts, name)


@contextmanager
def _explaining_failure(name: str) -> Iterator[None]:
    try:
        yield
    except InputError, MemoryError:
        raise
    except pa.ArrowNotImplementedError as error:
        raise InputError(f"{name}: Arrow cannot read it ({error}). Save it another way.") from None
    except (pa.ArrowException, OSError, KeyError, ValueError) as error:
        raise damaged(name) from error


def read_json(content: Content, name: str, roles: Roles) -> Table:
    """Read JSON Lines; or one JSON list of records, or one mapping of them or of columns."""
    require_memory(_JSON_EXPANSION * content.size, f"Reading {name}", "Save it as Parquet or .npy")
    values = _decoded(content.read(), name)
    match values:
        case [[dict() | list(), *_] as rows]:
            return from_rows(rows, name)
        case [[dict(), *_], _, *_]:
            raise InputError(
                f"{name}: it holds several lists of objects, as if joined end to end. Give one "
                "list, or one object a line."
            )
        case [dict(mapping)] if (table := _from_document(mapping, name, roles)) is not None:
            return table
    lines = Lines("", partial(_json_lines, content, len(values)), is_json=True)
    return replace(from_rows(values, name), lines=lines)


def _from_document(mapping: dict[str, Any], name: str, roles: Roles) -> Table | None:
    """The table that a lone JSON object holds. None if it is one record."""
    match mapping:
        case {"columns": list(names), "data": [list(), *_] as rows}:
            return from_rows([dict(zip(map(str, names), x, strict=False)) for x in rows], name)
    nested = [x for x in mapping.values() if type(x) is list and x and type(x[0]) is dict]
    if len(nested) == 1 and len(nested[0]) > 1:
        return from_rows(nested[0], name)
    if len(mapping) > 1 and {*map(type, mapping.values())} in ({list}, {dict}):
        with suppress(InputError):
            return from_mapping(mapping, name, roles)
    return None


def _decoded(content: bytes, name: str) -> list[Any]:
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        return msgspec.json.Decoder().decode_lines(content)
    # Python's own decoder is slower, but takes the NaN that Python writes, and counts lines.
    values, decoder = [], json.JSONDecoder()
    try:
        text, at = content.decode(), 0
        while (at := _SPACE.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            value, at = decoder.raw_decode(text, at)
            values.append(value)
    except UnicodeError:
        raise not_decodable(name) from None
    except (ValueError, RecursionError) as error:
        line = text.count("\n", 0, min(getattr(error, "pos", at), len(text.rstrip()))) + 1
        why = getattr(error, "msg", "it is too large")
        raise InputError(f"{name}: line {line} is not JSON ({why}). Mend or remove it.") from None
    return values


def _json_lines(content: Content, size: int, rows: Indices) -> list[str]:
    lines = [line for line in content.read().splitlines() if line.strip()]
    if len(lines) != size:  # Its records span lines.
        lines = [*map(msgspec.json.encode, _decoded(content.read(), content.source.name))]
    return [f"{lines[row].decode()}\n" for row in rows]
