"""When the bar on look-alikes applies, and what lifts it."""

import numpy as np
import pytest

import smisum
from tests import reference
from tests.clusters import EXAMPLES, ITEMS
from tests.observing import barred


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"mode": "cgmax"},
        {"mode": "nsmimax"},
        {"diversity": 10},
        {"diversity": "70%"},
        {"function": "log_det"},
        {"function": "disparity_min"},
        {"function": "set_cover"},
        {"similarity": "knn"},
        {"optimizer": "random"},
        {"optimizer": {"name": "sampled", "size": 200}},
        {"limits": {"private": "100%"}},
        {"query": ITEMS[:5]},
    ],
    ids=str,
)
def test_the_kind_is_barred_whatever_the_objective(keys):
    result = smisum.select(ITEMS, budget=60, private=EXAMPLES, **keys)
    assert min(result.indices) >= 60
    assert "Left out 60 look-alikes" in result.notes[0]
    assert "private.lookalikes" in result.notes[0]
    assert result.spec["private"]["lookalikes"] == "bar"


def test_draws_and_a_comparisons_baseline_keep_the_bar():
    drawn = smisum.sample(ITEMS, budget=20, samples=20, private=EXAMPLES)
    assert np.min(drawn.samples) >= 60
    labels = {"label": np.where(np.arange(600) < 60, "alike", "other")}
    compared = smisum.compare(ITEMS, budget=50, private=EXAMPLES, metadata=labels)
    assert {key for x in compared.trials.baselines for key in x.scores if "labels." in key} == {
        "labels.other"
    }


def test_lists_allow_look_alikes_and_examples_bar_them():
    metadata = {"flag": np.arange(600) < 5}
    listed, long = {"where": {"flag": True}}, {"indices": [*range(5), *range(100, 196)]}
    assert len(barred(ITEMS, listed, metadata=metadata)) == 5
    assert len(barred(ITEMS, {"selection": range(5)})) == 5
    assert len(barred(ITEMS, long)) == 101
    assert barred(ITEMS, listed | {"lookalikes": "bar"}, metadata=metadata) == [*range(60)]


def test_each_part_of_a_union_has_its_own_default_and_replays():
    keys = {"metadata": {"flag": np.arange(600) // 5 == 20}}
    private = [{"where": {"flag": True}}, {"features": EXAMPLES}]
    assert barred(ITEMS, private, **keys) == [*range(60), *range(100, 105)]
    result = smisum.select(ITEMS, budget=30, private=private, **keys)
    assert smisum.select(ITEMS, spec=result.spec, private=private, **keys) == result


def test_include_wins_over_the_bar():
    result = smisum.select(ITEMS, budget=10, private=EXAMPLES, include={"indices": [3]})
    assert [row for row in result.indices if row < 60] == [3]
    assert "Left out 59" in result.notes[0]


def test_include_may_come_from_a_pipe(cli):
    np.save("items.npy", ITEMS)
    flags = "-k", 3, "--private", "index=0,1,2,3,4", "--include", "selection=-"
    assert cli("select", "items.npy", *flags, stdin=b"7\n").stdout.split()[0] == "7"


def test_allow_is_the_papers_problem():
    s = reference.cosine(np.vstack([ITEMS, EXAMPLES]))[:600]
    expected, _ = reference.facility_greedy(s[:, :600], 40, floors=s[:, 600:].max(axis=1))
    assert smisum.select(ITEMS, budget=40, private=EXAMPLES, lookalikes="allow").indices == expected
