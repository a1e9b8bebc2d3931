"""The knn similarity keeps exactly each row's nearest items."""

import numpy as np
import pytest

import smisum
from tests import reference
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
