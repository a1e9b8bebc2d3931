"""What each of a sequence of items adds to the rows' running maxima.

A row's maximum rises only a few times. Float32 products show where it may, and only those
similarities are computed in float64.
"""

from functools import partial

import numpy as np

from smisum.core.arrays import Array, Floats, Indices, Singles
from smisum.core.tiles import run_all, scratch, spans
from smisum.kernels.kernel import FromProducts, Kernel

_ROWS, _ITEMS, _KEPT_ITEMS = 1024, 512, 8192
_FIRST_ITEMS, _GROWTH = 8, 3
# A product by itself costs as much as this many in a block.
_LONE_PRODUCT = 32


def rises(
    kernel: Kernel, rows: Indices, items: Indices, low: Floats, high: Floats
) -> tuple[Floats, Floats]:
    """Each item's weighted sum of rises between the rows' two ends; and where the rows end up.

    The kernel must be one that is made `from_products`.
    """
    assert kernel.from_products is not None
    levels, sums = low.copy(), []
    for kept in spans(len(items), _KEPT_ITEMS):
        part = _Part(kernel, kernel.from_products, items[kept], kept.start)
        work = partial(part.raise_rows, rows, levels, high)
        sums.append(np.sum(run_all(work, spans(len(rows), _ROWS)), axis=0))
    return np.concatenate(sums), levels


class _Part:
    """Some consecutive items of the sequence, with their coordinates."""

    def __init__(self, kernel: Kernel, form: FromProducts, items: Indices, earlier: int) -> None:
        self._kernel, self._form, self._items = kernel, form, items
        self._exact: Floats = form.coordinates(items)
        self._rough: Singles = self._exact.astype(np.float32)
        # Rises are frequent at first, so the first steps are short.
        self._steps, start = list[slice](), 0
        while start < len(items):
            length = np.clip((_GROWTH - 1) * (earlier + start), _FIRST_ITEMS, _ITEMS)
            self._steps.append(slice(start, start := min(start + int(length), len(items))))

    def raise_rows(self, rows: Indices, levels: Floats, high: Floats, span: slice) -> Floats:
        """Raise a span of the levels in place, and return the items' sums."""
        rows, levels, high = rows[span], levels[span], high[span]
        exact: Floats = self._form.coordinates(rows)
        rough, weights = exact.astype(np.float32), self._kernel.weights[rows]
        sums = np.zeros(len(self._items))
        for step in self._steps:
            width = step.stop - step.start
            tile = np.matmul(rough, self._rough[step].T, out=scratch(len(rows), width))
            tile = self._form.similarities(tile, rows[:, None], self._items[step])
            bars = np.where(levels < high, levels - 2 * self._kernel.error, np.inf)
            at, columns = np.divmod(np.flatnonzero(tile > bars.astype(np.float32)[:, None]), width)
            products = _products(exact, self._exact[step], at, columns)
            found = self._form.similarities(products, rows[at], self._items[step][columns])
            # Complex numbers compare by their real parts first, so each row starts afresh.
            after = np.maximum.accumulate(at + 1j * found.clip(levels[at], high[at])).imag
            before = np.where(np.diff(at, prepend=-1) > 0, levels[at], np.roll(after, 1))
            sums[step] = np.bincount(columns, weights[at] * (after - before), width)
            np.maximum.at(levels, at, after)
        return sums


def _products(left: Floats, right: Floats, rows: Indices, columns: Indices) -> Array:
    if _LONE_PRODUCT * len(rows) > len(left) * len(right):
        return np.asarray((left @ right.T)[rows, columns])
    return np.asarray(np.einsum("ij,ij->i", left.take(rows, 0), right.take(columns, 0)))
