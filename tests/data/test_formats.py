"""Each format gives the same items; what is not read, or not read whole, is refused by name."""

import gzip
import io
import json
import pickle
import sqlite3
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from safetensors import numpy as safetensors

from smisum import InputError
from tests.data.files import saved

h5py = pytest.importorskip("h5py")

ROWS = np.random.default_rng(0).normal(size=(9, 20)).astype("f2").astype("f4")
IDS = [f"00{row}" for row in range(9)]
TABLE = pd.DataFrame(ROWS.astype(float)).add_prefix("f").assign(id=IDS, label=[1, 2, 3] * 3)


def hdf5(**arrays):
    with h5py.File(content := io.BytesIO(), "w") as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array, compression="gzip")
    return content.getvalue()


def workbook(**sheets):
    with pd.ExcelWriter(content := io.BytesIO(), engine="openpyxl") as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
    return content.getvalue()


def arrow_stream(frame):
    table = pa.Table.from_pandas(frame)
    with pa.ipc.new_stream(content := io.BytesIO(), table.schema) as writer:
        writer.write_table(table, 4)
    return content.getvalue()


def zipped(member):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(member, b"\x80\x02")
    return content.getvalue()


FVECS = np.c_[np.full(9, 20, "<i4").view("<f4"), ROWS].tobytes()
WITH_IDS = {
    "a.feather": saved(TABLE.to_feather, chunksize=4),
    "a.arrow": arrow_stream(TABLE),
    "polars.ipc": saved(pl.from_pandas(TABLE).write_ipc),
    "polars.parquet": saved(pl.from_pandas(TABLE).write_parquet),
    "a.xlsx": workbook(data=TABLE, empty=pd.DataFrame()),
    "a.h5": hdf5(**{"run/embeddings": ROWS, "ids": np.array(IDS, h5py.string_dtype())}),
    "a.json": json.dumps(dict(zip(IDS, ROWS.tolist(), strict=True))).encode(),
    "columns.npz": saved(np.savez, **{x: np.array(TABLE[x].tolist()) for x in TABLE}),
    "fields.npy": saved(np.save, TABLE.to_records(index=False, column_dtypes={"id": "U3"})),
}
WITHOUT_IDS = {
    "a.safetensors": safetensors.save({"embeddings": ROWS.astype("f2"), "label": np.arange(9)}),
    "a.fvecs": FVECS,
    "a.fvecs.gz": gzip.compress(FVECS),
}


@pytest.mark.parametrize("name", WITH_IDS | WITHOUT_IDS)
def test_every_format_gives_the_same_items(read, name):
    collection = read((WITH_IDS | WITHOUT_IDS)[name], name)
    np.testing.assert_allclose(collection.features, ROWS, 1e-14)
    assert collection.ids == (IDS if name in WITH_IDS else None)


@pytest.mark.parametrize("name", ["a.feather", "a.arrow", "a.xlsx", "a.h5", "a.safetensors"])
def test_a_format_is_told_by_its_content(cli, name):
    picks = cli("select", "-", "-k", 3, "--format", "indices", stdin=(WITH_IDS | WITHOUT_IDS)[name])
    assert picks.stdout == cli("select", "-", "-k", 3, stdin=saved(np.save, ROWS)).stdout


@pytest.mark.parametrize("name", WITH_IDS | WITHOUT_IDS)
def test_a_file_that_is_cut_short_is_refused(read, name):
    with pytest.raises(InputError, match=r"cut short|not JSON"):
        read((WITH_IDS | WITHOUT_IDS)[name][:-30], name)


def test_bfloat16_is_read(read):
    values = np.array([[1.5, -2], [0.25, 2.0**100]], "<f4")[:, :1]
    header = json.dumps({"x": {"dtype": "BF16", "shape": [2, 1], "data_offsets": [0, 4]}}).encode()
    content = len(header).to_bytes(8, "little") + header + values.view("<u2")[:, 1].tobytes()
    assert read(content, "a.safetensors").features.tolist() == values.tolist()


