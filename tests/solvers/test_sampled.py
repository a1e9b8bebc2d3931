"""The sampled optimizer stays close to the exact search, in little memory."""

import tracemalloc

import numpy as np
import pytest

import smisum
from tests.clusters import POINTS, STEERING, clustered

SAMPLED = {"name": "sampled", "size": 500}


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"similarity": "rbf", "scale": "standard"},
        {"query": STEERING["query"], "diversity": 0.2},
        {"private": STEERING["private"], "given": {"indices": [1, 2]}},
        STEERING,
        {"function": "graph_cut"},
        {"function": "saturated_cover", "private": {"indices": [7]}},
        {"function": {"name": "mixture", "parts": ["facility_location", "log_det"]}},
        {"include": {"indices": [2999, 5]}, "exclude": {"indices": range(100, 2900)}},
    ],
    ids=lambda keys: "+".join(keys),
)
def test_it_is_close_to_the_exact_search_and_its_value_is_exact(keys):
    points = POINTS[:3000]
    result = smisum.select(points, budget=30, optimizer=SAMPLED, **keys)
    assert result.value == pytest.approx(smisum.evaluate(points, selection=result, **keys).value)
    first = smisum.evaluate(points, selection=result.indices[:3], budget=30, **keys).value
    assert sum(result.gains[:3]) == pytest.approx(first)
    assert result.value > 0.96 * smisum.select(points, budget=30, **keys).value
    assert (len(set(result.indices)), result.guarantee) == (30, None)
    assert any("a sample of" in note for note in result.notes)


def test_refinement_only_raises_the_value():
    values = [
        smisum.select(POINTS, budget=30, optimizer=SAMPLED | {"rounds": rounds}).value
        for rounds in (0, 1, 3)
    ]
    assert values[0] < values[1] <= values[2]


@pytest.mark.parametrize("similarity", ["cosine", "rbf"])
def test_a_few_relevant_items_are_not_sampled_away(random, similarity):
    points = clustered(6000)
    rare = 3 * random.normal(size=24) + random.normal(size=(9, 24))
    points[1000:1006] = rare[:6]
    keys = {"budget": 3, "query": rare[6:], "similarity": similarity, "private": points[1000:1001]}
    exact = smisum.select(points, mode="csmimax", **keys)
    for seed in range(3):
        result = smisum.select(points, mode="csmimax", optimizer=SAMPLED, seed=seed, **keys)
        assert 1000 not in result.indices
        assert result.value > 0.95 * exact.value


def test_sampled_keeps_costs_and_groups(random):
    metadata = {
        "price": random.random(3010),
        "kind": np.where(np.arange(3010) < 2, "rare", "usual"),
    }
    keys = {"cost": {"column": "price", "limit": 4}, "groups": {"column": "kind", "min": 2}}
    result = smisum.select(POINTS, metadata=metadata, budget=20, optimizer=SAMPLED, **keys)
    assert {0, 1} <= set(result.indices)
    assert metadata["price"][result.indices].sum() == pytest.approx(result.constraints["cost"].used)
    assert metadata["price"][result.indices].sum() <= 4


def test_auto_samples_only_what_is_large_and_quadratic():
    points = clustered(75_001)

    def optimizer(size, **keys):
        # Few rows count, so that the exact search is quick.
        weights = {"metadata": {"w": np.arange(size) < 40}, "item_weight": "w"}
        return smisum.select(
            points[:size], **({} if "function" in keys else weights), **keys
        ).optimizer

    assert optimizer(75_000, budget=3) == "lazy"
    assert optimizer(75_001, budget=3, function="log_det") == "lazy"
    assert optimizer(75_001, until=0.2) == "lazy"
    assert optimizer(75_001, budget=3) == "fast"


def test_a_large_file_is_sampled_without_being_copied(folder, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    np.save("large.npy", np.tile(clustered(100_000), 8) * np.geomspace(1e-4, 1, 192, dtype="f4"))
    tracemalloc.start()
    result = smisum.select("large.npy", budget=5, optimizer=SAMPLED, scale="standard")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(result.indices) == 5
    assert peak < (folder / "large.npy").stat().st_size / 2
