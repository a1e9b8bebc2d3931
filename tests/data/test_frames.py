"""Python's own tables and arrays are collections, under the same rules as files."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import smisum
from smisum import InputError
from tests.data.test_records import PEOPLE, SENTENCES

ROWS = np.random.default_rng(0).normal(size=(30, 20)).astype("f4")
NAMES = [f"{row}.jpg" for row in range(30)]
VECTORS = pd.DataFrame({"id": np.arange(30) * 7, "v": [*ROWS], "tokens": np.arange(30) % 4})
KINDS = {
    "pandas": lambda frame: frame,
    "pandas, with objects": lambda frame: frame.astype(object),
    "Polars": pl.from_pandas,
    "Polars, lazy": lambda frame: pl.from_pandas(frame).lazy(),
    "Arrow": pa.Table.from_pandas,
    "an Arrow batch": pa.RecordBatch.from_pandas,
    "records": lambda frame: frame.to_dict("records"),
    "columns": lambda frame: frame.to_dict("list"),
    "datasets": lambda frame: pytest.importorskip("datasets").Dataset.from_pandas(frame),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("frame", [PEOPLE, VECTORS], ids=["records", "vectors"])
def test_a_table_gives_the_result_of_its_file(folder, kind, frame):
    frame.to_parquet("all.parquet")
    frame[:3].to_parquet("query.parquet")
    expected = smisum.select("all.parquet", budget=5, query="query.parquet")
    result = smisum.select(KINDS[kind](frame), budget=5, query={"features": KINDS[kind](frame[:3])})
    assert (result.ids, result.notes) == (expected.ids, expected.notes)
    assert result.gains == pytest.approx(expected.gains)


def test_a_shuffled_dataset_is_read_in_its_own_order():
    shuffled = KINDS["datasets"](VECTORS).shuffle(seed=0)
    result = smisum.select(shuffled, budget=3)
    assert result.ids == [str(shuffled[index]["id"]) for index in result.indices]
    with pytest.raises(InputError, match="the splits train, test"):
        smisum.select(shuffled.train_test_split(), budget=3)


@pytest.mark.parametrize("form", [np.asarray, list, lambda row: row[None]])
def test_a_mapping_of_names_to_vectors_has_an_item_for_each_name(form):
    result = smisum.select(dict(zip(NAMES, map(form, ROWS), strict=True)), budget=5)
    assert result.ids == [NAMES[index] for index in smisum.select(ROWS, budget=5).indices]


@pytest.mark.parametrize("form", [list, tuple, np.array, pd.Series, pl.Series, pa.array])
def test_texts_are_a_collection(form):
    result = smisum.select(form(SENTENCES), budget=3)
    assert sorted(index // 7 for index in result.indices) == [0, 1, 2]


def test_a_list_of_single_words_is_text_too():
    assert smisum.select(["red", "apple", "red apple", "pear"], budget=1).indices == [2]


def test_a_column_of_vectors_is_a_collection_by_itself():
    expected = smisum.select(ROWS, budget=3).indices
    for column in pd.Series([*ROWS]), pl.Series(ROWS), pa.array([*ROWS]), VECTORS["v"].to_numpy():
        assert smisum.select(column, budget=3).indices == expected


def test_tensors_are_collections_and_outside_items():
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(ROWS).bfloat16().requires_grad_()
    rows = tensor.detach().float().numpy()
    expected = smisum.select(rows, budget=3, query=rows[:2]).gains
    named = dict(zip(NAMES, tensor, strict=True))
    for form in (
        tensor,
        [*tensor],
        tensor.to_sparse(),
        named,
        pd.DataFrame({"v": [*tensor.detach()]}),
    ):
        assert smisum.select(form, budget=3, query=tensor[:2]).gains == pytest.approx(expected)


def test_a_stray_word_among_numbers_is_an_error():
    with pytest.raises(InputError, match="row 2, column 'x' is 'oops'"):
        smisum.select([{"x": 1.5, "y": 1}, {"x": 2, "y": 3}, {"x": "oops", "y": 1}], budget=1)


@pytest.mark.parametrize("kind", ["pandas", "Polars", "Arrow", "records", "datasets"])
def test_a_table_by_itself_is_a_set_of_outside_items(kind):
    assert smisum.select(PEOPLE, budget=1, query=KINDS[kind](PEOPLE[7:8])).indices == [7]


def test_a_categorical_column_and_digits_as_text_are_categories():
    frame = PEOPLE[["income"]].assign(shop=pd.Categorical([3, 1, 2] * 20), zip=["07", "5"] * 30)
    result = smisum.select(
        frame, budget=6, function={"name": "set_cover", "weights": {"shop=3": 9, "zip=07": 5}}
    )
    assert result.value == 1 + 9 + 2 + 5 + 1
