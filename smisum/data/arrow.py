"""Arrow's columns and types, and the way between them and NumPy.

Arrow imports pandas, which takes longer than reading most tables, as soon as it converts a Python
or NumPy value. So what every run needs keeps to Arrow's own arrays, and to these functions.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from smisum.core.arrays import Array, Indices
from smisum.core.tiles import run_all

type Column = Any
"""An Arrow array, or a chunked one."""

_LISTS = pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType
_WITHOUT_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
_HASHED_BYTES, _GOLDEN_RATIO = 1024, 0x9E3779B97F4A7C15
_MASKS = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)


def as_matrix(batch: pa.RecordBatch) -> Array:
    """Columns of numbers as a matrix, with NaN for a gap."""
    with suppress(pa.ArrowException):
        return np.asarray(batch.to_tensor(row_major=False))
    columns = [x.cast(pa.float64(), safe=False) for x in batch.columns]
    floats = pa.RecordBatch.from_arrays(columns, batch.schema.names)
    return np.asarray(floats.to_tensor(null_to_nan=True, row_major=False))


def as_numpy(column: Column) -> Array:
    """A column of numbers as an array."""
    batches = pa.Table.from_arrays([column], [""]).to_batches()
    arrays = [as_matrix(batch)[:, 0] for batch in batches if len(batch)] or [np.zeros(0)]
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def from_indices(rows: Indices) -> Column:
    return pa.Array.from_buffers(pa.int64(), len(rows), [None, pa.py_buffer(rows.astype("i8"))])


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def holds_text(kind: pa.DataType) -> bool:
    """Whether a type is that of text, or has text within it."""
    return is_text(kind) or any(holds_text(kind.field(at).type) for at in range(kind.num_fields))


def is_number(kind: pa.DataType) -> bool:
    """Whether a type is that of numbers or booleans."""
    tests = pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal
    return any(test(kind) for test in tests)


def are_distinct(cells: Column) -> bool:
    """Whether every cell is surely filled, and differs from the others."""
    if cells.null_count or pa.types.is_nested(cells.type):
        return False
    if is_text(cells.type):
        # Sorting hashes takes a fifth of the time of Arrow's hash table. The empty text's is 0.
        keys = np.sort(
            np.concatenate([[np.uint64(0)], *run_all(_hashes, [*filter(len, cells.chunks)])])
        )
        return bool((keys[1:] != keys[:-1]).all())
    return len(pc.unique(cells)) == len(cells)


def numpy_type(kind: pa.DataType) -> type:
    is_plain = pa.types.is_integer(kind) or pa.types.is_floating(kind)
    return kind.to_pandas_dtype() if is_plain else np.float64


def _hashes(texts: Column) -> Array:
    _, offsets, data = (texts := texts.cast(pa.large_string())).buffers()
    edges = np.frombuffer(offsets, np.int64)[texts.offset :][: len(texts) + 1]
    used = np.frombuffer(data, np.uint8)[edges[0] : edges[-1]]
    padded = np.concatenate([used, np.zeros(8, "u1")])
    # The eight bytes from each position on, as one number.
    words = np.ndarray(len(padded) - 7, "<u8", padded, strides=1)
    starts, lengths = edges[:-1] - edges[0], np.diff(edges)
    keys = lengths.astype(np.uint64)
    for at in range(0, min(lengths.max(initial=0), _HASHED_BYTES), 8):
        word = words[np.minimum(starts + at, len(words) - 1)] & _MASKS.take(
            lengths - at, mode="clip"
        )
        keys += (word ^ word >> 29) * np.uint64(pow(_GOLDEN_RATIO, at + 1, 1 << 64))
    return keys


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, _LISTS) and not pa.types.is_map(kind)


def common_type(types: Sequence[pa.DataType]) -> pa.DataType:
    """The type that holds values of all these; text if there is no other."""
    if len(distinct := [*dict.fromkeys(types)]) == 1:
        return distinct[0]
    with suppress(pa.ArrowException):
        schemas = [pa.schema([("", kind)]) for kind in distinct]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    return pa.large_string()


def converted(cells: Column, kind: pa.DataType) -> Column:
    """The cells in a type that `common_type` or `plain_type` gave."""
    if cells.type == kind:
        return cells
    if pa.types.is_run_end_encoded(cells.type):
        return converted(pc.run_end_decode(cells), kind)
    if is_text(kind) and pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    with suppress(pa.ArrowException):
        if pa.types.is_dictionary(cells.type) and not pa.types.is_dictionary(kind):
            return converted(cells.dictionary, kind).take(cells.indices)
        return cells.cast(kind, safe=False)
    values = cells.to_pylist()
    return pa.array([x if x is None or not is_text(kind) else str(x) for x in values], kind)


def plain_type(kind: pa.DataType, *, keeps_dictionaries: bool = False) -> pa.DataType:
    """The type without views or encodings at any depth, which few of Arrow's functions take."""
    inner = partial(plain_type, keeps_dictionaries=keeps_dictionaries)
    if pa.types.is_dictionary(kind) and keeps_dictionaries:
        return pa.dictionary(kind.index_type, inner(kind.value_type), kind.ordered)
    if pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
        return inner(kind.value_type)
    if pa.types.is_struct(kind):
        return pa.struct(field.with_type(inner(field.type)) for field in kind)
    if is_list(kind) and (
        inner(kind.value_type) != kind.value_type or "view" in type(kind).__name__.lower()
    ):
        return pa.large_list(inner(kind.value_type))
    return _WITHOUT_VIEWS.get(kind, kind) if not isinstance(kind, pa.BaseExtensionType) else kind


def as_strings(cells: Column) -> Column:
    """Cells as text. That of a list or an object, such as a chat, is all the text within it."""
    if not pa.types.is_nested(cells.type):
        return (
            cells
            if is_text(cells.type)
            else pa.chunked_array(
                [converted(x, pa.large_string()) for x in cells.chunks], pa.large_string()
            )
        )
    texts = (
        cell if cell is None else " ".join(map(str, values_in(cell))) for cell in cells.to_pylist()
    )
    return pa.chunked_array([pa.array(texts, pa.large_string())])


def values_in(cell: Any) -> Iterator[Any]:
    """The plain values within a list or an object, at any depth."""
    if isinstance(cell, dict | list | tuple):
        for part in cell.values() if isinstance(cell, dict) else cell:
            yield from values_in(part)
    elif cell is not None:
        yield cell
