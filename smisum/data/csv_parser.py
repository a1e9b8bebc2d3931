"""From the bytes of a text table's rows to Arrow columns."""

import mmap
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc
from pyarrow import csv

from smisum.core.arrays import Array
from smisum.core.tiles import run_all, spans
from smisum.data.arrow import Column, is_text
from smisum.data.layout import Layout

# The commonest gaps. With any other among them, numbers are parsed as text first, which is slow.
_GAPS = ("", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "\\N", "?")
_SMALLEST_BLOCK, _LARGEST_BLOCK, _BLOCK_A_COLUMN = 1 << 19, (1 << 31) - 1, 1 << 12
_BLOCKS_A_PIECE = 8


@dataclass(frozen=True)
class Parser:
    """Parses the rows that begin at `start`. Empty text stays text."""

    data: bytes | mmap.mmap
    start: int
    layout: Layout

    def parse(
        self, texts: Sequence[int], fractions: Sequence[int] = (), *, has_quotes: bool
    ) -> pa.Table | None:
        """The rows that are not blank; None if they are malformed.

        The columns at `texts` stay text. Those at `fractions` are likely to hold floats, and
        knowing that halves the time of a wide table.
        """
        if self.layout.is_padded:
            body = np.frombuffer(self.data, np.uint8, offset=self.start)
            unpadded = _without_padding(body, self.layout.delimiter).tobytes()
            parser = Parser(unpadded, 0, replace(self.layout, is_padded=False))
            return parser.parse(texts, fractions, has_quotes=has_quotes)
        types = dict.fromkeys(texts, pa.string())
        likely = dict.fromkeys(fractions, pa.float64()) | types
        block = max(_SMALLEST_BLOCK, _BLOCK_A_COLUMN * len(self.layout.names))
        whole = [self.start, len(self.data)]
        for edges, known, size in (
            (whole if has_quotes else self._line_starts(_BLOCKS_A_PIECE * block), likely, block),
            (whole, types, block),
            (whole, types, min(len(self.data) + 2, _LARGEST_BLOCK)),  # A row must fit in a block.
        ):
            with suppress(pa.ArrowInvalid, pa.ArrowTypeError):
                table = self._read(edges, known, size, _GAPS)
                if _blank_rows(table) is not None:  # A row of NA is not blank.
                    table = self._read(edges, known, size, [""])
                    is_blank = _blank_rows(table)
                    table = table if is_blank is None else table.filter(pc.invert(is_blank))
                return table.rename_columns(self.layout.names)
        return None

    def _line_starts(self, length: int) -> list[int]:
        """Where to cut the rows into pieces of about this length."""
        cuts = (self.start + x.start for x in spans(len(self.data) - self.start, length)[1:])
        starts = (self.data.find(b"\n", cut) + 1 for cut in cuts)
        return sorted({self.start, *filter(None, starts), len(self.data)})

    def _read(
        self, edges: list[int], types: Mapping[int, pa.DataType], block: int, gaps: Sequence[str]
    ) -> pa.Table:
        """Parse pieces side by side, which beats Arrow's own threads by a quarter."""
        layout, is_whole = self.layout, len(edges) == 2
        blank = re.compile(rf'[\s"{re.escape(layout.delimiter)}]*')
        names = [*map(str, range(len(layout.names)))]
        reading = csv.ReadOptions(column_names=names, block_size=block, use_threads=is_whole)
        parsing = csv.ParseOptions(
            delimiter=layout.delimiter,
            newlines_in_values=is_whole,
            invalid_row_handler=lambda row: "skip" if blank.fullmatch(row.text) else "error",
        )
        converting = csv.ConvertOptions(
            column_types={str(at): kind for at, kind in types.items()},
            decimal_point=layout.decimal,
            null_values=gaps,
            true_values=["true", "True", "TRUE"],
            false_values=["false", "False", "FALSE"],
        )

        def read(span: tuple[int, int]) -> pa.Table:
            piece = pa.BufferReader(pa.py_buffer(self.data)[span[0] : span[1]])
            return csv.read_csv(piece, reading, parsing, converting)

        pieces = run_all(read, [*pairwise(edges)])
        if len(schemas := {piece.schema for piece in pieces}) == 1:
            return pa.concat_tables(pieces)
        # Text that was taken for a gap in one piece would be lost.
        if any(
            len({*x}) > 1 and any(map(is_text, x))
            for x in zip(*(s.types for s in schemas), strict=True)
        ):
            raise pa.ArrowTypeError
        return pa.concat_tables(pieces, promote_options="permissive")


def _without_padding(data: Array, delimiter: str) -> Array:
    """The bytes without the spaces that align cells, outside quotation marks."""
    is_space = (data == ord(" ")) | ((data == ord("\t")) & (delimiter == " "))
    is_space &= ~np.logical_xor.accumulate(data == ord('"'))
    starts, stops = np.flatnonzero(np.diff(is_space, prepend=False, append=False)).reshape(-1, 2).T
    edged = np.r_[np.uint8(ord("\n")), data, np.uint8(ord("\n"))]
    is_leading = np.isin(edged[starts], [*b"\r\n", *delimiter.encode()])
    if delimiter != " ":
        is_space[is_space] = np.repeat(is_leading, stops - starts)
        return data.compress(~is_space)
    between = starts[~is_leading & ~np.isin(edged[stops + 1], [*b"\r\n"])]
    is_space[between], edged[between + 1] = False, ord(" ")
    return np.asarray(edged[1:-1][~is_space])


def _blank_rows(table: pa.Table) -> Column | None:
    """For each row, whether all its cells are empty; None if no row's are."""
    if any(not is_text(cells.type) and not cells.null_count for cells in table.itercolumns()):
        return None
    is_blank = None
    for cells in table.itercolumns():
        is_empty = (
            pc.match_substring_regex(cells, r"^\s*$") if is_text(cells.type) else cells.is_null()
        )
        is_blank = is_empty if is_blank is None else pc.and_(is_blank, is_empty)
        if not pc.any(is_blank).as_py():
            return None
    return is_blank
