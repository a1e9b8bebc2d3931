"""A view as a function sees it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smisum.assembly.view import View
from smisum.collection.collection import Collection
from smisum.collection.columns import find_column
from smisum.compute.arrays import Array, Floats, Indices, as_indices
from smisum.compute.points import Points
from smisum.errors import InputError, suggest
from smisum.functions.ground import Steering, Weights
from smisum.similarity.kernel import Kernel
from smisum.similarity.precomputed import Precomputed


@dataclass(frozen=True)
class ViewGround:
    """The `Ground` protocol, on all of a view's rows or on some."""

    view: View
    metadata: Collection
    """The spec's own collection, whichever features the view has."""
    budget: int
    strengths: Mapping[str, float]
    item_weights: Floats | None = None
    """How much each row of the whole collection counts."""
    rows: Indices | None = None
    weights: Floats | None = None
    """How many rows each of those stands for."""

    @property
    def size(self) -> int:
        return len(self.view.collection if self.rows is None else self.rows)

    @cached_property
    def _sources(self) -> Indices | None:
        return None if self.rows is None else self.view.space.localized(self.rows)[0]

    @property
    def points(self) -> Points:
        whole = self.view.points
        return whole if self._sources is None else whole.subset(self._sources, self.size)

    @property
    def collection_rows(self) -> Indices | None:
        return self._originals if self._originals.max() < len(self.view.collection) else None

    @property
    def _originals(self) -> Indices:
        originals = self.view.space.every_original
        return originals if self._sources is None else originals[self._sources]

    def require(self, accepts: Callable[[Array], Array], need: str) -> None:
        if self._is_unchecked(need):
            for items in (self.view.collection, *self.view.outside_sets):
                items.require(accepts, need)

    def kernel(self, user: str, *, symmetric: bool = False) -> Kernel:
        return self._placed(self._nonnegative(user, symmetric=symmetric))

    def steering(self, user: str) -> Steering:
        space, own, query = self.view.space, self._originals, self._query(user)
        private = space.originals("private") if "private" in space.indices else as_indices()
        whole = self._nonnegative(user, symmetric=False).unpruned
        kernel = whole.restricted(np.concatenate([own, query, private]), self.size)
        places = np.split(len(own) + np.arange(len(query) + len(private)), [len(query)])
        strengths = self.strengths.get("query", 1), self.strengths.get("private", 1)
        return Steering(kernel, places[0], places[1], *strengths)

    def relevance(self, user: str) -> Floats:
        self._query(user)
        if not (breadth := self.strengths.get("query", 1)):
            raise InputError(f"query.strength: at 0, nothing is relevant to {user}. Raise it.")
        whole = self.view.relevance(breadth)
        return whole if self.rows is None else whole[self.rows]

    @property
    def private(self) -> Indices:
        space = self.view.space
        sets = space.indices if self.rows is None else space.localized(self.rows)[1]
        return sets.get("private", as_indices())

    @property
    def total_weight(self) -> float:
        return self.size if (weights := self._row_weights) is None else float(weights.sum())

    @property
    def _row_weights(self) -> Floats | None:
        if self.item_weights is None:
            return self.weights
        own = self.item_weights if self.rows is None else self.item_weights[self.rows]
        return own if self.weights is None else own * self.weights

    def _query(self, user: str) -> Indices:
        if not len(self.view.space.indices.get("query", ())):
            raise InputError(f"function: {user} needs a query. Give one, or use another function.")
        return self.view.space.originals("query")

    def semidefinite_kernel(self, user: str) -> Kernel:
        kernel = self.view.kernel
        if isinstance(kernel, Precomputed) and self._is_unchecked(user):
            self._require_symmetric(kernel, user)
            if (shortfall := kernel.shortfall()) is None:
                raise InputError(
                    f"{self.view.collection.name}: {user} needs a positive semi-definite (PSD) "
                    "matrix. Clip its negative eigenvalues, or use facility_location."
                )
            kernel.least_pivot = shortfall
        placed = self._placed(kernel.signed())
        placed.least_pivot = kernel.least_pivot
        return placed

    def column(self, name: str, *, outside: float) -> Floats:
        own = self.view.collection
        holder = own if find_column(name, own.metadata) else self.metadata
        numbers = holder.numbers(name, "function")
        return np.append(numbers, outside).take(self._originals, mode="clip")

    def feature_weights(self, weights: Weights) -> Floats:
        collection = self.view.collection
        width = collection.features.shape[1]
        if isinstance(weights, list):
            if len(weights) != width:
                raise InputError(
                    f"function.weights: there are {len(weights):,} weights for {width:,} feature "
                    "columns. Give one each, or a mapping from names to weights."
                )
            return np.array(weights)
        by_column = np.ones(width)
        names = collection.feature_names or map(str, range(width))
        positions = {name: at for at, name in enumerate(names)}
        for name, weight in (weights or {}).items():
            if name not in positions:
                raise InputError(
                    f"function.weights: there is no feature {name!r}. {suggest(name, positions)}"
                )
            by_column[positions[name]] = weight
        return by_column

    def _nonnegative(self, user: str, *, symmetric: bool) -> Kernel:
        kernel = self.view.kernel
        if isinstance(kernel, Precomputed) and self._is_unchecked(user):
            self.view.collection.require(
                lambda values: values >= 0,
                f"{user} needs similarities of 0 or more. Clip or shift the matrix",
            )
            if symmetric:
                self._require_symmetric(kernel, user)
        return kernel

    def _placed(self, kernel: Kernel) -> Kernel:
        kernel = self.view.space.strengthen(kernel, self.strengths)
        if self._sources is not None:
            kernel = kernel.restricted(self._sources, self.size)
        return kernel if (weights := self._row_weights) is None else kernel.weighted(weights)

    def _is_unchecked(self, check: str) -> bool:
        """A check reads all the data, and under `per` a function is built once for each class."""
        is_new = check not in self.view.passed_checks
        self.view.passed_checks.add(check)
        return is_new

    def _require_symmetric(self, kernel: Precomputed, user: str) -> None:
        if (pair := kernel.asymmetric_pair()) is not None:
            raise InputError(
                f"{self.view.collection.name}: {user} needs a symmetric matrix, but row {pair[0]}, "
                f"column {pair[1]} differs from its mirror. Average it with its transpose."
            )
