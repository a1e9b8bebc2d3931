"""Approximate nearest neighbours, by an inverted file.

k-means cuts the space into cells. A row belongs to one, and meets only the items that are listed
there, which are those that have it among their nearest cells. A few rows, searched exactly, show in
how many cells an item must be listed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import isqrt
from typing import NamedTuple

import numpy as np

from smisum.core import arrays
from smisum.core.arrays import Array, Indices, Matrix, Randomness, Singles
from smisum.core.tiles import Progress, map_rows, no_progress, scratch, spans
from smisum.kernels.features import FeatureKernel
from smisum.kernels.kernel import Kernel
from smisum.kernels.neighbours import (
    MOST_IN_ORDER,
    Neighbours,
    Tiles,
    best_in,
    clipped,
    nearest,
    tiles_of,
)

_CELL_ROWS, _CELL_ITEMS = 150, 250
_FEWEST_ROWS, _FEWEST_ITEMS, _FEWEST_CELLS = 2000, 1200, 12
_TRAINING_ITEMS, _TRAINING_ROUNDS = 20, 3
_TRIAL_ROWS, _TRIAL_PAIRS = 128, 2000
_LEAST_ITEMS_PER_NEIGHBOUR = 10
_MOST_ENTRIES = 20_000_000


class Effort(NamedTuple):
    """How hard to search."""

    recall: float
    """The share of the true neighbours to find."""
    most: int | None = None
    """The most items for a row to meet, on average, whatever the recall."""


_FOR_CELLS = Effort(0.9, 600)


def can_probe(kernel: Kernel) -> bool:
    """Whether finding a kernel's neighbours takes much less than all its pairs."""
    inner = kernel.inner
    return kernel.entries is not None or (isinstance(inner, FeatureKernel) and inner.is_metric)


def probed_nearest(
    kernel: Kernel,
    rows: Indices,
    items: Indices,
    count: int,
    effort: Effort | None,
    progress: Progress = no_progress,
) -> Neighbours:
    """Each row's nearest in float32; exactly with no `effort`, or if that is about as fast."""
    inner = kernel.inner
    if effort is None or not isinstance(inner, FeatureKernel) or not inner.is_metric:
        return nearest(kernel, rows, items, count)
    position_of = np.full(kernel.size, -1)
    position_of[items] = np.arange(len(items))
    search = _Search(
        rows=_Vectors(len(rows), lambda at: inner.rough_coordinates(rows[at])),
        items=_Vectors(len(items), lambda at: inner.rough_coordinates(items[at])),
        as_items=position_of[rows],
        tiles=tiles_of(kernel, rows, items),
        is_spherical=inner.normalized(rows[:1]) is not None,
    )
    return clipped(search.run(count, effort, progress))


