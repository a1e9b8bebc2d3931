"""Python's own kinds of table: data frames, lists of records or of texts, and mappings."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Number
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from smisum.core.device import require_memory
from smisum.core.errors import InputError, listing
from smisum.data.array_files import as_array
from smisum.data.arrow import Column, is_text
from smisum.data.columns import Roles, is_gap
from smisum.data.tables import Table

_FAILURES = pa.ArrowException, OverflowError, ValueError, TypeError


def from_python(data: Any, name: str, roles: Roles) -> Table:
    if hasattr(data, "iloc"):
        return _from_pandas(data if data.ndim == 2 else data.to_frame(), name)
    if isinstance(data, Mapping):
        return from_mapping(data, name, roles)
    if hasattr(data, "with_format"):  # Hugging Face's datasets
        if not hasattr(data, "__len__"):
            raise InputError(f"{name}: a streamed dataset has no rows to pick. Load it whole.")
        data = data.with_format("arrow")[:]
    data = data.collect() if hasattr(data, "collect_schema") and hasattr(data, "collect") else data
    if hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__"):
        is_table = hasattr(data, "schema")
        column = getattr(data, "name", None) or "0"
        return Table.of(pa.table(data if is_table else {column: pa.chunked_array(data)}), name)
    if getattr(getattr(data, "dtype", None), "names", None):
        return from_columns({column: data[column] for column in data.dtype.names}, name)
    return from_rows(list(data), name)


def from_matrix(matrix: Any, name: str) -> Table:
    """A table whose columns have no names."""
    return replace(from_columns(dict(enumerate(matrix.T)), name), has_header=False)


def from_rows(rows: Sequence[Any], name: str) -> Table:
    """A table of records, of texts or of vectors."""
    texts = [row if isinstance(row, str) else None for row in rows]
    if texts.count(None) < len(texts) and all(isinstance(x, str) or is_gap(x) for x in rows):
        return from_columns({"text": texts}, name)
    if rows and all(isinstance(row, list | np.ndarray) for row in rows):
        return from_columns({"vector": rows}, name)
    if odd := [at for at, row in enumerate(rows) if not isinstance(row, dict)]:
        raise InputError(f"{name}: row {odd[0]} is not an object. Give one object for each item.")
    keys: dict[Any, Any] = {}
    for row in rows:
        keys.update(row)
    require_memory(24 * len(rows) * len(keys), f"{name}, with {len(keys):,} keys,", "Use a matrix")
    return from_columns({key: [row.get(key) for row in rows] for key in keys}, name)


def from_mapping(mapping: Mapping[Any, Any], name: str, roles: Roles) -> Table:
    """A table of names with their vectors, texts or records; or else of columns."""
    names, values = [*map(str, mapping)], [*mapping.values()]
    if any(hasattr(value, "with_format") for value in values):
        raise InputError(f"{name}: it has the splits {listing(names)}. Pass one of them.")
    if values and all(isinstance(value, dict) for value in values):
        if all(str(key).isdecimal() for value in values for key in value):  # As pandas writes it.
            rows = dict.fromkeys(key for value in values for key in value)
            return from_columns({x: [*map(y.get, rows)] for x, y in mapping.items()}, name)
        return from_rows([{"id": x} | y for x, y in zip(names, values, strict=True)], name)
    if values and all(isinstance(value, str) for value in values):
        return from_columns({"id": names, "text": values}, name)
    told = {column.casefold() for column in roles.columns.features or ()} | roles.never_features()
    may_be_items = (
        roles.has_features and len(names) > 1 and told.isdisjoint(map(str.casefold, names))
    )
    if may_be_items and all(map(_is_vector, values)):
        return from_columns({"id": names, "vector": values}, name)
    with suppress(TypeError):
        if len({*map(len, values)}) == 1 and not any(isinstance(x, str) for x in values):
            return from_columns(mapping, name)
    raise InputError(f"{name}: give a vector for each name, or columns that are all of one length.")


def _is_vector(value: Any) -> bool:
    if hasattr(value, "iloc") or isinstance(value, str):
        return False
    if isinstance(value, list | tuple):
        return len(value) > 0 and all(isinstance(entry, Number) for entry in value[:8])
    vector = as_array(value)
    return (
        isinstance(vector, np.ndarray)
        and vector.dtype.kind in "biuf"
        and vector.squeeze().ndim == 1
    )


def _from_pandas(frame: Any, name: str) -> Table:
    """The frame, with any meaningful index as its first columns."""
    names = [str(column) for column in frame.columns]
    levels = ["" if level is None else str(level) for level in frame.index.names]
    is_numbered = not any(levels) and frame.index.dtype.kind in "biuf"
    levels = [] if is_numbered or {*levels} & {*names} - {""} else levels
    index = (frame.index.get_level_values(at) for at in range(len(levels)))
    columns = [_column(cells)[0] for cells in (*index, *(cells for _, cells in frame.items()))]
    table = Table.of(pa.Table.from_arrays(columns, [*levels, *names]), name, levels)
    # Digits alone were made text on purpose. Other text may be numbers that pandas gave up on.
    texts = (column for column in table.names if is_text(table.type_of(column)))
    untyped = {x for x in texts if not pc.all(pc.ascii_is_decimal(table.column(x))).as_py()}
    return replace(table, untyped=untyped)


def from_columns(columns: Mapping[Any, Any], name: str) -> Table:
    made = {_written(key): _column(cells) for key, cells in columns.items()}
    table = Table.of(pa.table({key: column for key, (column, _) in made.items()}), name)
    return replace(table, untyped={key.strip() for key, (_, is_mixed) in made.items() if is_mixed})


def _column(cells: Any) -> tuple[Column, bool]:
    """The cells as a column; and whether they became text, having no type in common."""
    with suppress(*_FAILURES):
        column = pa.array(cells, from_pandas=True)
        is_foreign = isinstance(column.type, pa.ExtensionType) or column.type == pa.binary()
        if not is_foreign or all(isinstance(cell, bytes | None) for cell in cells):
            return column, False
    cells = [*map(_plain, cells)]
    with suppress(*_FAILURES):
        return pa.array(cells, from_pandas=True), False
    is_gap = (pa.array([x], from_pandas=True).null_count if _may_be_gap(x) else 0 for x in cells)
    texts = [None if gap else _written(cell) for cell, gap in zip(cells, is_gap, strict=True)]
    return pa.array(texts, pa.large_string()), True


def _plain(cell: Any) -> Any:
    """A cell as Arrow takes it: any array as a flat one, and any other object as its text."""
    if hasattr(cell, "shape") and not isinstance(cell, np.generic):
        return np.ravel(cell.toarray() if hasattr(cell, "toarray") else as_array(cell))
    is_known = isinstance(cell, str | Number | np.generic | list | tuple | set | dict)
    return cell if is_known or _may_be_gap(cell) else str(cell)


def _may_be_gap(cell: Any) -> bool:
    return cell is None or isinstance(cell, float) or type(cell).__name__ in ("NAType", "NaTType")


def _written(cell: Any) -> str:
    if isinstance(cell, np.ndarray | list | tuple | dict):
        return json.dumps(cell, default=lambda x: x.tolist() if hasattr(x, "tolist") else str(x))
    return str(cell).encode(errors="backslashreplace").decode()
