import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import smisum
from smisum.solvers.search import find_best
from tests import reference

QUERY = {"indices": [0, 1]}


@pytest.fixture
def points(random):
    return random.random((120, 16)) ** 3


@given(st.lists(st.tuples(st.integers(-2, 4), st.sampled_from([0, 0, 1, 3, np.inf])), min_size=1))
def test_the_search_finds_the_first_best_under_any_valid_ceilings(pairs):
    gains, slacks = np.array(pairs * 5, dtype=float).T
    assert find_best(gains.take, gains + slacks, 1.0) == gains.argmax()


def test_gains_within_the_tolerance_go_to_the_lowest_index():
    keys = {"function": {"name": "modular", "column": "w"}, "budget": 3}
    for unit in 1e-25, 1, 1e25:
        scores = unit * np.array([1, 1 + 1e-13, 1 + 1e-9])
        assert smisum.select(np.eye(3), metadata={"w": scores}, **keys).indices == [2, 0, 1]


@pytest.mark.parametrize(
    ("keys", "optimizer", "guaranteed"),
    [
        ({}, "lazy", True),
        ({"query": QUERY, "private": {"indices": [2]}, "diversity": 1}, "lazy", True),
        ({"function": "concave_over_modular", "query": QUERY}, "lazy", True),
        ({"function": "log_det"}, "lazy", True),
        ({"function": {"name": "log_det", "ridge": 0.5}}, "lazy", False),
        ({"function": "log_det", "query": QUERY}, "greedy", False),
        ({"function": "saturated_cover", "query": QUERY}, "greedy", False),
        ({"function": "saturated_cover", "private": QUERY}, "lazy", True),
        ({"function": {"name": "graph_cut", "lambda": 1}}, "lazy", False),
        ({"function": "graph_cut", "private": QUERY, "mode": "cgmax"}, "lazy", True),
        ({"function": "graph_cut", "private": np.ones((1, 16)), "mode": "cgmax"}, "lazy", False),
        (
            {"diversity": {"weight": 1, "function": {"name": "graph_cut", "lambda": 1}}},
            "lazy",
            False,
        ),
    ],
)
def test_auto_and_the_guarantee_follow_the_traits(points, keys, optimizer, guaranteed):
    result = smisum.select(points, budget=12, **keys)
    assert result.optimizer == optimizer
    assert (result.guarantee and result.guarantee.ratio) == (1 - 1 / math.e if guaranteed else None)
    assert result.indices == smisum.select(points, budget=12, optimizer="greedy", **keys).indices


def test_lazy_is_refused_where_gains_can_rise(points):
    with pytest.raises(smisum.InputError, match="gains can rise"):
        smisum.select(points, budget=3, function="log_det", query=QUERY, optimizer="lazy")


@pytest.mark.parametrize("optimizer", ["stochastic", "random"])
def test_random_optimizers_are_seeded_and_report_exact_values(points, optimizer):
    f = reference.facility_location(reference.cosine(points), 120)
    first, again, other = (
        smisum.select(points, budget=20, optimizer=optimizer, seed=seed) for seed in (1, 1, 2)
    )
    assert first == again
    assert first.indices != other.indices
    assert first.value == pytest.approx(f(first.indices))


def test_stochastic_lies_between_random_and_greedy(points):
    random, stochastic, greedy = (
        smisum.select(points, budget=20, optimizer=name)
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
def test_every_item_once_among_ties_with_a_zero_diagonal(optimizer):
    kernel = 1 - np.eye(9)
    result = smisum.select(kernel, budget=9, similarity="precomputed", optimizer=optimizer)
    assert (sorted(result.indices), result.value) == (list(range(9)), 9)


def test_progress_counts_the_picks(points):
    seen = []
    smisum.select(points, budget=3, progress=lambda *step: seen.append(step))
    assert seen == [(1, 3), (2, 3), (3, 3)]
