"""The linear algebra behind log_det: its matrix, and a state for small sets and for large ones."""

from typing import NoReturn

import numpy as np

from smisum.core.arrays import (
    Array,
    Floats,
    GrowingMatrix,
    Indexer,
    Indices,
    as_indices,
    dense,
    positions_in,
    squared_norms,
)
from smisum.core.device import require_memory
from smisum.core.errors import InputError
from smisum.core.points import Subset
from smisum.core.tiles import map_rows
from smisum.functions.base import State, WrappingState
from smisum.kernels.kernel import Kernel

LARGEST_FACTOR = 12_000
INDEFINITE = -1e-2
"""A pivot below this share of its diagonal entry is more than rounding can explain."""
# Below this, importing SciPy takes longer than its triangular inverse saves.
_FEWEST_FOR_SCIPY = 1000
_ROUNDING = 1e-14
_TINY = 1e-300
_MOST_KEPT_PROJECTIONS = 1 << 26
_WIDEST = 4096
# As a share of the largest diagonal entry. Below it, the dual loses too many digits.
_LEAST_RIDGE = 1e-4


class RidgedKernel:
    """The matrix L + ridge·I, with L_ab = q_a s_ab q_b."""

    def __init__(self, kernel: Kernel, ridge: float, qualities: Floats | None = None) -> None:
        self.kernel, self.ridge, self._qualities = kernel, ridge, qualities
        self.least_pivot = Kernel.least_pivot if ridge else kernel.least_pivot

    def restricted(self, subset: Subset) -> RidgedKernel:
        qualities = None if self._qualities is None else self._qualities[subset.items]
        return RidgedKernel(self.kernel.restricted(subset), self.ridge, qualities)

    def between(self, rows: Indexer, items: Indexer) -> Floats:
        """A block of L, without the ridge."""
        block = self.kernel.exact(rows, items)
        if self._qualities is not None:
            block *= self._qualities[rows, None] * self._qualities[items]
        return block

    def diagonal(self, items: Indices) -> Floats:
        return self.kernel.diagonal(items) * self.qualities(items) ** 2 + self.ridge

    def qualities(self, items: Indexer) -> Floats | float:
        return 1.0 if self._qualities is None else self._qualities[items]

    def block(self, items: Indices) -> Floats:
        block = self.between(items, items) if len(items) > 1 else np.empty((len(items), len(items)))
        np.fill_diagonal(block, self.diagonal(items))
        return block

    def factorize(self, items: Indices, known: Floats) -> Floats | None:
        """The Cholesky factor of the items' block less known·knownᵀ; None if that is singular."""
        if len(items) > LARGEST_FACTOR:
            raise InputError(
                f"log_det: this would factorize a kernel of {len(items):,} items at once, and the "
                f"limit is {LARGEST_FACTOR:,}. Use fewer items, facility_location, or cosine "
                "with a ridge near 1."
            )
        require_memory(
            32 * len(items) ** 2, f"log_det on {len(items):,} items at once", "Use fewer"
        )
        block, diagonal = self.block(items), self.diagonal(items)
        block -= known @ known.T
        try:
            factor = np.asarray(np.linalg.cholesky(block), dtype=np.float64)
        except np.linalg.LinAlgError:
            if np.linalg.eigvalsh(block)[0] < INDEFINITE * diagonal.max():
                self.refuse()
            return None
        return factor if (factor.diagonal() ** 2 > self.least_pivot * diagonal).all() else None

    def refuse(self) -> NoReturn:
        if self.kernel.is_semidefinite:
            raise InputError(
                "log_det: the similarity is not positive semi-definite. "
                "Use facility_location, or clip the kernel's negative eigenvalues."
            )
        raise InputError(
            "log_det: at these strengths the kernel is not positive definite. "
            "Bring query.strength and private.strength closer to 1, or raise function.ridge."
        )


def inverted(factor: Floats) -> Floats:
    if len(factor) < _FEWEST_FOR_SCIPY:
        return np.asarray(np.linalg.inv(factor), dtype=np.float64)
    from scipy.linalg.lapack import dtrtri

    return np.asarray(dtrtri(factor, lower=1)[0], dtype=np.float64)


def singular() -> InputError:
    return InputError(
        "log_det: a set that this run starts from has determinant 0, as with repeated items or "
        "more items than features, when the ridge is 0 or lost beside far larger values. Raise "
        "function.ridge."
    )


