"""Files as people save them give the clean file's answer, or a message that names the cause."""

import bz2
import gzip
import io
import json
import lzma
from compression import zstd
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import smisum
from smisum import InputError
from smisum.data.columns import Roles
from smisum.data.source import Content, Source
from smisum.data.text_tables import read_table
from tests.data.files import saved

VALUES = np.array([[1.5, -2.25, 3], [4, 5.125, 6], [7, 8, 9.5], [0.5, 0, 1], [2, 2, 2.75]])
IDS = ["007", "NA", "1.10", "a b", "é"]
PLAIN = pd.DataFrame(VALUES, columns=["x", "y", "z"])
TABLE = PLAIN.assign(id=IDS, label=[1, 2, 1, 2, 3])[["id", "x", "y", "z", "label"]]
CLEAN = TABLE.to_csv(index=False)
VECTORS = pd.DataFrame({"id": IDS, "year": range(1990, 1995), "v": [*VALUES]})
ARROW_LIST = pd.ArrowDtype(pa.list_(pa.float32()))
JSON_LINES = VECTORS.to_json(orient="records", lines=True)


WITH_IDS = {
    "clean": CLEAN,
    "saved index": TABLE.to_csv(),
    "index saved twice": TABLE.reset_index(names="Unnamed: 0").to_csv(),
    "reset index": TABLE.reset_index().to_csv(index=False),
    "ids as the index": PLAIN.set_axis(IDS).to_csv(),
    "R's row names": PLAIN.set_axis(IDS).to_csv(index_label=False),
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "spaces": TABLE.to_csv(index=False, sep=" "),
    "decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "all quoted": TABLE.to_csv(index=False, quoting=1),
    "space after commas": CLEAN.replace(",", ", "),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "title": "Survey, 2026\n\n" + CLEAN,
    "indented title": ",Survey,,,,\n" + "".join(f",{x}" for x in CLEAN.splitlines(keepends=True)),
    "padded title": "Survey,,,,\n,,,,\n" + CLEAN,
    "two-line header": "Who,Measurements,Measurements,,Kind\n" + CLEAN,
    "blank rows": CLEAN.replace("\nNA", "\n\n,,,,\nNA") + ",,,,\n\n",
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "upper case": CLEAN.replace("id", "ID").replace("label", "Label"),
    "numbered features": CLEAN.replace("x,y,z", "0,1,2"),
    "a note column": TABLE.assign(note=["a;b", 'c, "d"', "e\nf", "g,h,i,j,k,l\nm", ""]).to_csv(
        index=False
    ),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bzip2": bz2.compress(CLEAN.encode(), 1),
    "Parquet": TABLE.to_parquet(),
    "Parquet, shuffled index": TABLE.set_axis([9, 3, 4, 1, 0]).to_parquet(),
    "Parquet, ids as the index": TABLE.set_index("id").to_parquet(),
    "Parquet, digits as text": TABLE.assign(zip=list("01234")).to_parquet(),
    "Parquet, vectors": VECTORS.to_parquet(),
    "Parquet, float16 vectors": VECTORS.assign(v=[*VALUES.astype("f2")]).to_parquet(),
    "JSON Lines": TABLE.to_json(orient="records", lines=True),
    "JSON Lines, all quoted": TABLE.astype(str).to_json(orient="records", lines=True),
    "JSON Lines, vectors": JSON_LINES,
    "JSON Lines from Windows": "\ufeff" + JSON_LINES.replace("\n", "\r\n\r\n"),
    "JSON Lines, gzip": gzip.compress(JSON_LINES.encode(), mtime=0),
    "Parquet, Arrow's lists": VECTORS.assign(v=pd.array(VALUES.tolist(), ARROW_LIST)).to_parquet(),
    "Parquet, named index": TABLE.set_axis(pd.Index([9, 3, 4, 1, 0], name="n")).to_parquet(),
    "nested vectors": VECTORS.assign(v=VALUES[:, None].tolist()).to_json(
        orient="records", lines=True
    ),
    "NumPy scalars in cells": VECTORS.assign(v=[*map(list, VALUES)]).to_csv(),
    "a row of spaces": TABLE.to_csv(index=False, sep="\t").replace("\nNA", "\n \t \t \t \t \nNA"),
    "arrays in cells": VECTORS.to_csv(),
    "lists in cells": VECTORS.assign(v=VALUES.tolist()).to_csv(sep="\t"),
    "npz": saved(np.savez, features=VALUES, ids=IDS, other=np.eye(2)),
    "npz with bytes": saved(np.savez, X=VALUES, id=np.char.encode(IDS, "utf-8")),
}
WITHOUT_IDS = {
    "no header": PLAIN.to_csv(index=False, header=False),
    "no header, saved index": PLAIN.to_csv(header=False),
    "no header, decimal commas": PLAIN.to_csv(index=False, header=False, sep=";", decimal=","),
    "no header, text column": PLAIN.assign(kind=list("abcde")).to_csv(index=False, header=False),
    "aligned with tabs and spaces": PLAIN.to_string(index=False).replace("  ", " \t") + " \n",
    "a counter from 1": PLAIN.assign(n=range(1, 6)).to_csv(index=False),
    "numbered header": pd.DataFrame(VALUES).to_csv(index=False),
    "numbered header, saved index": pd.DataFrame(VALUES).to_csv(),
    "years as a header": PLAIN.set_axis([2019, 2020, 2021], axis=1).to_csv(index=False),
    "savetxt": saved(np.savetxt, VALUES),
    "savetxt with a header": saved(np.savetxt, VALUES, header="x y z"),
    "savetxt with commas": saved(np.savetxt, VALUES, header="x,y,z", delimiter=","),
    "savetxt with a comment": saved(np.savetxt, VALUES, header="my features, v2", delimiter="\t"),
    "savetxt with commas and a comment": saved(
        np.savetxt, VALUES, header="mine, v2", delimiter=","
    ),
    "R's row numbers": PLAIN.set_axis(range(1, 6)).to_csv(index_label=False, sep=" "),
    "aligned columns": PLAIN.to_string(index=False),
    "npy": saved(np.save, VALUES),
    "float16": saved(np.save, VALUES.astype("f2")),
    "xz": lzma.compress(saved(np.save, VALUES)),
    "zstd": zstd.compress(saved(np.save, VALUES)),
    "big-endian": saved(np.save, VALUES.astype(">f4")),
    "Fortran order": saved(np.save, np.asfortranarray(VALUES)),
    "image stack": saved(np.save, VALUES.reshape(5, 3, 1)),
}


