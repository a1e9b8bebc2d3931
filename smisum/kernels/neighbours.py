"""Each row's nearest items, by comparing it with them all."""

from collections.abc import Callable, Sequence
from math import isqrt
from threading import get_ident
from typing import NamedTuple

import numpy as np

from smisum.core.arrays import Array, Floats, Indices, Singles, ranks_within
from smisum.core.tiles import Progress, no_progress, run_all, spans
from smisum.kernels.kernel import Kernel

SPARE = 8
"""Float32 shortlists this many more than are wanted, and float64 decides."""
MOST_IN_ORDER = 24
"""Up to this many neighbours come nearest first, and the lowest position first among equals."""
_TILE_CELLS, _TILE_WIDTH, _TILE_HEIGHTS = 1 << 20, 4096, (64, 1024)
_DECIDED_ROWS = 16

type Tiles = Callable[[Indices, Indices], Singles]
"""From the positions of some rows and items to their similarities, in an array to write into."""


class Neighbours(NamedTuple):
    """Each row's nearest items, as rows × neighbours."""

    targets: Array
    """Their positions among the items."""
    similarities: Singles
    """Zero where a row has no more neighbours."""

    @classmethod
    def none(cls, rows: int, count: int) -> Neighbours:
        return cls(np.zeros((rows, count), np.int32), np.zeros((rows, count), np.float32))

    def in_order(self) -> Neighbours:
        """With the nearest first."""
        if self.targets.shape[1] <= MOST_IN_ORDER:
            return self
        order = np.lexsort((self.targets, -self.similarities))
        return Neighbours(_along(self.targets, order), _along(self.similarities, order))


def nearest(kernel: Kernel, rows: Indices, items: Indices, count: int) -> Neighbours:
    """Each row's nearest in float32. The rows may be outside items."""
    if kernel.entries is not None:
        return _among_entries(kernel, rows, items, count)
    return by_tiles(kernel, rows, items, count)


def by_tiles(kernel: Kernel, rows: Indices, items: Indices, count: int) -> Neighbours:
    """The same from every cell, so that an item of similarity zero is a neighbour too."""
    if (extent := int(rows.max(initial=0)) + 1) > kernel.size:
        # Outside items have estimates only as part of a kernel's own collection.
        kernel = kernel.renumbered(np.arange(extent), extent)
    everything = np.arange(len(rows)), np.arange(len(items))
    return clipped(best_in(tiles_of(kernel, rows, items), [everything], len(rows), count))


def exactly_nearest(
    kernel: Kernel, rows: Indices, items: Indices, count: int
) -> tuple[Indices, Floats]:
    """Each row's nearest among these items, best first; and the similarities to them."""
    shortlist = nearest(kernel, rows, items, min(count + SPARE, len(items)))
    return decided(kernel, rows, items[shortlist.targets], count)


def decided(kernel: Kernel, rows: Indices, shortlist: Array, count: int) -> tuple[Indices, Floats]:
    """The best of each row's shortlist in float64, best first; and the similarities to them."""

    def decide(span: slice) -> tuple[Indices, Floats]:
        items = np.sort(shortlist[span], axis=1)
        met, places = np.unique(items, return_inverse=True)
        exact = _along(kernel.exact(rows[span], met), places.reshape(items.shape))
        exact[:, 1:][items[:, 1:] == items[:, :-1]] = 0  # Such repeats only fill a short list.
        best = np.argsort(-exact, axis=1, kind="stable")[:, :count]
        return _along(items, best), _along(exact, best)

    items, values = zip(*run_all(decide, spans(len(rows), _DECIDED_ROWS)), strict=True)
    return np.concatenate(items, dtype=np.intp), np.concatenate(values)


def tiles_of(kernel: Kernel, rows: Indices, items: Indices) -> Tiles:
    def tile(these: Indices, those: Indices) -> Singles:
        out = kernel.device.scratch(len(these), len(those))
        return kernel.device.get(kernel.estimate(rows[these], items[those], out))

    return tile


def best_in(
    tiles: Tiles,
    lists: Sequence[tuple[Indices, Indices]],
    rows: int,
    count: int,
    progress: Progress = no_progress,
) -> Neighbours:
    """Each row's best, where every list pairs some rows with the items that they are to meet."""
    found, width = Neighbours.none(rows, count), max(_TILE_WIDTH, 8 * count)
    found.similarities[:] = -np.inf
    tasks = [
        (these[span], those)
        for these, those in lists
        if len(these) and len(those)
        for height in [np.clip(_TILE_CELLS // min(width, len(those)), *_TILE_HEIGHTS)]
        for span in spans(len(these), int(height))
    ]

    def search(number: int) -> None:
        these, those = tasks[number]
        parts = (those[span] for span in spans(len(those), width))
        each = [(part[at], top) for part in parts for at, top in [_best(tiles(these, part), count)]]
        targets, values = (np.hstack(x) for x in zip(*each, strict=True))
        if len(each) > 1:
            at, values = _best(values, count)
            targets = _along(targets, at)
        found.targets[these, : targets.shape[1]] = targets
        found.similarities[these, : targets.shape[1]] = values
        if get_ident() == caller:  # A user's callback need not be thread-safe.
            progress(number + 1, len(tasks))

    caller = get_ident()
    run_all(search, range(len(tasks)))
    return found


def clipped(found: Neighbours) -> Neighbours:
    np.maximum(found.similarities, 0, out=found.similarities)
    return found


def _best(tile: Singles, count: int) -> tuple[Indices, Singles]:
    """The columns of each row's highest cells, and those cells. It may spoil the tile."""
    (height, width), count = tile.shape, min(count, tile.shape[1])
    if count > MOST_IN_ORDER:
        return (columns := _highest(tile, count)), _along(tile, columns)
    cells, starts = tile.reshape(-1), np.arange(0, height * width, width)
    columns, values = np.empty((count, height), np.intp), np.empty((count, height), np.float32)
    for rank in range(count):
        at = cells.reshape(height, width).argmax(axis=1, out=columns[rank]) + starts
        values[rank], cells[at] = cells[at], -np.inf
    return columns.T, values.T


def _highest(tile: Singles, count: int) -> Indices:
    """The columns of each row's highest cells. They lie in the groups with the highest maxima."""
    height, width = tile.shape
    if (size := isqrt(width // count)) < 4:
        return _top(tile, count)
    groups = width // size
    whole = groups * size
    maxima = tile[:, :whole].reshape(height, size, groups).max(axis=1)
    members = _top(maxima, count)[:, None, :] + np.arange(0, whole, groups)[:, None]
    rest = np.tile(np.arange(whole, width), (height, 1))
    columns = np.hstack([members.reshape(height, -1), rest])
    return _along(columns, _top(_along(tile, columns), count))


def _top(cells: Array, count: int) -> Indices:
    return np.argpartition(cells, -count, axis=1)[:, -count:]


def _along(cells: Array, columns: Array) -> Array:
    """`take_along_axis` by rows, at a third of its time."""
    return np.asarray(cells.take(columns + np.arange(len(cells))[:, None] * cells.shape[1]))


def _among_entries(kernel: Kernel, rows: Indices, items: Indices, count: int) -> Neighbours:
    assert kernel.entries is not None
    found, part = Neighbours.none(len(rows), count), kernel.entries[rows][:, items].tocoo()
    order = np.argsort(-part.data, kind="stable")
    order, ranks = order[(ranks := ranks_within(part.row[order])) < count], ranks[ranks < count]
    found.targets[part.row[order], ranks] = part.col[order]
    found.similarities[part.row[order], ranks] = part.data[order].clip(0)
    return found
