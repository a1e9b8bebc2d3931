"""Every key of a spec, with its type, default and the rules between keys."""

import re
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, TypeAlias, Union

from msgspec import Meta

from smisum.collection.columns import Columns
from smisum.collection.scaling import Scale
from smisum.collection.source import Source
from smisum.functions import discover
from smisum.functions.ground import FunctionSettings
from smisum.optimizers.auto import Auto
from smisum.optimizers.baseline import Random
from smisum.optimizers.greedy import Greedy, Lazy
from smisum.optimizers.stochastic import Stochastic
from smisum.settings import Choice, Count, NonNegative, Positive, Settings
from smisum.similarity.cosine import CosineSettings
from smisum.similarity.precomputed import PrecomputedSettings
from smisum.similarity.rbf import RbfSettings

Mode: TypeAlias = Literal["generic", "smimax", "cgmax", "csmimax"]
AnySimilarity: TypeAlias = CosineSettings | RbfSettings | PrecomputedSettings
AnyOptimizer: TypeAlias = Auto | Greedy | Lazy | Stochastic | Random

# Which of the query and the private set each mode takes.
_MODES: dict[tuple[bool, bool], Mode] = {
    (False, False): "generic",
    (True, False): "smimax",
    (False, True): "cgmax",
    (True, True): "csmimax",
}
_PERCENTAGE = re.compile(r"(\d+\.?\d*|\.\d+) *%")


class Rows(Settings, frozen=True):
    """Items of the collection, named in one way."""

    selectors: ClassVar[tuple[str, ...]] = ("indices", "ids", "where", "tags")

    indices: list[int] | None = None
    ids: list[str] | None = None
    where: dict[str, list[str]] | None = None
    tags: list[str] | None = None

    @property
    def used_selectors(self) -> list[str]:
        return [key for key in self.selectors if getattr(self, key) is not None]

    def __post_init__(self) -> None:
        if len(used := self.used_selectors) != 1:
            found = f", not {' and '.join(used)}" if used else ""
            raise ValueError(f"give exactly one of {', '.join(self.selectors)}{found}")


class Items(Rows, frozen=True):
    """Items of the collection, or from outside it."""

    selectors = (*Rows.selectors, "features")
    shorthand = "features"

    features: Source | None = None


class Query(Items, frozen=True):
    strength: Positive = 1.0
    pick: bool = True


class Private(Items, frozen=True):
    """A result records only `strength`, `count` and `digest`."""

    strength: Positive | None = None
    count: Count | None = None
    digest: str | None = None

    def __post_init__(self) -> None:
        if self.digest is not None and not self.used_selectors:
            raise ValueError(
                "a result does not record its private set. Give it again, for example with "
                "--private FILE or --private id=NAME"
            )
        super().__post_init__()


class References(Settings, frozen=True):
    shorthand = "summaries"

    summaries: Source
    words: Source | None = None


class Term(Settings, frozen=True):
    """A weighted function, on the spec's features and similarity unless it names its own."""

    weight: NonNegative
    function: "AnyFunction | None" = None
    features: Source | None = None
    columns: Columns | None = None
    scale: Scale | None = None
    similarity: AnySimilarity | None = None


class Diversity(Term, frozen=True):
    shorthand = "weight"


class Part(Term, frozen=True):
    shorthand = "function"

    weight: NonNegative = 1.0

    def __post_init__(self) -> None:
        if self.function is None:
            raise ValueError("name this part's function")


class MixtureSettings(Choice, frozen=True, tag="mixture"):
    """A weighted sum of other functions."""

    parts: list[Part]

    def __post_init__(self) -> None:
        if not any(part.weight for part in self.parts):
            raise ValueError("give at least one part a weight above 0")


if TYPE_CHECKING:
    AnyFunction: TypeAlias = FunctionSettings | MixtureSettings
else:
    AnyFunction = Union[(*discover(), MixtureSettings)]


class Spec(Settings, frozen=True):
    features: Source | None = None
    metadata: Source | None = None
    columns: Columns = Columns()
    scale: Scale = "auto"
    similarity: AnySimilarity | None = None
    function: AnyFunction | None = None
    mode: Mode | None = None
    budget: Count | str | None = None
    query: Query | None = None
    private: Private | None = None
    given: Items | None = None
    include: Rows | None = None
    exclude: Rows | None = None
    diversity: Diversity = Diversity(weight=0.0)
    references: References | None = None
    optimizer: AnyOptimizer = Auto()
    seed: Annotated[int, Meta(ge=0)] = 0
    device: Literal["cpu"] = "cpu"

    def __post_init__(self) -> None:
        if isinstance(self.budget, str) and not 0 < _percentage(self.budget) <= 100:
            raise ValueError(
                f"budget: {self.budget!r} is not a number of items or a share. "
                "Write, for example, 10 or 5%"
            )
        if self.mode not in (None, self.inferred_mode):
            raise ValueError(self._mode_conflict())

    @property
    def inferred_mode(self) -> Mode:
        return _MODES[self.query is not None, self.private is not None]

    def budget_for(self, size: int) -> int | None:
        """The budget as a number of items. A share is rounded to the nearest, and is at least 1."""
        if isinstance(self.budget, str):
            return max(1, int(_percentage(self.budget) * size / 100 + 0.5))
        return self.budget

    def _mode_conflict(self) -> str:
        takes = next(sets for sets, mode in _MODES.items() if mode == self.mode)
        key, needed = next(
            (key, needed)
            for key, needed in zip(("query", "private"), takes, strict=True)
            if needed != (getattr(self, key) is not None)
        )
        if needed:
            return f"mode: {self.mode} needs a {key} set. Add {key}, or use {self.inferred_mode}"
        return f"mode: {self.mode} would ignore {key}. Use {self.inferred_mode}, or remove {key}"

    def item_sets(self) -> dict[str, Rows]:
        keys = ("private", "query", "given", "include", "exclude")
        return {key: items for key in keys if (items := getattr(self, key)) is not None}

    def metadata_columns(self) -> list[str]:
        """The columns that the spec uses for something other than features."""
        functions = [*leaves(self.function), *leaves(self.diversity.function)]
        return [
            *(column for items in self.item_sets().values() for column in items.where or ()),
            *(column for function in functions for column in function.metadata_columns()),
        ]


def leaves(function: AnyFunction | None) -> list[FunctionSettings]:
    """The plain functions in a function, through any mixtures."""
    if isinstance(function, MixtureSettings):
        return [leaf for part in function.parts for leaf in leaves(part.function)]
    return [] if function is None else [function]


def _percentage(text: str) -> float:
    return float(match[1]) if (match := _PERCENTAGE.fullmatch(text)) else 0.0
