"""The ground set that a function is built on, and the settings that build it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from smisum.core.arrays import Array, Floats, Indices, Mask, as_indices
from smisum.core.errors import InputError, suggest
from smisum.core.points import Features, Points, Records
from smisum.core.settings import Choice, NonNegative
from smisum.functions.base import SetFunction
from smisum.kernels.extended import Strengthened
from smisum.kernels.kernel import Kernel, Similarity
from smisum.kernels.precomputed import Precomputed

type Weights = list[NonNegative] | dict[str, NonNegative] | None


@dataclass(frozen=True)
class IndexSpace:
    """The numbering of all items: the collection's rows, and then the outside items."""

    size: int
    """The number of items in the collection."""
    sets: Mapping[str, Indices]
    """The items of each set, by its key in the spec."""
    appended: Mapping[str, int]
    """How many outside items each set adds, in their order."""
    original_of: Indices
    """For each item, itself; or for an outside copy of a row, that row."""

    def __getitem__(self, key: str) -> Indices:
        return self.sets.get(key, as_indices())

    def originals(self, key: str) -> Indices:
        """A set's items, with the rows themselves in place of their copies."""
        return self.original_of[self[key]]


class Ngrams(NamedTuple):
    """Which words and pairs of words each item has."""

    points: Points
    lengths: Floats
    """For each, the characters in its longest word."""


