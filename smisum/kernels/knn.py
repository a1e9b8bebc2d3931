"""The sparse kernel that keeps only each item's nearest neighbours."""

from dataclasses import dataclass

import numpy as np

from smisum.core.arrays import Floats, Indexer, Indices, Matrix, expand
from smisum.core.device import require_memory
from smisum.core.errors import InputError
from smisum.core.points import Points
from smisum.core.settings import Count
from smisum.kernels.extended import Extended
from smisum.kernels.features import CosineSettings, DotSettings
from smisum.kernels.kernel import Kernel, SimilaritySettings
from smisum.kernels.precomputed import Precomputed
from smisum.kernels.rbf import RbfSettings

_LARGEST_EXACT, _RECALL = 75_000, 0.98


class KnnSettings(SimilaritySettings, frozen=True, tag="knn"):
    """Another similarity, kept for each item's nearest neighbours only. Suits very many picks."""

    neighbors: Count = 20
    base: CosineSettings | RbfSettings | DotSettings | None = None

    def completed(self, points: Points, *, is_local: bool) -> KnnSettings:
        assert self.base is not None
        return self.replace(base=self.base.completed(points, is_local=is_local))

    def build(self, points: Points) -> Kernel:
        assert self.base is not None
        return self.base.build(points)

    def pruned(self, kernel: Kernel) -> Kernel:
        return Knn.of(kernel, self.neighbors)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Knn(Extended):
    """The neighbour graph as a kernel. Outside items are not in it, and keep every similarity."""

    unpruned: Kernel
    neighbours: int

    @classmethod
    def of(cls, unpruned: Kernel, neighbours: int) -> Knn:
        graph = Precomputed.of(_graph(unpruned, neighbours))
        return cls(base=graph, unpruned=unpruned, neighbours=neighbours, **graph.properties())

    def renumbered(self, items: Indices, size: int) -> Kernel:
        return Knn.of(self.unpruned.renumbered(items, size), self.neighbours)

    def exact(self, rows: Indexer, items: Indexer) -> Floats:
        rows, items = expand(rows), expand(items)
        if self._are_inside(rows, items):
            return self.base.exact(rows, items)
        block, inner_rows, inner = (
            self.unpruned.exact(rows, items),
            rows < self.size,
            items < self.size,
        )
        block[np.ix_(inner_rows, inner)] = self.base.exact(rows[inner_rows], items[inner])
        return block

    def diagonal(self, items: Indices) -> Floats:
        inside = self.base.diagonal(np.minimum(items, self.size - 1))
        return np.where(items < self.size, inside, self.unpruned.diagonal(items))

    def signed(self) -> Kernel:
        raise InputError(
            "similarity: knn is not positive semi-definite, as determinants need. Use cosine or "
            "rbf, with which they take no n × n matrix either."
        )


def _graph(kernel: Kernel, neighbors: int) -> Matrix:
    from scipy import sparse

    from smisum.kernels.inverted_file import Effort, probed_nearest
    from smisum.kernels.neighbours import SPARE, decided

    size, count = kernel.size, min(neighbors, kernel.size)
    require_memory(128 * size * count, f"{count:,} neighbours of {size:,} items", "Use fewer")
    rows, effort = np.arange(size), Effort(_RECALL) if size > _LARGEST_EXACT else None
    shortlist = probed_nearest(kernel, rows, rows, min(count + SPARE, size), effort)
    items, values = decided(kernel, rows, shortlist.targets, count)
    starts = np.arange(0, items.size + 1, count)
    graph = sparse.csr_array((values.ravel(), items.ravel(), starts), shape=(size, size))
    graph.sort_indices()
    return graph.maximum(graph.T).tocsr()
