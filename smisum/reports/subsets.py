"""The picked rows themselves, with all their columns, as a file for the next tool."""

import io
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from smisum.core.arrays import Array, Indices, Matrix, as_indices, dense, is_sparse
from smisum.core.device import require_memory
from smisum.core.errors import InputError, listing
from smisum.data.arrow import Column, converted, is_text, plain_type
from smisum.data.collection import Collection
from smisum.reports.cells import Listed, OutputColumns, as_csv
from smisum.tasks.job import Job
from smisum.tasks.results import block_of


class Written(NamedTuple):
    """A file's content, and a note on any columns that it cannot hold."""

    content: bytes
    notes: list[str]


def write_rows(result: Listed, job: Job, name: str) -> Written:
    """The picks in a format; for a partition, every row with its block."""
    try:
        return _written(result, job, name)
    except (pa.ArrowException, OverflowError) as error:
        raise InputError(
            f"{job.collection.name}: that format cannot hold its rows ({error}). Use another."
        ) from None


def _written(result: Listed, job: Job, name: str) -> Written:
    collection = job.collection
    rows = as_indices(result.indices if result.blocks is None else range(len(collection)))
    table = _table(collection, rows)
    table = _only_its_own(table) if job.privacy.is_active else table
    if result.blocks is not None:
        if "block" in table.column_names:
            raise InputError(f"{collection.name} has a column called block already. Rename it.")
        table = table.append_column("block", pa.array(block_of(result.blocks)))
    if name in ("npy", "npz"):
        return _as_arrays(table, collection, rows, name, has_blocks=result.blocks is not None)
    if collection.kind is None:
        table = _with_vectors(table, collection.features[rows])
    if name == "parquet":
        from pyarrow import parquet

        parquet.write_table(table, content := io.BytesIO())
        return Written(content.getvalue(), [])
    if name == "jsonl":
        return Written(msgspec.json.Encoder(enc_hook=str).encode_lines(table.to_pylist()), [])
    columns: OutputColumns = {x: [*map(_as_cell, table[x].to_pylist())] for x in table.column_names}
    return Written(as_csv(columns).encode(errors="surrogateescape"), [])


def _table(collection: Collection, rows: Indices) -> pa.Table:
    """The columns of the tables that the items came from, and any other metadata."""
    first, *others = [take(rows) for take in collection.tables] or [pa.table({})]
    columns = dict(zip(first.column_names, first.columns, strict=True))
    for other in others:
        columns |= {x: other[x] for x in other.column_names if x not in columns}
    if collection.kind is None:
        own = (x for x in collection.metadata if x not in columns)
        columns = {x: pa.array(collection.metadata[x][rows]) for x in own} | columns
        # Only in a .npz file does smisum take `ids` for the ids.
        if collection.id_column == "ids" and "id" not in columns:
            columns = {"id" if x == "ids" else x: cells for x, cells in columns.items()}
    return pa.table(columns, metadata=first.schema.metadata)


def _only_its_own(table: pa.Table) -> pa.Table:
    """The table without what it keeps of other rows: their categories, and the writer's notes."""
    columns = []
    for cells in table.itercolumns():
        plain = converted(cells.combine_chunks(), plain_type(cells.type))
        is_text_category = pa.types.is_dictionary(cells.type) and is_text(plain.type)
        columns.append(plain.dictionary_encode() if is_text_category else plain)
    layout = {x: y for x, y in (table.schema.metadata or {}).items() if x == b"pandas"}
    return pa.table(columns, table.column_names, metadata=layout)


def _with_vectors(table: pa.Table, features: Matrix) -> pa.Table:
    matrix = _densified(features)
    matrix = matrix.astype(matrix.dtype.newbyteorder("="), copy=False)
    vectors = pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])
    name = "features" if "features" not in table.column_names else "smisum.features"
    return table.append_column(name, vectors) if table.num_columns else pa.table({name: vectors})


def _densified(features: Matrix) -> Array:
    if is_sparse(features):
        require_memory(24 * features.shape[0] * features.shape[1], "Dense rows", "Write .npz")
    return dense(features)


def _as_cell(value: Any) -> str | float | None:
    if isinstance(value, list | dict | bytes):
        return msgspec.json.encode(value, enc_hook=str).decode().strip('"')
    return value if isinstance(value, float | int | None) else str(value)


def _as_arrays(
    table: pa.Table, collection: Collection, rows: Indices, name: str, *, has_blocks: bool
) -> Written:
    """NumPy's formats. Plain numbers are one matrix, and any other table is an array a column."""
    is_plain = collection.categories is None and collection.kind != "text"
    has_matrix = is_plain and not collection.features_are_tags
    features = collection.features[rows] if has_matrix else None
    in_matrix = {*(collection.feature_columns or ())} if has_matrix else set()
    if name == "npz" and collection.kind == "records":
        in_matrix = set()  # They are few, and their names mean something.
    wanted = [column for column in table.column_names if column.strip() not in in_matrix]
    arrays, content = dict(_arrays(table, wanted)), io.BytesIO()
    if name == "npz":
        ids = {} if collection.id_column != "ids" or "id" not in arrays else {"ids": arrays["id"]}
        _save_npz(content, arrays | ids, features)
    elif features is not None and not has_blocks:
        arrays = {}
        np.save(content, _densified(features))
    else:
        fields = arrays if features is None else {"features": _densified(features)} | arrays
        records = np.empty(len(rows), [(x, y.dtype, y.shape[1:]) for x, y in fields.items()])
        for field, values in fields.items():
            records[field] = values
        np.save(content, records)
    lost = [column for column in wanted if column not in arrays]
    note = f"A .{name} file cannot hold {listing(lost)}. Write .parquet for every column."
    return Written(content.getvalue(), [note] if lost else [])


def _save_npz(content: io.BytesIO, arrays: dict[str, Array], features: Matrix | None) -> None:
    from zipfile import ZipFile

    if features is not None and is_sparse(features):
        from scipy import sparse

        sparse.save_npz(content, features)
    elif features is not None:
        arrays = arrays | {"features": features}
    # `numpy.savez` cannot take a column called file.
    with ZipFile(content, "a") as archive:
        taken = archive.namelist()
        for key, array in arrays.items():
            member = f"{key}.npy" if f"{key}.npy" not in taken else f"{key}_.npy"
            with archive.open(member, "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)


def _arrays(table: pa.Table, columns: list[str]) -> Iterator[tuple[str, Array]]:
    """Those of the columns that NumPy can hold without pickling."""
    for column in columns:
        with suppress(pa.ArrowException, ValueError):
            if not (array := _array(table[column])).dtype.hasobject:
                yield column, array


def _array(cells: Column) -> Array:
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if is_text(cells.type):
        return np.array(cells.fill_null("").to_pylist(), str)
    if pa.types.is_boolean(cells.type) and cells.null_count:
        cells = cells.cast(pa.float64())
    array: Array = cells.to_numpy()
    return np.stack([*array]) if len(array) and isinstance(array[0], np.ndarray) else array
