"""Blocks of similar items, and how close each row comes to each block.

Once a row is covered better than a block could cover it, that tile of the kernel never matters
again. On real data this skips most of the kernel after the first few picks.
"""

import numpy as np

from smisum.compute.arrays import Indices, Matrix, Rows, Singles, expand, is_sparse
from smisum.compute.device import Device
from smisum.compute.memory import memory_limit
from smisum.compute.tiles import spans

_MOST_BLOCKS = 128
_UNSORTED_BLOCK = 1024
_DIRECTION_SAMPLE = 128
# Writing a cell to fresh memory costs about as much as computing one from 128 features.
_DEAR_PAIR = 256
_PASSES_BEFORE_STORING = 2.5
_MOST_STORED_CELLS = 125_000_000


class Tiling:
    def __init__(self, size: int, coordinates: Matrix | None, device: Device) -> None:
        """Without dense coordinates to sort them by, the items stay in their own order."""
        self.blocks: list[Rows]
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
        self._may_store = device.is_host and size**2 <= min(_MOST_STORED_CELLS, memory_limit() / 16)

    def expect_many_passes(self) -> None:
        self.computed_cells = np.inf

    def should_store(self, pair_cost: int) -> bool:
        """At once if estimates are dear, and otherwise once several passes have been spent."""
        cells = len(self.block_of) ** 2
        if self.stored is not None or not self._may_store or pair_cost == 1:
            return False
        return pair_cost > _DEAR_PAIR or self.computed_cells > _PASSES_BEFORE_STORING * cells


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
    ordered = items[np.argsort(coordinates[items] @ direction)]
    left = count // 2
    cut = len(items) * left // count
    return _bisect(coordinates, ordered[:cut], left) + _bisect(
        coordinates, ordered[cut:], count - left
    )
