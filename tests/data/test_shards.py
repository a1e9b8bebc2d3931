"""Several files are one collection, with the picks of the same rows in one file."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import smisum
from smisum import InputError
from tests.conftest import ROOT
from tests.data.test_records import PEOPLE

ROWS = np.random.default_rng(0).normal(size=(60, 20)).astype("f4")
VECTORS = pd.DataFrame({"id": PEOPLE["id"], "v": [*ROWS]})
SPANS = [slice(start, start + 5) for start in range(0, 60, 5)]
WRITERS = {
    "vectors.parquet": lambda rows, path: VECTORS[rows].to_parquet(path),
    "records.parquet": lambda rows, path: PEOPLE[rows].to_parquet(path),
    "records.csv.gz": lambda rows, path: PEOPLE[rows].convert_dtypes().to_csv(path, index=False),
    "vectors.jsonl": lambda rows, path: VECTORS[rows].to_json(path, orient="records", lines=True),
    "array.npy": lambda rows, path: np.save(path, ROWS[rows]),
    "arrays.npz": lambda rows, path: np.savez(path, features=ROWS[rows], ids=[*PEOPLE["id"][rows]]),
    "sparse.npz": lambda rows, path: sparse.save_npz(path, sparse.csr_array(ROWS[rows].clip(0))),
}


@pytest.fixture
def shards(folder):
    def write(name):
        (folder / "parts").mkdir(exist_ok=True)
        WRITERS[name](slice(None), name)
        for number, rows in enumerate(SPANS):
            WRITERS[name](rows, f"parts/{number}-{name}")
        return sorted(f"parts/{path.name}" for path in folder.glob(f"parts/*{name}"))

    return write


@pytest.mark.parametrize("name", WRITERS)
def test_files_a_pattern_and_a_folder_give_the_picks_of_one_file(shards, name):
    paths, whole = shards(name), smisum.select(name, budget=6)
    for features in paths, f"parts/*-{name}", "parts", [*paths, "parts"]:
        result = smisum.select(features, budget=6)
        assert (result.indices, result.ids, result.gains) == (whole.indices, whole.ids, whole.gains)
        assert smisum.select(spec=result.spec) == result


def test_metadata_and_outside_items_may_be_shards_too(shards, cli):
    paths, _ = shards("array.npy"), shards("records.parquet")
    flags = "-k", 60, "--metadata", "parts/*.parquet", "--private", "parts/1?-array.npy"
    picks = cli("select", *paths, *flags, "--lookalikes", "allow").stdout.split()
    assert set(picks) == set(PEOPLE["id"][:50])


def test_rows_come_back_from_their_shards(shards, cli):
    shards("records.csv.gz")
    rows = [
        cli("select", x, "-k", 9, "--format", "rows").stdout for x in ("parts", "records.csv.gz")
    ]
    assert rows[0] == rows[1]


def test_shards_may_differ_in_the_order_and_types_of_their_columns(folder):
    (folder / "a.csv").write_text("n,code,note\n1,7,\n2,7,\n")
    (folder / "b.csv").write_text("note,code,n\nx,A,2.5\nx,A,\n")
    (folder / "whole.txt").write_text("n,code,note\n1,7,\n2,7,\n2.5,A,x\n,A,x\n")
    keys = {"budget": 4, "ignore": "code"}
    assert smisum.select("*.csv", **keys).gains == smisum.select("whole.txt", **keys).gains


def test_empty_shards_and_caches_are_skipped_and_json_may_lack_a_key(folder):
    (folder / "parts").mkdir()
    lines = ['{"x": 4, "y": "a"}\n{"x": 1, "y": "a"}\n', "", '{"x": 2}\n']
    for at, text in enumerate(lines):
        (folder / f"parts/{at}.jsonl").write_text(text)
    (folder / "whole.jsonl").write_text("".join(lines))
    PEOPLE.to_feather("parts/cache-0123abcd.arrow")
    assert smisum.select("parts", k=3).gains == smisum.select("whole.jsonl", k=3).gains


def test_a_code_that_one_shard_takes_for_a_number_keeps_its_spelling(folder, cli):
    (folder / "a.csv").write_text("code,x\n1.10,1\n1.10,5\n")
    (folder / "b.csv").write_text("code,x\nB,2\nB,7\nC,3\nB,8\nC,4\n")
    cli("select", "a.csv", "b.csv", "-k", 7, "-o", "picks.parquet")
    assert set(pd.read_parquet("picks.parquet")["code"]) == {"1.10", "B", "C"}


def test_a_result_names_no_shard_that_is_private(folder):
    for name, rows in zip(("ann", "bo", "cy"), SPANS, strict=False):
        PEOPLE[rows].assign(owner=name).to_parquet(f"{name}.parquet")
    paths = sorted(path.name for path in folder.iterdir())
    result = smisum.select(paths, k=3, private={"where": {"owner": "ann"}})
    assert "ann" not in result.to_json()


def test_partition_folders_are_columns_and_other_files_are_mentioned(folder):
    PEOPLE.to_parquet("people", partition_cols=["label"])
    for name in "_SUCCESS", "README.md", "info.json":
        (folder / "people" / name).write_text("{}")
    result = smisum.select("people", budget=60, exclude={"where": {"label": "a"}})
    assert set(result.ids) == set(PEOPLE["id"][PEOPLE["label"] == "b"])
    assert "Passed over 2 other files (.json, .md)." in result.notes


def test_shards_that_do_not_belong_together_are_refused(shards):
    paths = shards("vectors.parquet")
    VECTORS.assign(year=1).to_parquet("other.parquet")
    np.save("narrow.npy", ROWS[:, :3])
    arrays = shards("array.npy")
    for features, message in [
        ([*paths, "other.parquet"], "lacks the column year"),
        ([*paths, "missing.parquet"], "there is no file missing.parquet"),
        ([*paths, "vectors.parquet"], "both have the id"),
        ([*paths, *arrays], "both arrays and tables"),
        ([*arrays, "narrow.npy"], "differ in their width"),
        ("parts", r"several formats \(.npy, .parquet\)"),
        ("parts/*.csv", "there is no file parts/\\*.csv"),
    ]:
        with pytest.raises(InputError, match=message):
            smisum.select(features, budget=2)


@pytest.mark.parametrize("features", ["parts", "parts/*.parquet"])
def test_no_shard_is_written_over(shards, cli, features):
    output = shards("vectors.parquet")[3]
    assert "also an input" in cli("select", features, "-k", 2, "-o", output, status=2).stderr


def test_no_output_becomes_a_shard(shards, cli):
    shards("vectors.parquet")
    done = cli("select", "parts", "-k", 2, "-o", "parts/picks.parquet", status=2)
    assert "would become a shard" in done.stderr


def test_a_batch_runs_again_when_a_shard_changes(shards):
    shards("array.npy")
    keys = {"budget": 2, "query": "parts/*.npy"}
    assert not smisum.batch("array.npy", "out", **keys)[0].is_reused
    assert smisum.batch("array.npy", "out", **keys)[0].is_reused
    np.save("parts/0-array.npy", ROWS[:7])
    assert not smisum.batch("array.npy", "out", **keys)[0].is_reused


def test_folders_of_images_and_their_feature_files_are_one_collection(cli, folder):
    for at, image in enumerate(sorted((ROOT / "sample_data/images").glob("*.png"))[:12]):
        (album := folder / "albums" / "ab"[at // 6]).mkdir(parents=True, exist_ok=True)
        shutil.copy(image, album)
    smisum.embed("albums/a", "a.npz"), smisum.embed("albums/b", "b.npz")
    found = [
        json.loads(cli("select", *paths, "-k", 4, "--format", "json").stdout)["ids"]
        for paths in (["albums"], ["albums/b", "albums/a"], ["albums/*/*.png"], ["a.npz", "b.npz"])
    ]
    assert found == found[:1] * 4
