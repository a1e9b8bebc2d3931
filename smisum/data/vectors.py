"""A column of vectors: lists, or text in the notation of any tool."""

import re
from collections.abc import Iterable
from contextlib import suppress
from numbers import Number
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from smisum.core.arrays import Array
from smisum.core.errors import InputError
from smisum.data.arrow import Column, as_numpy, is_number, is_text
from smisum.data.cells import DATE, NUMBER, NUMERIC_GAPS, Place
from smisum.data.source import require_memory_to_read
from smisum.data.tables import Table

_JUDGED_TEXTS, _JUDGED_OBJECTS = 100, 16
# Fewer whole numbers without brackets may be a telephone number or the answers to a question.
_FEWEST_BARE = 8
_SHORTEST_PACKED = 64

_BITS = re.compile(r"(?:0b|b'|')?([01]{8,})'?", re.IGNORECASE)
_CALL = re.compile(r"<tf\.Tensor:[^>]*?numpy=array|[A-Za-z_][\w.]*(?=[(\[{])")
_SPARK_SPARSE = re.compile(r"(SparseVector)?\(\d+, ?[\[{][\d, ]*(\], ?\[|:).*\)")
_ARGUMENTS = re.compile(r",\s*[a-z_]+=.*", re.DOTALL)
_SCALAR_TYPE = re.compile(r"(np\.\w+|tensor|Decimal)\(")
_PUNCTUATION = str.maketrans(dict.fromkeys("[](){}<>⟨⟩,;|'\"\r\n", " "))
_TOKEN = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf|\.\.\.)|true|false|null|none")
_FRACTION = re.compile(r"\d*\.\d+(?:e[-+]?\d+)?")
_INDEXED = re.compile(r"\d+['\"]?: ?-?\.?\d")
_BASE_64 = re.compile(r"(b'|\\x)?[\w+/-]{130,}={0,2}'?", re.ASCII)


def holds_vectors(table: Table, column: str) -> bool:
    """Whether most cells are vectors. A few bad ones must not hide the features."""
    if _is_list(kind := table.type_of(column)):
        while _is_list(kind):
            kind = kind.value_type
        if not is_text(kind):
            return is_number(kind)
        lists = table.sample(column, _JUDGED_OBJECTS).to_pylist()
        return _most(bool(_FRACTION.search(text) and _is_written(text)) for text in map(str, lists))
    return is_text(kind) and _most(map(_is_written, _texts(table, column)))


def hides_vectors(table: Table, column: str) -> bool:
    """Whether its cells look like vectors in a form that is not read: sparse, packed or nested."""
    if is_text(kind := table.type_of(column)):
        texts = _texts(table, column)
        is_packed = len({*map(len, texts)}) == 1 and _BASE_64.fullmatch(texts[0]) is not None
        return is_packed or _most(map(_is_full_of_numbers, texts))
    if "binary" in str(kind) and not pa.types.is_nested(kind):
        sizes = {*map(len, table.sample(column, _JUDGED_OBJECTS).to_pylist())}
        return len(sizes) == 1 and min(sizes) >= _SHORTEST_PACKED
    cells = table.sample(column, _JUDGED_OBJECTS).to_pylist() if pa.types.is_nested(kind) else []
    return _most(_fractions_in(cell) >= _FEWEST_BARE for cell in cells)


def read_vectors(table: Table, column: str) -> Array:
    place, first = Place(table.name, column), table.sample(column, _JUDGED_OBJECTS)
    examples = [x for at in range(len(first)) if (x := _stacked(first[at : at + 1])) is not None]
    widths = [example.shape[1] for example in examples]
    width = max(widths, key=widths.count, default=0)
    # Written numbers may be whole at first, and fractional later.
    is_typed = examples and (not is_text(first.type) or examples[0].dtype.kind != "f")
    kind = examples[0].dtype if is_typed else np.dtype(np.float64)
    require_memory_to_read(table.name, len(table) * width * kind.itemsize)
    matrix, failures = np.empty((len(table), width), kind), []

    def fits(cells: Column) -> Array | None:
        block = _stacked(cells)
        is_right = block is not None and block.shape[1] == width
        return block if is_right and np.can_cast(block.dtype, kind) else None  # type: ignore[union-attr]

    def fill(rows: slice, _: slice, batch: pa.RecordBatch) -> None:
        if (block := fits(cells := batch.column(0))) is not None:
            matrix[rows] = block
        else:
            at = next(at for at in range(len(cells)) if fits(cells[at : at + 1]) is None)
            failures.append((rows.start + at, str(cells[at])))

    table.for_each_batch([column], fill)
    if failures:
        row, cell = min(failures)
        if "..." in cell and is_text(first.type):
            raise place.error(
                row, "was cut to '...' when it was saved. Save it as Parquet, or as a list"
            )
        raise place.error(
            row,
            f"is not a vector of {width or 'plain'} numbers. Mend or remove that row, or name the "
            "column in columns.ignore",
        )
    return matrix


