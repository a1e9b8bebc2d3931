"""A ridge regression from items' predictors to how much the references want them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator, cg

from smisum.core.arrays import Floats, Indices, Matrix
from smisum.core.tiles import spans
from smisum.tasks.worth import Predictors

RIDGES = 0.3, 1.0, 3.0, 10.0, 30.0, 100.0
_BLOCK = 4096


@dataclass(frozen=True)
class Design:
    """Several collections' predictors, in the columns that are common enough to keep."""

    names: list[str]
    matrices: list[Matrix]

    @classmethod
    def of(cls, parts: Sequence[Predictors], rows: Sequence[Indices]) -> Design:
        """Only these rows count. What a single one has is left out, as it may identify that one."""
        holders = Counter[str]()
        for part, own in zip(parts, rows, strict=True):
            counts = np.bincount(part.rows[own].indices, minlength=len(part.names))
            holders.update(dict(zip(part.names, counts.tolist(), strict=True)))
        names = [name for name, count in holders.items() if count > 1]
        column_of, matrices = {name: at for at, name in enumerate(names)}, []
        for part in parts:
            columns = np.array([column_of.get(name, -1) for name in part.names])
            cells = np.flatnonzero(columns >= 0), columns[columns >= 0]
            moves = sparse.csr_array(
                (np.ones(len(cells[0]), "f4"), cells), (len(columns), len(names))
            )
            matrices.append(part.rows @ moves)
        return cls(names, matrices)


class Regression:
    """Rows and their targets, which are prepared once for any ridge."""

    def __init__(self, rows: Matrix, targets: Floats) -> None:
        self._means, self._level = np.asarray(rows.mean(axis=0), float), float(targets.mean())
        self._size, width = rows.shape
        self._goal = rows.T @ (targets - self._level)
        self._gram: Matrix
        if width**2 <= rows.nnz:
            blocks = (rows[span].toarray().astype(float) for span in spans(self._size, _BLOCK))
            self._gram = sum(block.T @ block for block in blocks)
        else:
            self._gram = aslinearoperator(rows.T.tocsr()) @ aslinearoperator(rows)

    def fitted(self, ridge: float) -> tuple[float, Floats]:
        """The intercept and the weights."""

        def product(x: Floats) -> Floats:
            centred = self._gram @ x - self._size * (self._means @ x) * self._means
            return np.asarray(centred + ridge * x)

        weights = cg(
            LinearOperator(self._gram.shape, product, dtype=np.float64), self._goal, rtol=1e-4
        )[0]
        return float(self._level - self._means @ weights), np.asarray(weights, float)
