"""Each row's two most similar items among a changing set."""

from dataclasses import dataclass

import numpy as np

from smisum.compute.arrays import Floats, Indices
from smisum.compute.tiles import row_spans, run_all, spans
from smisum.similarity.bands import Band
from smisum.similarity.kernel import Kernel

_ITEMS_PER_TILE = 512


@dataclass(frozen=True)
class Leaders:
    """Both arrays are 2 × rows, best first. A place that no item takes holds −1 and 0."""

    kernel: Kernel
    items: Indices
    values: Floats

    @classmethod
    def among(cls, kernel: Kernel, items: Indices) -> "Leaders":
        nobody = cls(kernel, np.full((2, kernel.size), -1), np.zeros((2, kernel.size)))
        return nobody._challenged(np.arange(kernel.size), items)

    def joined_by(self, items: Indices) -> "Leaders":
        above_second = Band(
            self.kernel, self.values[1], np.full(self.kernel.size, self.kernel.peak)
        )
        return self._challenged(above_second.reached_rows(items), items)

    def left_by(self, item: int, remaining: Indices) -> "Leaders":
        led = (self.items == item).any(axis=0)
        vacated = Leaders(self.kernel, np.where(led, -1, self.items), np.where(led, 0, self.values))
        return vacated._challenged(np.flatnonzero(led), remaining)

    def _challenged(self, rows: Indices, challengers: Indices) -> "Leaders":
        if not len(rows) or not len(challengers):
            return self
        items, values = self.items.copy(), self.values.copy()
        # A few rows take their challengers in long tiles, to save calls.
        parts = spans(len(challengers), _ITEMS_PER_TILE * max(1, 8 // len(rows)))

        def challenge(span: slice) -> None:
            at = rows[span]
            each = np.arange(len(at))
            (first, second), (best, runner_up) = items[:, at], values[:, at]
            for part in parts:
                block = self.kernel.exact(at, challengers[part])
                for _ in range(min(2, block.shape[1])):
                    columns = block.argmax(axis=1)
                    item, value = challengers[part][columns], block[each, columns]
                    block[each, columns] = 0
                    leads, places = value > best, value > runner_up
                    second = np.where(leads, first, np.where(places, item, second))
                    runner_up = np.where(leads, best, np.maximum(value, runner_up))
                    first, best = np.where(leads, item, first), np.maximum(value, best)
            items[:, at], values[:, at] = (first, second), (best, runner_up)

        width = max(self.kernel.pair_cost, min(len(challengers), _ITEMS_PER_TILE))
        run_all(challenge, row_spans(len(rows), width))
        return Leaders(self.kernel, items, values)
