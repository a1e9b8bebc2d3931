"""Every mode, constraint and optimizer against the enumerated optimum."""

from functools import cache
from itertools import product

import numpy as np
import pytest

import smisum
from tests import instances, reference

SEEDS = range(24)
SIZE = 10
COST = {"cost": {"column": "price", "limit": 6}}
ROWS = {"column": "row", "min": 1, "max": 2}
MATCHING = [{"column": "row", "max": 1}, {"column": "shelf", "max": 1}]

PROBLEMS = {
    "generic": {"budget": 4},
    "smimax": {"budget": 3, "mode": "smimax"},
    "cgmax": {"budget": 3, "mode": "cgmax"},
    "csmimax": {"budget": 3, "mode": "csmimax"},
    "complement": {"budget": 4, "mode": "complement"},
    "nsmimax": {"budget": 4, "mode": "nsmimax"},
    "nsmimax with a query": {"budget": 4, "mode": "nsmimax", "query": True, "diversity": 0.6},
    "scsk query": {"budget": 4, "limits": {"query": "50%"}},
    "scsk private": {"budget": 4, "limits": {"private": "50%"}},
    "scsk both": {"budget": 4, "limits": {"query": "50%", "private": "50%"}},
    "scsk equation 60": {"budget": 4, "limits": {"query": "50%"}, "private": True},
    "cost": COST,
    "cost enumerated": {"cost": COST["cost"] | {"enumerate": 3}},
    "cost and budget": COST | {"budget": 3},
    "groups": {"budget": 4, "groups": ROWS},
    "matching": {"groups": MATCHING},
    "everything": {
        "budget": 5,
        "cost": {"column": "price", "limit": 9},
        "groups": [ROWS, {"column": "shelf", "min": 2}],
        "mode": "cgmax",
    },
    "complement in groups": {"budget": 5, "groups": ROWS, "mode": "complement"} | COST,
    "scsk in groups": {"budget": 4, "groups": ROWS, "limits": {"private": "60%"}},
    "random_greedy": {"budget": 4, "optimizer": "random_greedy", "mode": "complement"},
    "double_greedy": {"optimizer": "double_greedy", "mode": "complement"},
    "continuous": {"budget": 4, "groups": ROWS, "optimizer": "continuous"},
    "local_search": COST | {"groups": ROWS, "optimizer": "local_search"},
    "stochastic": {"budget": 4, "optimizer": "stochastic"} | COST,
    "random": {"budget": 4, "optimizer": "random", "groups": ROWS} | COST,
}
# These trade value for a guarantee, or are baselines. The others must average 95%.
LOWER_BARS = {"random_greedy": 0.85, "double_greedy": 0.85, "stochastic": 0.85, "random": 0.6}


def sets_of(keys, instance):
    mode, limits = keys.get("mode", ""), keys.get("limits", {})
    has_query = mode in ("smimax", "csmimax") or "query" in limits or keys.get("query")
    has_private = (
        mode in ("cgmax", "csmimax", "nsmimax") or "private" in limits or keys.get("private")
    )
    return instance.query if has_query else None, instance.private if has_private else []


def objective_of(keys, instance):
    if "mode" in keys and keys["mode"] != "nsmimax" and keys.get("diversity"):
        term = objective_of(keys | {"diversity": 0}, instance)
        return lambda items: term(items) + keys["diversity"] * instance.f(items)
    f, (query, private) = instance.f, sets_of(keys, instance)
    if keys.get("mode") == "complement":
        return reference.complement(f, SIZE)
    if keys.get("mode") == "nsmimax":
        wanted, leaked = reference.information(f, query or []), reference.information(f, private)
        return lambda items: keys.get("diversity", 1) * f(items) + wanted(items) - leaked(items)
    if "limits" in keys:
        extra = private and "private" not in keys["limits"]
        return lambda items: (
            f(items) + (reference.information(f, None, private)(items) if extra else 0)
        )
    return reference.information(f, query, private)


def usages(items, instance):
    return {
        "cost": instance.column("price")[sorted(items)].sum(),
        "query": reference.information(instance.f, None, instance.query)(items),
        "private": reference.information(instance.f, instance.private)(items),
    }


def is_allowed(items, keys, instance, limits):
    groups = keys.get("groups", [])
    for group in groups if isinstance(groups, list) else [groups]:
        column = instance.column(group["column"])
        counts = np.bincount(column[sorted(items)], minlength=column.max() + 1)
        if counts.min() < group.get("min", 0) or counts.max() > group.get("max", SIZE):
            return False
    used = usages(items, instance) if limits else {}
    within = all(used[name] <= limit + 1e-9 for name, limit in limits.items())
    return within and len(items) <= keys.get("budget", SIZE)


def solved(keys, instance):
    """The checked result and the optimum. No result if smisum rightly says that there is none."""
    query, private = sets_of(keys, instance)
    objective = objective_of(keys, instance)
    sets = {
        "query": query and instance.outside[:2],
        "private": instance.outside[2:] if private else None,
        "lookalikes": "allow" if private else None,
    }
    try:
        result = smisum.select(**instance.keys | keys | sets)
    except smisum.InputError:
        result = None
    limits = {"cost": keys["cost"]["limit"]} if "cost" in keys else {}
    limits |= {name: usage.limit for name, usage in result.constraints.items()} if result else {}
    allowed = [
        items
        for items in reference.subsets(range(SIZE))
        if is_allowed(items, keys, instance, limits)
    ]
    optimum = max(map(objective, allowed), default=0)
    if result is None:
        assert optimum < 1e-9
        return None, optimum
    assert frozenset(result.indices) in allowed
    assert result.value == pytest.approx(objective(result.indices), abs=1e-9)
    for limit, usage in result.constraints.items():
        assert usage.used == pytest.approx(usages(result.indices, instance)[limit], abs=1e-9)
        assert usage.used <= usage.limit
    if result.guarantee and not result.guarantee.in_expectation:
        assert result.value >= result.guarantee.ratio * optimum - 1e-9
    return result, optimum


def share_of_optimum(name, seed):
    result, optimum = solved(PROBLEMS[name], instances.make(seed, SIZE))
    return result and (result.value / optimum if optimum > 1e-9 else 1.0)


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
