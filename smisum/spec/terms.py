"""Functions in a spec: every one that is discovered, mixtures of them, and weighted terms."""

from typing import TYPE_CHECKING, TypeAlias, Union

from smisum.collection.columns import Columns
from smisum.collection.scaling import Scale
from smisum.collection.source import Source
from smisum.functions import discover
from smisum.functions.ground import FunctionSettings
from smisum.settings import Choice, NonNegative, Settings
from smisum.similarity.cosine import CosineSettings
from smisum.similarity.dot import DotSettings
from smisum.similarity.knn import KnnSettings
from smisum.similarity.precomputed import PrecomputedSettings
from smisum.similarity.rbf import RbfSettings
from smisum.spec.custom import CustomSettings
from smisum.spec.shares import percentage, share

MOST_PARTS = 1000

AnySimilarity: TypeAlias = (
    CosineSettings | RbfSettings | DotSettings | KnnSettings | PrecomputedSettings
)


class Term(Settings, frozen=True):
    """A function, on the spec's features and similarity unless it names its own."""

    function: "AnyFunction | None" = None
    features: Source | None = None
    columns: Columns | None = None
    scale: Scale | None = None
    similarity: AnySimilarity | None = None

    @property
    def has_own_view(self) -> bool:
        own = self.features, self.columns, self.scale, self.similarity
        return any(key is not None for key in own)


class Diversity(Term, frozen=True):
    shorthand = "weight"

    weight: NonNegative | str | None = None

    def __post_init__(self) -> None:
        _check_weight(self.weight)


class Part(Term, frozen=True):
    shorthand = "function"

    weight: NonNegative | str = 1.0

    def __post_init__(self) -> None:
        _check_weight(self.weight)
        if self.function is None:
            raise ValueError("name this part's function")


class MixtureSettings(Choice, frozen=True, tag="mixture"):
    """A weighted sum of other functions."""

    parts: list[Part]

    def __post_init__(self) -> None:
        if not any(share(part.weight) for part in self.parts):
            raise ValueError("give at least one part a weight above 0")
        total = sum(share(part.weight) for part in self.parts if isinstance(part.weight, str))
        has_rest = any(part.weight and not isinstance(part.weight, str) for part in self.parts)
        if total >= 1 if has_rest else abs(total - 1) > 0.015:
            room = "less than 100%, beside a plain weight" if has_rest else "100%"
            raise ValueError(f"the parts' shares add up to {total:.0%}. Make that {room}")
        if len(leaves(self)) > MOST_PARTS:
            raise ValueError(f"a mixture holds at most {MOST_PARTS:,} functions. Use fewer")


if TYPE_CHECKING:
    AnyFunction: TypeAlias = FunctionSettings | MixtureSettings
else:
    AnyFunction = Union[(*discover(), MixtureSettings, CustomSettings)]


def leaves(function: AnyFunction | None) -> list[FunctionSettings]:
    """The plain functions in a function, through any mixtures."""
    if isinstance(function, MixtureSettings):
        return [leaf for part in function.parts for leaf in leaves(part.function)]
    return [] if function is None else [function]


def has_shares(function: AnyFunction | None) -> bool:
    """Whether any weight in it is a share, for which a number has yet to be found."""
    parts = function.parts if isinstance(function, MixtureSettings) else []
    return any(isinstance(part.weight, str) or has_shares(part.function) for part in parts)


def _check_weight(weight: float | str | None) -> None:
    if isinstance(weight, str) and (percentage(weight) is None or share(weight) >= 1):
        raise ValueError(f"weight is {weight!r}. Write a number, or a share below 100%, as in 30%")


def has_own_views(term: Term) -> bool:
    parts = term.function.parts if isinstance(term.function, MixtureSettings) else []
    return term.has_own_view or any(map(has_own_views, parts))
