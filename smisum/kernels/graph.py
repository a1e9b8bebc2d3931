"""A band as a sparse graph, in which each row has edges to its nearest items only.

A row's floor is just below its last neighbour: about what it will get if none of them is picked.
That is wrong in a tight cluster with more rows than each has neighbours, where every row counts on
the others. Such rows are found afterwards, and given longer edges.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from smisum.core.arrays import (
    Array,
    Floats,
    Indexer,
    Indices,
    Mask,
    Randomness,
    Singles,
    row_maxima,
)
from smisum.core.points import Subset
from smisum.core.tiles import Progress, map_rows, no_progress, run_all, spans
from smisum.kernels.bands import Band
from smisum.kernels.inverted_file import Effort, probed_nearest
from smisum.kernels.kernel import Kernel

_FOR_NEIGHBOURS, _FOR_THE_NEAREST = Effort(0.95, 3000), Effort(0.97, 2000)
# The floor lies this share of the way from the neighbours' mean to the last one, below the last.
_FLOOR_MARGIN = 0.05
_LONG_EDGES, _THINNING = 16, 8
_PIECE = 1 << 19


class Edges(NamedTuple):
    """Some edges, each with what its item adds to its row."""

    rows: Array
    items: Array
    gains: Singles

    def at(self, positions: Indices) -> Edges:
        return Edges(*(each.take(positions) for each in self))


class Cover(NamedTuple):
    """Some rows' nearest picks, and the similarities to them."""

    picks: Indices
    similarities: Singles

    @classmethod
    def of(cls, kernel: Kernel, rows: Indices, picks: Indices) -> Cover:
        """By a search, which may miss the nearest."""
        if not len(rows) or not len(picks):
            return cls(np.zeros(len(rows), np.intp), np.zeros(len(rows), np.float32))
        found = probed_nearest(kernel, rows, picks, 1, _FOR_THE_NEAREST)
        return cls(picks[found.targets[:, 0]], found.similarities[:, 0])


def lower_bound(band: Band, picks: Indices) -> float:
    """Nearly the picks' sum within a band, and never more."""
    kernel, rows = band.kernel, band.open_rows
    cover = Cover.of(kernel, rows, picks).similarities.astype(float) - kernel.error
    return float(
        kernel.weights[rows] @ (cover.clip(band.low[rows], band.high[rows]) - band.low[rows])
    )


class _Layer(NamedTuple):
    """Equally many edges for each of some rows, which are positions in the graph."""

    rows: Indices
    items: Array
    similarities: Singles

    def at(self, positions: Indexer) -> _Layer:
        return _Layer(self.rows[positions], self.items[positions], self.similarities[positions])


class Graph:
    """Edges from a band's rows, or a weighted sample of them, to some of its kernel's items."""

    def __init__(
        self, band: Band, rows: Subset, items: Indices, count: int, progress: Progress
    ) -> None:
        self._kernel, self.rows = band.kernel, rows.rows
        self._weights = (band.kernel.weights[self.rows] * rows.weights).astype(np.float32)
        low, self._high = band.low[self.rows], band.high[self.rows].astype(np.float32)
        # Rounding must not make a gain of what a row has already.
        self._low: Singles = (low + 3 * band.kernel.error * (low > 0)).astype(np.float32)
        self._is_sampled = rows.weights > 1
        self._floors, self._layers = self._low.copy(), list[_Layer]()
        self._floors[:] = self._link(np.arange(rows.size), items, count, progress)

    def edges(self, first_row: int, numbers: Indices) -> list[Edges]:
        """Those that add something. Rows count from `first_row`, and items get these numbers."""
        numbers = numbers.astype(np.int32)

        def piece(task: tuple[_Layer, slice]) -> Edges:
            rows, items, similarities = task[0].at(task[1])
            gains = np.minimum(similarities, self._high[rows, None]) - self._floors[rows, None]
            gains *= self._weights[rows, None]
            if (is_sampled := self._is_sampled[rows]).any():
                # The rows that a sampled one stands for are not that very item.
                gains[(items == self.rows[rows, None]) & is_sampled[:, None]] = 0
            whole = Edges(
                np.repeat((rows + first_row).astype(np.int32), items.shape[1]), items, gains
            )
            kept = whole.at(np.flatnonzero(gains > 0))
            return kept._replace(items=numbers.take(kept.items))

        return run_all(piece, [*self._pieces()])

    def cover(self, is_pick: Mask) -> Cover:
        """The rows' nearest picks: among their neighbours, or else by a search."""
        _, items, similarities = self._layers[0]

        def best(span: slice) -> Array:
            return np.asarray((similarities[span] * is_pick.take(items[span])).argmax(axis=1))

        at = np.arange(len(items)), map_rows(best, *items.shape)
        cover = Cover(items[at].astype(np.intp), similarities[at] * is_pick[items[at]])
        far = np.flatnonzero(cover.similarities == 0)
        found = Cover.of(self._kernel, self.rows[far], np.flatnonzero(is_pick))
        cover.picks[far], cover.similarities[far] = found
        return cover

    def value(self, cover: Cover) -> float:
        rises = np.minimum(cover.similarities, self._high) - self._low
        return float((self._weights * rises.clip(0)).sum(dtype=float))

    def widen(self, cover: Cover, notable: Floats) -> bool:
        """Lengthen the edges around any items whose true gain is notable, and say if so."""
        truth = np.maximum(cover.similarities + np.float32(3 * self._kernel.error), self._low)
        rows = np.flatnonzero(np.minimum(self._floors, self._high) > truth)
        _, items, similarities = self._layers[0].at(rows)
        gains = (np.minimum(similarities, self._high[rows, None]) - truth[rows, None]).clip(0)
        gains *= self._weights[rows, None]
        is_missed = np.bincount(items.ravel(), gains.ravel(), len(notable)) > notable
        is_near = is_missed[items].any(axis=1)
        rows, landmarks, randomness = rows[is_near], np.unique(items[is_near]), Randomness(0)
        while len(rows):
            count = max(len(landmarks) // _THINNING, _LONG_EDGES)
            landmarks = np.sort(randomness.sample(landmarks, count))
            floors = self._link(rows, landmarks, _LONG_EDGES)
            lowered = np.minimum(floors, self._floors[rows])
            self._floors[rows] = np.maximum(lowered, truth[rows])
            rows = rows[floors > truth[rows]]
        return bool(is_near.any())

    def _link(
        self, rows: Indices, items: Indices, count: int, progress: Progress = no_progress
    ) -> Singles:
        """Add edges from these rows to their nearest items, and return the floors below them."""
        count = min(count, len(items))
        targets, similarities = probed_nearest(
            self._kernel, self.rows[rows], items, count, _FOR_NEIGHBOURS, progress
        )
        numbers = items.astype(np.int32)

        def floors(span: slice) -> Array:
            targets[span] = numbers.take(targets[span])
            last = -row_maxima(-similarities[span])
            return np.asarray(last - _FLOOR_MARGIN * (similarities[span].mean(axis=1) - last))

        self._layers.append(_Layer(rows, targets, similarities))
        found, low = map_rows(floors, len(rows), count) * (count < len(items)), self._low[rows]
        return np.asarray(np.maximum(found, low))

    def _pieces(self) -> Iterator[tuple[_Layer, slice]]:
        for layer in self._layers:
            yield from ((layer, x) for x in spans(len(layer.rows), _PIECE // layer.items.shape[1]))
