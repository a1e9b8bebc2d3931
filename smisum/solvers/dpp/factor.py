"""A DPP's kernel as BBᵀ, the form in which it is conditioned and decomposed."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from smisum.core.arrays import Floats, Indices, dense, squared_norms
from smisum.core.device import require_memory
from smisum.core.errors import InputError
from smisum.core.tiles import map_rows, row_spans, run_all, spans, threaded_blas
from smisum.kernels.kernel import Kernel

LARGEST_DENSE = 10_000
_MOST_PIVOTS = 512
_DOUBLE = float(np.finfo(np.float64).eps)
# Forming the dual squares the condition number. Past this, too few digits would be left.
_WORST_DUAL_CONDITION = 1e10
# Past this spread of scales, only Jacobi's method keeps the digits of the small singular values.
_WORST_PLAIN_SPREAD = 1e5
_DUAL_PARTS = 16


@dataclass(frozen=True)
class Factor:
    """The matrix B of a kernel BBᵀ, whose row i is `scales[i] * rows[i]`.

    No row is longer than about 1, so the rank does not depend on how unequal the scales are.
    """

    rows: Floats
    scales: Floats
    noise: float
    """A singular value of `rows` below this share of the largest is rounding."""
    is_orthogonal: bool = False
    """Whether the columns of `rows` are."""

    def weighted(self, qualities: Floats) -> Factor:
        return replace(self, scales=self.scales * abs(qualities))

    def without(self, positions: Indices) -> Factor:
        if not len(positions):
            return self
        rows, scales = np.delete(self.rows, positions, 0), np.delete(self.scales, positions)
        return Factor(rows, scales, self.noise)

    def given_present(self, positions: Indices) -> Factor | None:
        """The factor given that these items appear; None if they never do together.

        It is that of the Schur complement, of L or of K.
        """
        if not len(positions):
            return self
        _, lengths, axes = np.linalg.svd(self.rows[positions] * (self.scales[positions, None] > 0))
        if np.count_nonzero(lengths > self.noise) < len(positions):
            return None
        rest = self.without(positions)
        return replace(rest, rows=rest.rows @ axes[len(positions) :].T)

    def given_absent(self, positions: Indices) -> Factor | None:
        """K's factor given that these items do not appear; None if one of them always does.

        The kernel is then B(I − B_EᵀB_E)⁻¹Bᵀ, by Woodbury.
        """
        if not len(positions):
            return self
        absent = self.rows[positions] * self.scales[positions, None]
        _, lengths, axes = np.linalg.svd(absent, full_matrices=False)
        if (1 - lengths**2 <= max(self.noise, _DOUBLE**0.75)).any():
            return None
        rest, stretch = self.without(positions), 1 / np.sqrt(1 - lengths**2) - 1
        return replace(rest, rows=rest.rows + (rest.rows @ axes.T * stretch) @ axes)


def factorize(kernel: Kernel, items: Indices, precision: float, ridge: Floats | None) -> Factor:
    """The factor of a kernel plus a diagonal `ridge`, whose data had this relative precision."""
    if ridge is None and (width := kernel.feature_count) and width <= len(items):
        return _of_features(kernel, width, items, precision)
    precision = _DOUBLE if kernel.is_symmetric else precision  # Computed here, not read.
    if ridge is None and precision == _DOUBLE and len(items) > 2 * _MOST_PIVOTS:
        # A sample shows quickly when the rank is too high for this route.
        sample = items[:: len(items) // (2 * _MOST_PIVOTS)]
        if _pivoted(kernel, sample) and (factor := _pivoted(kernel, items)):
            return factor
    if len(items) > LARGEST_DENSE:
        raise InputError(
            f"similarity: this kernel's rank is over {_MOST_PIVOTS}, so a draw would decompose all "
            f"{len(items):,} × {len(items):,} of it, and the limit is {LARGEST_DENSE:,} items. Use "
            "cosine or dot on features, with no ridge."
        )
    require_memory(40 * len(items) ** 2, f"A DPP on {len(items):,} items", "Use cosine on features")
    block = map_rows(lambda span: kernel.exact(items[span], items), len(items), len(items))
    np.fill_diagonal(block, kernel.diagonal(items) + (0 if ridge is None else ridge))
    return _of_matrix((block + block.T) / 2, precision)


def _of_features(kernel: Kernel, width: int, items: Indices, precision: float) -> Factor:
    require_memory(8 * len(items) * width, f"A DPP on {len(items):,} items", "Use fewer features")
    rows = np.empty((len(items), width))

    def fill(span: slice) -> None:
        rows[span] = dense(kernel.directions(items[span]))

    run_all(fill, row_spans(len(items), 4 * width))
    return Factor(rows, np.sqrt(kernel.diagonal(items)), max(4 * precision, 1e-13))


def _of_matrix(block: Floats, precision: float) -> Factor:
    """The factor of a whole matrix, from its eigenvectors.

    A unit diagonal keeps faint items' precision, but magnifies rounding to a few decimals.
    """
    lengths = np.sqrt(block.diagonal().clip(0))
    for scales in np.where(lengths > 0, lengths, 1), np.full(len(block), lengths.max() or 1):
        with threaded_blas():
            values, vectors = np.linalg.eigh(block / scales / scales[:, None])
        rounding = max(values[-1] * len(block) * _DOUBLE, precision)
        if values[0] >= -max(rounding, precision * len(block) ** 0.5) or not np.ptp(lengths):
            break
    # Negative eigenvalues are errors in the data, and show how large the positive errors are.
    kept = values > max(rounding, -2 * values[0])
    rows = vectors[:, kept] * np.sqrt(values[kept])
    rows[lengths == 0] = 0
    noise = float(np.sqrt(max(_DOUBLE, -values[0] / (values[-1] or 1))))
    return Factor(rows, scales, noise, is_orthogonal=True)


def _pivoted(kernel: Kernel, items: Indices) -> Factor | None:
    """Pivoted Cholesky, which reads one column for each unit of rank. None if the rank is high."""
    scales = np.sqrt(kernel.diagonal(items).clip(0))
    inverses = np.divide(1, scales, out=np.zeros(len(items)), where=scales > 0)
    left, tolerance = (scales > 0).astype(np.float64), 1000 * _DOUBLE
    require_memory(24 * len(items) * _MOST_PIVOTS, f"A DPP on {len(items):,} items", "Use cosine")
    columns = np.empty((_MOST_PIVOTS, len(items)))
    for rank in range(_MOST_PIVOTS):
        if left.min() < -tolerance:
            return None
        if left[at := int(left.argmax())] <= tolerance:
            return Factor(columns[:rank].T.copy(), scales, float(np.sqrt(tolerance / len(items))))
        column = kernel.exact(items, items[at : at + 1])[:, 0] * inverses * inverses[at]
        with threaded_blas():
            column -= columns[:rank, at] @ columns[:rank]
        columns[rank] = column / np.sqrt(left[at])
        left -= squared_norms(columns[rank, :, None])
    return None


class Spectrum(NamedTuple):
    """A kernel's eigenvalues and eigenvectors."""

    log_values: Floats
    """Of the eigenvalues above zero, largest first."""
    vectors: Floats
    """Items × rank, with orthonormal columns."""


