"""A matrix of distances: k-medoids, its checks, and not being taken for similarities."""

from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist

import smisum
from smisum.data.collection import Collection
from smisum.data.distances import as_square
from tests import reference

RANDOM = np.random.default_rng(5)
POINTS = RANDOM.normal(size=(3, 2))[np.arange(60) % 3] * 6 + RANDOM.normal(size=(60, 2))
DISTANCES = cdist(POINTS, POINTS)
WIDE = RANDOM.normal(size=(60, 300))


def total(picks, distances=DISTANCES):
    return distances[:, list(picks)].min(axis=1).sum()


def hollow(matrix):
    return matrix * (1 - np.eye(len(matrix)))


@pytest.mark.parametrize("kind", [np.float64, np.float32, np.uint8])
def test_facility_location_is_k_medoids(kind):
    distances = (5 * DISTANCES).astype(kind)
    exact = distances.astype(float)
    result = smisum.select(distances, budget=3, similarity="distances")
    assert result.indices == reference.greedy(lambda a: -total(a, exact), range(60), 3)
    ceiling = result.spec["similarity"]["ceiling"]
    assert ceiling * (60 - result.value) == pytest.approx(total(result.indices, exact))
    assert result.metrics.total_distance == pytest.approx(total(result.indices, exact))
    best = smisum.select(distances, budget=3, similarity="distances", optimizer="local_search")
    least = min(total(picks, exact) for picks in combinations(range(60), 3))
    assert total(best.indices, exact) == pytest.approx(least)


def test_a_lower_ceiling_caps_each_distance():
    result = smisum.select(DISTANCES, budget=2, similarity={"name": "distances", "ceiling": 2})
    assert 2 * (60 - result.value) == pytest.approx(total(result.indices, DISTANCES.clip(max=2)))


def test_a_condensed_matrix_is_expanded_in_its_own_type():
    condensed = pdist(POINTS).astype(np.float32)[:, None]
    square = as_square(Collection(name="d", features=condensed)).features
    assert square.dtype == np.float32
    assert square == pytest.approx(DISTANCES)
    with pytest.raises(smisum.InputError, match="1,769 is no such number"):
        as_square(Collection(name="d", features=condensed[1:]))


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[0, -1], [1, 0]], "row 0, column 1 is -1"),
        ([[0, 1], [1, 0.5]], "row 1, column 1 is 0.5"),
        (sparse.csr_array(DISTANCES), "sparse"),
        (POINTS, "square"),
    ],
)
def test_what_holds_no_distances_is_refused(matrix, message):
    with pytest.raises(smisum.InputError, match=message):
        smisum.select(matrix, budget=1, similarity="distances")


@pytest.mark.parametrize(
    "matrix",
    [
        DISTANCES,
        DISTANCES[:8, :8],
        DISTANCES**2 / 1e6,
        cdist(WIDE, WIDE, "cosine"),
        cdist(WIDE > 0, WIDE > 0, "hamming"),
        pdist(POINTS)[:, None],
    ],
)
def test_distances_are_not_taken_for_similarities(matrix):
    with pytest.raises(smisum.InputError, match="Use similarity: distances"):
        smisum.select(matrix, budget=2, similarity="precomputed")


@pytest.mark.parametrize(
    "matrix",
    [
        np.exp(-DISTANCES / 50),
        1 + reference.cosine(WIDE, signed=True),
        1.0 * (DISTANCES < 2),
        1.0 * (np.arange(60) % 2 != np.arange(60)[:, None] % 2),
        np.ones((9, 9)),
        RANDOM.random((60, 60)),
    ],
)
def test_a_graph_with_a_zero_diagonal_is_still_a_similarity(matrix):
    assert len(smisum.select(hollow(matrix), budget=2, similarity="precomputed").indices) == 2


def test_a_private_item_is_as_safe_as_among_similarities():
    points = np.vstack([POINTS, POINTS[:1]])
    keys = {"similarity": "distances", "private": {"indices": [0], "lookalikes": "allow"}}
    result = smisum.select(cdist(points, points), budget=61, **keys)
    assert sorted(result.indices) == [*range(1, 60)]


def test_look_alikes_are_found_by_distance():
    private = {"indices": [0, 3, 6, 9, 12]}
    picks = smisum.select(DISTANCES, budget=20, similarity="distances", private=private).indices
    assert all(pick % 3 for pick in picks)
