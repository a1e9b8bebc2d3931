"""What the modes do, above all where the papers are silent."""

import numpy as np
import pandas as pd
import pytest

import smisum
from benchmarks import appendix_d
from smisum import InputError
from tests import reference
from tests.conftest import ROOT

SAMPLES = ROOT / "sample_data"
TAGS = pd.DataFrame({"id": list("abcde"), "tags": ["x;y", "x", "y;z", "w", "z; x"]})


@pytest.mark.parametrize(
    ("keys", "mode", "strength"),
    [
        ({}, "generic", None),
        ({"query": {"indices": [0]}}, "smimax", None),
        ({"private": {"indices": [1]}}, "cgmax", 1.5),
        ({"private": {"indices": [1]}, "query": {"indices": [0]}}, "csmimax", 1.5),
        ({"private": {"indices": [1]}, "mode": "CGMax"}, "cgmax", 1),
        ({"private": {"where": {"label": 0}}}, "cgmax", 1),
        ({"private": {"indices": [1, 2]}, "function": "graph_cut"}, "cgmax", 20),
        ({"private": {"indices": [1]}, "function": "log_det"}, "cgmax", 1),
    ],
)
def test_the_mode_and_strength_are_inferred(points, keys, mode, strength):
    spec = smisum.select(points, budget=3, metadata={"label": np.arange(40) % 9}, **keys).spec
    assert (spec["mode"], spec.get("private", {}).get("strength")) == (mode, strength)


def test_given_items_condition_the_whole_objective_and_are_not_returned(points):
    f = reference.facility_location(reference.cosine(points), 40)

    def objective(items):
        return reference.information(f, [3, 4])(items) + 0.5 * f(items)

    given = reference.greedy(objective, range(40), 2)
    keys = {"budget": 3, "mode": "smimax", "query": {"indices": [3, 4]}, "diversity": 0.5}
    result = smisum.select(points, given={"indices": given}, **keys)
    assert result.indices == reference.greedy(objective, range(40), 5)[2:]
    assert result.value == pytest.approx(objective(given + result.indices) - objective(given))


def test_given_items_may_be_outside(points):
    f = reference.facility_location(reference.cosine(points), 30)
    result = smisum.select(points[:30], budget=3, given=points[30:])
    assert result.indices == reference.greedy(f, range(30), 13, start=range(30, 40))[10:]


def test_include_comes_first_and_counts_while_exclude_is_still_represented(points):
    f = reference.facility_location(reference.cosine(points), 40)
    best = reference.greedy(f, range(40), 4, start=[9, 2])[2:]
    result = smisum.select(points, budget=4, include={"indices": [9, 2]}, exclude={"indices": best})
    assert result.indices == reference.greedy(f, set(range(40)) - set(best), 4, start=[9, 2])
    assert result.value == pytest.approx(f(result.indices))


def test_a_query_item_is_picked_with_a_note_unless_pick_is_false(points):
    picked = smisum.select(points, budget=3, query={"indices": [5]})
    assert picked.indices[0] == 5
    assert any("query.pick" in note for note in picked.notes)
    others = smisum.select(points, budget=3, query={"indices": [5], "pick": False})
    assert 5 not in others.indices
    assert not others.notes


def test_a_used_up_query_goes_on_by_relevance(points):
    s = reference.cosine(points)
    result = smisum.select(points, budget=6, mode="smimax", query={"indices": [5]})
    assert result.indices == np.argsort(-s[5])[:6].tolist()
    assert result.gains[1:] == [0] * 5
    assert any("used up after 1 pick" in note for note in result.notes)


def test_with_both_sets_relevance_subtracts_the_private_similarity(points):
    s = reference.cosine(points)
    sets = {"query": {"indices": [5]}, "private": {"indices": [7], "lookalikes": "allow"}}
    result = smisum.select(points, budget=5, mode="csmimax", **sets)
    assert result.indices == np.argsort(s[7] - s[5])[:5].tolist()


def test_a_used_up_generic_summary_goes_on_by_the_farthest_point():
    line = np.array([[0.0], [1], [2], [5], [9], [10]])
    result = smisum.select(line, budget=3, function={"name": "truncation", "rank": 1})
    assert result.indices == [0, 5, 3]


def test_gains_that_start_at_zero_can_rise_later(points):
    function = {"name": "truncation", "rank": 4}
    result = smisum.select(points[:30], budget=5, function=function, query=points[30:32])
    assert result.gains == [0, 0, 1, 1, 0]
    assert (result.optimizer, result.guarantee) == ("greedy", None)


def test_a_non_monotone_objective_stops_when_nothing_gains():
    scores = {"score": [2, -1, 0, 3]}
    function = {"name": "modular", "column": "score"}
    result = smisum.select(np.eye(4), metadata=scores, function=function, budget=4)
    assert (result.indices, result.stop_reason) == ([3, 0], "no_positive_gain")
    assert result.guarantee is None


def test_a_budget_above_the_candidates_returns_them_all(points):
    result = smisum.select(points[:5], budget=9, exclude={"indices": [1]})
    assert (sorted(result.indices), result.stop_reason) == ([0, 2, 3, 4], "all_candidates")
    assert "only 4" in result.notes[0]


