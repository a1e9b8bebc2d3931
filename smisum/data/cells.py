"""Cells as features: numbers, dates and categories, however they are written."""

import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from smisum.core.arrays import Floats, Indices
from smisum.core.errors import InputError
from smisum.data.arrow import Column, as_numpy, as_strings, is_number
from smisum.data.columns import GAPS, loosely

NUMERIC_GAPS = (*GAPS, "none", "-", "--", "–", "—", "?", ".")  # noqa: RUF001
"""Among numbers and dates, these are gaps too."""

_PLAIN_NUMBER = r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)"
_SPACES = " \xa0\u202f'’"  # noqa: RUF001
_DIGITS = rf"(\d{{1,3}}([,.{_SPACES}]\d{{3}})+([.,]\d+)?|\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?"
_UNIT = "[$€£¥₹%]"
_SIGNED = rf"[-+−]?({_UNIT}[{_SPACES}]?)?[-+−]?{_DIGITS}([{_SPACES}]?{_UNIT})?"
NUMBER = re.compile(rf"{_SIGNED}|{_DIGITS}-|\({_SIGNED}\)|[-+]?inf|true|false", re.IGNORECASE)
"""A number, also as people dress it up: $5, 12%, (3.20), 1,234.5 and 1 234,5."""

_UNDRESSING = {
    "^true$": "1",
    "^false$": "0",
    "−": "-",
    r"^\((.*)\)$|^(.*)-$": r"-\1\2",
    f"[{_SPACES}]": "",
}

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = r"\d{1,2}(st|nd|rd|th)?"
_DAYS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d{4}-(0\d|1[012])|(?P<either>\d\d?[-/]\d\d?[-/](\d\d){1,2}"
    r"|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d)"
    rf"|({_DAY}[-. ]+{_MONTH}|{_MONTH}\.? {_DAY})[-., ]+\d{{2,4}}"
)
# A time of day, or a length of time.
DURATION = re.compile(r"(?:(\d+) days?,? )?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
DATE = re.compile(
    rf"([a-z]{{3,9}},? )?({_DAYS})((t|,? )\d\d?:\d\d.*)?|{_MONTH}[- ]\d{{4}}"
    rf"|[a-z]{{3}} {_MONTH} +\d\d? [\d:]{{8}}( \S+)? \d{{4}}|{DURATION.pattern}",
    re.IGNORECASE,
)
_UNITS_A_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


class Place(NamedTuple):
    """A column, as a message names it."""

    table: str
    column: str

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.table}: row {row}, column {self.column!r} {problem}.")

    def bad_cell(self, cells: Column, row: int, wanted: str) -> InputError:
        return self.error(
            row,
            f"is {cells[row].as_py()!r}, not {wanted}. Mend the cell, or name the column in "
            "columns.ignore",
        )


class Numbers:
    """Reads numbers, with NaN for a gap. The first column settles what commas and points mean."""

    def __init__(self) -> None:
        self._separators: Mapping[str, str] = {}

    def __call__(self, cells: Column, place: Place) -> Floats:
        if is_number(cells.type) or pa.types.is_null(cells.type):
            return as_numpy(cells).astype(np.float64, copy=False)
        text = _without(NUMERIC_GAPS, as_strings(cells))
        if "." not in self._separators.values():
            with suppress(pa.ArrowInvalid):
                return as_numpy(text.cast(pa.float64()))
        text = pc.utf8_lower(text)
        self._separators = self._separators or _separators(text)
        units = [unit for unit in _UNIT.strip("[]") if _any(text, re.escape(unit))]
        plain = text  # Mixed currencies stay as they are, and are refused below.
        for edit in {
            **_UNDRESSING,
            **self._separators,
            **({_UNIT: ""} if len(units) == 1 else {}),
        }.items():
            plain = pc.replace_substring_regex(plain, *edit)
        plain = pc.if_else(_matches(text, NUMBER.pattern), plain, text)
        if (row := _first(pc.invert(_matches(plain, _PLAIN_NUMBER)))) is not None:
            raise place.bad_cell(cells, row, "a plain number")
        return as_numpy(plain.cast(pa.float64())) / (100 if units == ["%"] else 1)


class Dates:
    """Reads dates and times as seconds, with NaN for a gap. The first column settles the format."""

    def __init__(self) -> None:
        self._is_day_first: bool | None = None
        self._is_first = True

    def __call__(self, cells: Column, place: Place) -> Floats:
        is_first, self._is_first = self._is_first, False
        if pa.types.is_date(kind := cells.type):
            cells = cells.cast(kind := pa.timestamp("s"), safe=False)
        if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
            ticks = as_numpy(cells.cast(pa.int32() if kind.bit_width == 32 else pa.int64()))
            return _to_milliseconds(ticks / _UNITS_A_SECOND[kind.unit])
        text = _without(NUMERIC_GAPS, as_strings(cells))
        codes, texts = _distinct(text)
        if self._is_day_first is None:
            self._is_day_first = _is_day_first(texts, place, may_guess=is_first)
        seconds = _parsed_dates(texts, is_day_first=bool(self._is_day_first))
        if len(bad := np.flatnonzero(np.isnan(seconds))):
            raise place.bad_cell(cells, int((codes == bad[0]).argmax()), "a date")
        return np.asarray(np.append(_to_milliseconds(seconds), np.nan).take(codes))


