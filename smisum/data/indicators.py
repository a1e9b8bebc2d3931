"""Records as the functions with no similarity see them: numbers, and a column for each value."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smisum.core.arrays import Array, Floats, Matrix
from smisum.core.points import NamedFeatures
from smisum.data.collection import Collection

_MOST_DENSE_COLUMNS = 1024


class Indicators:
    """The transform that gives each value of a category a column of 0 and 1, in its place.

    Numbers stay as they are. A gap, or a value that the collection lacks, is 0 throughout.
    """

    def __init__(self, categories: Sequence[Sequence[str] | None]) -> None:
        self._is_number = np.array([values is None for values in categories])
        self._widths = np.array([1 if values is None else len(values) for values in categories])

    def __call__(self, rows: Floats) -> Matrix:
        codes = np.where(self._is_number, 0, rows)
        amounts = np.where(self._is_number, rows, 1)
        at = np.nonzero((codes < self._widths) & (abs(amounts) > 0))  # NaN fails both tests.
        ends = self._widths.cumsum()
        places = at[0], (ends - self._widths)[at[1]] + codes[at].astype(np.intp)
        if ends[-1] > _MOST_DENSE_COLUMNS:
            from scipy import sparse

            return sparse.csr_array((amounts[at], places), shape=(len(rows), ends[-1]))
        columns = np.zeros((len(rows), ends[-1]))
        columns[places] = amounts[at]
        return columns


@dataclass(frozen=True)
class NamedIndicators:
    """The columns of `Indicators` for some records, with names such as `colour=red`."""

    items: Collection
    categories: Sequence[Sequence[str] | None]

    @property
    def name(self) -> str:
        return self.items.name

    @cached_property
    def column_names(self) -> list[str]:
        return [
            name if values is None else f"{name}={value}"
            for name, values in zip(self._names, self.categories, strict=True)
            for value in ([""] if values is None else values)
        ]

    def require(self, accepts: Callable[[Array], Array], need: str) -> None:
        """Refuse the first number that fails `accepts`, which must accept 0 and 1."""
        for at, values in enumerate(self.categories):
            if values is None:
                numbers = np.nan_to_num(self.items.features[:, at : at + 1])
                NamedFeatures(self.name, numbers, [self._names[at]]).require(accepts, need)

    @property
    def _names(self) -> list[str]:
        return self.items.feature_names or [*map(str, range(len(self.categories)))]