@dataclass(frozen=True, kw_only=True)
class GroundSet:
    """The data that a function is built on. Its methods refuse data that a function cannot take.

    Where they take a `user`, that is the function's name, for the message.
    """

    points: Points
    """The features as they were given, unscaled. A category has a column for each value."""
    features: Sequence[Features]
    """The same by their files: the collection's, and then each outside set's."""
    records: Records | None
    """The same as records, if each column means something by itself."""
    ngrams: Callable[[], Ngrams] | None
    """Makes them, if the items are texts."""
    similarity: Similarity
    space: IndexSpace
    typical_size: int
    """The budget, or else about how large the sets are that the function is asked about."""
    strengths: Mapping[str, float]
    """η and ν, by the key of their set."""
    item_weights: Floats | None
    is_barred: Mask | None
    """The rows that a private set bars."""
    columns: Mapping[str, Floats]
    """Those that the function's `metadata_columns` names."""
    known_relevances: dict[float, Floats]
    """A cache of `relevance`, by the query's strength."""

    @property
    def size(self) -> int:
        """The number of items in the collection."""
        return self.space.size

    @property
    def total_weight(self) -> float:
        """What the rows of the collection count for in all."""
        return self.size if self.item_weights is None else float(self.item_weights.sum())

    def public_weights(self, user: str) -> Floats:
        """What each row counts for, if the barred ones count for nothing."""
        weights = np.ones(self.size) if self.item_weights is None else self.item_weights
        if self.is_barred is None or self.is_barred.all():
            return weights
        if not weights[~self.is_barred].any():
            raise InputError(
                f"item_weight: only barred items count, so {user} has nothing to match. Give "
                "others a weight."
            )
        return np.where(self.is_barred, 0.0, weights)

    def require(self, accepts: Callable[[Array], Array], need: str) -> None:
        """Refuse features that fail `accepts`, saying what the function needs."""
        for features in self.features:
            features.require(accepts, need)

    def kernel(self, user: str, *, symmetric: bool = False, pruned: bool = True) -> Kernel:
        """The similarity, with no negative entries, at the strengths and item weights."""
        kernel = self.similarity.kernel if pruned else self.similarity.unpruned
        if isinstance(kernel, Precomputed):
            self._require_nonnegative(user)
            if symmetric:
                self._require_symmetric(kernel, user)
        return self._adjusted(kernel)

    def unpruned_kernel(self, user: str) -> Kernel:
        """The similarity, with no negative entries, for every pair and with no strengths."""
        if isinstance(kernel := self.similarity.unpruned, Precomputed):
            self._require_nonnegative(user)
        return kernel

    def semidefinite_kernel(self, user: str) -> Kernel:
        """The similarity, positive semi-definite, at the strengths."""
        if isinstance(kernel := self.similarity.kernel, Precomputed):
            self._require_symmetric(kernel, user)
            if kernel.shortfall is None:
                raise InputError(
                    f"{self.features[0].name}: {user} needs a positive semi-definite (PSD) "
                    "matrix. Clip its negative eigenvalues, or use facility_location."
                )
            kernel = replace(kernel, least_pivot=kernel.shortfall)
        return self._adjusted(kernel.signed())

    def query(self, user: str) -> Indices:
        if not len(self.space["query"]):
            raise InputError(f"function: {user} needs a query. Give one, or use another function.")
        return self.space.originals("query")

    def relevance(self, user: str) -> Floats:
        """How much each row of the collection has to do with the query."""
        from smisum.kernels.walk import relevance_weights

        query = self.query(user)
        if not (breadth := self.strengths.get("query", 1)):
            raise InputError(f"query.strength: at 0, nothing is relevant to {user}. Raise it.")
        if breadth not in (known := self.known_relevances):
            known[breadth] = relevance_weights(self.similarity.unpruned, query, breadth)
        return known[breadth]

    def column(self, name: str, *, outside: float) -> Floats:
        """A numeric metadata column, with a value for outside items."""
        return np.asarray(
            np.append(self.columns[name], outside).take(self.space.original_of, mode="clip")
        )

    def feature_weights(self, weights: Weights) -> Floats:
        """A weight for each feature column, from a list or from a mapping by name."""
        width = self.points.width
        if isinstance(weights, list):
            if len(weights) != width:
                raise InputError(
                    f"function.weights: there are {len(weights):,} weights for {width:,} feature "
                    "columns. Give one each, or a mapping from names to weights."
                )
            return np.array(weights)
        by_column = np.ones(width)
        if not weights:
            return by_column
        names = self.features[0].column_names or map(str, range(width))
        positions = {name: at for at, name in enumerate(names)}
        for name, weight in weights.items():
            if name not in positions:
                raise InputError(
                    f"function.weights: there is no feature {name!r}. {suggest(name, positions)}"
                )
            by_column[positions[name]] = weight
        return by_column

    def _adjusted(self, kernel: Kernel) -> Kernel:
        space = self.space
        strengths = [self.strengths.get(key, 1.0) for key in space.appended]
        if any(strength != 1 for strength in strengths):
            factors = np.repeat(strengths, [*space.appended.values()])
            kernel = Strengthened.of(kernel, space.original_of[space.size :], factors)
        return kernel if self.item_weights is None else kernel.weighted(self.item_weights)

    def _require_nonnegative(self, user: str) -> None:
        need = f"{user} needs similarities of 0 or more. Clip or shift the matrix"
        self.require(lambda values: values >= 0, need)

    def _require_symmetric(self, kernel: Precomputed, user: str) -> None:
        if (pair := kernel.asymmetric_pair) is not None:
            raise InputError(
                f"{self.features[0].name}: {user} needs a symmetric matrix, but row {pair[0]}, "
                f"column {pair[1]} differs from its mirror. Average it with its transpose."
            )


class FunctionSettings(Choice, frozen=True):
    """A function's parameters. Its tag is its name in a spec, and its docstring is its help."""

    uses_similarity: ClassVar[bool] = False
    """It is built on a kernel, so that strengths apply to it."""
    sums_over_items: ClassVar[bool] = False
    """It has a Σ_i over the collection, which it weights by `Kernel.weights`."""
    rewards_distance: ClassVar[bool] = False
    """It would favour a zero vector, which is like nothing."""
    answers_query: ClassVar[bool] = False
    """It is itself an information about the query, and not an f to take one of."""
    modes: ClassVar[tuple[str, ...] | None] = None
    """The only modes in which it means anything."""

    @property
    def depends_on_budget(self) -> bool:
        return False

    def completed(self, ground: GroundSet) -> Self:
        """These settings with the defaults that depend on the data filled in."""
        return self

    def build(self, ground: GroundSet) -> SetFunction:
        raise NotImplementedError

    def metadata_columns(self) -> list[str]:
        """The columns that this function reads, which are therefore not features."""
        return []

    def lookalike_strength(self, examples: int, size: int, budget: int) -> float | None:
        """The ν that keeps out look-alikes of a few private examples, if any does."""
        return None
