"""How a text table is laid out: its delimiter, decimal mark, header and first row.

The sniffers of `csv`, CleverCSV and DuckDB each get the delimiter or the header of many such files
wrong, and none finds the decimal mark. The parsing itself is left to `csv` and Arrow.
"""

import csv
import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise, takewhile
from typing import NamedTuple

from smisum.core.errors import InputError, NoRowsError
from smisum.data.columns import Roles
from smisum.data.source import Content

# In order of preference: commas also occur in decimals, and spaces in anything.
_DELIMITERS = ("\t", ";", ",", "|", " ")
_SAMPLED_RECORDS, _SAMPLED_CHARACTERS, _FEWEST_RECORDS = 50, 1 << 14, 5
_LONGEST_CELL = (1 << 31) - 1
# The numbers in a row hardly ever rise all the way by chance from this many on.
_FEWEST_ON_AN_AXIS = 8
_FEWEST_WORDS = 4

_NUMBER = re.compile(r"[-+]?((\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"[-+]?\d+")
_QUOTED = re.compile('"[^"]*"')
_PADDED = re.compile(r"0\d+")
_MAY_GROUP_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


class Record(NamedTuple):
    """One row of a text table."""

    text: str
    """As written, with its line ending."""
    cells: list[str]
    line: int
    """Where it starts, from 0."""


@dataclass(frozen=True)
class Layout:
    """How a text table is to be parsed."""

    delimiter: str
    decimal: str
    names: list[str]
    """Positions from 0 if there is no header. An unnamed column has an empty name."""
    header: Record | None
    first_line: int
    is_padded: bool
    """Whether spaces come before cells."""


def records(data: Content, delimiter: str) -> Iterator[Record]:
    """The table's records, without blank ones. A quoted cell may span lines."""
    consumed: list[str] = []

    def lines() -> Iterator[str]:
        with data.text() as stream:
            for line in stream:
                consumed.append(line)
                yield line.strip() if delimiter == " " else line

    line = 0
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    for cells in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
        if any(stripped := [cell.strip() for cell in cells]):
            yield Record("".join(consumed), stripped, line)
        line += len(consumed)
        consumed.clear()


def detect_layout(data: Content, name: str, roles: Roles, delimiter: str | None = None) -> Layout:
    delimiter, sample = _choose_delimiter(data, roles, [delimiter] if delimiter else _DELIMITERS)
    if not sample:
        raise NoRowsError(f"{name}: the file is empty. Give one row for each item.")
    padding = r"^ |\t| (\s|$)" if delimiter == " " else rf"(^|{re.escape(delimiter)}) "
    is_padded = any(re.search(padding, _QUOTED.sub("x", x.text)) for x in sample)
    width = _usual_width(sample)
    may_lack_one = _has_unnamed_column([record for record in sample if len(record.cells) == width])
    margin = min(next(at for at, cell in enumerate(x.cells) if cell) for x in sample)
    margin = margin if margin + 1 < width else 0
    titles = list(takewhile(lambda x: _is_title(x, width, may_lack_one, margin), sample[:-1]))
    first, *body = sample[len(titles) :]
    if len(body) > 1 and _groups_columns(first, body[0], roles):
        first, *body = body
    has_header = roles.columns.header
    if has_header is None:
        has_header = _is_header(first, body, width, roles, name)
    if not has_header:
        # What was skipped may be the header after all, above rows of another width.
        is_named = (
            titles and not titles[-1].text.startswith("#") and all(titles[-1].cells[1:] or [""])
        )
        if is_named and delimiter != " ":
            raise wrong_width(name, first, len(titles[-1].cells))
        names = [str(position) for position in range(width)]
        firsts = [record.cells[0] for record in (first, *body)]
        if width > 1 and all(map(str.isdecimal, firsts)) and any(map(_PADDED.fullmatch, firsts)):
            names[0] = ""  # Nobody writes a measurement as 007.
        return Layout(
            delimiter, _decimal_mark(sample, delimiter), names, None, first.line, is_padded
        )
    if not body:
        raise NoRowsError(f"{name}: there is a header and no rows. Give one row for each item.")
    names = _column_names(first, body, width)
    ids_at = [at for at, column in enumerate(names) if column.casefold() == roles.id.casefold()]
    return Layout(
        delimiter, _decimal_mark(body, delimiter, ids_at), names, first, body[0].line, is_padded
    )


def wrong_width(name: str, record: Record, width: int) -> InputError:
    return InputError(
        f"{name}: line {record.line + 1} has {len(record.cells)} cells where {width} are expected. "
        "The file may be cut short; mend or remove that line."
    )


def _choose_delimiter(
    data: Content, roles: Roles, delimiters: Sequence[str]
) -> tuple[str, list[Record]]:
    """The delimiter whose records agree best in width, and those; a comma if none splits any."""
    with data.text() as stream:
        beginning = stream.read(16 * _SAMPLED_CHARACTERS)
    present = [x for x in delimiters if x in beginning or x == ","]
    samples = {delimiter: _sample(data, delimiter) for delimiter in present}

    def agreement(delimiter: str) -> float:
        sample = samples[delimiter]
        if not sample or (width := _usual_width(sample)) == 1:
            return 0
        # A lone known name heads one column, whatever its cells hold.
        if len(first := sample[0].cells) == 1 and first[0].casefold() in roles.never_features():
            return 0
        if delimiter == " " and not any(map(_NUMBER.fullmatch, sample[-1].cells)):
            return 0
        return sum(len(record.cells) == width for record in sample) / len(sample)

    best = max(present, key=agreement)
    best = best if agreement(best) else ","
    return best, samples[best]


def _sample(data: Content, delimiter: str) -> list[Record]:
    """The first records; fewer where they are long."""
    sample, length = list[Record](), 0
    for record in islice(records(data, delimiter), _SAMPLED_RECORDS):
        sample.append(record)
        length += len(record.text)
        if length > _SAMPLED_CHARACTERS and len(sample) > _FEWEST_RECORDS:
            break
    return sample


def _usual_width(sample: list[Record]) -> int:
    return Counter(len(record.cells) for record in sample).most_common(1)[0][0]


def _header_cells(record: Record) -> list[str]:
    """A header's cells, without the `#` that `numpy.savetxt` puts before it."""
    first, *rest = record.cells
    if first == "#" and record.text.startswith("# "):
        return rest
    return [first.removeprefix("# "), *rest]


def _has_unnamed_column(rows: list[Record]) -> bool:
    """Whether a header may lack a column: R's row names, or one after a trailing delimiter."""
    firsts = [row.cells[0] for row in rows]
    numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in firsts)
    are_names = len(set(firsts)) == len(firsts) and 2 * numbers < len(firsts)
    are_row_numbers = firsts[:2] in (["0", "1"], ["1", "2"]) and all(map(str.isdecimal, firsts))
    return are_names or are_row_numbers or not any(row.cells[-1] for row in rows)


