"""A DataFrame as a collection: which columns are features, and which are metadata."""

import re
from collections import Counter
from contextlib import suppress
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from smisum.core.arrays import Array
from smisum.core.errors import InputError, listing
from smisum.core.tiles import run_all, spans
from smisum.data.collection import Collection
from smisum.data.columns import Roles, find_column, require_column

_UNNAMED = re.compile(r"(Unnamed: \d+(\.\d+)?)?")
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_INDEX_NAMES = ("index", "level_0")
# Also as people dress numbers up: $5, 12%, 1,234.5 and 1 234,5.
_NUMBER_LIKE = r"[-+−]?[$€£]?[-+]?(\d{1,3}([ ,.'\xa0]\d{3})+|\d*)([.,]\d+)?([eE][-+]?\d+)? ?[%€]?"
_PLAIN_NUMBER = r"-?(0|[1-9]\d*)(\.\d+)?"
_MISSING = ("", "na", "n/a", "nan", "null", "none", "-", "?", "#n/a")
_WORDS_FOR_NUMBERS = {"true": 1, "false": 0, "inf": np.inf, "-inf": -np.inf}
_ROWS_A_TILE = 2048
_JUDGED_CELLS = 1000
_SHORTEST_UNNAMED_INDEX = 5
# As a list or a NumPy array comes out when pandas saves it in a CSV file.
_WRITTEN = re.compile(r"\s*\[[\[\s]*(np\.\w+\(|nan,|[-+]?(\d*\.\d*|\d+[,\se]))[^\"']*\]\s*")
_PUNCTUATION = re.compile(r"np\.\w+\(|[][(),]")
_JUDGED_VECTORS = 100


def from_frame(
    frame: pd.DataFrame, name: str, roles: Roles, *, has_header: bool = True, is_typed: bool = False
) -> Collection:
    """A DataFrame as a collection. With `is_typed`, text stays text even if it spells a number."""
    frame, indexes = _with_text_names(frame, name)
    notes = []
    if not has_header and roles.columns.features is None and _starts_with_row_numbers(frame):
        indexes.append(frame.columns[0])
        notes.append(f"The first column of {name} counts the rows, so it is not a feature.")
    # Where every number is in quotes, the quotes say nothing.
    features = _feature_columns(frame, name, roles, indexes, is_typed) or _feature_columns(
        frame, name, roles, indexes, is_typed=False
    )
    vector = _vector_column(frame, name, roles, features)
    features = features if vector is None else [vector]
    chosen = set(features)
    metadata = {column: _values(frame[column]) for column in frame.columns if column not in chosen}
    # A saved index of names is the nearest thing to ids.
    named_rows = frame.columns[0] in indexes and _holds_names(frame.iloc[:, 0])
    matrix = _matrix(frame[features], name) if vector is None else stacked(frame[vector], name)
    _refuse_totals(matrix, metadata, name)
    has_ids = find_column(roles.id, metadata) is not None
    return Collection(
        name=name,
        features=matrix,
        feature_names=features if vector is None else None,
        vector_column=vector,
        has_header=has_header,
        metadata=metadata,
        id_column=frame.columns[0] if named_rows and not has_ids else None,
        notes=tuple(notes),
    )


def _with_text_names(frame: pd.DataFrame, name: str) -> tuple[pd.DataFrame, list[str]]:
    """The frame with any meaningful index as columns; and the columns that are an index."""
    names = [str(column).strip() for column in frame.columns]
    levels = ["" if level is None else str(level) for level in frame.index.names]
    if (any(levels) or not is_numeric_dtype(frame.index)) and not {*levels} & {*names} - {""}:
        names = [*levels, *names]
        frame = frame.reset_index(allow_duplicates=True)
    else:
        levels = []
    if not names or frame.empty:
        raise InputError(f"{name}: the table is empty. Give one row for each item.")
    names = [
        f"Unnamed: {at}" if _UNNAMED.fullmatch(column) else column
        for at, column in enumerate(names)
    ]
    if repeated := [column for column, count in Counter(names).items() if count > 1]:
        raise InputError(f"{name}: two columns are called {repeated[0]!r}. Rename one.")
    indexes = [
        column for at, column in enumerate(names) if at < len(levels) or _UNNAMED.fullmatch(column)
    ]
    return frame.set_axis(names, axis=1), indexes


