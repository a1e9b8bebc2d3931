"""The pairs of items that reach a similarity, or lie within a distance.

Cheap bounds rule out nearly all pairs, and float64 decides the others.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smisum.core.arrays import Array, Floats, Indices, Matrix, Randomness, Singles, squared_norms
from smisum.core.points import row_keys
from smisum.core.tiles import map_rows, run_all, scratch, spans
from smisum.kernels.features import Cosine, FeatureKernel
from smisum.kernels.kernel import Kernel
from smisum.kernels.rbf import Rbf
from smisum.kernels.relations import Pairs, Relation, Search, Tile, every_tile

MOST_EXACT = 75_000
"""Among more items, a search may miss one pair in a hundred."""

_ROUNDING, _SINGLE_MARGIN, _LARGEST_SINGLE = 1e-12, 2e-5, 1e15
_SAMPLE, _AXES = 768, (8, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384)
_BLOCK, _TILE_WIDTH, _BOX_AXES = 384, 1024, 6
# A product by itself costs as much as this many in a tile.
_LONE_COST = 1000
_MOST_CELLS_FOR_EACH_ROW, _TRIAL_PAIRS, _RECALL = 10_000, 2000, 0.995
_MOST_CANDIDATES = 500_000


def reaching(kernel: Kernel, threshold: float) -> Relation:
    """The relation of having at least this similarity, in either direction."""
    everything, least = np.arange(kernel.size), threshold * (1 - _ROUNDING)
    if not isinstance(kernel, FeatureKernel):
        return _ByEstimates(everything, kernel, least)
    # A row that is not like itself, such as a zero vector, is not like its equals either.
    hashes = np.where(kernel.diagonal(everything) < least, np.nan, row_keys(kernel.points, None))
    keys = np.unique(hashes, return_inverse=True, equal_nan=False)[1]
    if (
        not kernel.is_metric
        or threshold > 1
        or (kernel.points.is_sparse and isinstance(kernel, Rbf))
    ):
        return _ByEstimates(keys, kernel, least)
    square = -2 * np.log(least) if isinstance(kernel, Rbf) else 2 - 2 * least
    return within(kernel, keys, float(np.sqrt(square)))


def within(kernel: FeatureKernel, keys: Array, radius: float) -> Relation:
    """The relation of lying within a distance, in a kernel's coordinates."""
    if not kernel.points.is_sparse:
        return _Near(keys, kernel.coordinates, kernel.is_blank(), radius)
    assert isinstance(kernel, Cosine)
    return _SharingPrefixes(keys, kernel.coordinates(slice(0, kernel.size)), 1 - radius**2 / 2)


@dataclass(frozen=True, eq=False)
class _ByEstimates(Relation):
    """For any kernel, by all its pairs."""

    kernel: Kernel
    least: float

    def search(self, rows: Indices, items: Indices | None) -> Search:
        return Search(every_tile(rows, items), self._find)

    def _find(self, rows: Indices, items: Indices) -> Pairs:
        found = [self._one_way(rows, items)]
        if not self.kernel.is_symmetric:
            back = self._one_way(items, rows)
            found.append(back._replace(rows=back.items, items=back.rows))
        return Pairs.joined(found)

    def _one_way(self, rows: Indices, items: Indices) -> Pairs:
        kernel = self.kernel
        is_near = kernel.device.get(kernel.estimate(rows, items)) >= self.least - kernel.error
        if not is_near.any():
            return Pairs.joined([])
        rows, items = rows[is_near.any(axis=1)], items[is_near.any(axis=0)]
        at = np.nonzero((exact := kernel.exact(rows, items)) >= self.least)
        return Pairs(rows[at[0]], items[at[1]], exact[at])


