"""Unions of sets, results as sets, and rounds that chain."""

import json

import numpy as np
import pandas as pd
import pytest

import smisum
from smisum import InputError

ROWS = np.random.default_rng(0).normal(size=(64, 16))
ITEMS, OUTSIDE = ROWS[:60], ROWS[60:]


@pytest.mark.parametrize("key", ["query", "private", "given", "include", "exclude"])
def test_a_list_of_sets_is_their_union(key):
    keys = {"budget": 8, "metadata": {"kind": np.arange(60) // 2}}
    keys |= {"lookalikes": "allow"} if key == "private" else {}
    united = smisum.select(ITEMS, **keys, **{key: [{"where": {"kind": 0}}, {"indices": [1, 2, 9]}]})
    plain = smisum.select(ITEMS, **keys, **{key: {"indices": [0, 1, 2, 9]}})
    assert (united.indices, united.gains) == (plain.indices, plain.gains)


@pytest.mark.parametrize("strength", [1, 0.5])
def test_a_union_may_hold_items_of_the_collection_and_outside_ones(strength):
    parts = [{"indices": [3]}, {"features": OUTSIDE[:2]}, {"features": OUTSIDE[2:]}]
    united, plain = (
        smisum.select(ITEMS, budget=6, mode="smimax", query=query | {"strength": strength})
        for query in ({"union": parts}, {"features": np.vstack([ITEMS[3], OUTSIDE])})
    )
    assert (united.indices, united.value) == (plain.indices, pytest.approx(plain.value))


def test_a_repeated_flag_is_a_union_that_replays(cli):
    np.save("items.npy", ITEMS)
    np.save("copy.npy", ITEMS[5:6])
    private = ["--private", "index=1", "--private", "copy.npy"]
    flags = ["--exclude", "index=1,2", "--exclude", "index=3", "--lookalikes", "allow"]
    cli("select", "items.npy", "-k", 60, *private, *flags, "-o", "result.json")
    again = cli("select", "-c", "result.json", *private).stdout
    assert set(map(int, again.split())) == set(range(60)) - {1, 2, 3, 5}


def test_rounds_chain_even_through_one_file(folder):
    np.save("items.npy", ITEMS)
    np.save("outside.npy", OUTSIDE)
    given, picks = "outside.npy", []
    for _ in range(4):
        result = smisum.select("items.npy", budget=10, given=given)
        (folder / "last.json").write_text(result.to_json())
        given, picks = {"selection": "last.json"}, picks + result.indices
    assert picks == smisum.select("items.npy", budget=40, given="outside.npy").indices
    alone = smisum.select("items.npy", budget=60, given=given | {"chain": False})
    assert len(alone.indices) == 50


def test_rounds_chain_in_memory_and_say_what_they_cannot_bring():
    first = smisum.select(ITEMS, budget=10, given=OUTSIDE)
    second = smisum.select(ITEMS, budget=10, given={"selection": first})
    assert "does not record all" in second.notes[0]
    third = smisum.select(ITEMS, budget=60, given={"selection": second})
    assert sorted(first.indices + second.indices + third.indices) == [*range(60)]


@pytest.mark.parametrize("key", ["given", "private", "exclude"])
def test_row_numbers_from_a_file_with_other_rows_are_refused(folder, key):
    np.save("first.npy", ITEMS)
    (folder / "first.json").write_text(smisum.select("first.npy", budget=5).to_json())
    picks = {key: {"selection": "first.json"}}
    assert len(smisum.select(ROWS.astype(np.float16), budget=5, **picks).indices) == 5
    with pytest.raises(InputError, match=r"those of first\.npy"):
        smisum.select(ITEMS[::-1], budget=5, **picks)
    assert smisum.evaluate(ITEMS[::-1], selection="first.json").size == 5
    (folder / "first.npy").unlink()
    assert len(smisum.select(ITEMS[::-1], budget=5, **picks).indices) == 5


def test_a_result_with_ids_is_matched_by_them(folder):
    table = pd.DataFrame(ITEMS).add_prefix("f").assign(id=[f"u{row}" for row in range(60)])
    table.to_csv("first.csv", index=False)
    first = smisum.select("first.csv", budget=5)
    second = smisum.select("first.csv", budget=5, given={"selection": first})
    rest = smisum.select(table[::-1], budget=60, given={"selection": json.loads(second.to_json())})
    assert sorted(rest.ids + second.ids + first.ids) == sorted(table.id)


def test_an_id_that_starts_with_a_brace_is_not_json(folder):
    ids = [f"{{{row:08X}-4F89}}" for row in range(60)]
    (folder / "hidden.txt").write_text("\n".join(ids[:58]))
    result = smisum.select(
        ITEMS, metadata={"id": ids}, budget=5, private={"selection": "hidden.txt"}
    )
    assert sorted(result.ids) == ids[58:]