def _starts_with_row_numbers(frame: pd.DataFrame) -> bool:
    first = frame.iloc[:, 0]
    large = len(frame) >= _SHORTEST_UNNAMED_INDEX and frame.shape[1] > 1
    return large and first.dtype.kind == "i" and np.array_equal(first, np.arange(len(frame)))


def _holds_names(column: "pd.Series[str]") -> bool:
    plain = is_numeric_dtype(column) or column.hasnans
    plain = plain or bool(column.astype(str).str.fullmatch(_PLAIN_NUMBER).all())
    return not plain and column.is_unique


def _feature_columns(
    frame: pd.DataFrame, name: str, roles: Roles, indexes: list[str], is_typed: bool
) -> list[str]:
    if not roles.has_features:
        return []
    names = dict.fromkeys(frame.columns)
    never = roles.never_features()
    if roles.columns.features is not None:
        place = f"{name}: columns.features"
        return [require_column(column, names, place) for column in roles.columns.features]
    are_filled = pd.notna(frame[:1].to_numpy(object)[0])
    return [
        column
        for column, dtype, is_filled in zip(names, frame.dtypes, are_filled, strict=True)
        if column.casefold() not in never
        and column not in indexes
        and not (column.casefold() in _INDEX_NAMES and _is_row_index(frame[column]))
        and ((is_filled and dtype.kind in "biuf") or _is_mostly_numbers(frame[column], is_typed))
    ]


def _vector_column(frame: pd.DataFrame, name: str, roles: Roles, features: list[str]) -> str | None:
    """The column of vectors, if any. It is all the features, and other numbers are metadata."""
    is_asked, never = roles.columns.features is not None, roles.never_features()
    if not is_asked and roles.has_features:
        texts = frame.columns[[dtype.kind == "O" for dtype in frame.dtypes]]
        features = [column for column in texts if column.casefold() not in never]
    vectors = [x for x in features if frame[x].dtype.kind == "O" and holds_vectors(frame[x])]
    if len(vectors) > 1 or (vectors and is_asked and len(features) > 1):
        raise InputError(
            f"{name}: a column of vectors is all the features, and there are "
            f"{listing(features if is_asked else vectors)}. Name one in columns.features."
        )
    return vectors[0] if vectors else None


def _is_row_index(column: "pd.Series[float]") -> bool:
    return is_numeric_dtype(column) and column.is_unique and bool((column % 1 == 0).all())


def _is_mostly_numbers(column: "pd.Series[str]", is_typed: bool) -> bool:
    """Whether it is numeric. A few bad cells must not turn a feature into metadata unseen."""
    if is_numeric_dtype(column):
        return bool(column.notna().any())
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.CategoricalDtype):
        return False
    cells = column.dropna().iloc[:_JUDGED_CELLS]
    if not any(isinstance(cell, Number if is_typed else Number | str) for cell in cells):
        return False
    cells = cells.astype(str).str.strip()
    cells = cells[~cells.str.lower().isin(_MISSING)]
    numbers = cells.str.fullmatch(_NUMBER_LIKE) & cells.str.contains(r"\d")
    numbers |= cells.str.lower().isin(_WORDS_FOR_NUMBERS)
    return len(cells) > 0 and 2 * int(numbers.sum()) >= len(cells)


