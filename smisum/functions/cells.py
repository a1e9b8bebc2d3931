"""A function that is a sum over rows, seen as the cells of rows that each pick serves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from smisum.compute.arrays import Floats, Indices


@dataclass(frozen=True)
class Cells:
    value: float
    """That of the picks, to float32's precision."""
    neighbours: Sequence[Indices]
    """For each pick, the items of its cell, nearest first. No item is in two cells."""
    worth: Callable[[int, Indices], Floats] | None
    """For the pick at a position: about what each of these items would add in its place.

    None if the function has more to it than its cells.
    """
    losses: Floats
    """For each pick, what the others would lose without it."""
    residuals: Floats
    """For each row, what it could still give."""


def summed(parts: Sequence[tuple[float, Cells]]) -> Cells:
    def worth(position: int, items: Indices) -> Floats:
        terms = (weight * cells.worth(position, items) for weight, cells in parts if cells.worth)
        return sum(terms, np.zeros(len(items)))

    value, losses, residuals = (
        np.sum([weight * getattr(cells, name) for weight, cells in parts], axis=0)
        for name in ("value", "losses", "residuals")
    )
    is_whole = all(cells.worth for _, cells in parts)
    return Cells(
        float(value), parts[0][1].neighbours, worth if is_whole else None, losses, residuals
    )
