"""Every random number, drawn on the host so that a seed means the same on any device."""

from functools import cached_property

import numpy as np

from smisum.compute.arrays import Floats, Indices


class Randomness:
    def __init__(self, seed: int) -> None:
        self._seed = seed

    @cached_property
    def _generator(self) -> "np.random.Generator":
        # Made on first use: most runs draw nothing, and need not import numpy.random.
        return np.random.default_rng(self._seed)

    def sample(self, items: Indices, count: int) -> Indices:
        """Up to `count` distinct items, in random order."""
        return self._generator.choice(items, min(count, len(items)), replace=False)

    def weighted(self, weights: Floats) -> int:
        """One position, drawn in proportion to the weights; any position if all are zero."""
        total = weights.sum()
        return int(self._generator.choice(len(weights), p=weights / total if total > 0 else None))

    def uniform(self, count: int) -> Floats:
        return self._generator.random(count)

    def below(self, bound: int) -> int:
        return int(self._generator.integers(bound))

    def normal(self, count: int) -> Floats:
        return self._generator.standard_normal(count)