@pytest.mark.parametrize("name", ["a.h5", "a.npz", "a.safetensors"])
def test_one_of_several_arrays_must_be_named_and_the_others_are_mentioned(read, name):
    arrays = {"train": ROWS, "test": ROWS[:2]}
    files = {"a.h5": hdf5(**arrays), "a.npz": saved(np.savez, **arrays)}
    content = files.get(name, safetensors.save(arrays))
    with pytest.raises(InputError, match=r"columns\.array"):
        read(content, name)
    collection = read(content, name, array="train")
    assert (len(collection), collection.notes) == (9, ("Used the array train. Left out: test.",))


def test_one_of_several_sheets_must_be_named(read):
    content = workbook(north=TABLE, south=TABLE[:4])
    with pytest.raises(InputError, match=r"the sheets north, south. Name one in columns\.sheet"):
        read(content, "a.xlsx")
    assert read(content, "a.xlsx", sheet="South").ids == IDS[:4]


WRITERS = {
    "a.npy": lambda rows: saved(np.save, ROWS[rows]),
    "large.npy": lambda rows: saved(np.save, np.tile(ROWS[rows], (60_000, 1))),
    "a.npz": lambda rows: saved(np.savez, features=ROWS[rows]),
    "a.parquet": lambda rows: TABLE[rows].to_parquet(),
    "a.feather": lambda rows: saved(TABLE[rows].reset_index(drop=True).to_feather),
    "a.arrow": lambda rows: arrow_stream(TABLE[rows]),
    "a.h5": lambda rows: hdf5(features=ROWS[rows]),
    "a.json": lambda rows: TABLE[rows].to_json(orient="records").encode(),
    "named.csv": lambda rows: TABLE[rows].to_csv(index=False).encode("utf-8-sig"),
    "numbered.csv": lambda rows: pd.DataFrame(ROWS[rows]).to_csv(index=False).encode(),
    "words.csv": lambda rows: (
        TABLE[rows][["label"]].assign(a="x", label="y").to_csv(index=False).encode()
    ),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("cut", [4, 7])
def test_files_that_were_joined_end_to_end_are_refused(read, name, cut):
    with pytest.raises(InputError, match="joined end to end"):
        read(WRITERS[name](slice(cut)) + WRITERS[name](slice(cut, None)), name)


@pytest.mark.parametrize(
    ("name", "content", "called"),
    [
        ("a.bin", pickle.dumps(ROWS), "a pickle"),
        ("a.npy", pickle.dumps(ROWS), "a pickle"),
        ("a.bin", zipped("model/data.pkl"), "a PyTorch file"),
        ("a.docx", zipped("[Content_Types].xml"), "a Word"),
        ("a.mat", b"MATLAB 5.0 MAT-file" + bytes(200), "a MATLAB file"),
        ("a.h5ad", hdf5(X=ROWS), "an AnnData file"),
        ("a.txt", b"1 1:0.5 4:0.25 9:1\n", "a LIBSVM file"),
        ("a.parquet", b"version https://git-lfs.github.com/spec/v1\n", "a Git LFS pointer"),
    ],
)
def test_a_known_format_that_is_not_read_is_refused_by_name(read, name, content, called):
    with pytest.raises(InputError, match=f"this is {called}"):
        read(content, name)


def test_a_database_is_refused_by_name(read, folder):
    TABLE.to_sql("items", connection := sqlite3.connect("items.db"))
    connection.close()
    with pytest.raises(InputError, match="a SQLite database"):
        read((folder / "items.db").read_bytes())


def test_a_missing_library_names_its_extra(folder):
    (folder / "a.h5").write_bytes(WITH_IDS["a.h5"])
    script = "import sys; sys.modules['h5py'] = None; from smisum.cli.app import main; main()"
    command = [sys.executable, "-c", script, "select", "a.h5", "-k", "1"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "`hdf5` extra" in done.stderr) == (2, True)


def test_parquet_columns_that_are_not_needed_are_not_read(read):
    table = pd.DataFrame({"v": [*ROWS], "label": [f"{'x' * 50}{row}" for row in range(9)]})
    content = bytearray(table.to_parquet(compression=None, write_statistics=False))
    start = content.index(b"x" * 50) - 20
    content[start : start + 400] = bytes(400)
    collection = read(bytes(content), "a.parquet")
    assert collection.features.tolist() == ROWS.tolist()
    with pytest.raises(InputError, match="damaged"):
        collection.metadata["label"]
