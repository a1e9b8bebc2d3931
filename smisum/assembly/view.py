"""One way of seeing the items: features, a scale and a similarity."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smisum.assembly.space import Space
from smisum.collection.collection import Collection
from smisum.collection.columns import find_column
from smisum.collection.scaling import Scale, Scaler
from smisum.compute import arrays
from smisum.compute.arrays import Array, Floats, Matrix
from smisum.compute.points import Points
from smisum.errors import InputError, suggest
from smisum.functions.ground import Weights
from smisum.similarity.cosine import CosineSettings
from smisum.similarity.kernel import Kernel, SimilaritySettings
from smisum.similarity.precomputed import Precomputed, PrecomputedSettings
from smisum.similarity.rbf import RbfSettings

_FEWEST_COLUMNS_FOR_ANGLES = 16


class View:
    """Fills in the scale and the similarity from the data, and builds the kernel on first use."""

    def __init__(
        self,
        collection: Collection,
        space: Space,
        scale: Scale,
        similarity: SimilaritySettings | None,
    ) -> None:
        self.collection, self.space = collection, space
        self._scaler = Scaler(collection.features)
        self.is_precomputed = isinstance(similarity, PrecomputedSettings)
        if self.is_precomputed:
            self._check_precomputed(scale)
        self.scale = self._automatic_scale() if scale == "auto" else scale
        self.similarity = (similarity or self._automatic_similarity()).completed(self.scaled_points)

    @property
    def outside_sets(self) -> list[Collection]:
        return [items for members in self.space.appended.values() if (items := members.outside)]

    @cached_property
    def _outside_rows(self) -> Matrix | None:
        blocks = [members.features(self.collection) for members in self.space.appended.values()]
        return arrays.stack(blocks) if blocks else None

    @cached_property
    def points(self) -> Points:
        return Points(self.collection.features, self._outside_rows)

    @cached_property
    def scaled_points(self) -> Points:
        if self.is_precomputed:
            return Points(self.collection.features)
        if self.scale == "none":
            return self.points
        outside = self._outside_rows
        return Points(
            self._scaler.apply(self.collection.features, self.scale),
            None if outside is None else self._scaler.apply(outside, self.scale),
        )

    @cached_property
    def kernel(self) -> Kernel:
        return self.similarity.build(self.scaled_points)

    def _automatic_scale(self) -> Scale:
        # Tags, sparse counts and similarities have no units to mix.
        features = self.collection.features
        unitless = self.is_precomputed or self.collection.features_are_tags
        if unitless or arrays.is_sparse(features) or not self._scaler.has_mixed_units():
            return "none"
        return "standard"

    def _automatic_similarity(self) -> SimilaritySettings:
        narrow = self.collection.features.shape[1] < _FEWEST_COLUMNS_FOR_ANGLES
        return RbfSettings() if narrow or self.scale == "standard" else CosineSettings()

    def _check_precomputed(self, scale: Scale) -> None:
        rows, columns = self.collection.features.shape
        if rows != columns:
            raise InputError(
                f"similarity: precomputed needs a square matrix, and {self.collection.name} is "
                f"{rows:,} × {columns:,}. Use cosine or rbf for features."
            )
        if scale not in ("auto", "none"):
            raise InputError("scale: a precomputed similarity cannot be scaled. Remove the key.")
        if self.outside_sets:
            raise InputError(
                f"similarity: precomputed has no similarities for {self.outside_sets[0].name}. "
                "Add those items to the matrix, and name them by indices or ids."
            )


@dataclass(frozen=True)
class ViewGround:
    """A view as a function sees it: the `Ground` protocol."""

    view: View
    metadata: Collection
    """The spec's own collection, whichever features the view has."""
    size: int
    budget: int
    strengths: Mapping[str, float]

    @property
    def points(self) -> Points:
        return self.view.points

    def require(self, accepts: Callable[[Array], Array], need: str) -> None:
        for items in (self.view.collection, *self.view.outside_sets):
            items.require(accepts, need)

    def kernel(self, user: str, *, symmetric: bool = False) -> Kernel:
        kernel = self.view.kernel
        if isinstance(kernel, Precomputed):
            self.view.collection.require(
                lambda values: values >= 0,
                f"{user} needs similarities of 0 or more. Clip or shift the matrix",
            )
            if symmetric:
                self._require_symmetric(kernel, user)
        return self.view.space.strengthen(kernel, self.strengths)

    def semidefinite_kernel(self, user: str) -> Kernel:
        kernel = self.view.kernel
        if isinstance(kernel, Precomputed):
            self._require_symmetric(kernel, user)
            if kernel.has_indefinite_block():
                raise InputError(
                    f"{self.view.collection.name}: {user} needs a positive semi-definite (PSD) "
                    "matrix. Clip its negative eigenvalues, or use facility_location."
                )
        return self.view.space.strengthen(kernel.signed(), self.strengths)

    def column(self, name: str, *, outside: float) -> Floats:
        own = self.view.collection
        holder = own if find_column(name, own.metadata) else self.metadata
        numbers = holder.numbers(name, "function")
        appended = [
            numbers[members.inside] if members.outside is None else np.full(len(members), outside)
            for members in self.view.space.appended.values()
        ]
        return np.concatenate([numbers, *appended])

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

    def _require_symmetric(self, kernel: Precomputed, user: str) -> None:
        if (pair := kernel.asymmetric_pair()) is not None:
            raise InputError(
                f"{self.view.collection.name}: {user} needs a symmetric matrix, but row {pair[0]}, "
                f"column {pair[1]} differs from its mirror. Average it with its transpose."
            )
