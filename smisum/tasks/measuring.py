"""The task of `measure` and `set_function`: a spec's function, as an object to ask."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import wraps
from typing import Any, Concatenate

import numpy as np

from smisum.core.arrays import Floats, Indices, Randomness, as_indices
from smisum.core.device import computing_on
from smisum.core.errors import InputError, suggest
from smisum.functions import quantities
from smisum.functions.base import SetFunction
from smisum.functions.measures import conditional_gain
from smisum.spec.schema import Spec
from smisum.tasks.job import open_job
from smisum.tasks.selections import listed_rows

type ItemSet = str | Iterable[int] | Iterable[str]
"""The name of one of the spec's `sets`, or indices, or ids."""


_WHOLE_COLLECTION = "V"
_CALL = re.compile(r"\s*([A-Za-z])\s*\(([^()|]*)(?:\|([^()|]*))?\)\s*")
# The fewest and the most sets that each measure takes.
_ARITIES = {"f": (1, 1), "I": (1, None), "C": (1, None), "D": (2, 2)}

SetNames = tuple[str, ...]
"""The names of the sets that are joined."""


@dataclass(frozen=True)
class Expression:
    """A parsed measure, such as f(A|B), I(A;B|E), C(A,B,C) or D(A,B)."""

    measure: str
    arguments: tuple[SetNames, ...]
    given: SetNames


def _in_job[**Parameters, Answer](
    method: Callable[Concatenate[Measures, Parameters], Answer],
) -> Callable[Concatenate[Measures, Parameters], Answer]:
    """Run a method on its job's device and threads."""

    @wraps(method)
    def run(self: Measures, /, *args: Parameters.args, **keys: Parameters.kwargs) -> Answer:
        with computing_on(self._job.spec.device):
            return method(self, *args, **keys)

    return run


class Measures:
    """The information measures of one function. A set is a name from `sets`, indices or ids."""

    def __init__(self, spec: Spec) -> None:
        spec.check_command("measure")
        with open_job(spec.replace(references=None)) as self._job:
            self._function, _ = self._job.builder.function(self._job.function)
        self.notes = self._job.notes

    @_in_job
    def __call__(self, items: ItemSet, given: ItemSet = ()) -> float:
        """f(A), or the conditional gain f(A | B)."""
        return self._given(given).value(self._indices(items))

    @_in_job
    def mutual_information(self, *sets: ItemSet, given: ItemSet = ()) -> float:
        """I(A_1; …; A_k | E)."""
        return quantities.multi_information(self._given(given), self._several(sets))

    @_in_job
    def total_correlation(self, *sets: ItemSet, given: ItemSet = ()) -> float:
        """C(A_1, …, A_k | E)."""
        return quantities.total_correlation(self._given(given), self._several(sets))

    @_in_job
    def distance(self, first: ItemSet, second: ItemSet) -> float:
        """D(A, B) = f(A | B) + f(B | A)."""
        return quantities.distance(self._function, *self._several((first, second)))

    @_in_job
    def hamming(self, first: ItemSet, second: ItemSet, *, additive: bool = False) -> float:
        """f(A △ B), or in its additive form f(A∖B) + f(B∖A)."""
        metric = quantities.additive_hamming if additive else quantities.hamming
        return metric(self._function, *self._several((first, second)))

    @_in_job
    def curvature(self, items: ItemSet | None = None) -> float:
        """1 − min_j f(j | A∖j) / f(j), over a set or the whole collection."""
        everything = np.arange(len(self._job.collection))
        chosen = everything if items is None else self._indices(items)
        if (chosen >= len(everything)).any():
            raise InputError("curvature: it takes items of the collection only.")
        return quantities.curvature(self._function, chosen)

    @_in_job
    def lovasz(self, point: Any) -> float:
        """The Lovász extension, at a point with one number from 0 to 1 for each item."""
        return quantities.lovasz(self._function, self._point(point))

    @_in_job
    def multilinear(self, point: Any, *, samples: int = 1000) -> float:
        """The multilinear extension: exact with up to 12 fractions, and otherwise sampled."""
        randomness = Randomness(self._job.spec.seed)
        return quantities.multilinear(self._function, self._point(point), randomness, samples)

    @_in_job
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
        self._job.inputs.require_unchanged()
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
        if f"sets.{items}" in job.view.space.sets:
            return job.view.space[f"sets.{items}"]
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


def looks_like_expression(text: str) -> bool:
    return re.match(r"\s*[A-Za-z]\s*\(", text) is not None


def parse_expression(text: str) -> Expression:
    match = _CALL.fullmatch(text)
    measure = next((name for name in _ARITIES if match and name.lower() == match[1].lower()), None)
    if match is None or measure is None:
        raise InputError(
            f"{text!r} is not a measure. Write f(A|B), I(A;B), I(A;B;C|E), C(A,B,C) or D(A,B)."
        )
    # I(A,B;C) would be the information between A ∪ B and C, as it is in information theory.
    between = ";" if measure == "f" or (measure == "I" and ";" in match[2]) else "[;,]"
    arguments = tuple(_union(part, text) for part in re.split(between, match[2]))
    fewest, most = _ARITIES[measure]
    if not fewest <= len(arguments) <= (most or len(arguments)):
        raise InputError(f"{text!r}: {measure} takes {'one set' if most == 1 else 'two sets'}.")
    return Expression(measure, arguments, () if match[3] is None else _union(match[3], text))


def _union(part: str, text: str) -> SetNames:
    names = tuple(name.strip() for name in re.split("[+∪,]", part))
    if not all(names):
        raise InputError(f"{text!r}: a set's name is missing.")
    return names
