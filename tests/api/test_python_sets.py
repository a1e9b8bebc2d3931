"""A set from Python may be indices, a mask, a result or outside items, and is never misread."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import smisum
from smisum import InputError
from smisum.spec.load import load_spec

ROWS = np.random.default_rng(0).normal(size=(64, 16))
ITEMS, OUTSIDE = ROWS[:60], ROWS[60:]
CHOSEN = [3, 5, 7]
MASK = np.isin(np.arange(60), CHOSEN)
INDICES = {
    "list": CHOSEN,
    "NumPy scalars": [*np.array(CHOSEN)],
    "repeats": [*CHOSEN, 3],
    "range": range(3, 8, 2),
    "array": np.array(CHOSEN, np.uint8),
    "Index": pd.Index(CHOSEN),
    "Series": pd.Series(CHOSEN, index=[9, 8, 7]),
    "Polars": pl.Series(CHOSEN),
    "Arrow": pa.array(CHOSEN),
    "where": np.where(MASK),
    "argwhere": np.argwhere(MASK),
}
MASKS = {
    "list mask": MASK.tolist(),
    "array mask": MASK,
    "Series mask": pd.Series(MASK, dtype="boolean"),
    "Polars mask": pl.Series(MASK),
    "Arrow mask": pa.chunked_array([MASK]),
}
FORMS = INDICES | MASKS
OTHER_KEYS = {"initial": {"optimizer": "local_search"}}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("key", ["query", "given", "include", "exclude", "initial"])
def test_indices_and_masks_give_the_result_of_indices_and_so_replay(key, form):
    keys = {"k": 5, **OTHER_KEYS.get(key, {})}
    expected = smisum.select(ITEMS, **keys, **{key: {"indices": CHOSEN}})
    assert smisum.select(ITEMS, **keys, **{key: FORMS[form]}) == expected


@pytest.mark.parametrize("form", FORMS)
def test_private_indices_are_examples_and_a_mask_is_a_list_and_neither_is_recorded(form):
    lookalikes = "allow" if form in MASKS else "bar"
    result = smisum.select(ITEMS, k=5, private=FORMS[form])
    assert result == smisum.select(ITEMS, k=5, private={"indices": CHOSEN}, lookalikes=lookalikes)
    assert result.spec["private"].keys() == {"count", "lookalikes", "strength"}
    assert smisum.select(ITEMS, spec=result, private=FORMS[form]).indices == result.indices


@pytest.mark.parametrize("form", [x for x in FORMS if x != "repeats" and "where" not in x])
def test_they_are_selections_and_named_sets_too(form):
    keys = {"function": "saturated_cover"}  # Its default depends on the selection's size.
    expected = smisum.evaluate(ITEMS, selection=CHOSEN, **keys)
    assert smisum.evaluate(ITEMS, selection=FORMS[form], **keys) == expected
    value = smisum.measure(ITEMS, "f(A)", sets={"A": FORMS[form]}, **keys)["f(A)"]
    assert value == pytest.approx(expected.value)


def test_a_private_row_in_another_mask_is_not_recorded():
    result = smisum.select(ITEMS, k=5, exclude=MASK, given=[5, 9], private=np.arange(60) == 5)
    assert (result.spec["exclude"], result.given.indices) == ({"indices": [3, 7]}, [9])
    assert result.spec["given"] == {"count": 2, "chain": True}


def test_a_batch_and_a_comparison_take_them(folder):
    np.save("items.npy", ITEMS)
    keys = {"k": 60, "private": MASK, "exclude": np.array([0, 1])}
    [entry] = smisum.batch("items.npy", "out", workers=1, **keys)
    assert {*entry.result.indices} == {*range(2, 60)} - {*CHOSEN}
    assert smisum.compare("items.npy", **keys).rows[0]["size"] == 55


@pytest.mark.parametrize("ids", [{}, {"metadata": {"id": [f"u{row}" for row in range(60)]}}])
def test_results_chain_and_replay(ids):
    first = smisum.select(ITEMS, k=5, given=[0], **ids)
    second = smisum.select(ITEMS, k=5, given=first, **ids)
    third = smisum.select(ITEMS, k=5, given=json.loads(second.to_json()), **ids)
    whole = smisum.select(ITEMS, k=15, given=[0]).indices
    assert first.indices + second.indices + third.indices == whole
    assert smisum.select(ITEMS, spec=third, **ids) == third
    rest = smisum.select(ITEMS, k=60, exclude=[first, second, MASK], **ids)
    assert {*rest.indices} == {*range(60)} - {*whole[:10], *CHOSEN}
    assert smisum.select(ITEMS, spec=rest, **ids) == rest


def test_a_private_result_is_a_list_and_is_not_recorded():
    first = smisum.select(ITEMS, k=5)
    rest = smisum.select(ITEMS, k=60, private=first)
    assert sorted(first.indices + rest.indices) == [*range(60)]
    assert rest.spec["private"] == {"count": 5, "lookalikes": "allow", "strength": 1}


EMPTY = [[], range(0), np.array([]), np.zeros(60, bool), ITEMS[:0], pd.DataFrame(), {"ids": []}]


@pytest.mark.parametrize("empty", EMPTY, ids=range(len(EMPTY)))
def test_an_empty_set_means_none_unless_it_steers(empty):
    plain = smisum.select(ITEMS, k=3)
    assert smisum.select(ITEMS, k=3, given=empty, include=empty, exclude=empty) == plain
    assert smisum.select(ITEMS, k=3, exclude={"union": [empty, [59]]}).indices == plain.indices
    for key in "private", "query":
        with pytest.raises(InputError, match=f"{key}.*nothing is listed"):
            smisum.select(ITEMS, k=3, **{key: empty})


COUNTS = np.random.default_rng(0).integers(0, 4, size=(60, 16))


@pytest.mark.parametrize(
    ("items", "item"),
    [
        (ITEMS, OUTSIDE[0]),
        (ITEMS, OUTSIDE[0].tolist()),
        (ITEMS, np.arange(16) * 10),
        (COUNTS, COUNTS[9]),
        (COUNTS > 1, COUNTS[9] > 1),
    ],
)
@pytest.mark.parametrize("key", ["query", "private"])
def test_a_flat_array_that_cannot_name_rows_is_one_outside_item(items, item, key):
    expected = smisum.select(items, k=5, **{key: np.array([item])})
    assert smisum.select(items, k=5, **{key: item}) == expected


def test_a_column_holds_outside_items_if_the_collection_is_one():
    expected = smisum.select(ITEMS[:, :1], k=5, query=[[0.0], [1.0]])
    assert smisum.select(ITEMS[:, :1], k=5, query=np.array([[0], [1]])) == expected


def test_a_list_or_an_index_names_rows_at_any_width():
    expected = smisum.select(ITEMS[:, :3], k=5, private={"indices": CHOSEN})
    for rows in CHOSEN, pd.Index(CHOSEN):
        assert smisum.select(ITEMS[:, :3], k=5, private=rows) == expected


TABLE = pd.DataFrame(COUNTS).add_prefix("x").assign(id=range(60))
SHUFFLED = TABLE[::-1]


@pytest.mark.parametrize(
    ("items", "private", "message"),
    [
        (ITEMS, np.arange(16), "could name rows, or be an outside item"),
        (ITEMS, np.where(np.arange(60) < 16), "could name rows"),
        (ITEMS, np.argwhere(np.arange(60) < 16), "could name rows"),
        (ITEMS, np.arange(16) // 2, "could name rows"),
        (ITEMS[:, :1], np.array(CHOSEN), "could name rows"),
        (COUNTS[:16] > 1, MASK[:16], "could name rows"),
        (ITEMS, MASK[:59], "the mask's length is 59, and features has 60"),
        (ITEMS, MASK[:16], "the mask's length is 16"),
        (ITEMS, MASK.astype(int), "looks like a mask"),
        (ITEMS, pd.Series([None, *MASK[1:]], dtype="boolean"), "only True and False"),
        (ITEMS, np.array([-1]), "no row -1"),
        (ITEMS[:, :2], [3.0, 5.0], "expected a mapping"),
        (ITEMS[:, :2], {"indice": np.array([3, 5])}, "Did you mean 'indices'"),
        (TABLE, TABLE.iloc[0], "one row of a table"),
        (TABLE, ["some words"], "could be ids"),
        (TABLE, np.array(["3"]), "could be ids"),
        (SHUFFLED, SHUFFLED.index[:3], "not its row numbers"),
        (SHUFFLED, TABLE.x0 == 1, "in another order"),
    ],
)
def test_what_could_be_misread_is_refused(items, private, message):
    with pytest.raises(InputError, match=f"^private.*{message}"):
        smisum.select(items, k=3, private=private)


def test_a_frames_own_mask_goes_by_position():
    result = smisum.select(SHUFFLED, k=60, private=SHUFFLED.id < 50)
    assert sorted(map(int, result.ids)) == [*range(50, 60)]


@pytest.mark.parametrize(
    "data", [{"a": [0.5, 1], "b": OUTSIDE[0]}, pl.DataFrame(OUTSIDE), pa.table({"x": [1, 2]})]
)
def test_outside_items_reach_their_reader_untouched(data):
    assert load_spec({"private": data}).private.features.data is data
