"""The picked rows are written back with every column and type that the file can hold."""

import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy import sparse

import smisum
from tests.data.test_records import PEOPLE

ROWS = np.random.default_rng(0).normal(size=(60, 20)).astype("f4")
TYPED = (
    pa.Table.from_pandas(PEOPLE.astype({"town": "category", "age": "Int16"}))
    .append_column("v", pa.FixedShapeTensorArray.from_numpy_ndarray(ROWS))
    .append_column("picture", pa.array({"bytes": bytes(row), "path": "a"} for row in range(60)))
    .append_column("price", pa.array(Decimal(row) / 4 for row in range(60)))
)


@pytest.fixture
def picks(cli):
    """Runs `select`, and returns the picks that it wrote to the file."""

    def run(*arguments, output):
        done = cli("select", *arguments, "-k", 7, "-o", output, "--format", "indices")
        return [*map(int, done.stdout.split())]

    return run


def test_parquet_keeps_every_column_and_type(picks):
    parquet.write_table(TYPED, "all.parquet", row_group_size=25)
    rows = picks("all.parquet", output="picks.parquet")
    written, whole = map(parquet.read_table, ("picks.parquet", "all.parquet"))
    assert written.schema.equals(whole.schema)
    assert written.schema.metadata == whole.schema.metadata
    assert written.to_pylist() == whole.take(rows).to_pylist()


@pytest.mark.parametrize("suffix", ["npz", "parquet"])
def test_a_subset_with_ids_serves_as_a_selection(cli, points, suffix):
    np.savez("all.npz", features=points, ids=[f"x{at}" for at in range(len(points))])
    cli("select", "all.npz", "-k", 3, "-o", f"some.{suffix}")
    found = smisum.evaluate("all.npz", selection=f"some.{suffix}")
    assert found.value == pytest.approx(smisum.select("all.npz", k=3).value)
    assert (
        "not written"
        in cli("select", "all.npz", "-k", 3, "-o", "a.xlsx", "--format", "rows", status=2).stderr
    )


def test_a_subset_keeps_no_category_of_a_private_row(picks, folder):
    names = pd.Categorical(["Hidden Person", *(["a", "b"] * 30)[1:]])
    PEOPLE.assign(owner=names).to_parquet("all.parquet")
    picks("all.parquet", "--private", "ids=p0", output="picks.parquet")
    assert b"Hidden" not in (folder / "picks.parquet").read_bytes()
    assert set(pd.read_parquet("picks.parquet")["owner"].cat.categories) == {"a", "b"}


def test_a_csv_gets_types_that_lose_nothing(picks):
    table = PEOPLE.assign(
        zip=[f"{row % 9 * 5000:05}" for row in range(60)], label=np.arange(60) % 3
    )
    table.assign(id=[f"{row}.10" for row in range(60)]).to_csv("all.csv", index=False)
    rows = picks("all.csv", output="picks.parquet")
    written = parquet.read_table("picks.parquet")
    assert written["id"].to_pylist() == [f"{row}.10" for row in rows]
    assert written["joined"].to_pylist() == table["joined"][rows].dt.date.tolist()
    for column in "zip", "label", "income", "member":
        assert written[column].to_pylist() == table[column][rows].tolist()


def test_json_lines_stay_as_written_and_other_tables_become_them(picks, folder):
    PEOPLE.to_json("all.jsonl", orient="records", lines=True, date_format="iso")
    rows, lines = (
        picks("all.jsonl", output="a.jsonl"),
        (folder / "all.jsonl").read_text().splitlines(),
    )
    assert (folder / "a.jsonl").read_text().splitlines() == [lines[row] for row in rows]
    parquet.write_table(TYPED, "all.parquet")
    rows = picks("all.parquet", output="b.jsonl")
    records = [*map(json.loads, (folder / "b.jsonl").read_text().splitlines())]
    assert [*records[0]] == TYPED.column_names
    assert [record["v"] for record in records] == ROWS[rows].tolist()


@pytest.mark.parametrize("suffix", ["parquet", "jsonl", "npz"])
@pytest.mark.parametrize("form", ["npy", "sparse", "vectors", "records"])
def test_a_subset_is_a_collection_of_the_same_items(picks, suffix, form):
    PEOPLE.to_csv("records.csv", index=False)
    np.save("npy.npy", ROWS)
    sparse.save_npz("sparse.npz", sparse.csr_array(ROWS))
    PEOPLE.assign(v=[*ROWS]).to_parquet("vectors.parquet")
    source = {
        "npy": ["npy.npy", "--metadata", "records.csv"],
        "sparse": ["sparse.npz", "--metadata", "records.csv"],
        "vectors": ["vectors.parquet"],
        "records": ["records.csv"],
    }[form]
    rows = picks(*source, output=f"picks.{suffix}")
    again = smisum.select(f"picks.{suffix}", budget=7)
    expected = smisum.select(PEOPLE.iloc[rows] if form == "records" else ROWS[rows], budget=7)
    assert again.ids == [f"p{rows[index]}" for index in expected.indices]
    assert again.metrics.labels == PEOPLE["label"][rows].value_counts().to_dict()


def test_npy_holds_the_features_in_their_type_and_says_what_it_cannot(cli):
    np.savez("all.npz", features=ROWS.astype("f2"), label=np.arange(60))
    done = cli("select", "all.npz", "-k", 7, "-o", "picks.npy", "--format", "indices")
    written = np.load("picks.npy")
    assert written.dtype == "f2"
    assert (written == ROWS.astype("f2")[[*map(int, done.stdout.split())]]).all()
    assert "cannot hold label" in done.stderr


def test_npy_holds_records_as_fields(picks):
    PEOPLE.to_parquet("all.parquet")
    rows = picks("all.parquet", output="picks.npy")
    written = np.load("picks.npy")
    assert written.dtype.names == tuple(PEOPLE)
    assert (written["joined"] == PEOPLE["joined"][rows].to_numpy()).all()


@pytest.mark.parametrize("name", ["a.parquet", "a.jsonl", "a.npz", "a.npy", "a.txt"])
def test_a_partition_is_every_row_with_its_block(cli, name):
    PEOPLE.assign(v=[*ROWS]).to_parquet("all.parquet")
    cli(
        "select",
        "all.parquet",
        "--partition",
        3,
        "-o",
        name,
        *["--format=rows"] * (name == "a.txt"),
    )
    readers = {
        "a.parquet": pd.read_parquet,
        "a.jsonl": lambda x: pd.read_json(x, lines=True),
        "a.txt": pd.read_csv,
    }
    written = readers.get(name, np.load)(name)
    assert [*written["id"]] == [*PEOPLE["id"]]
    blocks = [np.flatnonzero(written["block"] == block).tolist() for block in range(3)]
    assert blocks == [*map(sorted, smisum.select("all.parquet", partition=3).blocks)]


def test_rows_made_into_csv_keep_text_from_running_as_a_formula(cli):
    pd.DataFrame({"id": ["=1+1", "b"], "x": [1.5, 2.5]}).to_parquet("all.parquet")
    assert "'=1+1,1.5" in cli("select", "all.parquet", "-k", 2, "--format", "rows").stdout


@pytest.mark.parametrize("similarity", ["precomputed", "distances"])
def test_rows_of_a_matrix_would_show_a_private_item(cli, folder, similarity):
    np.save("matrix.npy", np.eye(4) if similarity == "precomputed" else 1 - np.eye(4))
    flags = "--similarity", similarity, "--private", "index=1", "-o", "picks.npz"
    assert "private" in cli("select", "matrix.npy", "-k", 2, *flags, status=2).stderr
    assert not (folder / "picks.npz").exists()