@pytest.mark.parametrize("form", WITH_IDS | WITHOUT_IDS)
def test_every_form_gives_the_same_items(read, form):
    collection = read((WITH_IDS | WITHOUT_IDS)[form])
    assert collection.features.tolist() == VALUES.tolist()
    assert collection.ids == (IDS if form in WITH_IDS else None)


@pytest.mark.parametrize("form", WITH_IDS | WITHOUT_IDS)
def test_every_form_gives_the_same_summary_and_replays(read, form):
    read((WITH_IDS | WITHOUT_IDS)[form])
    result = smisum.select("data.csv", budget=3)
    assert result.gains == pytest.approx(smisum.select(VALUES, budget=3).gains)
    assert smisum.select(spec=result.spec).gains == result.gains


@pytest.mark.parametrize("kind", ["u1", "i2", ">i8", "bool"])
def test_whole_numbers_of_any_type_do_not_overflow(read, random, kind):
    values = random.integers(0, 256, (30, 5, 4)).astype(kind)
    read(saved(np.save, values), "data.NPY")
    for function in "facility_location", "concave_over_modular":
        expected = smisum.select(values.reshape(30, 20).astype(float), budget=4, function=function)
        assert smisum.select("data.NPY", budget=4, function=function).gains == expected.gains


@pytest.mark.parametrize(
    "text", ["[1, 2]\n[3, 4]\n", "[[1, 2],\n [3, 4]]", '[{"v": [1, 2]}, {"v": [3, 4]}]']
)
def test_json_lists_are_rows(read, text):
    assert read(text, "data.JSONL").features.tolist() == [[1, 2], [3, 4]]