def unread_vectors(table: Table, column: str) -> InputError:
    return InputError(
        f"{table.name}: column {column!r} seems to hold vectors, in a form that is not read. Save "
        "each as a plain list of numbers, or name the column in columns.ignore."
    )


def _is_list(kind: pa.DataType) -> bool:
    tests = pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list
    return any(test(kind) for test in tests)


def _most(verdicts: Iterable[bool]) -> bool:
    listed = [*verdicts]
    return 2 * sum(listed) >= len(listed) > 0


def _texts(table: Table, column: str) -> list[str]:
    cells = (cell.strip() for cell in table.sample(column, _JUDGED_TEXTS).to_pylist())
    return [cell for cell in cells if cell.lower() not in (*NUMERIC_GAPS, "[]")]


def _spaced(text: str) -> str:
    """A written vector as its entries between spaces."""
    text = text.strip()
    if call := _CALL.match(text):
        text = text[call.end() :]
    if "=" in text:
        text = _ARGUMENTS.sub("", text)
    if "(" in text[1:]:
        text = _SCALAR_TYPE.sub(" ", text)
    if "," in text and ";" in text:  # Decimal commas, or else MATLAB's rows.
        text = text if "." in text else text.replace(",", ".")
    return text.translate(_PUNCTUATION)


def _is_written(text: str) -> bool:
    if _BITS.fullmatch(text):
        return True
    if _SPARK_SPARSE.fullmatch(text):
        return False
    if len(text) < 64 and (NUMBER.fullmatch(text) or DATE.fullmatch(text)) and text[0] != "(":
        return False
    tokens = _spaced(text).lower().split(maxsplit=4 * _FEWEST_BARE)[: 4 * _FEWEST_BARE]
    if not tokens or not all(map(_TOKEN.fullmatch, tokens)):
        return False
    is_fractional = any("." in token for token in tokens)
    if text[-1] not in "])}>⟩":
        return len(tokens) >= (2 if is_fractional else _FEWEST_BARE)
    # Whole numbers in quotes are names, as in a list of tags.
    is_named = not is_fractional and ("'" in text[:3] or '"' in text[:3])
    return not is_named and (len(tokens) > 1 or (is_fractional and text[0] == "["))


def _is_full_of_numbers(text: str) -> bool:
    fractions, pairs = _FRACTION.findall(text), _INDEXED.findall(text)
    is_dense = len(fractions) >= _FEWEST_BARE and 3 * sum(map(len, fractions)) > len(text)
    is_sparse = len(pairs) >= 3 and not re.search("[a-df-z]", text.lower())
    return is_dense or is_sparse or _SPARK_SPARSE.fullmatch(text) is not None


def _fractions_in(cell: Any) -> int:
    if isinstance(cell, dict | list | tuple):
        return sum(map(_fractions_in, cell.values() if isinstance(cell, dict) else cell))
    return isinstance(cell, Number) and not isinstance(cell, int)


def _stacked(cells: Column) -> Array | None:
    """These vectors as a matrix, if they are whole and of one length."""
    count = len(cells)
    if is_text(cells.type):
        return None if cells.null_count else _parsed(cells.to_pylist())
    while _is_list(cells.type) and not cells.null_count:
        if len(pc.unique(pc.list_value_length(cells))) > 1:
            return None
        cells = pc.list_flatten(cells)
    with suppress(pa.ArrowException):
        cells = cells.cast(pa.float64()) if is_text(cells.type) else cells
        return None if cells.null_count or not len(cells) else as_numpy(cells).reshape(count, -1)
    return None


def _parsed(texts: list[str]) -> Array | None:
    bits = [match[1] for match in map(_BITS.fullmatch, map(str.strip, texts)) if match]
    if len(bits) == len(texts) and len({*map(len, bits)}) == 1:
        return np.frombuffer("".join(bits).encode(), np.uint8).reshape(len(bits), -1) & 1
    lines = [_spaced(text).lower().replace("true", "1").replace("false", "0") for text in texts]
    with suppress(ValueError):
        return np.loadtxt(lines, comments=None, ndmin=2) if all(map(str.strip, lines)) else None
    return None
