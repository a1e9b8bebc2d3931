"""What a check is given: one measure of one function, with its plain definition."""

from functools import cache, cached_property

import numpy as np

from smisum.core.arrays import as_indices
from smisum.functions.measures import (
    ComplementInformation,
    ConditionalGain,
    MutualInformation,
    Remainder,
    conditional_gain,
    mutual_information,
)
from smisum.functions.mixture import Mixture
from tests import reference

SIZE = 6
BUDGET = 3
ITEMS = np.arange(SIZE)
SUBSETS = reference.subsets(range(SIZE))
NOTHING = np.array([], dtype=int)
# The query (None for the rest of the collection) and the conditioning set.
# Items 6 to 8 are outside the collection.
MEASURES = {
    "f": (NOTHING, NOTHING),
    "gain-inside": (NOTHING, np.array([1, 4])),
    "gain-outside": (NOTHING, np.array([8])),
    "mi-inside": (np.array([0, 3]), NOTHING),
    "mi-outside": (np.array([6, 7]), NOTHING),
    "cmi-overlapping": (np.array([0, 3, 5]), np.array([3, 4])),
    "cmi-outside": (np.array([6, 7]), np.array([8])),
    "complement": (None, NOTHING),
    "complement-given": (None, np.array([2, 8])),
}


def remembered(function):
    """The function's `value`, for any collection of items."""
    known = cache(lambda items: function.value(as_indices(sorted(items))))
    return lambda items: known(frozenset(items))


class Subject:
    def __init__(self, function, query, private, *, size=SIZE, value=None, on_rows=None):
        """`on_rows` defines the function on a subset, unless it keeps its values there."""
        self.function, self.query, self.private = function, query, private
        self.size, self.value, self.on_rows = size, value or remembered(function), on_rows
        self.is_plain = query is not None and not len(query) and not len(private)
        self.definition = self.defined_by(self.value, range(size))

    def defined_by(self, value, rows):
        """The measure by equations 2 and 4, from a function's value and its collection."""
        if self.query is None:
            return reference.information(reference.complement(value, rows), None, self.private)
        return reference.information(value, self.query.tolist() or None, self.private.tolist())

    @cached_property
    def values(self):
        """The definition on every subset of the collection."""
        return {items: self.definition(items) for items in SUBSETS}

    @cached_property
    def measure(self):
        """As the modes build it."""
        if self.query is None:
            return ComplementInformation(self.function, self.size, self.private)
        return self._wrapped(conditional_gain, mutual_information)

    @property
    def general_measure(self):
        """With the general wrappers in place of any closed form."""
        if self.query is not None:
            return self._wrapped(ConditionalGain, MutualInformation)
        rest = conditional_gain(Remainder(self.function, ITEMS), self.private[self.private < SIZE])
        return Mixture([(1, conditional_gain(self.function, self.private)), (1, rest)])

    def _wrapped(self, condition, inform):
        function = condition(self.function, self.private) if len(self.private) else self.function
        if not len(self.query):
            return function
        return inform(function, self.query, disjoint=bool((self.query >= self.size).all()))
