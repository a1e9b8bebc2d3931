"""The bar on look-alikes covers the examples' kind, or each one's close neighbours."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import smisum
from tests import reference
from tests.photos import another_shot, save_scenes, scene
from tests.test_privacy import barred


def kinds(sizes, width=24, seed=0):
    """Clusters of these sizes in a row, and five more items of the first."""
    random = np.random.default_rng(seed)
    centres = random.normal(size=(len(sizes), width)) * (1.5 if width > 3 else 30)
    labels = np.repeat([*range(len(sizes)), 0], [*sizes, 5])
    rows = centres[labels] + random.normal(size=(len(labels), width))
    return rows[:-5], rows[-5:]


ITEMS, EXAMPLES = kinds([60] * 10)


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


def as_tags(rows):
    return pd.DataFrame({"tags": [";".join(map(str, np.argsort(row)[-5:])) for row in rows]})


@pytest.mark.parametrize(
    ("features", "keys"),
    [
        (kinds([60] * 10, width=2)[0], {}),
        (sparse.csr_array(ITEMS.clip(0)), {}),
        (as_tags(ITEMS), {}),
        (reference.cosine(ITEMS), {"similarity": "precomputed"}),
        (sparse.csr_array((reference.cosine(ITEMS) - 0.5).clip(0)), {"similarity": "precomputed"}),
    ],
    ids=["measurements", "sparse", "tags", "precomputed", "sparse precomputed"],
)
def test_it_works_from_the_runs_own_similarity(features, keys):
    found = np.array(barred(features, {"indices": range(5)}, **keys))
    assert (found < 60).sum() >= 50
    assert (found >= 60).sum() <= 0.2 * 540


def test_repeats_of_each_row_hide_the_kind_from_neither_the_bar_nor_a_query():
    rows = np.repeat(ITEMS[::3], 30, axis=0)
    examples = {"indices": range(0, 150, 30)}
    assert barred(rows, examples)[:600] == [*range(600)]
    picks = np.array(smisum.select(rows, budget=12, query=examples).indices)
    assert (len({*picks // 30}), picks.max() < 600) == (12, True)


def test_a_rare_kind_in_a_large_collection_is_found():
    items, examples = kinds([25, *[3000] * 8])
    found = barred(items, examples)
    assert found[:25] == [*range(25)]
    assert len(found) < 0.03 * len(items)


@pytest.mark.parametrize("count", [1, 50])
def test_unrelated_examples_bar_their_neighbours_and_at_most_a_tenth(random, count):
    rows = random.normal(size=(1000, 32))
    found = set(barred(rows, {"indices": range(count)}))
    nearest = np.argsort(-reference.cosine(rows)[:count], axis=1)[:, 1]
    assert found >= set(nearest.tolist())
    assert len(found) - count <= 100


def test_it_stops_at_half_and_says_so():
    items, examples = kinds([400, 100, 100])
    result = smisum.select(items, budget=600, private=examples)
    assert len(result.indices) == 300
    assert "may reach further" in result.notes[0]


def test_a_large_kind_that_does_not_stand_apart_is_found_from_enough_examples(random):
    rows = np.vstack([random.normal(0, 1, (670, 8)), random.normal(1.3, 1, (350, 8))])
    assert (np.array(barred(rows[20:], rows[:20])) < 650).sum() > 400


def test_unrelated_items_in_a_union_do_not_hide_a_kind():
    found = barred(ITEMS, [{"features": EXAMPLES}, {"indices": range(60, 600, 60)}])
    assert found[:60] == [*range(60)]


def test_a_burst_beyond_the_limit_is_barred_up_to_it_with_a_note(random):
    rows = random.normal(size=(12, 64))
    rows[:8] = rows[0] + random.normal(0, 0.3, (8, 64))
    result = smisum.select(rows, budget=12, private={"indices": [0]})
    assert (len(result.indices), {8, 9, 10, 11} <= {*result.indices}) == (6, True)
    assert "may reach further" in result.notes[0]


def test_in_a_small_album_it_is_the_rest_of_a_burst_or_nothing(folder, random):
    save_scenes(folder / "album", range(9))
    for shot in range(3):
        another_shot(scene(50), random).save(f"album/burst-{shot}.png")
    assert len(smisum.select("album", budget=12, private={"ids": ["scene-03.png"]}).ids) == 11
    picks = smisum.select("album", budget=12, private={"ids": ["burst-0.png"]}).ids
    assert sorted(picks) == [f"scene-{number:02}.png" for number in range(9)]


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


def test_include_wins_over_it():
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
