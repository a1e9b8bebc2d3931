"""A function of the user's own, of which only the value is known."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from smisum.core.arrays import Indices
from smisum.core.errors import InputError
from smisum.core.points import Points, Subset
from smisum.functions.base import SetFunction, Traits

_REMEMBERED_SETS = 256


class Custom(SetFunction):
    """A function that calls the user's own for each value."""

    def __init__(
        self, value: Callable[[Any], float], data: Points | Indices, traits: Traits
    ) -> None:
        """Wrap `value`, which is called with `data[items]`: feature rows, or indices."""
        self._value, self._data, self.traits = value, data, traits
        self._by_content = lru_cache(_REMEMBERED_SETS)(self._compute)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Custom, (self._value, self._data, self.traits)

    def value(self, items: Indices) -> float:
        return self._by_content(np.sort(items).astype(np.intp).tobytes()) if len(items) else 0.0

    def restricted(self, subset: Subset) -> SetFunction:
        data = self._data
        part = data.restricted(subset) if isinstance(data, Points) else data[subset.items]
        return Custom(self._value, part, self.traits)

    def _compute(self, content: bytes) -> float:
        answer = self._value(self._data[np.frombuffer(content, np.intp)])
        number = np.asarray(answer)
        if number.size != 1 or number.dtype.kind not in "biuf" or not np.isfinite(number):
            raise InputError(f"function.value: it returned {answer!r}. Return one finite number.")
        return float(number.item())
