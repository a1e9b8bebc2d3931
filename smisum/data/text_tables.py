"""Delimited text, such as `.csv` and `.tsv`."""

import csv
import mmap
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from smisum.core.arrays import Array, Indices
from smisum.core.errors import InputError
from smisum.data.arrow import is_number, is_text
from smisum.data.cells import NUMBER
from smisum.data.columns import Roles
from smisum.data.csv_parser import Parser
from smisum.data.layout import Layout, Record, detect_layout, records, wrong_width
from smisum.data.source import Content, not_decodable
from smisum.data.tables import Lines, Table
from smisum.data.vectors import BITS

_GROUPED = r"^[-+]?[1-9]\d{0,2}([.\s\xa0]\d{3})+(,\d+)?$"
_TOTAL = re.compile(r"(grand )?(totals?|sum|average|mean):?", re.IGNORECASE)
_DECIMAL_COMMA = r"^([-+]?\d*),(\d+\S*)$"
# As a number, the first would lose a leading zero or plus; as a float, the second its digits.
_NOT_FOR_A_NUMBER, _LONG_NUMBER = r"^\s*(0[\dx]|\+\d{7})", r"^\s*-?\d{16,}\s*$"


def read_table(content: Content, name: str, roles: Roles, delimiter: str | None = None) -> Table:
    try:
        text = _Text(content, name, detect_layout(content, name, roles, delimiter))
        parsed = text.checked(roles)
    except (InputError, UnicodeDecodeError) as error:
        _refuse_nul(content, name)
        raise error if isinstance(error, InputError) else not_decodable(name) from None
    layout = text.layout
    table = Table.of(_with_decimal_points(parsed, roles) if layout.decimal == "," else parsed, name)
    if roles.has_features:
        _refuse_totals(table)
    return replace(
        table,
        take=partial(text.take, roles),
        untyped=frozenset(table.names),
        has_header=layout.header is not None,
        lines=Lines(layout.header.text if layout.header else "", partial(text.lines, len(table))),
    )


class _Text:
    """A text table whose layout is known."""

    def __init__(self, content: Content, name: str, layout: Layout) -> None:
        self._content, self._name, self.layout = content, name, layout
        self._start = content.offset_of_line(layout.first_line)

    def checked(self, roles: Roles) -> pa.Table:
        layout, as_typed = self.layout, {*roles.text_columns(self.layout.names), *roles.as_typed}
        texts = {at for at, x in enumerate(layout.names) if x in as_typed or not (at or x)}
        first = next((x.cells for x in self._body() if len(x.cells) == len(layout.names)), [])
        texts |= {at for at, cell in enumerate(first) if BITS.fullmatch(cell)}
        fraction = re.compile(rf"-?\d*[{layout.decimal}]\d+([eE][-+]?\d+)?")
        table = self._parsed([*texts], [at for at, x in enumerate(first) if fraction.fullmatch(x)])
        if any(map(pa.types.is_binary, set(table.schema.types))):
            raise not_decodable(self._name)
        if any(map(is_text, set(table.schema.types))) or b"\0" in self._content.head:
            _refuse_nul(self._content, self._name)
            self._refuse_stray_quotes(table)
        self._refuse_second_header(table)
        return table

    def take(self, roles: Roles, rows: Indices) -> pa.Table:
        """These rows, with each column in a type that loses nothing of its values."""
        names = self.layout.names
        written = self._parsed(range(len(names))).columns
        texts = [
            at
            for at, cells in enumerate(written)
            if names[at] in roles.as_typed
            or pc.any(pc.match_substring_regex(cells, _NOT_FOR_A_NUMBER)).as_py()
        ]
        typed = self._parsed(texts).columns
        columns = []
        for column, text, cells in zip(names, written, typed, strict=True):
            is_id = column.casefold() == roles.id.casefold() and not pa.types.is_integer(cells.type)
            is_long = (
                pa.types.is_floating(cells.type)
                and pc.any(pc.match_substring_regex(text, _LONG_NUMBER)).as_py()
            )
            if is_id or is_long or is_text(cells.type):
                text = text.take(rows)
                columns.append(pc.if_else(pc.equal(text, ""), None, text))
            else:
                columns.append(cells.take(rows))
        return pa.table(columns, [column or f"Unnamed: {at}" for at, column in enumerate(names)])

    def lines(self, size: int, rows: Indices) -> list[str]:
        data = np.frombuffer(self._content.mapped(), np.uint8, offset=self._start)
        breaks = np.flatnonzero(data[:-1] == ord("\n"))
        if len(breaks) + 1 == size and not self._has_lone_returns(data):  # Each line is a row.
            starts = np.r_[0, breaks + 1, len(data)]
            texts = {x: data[starts[x] : starts[x + 1]].tobytes().decode() for x in (0, *rows)}
        else:
            wanted, body = {0, *rows.tolist()}, enumerate(self._body())
            texts = {row: x.text for row, x in islice(body, max(wanted) + 1) if row in wanted}
        ending = texts[0][len(texts[0].rstrip("\r\n")) :] or "\n"
        return [x if x.endswith(("\r", "\n")) else x + ending for x in map(texts.__getitem__, rows)]

    @staticmethod
    def _has_lone_returns(data: Array) -> bool:
        return bool((data[np.flatnonzero(data[:-1] == ord("\r")) + 1] != ord("\n")).any())

    def _parsed(self, texts: Sequence[int], fractions: Sequence[int] = ()) -> pa.Table:
        layout = self.layout
        is_numeric = not texts and len(fractions) == len(layout.names)  # Then no cell spans lines.
        parser = Parser(self._content.mapped(), self._start, layout)
        table = parser.parse(texts, fractions, has_quotes=not is_numeric and self._has_quotes)
        if table is not None:
            return table
        for record in self._body():
            if len(record.cells) != len(layout.names):
                raise wrong_width(self._name, record, len(layout.names))
        # Spaces may come in later than in the rows that the layout was found from.
        if not layout.is_padded:
            self.layout = replace(layout, is_padded=True)
            return self._parsed(texts, fractions)
        raise InputError(f"{self._name}: a quotation mark is never closed. Close or remove it.")

    @cached_property
    def _has_quotes(self) -> bool:
        return self._content.mapped().find(b'"', self._start) >= 0

    def _body(self) -> Iterator[Record]:
        every = records(self._content, self.layout.delimiter)
        return (record for record in every if record.line >= self.layout.first_line)

    def _refuse_stray_quotes(self, table: pa.Table) -> None:
        """Refuse a quotation mark that swallows the rows up to the next one."""
        delimiter, width = self.layout.delimiter, table.num_columns
        if not self._has_quotes:
            return
        texts = (cells for cells in table.columns if is_text(cells.type))
        broken = (x.filter(pc.match_substring_regex(x, r"[\r\n]")).to_pylist() for x in texts)
        if all(cell.count(delimiter) < width - 1 for cells in broken for cell in cells):
            return
        numeric = [at for at, kind in enumerate(table.schema.types) if is_number(kind)]
        for record in self._body():
            lines = re.split("\r\n?|\n", record.text.strip("\r\n"))
            if len(lines) > 1 and _are_rows(lines, record.text, delimiter, width, numeric):
                raise InputError(
                    f"{self._name}: a quotation mark on line {record.line + 1} joins "
                    f"{len(lines):,} rows into one. Remove it, or quote that cell."
                )

    def _refuse_second_header(self, table: pa.Table) -> None:
        header, data = self.layout.header, self._content.mapped()
        columns = zip(self.layout.names, table.schema.types, strict=True)
        # A column of numbers with a word for its name would have shown it.
        if header is None or any(is_number(x) and y[:1].isalpha() for y, x in columns):
            return
        line = re.escape(header.text.strip("\r\n").encode())
        again = re.compile(rb"\n(?:\xef\xbb\xbf)?%b\r?\n" % line).search(data, self._start - 1)
        if again and table.num_columns > 1:
            raise InputError(
                f"{self._name}: line {_line_at(data, again.start() + 1)} repeats the header, as in "
                "tables that were joined end to end. Remove it, or name those files as shards."
            )


