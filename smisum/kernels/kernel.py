"""The kernel: the one interface through which every similarity is read."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from smisum.core.arrays import Array, Floats, Indexer, Indices, Mask, Matrix, Singles, row_maxima
from smisum.core.device import HOST, Device
from smisum.core.points import Points, Subset
from smisum.core.settings import Choice
from smisum.core.tiles import map_rows, spans
from smisum.kernels.tiling import Tiling

SINGLE_ROUNDING = float(np.finfo(np.float32).eps)

_ITEMS_PER_TILE = 512
_FEWEST_CELLS_TO_SCREEN = 1 << 15
_MOST_ITEMS_TO_SCREEN = 128


@dataclass
class TilingCache:
    """A kernel's tiling once it is made, shared by every weighting of that kernel."""

    tiling: Tiling | None = None


class FromProducts(Protocol):
    """A kernel as a function of the dot products of its items' coordinates."""

    def coordinates(self, items: Indexer) -> Matrix: ...

    def similarities(self, products: Array, rows: Indices, items: Indices) -> Array: ...


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Kernel(ABC):
    """The similarities s(i, a): how well item a stands for row i.

    Float32 estimates shortlist; exact float64 values decide. Items from `size` upwards are outside
    the collection, and have exact values only.
    """

    size: int
    """The number of items in the collection."""
    error: float
    """How far an estimate may be from the exact value."""
    pair_cost: int
    """Cells read to fetch one row or item, for sizing tiles."""
    peak: float = 1.0
    """No similarity within the collection is higher."""
    is_symmetric: bool = True
    """Whether s(i, a) = s(a, i) is known to hold."""
    is_semidefinite: bool = True
    """Whether `signed()` is positive semi-definite on outside items too."""
    least_pivot: float = 1e-10
    """A Cholesky pivot below this share of its diagonal entry is rounding, and stands for zero."""
    device: Device = HOST
    """Where estimates are made and returned."""
    expects_many_passes: bool = False
    """Whether storing the estimates will pay from the start."""
    row_weights: Floats | None = None
    cache: TilingCache = field(default_factory=TilingCache)

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the fields, and none of the caches."""
        own = {each.name: getattr(self, each.name) for each in fields(self)}
        return own | {"cache": TilingCache()}

    @cached_property
    def weights(self) -> Floats:
        """How much each row counts in a sum over the collection."""
        return np.ones(self.size) if self.row_weights is None else self.row_weights

    @property
    def entries(self) -> Matrix | None:
        """The kernel itself, by rows, if it is sparse."""
        return None

    @property
    def inner(self) -> Kernel:
        """The plainest kernel that has the same similarities within the collection."""
        return self

    @property
    def from_products(self) -> FromProducts | None:
        """That form of it within the collection, if it is dense and float32 can estimate it."""
        return None if self.inner is self else self.inner.from_products

    def weighted(self, weights: Floats) -> Self:
        return replace(self, row_weights=weights)

    def restricted(self, subset: Subset) -> Kernel:
        weights = self.weights[subset.rows] * subset.weights
        return self.renumbered(subset.items, subset.size).weighted(weights)

    def properties(self, **changes: Any) -> dict[str, Any]:
        """The fields that a kernel which wraps this one takes over."""
        names = (each.name for each in fields(Kernel) if each.name not in ("row_weights", "cache"))
        return {name: getattr(self, name) for name in names} | changes

    @abstractmethod
    def exact(self, rows: Indexer, items: Indexer) -> Floats:
        """A new rows × items block of similarities, in float64."""

    @abstractmethod
    def estimate(self, rows: Indexer, items: Indexer, out: Singles | None = None) -> Singles:
        """The rows × items block in float32, perhaps in `out`. A negative value stands for 0."""

    @abstractmethod
    def diagonal(self, items: Indices) -> Floats:
        """s(a, a), free of rounding so that it never breaks a tie."""

    def is_blank(self) -> Mask:
        """For each row, whether it is a zero vector, which is not even like itself."""
        return np.zeros(self.size, dtype=bool)

    @property
    def feature_count(self) -> int | None:
        """The number of features, if `signed()` is the product of scaled feature rows."""
        return None

    def directions(self, items: Indexer) -> Matrix:
        """Those rows at unit length, for a kernel that has a `feature_count`."""
        raise NotImplementedError

    def normalized(self, items: Indices) -> Matrix | None:
        """The items' rows at unit length, if their lengths play no part."""
        return None

    def distances(self, similarities: Array) -> Array:
        """The distances that these stand for, up to a factor. Rounding never makes one zero."""
        return np.asarray(np.sqrt((self.peak - similarities).clip(1e-6 * self.peak + 1e-30)))

    def signed(self) -> Kernel:
        """The kernel with its negative entries kept, as determinants need it."""
        return self

    @property
    def tiling(self) -> Tiling:
        if self.cache.tiling is None:
            self.cache.tiling = self._make_tiling()
        return self.cache.tiling

    @property
    def is_tiled(self) -> bool:
        return self.cache.tiling is not None

    @property
    def should_store(self) -> bool:
        """Whether the next whole pass should keep its estimates."""
        return self.tiling.should_store(self.pair_cost, at_once=self.expects_many_passes)

    def _make_tiling(self) -> Tiling:
        return Tiling(self.size, None, self.device)

    @abstractmethod
    def renumbered(self, items: Indices, size: int) -> Kernel:
        """An unweighted kernel whose item t is `items[t]`. The first `size` are its collection."""

    def rows_above(self, rows: Indices, items: Indices, levels: Floats) -> Indices:
        """The rows at which one of the items may be more similar than the row's level."""
        few = len(rows) * self.pair_cost < _FEWEST_CELLS_TO_SCREEN
        # Without a search over the whole collection, there is nothing to screen with.
        if (
            few
            or len(items) > _MOST_ITEMS_TO_SCREEN
            or items.max() >= self.size
            or not self.is_tiled
        ):
            return rows
        tiling = self.tiling
        blocks = sorted(set(tiling.block_of[items].tolist()))
        nearest = (
            tiling.maxima[blocks[0]] if len(blocks) == 1 else tiling.maxima[blocks].max(axis=0)
        )
        is_near = nearest + np.float32(2 * self.error) > levels
        rows = np.compress(is_near.take(rows), rows)
        best = map_rows(
            lambda span: row_maxima(self.device.get(self.estimate(rows[span], items))),
            len(rows),
            max(len(items), self.pair_cost // 2),
        )
        above: Indices = rows[best > levels[rows] - self.error]
        return above

    def maxima(self, rows: Indices, items: Indices) -> Floats:
        """Each row's similarity to its best item; zero with no items."""
        return self._fold(np.maximum, lambda block, _: row_maxima(block), rows, items)

    def totals(self, rows: Indices, items: Indices, weights: Floats | None = None) -> Floats:
        """Each row's summed similarity to the items, which may be weighted."""
        factors = np.ones(len(items)) if weights is None else weights
        return self._fold(np.add, lambda block, part: block @ factors[part], rows, items)

    def rough_totals(self, items: Indices) -> Floats:
        """`totals` for every row, to within `error` for each item."""
        if len(items) != 1 or items[0] >= self.size or not self.is_tiled:
            return self.totals(np.arange(self.size), items)
        column = self.device.get(self.estimate(self.tiling.order, items))[:, 0]
        totals = np.empty(self.size)
        totals[self.tiling.order] = column.clip(0, np.inf)
        return totals

    def rough_energies(self, items: Indices, coefficients: Floats) -> Floats | None:
        """Each row's ‖coefficients · s(items, row)‖², if that costs far less than the block.

        The combinations must be orthonormal or shorter. Each is then right to within `error`.
        """
        return None

    def closeness(self, rows: Indices) -> Floats:
        """For every item of the collection, its highest similarity to one of the rows."""
        if self.is_symmetric or not len(rows):
            return self.maxima(np.arange(self.size), rows)
        return map_rows(lambda span: self.exact(rows, span).max(axis=0), self.size, len(rows))

    def _fold(
        self,
        combine: np.ufunc,
        reduce: Callable[[Floats, slice], Array],
        rows: Indices,
        items: Indices,
    ) -> Floats:
        def fold(span: slice) -> Array:
            folded = np.zeros(span.stop - span.start)
            for part in spans(len(items), _ITEMS_PER_TILE):
                combine(folded, reduce(self.exact(rows[span], items[part]), part), out=folded)
            return folded

        if not len(items):
            return np.zeros(len(rows))
        if len(items) == 1 and (column := self._column(items, rows)) is not None:
            return np.asarray(combine(0, reduce(column[:, None], slice(None))))
        if (
            len(rows) == 1
            and self.is_symmetric
            and (column := self._column(rows, items)) is not None
        ):
            return np.asarray(combine(0, reduce(column[None], slice(None))))
        return map_rows(fold, len(rows), max(self.pair_cost, min(len(items), _ITEMS_PER_TILE)))

    @cached_property
    def _last_column(self) -> dict[int, Floats]:
        return {}

    def _column(self, item: Indices, rows: Indices) -> Floats | None:
        """One item's similarities to these rows, if its whole column is at hand or worth making.

        Several states ask about one item in turn, and a whole column needs no gathering.
        """
        if rows.max(initial=0) >= self.size:
            return None
        if (column := self._last_column.get(int(item[0]))) is None:
            if 2 * len(rows) < self.size:
                return None
            column = map_rows(lambda span: self.exact(span, item)[:, 0], self.size, self.pair_cost)
            self._last_column.clear()
            self._last_column[int(item[0])] = column
        return column[rows]


class SimilaritySettings(Choice, frozen=True):
    """A similarity's parameters. Its tag is its name in a spec, and its docstring is its help."""

    def completed(self, points: Points, *, is_local: bool) -> SimilaritySettings:
        """These settings with the data's defaults. `is_local` asks for a neighbour's scale."""
        return self

    def build(self, points: Points) -> Kernel:
        """The kernel with every pair's similarity."""
        raise NotImplementedError

    def pruned(self, kernel: Kernel) -> Kernel:
        """A kernel from `build`, with only the pairs that functions are to see."""
        return kernel


@dataclass(frozen=True)
class Similarity:
    """Settings applied to points. Its kernels are built on first use, as many runs need none."""

    settings: SimilaritySettings
    points: Points
    expects_many_passes: bool = False

    @cached_property
    def unpruned(self) -> Kernel:
        """The kernel with every pair's similarity, by which summaries are judged."""
        kernel = self.settings.build(self.points)
        return replace(kernel, expects_many_passes=True) if self.expects_many_passes else kernel

    @cached_property
    def kernel(self) -> Kernel:
        """The kernel that functions see."""
        return self.settings.pruned(self.unpruned)

    def coordinates(self, items: Indices) -> Matrix:
        """The items' rows as it sees them: under cosine, at unit length."""
        rows = self.unpruned.normalized(items)
        return self.points[items] if rows is None else rows


def dot_product_error(width: int) -> float:
    """A bound on float32 rounding in a dot product of unit vectors, as a random walk."""
    return SINGLE_ROUNDING * (4 + float(np.sqrt(width)))