class CholeskyState(State):
    """The log-determinant's state, as an incremental Cholesky factor.

    With L_A + ridge·I = FFᵀ, item j's gain is log(L_jj + ridge − ‖F⁻¹ L_Aj‖²).

    A few gains come straight from F⁻¹. When most items are asked for, F⁻¹ L_AV is kept as well,
    and grows by one row a pick.
    """

    def __init__(self, matrix: RidgedKernel) -> None:
        self._matrix = matrix
        self._size = matrix.kernel.size
        super().__init__()

    def _clear(self) -> None:
        self._inverse = GrowingMatrix()
        self._factor = GrowingMatrix()
        self._projections = GrowingMatrix.of(np.zeros((0, self._size)))
        self._explained = self._energies = np.zeros(self._size)
        self._in_energies = 0

    def gains(self, items: Indices) -> Floats:
        diagonal = self._matrix.diagonal(items)
        pivots = diagonal - self._explained_of(items)
        if (pivots < INDEFINITE * diagonal).any():
            self._matrix.refuse()
        nonzero = pivots > self._matrix.least_pivot * diagonal
        # Ties are judged in proportion to the gains, so rounding about log 1 would break them.
        pivots[abs(pivots - 1) < _ROUNDING] = 1
        return np.log(pivots, out=np.full(len(items), -np.inf), where=nonzero)

    def value(self) -> float:
        return -2 * float(np.linalg.slogdet(self._inverse.array)[1])

    def upper_bounds(self) -> Floats | None:
        matrix, count = self._matrix, len(self.members)
        if count == 0:
            return None
        new = self._inverse.array[self._in_energies :] * matrix.qualities(self.members)
        if (energies := matrix.kernel.rough_energies(self.members, new)) is None:
            return None
        self._energies, self._in_energies = self._energies + energies, count
        everything = np.arange(self._size)
        margin = 4 * count**0.5 * matrix.kernel.error
        left = (matrix.kernel.diagonal(everything) - self._energies).clip(0) + margin
        return np.asarray(np.log(left * matrix.qualities(everything) ** 2 + matrix.ridge + _TINY))

    def losses(self, items: Indices) -> Floats:
        return -np.log(squared_norms(self._inverse.array[:, positions_in(self.members, items)].T))

    def _absorb(self, items: Indices) -> None:
        known = self._project(items)
        corner = self._matrix.factorize(items, known)
        if corner is None:
            raise singular()
        inverse = inverted(corner)
        below = -inverse @ known @ self._inverse.array
        self._factor = self._factor.extended(np.hstack([known, corner]))
        self._inverse = self._inverse.extended(np.hstack([below, inverse]))

    def remove(self, item: int) -> None:
        # A reflection gathers the item's column of F⁻¹ into the last row, and both are dropped.
        # What is left is not triangular, which nothing here needs it to be.
        at = int(positions_in(self.members, as_indices([item]))[0])
        inverse, members = self._inverse.array, np.delete(self.members, at)
        mirror = inverse[:, at].copy()
        mirror[-1] += np.copysign(np.linalg.norm(mirror), mirror[-1])
        inverse = inverse[:-1] - np.outer(mirror[:-1], 2 * (mirror @ inverse) / (mirror @ mirror))
        self._clear()
        self.members = members
        self._inverse = GrowingMatrix.of(np.delete(inverse, at, axis=1))
        self._factor = GrowingMatrix.of(np.zeros((len(members), len(members))))

    def _project(self, items: Indexer) -> Floats:
        return np.asarray(self._matrix.between(items, self.members) @ self._inverse.array.T)

    def _explained_of(self, items: Indices) -> Floats:
        count = len(self.members)
        if count == 0:
            return np.zeros(len(items))
        if 2 * len(items) > self._size and count * self._size <= _MOST_KEPT_PROJECTIONS:
            self._catch_up()
            return self._explained[items]
        width = max(count, self._matrix.kernel.pair_cost)
        return map_rows(lambda span: squared_norms(self._project(items[span])), len(items), width)

    def _catch_up(self) -> None:
        """Extend F⁻¹ L_AV to the newest members, by forward substitution."""
        kept = self._projections.array
        new = self.members[len(kept) :]
        if not len(new):
            return
        links = self._factor.array[len(kept) :, : len(kept)]
        inverse = self._inverse.array[len(kept) :, len(kept) :]

        def project(span: slice) -> Array:
            return np.asarray(
                (self._matrix.between(span, new) - (links @ kept[:, span]).T) @ inverse.T
            )

        projections = map_rows(project, self._size, max(len(new), self._matrix.kernel.pair_cost))
        self._projections = self._projections.extended(projections.T)
        self._explained = self._explained + squared_norms(projections)


