"""The log-determinant at its edges: signs, low ranks, rounding and the dual."""

import numpy as np
import pytest

import smisum
from tests import reference


def test_dpp_map_fills_the_budget_up_to_the_rank(random):
    points = random.normal(size=(30, 5)) @ random.normal(size=(5, 20))
    keys = {"function": {"name": "log_det", "ridge": 0}}
    f = reference.log_det(reference.cosine(points, signed=True), 0)
    assert smisum.select(points, budget=4, **keys).indices == reference.greedy(f, range(30), 4)
    for optimizer in "auto", "stochastic", "random":
        result = smisum.select(points, budget=9, optimizer=optimizer, **keys)
        assert (len(result.indices), result.stop_reason) == (5, "zero_determinant")


X = np.random.default_rng(0).normal(size=(12, 16))


def test_a_kernel_that_is_not_quite_psd_gives_the_clean_ones_answer():
    clean = reference.cosine(X[:, :4], signed=True)
    rounded = clean.round(6)
    assert np.linalg.eigvalsh(rounded)[0] < 0
    for ridge, budget in (1, 12), (0, 4):
        keys = {"similarity": "precomputed", "function": {"name": "log_det", "ridge": ridge}}
        result = smisum.select(rounded, budget=budget, **keys)
        assert result.indices == reference.greedy(
            reference.log_det(clean, ridge), range(12), budget
        )
        assert result.value == pytest.approx(
            reference.log_det(clean, ridge)(result.indices), abs=1e-4
        )
    assert len(smisum.select(rounded, budget=9, **keys).indices) == 4
    with pytest.raises(smisum.InputError, match="positive semi-definite"):
        smisum.select(clean - 0.01 * np.eye(12), budget=2, **keys)
    with pytest.raises(smisum.InputError, match="similarities of 0 or more"):
        smisum.select(clean, budget=2, similarity="precomputed")


def test_a_strength_that_breaks_the_determinant_is_refused():
    with pytest.raises(smisum.InputError, match="not positive definite"):
        smisum.select(X, budget=3, function="log_det", query={"features": X[:2], "strength": 5})


def test_log_det_keeps_the_sign_of_the_cosine(random):
    points = random.normal(size=(20, 16))
    f = reference.log_det(reference.cosine(points, signed=True), 1)
    assert smisum.select(points, budget=6, function="log_det").indices == reference.greedy(
        f, range(20), 6
    )


MAP = {"name": "log_det", "ridge": 0}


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


@pytest.mark.parametrize(
    "keys", [{"budget": 40}, {"budget": 9, "mode": "complement"}, {"partition": 3}]
)
@pytest.mark.parametrize("similarity", ["cosine", "dot"])
def test_log_dets_dual_gives_the_whole_kernels_answer(random, similarity, keys):
    points = random.normal(size=(60, 5))
    kernel = points @ points.T if similarity == "dot" else reference.cosine(points, signed=True)
    function = {"name": "log_det", "ridge": 1.5, "quality": "q"}
    keys = keys | {"function": function, "metadata": {"q": random.uniform(0.5, 2, 60)}}
    dual = smisum.select(points, similarity=similarity, **keys)
    whole = smisum.select(kernel, similarity="precomputed", **keys)
    assert (dual.indices, dual.blocks) == (whole.indices, whole.blocks)
    assert dual.value == pytest.approx(whole.value, rel=1e-10)
