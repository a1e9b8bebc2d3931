"""Telling prose from a table, where a file's suffix does not."""

import csv
import re
from collections import Counter

from smisum.data.source import Content

MARKDOWN = ".md", ".markdown"
PROSE = *MARKDOWN, ".txt", ".text"

_JUDGED_BYTES, _JUDGED_LINES = 1 << 14, 60
_NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?|nan", re.IGNORECASE)


def is_prose(content: Content) -> bool:
    """Whether text is mostly words, and its lines have no columns."""
    with content.open() as file:
        head = file.read(_JUDGED_BYTES)
    lines = head.decode(errors="replace").splitlines()
    lines = lines[:-1] if len(head) == _JUDGED_BYTES and len(lines) > 1 else lines
    lines = [x.strip() for x in lines if x.strip() and not x.startswith("#")][:_JUDGED_LINES]
    body = "".join("".join(lines[1:] or lines).split())
    letters = sum(x.isalpha() or not x.isascii() for x in body)
    return 2 * letters > len(body) and not any(_has_columns(lines, x) for x in "\t;,| ")


def _has_columns(lines: list[str], delimiter: str) -> bool:
    rows = [
        *csv.reader(
            (x.replace("\0", "") for x in lines), delimiter=delimiter, skipinitialspace=True
        )
    ]
    width, count = Counter(map(len, rows)).most_common(1)[0]
    if width < 2 or count < max(2, 0.9 * len(rows) - 1):
        return False
    columns = zip(*(row for row in rows[1:] if len(row) == width), strict=True)
    has_numbers = any(all(map(_NUMBER.fullmatch, column)) for column in columns)
    # In prose, a space follows a comma.
    return has_numbers or (
        delimiter != " " and f"{delimiter} " not in lines[0] and delimiter in lines[0]
    )
