"""DPP MAP: greedy, the softmax extension, and matched pairs."""

import json
from itertools import combinations

import numpy as np
import pytest

import smisum
from smisum.solvers.softmax import SoftmaxExtension
from tests import reference
from tests.conftest import ROOT

MAP = {"name": "log_det", "ridge": 0}
SIZE = 9
SUBSETS = [items for count in range(SIZE + 1) for items in combinations(range(SIZE), count)]
SIDES = {"row": np.arange(SIZE) // 3, "shelf": np.arange(SIZE) % 3}
CONSTRAINTS = {
    "none": ({}, lambda items: True),
    "budget": ({"budget": 3}, lambda items: len(items) == 3),
    "groups": (
        {"groups": {"column": "row", "max": 1}},
        lambda items: len({*SIDES["row"][list(items)]}) == len(items),
    ),
    "matching": (
        {"groups": [{"column": side, "max": 1} for side in SIDES]},
        lambda items: all(len({*side[list(items)]}) == len(items) for side in SIDES.values()),
    ),
}


def scaled_kernel(seed):
    random = np.random.default_rng(seed)
    quality = np.exp(random.normal(0.5, 0.5, SIZE))
    similarity = reference.cosine(random.normal(size=(SIZE, 6)), signed=True)
    return similarity * quality * quality[:, None]


@pytest.mark.parametrize("seed", range(3))
def test_the_extension_is_its_sum_over_subsets_and_has_that_gradient(seed):
    kernel, point = scaled_kernel(seed), np.random.default_rng(seed).random(SIZE)
    point[:2] = 0, 1

    def by_definition(x):
        return np.log(
            sum(
                np.where(np.isin(range(SIZE), items), x, 1 - x).prod()
                * np.linalg.det(kernel[np.ix_(items, items)])
                for items in SUBSETS
            )
        )

    extension, steps = SoftmaxExtension(kernel), 1e-6 * np.eye(SIZE)
    assert extension.value(point) == pytest.approx(by_definition(point))
    slopes = [(by_definition(point + step) - by_definition(point - step)) / 2e-6 for step in steps]
    assert extension.gradient(point) == pytest.approx(slopes, abs=1e-6)


@pytest.mark.parametrize("constraint", CONSTRAINTS)
def test_softmax_averages_99_percent_of_the_best(constraint):
    (keys, allows), shares = CONSTRAINTS[constraint], []
    for seed in range(20):
        kernel = scaled_kernel(seed)
        f = reference.log_det(kernel, 0)
        result = smisum.select(
            kernel,
            similarity="precomputed",
            function=MAP,
            optimizer="softmax",
            metadata=SIDES,
            **keys,
        )
        assert allows(result.indices)
        assert result.value == pytest.approx(f(result.indices))
        assert (result.optimizer, result.guarantee) == ("softmax", None)
        shares.append(result.value / max(f(items) for items in SUBSETS if allows(items)))
    assert np.mean(shares) >= 0.99


def test_softmax_respects_include_private_cost_and_the_rank(random):
    features, price = random.normal(size=(60, 20)), random.uniform(1, 3, 60)
    keys = {"function": MAP, "metadata": {"price": price}, "budget": 6}
    keys |= {"include": {"indices": [4]}, "private": {"indices": [9]}}
    keys |= {"cost": {"column": "price", "limit": 10}}
    result = smisum.select(features, optimizer={"name": "softmax", "shortlist": 30}, **keys)
    assert result.indices[0] == 4
    assert 9 not in result.indices
    assert price[result.indices].sum() <= 10
    assert result.value == pytest.approx(smisum.evaluate(features, selection=result, **keys).value)
    assert any("30 items" in note for note in result.notes)
    full = smisum.select(features, function=MAP, budget=30, optimizer="softmax")
    assert (len(full.indices), full.stop_reason) == (20, "zero_determinant")
    with pytest.raises(smisum.InputError, match="needs function: log_det"):
        smisum.select(features, budget=3, optimizer="softmax")


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    "keys",
    [
        {"function": MAP},
        {"function": MAP | {"quality": "q"}, "given": {"indices": [3, 8]}},
        {"function": "log_det", "similarity": "dot"},
        {"function": "concave_over_modular"},
    ],
)
def test_the_lazy_front_gives_plain_greedys_picks(random, monkeypatch, keys, dtype):
    monkeypatch.setattr("smisum.solvers.search._FEWEST_FOR_A_SHORTLIST", 100)
    features = random.random((2000, 24)).astype(dtype)[random.integers(0, 2000, 3000)]
    keys = keys | {"budget": 30, "metadata": {"q": random.uniform(0.5, 2, 3000)}}
    lazy = smisum.select(features, **keys)
    monkeypatch.setattr("smisum.kernels.features.Cosine.rough_energies", lambda *_: None)
    assert lazy.indices == smisum.select(features, optimizer="greedy", **keys).indices


