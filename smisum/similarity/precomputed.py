"""A similarity that the user computed: row i, column a of a square matrix."""

import numpy as np

from smisum.compute import arrays
from smisum.compute.arrays import Array, Floats, Indices, Matrix, Rows, Singles
from smisum.compute.points import Points
from smisum.compute.tiles import run_all, spans
from smisum.similarity.kernel import SINGLE_ROUNDING, Kernel, SimilaritySettings

# Shares of the largest entry. They forgive a kernel made in float32 or saved to six decimals.
_ASYMMETRY_TOLERANCE = 1e-5
_INDEFINITE_TOLERANCE = 1e-4
_CHECKED_BLOCK = 4096
_TRANSPOSED_BLOCK = 512


class PrecomputedSettings(SimilaritySettings, frozen=True, tag="precomputed"):
    """The feature file is itself an n × n similarity matrix."""

    def build(self, points: Points) -> Kernel:
        return Precomputed(points.matrix)


class Precomputed(Kernel):
    is_symmetric = False

    def __init__(self, matrix: Matrix) -> None:
        self.size = matrix.shape[0]
        self.pair_cost = 1
        self.peak = float(arrays.stored_entries(matrix).max(initial=0))
        self.error = SINGLE_ROUNDING * self.peak + float(np.finfo(np.float32).tiny)
        self._matrix = matrix

    def _block(self, rows: Rows, items: Rows) -> Array:
        if isinstance(rows, slice) or isinstance(items, slice):
            return arrays.dense(self._matrix[rows, items])
        if arrays.is_sparse(self._matrix):
            return arrays.dense(self._matrix[rows][:, items])
        return arrays.dense(self._matrix[np.ix_(rows, items)])

    def exact(self, rows: Rows, items: Rows) -> Floats:
        return self._block(rows, items).astype(np.float64)

    def estimate(self, rows: Rows, items: Rows, out: Singles | None = None) -> Singles:
        return self._block(rows, items).astype(np.float32)

    def diagonal(self, items: Indices) -> Floats:
        return np.asarray(self._matrix.diagonal()[items], dtype=np.float64)

    def asymmetric_pair(self) -> tuple[int, int] | None:
        """Some (i, a) at which s(i, a) and s(a, i) differ, if there is one."""
        tolerance = _ASYMMETRY_TOLERANCE * self.peak
        if arrays.is_sparse(self._matrix):
            rows, items = (abs(self._matrix - self._matrix.T) > tolerance).nonzero()
            return (int(rows[0]), int(items[0])) if len(rows) else None

        def search(block: tuple[slice, slice]) -> tuple[int, int] | None:
            rows, items = block
            differs = abs(self.exact(rows, items) - self.exact(items, rows).T) > tolerance
            if not differs.any():
                return None
            row, item = np.argwhere(differs)[0].tolist()
            return rows.start + row, items.start + item

        parts = spans(self.size, _TRANSPOSED_BLOCK)
        upper = [(rows, items) for at, rows in enumerate(parts) for items in parts[at:]]
        return next(filter(None, run_all(search, upper)), None)

    def has_indefinite_block(self) -> bool:
        """Tests the whole of a small kernel, and the diagonal blocks of a large one."""
        for part in spans(self.size, _CHECKED_BLOCK):
            block = self.exact(part, part)
            block[np.diag_indices_from(block)] += _INDEFINITE_TOLERANCE * (self.peak or 1)
            try:
                np.linalg.cholesky(block)
            except np.linalg.LinAlgError:
                return True
        return False
