"""Every mode, constraint and optimizer against the enumerated optimum."""

from functools import cache
from itertools import product

import numpy as np
import pytest

import smisum
from tests import instances, reference
from tests.optima import PROBLEMS, SIZE, objective_of, solved

SEEDS = range(24)
# These trade value for a guarantee, or are baselines. The others must average 95%.
LOWER_BARS = {"random_greedy": 0.85, "double_greedy": 0.85, "stochastic": 0.85, "random": 0.6}


def share_of_optimum(name, seed):
    result, optimum = solved(PROBLEMS[name], instances.make(seed, SIZE))
    return result and (result.value / optimum if optimum > 1e-9 else 1.0)


@pytest.mark.slow
@pytest.mark.parametrize("name", PROBLEMS)
def test_selections_are_feasible_and_near_the_optimum(name):
    shares = [share for seed in SEEDS if (share := share_of_optimum(name, seed)) is not None]
    assert len(shares) > len(SEEDS) / 2
    assert np.mean(shares) >= LOWER_BARS.get(name, 0.95)


@cache
def partitions(size, blocks):
    labellings = (np.array((0, *rest)) for rest in product(range(blocks), repeat=size - 1))
    every = (
        [frozenset(np.flatnonzero(labels == b).tolist()) for b in range(blocks)]
        for labels in labellings
    )
    return [partition for partition in every if all(partition)]


def partition_share(objective, seed, size=8):
    instance, count = instances.make(seed, size), 2 + seed // 4 % 2
    f = instance.f

    def value(blocks):
        if objective == "robust":
            return min(map(f, blocks))
        if objective == "mutual_information":
            return reference.multi_information(f, blocks)
        return sum(map(f, blocks)) - f(range(size))

    least = {"robust": size // count, "cluster": size // (2 * count)}.get(objective, 1)
    allowed = [blocks for blocks in partitions(size, count) if min(map(len, blocks)) >= least]
    result = smisum.select(**instance.keys, partition={"blocks": count, "objective": objective})
    assert [frozenset(block) for block in result.blocks] in allowed
    assert result.value == pytest.approx(value(result.blocks), abs=1e-9)
    if objective == "cluster":
        return min(map(value, allowed)) / result.value if result.value > 1e-9 else 1.0
    optimum = max(map(value, allowed))
    return result.value / optimum if optimum > 1e-9 else 1.0


@pytest.mark.parametrize("objective", ["robust", "welfare", "mutual_information", "cluster"])
def test_partitions_are_near_the_optimum(objective):
    assert np.mean([partition_share(objective, seed) for seed in SEEDS]) >= 0.95


def centroid_share(seed):
    instance, random = instances.make(seed, SIZE), np.random.default_rng(seed)
    f, sets = instance.f, [set(random.choice(SIZE, 4, replace=False).tolist()) for _ in range(3)]

    def cost(items):
        return sum(2 * f({*items} | each) - f(items) - f(each) for each in sets)

    named = {str(at): {"indices": each} for at, each in enumerate(sets)}
    result = smisum.select(**instance.keys, mode="centroid", sets=named)
    assert (result.value, result.gains) == (pytest.approx(cost(result.indices)), None)
    return min(map(cost, reference.subsets(range(SIZE)))) / result.value


def test_centroids_are_near_the_optimum():
    shares = [centroid_share(seed) for seed in SEEDS]
    assert min(shares) > 1 / 1.2
    assert np.mean(shares) > 0.98


@pytest.mark.parametrize(
    "keys",
    [
        {"optimizer": "random_greedy", "budget": 3},
        {"optimizer": "random_greedy", "budget": 5, "mode": "complement"},
        {"optimizer": "double_greedy", "mode": "complement"},
        {"optimizer": {"name": "stochastic", "epsilon": 0.3}, "budget": 3},
    ],
)
def test_guarantees_in_expectation_hold_over_many_seeds(keys):
    instance = instances.make(0, SIZE)
    optimum = max(
        map(objective_of(keys, instance), reference.subsets(range(SIZE), keys.get("budget")))
    )
    results = [smisum.select(**instance.keys | keys | {"seed": seed}) for seed in range(30)]
    assert results[0].guarantee.in_expectation
    assert np.mean([result.value for result in results]) >= results[0].guarantee.ratio * optimum
    assert len({tuple(result.indices) for result in results}) > 1
