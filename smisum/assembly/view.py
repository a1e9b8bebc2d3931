"""One way of seeing the items: features, a scale and a similarity."""

import copy
from functools import cached_property

from msgspec.structs import replace

from smisum.assembly.space import Space
from smisum.collection.collection import Collection
from smisum.collection.scaling import Scale, Scaler
from smisum.compute import arrays
from smisum.compute.arrays import Floats, Indices, Matrix
from smisum.compute.points import Points
from smisum.errors import InputError
from smisum.similarity.cosine import Cosine, CosineSettings
from smisum.similarity.kernel import Kernel, SimilaritySettings
from smisum.similarity.knn import KnnSettings
from smisum.similarity.precomputed import PrecomputedSettings
from smisum.similarity.rbf import RbfSettings
from smisum.similarity.walk import relevance_weights

_FEWEST_COLUMNS_FOR_ANGLES = 16


class View:
    """Fills in the scale and the similarity from the data, and builds the kernel on first use."""

    def __init__(
        self,
        collection: Collection,
        space: Space,
        scale: Scale,
        similarity: SimilaritySettings | None,
        *,
        is_local: bool = False,
    ) -> None:
        self.collection, self.space, self.is_local = collection, space, is_local
        self.term_views: dict[object, View] = {}
        self.passed_checks: set[str] = set()
        self._relevance: Floats | None = None
        self._scaler = Scaler(collection.features)
        self.is_precomputed = isinstance(similarity, PrecomputedSettings)
        if self.is_precomputed:
            self._check_precomputed(scale)
        self.scale = self._automatic_scale() if scale == "auto" else scale
        similarity = similarity or self._automatic_similarity()
        if isinstance(similarity, KnnSettings) and similarity.base is None:
            similarity = replace(similarity, base=self._automatic_similarity())
        self.similarity = similarity.completed(self.scaled_points, is_local=is_local)

    def in_space(self, space: Space) -> "View":
        """The same view, with other outside items."""
        view = copy.copy(self)
        view.space, view.term_views, view.passed_checks = space, {}, set()
        view._relevance = None
        for name in self.__dict__:
            if isinstance(getattr(View, name, None), cached_property):
                delattr(view, name)
        if self.is_precomputed:
            view._check_precomputed(self.scale)
        return view

    @property
    def outside_sets(self) -> list[Collection]:
        return [items for members in self.space.appended.values() for items in members.outside]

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
        return Points(
            self.collection.features, self._outside_rows, self._scaler.transform(self.scale)
        )

    @cached_property
    def kernel(self) -> Kernel:
        return self.similarity.build(self.scaled_points)

    @cached_property
    def unpruned_kernel(self) -> Kernel:
        """The same as `kernel.unpruned`, without first building a graph of nearest neighbours."""
        if isinstance(self.similarity, KnnSettings) and self.similarity.base is not None:
            return self.similarity.base.build(self.scaled_points)
        return self.kernel

    def coordinates(self, items: Indices) -> Matrix:
        """Their rows as the similarity sees them: scaled, and under cosine at unit length."""
        kernel = self.unpruned_kernel
        return kernel.directions(items) if type(kernel) is Cosine else self.scaled_points[items]

    def relevance(self, breadth: float) -> Floats:
        """How much each row of the collection has to do with the query."""
        if self._relevance is None:
            query = self.space.originals("query")
            self._relevance = relevance_weights(self.unpruned_kernel, query, breadth)
        return self._relevance

    def _automatic_scale(self) -> Scale:
        # Tags, embeddings, sparse counts and similarities have no units to mix.
        features = self.collection.features
        unitless = (
            self.is_precomputed or self.collection.features_are_tags or self.collection.provenance
        )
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