def _refuse_totals(table: Table) -> None:
    """Refuse a spreadsheet's row of totals, an outlier that would distort the scale."""
    texts = {kind for kind in set(table.types) if is_text(kind)}
    last = (table.column(x)[-1].as_py() or "" for x in table.names if table.type_of(x) in texts)
    if len(table) > 2 and any(_TOTAL.fullmatch(cell.strip()) for cell in last):
        matrix = table.matrix([x for x in table.names if is_number(table.type_of(x))])
        sums = np.nansum(matrix[:-1], axis=0)
        means = sums / np.isfinite(matrix[:-1]).sum(axis=0).clip(1)
        # A real row may be rated "average" and lie near the mean, but hardly in two columns.
        are_means = np.isclose(means, matrix[-1], 5e-3)[sums != 0]
        is_mean = len(are_means) > 1 and are_means.all()
        if is_mean or np.isclose(sums, matrix[-1], 1e-3)[sums != 0].any():
            raise InputError(
                f"{table.name}: row {len(table) - 1} holds totals or means, not an item. Remove it."
            )


def _refuse_nul(content: Content, name: str) -> None:
    if (at := (data := content.mapped()).find(b"\0")) >= 0:
        raise InputError(
            f"{name}: line {_line_at(data, at)} has a NUL byte, which is not text. If the file is "
            "in UTF-16, set encoding: utf-16. Otherwise it is damaged there; mend that line."
        ) from None


def _are_rows(lines: list[str], text: str, delimiter: str, width: int, numeric: list[int]) -> bool:
    """Whether the lines of one record are rows themselves, and not those of a long cell."""
    try:
        next(csv.reader([text], delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    rows = [line.strip(" ").split(delimiter) for line in lines]
    if width == 1 or any(len(row) != width for row in rows):
        return False
    have_numbers = (all(NUMBER.fullmatch(row[at].strip()) for row in rows) for at in numeric)
    return delimiter == "\t" or any(have_numbers)


def _with_decimal_points(table: pa.Table, roles: Roles) -> pa.Table:
    """The table with decimal points in its text columns, which may yet be read as numbers."""
    as_typed = roles.id.casefold(), roles.tags.casefold()
    for at, field in enumerate(table.schema):
        if is_text(field.type) and field.name.casefold() not in as_typed:
            cells = table.column(at)
            ungrouped = pc.replace_substring_regex(cells, r"[.\s\xa0]", "")
            cells = pc.if_else(pc.match_substring_regex(cells, _GROUPED), ungrouped, cells)
            cells = pc.replace_substring_regex(cells, _DECIMAL_COMMA, r"\1.\2")
            table = table.set_column(at, field, cells)
    return table


def _line_at(data: bytes | mmap.mmap, offset: int) -> int:
    return data[:offset].count(b"\n") + 1