@dataclass(frozen=True, eq=False)
class _SharingPrefixes(Relation):
    """For sparse rows of unit length, by prefix filtering (Bayardo, Ma and Srikant, 2007).

    A row's commonest columns cannot reach the threshold alone, so a pair shares one of the others.
    """

    units: Matrix
    least: float

    @cached_property
    def _prefixes(self) -> Matrix:
        units = self.units
        uses = np.bincount(units.indices, minlength=units.shape[1])
        ranks = np.argsort(np.argsort(-uses, kind="stable")).astype(units.indices.dtype)
        rows = type(units)((units.data**2, ranks[units.indices], units.indptr.copy()), units.shape)
        rows.sort_indices()
        totals = np.append(0, rows.data.cumsum())
        reached = totals[1:] - np.repeat(totals[rows.indptr[:-1]], np.diff(rows.indptr))
        rows.data = (reached >= self.least**2 - 1e-6).astype(np.float32)
        rows.eliminate_zeros()
        return rows

    def search(self, rows: Indices, items: Indices | None) -> Search:
        others = rows if items is None else items
        holders = self._prefixes[others].T.tocsr()
        work = (self._prefixes[rows] @ np.diff(holders.indptr) + 1.0).cumsum() // _MOST_CANDIDATES

        def find(these: Indices, _: Indices) -> Pairs:
            met = (self._prefixes[these] @ holders).tocoo()
            first, second = these[met.row], others[met.col]
            if items is None:
                first, second = first[first < second], second[first < second]
            products = (self.units[first] * self.units[second]).sum(axis=1)
            return Pairs(first, second, products).at(products >= self.least)

        return Search(
            [(x, others) for x in np.split(rows, np.flatnonzero(np.diff(work)) + 1)], find
        )


