"""Queries and qualities move the picks as they say."""

import numpy as np
import pytest
from scipy import sparse

import smisum
from smisum import InputError
from tests import reference
from tests.clusters import EXAMPLES, ITEMS, SMALL, on_target
from tests.conftest import ROOT


def test_the_default_query_covers_its_kind_better_than_the_nearest_items():
    result = smisum.select(ITEMS, budget=10, query=EXAMPLES)
    assert (result.spec["function"]["name"], on_target(result)) == ("query_cover", 1)
    s = reference.cosine(np.vstack([ITEMS, EXAMPLES]))
    nearest = np.argsort(-s[600:, :600].max(axis=0))[:10]
    assert s[:60, result.indices].max(axis=1).mean() > s[:60, nearest].max(axis=1).mean()
    assert smisum.select(ITEMS, spec=result.spec, query=EXAMPLES) == result


def test_the_default_query_finds_a_real_class_and_a_named_mode_keeps_the_papers_formula():
    photos, query = ROOT / "sample_data/fashion.npz", ROOT / "sample_data/sneakers.npy"
    new, old = (smisum.select(photos, budget=10, query=query, mode=x) for x in (None, "smimax"))
    assert old.spec["function"]["name"] == "facility_location"
    assert new.metrics.labels["sneaker"] >= 8


def test_a_query_of_two_kinds_keeps_both():
    picks = np.array(
        smisum.select(ITEMS, budget=10, query=np.vstack([EXAMPLES, ITEMS[70]])).indices
    )
    assert set(picks // 60) == {0, 1}


@pytest.mark.parametrize("size", [2, 6, 12, 100, 5000])
def test_a_close_match_comes_first(random, size):
    rows = random.normal(0.7, 1, size=(size, 64))
    assert smisum.select(rows, budget=1, query=rows[1] + random.normal(0, 0.3, 64)).indices == [1]


@pytest.mark.parametrize(
    "keys",
    [{"similarity": "knn"}, {"similarity": "rbf"}, {"optimizer": {"name": "sampled", "size": 50}}],
)
def test_a_query_goes_with_other_similarities_and_optimizers(keys):
    assert on_target(smisum.select(ITEMS, budget=10, query=EXAMPLES, **keys)) == 1


def test_a_float16_query_goes_with_sparse_features():
    features, query = sparse.csr_array(ITEMS.clip(0)), EXAMPLES.clip(0).astype(np.float16)
    assert on_target(smisum.select(features, budget=5, query=query)) == 1


def test_a_higher_strength_counts_more_of_the_collection_as_relevant():
    photos, query = ROOT / "sample_data/fashion.npz", ROOT / "sample_data/sneakers.npy"
    narrow, broad = (
        smisum.select(photos, budget=15, query={"features": query, "strength": x}) for x in (1, 8)
    )
    assert broad.metrics.labels["sneaker"] < narrow.metrics.labels["sneaker"]


def shares(*weights):
    return {"name": "mixture", "parts": [{"function": "log_det", "weight": x} for x in weights]}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"budget": 3, "diversity": "100%"}, "below 100%"),
        ({"budget": 3, "function": shares("30%", "30%")}, "add up to 60%"),
        ({"budget": 3, "function": shares("60%", "40%", 1)}, "less than 100%"),
        ({"partition": 2, "function": shares("60%", "40%")}, "only of a summary"),
        ({"until": 0.5, "diversity": "30%"}, "Add -k"),
        ({"budget": 3, "item_weight": "score", "function": "log_det"}, "no sum over the items"),
        ({"budget": 3, "item_weight": "score"}, "row 0, column 'score' is -1"),
        ({"budget": 3, "quality": "score", "optimizer": "random"}, "would ignore"),
        ({"partition": 2, "quality": "score"}, "would ignore quality"),
        (
            {
                "partition": {
                    "blocks": 2,
                    "objective": "welfare",
                    "functions": [{"name": "mmr", "column": "score"}] * 2,
                }
            },
            "mmr works in",
        ),
    ],
)
def test_steering_that_would_do_nothing_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        smisum.select(ITEMS[:20], metadata={"score": np.arange(20) - 1}, **keys)


@pytest.mark.parametrize("sign", ["", "-"])
@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"function": "log_det"},
        {"function": "disparity_min"},
        {"mode": "complement"},
        {"optimizer": "local_search"},
        {"optimizer": {"name": "sampled", "size": 100}},
    ],
    ids=str,
)
def test_quality_takes_the_best_of_each_burst(random, keys, sign):
    bursts = np.repeat(random.normal(size=(30, 64)), 5, axis=0) + random.normal(0, 0.1, (150, 64))
    scores = np.where(np.arange(150) % 5 == 3, 900, 20) * (-1 if sign else 1)
    keys = keys | {"metadata": {"sharp": scores}, "budget": 20}
    result = smisum.select(bursts, quality=f"{sign}sharp", **keys)
    assert {row % 5 for row in result.indices} == {3}
    assert len({row // 5 for row in result.indices}) == 20
    assert result.spec["quality"] == {"column": f"{sign}sharp", "weight": 0.2}


def test_qualitys_weight_sets_how_much_it_matters(random):
    scores = random.random(600)
    results = [
        smisum.select(ITEMS, budget=30, metadata={"q": scores}, quality=quality)
        for quality in ("none", {"column": "q", "weight": 0}, "q", {"column": "q", "weight": 5})
    ]
    means = [scores[result.indices].mean() for result in results]
    assert means[0] == means[1] < means[2] < means[3]
    assert results[2].value > 0.98 * results[0].value
    assert results[2].guarantee.ratio == pytest.approx(results[0].guarantee.ratio / 1.2)


@pytest.mark.parametrize("optimizer", ["auto", "local_search", "stochastic", "continuous"])
@pytest.mark.parametrize("function", ["disparity_sum", "disparity_min"])
def test_a_zero_vector_is_picked_last(function, optimizer):
    rows = SMALL * (np.arange(30) % 10 > 0)[:, None]
    keys = {"function": function, "optimizer": optimizer}
    assert all(row % 10 for row in smisum.select(rows, budget=8, **keys).indices)
    assert sorted(smisum.select(rows, budget=30, **keys).indices[-3:]) == [0, 10, 20]


def test_a_used_up_objective_does_not_turn_to_zero_vectors():
    rows = np.vstack([np.zeros(24), SMALL[:3], SMALL[:3]])
    assert 0 not in smisum.select(rows, budget=6).indices
