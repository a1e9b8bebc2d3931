"""The cosine of rows far from the origin, stretched so that float32 can tell them apart."""

from dataclasses import dataclass

import numpy as np

from smisum.core import arrays
from smisum.core.arrays import Array, Floats, Indexer, Indices, Matrix, Singles, expand
from smisum.core.tiles import map_rows
from smisum.kernels.bands import ROUNDING, Band
from smisum.kernels.features import Cosine, FeatureKernel
from smisum.kernels.tracking import Estimate

_WIDEST_RANGE = 0.1


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Stretched(FeatureKernel):
    """1 − (1 − cos) / unit, where no two rows' cosine is below 1 − unit.

    For directions u and v, 1 − cos is ‖u − v‖² / 2, which is precise once they are centred. The
    scalars are half the coordinates' squared lengths.
    """

    cosine: Cosine
    centre: Floats
    unit: float

    @classmethod
    def of(cls, cosine: Cosine) -> Stretched | None:
        points, centre = cosine.points, cosine.coordinates(slice(0, min(cosine.size, 64))).mean(0)
        squares = map_rows(
            lambda span: arrays.squared_norms(cosine.coordinates(span) - centre),
            cosine.size,
            4 * points.width,
        )
        if not 0 < (unit := 2 * float(squares.max())) <= _WIDEST_RANGE:
            return None
        return cls(
            points=points,
            scalars=squares / (2 * unit),
            cosine=cosine,
            centre=centre,
            unit=unit,
            **cosine.properties(error=2 * cosine.error),
        )

    def band(self, band: Band) -> Band:
        """A band of the cosine, on this kernel."""
        low, high = ((1 - (1 - end) / self.unit).clip(0) for end in (band.low, band.high))
        return Band(self, low, high)

    def below(self, band: Band) -> Band:
        """The rest of that band, which any item fills."""
        return Band(band.kernel, band.low, np.clip(1 - self.unit, band.low, band.high))

    def unstretched(self, estimate: Estimate, band: Band) -> Estimate:
        """The sums of a band of the cosine, from those on this kernel."""
        below = self.weights @ (self.below(band).high - band.low)
        error = self.unit * estimate.error + ROUNDING * float(self.weights.sum())
        return Estimate(self.unit * estimate.values + below, error)

    def coordinates(self, items: Indexer) -> Matrix:
        return (self.cosine.coordinates(items) - self.centre) / np.sqrt(self.unit)

    def similarities(self, products: Array, rows: Indices, items: Indices) -> Array:
        products -= self.scalars[rows].astype(products.dtype)
        products += (1 - self.scalars[items]).astype(products.dtype)
        return products

    def exact(self, rows: Indexer, items: Indexer) -> Floats:
        products = self.coordinates(rows) @ self.coordinates(items).T
        return self.similarities(products, expand(rows)[:, None], expand(items))

    def estimate(self, rows: Indexer, items: Indexer, out: Singles | None = None) -> Singles:
        products = self._single_products(rows, items, out)
        return self.similarities(products, expand(rows)[:, None], expand(items))

    def diagonal(self, items: Indices) -> Floats:
        return np.ones(len(items))
