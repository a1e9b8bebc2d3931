"""Every reader and command, for the sweep."""

import os
import shlex
import subprocess
import tempfile
import timeit
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from scipy import sparse

from benchmarks import workspace
from benchmarks.timing import SMISUM
from smisum.core.tiles import all_cores
from smisum.spec.load import load_spec
from smisum.tasks.inputs import load_collection

TABLES = {
    "table.csv": pd.read_csv,
    "table.csv.gz": pd.read_csv,
    "semicolons.csv": partial(pd.read_csv, sep=";", decimal=","),
    "quoted.csv": pd.read_csv,
    "savetxt.txt": partial(pd.read_csv, sep=" ", header=None),
    "table.parquet": pd.read_parquet,
    "vectors.parquet": pd.read_parquet,
    "table.jsonl": partial(pd.read_json, lines=True),
    "vectors.jsonl": partial(pd.read_json, lines=True),
}
OTHER_FILES = ("array.npy", "arrays.npz", "sparse.npz", "vectors.csv", "tags.csv")
COMMANDS = (
    "select table.csv -k 20 --format rows",
    "select arrays.npz -k 10% --format table --assignments out.csv",
    "select arrays.npz -k 20 --similarity knn",
    "select arrays.npz -k 20 --per label --certify",
    "select arrays.npz --until 90%",
    "select images -k 20 --private images/0.png -o out.html --copy-to picks",
    "sample array.npy -k 20 --samples 100",
    "sample array.npy -k 20 --similarity rbf",
    "match array.npy arrays.npz -k 20",
    "evaluate arrays.npz --selection picks.txt --references people.json",
    "measure arrays.npz --set sets.A.where.label=0 --set sets.B.where.label=1 I(A;B) D(A,B)",
    "embed images -o out.npz",
    "batch array.npy arrays.npz table.csv table.parquet -k 20 -o {scratch}",
    "compare arrays.npz --set grid.budget=[5,10,20] --set runs.a.function=log_det -o {scratch}",
)


@cache
def inputs(size: int, *, with_images: bool = True) -> Path:
    """The same items, of 64 features, in every format."""
    if (folder := workspace.WORK / f"inputs-{size}").joinpath("people.json").exists():
        return folder
    (folder / "images").mkdir(parents=True, exist_ok=True)
    rows, labels = (
        np.array(workspace.fashion("components")[:size, :64]),
        workspace.fashion("labels")[:size],
    )
    names = pd.DataFrame({"id": [f"item-{row}" for row in range(size)], "label": labels})
    table, vectors = names.join(pd.DataFrame(rows).add_prefix("x")), names.assign(vector=[*rows])
    for name, frame in {"table": table, "vectors": vectors}.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
        frame.to_parquet(folder / f"{name}.parquet")
        frame.to_json(folder / f"{name}.jsonl", orient="records", lines=True)
    table.to_csv(folder / "table.csv.gz", index=False)
    table.to_csv(folder / "semicolons.csv", index=False, sep=";", decimal=",")
    table.assign(note='a, "b"\nc').to_csv(folder / "quoted.csv", index=False)
    tags = [";".join(map(str, np.flatnonzero(row > 1))) for row in rows]
    names.assign(tags=tags).to_csv(folder / "tags.csv", index=False)
    np.savetxt(folder / "savetxt.txt", rows)
    np.save(folder / "array.npy", rows)
    np.savez(folder / "arrays.npz", features=rows, ids=names["id"].tolist(), label=labels)
    sparse.save_npz(folder / "sparse.npz", sparse.csr_array(rows * (rows > 1)))
    for row, pixels in enumerate(workspace.fashion("pixels")[: size if with_images else 0]):
        Image.fromarray((255 * pixels).astype(np.uint8).reshape(28, 28)).save(
            folder / f"images/{row}.png"
        )
    (folder / "picks.txt").write_text("\n".join(names["id"][:20]))
    (folder / "people.json").write_text(str([[*range(at, at + 20)] for at in range(5)]))
    return folder


def read(path: Path) -> object:
    with all_cores():
        return load_collection(load_spec({"features": path}))


def run(command: str, size: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(
            [SMISUM, *shlex.split(command.replace("{scratch}", scratch))],
            cwd=inputs(size),
            env=os.environ | {"SMISUM_CACHE": scratch},
            capture_output=True,
            check=True,
        )


def chores(sizes: tuple[int, int]) -> Iterator[tuple[str, Callable[[int], object]]]:
    for size in sizes:
        inputs(size)
    for name in *TABLES, *OTHER_FILES:
        yield f"read {name}", lambda size, name=name: read(inputs(size) / name)
    for command in COMMANDS:
        yield f"smisum {command}", partial(run, command)


def table_readers(size: int) -> Iterator[tuple[str, list[float]]]:
    """The least of five times: smisum's, pandas' to a DataFrame, and pandas' on to a matrix."""
    for name, reader in TABLES.items():
        path = inputs(size, with_images=False) / name
        ways = partial(read, path), partial(reader, path), partial(_to_matrix, reader, path)
        yield name, [min(timeit.repeat(way, number=1, repeat=5)) for way in ways]


def _to_matrix(reader: Callable[[Path], pd.DataFrame], path: Path) -> np.ndarray:
    if "vector" in (frame := reader(path)):
        return np.array(frame["vector"].tolist())
    return np.ascontiguousarray(frame.select_dtypes("floating"))
