"""Summaries keep to costs, groups, `per`, `until` and SCSK's limits."""

import re

import numpy as np
import pytest

import smisum
from smisum import InputError
from tests import reference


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


def test_per_gives_way_to_a_minimum_and_takes_gaps_as_a_class(points):
    keys = {"metadata": {"label": list("a" * 38 + "bc")}, "per": "label", "budget": 4}
    result = smisum.select(points, groups={"column": "label", "min": 1}, **keys)
    assert result.metrics.labels == {"a": 2, "b": 1, "c": 1}
    keys["metadata"] = {"label": ["a"] * 30 + [None] * 10}
    assert sum(row >= 30 for row in smisum.select(points, **keys).indices) == 1


def test_percentages_run_from_the_least_to_the_unlimited_usage(points):
    keys = {"budget": 5, "query": points[35:]}
    usage = reference.information(
        reference.facility_location(reference.cosine(points), 35), None, range(35, 40)
    )
    least = reference.greedy(lambda items: -usage(items), range(35), 5)
    free, _ = reference.facility_greedy(reference.cosine(points[:35]), 5)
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


def test_a_candidate_that_makes_a_limits_determinant_zero_is_passed_over(points):
    points[0] = points[1]
    keys = {"function": {"name": "log_det", "ridge": 0}, "query": {"indices": [1], "pick": False}}
    assert 0 not in smisum.select(points, budget=2, limits={"query": 1}, **keys).indices
