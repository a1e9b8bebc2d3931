"""Small problems in every mode and constraint, solved by smisum and by enumeration."""

import pytest

import smisum
from tests import reference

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


def usage(limit, items, instance):
    if limit == "cost":
        return instance.column("price")[sorted(items)].sum()
    sets = (None, instance.query) if limit == "query" else (instance.private, ())
    return reference.information(instance.f, *sets)(items)


def is_allowed(items, keys, instance, limits):
    groups = keys.get("groups", [])
    for group in groups if isinstance(groups, list) else [groups]:
        column = instance.column(group["column"]).tolist()
        held = [column[item] for item in items]
        if not all(
            group.get("min", 0) <= held.count(x) <= group.get("max", SIZE) for x in {*column}
        ):
            return False
    return all(usage(name, items, instance) <= limit + 1e-9 for name, limit in limits.items())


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
    limits |= {name: each.limit for name, each in result.constraints.items()} if result else {}
    allowed = [
        items
        for items in reference.subsets(range(SIZE), keys.get("budget"))
        if is_allowed(items, keys, instance, limits)
    ]
    optimum = max(map(objective, allowed), default=0)
    if result is None:
        assert optimum < 1e-9
        return None, optimum
    assert frozenset(result.indices) in allowed
    assert result.value == pytest.approx(objective(result.indices), abs=1e-9)
    for name, each in result.constraints.items():
        assert each.used == pytest.approx(usage(name, result.indices, instance), abs=1e-9)
        assert each.used <= each.limit
    if result.guarantee and not result.guarantee.in_expectation:
        assert result.value >= result.guarantee.ratio * optimum - 1e-9
    return result, optimum
