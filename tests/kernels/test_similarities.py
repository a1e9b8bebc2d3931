"""Each similarity is the one that the docs define."""

import numpy as np
import pytest
from scipy import sparse

import smisum
from tests import reference
from tests.clusters import POINTS


@pytest.mark.parametrize("function", ["facility_location", "graph_cut", "saturated_cover"])
@pytest.mark.parametrize(
    "keys", [{}, {"query": {"indices": [1, 2]}}, {"private": {"indices": [3]}}]
)
def test_a_sparse_kernel_gives_the_dense_answer(function, keys):
    kernel = reference.cosine(POINTS[:200])
    kernel[kernel < 0.4] = 0
    keys = keys | {"budget": 12, "function": function, "similarity": "precomputed"}
    expected, result = (
        smisum.select(kernel, **keys),
        smisum.select(sparse.csr_array(kernel), **keys),
    )
    assert (result.indices, result.value) == (expected.indices, pytest.approx(expected.value))


@pytest.mark.parametrize("width", [2, 20])
def test_equal_rows_have_similarity_1(width):
    assert smisum.select(np.ones((1, width)), budget=1).value == pytest.approx(1)
    result = smisum.select(np.ones((50, width)), budget=3)
    assert result.gains == pytest.approx([50, 0, 0])


def test_a_zero_vector_is_similar_to_nothing():
    assert smisum.select(np.eye(17, 16), budget=17).value == 16


def test_rbfs_default_bandwidth_is_half_the_median_distance(random):
    points = random.normal(size=(31, 3))
    distances = np.linalg.norm(points[:, None] - points, axis=2)[np.triu_indices(31, 1)]
    result = smisum.select(points, budget=4)
    bandwidth = np.median(distances) / 2
    assert result.spec["similarity"] == {"name": "rbf", "bandwidth": pytest.approx(bandwidth)}
    assert result.indices == reference.facility_greedy(reference.rbf(points, bandwidth), 4)[0]


@pytest.mark.parametrize("name", ["facility_location", "saturated_cover"])
def test_a_precomputed_matrix_is_read_as_row_i_column_a(name, random):
    s = random.random((12, 12)) * random.random(12) * 50
    f = reference.facility_location(s, 12)
    f = f if name == "facility_location" else reference.saturated_cover(s, 12, 3 / 12)
    result = smisum.select(s, budget=3, function=name, similarity="precomputed")
    assert result.value == pytest.approx(f(reference.greedy(f, range(12), 3)))
