"""Functions in a spec: every one that is discovered, mixtures of them, and weighted terms."""

import re
from typing import TYPE_CHECKING, Literal, Union

from smisum.core.errors import InputError
from smisum.core.settings import Choice, NonNegative, Settings
from smisum.data.columns import Columns
from smisum.data.source import Source
from smisum.functions import discover
from smisum.functions.base import SetFunction, Traits
from smisum.functions.custom import Custom
from smisum.functions.ground import FunctionSettings, GroundSet
from smisum.kernels.features import CosineSettings, DotSettings
from smisum.kernels.knn import KnnSettings
from smisum.kernels.precomputed import DistancesSettings, PrecomputedSettings
from smisum.kernels.rbf import RbfSettings

_PERCENTAGE = re.compile(r" *(\d+\.?\d*|\.\d+) *%")
type Scale = Literal["auto", "none", "center", "standard", "rank"]

MOST_PARTS = 1000

type AnySimilarity = (
    CosineSettings
    | RbfSettings
    | DotSettings
    | KnnSettings
    | PrecomputedSettings
    | DistancesSettings
)


def percentage(text: str) -> float | None:
    """The number before the percent sign; None for any other text."""
    return float(match[1]) if (match := _PERCENTAGE.fullmatch(text)) else None


def share(amount: float | str) -> float:
    """An amount such as `0.5` or `50%`, which the schema has checked, as a fraction."""
    return (percentage(amount) or 0) / 100 if isinstance(amount, str) else amount


class CustomSettings(FunctionSettings, frozen=True, tag="custom"):
    """Your own function, from Python: its value on the indices or the feature rows of a set."""

    value: Source
    takes: Literal["indices", "features"] = "indices"
    monotone: bool = False
    submodular: bool = False

    def __post_init__(self) -> None:
        if not callable(self.value.data):
            raise ValueError("a custom function comes from Python. Pass it as function=")

    def build(self, ground: GroundSet) -> SetFunction:
        traits = Traits(self.monotone, self.submodular)
        if self.takes == "features":
            return Custom(self.value.data, ground.points, traits)
        if (rows := ground.space.original_of).max() >= ground.size:
            raise InputError(
                "function: outside items have no indices. Write {name: custom, value: ..., takes: "
                "features}, or add them to the collection."
            )
        return Custom(self.value.data, rows, traits)


class Term(Settings, frozen=True):
    """A function, on the spec's features and similarity unless it names its own."""

    function: AnyFunction | None = None
    features: Source | None = None
    columns: Columns | None = None
    scale: Scale | None = None
    similarity: AnySimilarity | None = None

    @property
    def has_own_features(self) -> bool:
        return self.features is not None or self.columns is not None

    @property
    def has_own_view(self) -> bool:
        return self.has_own_features or self.scale is not None or self.similarity is not None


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
    type AnyFunction = FunctionSettings | MixtureSettings
else:
    AnyFunction = Union[(*discover(), MixtureSettings, CustomSettings)]


def parts_of(function: AnyFunction | None) -> list[Part]:
    """A mixture's parts. Any other function has none."""
    return function.parts if isinstance(function, MixtureSettings) else []


def leaves(function: AnyFunction | None) -> list[FunctionSettings]:
    """The plain functions in a function, through any mixtures."""
    if isinstance(function, MixtureSettings):
        return [leaf for part in function.parts for leaf in leaves(part.function)]
    return [] if function is None else [function]


def has_shares(function: AnyFunction | None) -> bool:
    """Whether any weight in it is a share, for which a number has yet to be found."""
    parts = parts_of(function)
    return any(isinstance(part.weight, str) or has_shares(part.function) for part in parts)


def _check_weight(weight: float | str | None) -> None:
    if isinstance(weight, str) and (percentage(weight) is None or share(weight) >= 1):
        raise ValueError(f"weight is {weight!r}. Write a number, or a share below 100%, as in 30%")


def has_own_views(term: Term) -> bool:
    parts = parts_of(term.function)
    return term.has_own_view or any(map(has_own_views, parts))
