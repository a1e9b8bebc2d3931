"""Costs, groups, `per`, `until`, SCSK's limits and the optimizers that serve them."""

import re
from collections import Counter

import numpy as np
import pytest

import smisum
from benchmarks import appendix_d
from smisum import InputError
from tests import instances, reference


def by_score(scores, **keys):
    """A modular problem, in which the best set can be seen by eye."""
    metadata = {"score": scores} | keys.pop("metadata", {})
    function = {"name": "modular", "column": "score"}
    return smisum.select(np.eye(len(scores)), metadata=metadata, function=function, **keys)


def within(limit, scores, prices, **keys):
    cost = {"column": "price", "limit": limit, "enumerate": keys.pop("enumerate", 0)}
    return by_score(
        scores, metadata={"price": prices} | keys.pop("metadata", {}), cost=cost, **keys
    )


@pytest.fixture
def points(random):
    return random.normal(size=(40, 16))


def test_a_knapsack_takes_the_better_of_plain_and_cost_scaled_greedy():
    assert within(10, [6, 4, 4], [10, 5, 5]).indices == [1, 2]
    assert within(10, [9, 1], [10, 0.5]).indices == [0]


def test_an_item_that_does_not_fit_is_skipped_and_free_items_go_by_gain():
    result = within(3, [9, 8, 1, 2, 3], [2, 2, 1, 0, 0])
    assert sorted(result.indices) == [0, 2, 3, 4]
    assert (result.constraints["cost"].used, result.stop_reason) == (3, "constraints")
    assert within(0, [9, 1, 2], [1, 0, 0], budget=1).indices == [2]


def test_rounding_neither_bars_an_exact_fit_nor_shows_above_the_limit():
    result = within(0.3, [1, 1], [0.1, 0.2])
    assert (len(result.indices), result.constraints["cost"].used) == (2, 0.3)


def test_enumeration_finds_what_both_greedies_miss():
    problem = 10, [5.4, 5, 5, 1.1], [5.5, 5, 5, 1]
    plain, enumerated = within(*problem), within(*problem, enumerate=3)
    assert (plain.value, enumerated.value) == (6.5, 10)
    assert enumerated.guarantee.ratio == 2 * plain.guarantee.ratio


def test_a_minimum_is_met_even_at_a_loss_and_money_is_kept_for_it():
    groups = {"metadata": {"kind": list("aaab")}, "groups": {"column": "kind", "min": 1}}
    assert by_score([3, 2, 1, -5], budget=9, **groups).indices == [0, 1, 2, 3]
    assert sorted(within(5, [9, 8, 1, 0], [4, 1, 1, 3], **groups).indices) == [1, 2, 3]


def test_minimums_in_two_columns_avoid_dead_ends():
    # The best item would use up the only row and shelf that could partner the others.
    metadata = {"row": list("aab"), "shelf": list("xyx")}
    groups = [{"column": column, "min": 1, "max": 1} for column in metadata]
    assert sorted(by_score([9, 1, 1], metadata=metadata, groups=groups).indices) == [1, 2]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"groups": {"column": "kind", "min": 2}}, r"groups \(kind, min 2\): 'b' has 1 item"),
        (
            {"groups": {"column": "kind", "min": 1}, "budget": 1},
            "need 2 picks, and the budget is 1",
        ),
        ({"groups": {"column": "kind", "min": 1}}, r"cost.limit \(4\), groups \(kind, min 1\)"),
        (
            {"groups": {"column": "kind", "max": 1}, "include": {"indices": [0, 1]}},
            "max 1.*include",
        ),
        ({"include": {"indices": [0, 2]}}, "include need cost.limit: 5"),
        ({"exclude": {"indices": [0, 1]}, "limit": 1}, "admit one is cost.limit: 3"),
        ({"optimizer": "continuous"}, "no other constraint"),
        ({"optimizer": "stochastic"}, "needs a budget"),
    ],
)
def test_limits_that_cannot_be_met_are_named(keys, message):
    with pytest.raises(InputError, match=message):
        within(keys.pop("limit", 4), [1, 1, 1], [2, 2, 3], metadata={"kind": list("aab")}, **keys)


def test_until_stops_at_the_first_size_that_reaches_its_share(points):
    f = reference.facility_location(reference.cosine(points), 40)
    order = reference.greedy(f, range(40), 40)
    target = f(order[:1]) + 0.6 * (40 - f(order[:1]))
    result = smisum.select(points, until="60%")
    assert result.indices == order[: next(size for size in range(41) if f(order[:size]) >= target)]
    assert result.stop_reason == "until"
    assert len(smisum.select(points, until=1).indices) == 40
    assert "stayed below" in smisum.select(points, until=0.6, budget=2).notes[0]
    with pytest.raises(InputError, match="can fall"):
        smisum.select(points, until=0.6, mode="complement")


def test_until_with_a_cost_prefers_the_cheaper_cover():
    tags = {"tags": ["x;y", "x", "y"], "price": [9, 1, 1]}
    cost = {"column": "price", "limit": 100}
    assert smisum.select(tags, function="set_cover", until=1, cost=cost).indices == [1, 2]


