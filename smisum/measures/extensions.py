"""A set function's two extensions to points of the unit cube."""

import numpy as np

from smisum.compute.arrays import Floats, Indices, without
from smisum.compute.randomness import Randomness
from smisum.functions.base import SetFunction

MOST_EXACT_FRACTIONS = 12


def lovasz(function: SetFunction, point: Floats) -> float:
    """The mean of f({i: x_i ≥ θ}) over a uniform θ. It is convex if f is submodular."""
    support = np.flatnonzero(point)
    order = np.argsort(-point[support], kind="stable")
    return float(point[support][order] @ function.chain(support)(order))


def multilinear(
    function: SetFunction, point: Floats, randomness: Randomness, samples: int
) -> float:
    """The mean of f over sets that hold item i with probability x_i; sampled if there are many."""
    certain, open_items = np.flatnonzero(point == 1), np.flatnonzero((point > 0) & (point < 1))
    if len(open_items) > MOST_EXACT_FRACTIONS:
        return float(np.mean([function.value(_draw(point, randomness)) for _ in range(samples)]))
    held = (np.arange(2 ** len(open_items))[:, None] >> np.arange(len(open_items))) & 1 == 1
    chances = np.where(held, point[open_items], 1 - point[open_items]).prod(axis=1)
    values = [function.value(np.concatenate([certain, open_items[row]])) for row in held]
    return float(chances @ values)


def multilinear_gradient(
    function: SetFunction, point: Floats, items: Indices, randomness: Randomness, samples: int
) -> Floats:
    """An estimate of the mean of f(R + j) − f(R − j), for each of these items j."""
    total = np.zeros(len(point))
    for _ in range(samples):
        state = function.start()
        state.add(_draw(point, randomness))
        others = without(items, state.members)
        total[others] += state.rough_gains(others)
        total[state.members] += state.losses(state.members)
    return np.asarray(total[items] / samples)


def _draw(point: Floats, randomness: Randomness) -> Indices:
    return np.flatnonzero(randomness.uniform(len(point)) < point)
