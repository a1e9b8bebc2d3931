"""Greedy takes the best item at each step, whichever shortcuts it uses."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import smisum
from smisum.solvers.search import find_best
from tests import instances, reference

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


def test_lazy_is_refused_where_gains_can_rise(points):
    with pytest.raises(smisum.InputError, match="gains can rise"):
        smisum.select(points, budget=3, function="log_det", query=QUERY, optimizer="lazy")


def test_progress_counts_the_picks(points):
    seen = []
    smisum.select(points, budget=3, progress=lambda *step: seen.append(step))
    assert seen == [(1, 3), (2, 3), (3, 3)]


SIZE = 8
SLACK = 1e-9
EVERYTHING = frozenset(range(SIZE))


@pytest.mark.parametrize("seed", range(8))
def test_greedy_on_the_complement_keeps_its_additive_guarantee(seed):
    """Lemma 18."""
    instance = instances.make(seed, SIZE)
    f, g = instance.f, reference.complement(instance.f, SIZE)
    best = max(reference.subsets(EVERYTHING, 3), key=g)
    slump = max(f(EVERYTHING - best) - f(EVERYTHING - best - {j}) for j in EVERYTHING - best)
    value = smisum.select(**instance.keys, mode="complement", budget=3, optimizer="greedy").value
    assert value >= (1 - 1 / np.e) * (g(best) - 3 * slump) - SLACK


MAP = {"name": "log_det", "ridge": 0}


def log_det_gains(x, ridge):
    """For the kernel XXᵀ + ridge·I, by the Schur complement."""

    def gains(held):
        links = x @ x[held].T
        inverse = np.linalg.inv(links[held] + ridge * np.eye(len(held)))
        left = (x**2).sum(axis=1) + ridge - (links @ inverse * links).sum(axis=1)
        return np.log(left.clip(1e-300))

    return gains


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("case", ["map", "map with qualities", "dot", "concave"])
def test_a_shortlist_of_many_items_loses_no_pick(random, case, dtype):
    features = random.random((11_000, 24)).astype(dtype)[random.integers(0, 11_000, 16_500)]
    x, quality = features.astype(float), random.uniform(0.5, 2, 16_500)
    units = x / np.linalg.norm(x, axis=1, keepdims=True)
    keys, gains, count = {
        "map": ({"function": MAP}, log_det_gains(units, 0), 24),
        "map with qualities": (
            {"function": MAP | {"quality": "q"}, "given": {"indices": [3, 8]}},
            log_det_gains(units * quality[:, None], 0),
            22,
        ),
        "dot": ({"function": "log_det", "similarity": "dot"}, log_det_gains(x, 1), 30),
        "concave": (
            {"function": "concave_over_modular"},
            lambda held: np.sqrt(x[held].sum(axis=0) + x).sum(axis=1),
            30,
        ),
    }[case]
    held = [3, 8] if "given" in keys else []
    for _ in range(count):
        each = gains(held)
        each[held] = -np.inf
        held.append(int(np.argmax(each >= each.max() - 1e-9)))
    result = smisum.select(features, budget=30, metadata={"q": quality}, **keys)
    assert (result.optimizer, result.indices) == ("lazy", held[-count:])