def test_one_of_several_vector_columns_serves_outside_items_too(folder):
    table = VECTORS.assign(w=[*-VALUES], tags=[["a"], ["a", "b"], [], ["c"], ["b"]])
    table.to_parquet("t.parquet")
    table[3:4].to_json("q.jsonl", orient="records", lines=True)
    keys = {"budget": 1, "columns": {"features": "w"}}
    assert smisum.select("t.parquet", query="q.jsonl", **keys).indices == [3]
    assert smisum.select("t.parquet", exclude={"tags": ["a", "b", "c"]}, **keys).indices == [2]


@pytest.mark.parametrize("header", [",a,b\n", ""])
def test_padded_numbers_in_a_first_column_are_ids(read, header):
    collection = read(header + "007,1.5,2.5\n008,2.5,3.5\n010,1,1\n")
    assert (collection.ids, collection.features.shape) == (["007", "008", "010"], (3, 2))


@pytest.mark.parametrize("size", [2, 5, 20])
def test_long_vectors_that_numpy_wrapped_are_read_whole(read, random, size):
    rows = random.random((size, 32)).round(6)
    assert (
        read(pd.DataFrame({"id": range(size), "v": [*rows]}).to_csv(index=False)).features.tolist()
        == rows.tolist()
    )


def test_saved_indexes_in_different_orders_do_not_line_up(read):
    with pytest.raises(InputError, match="in another order"):
        read(PLAIN.to_csv(), metadata=TABLE[["label"]][::-1].to_csv())


def test_scipys_sparse_format_is_read(read):
    collection = read(saved(sparse.save_npz, sparse.csc_matrix(VALUES)), "data.npz")
    assert collection.features.toarray().tolist() == VALUES.tolist()


def test_whole_numbers_in_the_first_row_are_data_unless_they_count_from_zero(read):
    assert len(read("1,2,3\n4,5,6\n").features) == 2
    assert len(read("0,1,2,3\n4,5,6,7\n").features) == 1
    assert len(read("0,1\n1,0\n", header=False).features) == 2
    assert len(read("0\n5\n7\n").features) == 3


@pytest.mark.parametrize(
    "text",
    [
        "tags\n\"['x', 'y']\"\n['y' 'z']\n",
        '{"tags": ["x", "y", null]}\n{"tags": ["y", "z"]}',
        "id,tags\na,x;y\nb,y;z\n",
        "tags\nx;y\ny; z\n",
        'id;tags\na;"x;y"\nb;"z;y"',
    ],
)
def test_tags_are_the_features_of_a_table_with_no_others(read, text):
    collection = read(text)
    assert collection.feature_names == ["x", "y", "z"]
    assert collection.features.tolist() == [[1, 1, 0], [0, 1, 1]]


def test_named_columns_take_their_roles(read):
    collection = read("key,a,b,kw\n01,1,2,x\n02,3,4,y\n", id="key", features=["B"], tags="kw")
    assert (collection.ids, collection.features.tolist()) == (["01", "02"], [[2], [4]])
    assert collection.tags.names == ["x", "y"]


def test_a_column_that_the_spec_uses_is_not_a_feature(read):
    read(TABLE.to_csv(index=False, sep=";", decimal=","))
    keys = {"function": {"name": "modular", "column": "x"}, "exclude": {"where": {"y": 8}}}
    result = smisum.select("data.csv", budget=2, **keys)
    assert (result.spec["columns"]["features"], result.gains) == (["z"], [4, 2])