@pytest.mark.parametrize("function", ["facility_location", "log_det", "set_cover"])
@pytest.mark.parametrize("mode", ["generic", "complement", "csmimax"])
def test_per_is_a_separate_run_in_each_class(points, function, mode):
    labels = np.array([0, 1, 0, 2, 0, 1] * 6)
    inside, keys = points[:36] - 0.8, {"function": function, "mode": mode, "diversity": 0.3}
    keys |= {"query": points[36:39], "private": points[39:] - 1} if mode == "csmimax" else {}
    result = smisum.select(
        inside, metadata={"label": labels}, per="label", budget=6, optimizer="greedy", **keys
    )
    values = []
    for label, quota in enumerate([3, 2, 1]):
        rows = np.flatnonzero(labels == label)
        alone = smisum.select(inside[rows], budget=quota, optimizer="greedy", **keys)
        assert [index for index in result.indices if index in rows] == rows[alone.indices].tolist()
        values.append(alone.value)
    assert result.value == pytest.approx(sum(values))
    assert smisum.evaluate(
        inside, selection=result, spec=result.spec, metadata={"label": labels}, **keys
    ).value == pytest.approx(result.value)


def test_per_shares_the_budget_among_what_can_be_picked(points):
    keys = {"metadata": {"label": list("a" * 20 + "b" * 15 + "c" * 5)}, "per": "label", "budget": 8}
    assert smisum.select(points, **keys).metrics.labels == {"a": 4, "b": 3, "c": 1}
    private = {"where": {"label": "b"}}
    assert smisum.select(points, private=private, **keys).metrics.labels == {"a": 6, "c": 2}
    include = {"indices": [35, 36, 37, 38]}
    assert smisum.select(points, include=include, **keys).metrics.labels == {"a": 2, "b": 2, "c": 4}


def test_percentages_run_from_the_least_to_the_unlimited_usage(points):
    keys = {"budget": 5, "query": points[35:]}
    usage = reference.information(
        reference.facility_location(reference.cosine(points), 35), None, range(35, 40)
    )
    least = reference.greedy(lambda items: -usage(items), range(35), 5)
    free = smisum.select(points[:35], budget=5).indices
    tight, middle, loose = (
        smisum.select(points[:35], limits={"query": share}, **keys)
        for share in ("0%", "50%", "100%")
    )
    assert tight.constraints["query"].limit == pytest.approx(usage(least))
    assert middle.constraints["query"].limit == pytest.approx((usage(least) + usage(free)) / 2)
    assert tight.value < middle.value < loose.value
    assert loose.indices == free


def test_when_nothing_fits_the_error_gives_a_limit_that_works(points):
    keys = {"budget": 3, "private": points[38:]}
    with pytest.raises(InputError, match="No item fits") as caught:
        smisum.select(points[:38], limits={"private": 0.001}, **keys)
    smallest = float(re.search(r"limits.private: ([\d.]+\d)", str(caught.value))[1])
    assert smisum.select(points[:38], limits={"private": smallest}, **keys).indices
    with pytest.raises(InputError, match="No item fits"):
        smisum.select(points[:38], limits={"private": smallest * 0.9999}, **keys)


def test_a_limit_of_zero_admits_the_query_itself(points):
    result = smisum.select(points, budget=5, query={"indices": [3, 8]}, limits={"query": 0})
    assert sorted(result.indices) == [3, 8]


def test_nsmimax_with_its_defaults_is_cgmax(points):
    keys = {"budget": 5, "private": points[37:]}
    avoiding, conditional = (
        smisum.select(points[:37], mode=mode, **keys) for mode in ("nsmimax", "cgmax")
    )
    assert (avoiding.gains, avoiding.guarantee) == (conditional.gains, conditional.guarantee)
    assert smisum.select(points[:37], mode="nsmimax", diversity=0.9, **keys).guarantee is None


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


def test_a_candidate_that_makes_a_limits_determinant_zero_is_passed_over(points):
    points[0] = points[1]
    keys = {"function": {"name": "log_det", "ridge": 0}, "query": {"indices": [1], "pick": False}}
    assert 0 not in smisum.select(points, budget=2, limits={"query": 1}, **keys).indices


def test_starts_that_cannot_be_used_are_explained(points):
    barred = {"initial": {"indices": [1]}, "private": {"indices": [1]}}
    with pytest.raises(InputError, match="initial: none of its items"):
        smisum.select(points, budget=2, optimizer="local_search", **barred)
    with pytest.raises(InputError, match="Use auto or local_search"):
        smisum.select(
            points, budget=2, optimizer="double_greedy", function={"name": "log_det", "ridge": 0}
        )


def test_appendix_d():
    assert all(row["complement"] < row["generic"] / 2 for row in appendix_d.outliers())
    clusters = [row["Clusters met"] for row in appendix_d.query_limit()]
    assert (clusters[0], clusters[-1]) == (1, 8)
    assert clusters == sorted(clusters)
    rows = appendix_d.trade_off()
    representation = [row["Query representation"] for row in rows]
    assert representation == sorted(representation, reverse=True)
    assert rows[0]["VROUGE"] < rows[2]["VROUGE"]