def decompose(factor: Factor) -> Spectrum:
    """The spectrum of BBᵀ, from the d × d dual BᵀB wherever that is accurate.

    This uses up the factor, whose memory may become the vectors'.
    """
    rows, top = factor.rows, float(factor.scales.max(initial=0))
    if not rows.size or not top:
        return Spectrum(np.zeros(0), np.zeros((len(rows), 0)))
    scales = factor.scales / top
    if factor.is_orthogonal and scales.min() == 1:
        lengths = np.sqrt(squared_norms(rows.T))[::-1]
        vectors = rows[:, ::-1] / lengths
    else:
        lengths, vectors = _by_the_dual(rows, scales) or _directly(rows, scales, factor.noise)
    return Spectrum(2 * (np.log(lengths) + np.log(top)), vectors)


def _by_the_dual(rows: Floats, scales: Floats) -> tuple[Floats, Floats] | None:
    size, width = rows.shape
    is_plain = scales.min() == 1

    def part_of_dual(span: slice) -> Floats:
        block = rows[span] if is_plain else rows[span] * scales[span, None]
        return np.asarray(block.T @ block)

    dual = np.sum(run_all(part_of_dual, spans(size, max(4 * width, size // _DUAL_PARTS))), axis=0)
    with threaded_blas():
        values, axes = np.linalg.eigh(dual)
    if values[0] * _WORST_DUAL_CONDITION <= max(values[-1], 1):
        return None
    lengths = np.sqrt(values[::-1])
    whitening = axes[:, ::-1] / lengths

    def whiten(span: slice) -> None:
        block, factors = rows[span], scales[span, None]
        np.multiply(block @ whitening, factors, out=block)

    run_all(whiten, row_spans(size, min(4 * width, 1024)))
    return lengths, rows


def _directly(rows: Floats, scales: Floats, noise: float) -> tuple[Floats, Floats]:
    """B's singular values and vectors. The rank comes from the rows alone, before their scales."""
    live = scales > 0
    with threaded_blas():
        part, lengths, _ = np.linalg.svd(rows[live], full_matrices=False)
        kept = lengths > noise * max(lengths[0], 1)
        part, lengths = part[:, kept], lengths[kept]
        # What rounding leaves of an item that the others span must not be magnified.
        part[squared_norms(rows[live]) <= noise**2] = 0
        if kept.any() and scales[live].min() < 1:
            part, lengths = _singular(part * lengths * scales[live, None], 1 / scales[live].min())
    vectors = np.zeros((len(rows), len(lengths)))
    vectors[live] = part
    return lengths, vectors


def _singular(matrix: Floats, spread: float) -> tuple[Floats, Floats]:
    if spread <= _WORST_PLAIN_SPREAD:
        return np.linalg.svd(matrix, full_matrices=False)[:2]
    from scipy.linalg.lapack import dgejsv

    # 2 is LAPACK's "F": accurate under any scaling of rows and columns. 3 skips the right vectors.
    lengths, vectors, _, work, _, _ = dgejsv(matrix, joba=2, jobv=3, jobp=0)
    return vectors[:, lengths > 0], lengths[lengths > 0] * (work[0] / work[1])
