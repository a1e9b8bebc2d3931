"""A function of the user's own, of which only the value is known."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from smisum.core.arrays import Indices
from smisum.core.errors import InputError
from smisum.functions.base import SetFunction, Traits

_REMEMBERED_SETS = 256


class Custom(SetFunction):
    """A function that calls the user's own for each value."""

    def __init__(
        self, value: Callable[[Any], float], argument: Callable[[Indices], Any], traits: Traits
    ) -> None:
        """Wrap `value`, which is called with `argument(items)`."""
        self._value, self._argument, self.traits = value, argument, traits
        self._by_content = lru_cache(_REMEMBERED_SETS)(self._compute)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Custom, (self._value, self._argument, self.traits)

    def value(self, items: Indices) -> float:
        return self._by_content(np.sort(items).astype(np.intp).tobytes()) if len(items) else 0.0

    def _compute(self, content: bytes) -> float:
        answer = self._value(self._argument(np.frombuffer(content, np.intp)))
        number = np.asarray(answer)
        if number.size != 1 or number.dtype.kind not in "biuf" or not np.isfinite(number):
            raise InputError(f"function.value: it returned {answer!r}. Return one finite number.")
        return float(number.item())