def test_a_listed_feature_may_also_be_used_in_a_where():
    keys = {"columns": {"features": ["x", "y"]}, "include": {"where": {"y": 8}}}
    assert smisum.select(TABLE, budget=1, **keys).indices == [2]


def test_a_named_index_can_be_the_ids():
    frame = PLAIN.set_axis(pd.Index(range(10, 15), name="photo"))
    result = smisum.select(frame, budget=1, columns={"id": "photo"}, include={"ids": [12]})
    assert (result.indices, result.spec["columns"]["features"]) == ([2], ["x", "y", "z"])


def test_a_vector_saved_as_text_is_one_outside_item(folder):
    np.savetxt("vector.txt", VALUES[3])
    assert smisum.select(VALUES, budget=1, query="vector.txt").indices == [3]


def test_a_zipped_table_is_named_as_such(folder):
    TABLE.to_csv("table.csv.zip")
    with pytest.raises(InputError, match="Unpack it"):
        smisum.select("table.csv.zip", budget=1)


def test_metadata_adds_ids_and_labels(read):
    collection = read(WITHOUT_IDS["npy"], metadata=TABLE[["id", "label"]].to_csv())
    assert (collection.ids, collection.metadata["label"].tolist()) == (IDS, list("12123"))
    one_column = read(WITHOUT_IDS["npy"], metadata="label\n" + "Ankle boot\n" * 5)
    assert one_column.metadata["label"].tolist() == ["Ankle boot"] * 5


def test_a_dataframe_gives_its_ids_from_a_column_or_its_index():
    expected = smisum.select(VALUES, budget=3).indices
    for frame in (
        TABLE,
        TABLE.set_index("id"),
        TABLE.set_index(["label", "id"]),
        PLAIN.set_axis(IDS),
        TABLE.convert_dtypes(),
    ):
        result = smisum.select(frame, budget=3)
        assert (result.indices, result.ids) == (expected, [IDS[index] for index in expected])


def test_an_outside_table_is_matched_by_name(folder):
    TABLE[["z", "label", "x", "y"]].assign(extra=9).iloc[:2].to_csv("query.csv", index=False)
    expected = smisum.select(VALUES, budget=3, query=VALUES[:2])
    assert smisum.select(TABLE, budget=3, query="query.csv").gains == pytest.approx(expected.gains)
    with pytest.raises(InputError, match="lacks the feature columns y"):
        smisum.select(TABLE, budget=3, query=TABLE[["x", "z"]])
    with pytest.raises(InputError, match="2 features a row, and features has 3"):
        smisum.select(TABLE, budget=3, query=VALUES[:, :2])
    assert smisum.select(VALUES, budget=1, query=VALUES[3]).indices == [3]


