"""Every optimizer copes with ties, zeros, opposites and extreme magnitudes."""

import numpy as np
import pytest

import smisum
from tests import reference

X = np.random.default_rng(0).normal(size=(12, 16))
DATA = {
    "plain": X,
    "one item": X[:1],
    "all alike": np.ones((12, 16)),
    "ties": np.repeat(X[:3], 4, axis=0),
    "zero rows": X * (np.arange(12) % 3 > 0)[:, None],
    "opposites": np.vstack([X[:6], -X[:6]]),
    "1e25": (X * 1e25).astype("f4"),
    "1e-25": (X * 1e-25).astype("f4"),
    "far from the origin": X + 1e9,
}
FUNCTIONS = {
    "facility_location": lambda s, size: reference.facility_location(s.clip(0), size),
    "graph_cut": lambda s, size: reference.graph_cut(s.clip(0), size, 2),
    "saturated_cover": lambda s, size: reference.saturated_cover(s.clip(0), size, 1),
    "log_det": lambda s, size: reference.log_det(s, 1),
}
OPTIMIZERS = [
    "auto",
    "greedy",
    {"name": "stochastic", "epsilon": 1e-9},
    "random_greedy",
    "local_search",
    "continuous",
    {"name": "sampled", "size": 5},
    "random",
]


@pytest.mark.parametrize("similarity", ["cosine", "rbf"])
@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("data", DATA)
def test_every_item_is_picked_once_at_the_right_value(data, function, similarity):
    rows, size = DATA[data], len(DATA[data])
    for optimizer in OPTIMIZERS:
        keys = {"function": function, "similarity": similarity, "optimizer": optimizer}
        result = smisum.select(rows, budget=size, scale="none", **keys)
        bandwidth = result.spec["similarity"].get("bandwidth")
        s = reference.rbf(rows, bandwidth) if bandwidth else reference.cosine(rows, signed=True)
        assert sorted(result.indices) == [*range(size)], optimizer
        assert result.value == pytest.approx(FUNCTIONS[function](s, size)(range(size))), optimizer