class Categories:
    """Reads categories as codes, with NaN for a gap. The first column settles their values."""

    def __init__(self) -> None:
        self.values: list[str] = []
        self._is_settled = False

    def __call__(self, cells: Column, place: Place) -> Floats:
        codes, texts = _distinct(as_strings(cells))
        texts = [text.strip() for text in texts]
        if not self._is_settled:
            self.values = sorted({text for text in texts if text.lower() not in GAPS})
        known = {value: code for code, value in enumerate(self.values)}
        if self._is_settled:
            # Another file may spell a value otherwise, and a private row must still be found.
            alike = {loosely(value): code for value, code in known.items()}
            unknown = (text for text in texts if text not in known and text.lower() not in GAPS)
            known |= {x: alike.get(loosely(x), len(self.values)) for x in unknown}
        self._is_settled = True
        return np.array([*(known.get(text, np.nan) for text in texts), np.nan]).take(codes)


def _distinct(text: Column) -> tuple[Indices, list[str]]:
    """Each cell's position among the distinct texts, and those. A gap's is their number."""
    encoded = text.dictionary_encode().combine_chunks()
    codes, texts = as_numpy(encoded.indices), encoded.dictionary.to_pylist()
    codes = np.nan_to_num(codes, nan=len(texts)) if encoded.null_count else codes
    return codes.astype(np.intp), texts


def _matches(text: Column, pattern: str) -> Column:
    return pc.match_substring_regex(text, f"^({pattern})$", ignore_case=True)


def _any(text: Column, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(text, pattern)).as_py())


def _first(flags: Column) -> int | None:
    return int((as_numpy(flags) == 1).argmax()) if pc.any(flags).as_py() else None


def _without(gaps: Sequence[str], text: Column) -> Column:
    """The cells without their padding, and null for these words."""
    text = pc.utf8_trim_whitespace(text)
    is_gap = _matches(text, "|".join(map(re.escape, gaps)))
    return pc.if_else(is_gap, pa.nulls(len(text), text.type), text)


def _separators(text: Column) -> dict[str, str]:
    """What to make of these numbers' commas and points. Nothing, if they could mean two things."""
    marks_decimals = _any(text, r",(\d{1,2}|\d{4,})(\D*$|e)|\.\d{3},|^\D*0,|\d{4},|\.\d{3}\.")
    if marks_decimals:
        return {} if _any(text, r"\.(\d{1,2}|\d{4,})\D*$|,\d{3}[.,]") else {r"\.": "", ",": "."}
    # 1,234 alone could be either. Beside 987, it would be odd for it to have three decimals.
    is_beside_whole = _any(text, r"^-?\d+$") and not _any(text, r"\.")
    return {",": ""} if is_beside_whole or _any(text, r",\d{3}[.,]|[$£]") else {}


def _to_milliseconds(seconds: Floats) -> Floats:
    """Rounded, since few formats keep more, and the same time must be equal in them all."""
    return seconds.round(3)


def _is_day_first(texts: list[str], place: Place, *, may_guess: bool) -> bool | None:
    """Whether dates such as 01/02/2024 begin with the day; None if there are no such dates.

    `may_guess` where either reading would put them in the same order.
    """
    found = (match["either"] for match in map(DATE.fullmatch, texts) if match)
    days = sorted({*filter(None, found)})
    if not days:
        return None
    first, second, _ = np.array([re.split(r"\D", day) for day in days], int).T
    if max(first.max(), second.max()) > 12 or "." in days[0]:
        return bool(second.max() <= 12)
    if (np.ptp(first) and np.ptp(second)) or not (may_guess or (first == second).all()):
        raise InputError(
            f"{place.table}: in column {place.column!r}, {days[-1]} could begin with the day or "
            "the month. Write dates as 2024-12-31, or name the column in columns.ignore."
        )
    return False


def _parsed_dates(texts: list[str], *, is_day_first: bool) -> Floats:
    import pandas as pd
    from pandas.tseries.api import guess_datetime_format

    cells, seconds = pd.Series(texts, dtype=object), np.full(len(texts), np.nan)
    is_date = np.array([DATE.fullmatch(text) is not None for text in texts], bool)
    spans = [DURATION.fullmatch(text) if len(text) < 30 else None for text in texts]
    for at, span in enumerate(spans):
        if span is not None:
            seconds[at] = np.dot(
                [float(part or 0) for part in span.groups()], [86_400, 3600, 60, 1]
            )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of formats that it cannot guess.
        guessed = guess_datetime_format(texts[0], is_day_first) if texts else None
        # The last takes the cells one by one, which is slow.
        for form in filter(None, ("ISO8601", guessed, "mixed")):
            rest = is_date & np.isnan(seconds)
            dates = pd.to_datetime(
                cells[rest], "coerce", is_day_first and form != "ISO8601", utc=True, format=form
            )
            seconds[rest] = (dates - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds()
    return seconds