@pytest.mark.parametrize(
    "form", ["clean", "CRLF", "title", "blank rows", "a note column", "gzip", "JSON Lines"]
)
def test_rows_come_back_as_written(read, form):
    written = read(WITH_IDS[form]).lines
    lines = written.header + "".join(written.rows(np.array([4, 2])))
    again = read(lines)
    assert again.ids == [IDS[4], IDS[2]]
    source = WITH_IDS[form] if form != "gzip" else CLEAN
    assert all(line in source for line in lines.splitlines(keepends=True))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("x,y\n", "header and no rows"),
        ("name\nfoo\n", "no features"),
        (CLEAN.replace("5.125", "oops"), "row 1, column 'y' is 'oops'"),
        (CLEAN.replace("5.125", "inf"), "row 1, column 'y' is inf"),
        ("x;y\n1,5;2\n2,5;3\nbad;4\n", "row 2, column 'x' is 'bad'"),
        ("x\ty\n1,234\t2\n2,000\t3\n", "row 0, column 'x' is '1,234'"),
        ("x,y\n$5,2\n€6,3\n", r"row 0, column 'x' is '\$5'"),
        ("kind,x,y\na,1,10\nb,2,30\nc,6,20\nAverage,3,20\n", "row 3 holds totals or means"),
        (CLEAN + "Total,15,12.875,22.25,\n", "row 5 holds totals"),
        ('id\tnote\tx\na\t"Big\t1\nb\tok\t2\nc\t12"\t3\nd\tok\t4\n', "joins 3 rows"),
        ("My data, v2\n" + WITHOUT_IDS["no header"], "line 2 has 3 cells where 2"),
        (CLEAN[:-5], "line 6 has 4 cells where 5"),
        (CLEAN.replace("5.125", "5,125"), "line 3 has 6 cells where 5"),
        (CLEAN.replace("label", "label,more"), "line 2 has 5 cells where 6"),
        (CLEAN.replace("NA", '"NA'), "quotation mark|cells where"),
        (CLEAN.replace("NA", "007"), "rows 0 and 1 both have the id '007'"),
        (CLEAN.replace("NA", ""), "row 1 has no id"),
        (CLEAN.replace(",y", ",x"), "two columns are called 'x'"),
        ("0,1\n1,0\n", "columns.header"),
        (JSON_LINES.replace("5.125", "NaN"), "row 1, column 'v' is not a vector of 3"),
        (JSON_LINES.replace("5.125", "x"), "line 2 is not JSON"),
        (JSON_LINES[:-9], "line 5 is not JSON"),
        (JSON_LINES.replace("5.125", "null"), "row 1, column 'v' is not a vector of 3"),
        (JSON_LINES.replace("5.125,", ""), "row 1, column 'v' is not a vector of 3"),
        (JSON_LINES.replace("1.5", "null"), "row 0, column 'v' is not a vector of 3"),
        ('v,year\n"[0.1, nan]",1\n"[0.7, 2]",2\n', "row 0, column 1 is NaN"),
        ("f,x\nTrue,1\nFalse,2\nperhaps,3\n", "row 2, column 'f' is 'perhaps'"),
        (JSON_LINES + "7\n", "row 5 is not an object"),
        (WITH_IDS["JSON Lines"].replace("5.125", '"x"'), "row 1, column 'y' is 'x'"),
        (VECTORS.assign(w=[*VALUES]).to_parquet(), "there are v, w. Name one"),
        (VECTORS.assign(v=[None, *VALUES[1:]]).to_parquet(), "row 0, column 'v'"),
        (VECTORS.assign(v=[*np.ones((5, 2000))]).to_csv(), r"was cut to '\.\.\.'"),
        (TABLE.to_parquet()[:-20], "cut short"),
        (CLEAN.encode("latin-1"), "not UTF-8.*--encoding"),
        (CLEAN.replace("a b", "a\0b"), "line 5 has a NUL byte"),
        (CLEAN.encode("utf-16"), "encoding: utf-16"),
        (WITH_IDS["gzip"][:-9], "cut short"),
        (WITH_IDS["npz"][:-30], "cut short"),
        (WITHOUT_IDS["npy"][:-3], "cut short"),
        (WITHOUT_IDS["npy"][:20], "cut short"),
        (saved(np.save, [[1, 2], [3, np.nan]]), "row 1, column 1 is NaN"),
        (saved(np.save, np.zeros((0, 3))), "no items"),
        (saved(np.save, np.array([["a"]])), "real numbers"),
        (saved(np.save, np.ones((2, 2), complex)), "real numbers"),
        (saved(np.save, np.array([{}])), "pickled"),
        (saved(np.savez, features=VALUES, ids=np.array(IDS, object)), "pickled"),
        (saved(np.savez, a=VALUES, b=VALUES), r"it has: a, b"),
        (saved(np.savez, a=VALUES, ids=IDS[:4]), "4 entries for 5 items"),
        (saved(sparse.save_npz, sparse.csr_array([[0, 1], [np.inf, 0]])), "row 1, column 0 is inf"),
    ],
    ids=lambda value: ascii(value)[:12],
)
def test_bad_files_are_explained(read, content, message):
    with pytest.raises(InputError, match=f"^data.csv: .*({message})"):
        read(content)