class Dual:
    """The d × d dual, which gives the log-determinant of more items than there are features.

    With L = BBᵀ and M = ridge·I + B_AᵀB_A, det(L_A + ridge·I) is ridge^(|A| − d)·det M.
    """

    def __init__(self, matrix: RidgedKernel, width: int) -> None:
        self._matrix, self._kernel = matrix, matrix.kernel
        self.width, self.ridge = width, matrix.ridge

    @classmethod
    def of(cls, matrix: RidgedKernel) -> Dual | None:
        """The dual, if the kernel is a product of narrow features and the ridge keeps M stable."""
        kernel = matrix.kernel
        if (width := kernel.feature_count) is None or width >= min(kernel.size, _WIDEST):
            return None
        is_stable = matrix.ridge > _LEAST_RIDGE * matrix.diagonal(np.arange(kernel.size)).max()
        return cls(matrix, width) if is_stable else None

    def rows(self, items: Indices) -> Floats:
        """These items' rows of B."""
        lengths = np.sqrt(self._kernel.diagonal(items)) * self._matrix.qualities(items)
        return np.asarray(dense(self._kernel.directions(items)) * lengths[:, None])

    def value(self, items: Indices) -> float:
        return self.value_of(self.moments(items) + self.ridge * np.eye(self.width), len(items))

    def value_of(self, moments: Floats, count: int) -> float:
        return float(np.linalg.slogdet(moments)[1] + (count - self.width) * np.log(self.ridge))

    def moments(self, items: Indices) -> Floats:
        def part(span: slice) -> Floats:
            rows = self.rows(items[span])
            return np.asarray((rows.T @ rows)[None])

        # Long tiles, so that the parts take no more memory than the rows.
        return np.asarray(map_rows(part, len(items), min(64, self.width)).sum(axis=0))


class SwitchingState(WrappingState):
    """A state that is another one while the set is small, and the dual's from then on."""

    def __init__(self, small: State, dual: Dual) -> None:
        self._dual = dual
        super().__init__(small)

    def gains(self, items: Indices) -> Floats:
        return self._inner.gains(items)

    def losses(self, items: Indices) -> Floats:
        return self._inner.losses(items)

    def value(self) -> float | None:
        return self._inner.value()

    def upper_bounds(self) -> Floats | None:
        return self._inner.upper_bounds()

    def _absorb(self, items: Indices) -> None:
        is_large = len(self.members) + len(items) > self._dual.width
        if is_large and not isinstance(self._inner, _DualState):
            self._inner, items = _DualState(self._dual), np.concatenate([self.members, items])
        self._inner.add(items)

    def _release(self, item: int) -> None:
        self._inner.remove(item)


class _DualState(State):
    def __init__(self, dual: Dual) -> None:
        self._dual, self._updates = dual, 0
        self._moments = dual.ridge * np.eye(dual.width)
        self._inverse = np.eye(dual.width) / dual.ridge
        super().__init__()

    def gains(self, items: Indices) -> Floats:
        return np.asarray(np.log(self._dual.ridge) + np.log1p(self._leverages(items)))

    def losses(self, items: Indices) -> Floats:
        return np.asarray(np.log(self._dual.ridge) - np.log1p(-self._leverages(items)))

    def value(self) -> float:
        return self._dual.value_of(self._moments, len(self.members))

    def _absorb(self, items: Indices) -> None:
        self._change(items, 1)

    def _release(self, item: int) -> None:
        self._change(as_indices([item]), -1)

    def _leverages(self, items: Indices) -> Floats:
        def part(span: slice) -> Floats:
            rows = self._dual.rows(items[span])
            return np.asarray(np.vecdot(rows @ self._inverse, rows))

        return map_rows(part, len(items), 4 * self._dual.width)

    def _change(self, items: Indices, sign: int) -> None:
        """Add or remove items by Sherman and Morrison, with a fresh inverse now and then."""
        self._moments = self._moments + sign * self._dual.moments(items)
        self._updates += 1
        if len(items) > 1 or self._updates % self._dual.width == 0:
            self._inverse = np.asarray(np.linalg.inv(self._moments), dtype=np.float64)
        else:
            image = self._inverse @ (row := self._dual.rows(items)[0])
            self._inverse = self._inverse - np.outer(image, image / (sign + row @ image))
