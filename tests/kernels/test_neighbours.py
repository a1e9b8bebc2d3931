"""Each row's nearest items are found, exactly or as nearly as asked, and knn keeps those."""

import numpy as np
import pytest
from scipy import sparse

import smisum
from smisum.core.points import Points
from smisum.kernels.features import Cosine
from smisum.kernels.inverted_file import Effort, probed_nearest
from smisum.kernels.neighbours import nearest
from smisum.kernels.rbf import Rbf
from smisum.kernels.rises import rises
from tests import reference
from tests.clusters import clustered, of_kind
from tests.vectors import QUERY, SIZE, S, X, assert_is_greedy


def pruned(s, count):
    inner = s[:SIZE, :SIZE]
    kept = s.copy()
    kept[:SIZE, :SIZE] = np.where(inner >= np.sort(inner)[:, -count, None], inner, 0)
    return np.maximum(kept, kept.T)


def test_knn_keeps_each_rows_nearest_and_all_of_an_outside_items():
    keys = {"similarity": {"name": "knn", "neighbors": 5}, "budget": 6}
    s = pruned(S, 5)
    f = reference.facility_location(s, SIZE)
    assert_is_greedy(smisum.select(X[:SIZE], **keys), f)
    focused = smisum.select(X[:SIZE], query=X[QUERY], mode="smimax", **keys)
    assert_is_greedy(focused, reference.information(f, QUERY, []))
    assert focused.metrics.query_representation == pytest.approx(
        S[np.ix_(QUERY, focused.indices)].max(axis=1).mean()
    )
    cut = smisum.select(X[:SIZE], function="graph_cut", **keys)
    assert_is_greedy(cut, reference.graph_cut(s, SIZE, 2))


@pytest.mark.parametrize("base", ["cosine", {"name": "rbf", "bandwidth": 2}])
def test_knn_is_exact_on_thousands_of_items(random, base):
    points = random.normal(size=(1501, 8))
    s = reference.cosine(points) if base == "cosine" else reference.rbf(points, 2)
    s[s < np.sort(s)[:, -4, None]] = 0
    s = np.maximum(s, s.T)
    result = smisum.select(
        points, similarity={"name": "knn", "neighbors": 4, "base": base}, budget=90
    )
    assert result.value == pytest.approx(s[:, result.indices].max(axis=1).sum())
    assert result.value == pytest.approx(sum(reference.facility_greedy(s, 90)[1]))


@pytest.mark.parametrize("count", [1, 10, 40])
@pytest.mark.parametrize("kind", ["cosine", "rbf", "sparse", "repeats"])
def test_an_inverted_file_finds_the_share_of_neighbours_that_is_asked(random, kind, count):
    rows = clustered(6000)
    rows = rows[random.zipf(1.3, 6000) % 6000] if kind == "repeats" else rows
    points = Points(sparse.csr_array(rows * (rows > 1)) if kind == "sparse" else rows)
    kernel = Rbf.of(points, 3) if kind == "rbf" else Cosine.of(points)
    these, those = np.arange(2500), np.arange(1000, 6000)
    found = probed_nearest(kernel, these, those, count, Effort(0.97))
    s = kernel.exact(these, those)
    assert found.similarities == pytest.approx(np.take_along_axis(s, found.targets, 1), abs=1e-4)
    assert (found.similarities >= np.sort(s)[:, -count, None] - 1e-4).mean() > 0.94


@pytest.mark.parametrize("count", [1, 24, 25, 300])
def test_the_nearest_are_those_of_a_sort(random, count):
    kernel, rows = Cosine.of(Points(random.normal(size=(9000, 5)))), np.arange(70)
    found = nearest(kernel, rows, np.arange(9000), count).in_order()
    s = kernel.exact(rows, np.arange(9000))
    assert found.similarities == pytest.approx(-np.sort(-s)[:, :count], abs=1e-6)
    assert found.similarities == pytest.approx(np.take_along_axis(s, found.targets, 1), abs=1e-6)


@pytest.mark.parametrize("kind", ["cosine", "rbf", "repeats", "nearly parallel"])
def test_rises_are_those_of_the_running_maxima(random, kind):
    rows = of_kind(
        {"cosine": "noise", "rbf": "clustered", "repeats": "duplicates"}.get(kind, kind), 1500
    )
    kernel = Rbf.of(Points(rows), 3) if kind == "rbf" else Cosine.of(Points(rows))
    kernel = kernel.weighted(random.random(1500))
    these, items = np.arange(100, 1400), random.integers(0, 1500, 9000)
    low, high = np.sort(random.choice([0, 0.5, 1], (2, 1300)), axis=0)
    block = np.column_stack([low, kernel.exact(these, items).clip(low[:, None], high[:, None])])
    running = np.maximum.accumulate(block, axis=1)
    sums, levels = rises(kernel, these, items, low, high)
    assert sums == pytest.approx(kernel.weights[these] @ np.diff(running), abs=1e-11)
    assert levels == pytest.approx(running[:, -1], abs=1e-13)