def _is_title(record: Record, width: int, may_lack_one: bool, margin: int) -> bool:
    cells = _header_cells(record)
    if cells and all(_NUMBER.fullmatch(cell) for cell in cells if cell):
        return False
    fits = len(cells) == width or (may_lack_one and len(cells) == width - 1 > 1)
    # A sheet's table may begin in any column, and its title with it.
    return not fits or (width > 1 and not any(cells[margin + 1 :]))


def _groups_columns(top: Record, below: Record, roles: Roles) -> bool:
    """Whether this is the upper line of a two-line header."""
    above, names = ({cell.casefold() for cell in record.cells} for record in (top, below))
    is_text = not any(map(_NUMBER.fullmatch, names))
    return is_text and roles.id.casefold() in names and above.isdisjoint(roles.never_features())


def _is_header(first: Record, body: list[Record], width: int, roles: Roles, name: str) -> bool:
    cells = _column_names(first, body, width)
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    whole, words_in_it = all(map(_WHOLE_NUMBER.fullmatch, numbers)), {*cells} - {*numbers}
    # A word such as `target` that comes again below is a value, not a column's name.
    names = words_in_it - {cell for record in body for cell in record.cells} if numbers else cells
    if not roles.never_features().isdisjoint(cell.casefold() for cell in names):
        return True
    columns = [*zip(*(record.cells for record in body if len(record.cells) == width), strict=True)]
    if not numbers:
        return not columns or not all(map(_is_like, cells, columns, strict=False))
    # Compare the first row with the numeric columns below it.
    numeric = [
        (cell, column)
        for cell, column in zip(cells, columns, strict=False)
        if cell and 2 * sum(bool(_NUMBER.fullmatch(below)) for below in column) > len(column)
    ]
    words = sum(not _NUMBER.fullmatch(cell) for cell, _ in numeric)
    # R quotes its names, and leaves its row names without one.
    if _is_axis(numeric) or first.text.startswith('"",'):
        return True
    if not whole or not numeric:
        return 2 * words > len(numeric)
    if not all(int(after) == int(before) + 1 for before, after in pairwise(numbers)):
        return words > 0 and 2 * words >= len(numeric)
    whole_below = all(
        _WHOLE_NUMBER.fullmatch(cell)
        for top, column in numeric
        if top in numbers
        for cell in column
    )
    return words > 0 or _is_numbered_header(cells, numbers, whole_below, name)


