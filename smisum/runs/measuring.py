"""A spec's function as an object to ask questions of: `measure` and `set_function`."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, ParamSpec, TypeAlias, TypeVar

import numpy as np

from smisum.assembly.job import Job
from smisum.assembly.reading import read_items
from smisum.assembly.selections import listed_rows
from smisum.compute.arrays import Floats, Indices, as_indices
from smisum.compute.randomness import Randomness
from smisum.compute.tiles import all_cores
from smisum.errors import InputError, suggest
from smisum.functions.base import SetFunction
from smisum.measures import extensions, quantities
from smisum.measures.conditional import conditional_gain
from smisum.runs.expressions import parse_expression
from smisum.spec.schema import Spec

ItemSet: TypeAlias = str | Iterable[int] | Iterable[str]
"""The name of one of the spec's `sets`, or indices, or ids."""

Parameters = ParamSpec("Parameters")
Answer = TypeVar("Answer")

_WHOLE_COLLECTION = "V"


def _on_all_cores(method: Callable[Parameters, Answer]) -> Callable[Parameters, Answer]:
    return wraps(method)(all_cores()(method))


class Measures:
    """The information measures of one function. A set is a name from `sets`, indices or ids."""

    @_on_all_cores
    def __init__(self, spec: Spec) -> None:
        spec.check_command("measure")
        self._job = Job(spec, read_items(spec))
        self._function = self._job.build_function()
        self.notes = self._job.notes

    @_on_all_cores
    def __call__(self, items: ItemSet, given: ItemSet = ()) -> float:
        """f(A), or the conditional gain f(A | B)."""
        return self._given(given).value(self._indices(items))

    @_on_all_cores
    def mutual_information(self, *sets: ItemSet, given: ItemSet = ()) -> float:
        """I(A_1; …; A_k | E)."""
        return quantities.multi_information(self._given(given), self._several(sets))

    @_on_all_cores
    def total_correlation(self, *sets: ItemSet, given: ItemSet = ()) -> float:
        """C(A_1, …, A_k | E)."""
        return quantities.total_correlation(self._given(given), self._several(sets))

    @_on_all_cores
    def distance(self, first: ItemSet, second: ItemSet) -> float:
        """D(A, B) = f(A | B) + f(B | A)."""
        return quantities.distance(self._function, *self._several((first, second)))

    @_on_all_cores
    def hamming(self, first: ItemSet, second: ItemSet, *, additive: bool = False) -> float:
        """f(A △ B), or in its additive form f(A∖B) + f(B∖A)."""
        metric = quantities.additive_hamming if additive else quantities.hamming
        return metric(self._function, *self._several((first, second)))

    @_on_all_cores
    def curvature(self, items: ItemSet | None = None) -> float:
        """1 − min_j f(j | A∖j) / f(j), over a set or the whole collection."""
        everything = np.arange(len(self._job.collection))
        chosen = everything if items is None else self._indices(items)
        if (chosen >= len(everything)).any():
            raise InputError("curvature: it takes items of the collection only.")
        return quantities.curvature(self._function, chosen)

    @_on_all_cores
    def lovasz(self, point: Any) -> float:
        """The Lovász extension, at a point with one number from 0 to 1 for each item."""
        return extensions.lovasz(self._function, self._point(point))

    @_on_all_cores
    def multilinear(self, point: Any, *, samples: int = 1000) -> float:
        """The multilinear extension: exact with up to 12 fractions, and otherwise sampled."""
        randomness = Randomness(self._job.spec.seed)
        return extensions.multilinear(self._function, self._point(point), randomness, samples)

    @_on_all_cores
    def measure(self, expression: str) -> float:
        """An expression such as `I(A;B|E)`, over the names in `sets`."""
        parsed = parse_expression(expression)
        function = conditional_gain(self._function, self._union(parsed.given))
        sets = [self._union(names) for names in parsed.arguments]
        match parsed.measure:
            case "I":
                number = quantities.multi_information(function, sets)
            case "C":
                number = quantities.total_correlation(function, sets)
            case "D":
                number = quantities.distance(function, *sets)
            case _:
                number = function.value(sets[0])
        if not np.isfinite(number):
            raise InputError(f"{expression}: a set has determinant 0. Set function.ridge above 0.")
        self._job.collection.require_unchanged()
        return number

    def _given(self, items: ItemSet) -> SetFunction:
        return conditional_gain(self._function, self._indices(items))

    def _several(self, sets: tuple[ItemSet, ...]) -> list[Indices]:
        if not sets:
            raise InputError("Give at least one set.")
        return [self._indices(items) for items in sets]

    def _union(self, names: tuple[str, ...]) -> Indices:
        return quantities.union([as_indices(), *map(self._indices, names)])

    def _indices(self, items: ItemSet) -> Indices:
        job = self._job
        if not isinstance(items, str):
            return np.unique(
                listed_rows(
                    list(items) if isinstance(items, Iterable) else [items], job.collection, "set"
                )
            )
        if f"sets.{items}" in job.space.indices:
            return job.space.indices[f"sets.{items}"]
        if items == _WHOLE_COLLECTION:
            return np.arange(len(job.collection))
        raise InputError(f"sets: there is no set {items!r}. {suggest(items, job.spec.sets or ())}")

    def _point(self, point: Any) -> Floats:
        size, numbers = len(self._job.collection), np.asarray(point)
        if (
            numbers.shape != (size,)
            or numbers.dtype.kind not in "biuf"
            or not ((numbers >= 0) & (numbers <= 1)).all()
        ):
            raise InputError(f"point: give {size:,} numbers from 0 to 1, one for each item.")
        return numbers.astype(np.float64)
