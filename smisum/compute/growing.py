"""A matrix that gains rows in amortized constant time, and is still safe to share."""

from dataclasses import dataclass, field

import numpy as np

from smisum.compute.arrays import Floats


@dataclass
class _Storage:
    cells: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    used_rows: int = 0


@dataclass(frozen=True)
class GrowingMatrix:
    """`extended` leaves this matrix as it is. Only a second extension of one matrix copies it."""

    shape: tuple[int, int] = (0, 0)
    _storage: _Storage = field(default_factory=_Storage)

    @classmethod
    def of(cls, cells: Floats) -> "GrowingMatrix":
        return cls((cells.shape[0], cells.shape[1]), _Storage(cells, len(cells)))

    @property
    def array(self) -> Floats:
        return self._storage.cells[: self.shape[0], : self.shape[1]]

    def extended(self, rows: Floats) -> "GrowingMatrix":
        """With `rows` below. If they are longer, the older rows are padded with zeros."""
        height, width = self.shape[0] + len(rows), rows.shape[1]
        storage = self._storage
        room = storage.cells.shape
        if storage.used_rows != self.shape[0] or height > room[0] or width > room[1]:
            widening = 0 < self.shape[1] < width
            storage = _Storage(np.zeros((2 * height, 2 * width if widening else width)))
            storage.cells[: self.shape[0], : self.shape[1]] = self.array
        storage.cells[self.shape[0] : height, :width] = rows
        storage.used_rows = height
        return GrowingMatrix((height, width), storage)