def _is_like(cell: str, column: Sequence[str]) -> bool:
    """Whether a cell is one more of its column's: a value that comes again, or a sentence too."""
    are_sentences = 2 * sum(len(x.split()) >= _FEWEST_WORDS for x in column) > len(column)
    return column.count(cell) > 1 or (are_sentences and len(cell.split()) >= _FEWEST_WORDS)


def _is_axis(columns: list[tuple[str, tuple[str, ...]]]) -> bool:
    """Whether numbers above these columns are wavelengths, years or the like, and no item."""
    try:
        top, *rows = (
            [float(cell.replace(",", ".")) for cell in row]
            for row in zip(*((cell, *below) for cell, below in columns[:64]), strict=True)
        )
    except ValueError:
        return False

    def steps(row: list[float]) -> set[float]:
        return {float(f"{after - before:.4g}") for before, after in pairwise(row)}

    def is_monotonic(row: list[float]) -> bool:
        return min(steps(row)) > 0 or max(steps(row)) < 0

    if len(top) < 3 or not is_monotonic(top) or len(rows) < 2:
        return False
    is_apart = min(top) >= max(100, 10 * max(abs(cell) for row in rows for cell in row))
    if is_apart and all(cell.is_integer() for cell in top):
        return True
    are_like_it = is_monotonic if len(steps(top)) > 1 else lambda row: len(steps(row)) == 1
    return len(top) >= _FEWEST_ON_AN_AXIS and not any(map(are_like_it, rows))


def _is_numbered_header(cells: list[str], numbers: list[str], whole_below: bool, name: str) -> bool:
    """Whether consecutive whole numbers, such as pandas' 0,1,2, name the columns."""
    from_zero = numbers[0] == "0"
    if len(numbers) == 1 and not from_zero:
        return False
    if not whole_below or (from_zero and (len(numbers) > 3 or not cells[0])):
        return True
    if len(numbers) == 1 or (not from_zero and len(numbers) == len(cells)):
        return False
    raise InputError(
        f"{name}: the first line ({', '.join(cells[:5])}) could be a header or an item. "
        "Set columns.header to true or false."
    )


def _column_names(header: Record, body: list[Record], width: int) -> list[str]:
    names = _header_cells(header)
    if len(names) != width - 1:
        return names
    ends_in_delimiter = not any(record.cells[-1] for record in body)
    return [*names, ""] if ends_in_delimiter else ["", *names]


def _decimal_mark(body: list[Record], delimiter: str, ids_at: Container[int] = ()) -> str:
    if not any("," in cell for record in body for cell in record.cells):
        return "."
    cells = (cell for record in body for at, cell in enumerate(record.cells) if at not in ids_at)
    numbers = list(filter(_NUMBER.fullmatch, cells))
    commas = [number for number in numbers if "," in number]
    if len(commas) <= sum("." in number for number in numbers):
        return "."
    # 1,234 could be either. Only semicolons between the cells settle that.
    certain = delimiter == ";" or not all(map(_MAY_GROUP_THOUSANDS.fullmatch, commas))
    return "," if certain else "."


def is_prose(content: Content) -> bool:
    """Whether text is mostly words, and its lines have no columns."""
    with content.open() as file:
        head = file.read(_SAMPLED_CHARACTERS)
    lines = head.decode(errors="replace").splitlines()
    lines = lines[:-1] if len(head) == _SAMPLED_CHARACTERS and len(lines) > 1 else lines
    lines = [x.strip() for x in lines if x.strip() and not x.startswith("#")][:_SAMPLED_RECORDS]
    body = "".join("".join(lines[1:] or lines).split())
    letters = sum(x.isalpha() or not x.isascii() for x in body)
    return 2 * letters > len(body) and not any(_has_columns(lines, x) for x in _DELIMITERS)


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
