"""Feature rows mean the same in any storage, and travel without copies."""

import pickle

import numpy as np
import pytest
from scipy import sparse

import smisum
from smisum.core.points import Points
from tests.clusters import POINTS


def test_a_shard_travels_as_a_file_name_or_else_as_its_own_rows(folder):
    np.save("points.npy", POINTS)
    rows = np.arange(0, 3000, 4)
    for matrix, most in (np.asarray(np.load("points.npy", "r")), 0.05), (POINTS, 0.6):
        sent = pickle.dumps(Points(matrix).renumbered(rows, len(rows)))
        assert len(sent) < most * POINTS.nbytes
        assert (pickle.loads(sent)[slice(0, 9)] == POINTS[rows[:9]]).all()


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"similarity": "rbf"},
        {"scale": "center"},
        {"function": "log_det"},
        {"function": "concave_over_modular"},
        {"function": "probabilistic_set_cover"},
    ],
)
def test_sparse_features_give_the_dense_answer(random, keys):
    points = random.random((90, 30)) * (random.random((90, 30)) < 0.3)
    keys = keys | {"budget": 6, "query": points[80:85], "private": points[85:]}
    expected = smisum.select(points[:80], **keys)
    result = smisum.select(sparse.coo_matrix(points[:80]), **keys)
    assert (result.indices, result.value) == (expected.indices, pytest.approx(expected.value))
