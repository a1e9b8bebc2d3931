"""The query-side informations, the disparities and MMR, against their plain formulas."""

from itertools import combinations

import numpy as np
import pytest

import smisum
from tests import reference
from tests.vectors import PRIVATE, QUERY, SIZE, S, X, assert_is_greedy, greedy


@pytest.mark.parametrize("eta", [1, 0.3, 0])
@pytest.mark.parametrize("private", [[], PRIVATE])
@pytest.mark.parametrize("query", [QUERY, [1, 7]])
@pytest.mark.parametrize(
    ("function", "pool", "concave"),
    [
        ("query_facility_location", np.max, abs),
        ("query_concave_over_modular", np.sum, np.sqrt),
        ({"name": "query_concave_over_modular", "concave": "log1p"}, np.sum, np.log1p),
    ],
)
@pytest.mark.parametrize("nu", [1, 0.3])
def test_a_query_side_information_is_its_formula(function, pool, concave, query, private, eta, nu):
    s = (S[query] - nu * S[private].max(axis=0, initial=0)).clip(0)

    def f(items):
        return concave(pool(s[:, items], 1)).sum() + eta * concave(pool(s[:, items], 0)).sum()

    members = {"features": X[query]} if query is QUERY else {"indices": query}
    result = smisum.select(
        X[:SIZE],
        function=function,
        budget=6 if eta else 2,
        query=members | {"strength": eta},
        private={"features": X[private], "lookalikes": "allow", "strength": nu}
        if private
        else None,
    )
    assert_is_greedy(result, f)
    assert result.guarantee.ratio == pytest.approx(1 - 1 / np.e)


def test_a_query_side_information_needs_a_query_and_gets_real_diversity():
    keys = {"function": "query_facility_location", "budget": 3}
    with pytest.raises(smisum.InputError, match="Give a query"):
        smisum.select(X, **keys)
    result = smisum.select(X[:SIZE], query=X[QUERY], diversity=0.1, **keys)
    assert result.spec["diversity"]["function"]["name"] == "facility_location"


@pytest.mark.parametrize(("name", "pool"), [("disparity_sum", sum), ("disparity_min", min)])
def test_a_disparity_is_its_formula(name, pool):
    points = abs(X[:SIZE])
    s = reference.cosine(points)
    result = smisum.select(points, function=name, budget=7)
    assert_is_greedy(result, lambda a: pool(1 - s[pair] for pair in combinations(a, 2)), [0])
    assert (len(result.indices), result.notes, result.guarantee) == (7, [], None)


@pytest.mark.parametrize("key", ["given", "private"])
def test_disparity_min_goes_on_by_the_farthest_point_from_a_tight_set(key):
    points = abs(X[:SIZE])
    points[1] = points[0] + 0.01
    s = reference.cosine(points)
    result = smisum.select(points, function="disparity_min", budget=5, **{key: {"indices": [0, 1]}})
    assert result.indices == greedy(lambda a: -s[a[-1], a[:-1]].max(), 7, [0, 1])[2:]


@pytest.mark.parametrize("weight", [0, 0.3, 0.5, 1])
def test_mmr_is_the_usual_rule(random, weight):
    score = random.random(SIZE)

    def f(items):
        repeats = (S[a, items[:at]].max(initial=0) for at, a in enumerate(items))
        return weight * score[items].sum() - (1 - weight) * sum(repeats)

    function = {"name": "mmr", "column": "score", "lambda": weight}
    keys = {"function": function, "metadata": {"score": score}, "budget": 12}
    result = smisum.select(X[:SIZE], **keys)
    assert_is_greedy(result, f)
    assert len(result.indices) == 12
    assert smisum.evaluate(X[:SIZE], selection=result, **keys).value == pytest.approx(result.value)
    with pytest.raises(smisum.InputError, match="mmr needs one"):
        smisum.select(X[:SIZE], optimizer="continuous", **keys)