@pytest.mark.parametrize(
    ("metadata", "message"),
    [(TABLE[:4], "4 rows, and data.csv has 5"), (TABLE[::-1], "row 0 of meta.csv has another id")],
)
def test_metadata_must_line_up(read, metadata, message):
    with pytest.raises(InputError, match=message):
        read(CLEAN, metadata=metadata.to_csv(index=False))


PIECES = [*',,,;\t "\n\n\n\r#', "id", "tags", "x", "0", "1", "2.5", "nan", "é"]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_gives_a_table_whose_rows_line_up_or_a_clear_error(text):
    with suppress(InputError):
        table = read_table(Content(Source("features"), text.encode(), b""), "data.csv", Roles())
        assert len(table.take(np.arange(len(table)))) == len(table)
        assert table.lines.rows(np.array([len(table) - 1]))
        with pytest.raises(LookupError):
            table.lines.rows(np.array([len(table)]))


CELLS = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["a", "7", "", "[1 2]"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("k"), inner),
    max_leaves=3,
)
RECORDS = st.lists(
    st.dictionaries(st.sampled_from(["id", "tags", "x", "label", ""]), CELLS), max_size=3
)


@given(RECORDS.map(lambda records: "\n".join(map(json.dumps, records)).encode()))
def test_any_records_give_a_summary_or_a_clear_error(content):
    with suppress(InputError), patch("sys.stdin", io.TextIOWrapper(io.BytesIO(content))):
        assert len(smisum.select("-", budget=1).indices) == 1


@given(
    st.sampled_from([*(WITH_IDS | WITHOUT_IDS).values()]), st.floats(0, 1), st.binary(max_size=2)
)
def test_any_damage_gives_a_summary_or_a_clear_error(content, place, patched):
    content = content.encode() if isinstance(content, str) else content
    at = int(place * len(content))
    damaged = io.BytesIO(content[:at] + patched + content[at + 1 :])
    with suppress(InputError), patch("sys.stdin", io.TextIOWrapper(damaged)):
        assert len(smisum.select("-", budget=1).indices) == 1


def test_a_large_table_read_in_chunks_keeps_names_and_finds_a_short_row(read):
    names = [f"{row:07}" for row in range(300_000)] + ["last"]
    text = ",x,y,note\n" + "".join(f"{name},0.123456,1.25,\n" for name in names)
    assert read(text).ids == names
    with pytest.raises(InputError, match="line 7 has 3 cells"):
        read(text.replace("0000005,0.123456,", "0000005,"))


@pytest.mark.parametrize("size", [100, 70_000])
def test_a_file_that_changes_during_a_run_gives_no_mixed_answer(folder, random, size):
    rows = random.normal(size=(size, 64)).astype(np.float32)
    np.save("items.npy", rows)
    keys = {"budget": 3, "function": "log_det"}

    def overwrite(done, total):
        with Path("items.npy").open("r+b") as file:
            file.seek(128)
            file.write(rows[::-1].tobytes())

    if size == 100:  # A small file is copied.
        result = smisum.select("items.npy", progress=overwrite, **keys)
        assert result.indices == smisum.select(rows, **keys).indices
    else:
        with pytest.raises(InputError, match="changed during the run"):
            smisum.select("items.npy", progress=overwrite, **keys)


def test_a_word_that_comes_again_below_is_a_value_and_not_a_columns_name(read):
    kinds = ["target", "other"] * 2 + ["target"]
    collection = read(PLAIN.assign(kind=kinds).to_csv(index=False, header=False))
    assert (len(collection), collection.categories[3]) == (5, ["other", "target"])