@pytest.mark.parametrize(("budget", "count"), [("10%", 4), ("1%", 1), ("100%", 40), (" 6", 6)])
def test_a_budget_may_be_a_share_or_text(points, budget, count):
    assert len(smisum.select(points, budget=budget).indices) == count


def test_tags_are_the_features_and_a_tag_query_is_one_outside_item():
    result = smisum.select(TAGS, budget=2, query={"tags": ["x", "z", "unseen"]})
    assert result.spec["function"]["name"] == "concave_over_modular"
    assert result.ids[0] == "e"
    assert result.gains[0] == pytest.approx(2 * (2 - np.sqrt(2)))
    assert "no item has 'unseen'" in result.notes[1]


def test_tag_weights_go_by_name():
    function = {"name": "set_cover", "weights": {"w": 5}}
    assert smisum.select(TAGS, budget=2, function=function).gains == [5, 2]


def test_the_default_saturation_saturates_at_the_budget():
    result = smisum.select(SAMPLES / "fashion.npz", budget=30, function="saturated_cover")
    assert result.spec["function"]["saturation"] == 0.1
    assert result.gains[-1] < result.gains[0] / 10


def test_examples_draw_the_query_in_and_keep_the_private_class_out():
    photos = SAMPLES / "fashion.npz"
    focused = smisum.select(photos, budget=10, query=SAMPLES / "sneakers.npy")
    assert focused.metrics.labels["sneaker"] >= 6
    for function in "facility_location", "graph_cut", "saturated_cover":
        keys = {"budget": 30, "function": function}
        assert "sneaker" in smisum.select(photos, **keys).metrics.labels
        hidden = smisum.select(photos, private=SAMPLES / "sneakers.npy", **keys)
        assert "sneaker" not in hidden.metrics.labels


def test_the_default_strength_gives_way_where_everything_is_alike(random):
    points = 5 + random.normal(size=(61, 32))
    result = smisum.select(points[:60], budget=4, private=points[60:])
    assert 1 < result.spec["private"]["strength"] < 1.5
    assert result.value > 0


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"include": {"ids": ["a", "b", "c"]}}, "do not fit a budget of 2"),
        ({"include": {"ids": ["a"]}, "exclude": {"tags": ["y"]}}, "being in exclude"),
        ({"include": {"ids": ["a"]}, "given": {"indices": [0]}}, "being in given"),
        ({"exclude": {"indices": range(5)}}, "Nothing is left to pick"),
        ({"query": {"ids": ["zz"]}}, "query.ids: features has no id 'zz'"),
        ({"query": {"ids": []}}, "nothing is listed"),
        ({"query": {"indices": [5]}}, "no row 5.*0 to 4"),
        ({"query": {"indices": [-1]}}, "no row -1"),
        ({"query": {"tags": ["q"]}}, "no item has 'q'"),
        ({"query": {"where": {"idd": "a"}}}, "no column 'idd'. Did you mean 'id'"),
        ({"query": {"where": {"id": "a", "tags": "w"}}}, "no item meets every condition"),
        ({"query": {"ids": ["a"], "strength": 2}}, "uses none"),
        ({"function": {"name": "set_cover", "weights": [0] * 4}}, "zero for every summary"),
        ({"query": {"ids": "a"}, "given": {"ids": "a"}}, "no item adds to the given ones"),
        ({"budget": None}, "how many items"),
    ],
)
def test_impossible_requests_are_explained(keys, message):
    with pytest.raises(InputError, match=message):
        smisum.select(TAGS, **{"budget": 2} | keys)


def test_nsmimax_with_its_defaults_maximizes_the_conditional_gain(points):
    keys = {"budget": 5, "private": points[37:], "mode": "nsmimax", "lookalikes": "allow"}
    s = reference.cosine(points)[:37]
    picks, gains = reference.facility_greedy(s[:, :37], 5, floors=s[:, 37:].max(axis=1))
    result = smisum.select(points[:37], **keys)
    assert (result.indices, result.gains) == (picks, pytest.approx(gains))
    assert result.guarantee.ratio == pytest.approx(1 - 1 / np.e)
    assert smisum.select(points[:37], diversity=0.9, **keys).guarantee is None


@pytest.mark.slow
def test_the_modes_show_the_trends_of_the_papers_appendix_d():
    assert all(row["complement"] < row["generic"] / 2 for row in appendix_d.outliers())
    clusters = [row["Clusters met"] for row in appendix_d.query_limit()]
    assert (clusters[0], clusters[-1]) == (1, 8)
    assert clusters == sorted(clusters)
    rows = appendix_d.trade_off()
    representation = [row["Query representation"] for row in rows]
    assert representation == sorted(representation, reverse=True)
    assert rows[0]["VROUGE"] < rows[2]["VROUGE"]


def test_no_rows_and_only_zeros_are_explained():
    with pytest.raises(smisum.InputError, match="no items"):
        smisum.select(np.zeros((0, 16)), budget=1)
    with pytest.raises(smisum.InputError, match="zero for every summary"):
        smisum.select(np.zeros((5, 16)), budget=1)
