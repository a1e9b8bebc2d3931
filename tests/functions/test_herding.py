"""Herding: its formula, and samples that match their collection better than chance."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from scipy.spatial.distance import cdist

import smisum
from tests import reference
from tests.records import as_records, columns_of, people, select

TABLE = people(2000)
RECORDS = as_records(TABLE, kind=TABLE["job"].to_numpy(), score=np.arange(2000.0))
RANDOM_SAMPLES = [np.random.default_rng(seed).choice(2000, 100, False) for seed in range(20)]


def total_variation(sample, whole):
    shares = (
        pd.Series(x).astype(str).fillna("").value_counts(normalize=True) for x in (sample, whole)
    )
    return pd.Series.sub(*shares, fill_value=0).abs().sum() / 2


def column_gap(picks, table=TABLE):
    sample, numbers = TABLE.iloc[picks], table.select_dtypes("number")
    return np.mean(
        [
            stats.ks_2samp(sample[x].fillna(1e9), table[x].fillna(1e9), method="asymp").statistic
            if x in numbers
            else total_variation(sample[x], table[x])
            for x in table
        ]
    )


def pair_gap(picks):
    pairs = TABLE["job"] + (TABLE["income"] > TABLE["income"].median()).astype(str)
    return total_variation(pairs[picks], pairs)


def herd(**keys):
    return select(RECORDS, **{"budget": 100, "function": "herding"} | keys)


@pytest.mark.parametrize("keys", [{}, {"given": {"indices": [3, 4]}}, {"item_weight": "weight"}])
@pytest.mark.parametrize("private", [[], [0, 7, 9]])
def test_each_pick_is_greedy_for_the_formula(keys, private):
    table, weights = people(30), np.linspace(1, 3, 30)
    hidden = {"private": {"indices": private, "lookalikes": "allow"}} if private else {}
    collection = as_records(table, weight=weights)
    result = select(collection, budget=6, function="herding", **keys, **hidden)

    weights = weights if "item_weight" in keys else np.ones(30)
    weights[private] = 0
    closeness = -reference.record_distances(columns_of(table))
    near = reference.herding(
        reference.nearest_landmarks(closeness, np.flatnonzero(weights)), weights
    )
    columns = reference.column_herding(columns_of(table), weights)
    given = [3, 4] if "given" in keys else []
    f = reference.information(lambda a: 0.9 * columns(a) + 0.1 * near(a), None, given)
    assert result.indices == reference.greedy(f, set(range(30)) - {*private, *given}, 6)
    assert result.value == pytest.approx(f(result.indices))


def test_embeddings_follow_the_formula_with_outside_items_given(random):
    points = random.normal(size=(43, 16))
    result = smisum.select(points[:40], budget=6, function="herding", given=points[40:])
    phi = reference.nearest_landmarks(reference.cosine(points), range(40))
    f = reference.information(reference.herding(phi, np.ones(40)), None, [40, 41, 42])
    assert result.indices == reference.greedy(f, range(40), 6)
    assert result.value == pytest.approx(f(result.indices))


@pytest.mark.parametrize("optimizer", ["auto", {"name": "sampled", "size": 200}])
def test_columns_and_pairs_match_better_than_chance(optimizer):
    picks = herd(optimizer=optimizer).indices
    assert column_gap(picks) < 0.4 * np.mean([*map(column_gap, RANDOM_SAMPLES)])
    assert pair_gap(picks) < np.mean([*map(pair_gap, RANDOM_SAMPLES)])
    assert column_gap(picks[:30]) < 0.6 * np.mean([column_gap(x[:30]) for x in RANDOM_SAMPLES])


@pytest.mark.parametrize("form", ["dense", "sparse", "distances", "graph"])
def test_classes_keep_their_proportions(form, random):
    labels = np.repeat(np.arange(5), [600, 300, 150, 100, 50])
    points = random.normal(size=(5, 24))[labels] + random.normal(size=(1200, 24)) / (
        1 + labels[:, None]
    )
    distances = cdist(points, points)
    is_linked = distances <= np.sort(distances, axis=1)[:, [8]]
    features, keys = {
        "dense": (points, {}),
        "sparse": (sparse.csr_array(points.clip(0)), {}),
        "distances": (distances, {"similarity": "distances"}),
        "graph": (sparse.csr_array(1.0 * (is_linked | is_linked.T)), {"similarity": "precomputed"}),
    }[form]
    picks = smisum.select(features, budget=120, function="herding", **keys).indices
    chance = [total_variation(random.choice(labels, 120, False), labels) for _ in range(20)]
    assert total_variation(labels[picks], labels) < 0.6 * np.mean(chance)


def test_a_large_private_list_leaves_the_rest_to_be_matched():
    is_private = (TABLE["age"] > 38).to_numpy()
    picks = herd(private={"indices": np.flatnonzero(is_private).tolist()}).indices
    assert not is_private[picks].any()
    assert column_gap(picks, TABLE[~is_private]) < 0.04


def test_excluded_items_still_count_in_the_distribution():
    excluded = np.flatnonzero(TABLE["job"] == "clerk")[::2].tolist()
    picks = herd(exclude={"indices": excluded}, include={"indices": [excluded[0] + 1]}).indices
    assert not {*picks} & {*excluded}
    assert column_gap(picks) < 0.04


def test_each_class_is_matched_under_per():
    picks = np.array(herd(per="kind").indices)
    clerks = (TABLE["job"] == "clerk").to_numpy()
    assert clerks[picks].sum() == round(100 * clerks.mean())
    assert column_gap(picks[clerks[picks]], TABLE[clerks]) < 0.05


def test_quality_tips_the_picks():
    assert np.mean(herd(quality="score").indices) > np.mean(herd(quality="-score").indices) + 300


def test_batches_go_on_where_their_sample_runs_out():
    rare = np.where(np.arange(2000) % 400, 0, np.arange(2000) + 1)
    result = select(
        as_records(TABLE, group=rare),
        budget=8,
        function="herding",
        groups={"column": "group", "max": 1},
        optimizer={"name": "sampled", "size": 10},
    )
    assert (len(result.indices), result.stop_reason) == (6, "constraints")


def test_auto_samples_a_long_search_and_keeps_the_value_exact(random):
    points = random.normal(size=(12_000, 3))
    result = smisum.select(points, budget=900, function="herding")
    assert (result.optimizer, len({*result.indices})) == ("fast", 900)
    assert "sample" in result.notes[0]
    value = smisum.evaluate(points, selection=result, function="herding").value
    assert value == pytest.approx(result.value)


@pytest.mark.parametrize("points", [np.ones((5, 2)), np.zeros((5, 20)), np.ones((1, 1))])
def test_identical_items_fill_the_budget(points):
    result = smisum.select(points, budget=3, function="herding")
    assert len(result.indices) == result.value == min(3, len(points))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"function": "herding", "query": {"indices": [0]}}, "Remove the query"),
        ({"function": {"name": "herding", "marginals": 0.5}}, "no columns to match"),
    ],
)
def test_it_refuses_what_has_no_meaning(keys, message):
    with pytest.raises(smisum.InputError, match=message):
        smisum.select(np.eye(20), budget=2, **keys)
