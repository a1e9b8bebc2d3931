"""The softmax extension is its definition, and its sets are near the best."""

from itertools import combinations

import numpy as np
import pytest

import smisum
from smisum.solvers.softmax import SoftmaxExtension
from tests import reference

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
