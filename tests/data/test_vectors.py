"""A column that looks like vectors is read as vectors, or the run is refused."""

import base64
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from smisum import InputError
from tests.data.files import saved

ROWS = np.random.default_rng(0).normal(size=(12, 40)).round(4)
TOKENS = [7, 3, 9, 3, 20, 11, 5, 8, 30, 2, 2, 6]


def joined(row, separator=", "):
    return separator.join(map(str, row))


NOTATIONS = {
    "list": lambda row: f"[{joined(row)}]",
    "NumPy": str,
    "array": lambda row: repr(row.astype("f4")),
    "nested array": lambda row: repr(row[None]),
    "tensor": lambda row: f"tensor([{joined(row)}], device='cuda:0', grad_fn=<SelectBackward0>)",
    "TensorFlow": lambda row: f"tf.Tensor(\n{row}, shape=(40,), dtype=float32)",
    "TensorFlow's repr": lambda row: f"<tf.Tensor: shape=(40,), dtype=float32, numpy={row!r}>",
    "Postgres": lambda row: f"{{{joined(row, ',')}}}",
    "tuple": lambda row: f"({joined(row)})",
    "angle brackets": lambda row: f"<{joined(row)}>",
    "R": lambda row: f"c({joined(row)})",
    "Spark": lambda row: f"DenseVector([{joined(row)}])",
    "commas": joined,
    "spaces": lambda row: joined(row, " "),
    "semicolons": lambda row: joined(row, ";"),
    "bars": lambda row: joined(row, "|"),
    "decimal commas": lambda row: joined(row, "; ").replace(".", ","),
    "quoted numbers": lambda row: json.dumps([*map(str, row)]),
    "NumPy scalars": lambda row: str(list(row)),
}
UNREAD = {
    "JSON object": lambda row: json.dumps({"values": row.tolist()}),
    "index and value": lambda row: " ".join(f"{at}:{x}" for at, x in enumerate(row[:4])),
    "sparse pgvector": lambda row: f"{{1:{row[0]},7:{row[1]},9:{row[2]}}}/40",
    "sparse Spark": lambda row: f"(40,[1,7],[{row[0]},{row[1]}])",
    "base64": lambda row: base64.b64encode(row.astype("f4").tobytes()).decode(),
    "hexadecimal": lambda row: row.astype("f4").tobytes().hex(),
    "bytes": lambda row: row.astype("f4").tobytes(),
    "base64 in an object": lambda row: {"data": base64.b64encode(row.tobytes()).decode()},
}
COLUMNS = {
    "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(ROWS),
    "tensor of two axes": pa.FixedShapeTensorArray.from_numpy_ndarray(ROWS.reshape(12, 5, 8)),
    "fixed size": pa.FixedSizeListArray.from_arrays(ROWS.ravel(), 40),
    "large list": pa.array(ROWS.tolist(), pa.large_list(pa.float64())),
    "in an object": pa.array({"model": "m", "data": {"values": row}} for row in ROWS.tolist()),
    "list of objects": pa.array([{"index": 0, "embedding": row}] for row in ROWS.tolist()),
    "list of text": pa.array(ROWS.astype(str).tolist()),
}


def as_parquet(column):
    table = pa.table({"embedding": column, "tokens": TOKENS})
    return saved(lambda file: parquet.write_table(table, file, row_group_size=5))


@pytest.mark.parametrize("notation", NOTATIONS)
@pytest.mark.parametrize("name", ["embedding", "x"])
def test_vectors_are_read_in_any_notation(read, notation, name):
    collection = read(pd.DataFrame({name: [*map(NOTATIONS[notation], ROWS)], "tokens": TOKENS}))
    assert collection.features.tolist() == ROWS.tolist()
    assert collection.notes == (f"Used the vectors in {name}. Left out: tokens.",)


@pytest.mark.parametrize("kind", COLUMNS)
def test_vectors_are_read_in_any_of_arrows_types(read, kind):
    assert read(as_parquet(COLUMNS[kind])).features.tolist() == ROWS.tolist()


@pytest.mark.parametrize("notation", UNREAD)
def test_vectors_that_cannot_be_read_are_not_passed_over(read, notation):
    content = as_parquet([*map(UNREAD[notation], ROWS)])
    with pytest.raises(InputError, match=r"'embedding(.data)?' seems to hold vectors"):
        read(content)
    assert read(content, ignore=["embedding"]).feature_names == ["tokens"]


def test_lists_of_codes_are_no_vectors_and_short_vectors_need_a_choice(read, random):
    table = pd.DataFrame({"x": ROWS[:, 0], "y": ROWS[:, 1]})
    tokens = [random.integers(0, 30_000, count).tolist() for count in TOKENS]
    assert read(table.assign(input_ids=tokens)).feature_names == ["x", "y"]
    with pytest.raises(InputError, match="'place' holds short vectors"):
        read(table.assign(place=ROWS[:, 2:4].tolist()))


@pytest.mark.parametrize("width", [8, 19, 1024])
@pytest.mark.parametrize("first", [0, 1])
def test_a_bit_string_is_a_vector(read, random, width, first):
    bits = random.integers(0, 2, (12, width))
    bits[0, 0] = first
    table = pd.DataFrame({"fingerprint": [joined(row, "") for row in bits], "tokens": TOKENS})
    assert read(table).features.tolist() == bits.tolist()


@pytest.mark.parametrize(
    "form",
    [
        "555 01{:02} 4567",
        "1.2.{}",
        "[note {}]",
        "(12) 34{}",
        "10.0.0.{}",
        "{:02}" + "9f" * 31,
        "1;3;{}",
        "['7', '{}']",
    ],
)
def test_other_cells_with_digits_are_not_vectors(read, form):
    table = pd.DataFrame({"other": [form.format(row + 2) for row in range(12)], "x": ROWS[:, 0]})
    assert read(table).feature_names == ["x"]


@pytest.mark.parametrize("cell", ["", "error: rate limit", "[0.1, 0.2]"])
@pytest.mark.parametrize("row", [0, 11])
def test_a_bad_vector_is_named(read, cell, row):
    table = pd.DataFrame({"v": [*map(NOTATIONS["tensor"], ROWS)], "tokens": TOKENS})
    table.loc[row, "v"] = cell
    with pytest.raises(InputError, match=f"row {row}, column 'v' is not a vector of 40"):
        read(table)
