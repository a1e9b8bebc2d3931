"""Greedy MMR on unit vectors, for lists so short that building a problem would take longest.

It gives the picks of `GreedySearch` on `functions.mmr`, in float32, except that copies go last.
"""

import numpy as np

from smisum.core.arrays import Floats, Indices, Mask, Singles, row_maxima

_SHORTLIST = 256
# Float32 rounding keeps a vector's cosine with its copy above this.
_COPY = 1 - 1e-5
# Gains lie within ±1, so an item that is set back by this comes after all that are not.
_SETBACK = 4.0


def mmr_order(
    units: Singles, is_blank: Mask, relevance: Floats, diversity: float, budget: int
) -> tuple[list[int], list[float]]:
    """Up to `budget` picks and their gains. Relevance is from 0 to 1, and breaks ties.

    Gains never rise. So the best items are picked among themselves for as long as they beat the
    best of the rest, and one matrix product then brings the rest up to date.
    """
    rewards, setback = (1 - diversity) * relevance, _SETBACK if diversity else 0
    merits = rewards - 2 * setback * is_blank
    closest = np.zeros(len(units))
    picks: list[int] = []
    gains: list[float] = []

    def priorities(merits: Floats, closest: Floats) -> Floats:
        return np.asarray(merits - diversity * closest - setback * (closest > _COPY))

    budget = min(budget, len(units))
    while (start := len(picks)) < budget:
        pool, floor = _shortlist(priorities(merits, closest), relevance, len(units) - start)
        rows, own, near = units[pool], merits[pool], closest[pool]
        while len(picks) < budget:
            ranking = priorities(own, near)
            if ranking[best := ranking.argmax()] < floor:
                break
            picks.append(item := int(pool[best]))
            gains.append(float(rewards[item] - diversity * near[best]))
            own[best] = merits[item] = -np.inf
            np.maximum(near, rows @ rows[best], out=near)
        if len(picks) < budget:
            np.maximum(closest, row_maxima(units @ units[picks[start:]].T), out=closest)
    return picks, gains


def _shortlist(priorities: Floats, relevance: Floats, left: int) -> tuple[Indices, float]:
    """The best items, the most relevant first; and a floor that every other item is below."""
    floor = -np.inf if left <= _SHORTLIST else np.partition(priorities, -_SHORTLIST)[-_SHORTLIST]
    pool = np.flatnonzero(priorities >= floor)
    return pool[np.argsort(-relevance[pool], kind="stable")], floor