def cell_lists(
    rows: Singles, items: Singles, trial: tuple[Singles, Singles], recall: float
) -> list[tuple[Indices, Indices]]:
    """Each cell's rows and items, so that this share of the `trial` pairs of points would meet."""
    search, tried = (
        _among(y, _Vectors.of(x), is_spherical=False) for x, y in ((rows, items), trial)
    )
    # So few centres are searched exactly.
    centres = search._trained(min(_FEWEST_ITEMS - 1, len(items) // _CELL_ITEMS))
    pairs = np.arange(len(trial[0]))
    probes = tried._probes(centres, (pairs, pairs), recall)
    if probes > max(MOST_IN_ORDER, min(len(centres) / 2, 5 * _MOST_ENTRIES / len(items))):
        return [(np.arange(len(rows)), np.arange(len(items)))]
    return search._filed(centres, probes, None)


class _Vectors(NamedTuple):
    size: int
    at: Callable[[Indices], Matrix]

    @classmethod
    def of(cls, matrix: Matrix) -> _Vectors:
        return cls(matrix.shape[0], lambda at: arrays.take_rows(matrix, at))

    def part(self, positions: Indices) -> _Vectors:
        return _Vectors(len(positions), lambda at: self.at(positions[at]))


@dataclass(frozen=True, kw_only=True)
class _Search:
    """A search for some rows' nearest items."""

    rows: _Vectors
    items: _Vectors
    tiles: Tiles
    is_spherical: bool
    as_items: Indices | None = None
    """Each row's position among the items, or −1."""

    def run(self, count: int, effort: Effort, progress: Progress = no_progress) -> Neighbours:
        everything = np.arange(self.rows.size), np.arange(self.items.size)
        lists = self._lists(count, effort) or [everything]
        return best_in(self.tiles, lists, self.rows.size, count, progress)

    def _lists(self, count: int, effort: Effort) -> list[tuple[Indices, Indices]] | None:
        """Each cell's rows and items. None if every row might as well meet every item."""
        rows, items = self.rows.size, self.items.size
        most = min(max(effort.most or items, _LEAST_ITEMS_PER_NEIGHBOUR * count), items)
        if rows < _FEWEST_ROWS or items < max(_FEWEST_ITEMS, 16 * count):
            return None
        cells = min(rows // _CELL_ROWS, max(isqrt(10 * items), items // _CELL_ITEMS))
        cells, pairs = min(cells, 2 * items // count), self._some_true_pairs(count)
        while cells >= _FEWEST_CELLS:
            centres = self._trained(cells)
            probes = min(self._probes(centres, pairs, effort.recall), max(2, most * cells // items))
            if probes > cells / 2:
                break
            if probes <= max(MOST_IN_ORDER, _MOST_ENTRIES // items):
                return self._filed(centres, probes, effort.most and 2 * most)
            cells //= 3  # Larger cells take fewer entries.
        return None

    def _among(self, centres: Matrix, vectors: _Vectors) -> _Search:
        """The search for these vectors' nearest centres."""
        return _among(centres, vectors, is_spherical=self.is_spherical)

    def _trained(self, cells: int) -> Matrix:
        """The centres of k-means on a sample of the items."""
        sample = Randomness(0).sample(np.arange(self.items.size), _TRAINING_ITEMS * cells)
        vectors = self.items.at(sample)
        centres = vectors[:cells]
        for _ in range(_TRAINING_ROUNDS):
            found = self._among(centres, _Vectors.of(vectors)).run(1, _FOR_CELLS)
            centres = _means(vectors, found.targets[:, 0])
            if self.is_spherical:
                lengths = np.sqrt(arrays.squared_norms(centres)).clip(1e-20)
                centres = arrays.scale_rows(centres, 1 / lengths)
        return centres

    def _some_true_pairs(self, count: int) -> tuple[Indices, Indices]:
        """A sample of the rows with their true neighbours."""
        rows = Randomness(0).sample(np.arange(self.rows.size), _TRIAL_ROWS * (1 + 3 // count))
        lists = [(at, np.arange(self.items.size)) for at in np.array_split(np.arange(len(rows)), 2)]
        found = best_in(lambda at, those: self.tiles(rows[at], those), lists, len(rows), count)
        is_near = found.similarities != 0
        pairs = Randomness(0).sample(np.flatnonzero(is_near), _TRIAL_PAIRS)
        return rows[pairs // count], found.targets.take(pairs)

    def _probes(self, centres: Matrix, pairs: tuple[Indices, Indices], recall: float) -> int:
        """In how many cells an item must be listed, for that share of these pairs to meet."""
        (rows, items), cells = pairs, np.arange(centres.shape[0])

        def ranks(span: slice) -> Array:
            own = self._among(centres, self.rows).tiles(rows[span], cells).argmax(axis=1)
            tile = self._among(centres, self.items).tiles(items[span], cells)
            is_nearer = tile > tile[np.arange(len(own)), own, None]
            return np.asarray(np.count_nonzero(is_nearer, axis=1))

        needed = map_rows(ranks, len(rows), len(cells)) if len(rows) else [0]
        return 1 + int(np.quantile(needed, recall, method="higher"))

    def _filed(
        self, centres: Matrix, probes: int, most: int | None
    ) -> list[tuple[Indices, Indices]]:
        cells = centres.shape[0]
        listed = self._among(centres, self.items).run(probes, _FOR_CELLS).in_order()
        as_items = np.full(self.rows.size, -1) if self.as_items is None else self.as_items
        own, others = listed.targets[as_items, 0], np.flatnonzero(as_items < 0)
        own[others] = self._among(centres, self.rows.part(others)).run(1, _FOR_CELLS).targets[:, 0]
        # A cell lists its own items first, and the others by how near it is to them.
        labels = np.where(listed.similarities > -np.inf, listed.targets, cells).T.ravel()
        members = np.bincount(listed.targets[:, 0], minlength=cells)
        keys, lists = np.where(as_items < 0, np.arange(self.rows.size), as_items), []
        for rows, places, size in zip(
            _split(own, cells), _split(labels, cells), members, strict=True
        ):
            items = places % self.items.size
            if most is None or 2 * size <= most:
                lists.append((rows, np.sort(items[:most])))
                continue
            # k-means cannot part equal rows, so chance does.
            for part in range(parts := len(spans(2 * int(size), most))):
                some = items[items % parts == part][:most]
                lists.append((rows[keys[rows] % parts == part], np.sort(some)))
        return lists


def _among(centres: Matrix, vectors: _Vectors, *, is_spherical: bool) -> _Search:
    halves = (arrays.squared_norms(centres) / 2).astype(np.float32)
    items = _Vectors.of(centres)

    def tiles(these: Indices, those: Indices) -> Singles:
        some = centres if len(those) == items.size else items.at(those)
        tile = arrays.dot_products(vectors.at(these), some, scratch(len(these), len(those)))
        return tile if is_spherical else np.subtract(tile, halves[those], out=tile)

    return _Search(rows=vectors, items=items, tiles=tiles, is_spherical=is_spherical)


def _split(labels: Array, count: int) -> list[Indices]:
    """The positions of each label below `count`."""
    order = np.argsort(labels.astype(np.min_scalar_type(count)), kind="stable")  # A radix sort.
    return np.split(order, np.bincount(labels, minlength=count).cumsum())[:count]


def _means(vectors: Matrix, labels: Array) -> Matrix:
    """The mean of the vectors of each label that occurs."""
    order, sizes = np.argsort(labels, kind="stable"), np.bincount(labels)
    sizes = sizes[sizes > 0]
    starts = np.append(0, sizes.cumsum())
    if arrays.is_sparse(vectors):
        ones = np.ones(len(order), np.float32)
        sums = type(vectors)((ones, order, starts), shape=(len(sizes), len(order))) @ vectors
    else:
        sums = np.array([vectors[part].sum(axis=0) for part in np.split(order, starts[1:-1])])
    return arrays.scale_rows(sums, (1 / sizes).astype(np.float32))