@dataclass(frozen=True, eq=False)
class _Near(Relation):
    """For dense rows, by their first principal components and the length of the rest.

    Rows are no farther apart in those than they really are.
    """

    coordinates: Callable[[Indices], Floats]
    is_blank: Array
    radius: float

    @cached_property
    def _reduced(self) -> tuple[Singles, float]:
        """The rows in those coordinates, at a usual length of 1; and the radius there."""
        everything = np.arange(len(self.keys))
        sample = self.coordinates(Randomness(0).sample(everything, _SAMPLE))
        sample = sample - (centre := np.median(sample, axis=0))
        unit = float(np.sqrt(np.median(squared_norms(sample)))) or self.radius or 1.0
        axes = _cheapest_axes(sample, self.radius)

        def reduced(span: slice) -> Array:
            rows = self.coordinates(everything[span]) - centre
            first = rows @ axes
            rest = np.sqrt((squared_norms(rows) - squared_norms(first)).clip(0))
            both = np.column_stack([first, rest]) / unit
            return np.asarray(both.clip(-_LARGEST_SINGLE, _LARGEST_SINGLE), np.float32)

        return map_rows(reduced, len(everything), 2 * len(centre)), self.radius / unit

    @cached_property
    def _sides(self) -> tuple[Singles, Singles]:
        """Two forms of the rows, whose product is below zero only beyond the radius."""
        rows, radius = self._reduced
        halves, ones = (1 - _SINGLE_MARGIN) / 2 * squared_norms(rows), np.ones(len(rows), "f4")
        reach = (1 + _SINGLE_MARGIN) * radius**2 / 2
        return np.column_stack([rows, ones, -halves]), np.column_stack([rows, reach - halves, ones])

    def search(self, rows: Indices, items: Indices | None) -> Search:
        rows = rows[~self.is_blank[rows]]
        others = rows if items is None else items[~self.is_blank[items]]
        if not len(rows) or not len(others):
            return super().search(rows, items)
        lists = self._by_boxes(rows, others, is_mirrored=items is None)
        if lists is None:
            lists = self._by_cells(rows, others)
        tiles = [
            (these[span], those[part])
            for these, those in lists
            if len(these) and len(those)
            for span in spans(len(these), _BLOCK)
            for part in spans(len(those), _TILE_WIDTH)
        ]
        return Search(tiles, self._find)

    def _by_boxes(self, rows: Indices, items: Indices, *, is_mirrored: bool) -> list[Tile] | None:
        """Blocks of rows, with the items near their bounding boxes. None if those are too many."""
        points, radius = self._reduced
        points = np.ascontiguousarray(points[:, :_BOX_AXES])
        blocks = [*_halved(points, rows)]
        others = blocks if is_mirrored else [*_halved(points, items)]
        boxes = np.array([[points[x].min(axis=0), points[x].max(axis=0)] for x in others])

        def listed(number: int) -> Tile:
            own, start = points[blocks[number]], number if is_mirrored else 0
            reach = (1 + _SINGLE_MARGIN) * radius + _SINGLE_MARGIN * abs(own).max()

            def is_near(low: Array, high: Array) -> Array:
                above, below = low - own.max(axis=0), own.min(axis=0) - high
                gaps = np.maximum(above, below).clip(min=0)
                return np.asarray(squared_norms(gaps) <= reach**2)

            near = start + np.flatnonzero(is_near(boxes[start:, 0], boxes[start:, 1]))
            met = np.concatenate([items[:0], *(others[at] for at in near)])
            return blocks[number], met[is_near(*[points.take(met, 0)] * 2)]

        if min(len(rows), len(items)) > MOST_EXACT:
            some = run_all(listed, range(0, len(blocks), len(blocks) // 16))
            if np.mean([len(met) for _, met in some]) > _MOST_CELLS_FOR_EACH_ROW:
                return None
        return run_all(listed, range(len(blocks)))

    def _by_cells(self, rows: Indices, items: Indices) -> list[Tile]:
        """The cells of an inverted file, in which even pairs at the full radius nearly all meet."""
        from smisum.kernels.inverted_file import cell_lists

        (points, radius), randomness = self._reduced, Randomness(0)
        starts, goals = (points[randomness.sample(x, _TRIAL_PAIRS)] for x in (rows, items))
        steps = goals - starts
        steps *= (radius / np.sqrt(squared_norms(steps)).clip(radius + 1e-30))[:, None]
        lists = cell_lists(points[rows], points[items], (starts, starts + steps), _RECALL)
        return [(rows[these], items[those]) for these, those in lists]

    def _find(self, rows: Indices, items: Indices) -> Pairs:
        left, right = self._sides
        tile = np.matmul(left.take(rows, 0), right.take(items, 0).T, scratch(len(rows), len(items)))
        first, second = np.divmod(np.flatnonzero(tile >= 0), len(items))
        first, second = rows[first], items[second]
        first, second = first[first != second], second[first != second]
        if not len(first):
            return Pairs.joined([])
        squares = self._squared_distances(first, second)
        return Pairs(first, second, -squares).at(squares <= self.radius**2)

    def _squared_distances(self, first: Indices, second: Indices) -> Floats:
        (rows, at), (items, to) = (np.unique(x, return_inverse=True) for x in (first, second))
        left, right = self.coordinates(rows), self.coordinates(items)
        squares, doubted = np.empty(len(first)), np.arange(len(first))
        if len(first) > len(rows) + len(items):
            left, right = left - left[0], right - left[0]
            sizes = squared_norms(left)[at] + squared_norms(right)[to]
            squares = sizes - 2 * (left @ right.T)[at, to]
            doubted = np.flatnonzero(abs(squares - self.radius**2) < _ROUNDING * sizes)
        for span in spans(len(doubted), _TILE_WIDTH):
            squares[doubted[span]] = squared_norms(
                left[at[doubted[span]]] - right[to[doubted[span]]]
            )
        return squares


def _cheapest_axes(sample: Floats, radius: float) -> Floats:
    """As many principal axes as make the search cheapest. More cost more, and rule out more."""
    size, width = sample.shape
    if width <= size:
        axes = np.linalg.eigh(sample.T @ sample)[1][:, ::-1]
    else:
        mixes = np.linalg.eigh(sample @ sample.T)[1][:, ::-1]
        axes = np.linalg.qr(sample.T @ mixes)[0]
    first, lengths, costs = sample @ axes, squared_norms(sample), dict[int, float]()
    for count in sorted({min(count, axes.shape[1]) for count in _AXES}):
        if count > min(costs.values(), default=np.inf):
            break
        rest = np.sqrt((lengths - squared_norms(first[:, :count])).clip(0))
        rows = np.column_stack([first[:, :count], rest])
        passed = np.count_nonzero(lengths[:, None] + lengths - 2 * rows @ rows.T <= radius**2)
        costs[count] = count + _LONE_COST * width * max(0, passed - size) / size**2
    return np.ascontiguousarray(axes[:, : min(costs, key=costs.__getitem__)])


def _halved(points: Singles, items: Indices) -> Iterator[Indices]:
    """The leaves of a k-d tree."""
    if len(items) <= _BLOCK:
        yield items
        return
    own = points.take(items, 0)
    order = np.argpartition(own[:, own[:: len(own) // 128].std(axis=0).argmax()], len(own) // 2)
    for half in np.split(order, [len(own) // 2]):
        yield from _halved(points, items[half])
