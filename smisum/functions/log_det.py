"""The log-determinant."""

from typing import Self

import numpy as np

from smisum.core.arrays import Floats, Indices
from smisum.core.device import require_memory
from smisum.core.errors import InputError
from smisum.core.points import Subset
from smisum.core.settings import NonNegative
from smisum.functions.base import SetFunction, State, Traits
from smisum.functions.determinants import (
    CholeskyState,
    Dual,
    RidgedKernel,
    SwitchingState,
    inverted,
    singular,
)
from smisum.functions.ground import FunctionSettings, GroundSet
from smisum.kernels.precomputed import Precomputed


class LogDetSettings(FunctionSettings, frozen=True, tag="log_det"):
    """Picks unlike each other: log det(L_A + ridge·I). The ridge is 1 by default; 0 is DPP MAP."""

    uses_similarity = True

    ridge: NonNegative | None = None
    quality: str | None = None

    def completed(self, ground: GroundSet) -> Self:
        return self.replace(ridge=1.0) if self.ridge is None else self

    def build(self, ground: GroundSet) -> SetFunction:
        qualities = None if self.quality is None else ground.column(self.quality, outside=1.0)
        if qualities is not None and (abs(np.log10(abs(qualities[qualities != 0]))) > 100).any():
            raise InputError(
                "function.quality: it takes 0, or 1e-100 to 1e100. Rescale the column."
            )
        kernel = ground.semidefinite_kernel(self.name)
        function = LogDet(RidgedKernel(kernel, self.ridge or 0, qualities))
        require_memory(
            64 * min(ground.typical_size, function.largest_factor) ** 2,
            f"log_det with {ground.typical_size:,} picks",
            "Lower the budget, or use facility_location",
        )
        return function

    def metadata_columns(self) -> list[str]:
        return [] if self.quality is None else [self.quality]


class LogDet(SetFunction):
    """The function log det(L_A + ridge·I)."""

    def __init__(self, matrix: RidgedKernel) -> None:
        self._matrix, self._dual = matrix, Dual.of(matrix)
        self.largest_factor = matrix.kernel.size if self._dual is None else self._dual.width
        monotone = matrix.ridge >= 1 and matrix.kernel.is_semidefinite
        self.traits = Traits(monotone, submodular=True, fills_budget=matrix.ridge == 0)

    def value(self, items: Indices) -> float:
        if self._dual is not None and len(items) > self._dual.width:
            return self._dual.value(items)
        factor = self._matrix.factorize(items, np.zeros((len(items), 0)))
        return -np.inf if factor is None else float(2 * np.log(factor.diagonal()).sum())

    def start(self) -> State:
        state = CholeskyState(self._matrix)
        return state if self._dual is None else SwitchingState(state, self._dual)

    def restricted(self, subset: Subset) -> SetFunction:
        return LogDet(self._matrix.restricted(subset))

    def likelihood(self, items: Indices) -> Floats:
        return self._matrix.block(items)

    def closed_remainder(self) -> SetFunction | None:
        if self._dual is not None:
            return None
        # Jacobi's identity: det(M without A) / det(M) is the minor of M⁻¹ at A.
        size = self._matrix.kernel.size
        if (factor := self._matrix.factorize(np.arange(size), np.zeros((size, 0)))) is None:
            raise singular()
        inverse = inverted(factor)
        return LogDet(RidgedKernel(Precomputed.of(inverse.T @ inverse), ridge=0))
