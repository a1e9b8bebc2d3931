"""Arrow's columns and types, and the way between them and NumPy.

Arrow imports pandas, which takes longer than reading most tables, as soon as it converts a Python
or NumPy value. So what every run needs keeps to Arrow's own arrays, and to these functions.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from smisum.core.arrays import Array, Indices
from smisum.core.tiles import run_all

Column: TypeAlias = Any
"""An Arrow array, or a chunked one."""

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


def common_type(types: Sequence[pa.DataType]) -> pa.DataType:
    if len(distinct := [*dict.fromkeys(types)]) == 1:
        return distinct[0]
    try:
        schemas = [pa.schema([("", kind)]) for kind in distinct]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.large_string()


def numpy_type(kind: pa.DataType) -> type:
    is_plain = pa.types.is_integer(kind) or pa.types.is_floating(kind)
    return kind.to_pandas_dtype() if is_plain else np.float64


def _hashes(texts: Column) -> Array:
    _, offsets, data = (texts := texts.cast(pa.large_string())).buffers()
    edges = np.frombuffer(offsets, np.int64)[texts.offset :][: len(texts) + 1]
    padded = np.concatenate(
        [np.frombuffer(data, np.uint8)[edges[0] : edges[-1]], np.zeros(8, "u1")]
    )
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
