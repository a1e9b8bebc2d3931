"""Views: the features, scale and similarity through which a function sees the items."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from smisum.core import arrays
from smisum.core.arrays import Array, Floats, Indexer, Matrix
from smisum.core.errors import InputError
from smisum.core.points import Features, Points, Records, Transform
from smisum.core.tiles import map_rows
from smisum.data.collection import Collection
from smisum.data.columns import MIXED_UNITS_RATIO, Columns
from smisum.functions.ground import IndexSpace, Ngrams
from smisum.kernels.features import CosineSettings
from smisum.kernels.kernel import Similarity, SimilaritySettings
from smisum.kernels.knn import KnnSettings
from smisum.kernels.precomputed import DistancesSettings, PrecomputedSettings
from smisum.kernels.rbf import RbfSettings
from smisum.spec.terms import Scale
from smisum.tasks.sets import Members

FEWEST_COLUMNS_FOR_ANGLES = 16


class _Scaler:
    """Centres and standardizes rows with the collection's statistics."""

    def __init__(self, features: Matrix) -> None:
        self._features = features

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        # Sums of differences from one row keep their precision far from the origin, and are
        # exactly zero for a constant column.
        size, width = self._features.shape
        origin = arrays.dense(self._features[:1])[0].astype(np.float64)

        def sums(span: slice) -> Array:
            shifted = arrays.dense(self._features[span]) - origin
            return np.array([[shifted.sum(axis=0), np.einsum("ij,ij->j", shifted, shifted)]])

        mean, mean_square = map_rows(sums, size, width).sum(axis=0) / size
        return origin + mean, np.sqrt(np.maximum(mean_square - mean**2, 0))

    def has_mixed_units(self) -> bool:
        """Whether one column's spread dwarfs the lower median's, as income's does age's."""
        _, spreads = self._moments
        varying = np.sort(spreads[spreads > 0])
        if not len(varying):
            return False
        return bool(varying[-1] > MIXED_UNITS_RATIO * varying[(len(varying) - 1) // 2])

    def transform(self, scale: Scale) -> Transform | None:
        if scale not in ("center", "standard"):
            return None
        means, spreads = self._moments
        units = np.where(spreads > 0, spreads, 1) if scale == "standard" else np.ones(len(means))
        return partial(_rescaled, means, units)


def _rescaled(means: Floats, units: Floats, rows: Matrix) -> Array:
    centred: Array = arrays.dense(rows) - means
    centred /= units
    return centred


@dataclass(frozen=True, kw_only=True)
class View:
    """A collection's features under one scale and one similarity, with some sets of items."""

    collection: Collection
    scale: Scale
    scaled: Callable[[Matrix | None], Points]
    """The collection's rows under the scale, followed by any outside rows."""
    settings: SimilaritySettings
    is_local: bool
    """Whether a default bandwidth is that of near neighbours, as clustering needs."""
    sets: Mapping[str, Members] = field(default_factory=dict)
    copied: Container[str] = ()
    """The sets whose rows take part as outside copies, so that they can have a strength.

    A query item can then be picked at its ordinary similarity while the query is strengthened.
    """
    expects_many_passes: bool = False

    @classmethod
    def of(
        cls,
        collection: Collection,
        scale: Scale,
        similarity: SimilaritySettings | None,
        *,
        is_local: bool = False,
    ) -> View:
        """A view with no sets, whose scale and similarity are filled in from the data."""
        scaler = _Scaler(collection.features)
        if isinstance(similarity, PrecomputedSettings):
            _require_plain_square(collection, scale, similarity)
            scale = "none"
        elif collection.categories is not None and scale == "auto":
            scale = "rank"
        elif scale == "auto":
            scale = "standard" if _has_units(collection) and scaler.has_mixed_units() else "none"
        is_narrow = collection.features.shape[1] < FEWEST_COLUMNS_FOR_ANGLES
        default = RbfSettings() if is_narrow or scale in ("standard", "rank") else CosineSettings()
        if isinstance(similarity, KnnSettings) and similarity.base is None:
            similarity = similarity.replace(base=default)
        if scale == "rank" or collection.categories is not None:
            scaled = _as_records(collection, scale)
        else:
            scaled = partial(Points, collection.features, transform=scaler.transform(scale))
        return cls(
            collection=collection,
            scale=scale,
            scaled=scaled,
            settings=(similarity or default).completed(scaled(None), is_local=is_local),
            is_local=is_local,
        )

    def with_sets(self, sets: Mapping[str, Members], copied: Container[str] = ()) -> View:
        view = replace(self, sets=sets, copied=copied, expects_many_passes=False)
        if view.is_precomputed and view.outside:
            raise InputError(
                f"similarity: {self.settings.name} has no similarities for {view.outside[0].name}. "
                "Add those items to the matrix, and name them by indices or ids."
            )
        return view

    @property
    def is_precomputed(self) -> bool:
        return isinstance(self.settings, PrecomputedSettings)

    @property
    def outside(self) -> list[Collection]:
        """The sets' items from outside the collection."""
        return [items for members in self.sets.values() for items in members.outside]

    @cached_property
    def space(self) -> IndexSpace:
        size = extent = len(self.collection)
        sets, originals = {}, [np.arange(size)]
        for key, members in self.sets.items():
            added = self._appended.get(key, Members())
            places = np.arange(extent, extent := extent + len(added))
            sets[key] = places if key in self.copied else np.append(members.inside, places)
            originals += [added.inside, places[len(added.inside) :]]
        counts = {key: len(members) for key, members in self._appended.items()}
        return IndexSpace(size, sets, counts, np.concatenate(originals))

    @cached_property
    def points(self) -> Points:
        """The features, unscaled. A category has a column for each value."""
        if (categories := self.collection.categories) is None:
            return Points(self.collection.features, self._outside_rows)
        from smisum.data.indicators import Indicators

        return Points(self.collection.features, self._outside_rows, Indicators(categories))

    @property
    def named_features(self) -> list[Features]:
        """The same by their files: the collection's, and then each outside set's."""
        files, categories = (self.collection, *self.outside), self.collection.categories
        if categories is None:
            return [items.named_features for items in files]
        from smisum.data.indicators import NamedIndicators

        return [NamedIndicators(items, categories) for items in files]

    @cached_property
    def records(self) -> Records | None:
        """The features as records, if each column means something by itself."""
        collection = self.collection
        is_narrow = collection.features.shape[1] < FEWEST_COLUMNS_FOR_ANGLES
        is_table = collection.kind == "records" or is_narrow or self.scale in ("standard", "rank")
        if self.is_precomputed or not (is_table and _has_units(collection)):
            return None
        return Records(Points(collection.features, self._outside_rows), _value_counts(collection))

    def ngrams(self) -> Ngrams:
        parts: list[tuple[Collection, Indexer]] = [(self.collection, slice(None))]
        for members in self._appended.values():
            parts += [
                (self.collection, members.inside),
                *((x, slice(None)) for x in members.outside),
            ]
        if bare := [items.name for items, _ in parts if items.passages is None]:
            raise InputError(
                f"function: {bare[0]} has no text. Give text, or use another function."
            )
        own, *others = (x.passages.at(rows) for x, rows in parts if x.passages)
        return own.ngrams(others)

    @cached_property
    def similarity(self) -> Similarity:
        outside = None if self.is_precomputed else self._outside_rows
        return Similarity(self.settings, self.scaled(outside), self.expects_many_passes)

    @cached_property
    def known_relevances(self) -> dict[float, Floats]:
        """The cache of `GroundSet.relevance`, for every function that is built on this view."""
        return {}

    def recorded_columns(self, asked: Columns) -> Columns:
        """The columns that were used, as a result records them."""
        collection = self.collection
        features = collection.feature_columns if collection.has_header else asked.features
        features = [] if collection.features_are_tags else features
        text = (collection.feature_columns or [])[0] if collection.kind == "text" else None
        return asked.replace(
            kind=collection.kind or asked.kind,
            text=text,
            id=asked.id or collection.id_column,
            tags=collection.tags_column,
            # The columns of a similarity matrix are items, and some of them may be private.
            features=None if self.is_precomputed or text else features,
        )

    @cached_property
    def _appended(self) -> dict[str, Members]:
        """The items that each set adds after the collection's rows."""
        added = {
            key: members if key in self.copied else Members(outside=members.outside)
            for key, members in self.sets.items()
        }
        return {key: members for key, members in added.items() if len(members)}

    @cached_property
    def _outside_rows(self) -> Matrix | None:
        blocks = [members.features(self.collection) for members in self._appended.values()]
        return arrays.stack(blocks) if blocks else None


def _has_units(collection: Collection) -> bool:
    """Tags, embeddings and sparse counts have no units to mix."""
    is_sparse = arrays.is_sparse(collection.features)
    return not (collection.features_are_tags or collection.provenance or is_sparse)


def _value_counts(collection: Collection) -> list[int | None]:
    categories = collection.categories or [None] * collection.features.shape[1]
    return [None if values is None else len(values) for values in categories]


def _as_records(collection: Collection, scale: Scale) -> Callable[[Matrix | None], Points]:
    from smisum.kernels.records import RecordScale

    if arrays.is_sparse(collection.features):
        raise InputError(
            f"scale: rank needs dense numbers, and {collection.name} is sparse. Remove the key."
        )
    return RecordScale(collection.features, _value_counts(collection), scale).points


def _require_plain_square(
    collection: Collection, scale: Scale, settings: PrecomputedSettings
) -> None:
    from smisum.data.distances import refuse_distances, require_distances

    check = require_distances if isinstance(settings, DistancesSettings) else refuse_distances
    check(collection)
    rows, columns = collection.features.shape
    if rows != columns:
        raise InputError(
            f"similarity: {settings.name} needs a square matrix, and {collection.name} is "
            f"{rows:,} × {columns:,}. Use cosine or rbf for features."
        )
    if scale not in ("auto", "none"):
        raise InputError("scale: a precomputed similarity cannot be scaled. Remove the key.")
