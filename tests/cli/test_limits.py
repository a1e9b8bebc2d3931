"""Input past a stated limit is refused at once, in little memory, and output ends cleanly."""

import gzip
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image
from pyarrow import parquet
from scipy import sparse

from tests.conftest import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and devices")
PHOTOS = ROOT / "sample_data/fashion.npz"
ZEROS = bytes(1 << 24)


def limited(limit, *arguments, stdout=subprocess.PIPE):
    command = ["bash", "-c", f'ulimit {limit}; exec "$@"', "-", sys.executable, "-m", "smisum"]
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    done = subprocess.run(
        [*command, *map(str, arguments)], stdout=stdout, stderr=subprocess.PIPE, env=environment
    )
    assert done.stderr.count(b"\n") == 1, done.stderr
    return done.returncode, done.stderr.decode()


def spec(text):
    Path("spec.yaml").write_text(text)
    return "select", PHOTOS, "-k", 2, "-c", "spec.yaml"


def laughs():
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 12)]
    return spec("\n".join(["l0: &l0 x", *levels]))


def gzip_bomb():
    Path("a.csv.gz").write_bytes(gzip.compress(ZEROS, 1) * 400)
    return "select", "a.csv.gz", "-k", 2


def zip_bomb():
    with zipfile.ZipFile("a.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("features.npy", b"")
        archive.filelist[0].file_size = 1 << 36
    return "select", "a.npz", "-k", 2


def parquet_bomb():
    parquet.write_table(
        pa.table({"x": pa.repeat(pa.scalar(1, pa.int8()), 70_000_000)}), "a.parquet"
    )
    return "select", "a.parquet", "-k", 2


def wide_sparse():
    sparse.save_npz("a.npz", sparse.csr_array((3, 10**11)))
    return "select", "a.npz", "-k", 2


def huge_image():
    Image.new("1", (16_000, 16_000)).save("a.png")
    return "select", "a.png", "-k", 1


def many_sets():
    sets = [f"--set=sets.s{n}.indices={n}" for n in range(40)]
    return (
        "measure",
        PHOTOS,
        "--function=log_det",
        *sets,
        f"I({';'.join(f's{n}' for n in range(40))})",
    )


def many_items(*flags):
    np.save("a.npy", np.random.default_rng(0).random((60_000, 8), np.float32))
    return flags[0], "a.npy", *flags[1:]


CASES = {
    "characters": lambda: spec("# " + "x" * 16_000_000),
    "nested over 40": lambda: spec("function: " + "[" * 50 + "]" * 50),
    "nest": lambda: spec("function: " + "[" * 100_000),
    "aliases expanded": laughs,
    "at most 1,000 functions": lambda: spec(
        f"function: {{name: mixture, parts: [{'log_det,' * 1001}]}}"
    ),
    "limit is 100,000": lambda: (
        "compare",
        *spec("grid: {" + ",".join(f"k{n}: [1, 2]" for n in range(60)) + "}")[1:],
    ),
    "Unpacking a.csv.gz would need": gzip_bomb,
    "Reading a.npz would need": zip_bomb,
    "Reading a.parquet would need": parquet_bomb,
    "Drop empty columns": wide_sparse,
    "over 250,000,000 pixels": huge_image,
    "at most 12 sets": many_sets,
    "log_det with 50,000 picks": lambda: many_items("select", "--function=log_det", "-k", 50_000),
    "limit is 10,000 items": lambda: many_items("sample"),
}


@pytest.mark.parametrize("message", CASES)
def test_input_past_a_limit_is_refused_within_a_gigabyte(folder, message):
    status, error = limited("-d 1000000", *CASES[message]())
    assert (status, message in error) == (2, True), error


def test_a_full_disk_leaves_every_earlier_file(folder):
    for name in "out.txt", "assigned.csv":
        Path(name).write_text("earlier")
    flags = "-k", 3, "-o", "out.txt", "--assignments", "assigned.csv"
    assert limited("-f 4", "select", PHOTOS, *flags) == (
        1,
        "error: File too large. No file is half-written.\n",
    )
    assert [path.read_text() for path in folder.iterdir()] == ["earlier"] * 2
    with Path("/dev/full").open("wb") as full:
        status, error = limited("-c 0", "select", PHOTOS, "-k", 3, stdout=full)
    assert (status, "No space left" in error) == (1, True)


@pytest.mark.parametrize(
    "arguments",
    [
        ("batch", "summary.csv", "-k", 1, "-o", "."),
        ("compare", "results.csv", "-k", 1, "-o", "."),
        ("select", "summary.csv", "-k", 1, "--assignments", "summary.csv"),
        ("sample", "summary.csv", "-o", "summary.csv"),
        ("match", "summary.csv", "results.csv", "-o", "results.csv"),
    ],
    ids=lambda arguments: arguments[0],
)
def test_no_command_writes_over_its_input(cli, arguments):
    for name in "summary.csv", "results.csv":
        Path(name).write_text("x,y\n1,2\n3,5\n")
    assert "also an input" in cli(*arguments, status=2).stderr
    assert {path.read_text() for path in Path().iterdir()} == {"x,y\n1,2\n3,5\n"}


@pytest.mark.parametrize(
    ("redirected", "status", "kept"),
    [
        ("- -o t.csv < t.csv", 2, "x\n1\n"),
        ("- -o /dev/stdout <<< 5 >> t.csv", 0, "x\n1\n0\n"),
        ("- -o /dev/fd/3 --format ids <<< 5 3>> t.csv", 0, "x\n1\n0\n"),
        ("t.csv -o out.json >&-", 0, "x\n1\n"),
        ("- <&-", 2, "x\n1\n"),
    ],
)
def test_redirected_and_closed_streams_lose_no_data(folder, redirected, status, kept):
    Path("t.csv").write_text("x\n1\n")
    command = f"{sys.executable} -m smisum select -k 1 {redirected}"
    done = subprocess.run(["bash", "-c", command], capture_output=True)
    assert (done.returncode, Path("t.csv").read_text()) == (status, kept), done.stderr
