"""What users of other libraries look for, against the plain formulas."""

import csv
from itertools import combinations

import numpy as np
import pytest

import smisum
from tests import reference
from tests.conftest import ROOT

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
def test_the_query_side_informations(function, pool, concave, query, private, eta, nu):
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
def test_disparities(name, pool):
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
    assert result.value == pytest.approx(
        smisum.select(s, similarity="precomputed", budget=90).value
    )


def test_assignments_are_the_nearest_picks_and_weights_add_up():
    result = smisum.select(X, budget=5)
    assigned = smisum.assign(X, selection=result)
    nearest = reference.cosine(X, signed=True)[:, result.indices].argmax(axis=1)
    assert assigned.picks.tolist() == [result.indices[at] for at in nearest]
    assert assigned.weights.tolist() == np.bincount(nearest).tolist()
    assert assigned.similarities.sum() == pytest.approx(result.value)


def test_the_assignments_file_keeps_to_classes_and_names_no_private_item(cli, folder):
    photos = ROOT / "sample_data/fashion.npz"
    flags = ["-k", 18, "--per", "label", "--private", "label=bag", "--assignments", "a.csv"]
    picks = cli("select", photos, *flags).stdout.split()
    rows = list(csv.DictReader((folder / "a.csv").read_text().splitlines()))
    label = {row["id"]: row["label"] for row in rows}
    assert (len(rows), "bag" in label.values()) == (270, False)
    assert all(label[row["pick_id"]] == row["label"] for row in rows)
    assert {row["id"] for row in rows if row["weight"] != "0"} == set(picks)
    assert sum(int(row["weight"]) for row in rows) == 270
    assert "two outputs" in cli("select", photos, *flags, "-o", "a.csv", status=2).stderr


INSIDE = {"query": {"indices": [1, 2]}, "private": {"indices": [5]}}


@pytest.mark.parametrize(
    "keys",
    [
        {"budget": 4},
        {"budget": 4, "mode": "complement"},
        {"budget": 4, "per": "side", "metadata": {"side": np.zeros(12)}},
        {"budget": 4, "mode": "smimax", "query": INSIDE["query"], "diversity": 0.1},
        {"budget": 4, "mode": "cgmax", "private": INSIDE["private"]},
        {"budget": 4, "mode": "csmimax", "diversity": 0.1, **INSIDE},
        {"budget": 4, "mode": "nsmimax", **INSIDE},
        {"budget": 4, "limits": {"query": "50%"}, "query": INSIDE["query"]},
        {"partition": 3},
        {"mode": "centroid", "sets": {"a": {"indices": [0, 1]}, "b": {"indices": [1, 6]}}},
    ],
    ids=lambda keys: keys.get("mode", [*keys][-1]),
)
def test_a_value_alone_serves_every_mode(keys):
    own = smisum.select(X[:12], function=reference.facility_location(S, 12), **keys)
    built_in = smisum.select(X[:12], **keys)
    assert own.value == pytest.approx(built_in.value)
    assert own.spec["function"]["value"] == "<in memory>"


def test_a_function_of_feature_rows_takes_outside_items():
    def value(rows):
        return np.sqrt(rows.sum(axis=0)).sum()

    keys = {"budget": 5, "query": abs(X[QUERY])}
    custom = {"name": "custom", "value": value, "takes": "features"}
    built_in = smisum.select(abs(X[:SIZE]), function="concave_over_modular", **keys)
    assert smisum.select(abs(X[:SIZE]), function=custom, **keys).indices == built_in.indices
    with pytest.raises(smisum.InputError, match="outside items have no indices"):
        smisum.select(X, function=len, **keys)
    with pytest.raises(smisum.InputError, match="returned nan"):
        smisum.select(X, function=lambda items: np.nan, budget=2)
