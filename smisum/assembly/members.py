"""The items that a set in the spec stands for."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from smisum.collection.collection import Collection
from smisum.compute import arrays
from smisum.compute.arrays import Indices, Matrix, as_indices


@dataclass(frozen=True)
class Members:
    """Rows of the collection, and then items from outside it."""

    inside: Indices = field(default_factory=as_indices)
    outside: tuple[Collection, ...] = ()

    @classmethod
    def union(cls, parts: Iterable["Members"]) -> "Members":
        """Without repeats, in the order first met."""
        parts = list(parts)
        inside = np.concatenate([as_indices(), *(part.inside for part in parts)])
        outside = {items.source or id(items): items for part in parts for items in part.outside}
        return cls(arrays.distinct(inside), tuple(outside.values()))

    def __len__(self) -> int:
        return len(self.inside) + sum(map(len, self.outside))

    def features(self, collection: Collection) -> Matrix:
        inside = collection.features[self.inside]
        return arrays.stack([inside, *(items.features for items in self.outside)])
