"""A column of vectors: lists, or text in the notation of any tool."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from smisum.core.arrays import Array
from smisum.core.errors import InputError
from smisum.data.arrow import Column, as_numpy, is_list, is_number, is_text, values_in
from smisum.data.cells import DATE, NUMBER, NUMERIC_GAPS, Place
from smisum.data.source import require_memory_to_read
from smisum.data.tables import Table

_JUDGED_TEXTS, _JUDGED_OBJECTS = 100, 16
# Fewer whole numbers without brackets may be a telephone number or the answers to a question.
_FEWEST_BARE = 8
_SHORTEST_PACKED = 64
_JUDGED_CHARACTERS = 4000
_FEWEST_BITS = 16

BITS = re.compile(r"(?:0b|b'|')?([01]{8,})'?", re.IGNORECASE)
_CALL = re.compile(r"<tf\.Tensor:[^>]*?numpy=array|[A-Za-z_][\w.]*(?=[(\[{])")
_SPARK_SPARSE = re.compile(r"(SparseVector)?\(\d+, ?[\[{][\d, ]*(\], ?\[|:).*\)")
_ARGUMENTS = re.compile(r",\s*[a-z_]+=.*", re.DOTALL)
_SCALAR_TYPE = re.compile(r"(np\.\w+|tensor|Decimal)\(")
_CODES_NAME = re.compile(r"(^|[\W_])(ids|mask|tokens|labels|tags|offsets)$", re.IGNORECASE)
_PUNCTUATION = str.maketrans(dict.fromkeys("[](){}<>⟨⟩,;|'\"\r\n", " "))
_TOKEN = re.compile(r"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|nan|inf|\.\.\.)|true|false|null|none")
_FRACTION = re.compile(r"(?<!\d)\d*\.\d+(?:e[-+]?\d+)?")
_INDEXED = re.compile(r"\d['\"]?: ?-?\.?\d")
_PACKED = re.compile(r"""(b'|\\x)?[\w+/-]{130,}={0,2}'?|b['"](?=(.{0,9}\\x){20}).*""", re.ASCII)


def holds_vectors(table: Table, column: str) -> bool:
    """Whether most cells are vectors. A few bad ones must not hide the features."""
    if not is_list(kind := table.type_of(column)):
        return is_text(kind) and _most(map(_is_written, _texts(table, column)))
    while is_list(kind):
        kind = kind.value_type
    if pa.types.is_struct(kind):  # As in the response of a service that embeds.
        return min(_widths(table, column)) >= _FEWEST_BARE
    if not is_text(kind):
        return is_number(kind)
    lists = table.sample(column, _JUDGED_OBJECTS).to_pylist()
    return _most(bool(_FRACTION.search(text) and _is_written(text)) for text in map(str, lists))


def holds_codes(table: Table, column: str) -> bool:
    """Whether a column's vectors are whole numbers that name things, as tokens and spans do."""
    examples = _examples(table, column)
    if not examples or any((example % 1).any() for example in examples):
        return False
    widths = [example.shape[1] for example in examples]
    is_bits = is_text(table.type_of(column)) and BITS.fullmatch(_texts(table, column)[0])
    is_short = max(widths) < (_FEWEST_BITS if is_bits else 3)
    is_ragged = 2 * max(map(widths.count, widths)) <= len(widths)
    return is_short or is_ragged or _CODES_NAME.search(column) is not None


def holds_pairs(table: Table, column: str) -> bool:
    """Whether a column's vectors are as short as the coordinates of a place."""
    return 0 < max(_widths(table, column)) < 3


def hides_vectors(table: Table, column: str) -> bool:
    """Whether its cells look like vectors in a form that is not read: sparse, packed or nested."""
    if is_text(kind := table.type_of(column)):
        texts = _texts(table, column)
        return _are_packed(texts) or _most(map(_is_full_of_numbers, texts))
    if not (pa.types.is_nested(kind) or "binary" in str(kind)):
        return False
    cells = [[*values_in(x)] for x in table.sample(column, _JUDGED_OBJECTS).to_pylist()]
    longest = [
        max((x for x in cell if isinstance(x, str | bytes)), key=len, default="") for cell in cells
    ]
    counts = (
        sum(bool(_FRACTION.fullmatch(str(x).lstrip("-"))) for x in cell[:99]) for cell in cells
    )
    return _are_packed(longest) or _most(count >= _FEWEST_BARE for count in counts)


def read_vectors(table: Table, column: str) -> Array:
    place, examples = Place(table.name, column), _examples(table, column)
    is_written = is_text(table.type_of(column))
    widths = [example.shape[1] for example in examples]
    width = max(widths, key=widths.count, default=0)
    # Written numbers may be whole at first, and fractional later.
    is_typed = examples and (not is_written or examples[0].dtype.kind != "f")
    kind = examples[0].dtype if is_typed else np.dtype(np.float64)
    require_memory_to_read(table.name, len(table) * width * kind.itemsize)
    matrix, failures = np.empty((len(table), width), kind), []

    def fits(cells: Column) -> Array | None:
        block = _stacked(cells)
        if block is None or block.shape[1] != width:
            return None
        return block if np.can_cast(block.dtype, kind) else None

    def fill(rows: slice, _: slice, batch: pa.RecordBatch) -> None:
        if (block := fits(cells := batch.column(0))) is not None:
            matrix[rows] = block
        else:
            at = next(at for at in range(len(cells)) if fits(cells[at : at + 1]) is None)
            failures.append((rows.start + at, str(cells[at])))

    table.for_each_batch([column], fill)
    if failures:
        row, cell = min(failures)
        if "..." in cell and is_written:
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


def _examples(table: Table, column: str) -> list[Array]:
    """The first vectors that can be read, each as a matrix of one row."""
    first = table.sample(column, _JUDGED_OBJECTS)
    return [
        x
        for at in range(len(first))
        if (x := _stacked(first[at : at + 1].combine_chunks())) is not None
    ]


def _widths(table: Table, column: str) -> list[int]:
    return [example.shape[1] for example in _examples(table, column)] or [0]


def _are_packed(cells: Sequence[str | bytes]) -> bool:
    """Whether these are bytes of one length, as they are or written out."""
    if (
        cells
        and isinstance(cells[0], str)
        and cells[0].startswith(("b'", 'b"'))
        and "\\x" in cells[0]
    ):
        return _most(_PACKED.fullmatch(str(cell)) is not None for cell in cells)
    if len({*map(len, cells)}) != 1:
        return False
    first = cells[0]
    return (
        len(first) >= _SHORTEST_PACKED
        if isinstance(first, bytes)
        else bool(_PACKED.fullmatch(first))
    )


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
    if BITS.fullmatch(text):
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
    text = text[:_JUDGED_CHARACTERS]
    fractions, pairs = _FRACTION.findall(text), _INDEXED.findall(text)
    is_dense = len(fractions) >= _FEWEST_BARE and 3 * sum(map(len, fractions)) > len(text)
    is_sparse = len(pairs) >= 3 and not re.search("[a-df-z]", text.lower())
    return is_dense or is_sparse or _SPARK_SPARSE.fullmatch(text) is not None


def _stacked(cells: Column) -> Array | None:
    """These vectors as a matrix, if they are whole and of one length."""
    count = len(cells)
    if is_text(cells.type):
        return None if cells.null_count else _parsed(cells.to_pylist())
    while is_list(cells.type) and not cells.null_count:
        if len(pc.unique(pc.list_value_length(cells))) > 1:
            return None
        cells = pc.list_flatten(cells)
        if pa.types.is_struct(cells.type):
            lists = [
                at
                for at, x in enumerate(cells.type)
                if is_list(x.type) and pa.types.is_floating(x.type.value_type)
            ]
            if len(lists) != 1 or len(cells) != count:
                return None
            cells = pc.struct_field(cells, lists)
    with suppress(pa.ArrowException):
        cells = cells.cast(pa.float64()) if is_text(cells.type) else cells
        if is_number(cells.type) and len(cells) and not cells.null_count:
            return as_numpy(cells).reshape(count, -1)
    return None


def _parsed(texts: list[str]) -> Array | None:
    bits = [match[1] for match in map(BITS.fullmatch, map(str.strip, texts)) if match]
    if len(bits) == len(texts) and len({*map(len, bits)}) == 1:
        return np.frombuffer("".join(bits).encode(), np.uint8).reshape(len(bits), -1) & 1
    lines = [_spaced(text).lower().replace("true", "1").replace("false", "0") for text in texts]
    with suppress(ValueError):
        return np.loadtxt(lines, comments=None, ndmin=2) if all(map(str.strip, lines)) else None
    return None
