"""Each item's nearest neighbours, and the sparse kernel that keeps only those."""

from dataclasses import dataclass

import numpy as np

from smisum.core.arrays import Array, Floats, Indexer, Indices, Matrix, Singles, expand
from smisum.core.device import require_memory
from smisum.core.errors import InputError
from smisum.core.points import Points
from smisum.core.settings import Count
from smisum.core.tiles import run_all, spans
from smisum.kernels.extended import Extended
from smisum.kernels.features import CosineSettings, DotSettings
from smisum.kernels.kernel import Kernel, SimilaritySettings
from smisum.kernels.precomputed import Precomputed
from smisum.kernels.rbf import RbfSettings

_STRIP_CELLS = 1 << 22
_STRIP_ROWS = (16, 128)
# Float32 shortlists this many more than are wanted, and float64 decides.
_SPARE = 8
_GROUP = 32


class KnnSettings(SimilaritySettings, frozen=True, tag="knn"):
    """Another similarity, kept for each item's nearest neighbours only. Suits very many picks."""

    neighbors: Count = 20
    base: CosineSettings | RbfSettings | DotSettings | None = None

    def completed(self, points: Points, *, is_local: bool) -> "KnnSettings":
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
    def of(cls, unpruned: Kernel, neighbours: int) -> "Knn":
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

    size, count = kernel.size, min(neighbors, kernel.size)
    require_memory(128 * size * count, f"{count:,} neighbours of {size:,} items", "Use fewer")
    items, values = nearest(kernel, np.arange(size), None, count)
    starts = np.arange(0, items.size + 1, count)
    graph = sparse.csr_array((values.ravel(), items.ravel(), starts), shape=(size, size))
    graph.sort_indices()
    return graph.maximum(graph.T).tocsr()


def nearest(
    kernel: Kernel, rows: Indices, items: Indices | None, count: int
) -> tuple[Indices, Floats]:
    """Each row's nearest among these items or all, best first; and the similarities to them."""
    order = kernel.tiling.order
    among = order if items is None else items
    count = min(count, len(among))
    # Similar rows share neighbours, so in the tiling's order a strip's exact block is narrow.
    turns = np.argsort(np.argsort(order)[rows])
    found, values = np.empty((len(rows), count), np.intp), np.empty((len(rows), count))

    def search(span: slice) -> None:
        at = turns[span]
        tile = kernel.estimate(rows[at], among, kernel.device.scratch(len(at), len(among)))
        shortlist = np.sort(among[_highest(kernel.device.get(tile), count + _SPARE)], axis=1)
        met, places = np.unique(shortlist, return_inverse=True)
        exact = np.take_along_axis(kernel.exact(rows[at], met), places, axis=1)
        best = np.argsort(-exact, axis=1, kind="stable")[:, :count]
        found[at], values[at] = (np.take_along_axis(x, best, axis=1) for x in (shortlist, exact))

    height = int(np.clip(_STRIP_CELLS // len(among), *_STRIP_ROWS))
    run_all(search, spans(len(rows), height), inline=not kernel.device.is_host)
    return found, values


def _highest(tile: Singles, count: int) -> Indices:
    """The columns of each row's highest cells. They lie in the groups with the highest maxima."""
    height, width = tile.shape
    if (groups := width // _GROUP) <= 2 * count:
        return _top(tile, count)
    whole = groups * _GROUP
    maxima = tile[:, :whole].reshape(height, _GROUP, groups).max(axis=1)
    members = _top(maxima, count)[:, :, None] + np.arange(0, whole, groups)
    rest = np.tile(np.arange(whole, width), (height, 1))
    columns = np.hstack([members.reshape(height, -1), rest])
    return np.take_along_axis(columns, _top(np.take_along_axis(tile, columns, 1), count), 1)


def _top(cells: Array, count: int) -> Indices:
    count = min(count, cells.shape[1])
    return np.argpartition(cells, -count, axis=1)[:, -count:]
