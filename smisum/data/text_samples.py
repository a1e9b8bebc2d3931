"""What a column of text holds, judged by its first cells."""

import re
from functools import cached_property

from smisum.data.cells import DATE, DURATION, NUMBER, NUMERIC_GAPS

MOSTLY = 0.9
"""A column with this share of distinct cells tells rows apart."""
_FEW_VALUES = 20
# Two characters of a script without spaces make about a word.
_WORD = re.compile(
    r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]{1,2}|(?<!\S)\W?[^\W\d_]+"
)


class TextSample:
    """The first filled cells of a column of text."""

    def __init__(self, cells: list[str]) -> None:
        self.filled = [cell.strip() for cell in cells]
        self._values = [text for text in self.filled if text.lower() not in NUMERIC_GAPS]
        self._distinct = len(set(self.filled))

    @cached_property
    def _others(self) -> list[str]:
        """The cells that are not numbers."""
        return [text for text in self._values if not NUMBER.fullmatch(text)]

    @property
    def are_numbers(self) -> bool:
        return 2 * len(self._others) <= len(self._values) > 0

    @cached_property
    def are_fractional(self) -> bool:
        return any(re.search(r"[.,]\d*[1-9]", x) and NUMBER.fullmatch(x) for x in self._values)

    @property
    def are_codes(self) -> bool:
        """Whether the words among whole numbers are too many to be slips: 1, 2, 3+; 12, 14B."""
        are_many = len(self._others) >= max(3, len(self._values) / 20)
        are_varied = len(set(self._others)) >= 5
        return are_many and not self.are_fractional and (are_varied or self.are_few)

    @cached_property
    def are_dates(self) -> bool:
        dates = [*filter(DATE.fullmatch, self._values)]
        # Among ratios and ranges, many look like times.
        needed = len(self._values) * (1 if all(map(DURATION.fullmatch, dates)) else 0.51)
        return len(dates) >= needed > 0

    @property
    def repeats(self) -> bool:
        return self._distinct < MOSTLY * len(self.filled)

    @property
    def are_few(self) -> bool:
        """Whether it has few distinct values for its cells."""
        cells = len(self.filled)
        return self._distinct <= min(cells / 2, max(_FEW_VALUES, cells / 10))

    @cached_property
    def words(self) -> float:
        """The mean number of words in a cell."""
        cells = self.filled[:100]
        return sum(len(_WORD.findall(text[:2000])) for text in cells) / len(cells)