@pytest.mark.parametrize("length", [140_000, 3_000_000])
def test_a_cell_may_be_long(read, length):
    wide = pd.DataFrame(np.tile(VALUES, 6) + 0.1).add_prefix("f")
    collection = read(wide.assign(note=["word " * (length // 5), *"abcd"]))
    assert collection.features.tolist() == wide.to_numpy().tolist()
    assert len(collection.metadata["note"][0]) == length


@pytest.mark.parametrize("label", ["card", 3])
def test_a_cell_may_hold_line_breaks_and_quotes(read, label):
    texts = ["Hi, there\nwhere is it", '\nHe said "no", twice\n', "one", "two", "three"]
    table = pd.DataFrame({"text": texts, "category": label})
    collection = read(WITHOUT_IDS["npy"], metadata=table.to_csv(index=False))
    assert collection.metadata["text"].tolist() == texts


@pytest.mark.parametrize(
    "names",
    [range(1100, 1132, 2), np.arange(400.5, 408, 0.5), range(4000, 3000, -100), [1990, 2000, 2015]],
)
def test_a_header_of_wavelengths_or_years_is_no_item(read, random, names):
    values = random.normal(size=(20, len(names))).round(3)
    assert read(pd.DataFrame(values, columns=names)).features.tolist() == values.tolist()


def test_a_first_row_that_rises_as_the_others_do_is_an_item(read, random):
    curves = random.random((20, 12)).cumsum(axis=1).round(3)
    assert len(read(saved(np.savetxt, curves, delimiter=","))) == 20


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "mac_roman"])
def test_a_named_encoding_serves_every_table_of_a_run(cli, folder, encoding):
    TABLE.to_csv("all.csv", index=False, encoding=encoding)
    TABLE[4:].assign(x=9).to_csv("private.csv", index=False, encoding=encoding)
    flags = "all.csv", "-k", 5, "--encoding", encoding
    assert "é" in cli("select", *flags).stdout
    assert len(cli("select", *flags, "--private", "private.csv").stdout.splitlines()) < 5
    cli("select", *flags, "--order", "index", "--format", "rows", "-o", "rows.csv")
    assert (folder / "rows.csv").read_text(encoding) == CLEAN


def test_an_encoding_is_never_guessed(cli):
    TABLE.to_csv("all.csv", index=False, encoding="cp1252")
    assert "--encoding" in cli("select", "all.csv", "-k", 1, status=2).stderr
    assert "not known" in cli("select", "all.csv", "-k", 1, "--encoding", "ansi!", status=2).stderr


@pytest.mark.parametrize("late", ["2.5", "NA", "x", "", "2024-01-01"])
@pytest.mark.parametrize("early", ["1", "NA", ""])
def test_a_large_table_has_one_type_for_each_column(read, early, late):
    rows = [f"{early},0.123456,{'padding' * 10}\n"] * 70_000 + [f"{late},0.5,x\n"] * 3
    large = read("code,x,note\n" + "".join(rows), "large.csv", features=["x"])
    small = read(f"code,x,note\n{rows[0] * 3}{rows[-1] * 3}", features=["x"])
    expected = small.tables[0](np.array([0, 5])).to_pylist()
    assert large.tables[0](np.array([0, 70_002])).to_pylist() == expected


def test_a_row_of_gaps_is_an_item_and_a_blank_row_is_not(read):
    assert np.isnan(read("x,y\n1.5,2\nNA,NA\n,\n3,4\n").features[:, 0]).tolist() == [0, 1, 0]


def test_a_column_that_is_filled_only_late_still_counts(read, random):
    table = pd.DataFrame({"x": random.random(3000), "town": ["NA"] * 2000 + ["a", "b"] * 500})
    assert read(table).feature_names == ["x", "town"]


def test_grouped_thousands_go_with_decimal_commas(read):
    assert read("x;y\n1.234,5;2,5\n12.000;3,5\n7,25;1,5\n").features[:, 0].tolist() == [
        1234.5,
        12000,
        7.25,
    ]


def test_sentences_without_a_header_keep_their_first(read):
    assert len(read("".join(f"this is line number {x}\n" for x in "abcdef"), "lines.txt")) == 6
