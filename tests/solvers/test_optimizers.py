"""The randomized, continuous and local optimizers do what sets each apart."""

import math
from collections import Counter

import numpy as np
import pytest

import smisum
from smisum import InputError
from tests import instances, reference


def by_score(scores, **keys):
    """A modular problem, in which the best set can be seen by eye."""
    metadata = {"score": scores} | keys.pop("metadata", {})
    function = {"name": "modular", "column": "score"}
    return smisum.select(np.eye(len(scores)), metadata=metadata, function=function, **keys)


@pytest.mark.parametrize("seed", range(8))
def test_local_search_ends_where_no_single_change_helps(seed):
    instance = instances.make(seed, 10)
    f = reference.complement(instance.f, 10)
    keys = {"mode": "complement", "budget": 6, "include": {"indices": [0]}}
    optimizer = {"name": "local_search", "start": "random"}
    picks = set(smisum.select(**instance.keys | keys, optimizer=optimizer).indices)
    near = [items for items in reference.subsets(range(10), 6) if 0 in items]
    near = [items for items in near if len(items - picks) <= 1 and len(picks - items) <= 1]
    assert f(picks) == pytest.approx(max(map(f, near)))


def test_local_search_polishes_a_result_file(points, folder):
    rough = smisum.select(points, budget=5, optimizer="random")
    (folder / "rough.json").write_text(rough.to_json())
    polished = smisum.select(points, budget=5, optimizer="local_search", initial="rough.json")
    assert polished.value > rough.value
    again = smisum.select(
        points, budget=5, optimizer="local_search", initial={"indices": polished.indices}
    )
    assert again.indices == polished.indices


def test_double_greedy_needs_no_budget_and_adds_on_a_tie():
    assert by_score([2, -1, 0, 3], optimizer="double_greedy").indices == [0, 2, 3]
    assert by_score([2, -1, 0, 3], optimizer="double_greedy", budget=1).indices == [3]
    with pytest.raises(InputError, match="the best set is empty"):
        smisum.select(
            np.eye(16), function={"name": "log_det", "ridge": 0}, optimizer="double_greedy"
        )


def test_continuous_greedy_escapes_greedys_trap_in_a_matroid():
    tags = {"tags": ["a;b;c;x", "d;e;f", "a;b;c"], "kind": ["p", "p", "q"]}
    keys = {"function": "set_cover", "groups": {"column": "kind", "max": 1}}
    assert smisum.select(tags, **keys).value == 4
    assert smisum.select(tags, optimizer="continuous", **keys).value == 6


def test_random_greedy_draws_evenly_from_the_k_best(points):
    s = reference.cosine(points)
    keys = {"budget": 3, "optimizer": "random_greedy"}
    firsts = Counter(smisum.select(points, seed=seed, **keys).indices[0] for seed in range(60))
    assert sorted(firsts) == sorted(np.argsort(-s.sum(axis=0))[:3])
    assert min(firsts.values()) >= 10


@pytest.mark.parametrize(
    "optimizer", ["auto", "random_greedy", "stochastic", "continuous", "sampled"]
)
def test_a_budget_far_above_the_collection_costs_nothing(points, optimizer):
    assert smisum.select(points[:8], budget=10**12, mode="complement", optimizer=optimizer).indices


def test_starts_that_cannot_be_used_are_explained(points):
    barred = {"initial": {"indices": [1]}, "private": {"indices": [1]}}
    with pytest.raises(InputError, match="initial: none of its items"):
        smisum.select(points, budget=2, optimizer="local_search", **barred)
    with pytest.raises(InputError, match="Use auto or local_search"):
        smisum.select(
            points, budget=2, optimizer="double_greedy", function={"name": "log_det", "ridge": 0}
        )


@pytest.fixture
def skewed(random):
    return random.random((120, 16)) ** 3


@pytest.mark.parametrize("optimizer", ["stochastic", "random"])
def test_random_optimizers_are_seeded_and_report_exact_values(skewed, optimizer):
    f = reference.facility_location(reference.cosine(skewed), 120)
    first, again, other = (
        smisum.select(skewed, budget=20, optimizer=optimizer, seed=seed) for seed in (1, 1, 2)
    )
    assert first == again
    assert first.indices != other.indices
    assert first.value == pytest.approx(f(first.indices))


def test_stochastic_lies_between_random_and_greedy(skewed):
    random, stochastic, greedy = (
        smisum.select(skewed, budget=20, optimizer=name)
        for name in ("random", "stochastic", "lazy")
    )
    assert random.value < 0.98 * greedy.value < stochastic.value
    assert random.guarantee is None
    assert stochastic.guarantee.in_expectation
    assert stochastic.guarantee.ratio == pytest.approx(1 - 1 / math.e - 0.01)


def test_stochastic_looks_further_when_its_sample_has_no_gain():
    features = np.zeros((200, 1))
    features[150] = 1
    optimizer = {"name": "stochastic", "epsilon": 0.99}
    assert smisum.select(features, budget=2, function="set_cover", optimizer=optimizer).value == 1


@pytest.mark.parametrize("optimizer", ["greedy", "lazy", "stochastic", "random"])
def test_every_item_is_picked_once_among_ties_with_a_zero_diagonal(optimizer):
    kernel = 1 - np.eye(9)
    result = smisum.select(kernel, budget=9, similarity="precomputed", optimizer=optimizer)
    assert (sorted(result.indices), result.value) == (list(range(9)), 9)
