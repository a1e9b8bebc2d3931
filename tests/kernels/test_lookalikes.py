"""Look-alikes are the examples' kind, or each one's close neighbours."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import smisum
from tests import reference
from tests.clusters import EXAMPLES, ITEMS, kinds
from tests.observing import barred
from tests.photos import another_shot, save_scenes, scene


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
def test_the_kind_is_found_from_the_runs_own_similarity(features, keys):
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


def test_the_bar_stops_at_half_and_says_so():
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


def test_a_small_album_loses_the_rest_of_a_burst_or_nothing(folder, random):
    save_scenes(folder / "album", range(9))
    for shot in range(3):
        another_shot(scene(50), random).save(f"album/burst-{shot}.png")
    assert len(smisum.select("album", budget=12, private={"ids": ["scene-03.png"]}).ids) == 11
    picks = smisum.select("album", budget=12, private={"ids": ["burst-0.png"]}).ids
    assert sorted(picks) == [f"scene-{number:02}.png" for number in range(9)]
