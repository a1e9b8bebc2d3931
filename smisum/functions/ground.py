"""How a function's settings meet the data."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple, Protocol, Self, TypeAlias

from smisum.compute.arrays import Array, Floats, Indices
from smisum.compute.points import Points
from smisum.functions.base import SetFunction
from smisum.settings import Choice, NonNegative
from smisum.similarity.kernel import Kernel

Weights: TypeAlias = list[NonNegative] | dict[str, NonNegative] | None


class Steering(NamedTuple):
    """The query and the private set as items of a kernel that no strength has changed."""

    kernel: Kernel
    query: Indices
    private: Indices
    query_strength: float
    private_strength: float


class Ground(Protocol):
    """The items that a function is defined on. Its methods refuse data that break their promise."""

    @property
    def size(self) -> int:
        """The number of items in the collection."""

    @property
    def budget(self) -> int: ...

    @property
    def points(self) -> Points:
        """The features as they were given, unscaled."""

    @property
    def collection_rows(self) -> Indices | None:
        """Which row of the whole collection each item is; None if some are from outside it."""

    def require(self, accepts: Callable[[Array], Array], need: str) -> None:
        """Refuse features that fail `accepts`, saying what the function needs."""

    def kernel(self, user: str, *, symmetric: bool = False) -> Kernel:
        """The similarity, with no negative entries."""

    def semidefinite_kernel(self, user: str) -> Kernel:
        """The similarity, positive semi-definite."""

    def steering(self, user: str) -> Steering: ...

    def relevance(self, user: str) -> Floats:
        """How much each row of the collection has to do with the query."""

    @property
    def private(self) -> Indices:
        """The private set, as items of the kernel."""

    @property
    def total_weight(self) -> float:
        """What the rows of the collection count for in all."""

    def column(self, name: str, *, outside: float) -> Floats:
        """A numeric metadata column, with a value for outside items."""

    def feature_weights(self, weights: Weights) -> Floats:
        """A weight for each feature column."""


class FunctionSettings(Choice, frozen=True):
    """A function's parameters. Its tag is its name in a spec, and its docstring is its help."""

    uses_similarity: ClassVar[bool] = False
    sums_over_items: ClassVar[bool] = False
    """It has a Σ_i over the collection, in which the items can have weights."""
    rewards_distance: ClassVar[bool] = False
    """It would favour a zero vector, which is like nothing."""
    answers_query: ClassVar[bool] = False
    """It is itself an information about the query, and not an f to take one of."""
    modes: ClassVar[tuple[str, ...] | None] = None
    """The only modes in which it means anything."""

    @property
    def depends_on_budget(self) -> bool:
        return False

    def completed(self, ground: Ground) -> Self:
        """These settings with the defaults that depend on the data filled in."""
        return self

    def build(self, ground: Ground) -> SetFunction:
        raise NotImplementedError

    def metadata_columns(self) -> list[str]:
        """The columns that this function reads, which are therefore not features."""
        return []

    def lookalike_strength(self, examples: int, size: int, budget: int) -> float | None:
        """The ν that keeps out look-alikes of a few private examples, if any does."""
        return None
