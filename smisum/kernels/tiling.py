"""Blocks of similar items, and how close each row comes to each block.

Once a row is covered better than a block could cover it, that tile of the kernel never matters
again. On real data this skips most of the kernel after the first few picks.
"""

import numpy as np

from smisum.core.arrays import Indexer, Indices, Matrix, Singles, expand, is_sparse
from smisum.core.device import Device, memory_limit
from smisum.core.tiles import map_rows, spans

_MOST_BLOCKS = 128
_UNSORTED_BLOCK = 1024
_DIRECTION_SAMPLE = 128
_MOVED_COLUMNS = 64
# Writing a cell to fresh memory costs about as much as computing one from 128 features.
_DEAR_PAIR = 256
_PASSES_BEFORE_STORING = 2.5
# The kernel is kept only if it is this small, or at most that many times as large as the features.
_MOST_STORED_CELLS, _STORED_PER_FEATURE = 125_000_000, 6


class Tiling:
    """The collection cut into blocks, with what passes over the kernel have shown of each."""

    def __init__(self, size: int, coordinates: Matrix | None, device: Device) -> None:
        """Cut the items into blocks by their dense coordinates, which it reorders, or in order."""
        self.blocks: list[Indexer]
        if coordinates is None or is_sparse(coordinates):
            self.blocks = [*spans(size, max(_UNSORTED_BLOCK, size // _MOST_BLOCKS))]
        else:
            count = min(max(1, size // device.tile_side), _MOST_BLOCKS)
            self.blocks = [*_bisect(coordinates, np.arange(size), count)]
        self.order = np.concatenate([expand(block) for block in self.blocks])
        self.block_of = np.empty(size, dtype=np.intp)
        for number, block in enumerate(self.blocks):
            self.block_of[block] = number
        self.sizes = np.bincount(self.block_of)
        self.maxima: Singles = np.full((len(self.blocks), size), np.inf, dtype=np.float32)
        """Blocks × rows: the highest estimate in the tile, or infinity until it is measured."""
        self.stored: list[Singles] | None = None
        """For each block, its estimates against every row, where keeping them pays."""
        self.computed_cells = 0.0
        cells = max(
            _MOST_STORED_CELLS,
            _STORED_PER_FEATURE * (0 if coordinates is None else coordinates.size),
        )
        self._may_store = device.is_host and size**2 <= min(cells, memory_limit() / 16)
        if coordinates is not None:
            self._keep(coordinates, device)

    def should_store(self, pair_cost: int, *, at_once: bool) -> bool:
        """Whether to keep the estimates: if they are dear, or once several passes are spent."""
        if self.stored is not None or not self._may_store or pair_cost == 1:
            return False
        passes = self.computed_cells / len(self.block_of) ** 2
        return at_once or pair_cost > _DEAR_PAIR or passes > _PASSES_BEFORE_STORING

    def coordinates(self, items: Indexer) -> Matrix:
        """These items' float32 rows, on the device."""
        if (run := self._runs.get(id(items))) is not None:
            return self._coordinates[run]
        return self._device.take_rows(self._coordinates, self._places[items])

    def _keep(self, coordinates: Matrix, device: Device) -> None:
        """Keep the rows block by block, so that a block needs no gathering."""
        if not is_sparse(coordinates):  # In place, since a copy would set the peak of memory.
            for columns in spans(coordinates.shape[1], _MOVED_COLUMNS):
                coordinates[:, columns] = coordinates[self.order, columns]
        self._coordinates, self._device = device.put(coordinates), device
        self._places, ends = np.argsort(self.order), self.sizes.cumsum().tolist()
        # The tiling's own index arrays are known by identity, which costs nothing to check.
        runs = map(slice, [0, *ends[:-1]], ends, strict=True)
        self._runs = {id(block): run for block, run in zip(self.blocks, runs, strict=True)}
        self._runs[id(self.order)] = slice(None)


def _bisect(coordinates: Singles, items: Indices, count: int) -> list[Indices]:
    """Split across the direction of most spread, until there are `count` equal blocks."""
    if count == 1:
        return [np.sort(items)]
    sample = coordinates[items[:: max(1, len(items) // _DIRECTION_SAMPLE)]]
    sample = sample - sample.mean(axis=0)
    direction = sample[0]
    for _ in range(4):
        direction = sample.T @ (sample @ direction)
        direction /= np.linalg.norm(direction) or 1
    places = map_rows(lambda span: coordinates[items[span]] @ direction, len(items), len(direction))
    ordered = items[np.argsort(places)]
    left = count // 2
    cut = len(items) * left // count
    return _bisect(coordinates, ordered[:cut], left) + _bisect(
        coordinates, ordered[cut:], count - left
    )