def _matrix(frame: pd.DataFrame, name: str) -> Array:
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in frame.dtypes):
        numbers = frame.apply(_as_numbers).astype("Float64")
        columns = [x.to_numpy(np.float64, na_value=np.nan) for _, x in numbers.items()]
    else:
        columns = [column.to_numpy() for _, column in frame.items()]
    matrix = np.empty(frame.shape, np.result_type(np.int8, *{column.dtype for column in columns}))

    def fill(span: slice) -> bool:
        # Turning a tile while it is in the cache is several times faster than turning the whole.
        tile = np.array([column[span] for column in columns], matrix.dtype)
        matrix[span] = tile.T
        return bool(np.isnan(tile).any())

    if columns and any(run_all(fill, spans(len(frame), _ROWS_A_TILE))):
        row, at = np.argwhere(np.isnan(matrix))[0].tolist()
        cell = frame.iat[row, at]
        raise InputError(
            f"{name}: row {row}, column {frame.columns[at]!r} is "
            f"{'empty or NaN' if pd.isna(cell) is True else repr(cell)}, not a plain number. "
            "Mend the cell, or leave the column out of columns.features."
        )
    return matrix


def _as_numbers(column: "pd.Series[Any]") -> "pd.Series[float]":
    if column.dtype.kind == "O":
        words = column.astype(str).str.strip().str.lower().map(_WORDS_FOR_NUMBERS)
        return pd.to_numeric(column.astype(object), errors="coerce").fillna(words)
    return pd.to_numeric(column, errors="coerce")


def _refuse_totals(matrix: Array, metadata: dict[str, Array], name: str) -> None:
    """Refuse a spreadsheet's row of totals, an outlier that would distort the scale."""
    titled = any(_TOTAL.fullmatch(str(column[-1]).strip()) for column in metadata.values())
    if titled and len(matrix) > 2 and np.isclose(matrix[:-1].sum(axis=0), matrix[-1], 1e-3).any():
        raise InputError(f"{name}: row {len(matrix) - 1} holds totals, not an item. Remove it.")


def _values(column: "pd.Series[str]") -> Array:
    if column.hasnans:
        return np.asarray(column.astype(object).where(column.notna(), ""))
    return np.asarray(column)


def holds_vectors(column: "pd.Series[Any]") -> bool:
    """Whether most cells are vectors. A few bad ones must not hide the features."""
    cells = column.iloc[:_JUDGED_VECTORS].dropna().tolist() or column.dropna()[:1].tolist()
    return 2 * sum(map(_is_vector, cells)) >= len(cells) > 0


def stacked(column: "pd.Series[Any]", name: str) -> Array:
    cells = [_parsed(cell) if isinstance(cell, str) else cell for cell in column.tolist()]
    with suppress(ValueError, TypeError):
        if (matrix := np.array(cells)).ndim >= 2 and matrix.dtype.kind in "biuf":
            return matrix.reshape(len(matrix), -1)
    width = next(filter(None, map(_length, cells)), None)
    row = next((row for row, cell in enumerate(cells) if not width or _length(cell) != width), 0)
    if "..." in str(column.iloc[row]) and isinstance(column.iloc[row], str):
        problem = "was cut to '...' when it was saved. Save it as Parquet, or as a list"
    else:
        problem = f"is not a vector of {width or 'plain'} numbers. Mend or remove that row"
    raise InputError(f"{name}: row {row}, column {column.name!r} {problem}.")


def _is_vector(cell: Any) -> bool:
    if isinstance(cell, str):
        return _WRITTEN.fullmatch(cell) is not None
    is_list = isinstance(cell, list | tuple | np.ndarray)
    return is_list and any(isinstance(x, Number | np.bool_) or _is_vector(x) for x in cell[:8])


def _parsed(text: str) -> Array | None:
    try:
        return np.array(_PUNCTUATION.sub(" ", text).split(), dtype=float)
    except ValueError:
        return None


def _length(cell: Any) -> int | None:
    try:
        vector = np.asarray(cell)
    except ValueError:
        return None
    return vector.size if vector.ndim and vector.dtype.kind in "biuf" else None
