"""Delimited text: `.csv`, `.tsv` and `.txt`."""

import codecs
import csv
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import pandas as pd
import pyarrow

from smisum.core.errors import InputError
from smisum.data.collection import Collection
from smisum.data.columns import Roles
from smisum.data.frames import from_frame
from smisum.data.layout import Layout, Record, detect_layout, records, wrong_width
from smisum.data.source import Content, not_utf8

_DECIMAL_COMMA = r"^([-+]?\d*),(\d+\S*)$"
_FASTEST_TEXT = pd.ArrowDtype(pyarrow.string())


def read_table(content: Content, name: str, roles: Roles) -> Collection:
    try:
        layout = detect_layout(content, name, roles)
        frame = _parse(content, name, layout, roles)
    except UnicodeDecodeError:
        raise not_utf8(name) from None
    except csv.Error:
        raise _unclosed_quote(name) from None
    collection = from_frame(frame, name, roles, has_header=layout.header is not None)
    return replace(collection, lines=partial(_lines, content, layout))


def _parse(content: Content, name: str, layout: Layout, roles: Roles) -> pd.DataFrame:
    try:
        frame = _frame(content, layout, roles, in_chunks=True)
        if any(_is_mixed(column) for column in _text_columns(frame)) or _has_blank_start(frame):
            frame = _frame(content, replace(layout, is_padded=True), roles, in_chunks=False)
    except (pd.errors.ParserError, pd.errors.EmptyDataError):
        _check_widths(content, name, layout)
        raise _unclosed_quote(name) from None
    # pandas pads a short row with empty cells, so a cut file would pass unseen.
    if frame.shape[1] != len(layout.names) or _may_have_short_rows(frame, content, layout):
        _check_widths(content, name, layout)
    if any(_may_hold_rows(column, layout) for column in _text_columns(frame)):
        _check_quotes(content, name, layout)
    if frame.iloc[:, 0].hasnans:
        frame = frame.dropna(how="all").reset_index(drop=True)
    frame.columns = pd.Index(layout.names)
    if layout.decimal == ",":
        _restore_decimal_points(frame, roles)
    return frame


def _frame(content: Content, layout: Layout, roles: Roles, *, in_chunks: bool) -> pd.DataFrame:
    """Parse the table's body with pandas.

    pandas reads a file in parallel chunks only by its path, and types each chunk by itself.
    """
    as_typed, preamble = set(roles.text_columns(layout.names)), _preamble(content, layout)
    texts = [
        at for at, column in enumerate(layout.names) if column in as_typed or not (at or column)
    ]
    # pandas would count a quoted line break, or a lone CR, in its own way.
    lines = preamble.splitlines(keepends=True)
    is_plain = all(line.endswith(b"\n") and line.count(b'"') % 2 == 0 for line in lines)
    with content.open() as body, warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        body.seek(len(preamble))
        frame = pd.read_csv(
            content.readable if is_plain else body,
            skiprows=layout.first_line if is_plain else 0,
            sep=r"\s+" if layout.delimiter == " " else layout.delimiter,
            decimal=layout.decimal,
            header=None,
            dtype=dict.fromkeys(texts, _FASTEST_TEXT),
            keep_default_na=False,
            na_values=[""],
            skipinitialspace=layout.is_padded,
            low_memory=in_chunks,
            compression=None,
        )
    for at in (at for at in texts if at < frame.shape[1]):
        frame[at] = frame[at].astype("string[pyarrow]")
    return frame


def _text_columns(frame: pd.DataFrame) -> list["pd.Series[str]"]:
    return [frame.iloc[:, at] for at, dtype in enumerate(frame.dtypes) if dtype.kind == "O"]


def _is_mixed(column: "pd.Series[str]") -> bool:
    return pd.api.types.infer_dtype(column).startswith("mixed")


def _has_blank_start(frame: pd.DataFrame) -> bool:
    first = frame.iloc[:, 0]
    return first.dtype.kind == "O" and bool(first.astype("string").str.isspace().any())


def _may_have_short_rows(frame: pd.DataFrame, content: Content, layout: Layout) -> bool:
    """Whether a row may lack cells, by counting delimiters, which beats parsing it again."""
    if not frame.iloc[:, -1].hasnans:
        return False
    quoted = sum(_delimiters(column, layout).sum() for column in _text_columns(frame))
    with content.open() as body:
        body.seek(len(_preamble(content, layout)))
        written = body.read().count(layout.delimiter.encode())
    return layout.delimiter == " " or written - quoted != len(frame) * (frame.shape[1] - 1)


def _may_hold_rows(column: "pd.Series[str]", layout: Layout) -> bool:
    broken = column[column.astype(str).str.contains("\n", regex=False, na=False)]
    return len(broken) > 0 and _delimiters(broken, layout).max() >= len(layout.names) - 1


def _delimiters(column: "pd.Series[str]", layout: Layout) -> "pd.Series[int]":
    return column.astype(str).str.count(re.escape(layout.delimiter))


def _restore_decimal_points(frame: pd.DataFrame, roles: Roles) -> None:
    """Turn decimal commas into points in text columns, which may yet be read as numbers."""
    as_typed = roles.id.casefold(), roles.tags.casefold()
    for at, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O" and frame.columns[at].casefold() not in as_typed:
            cells = frame.iloc[:, at].astype("string")
            if cells.str.contains(",", regex=False).any():
                frame.isetitem(at, cells.str.replace(_DECIMAL_COMMA, r"\1.\2", regex=True).array)


def _preamble(content: Content, layout: Layout) -> bytes:
    with content.text() as stream:
        lines = "".join(islice(stream, layout.first_line)).encode()
    return lines if not content.head.startswith(codecs.BOM_UTF8) else codecs.BOM_UTF8 + lines


def _body(content: Content, layout: Layout) -> Iterator[Record]:
    every = records(content, layout.delimiter)
    return (record for record in every if record.line >= layout.first_line)


def _check_widths(content: Content, name: str, layout: Layout) -> None:
    for record in _body(content, layout):
        if len(record.cells) != len(layout.names):
            raise wrong_width(name, record, len(layout.names))


def _check_quotes(content: Content, name: str, layout: Layout) -> None:
    """Refuse a stray quotation mark, which swallows the rows up to the next one."""
    for record in _body(content, layout):
        lines = record.text.strip("\r\n").split("\n")
        if len(lines) > 1 and all(
            line.strip().count(layout.delimiter) == len(layout.names) - 1 > 0 for line in lines
        ):
            raise InputError(
                f"{name}: a quotation mark on line {record.line + 1} joins {len(lines):,} rows "
                "into one. Remove it, or quote that cell."
            )


def _unclosed_quote(name: str) -> InputError:
    return InputError(f"{name}: a quotation mark is never closed. Close or remove it.")


def _lines(content: Content, layout: Layout, rows: Sequence[int]) -> str:
    wanted, body = {0, *rows}, enumerate(_body(content, layout))
    texts = {row: record.text for row, record in islice(body, max(wanted) + 1) if row in wanted}
    ending = texts[0][len(texts[0].rstrip("\r\n")) :] or "\n"
    chosen = [*([layout.header.text] if layout.header else []), *(texts[row] for row in rows)]
    return "".join(text if text.endswith(("\r", "\n")) else text + ending for text in chosen)