@pytest.mark.parametrize("similarity", ["cosine", "rbf"])
@pytest.mark.parametrize("keys", [{}, {"optimizer": "softmax"}, {"match": {"neighbors": 2}}])
def test_pairs_share_a_topic_and_cover_the_topics(random, similarity, keys):
    centres, topics = 3 * random.normal(size=(6, 32)), random.permutation(np.arange(54) % 6)
    rows = centres[topics] + 0.5 * random.normal(size=(54, 32))
    matching = smisum.match(rows[:30], rows[30:], budget=6, similarity=similarity, **keys)
    first, second = np.transpose(matching.pairs)
    assert topics[first].tolist() == topics[30 + second].tolist()
    assert sorted(topics[first]) == [*range(6)]


def test_the_value_of_pairs_is_as_documented_and_no_item_is_used_twice(random):
    ours, theirs = random.normal(size=(5, 16)), random.normal(size=(7, 16))
    matching = smisum.match(ours, theirs, budget=9)
    first, second = np.transpose(matching.pairs)
    assert sorted(first) == [*range(5)]
    assert len({*second}) == 5
    left, right = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (ours, theirs))
    alike = (left[first] * right[second]).sum(axis=1).clip(0)
    assert matching.similarities == pytest.approx(alike)
    spread = np.linalg.slogdet(reference.cosine(left[first] + right[second], signed=True))[1]
    assert matching.value == pytest.approx(10 * alike.sum() + spread, abs=1e-5)
    with pytest.raises(smisum.InputError, match="private: match would ignore it"):
        smisum.match(ours, theirs, private={"indices": [0]})


def test_the_match_command(cli, folder):
    data = ROOT / "sample_data"
    cli("match", data / "fashion.npz", data / "bags.npy", "-k", 3, "-o", "pairs.json")
    matching = json.loads((folder / "pairs.json").read_text())
    lines = [f"{first:03}.png\t{second}" for first, second in matching["pairs"]]
    assert cli("match", "-c", "pairs.json").stdout.splitlines() == lines
    assert set(np.load(data / "fashion.npz")["label"][np.array(matching["pairs"])[:, 0]]) == {"bag"}


@pytest.mark.parametrize("optimizer", ["auto", "softmax"])
def test_map_stops_at_the_rank_of_a_rounded_kernel_and_refuses_a_singular_start(random, optimizer):
    rows = random.normal(size=(200, 10))
    keys = {"function": MAP, "optimizer": optimizer, "budget": 30}
    for kernel in (rows @ rows.T).astype("f4"), (rows @ rows.T).round(6):
        assert len(smisum.select(kernel, similarity="precomputed", **keys).indices) == 10
    with pytest.raises(smisum.InputError, match="determinant 0"):
        smisum.select(rows[[0, 0, 1]], include={"indices": [0, 1]}, **keys)


def test_greedy_map_needs_no_budget_unless_it_would_be_empty():
    keys = {"similarity": "precomputed", "function": MAP}
    assert smisum.select(np.diag([2, 0.5, 3]), **keys).indices == [2, 0]
    with pytest.raises(smisum.InputError, match="the best set is empty"):
        smisum.select(np.diag([1, 0.5, 1 + 2e-16]), **keys)


def test_pairs_of_tagged_items_count_both_sides_tags():
    ours, theirs = {"tags": ["z"]}, {"tags": ["z;w;u;v", "z"]}
    assert smisum.match(ours, theirs, budget=1, similarity="cosine").pairs == [(0, 1)]
