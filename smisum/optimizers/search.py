"""Finding the best candidate with as few exact gains as possible."""

import numpy as np

from smisum.compute.arrays import Floats, Indices
from smisum.functions.base import State

TIE_TOLERANCE = 1e-11
"""Gains are tied when they differ by less than this share of the largest gain so far."""

_FIRST_BATCH = 16
_GROWTH = 4


def tolerance(scale: float, gain: float) -> float:
    return TIE_TOLERANCE * max(scale, abs(gain) if np.isfinite(gain) else 0)


def best_candidate(
    state: State, candidates: Indices, ceilings: Floats, scale: float
) -> tuple[int, float]:
    """The candidate with the largest gain, the lowest index among ties, and its gain.

    `ceilings` holds an upper bound on each candidate's gain, and is tightened in place. Candidates
    are evaluated from the highest ceiling down, in growing batches, until no other can win.
    """
    batch_size = _FIRST_BATCH
    if (estimate := state.estimates()) is not None:
        np.minimum(ceilings, estimate.values[candidates] + estimate.error, out=ceilings)
        batch_size = 1
    batch = np.flatnonzero(ceilings == np.inf)
    if not len(batch):
        batch = _highest(ceilings, batch_size)
    unsettled = np.ones(len(candidates), dtype=bool)
    contenders: Indices | None = None
    best = -np.inf
    while len(batch):
        ceilings[batch] = gains = state.gains(candidates[batch])
        unsettled[batch] = False
        best = max(best, float(gains.max()))
        slack = tolerance(scale, best)
        if contenders is None:
            contenders = np.flatnonzero(ceilings >= best - slack)
        else:
            contenders = contenders[ceilings[contenders] >= best - slack]
        waiting = unsettled[contenders]
        leader = contenders[waiting.argmin()]
        # A later candidate that can only tie need not be looked at. Equal ceilings are common.
        can_win = (contenders < leader) | (ceilings[contenders] > best + slack / 1024)
        rivals = contenders[waiting & can_win]
        batch_size *= _GROWTH
        batch = rivals[_highest(ceilings[rivals], batch_size)]
    return int(candidates[leader]), float(ceilings[leader])


def _highest(values: Floats, count: int) -> Indices:
    if len(values) <= count:
        return np.arange(len(values))
    if count == 1:
        return np.array([values.argmax()])
    return np.argpartition(values, -count)[-count:]
