"""A ridge regression from items' predictors to how much the references want them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, lsqr

from smisum.core.arrays import Floats, Indices, Matrix
from smisum.tasks.worth import Predictors

RIDGES = 0.3, 1.0, 3.0, 10.0, 30.0, 100.0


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


def fitted(rows: Matrix, targets: Floats, ridge: float) -> tuple[float, Floats]:
    """The intercept and the weights."""
    means, turned = np.asarray(rows.mean(axis=0), float), rows.T.tocsr()
    centred = LinearOperator(
        rows.shape,
        lambda x: rows @ x - means @ x,
        lambda y: turned @ y - means * y.sum(),
        dtype=float,
    )
    weights = lsqr(centred, targets - targets.mean(), np.sqrt(ridge), atol=1e-5, btol=1e-5)[0]
    return float(targets.mean() - means @ weights), np.asarray(weights, float)
