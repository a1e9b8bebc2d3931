"""Which of a view's items are copies of each other, or reach a similarity."""

import numpy as np

from smisum.core.arrays import Array, stored_entries
from smisum.core.points import first_rejected, row_keys
from smisum.data.collection import Collection
from smisum.kernels.features import Cosine, FeatureKernel
from smisum.kernels.relations import Relation
from smisum.kernels.thresholds import reaching, within
from smisum.tasks.view import View


def relation_of(view: View, threshold: float | None) -> Relation:
    """That of reaching a similarity, or with none, of being copies. Outside items come last."""
    extent, collection = len(view.space.original_of), view.collection
    if threshold is None and collection.medium is not None:
        others = [items.medium for items in view.outside]
        if all(others) and (relation := collection.medium.copies(*others)) is not None:
            return relation
    if threshold is None and collection.categories is not None:
        from smisum.kernels.record_copies import record_keys

        cells = np.concatenate([x.features for x in (collection, *view.outside)], dtype=float)
        return Relation(record_keys(cells))
    kernel = view.similarity.unpruned
    kernel = kernel.renumbered(np.arange(extent), extent) if extent > kernel.size else kernel
    if threshold is not None:
        return reaching(kernel, threshold)
    keys = row_keys(view.similarity.points, None)
    if not isinstance(kernel, FeatureKernel):
        return Relation(keys)
    if kernel.points.is_sparse and not (isinstance(kernel, Cosine) and kernel.is_metric):
        return Relation(keys)
    from smisum.kernels.copies import copy_radius

    return within(kernel, keys, copy_radius(kernel.points, kernel.coordinates))


def has_common_equals(collection: Collection) -> bool:
    """Whether its features are tags or categories, in which different items are often equal."""

    def is_bit(values: Array) -> Array:
        return np.asarray((values == 0) | (values == 1) | np.isnan(values))

    features, categories = collection.features, collection.categories
    if collection.medium is not None:
        return False
    if categories is not None:
        return bool(is_bit(features[:, [values is None for values in categories]]).all())
    return bool(is_bit(stored_entries(features[:1])).all()) and not first_rejected(features, is_bit)
