"""A weight that is a share gives a term that share of the picks."""

import numpy as np
import pytest

import smisum
from tests.clusters import EXAMPLES, ITEMS, kinds, on_target


@pytest.mark.parametrize("budget", [20, 50])
@pytest.mark.parametrize("share", [30, 70])
@pytest.mark.parametrize("overview", [None, "log_det"])
def test_a_share_moves_that_share_of_the_picks_to_the_overview(budget, share, overview):
    diversity = {"weight": f"{share}%", "function": overview}
    result = smisum.select(ITEMS, budget=budget, query=EXAMPLES, diversity=diversity)
    assert (1 - on_target(result)) / 0.9 == pytest.approx(share / 100, abs=0.15)
    assert isinstance(result.spec["diversity"]["weight"], float)
    assert smisum.select(ITEMS, spec=result.spec, query=EXAMPLES).indices == result.indices


def test_a_share_is_found_on_a_sample_of_a_large_collection():
    items, examples = kinds([600] * 10)
    picks = np.array(smisum.select(items, budget=40, query=examples, diversity="30%").indices)
    assert np.mean(picks >= 600) / 0.9 == pytest.approx(0.3, abs=0.15)


def test_shares_in_a_mixture_do_not_depend_on_a_terms_units():
    def picks(scores):
        parts = [
            {"function": "facility_location", "weight": "70%"},
            {"function": {"name": "modular", "column": "score"}, "weight": "30%"},
        ]
        function = {"name": "mixture", "parts": parts}
        return smisum.select(ITEMS, budget=30, function=function, metadata={"score": scores})

    scores = np.where(np.arange(600) < 60, np.linspace(2, 1, 600), 0)
    assert on_target(picks(scores)) == pytest.approx(0.37, abs=0.12)
    assert picks(1e6 * scores + 5e6).indices == picks(scores).indices


def test_a_share_beside_a_query_that_is_used_up_says_what_it_gives():
    keys = {"budget": 20, "query": {"indices": range(4)}, "mode": "smimax"}
    result = smisum.select(ITEMS, diversity="30%", **keys)
    assert on_target(result) == pytest.approx(0.2, abs=0.1)
    assert "used up early. The nearest is 2" in " ".join(result.notes)


def test_a_comparison_keeps_the_shares_of_its_grid():
    compared = smisum.compare(ITEMS, budget=10, query=EXAMPLES, grid={"diversity": ["0%", "30%"]})
    assert [row["diversity.weight"] for row in compared.rows] == ["0%", "30%"]


def test_a_plain_weight_that_drowns_the_query_points_to_the_share():
    def notes(weight):
        return " ".join(smisum.select(ITEMS, budget=40, query=EXAMPLES, diversity=weight).notes)

    assert "diversity: 30%" in notes(1000)
    assert "diversity: 30%" not in notes(0.1)
