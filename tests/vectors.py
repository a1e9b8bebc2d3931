"""Forty vectors and five outside ones, on which plain greedy can follow any formula."""

import numpy as np
import pytest

from tests import reference

SIZE = 40
X = np.random.default_rng(3).normal(0.4, 1, size=(SIZE + 5, 16))
S = reference.cosine(X)
QUERY, PRIVATE = [40, 41, 42], [43, 44]


def greedy(f, budget, start=()):
    picks = list(start)
    while len(picks) < budget:
        picks.append(max((j for j in range(SIZE) if j not in picks), key=lambda j: f([*picks, j])))
    return picks


def assert_is_greedy(result, f, start=()):
    assert result.indices == greedy(f, len(result.indices), start)
    assert result.value == pytest.approx(f(result.indices))
