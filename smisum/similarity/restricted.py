"""Part of a precomputed kernel, read in place."""

from smisum.compute.arrays import Floats, Indices, Rows, Singles
from smisum.similarity.kernel import Kernel


class Restricted(Kernel):
    """Item t is the base kernel's `sources[t]`. The first `size` of them are the collection."""

    def __init__(self, base: Kernel, sources: Indices, size: int) -> None:
        self.size, self.peak = size, base.peak
        self.error, self.pair_cost = base.error, base.pair_cost
        self.is_symmetric, self.is_semidefinite = base.is_symmetric, base.is_semidefinite
        self._base, self._sources = base, sources

    def restricted(self, sources: Indices, size: int) -> Kernel:
        return Restricted(self._base, self._sources[sources], size)

    def exact(self, rows: Rows, items: Rows) -> Floats:
        return self._base.exact(self._sources[rows], self._sources[items])

    def estimate(self, rows: Rows, items: Rows, out: Singles | None = None) -> Singles:
        return self._base.estimate(self._sources[rows], self._sources[items], out)

    def diagonal(self, items: Indices) -> Floats:
        return self._base.diagonal(self._sources[items])
