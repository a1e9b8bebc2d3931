"""The rows of the speed table that read tables, against pandas on the same file."""

import sys
import timeit
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import workspace
from benchmarks.chores import read
from benchmarks.timing import SMISUM, Line, Timing, time_process

SHAPES = {"narrow": (2_000_000, 4), "usual": (60_000, 128), "wide": (5_000, 2_048)}
SHARDS, SHARD_ROWS, WIDTH = 8, 50_000, 384


def records(random: np.random.Generator, size: int = 1_000_000) -> pd.DataFrame:
    """Ten columns of numbers, six of categories, two of booleans and two of dates, with gaps."""
    table = {f"amount{at}": random.lognormal(size=size).round(3) for at in range(6)}
    table |= {f"count{at}": random.poisson(3 + 10 * at, size) for at in range(4)}
    for values in 2, 5, 12, 50, 300, 20_000:
        codes = np.minimum(random.zipf(1.3, size) - 1, random.integers(0, values, size))
        table[f"kind{values}"] = np.array([f"value {x}" for x in range(values)], object)[codes]
    table |= {f"flag{at}": random.random(size) < 0.3 for at in range(2)}
    table["time"] = np.datetime64("2024-01-01T00:00:00") + random.integers(0, 3 * 10**7, size)
    table["day"] = np.datetime64("2020-01-01") + random.integers(0, 1000, size)
    frame = pd.DataFrame(table)
    for column in "amount0", "amount3", "kind5":
        frame.loc[random.random(size) < 0.1, column] = None
    return frame


def table_file(name: str) -> Path:
    if not (path := workspace.WORK / f"{name}.csv").exists():
        random = np.random.default_rng(0)
        if name == "records":
            frame = records(random)
        else:
            frame = pd.DataFrame(random.normal(size=SHAPES.get(name, (1_000_000, 8))).round(6))
            frame = frame.add_prefix("x")
        if name == "ids":
            frame.insert(0, "id", [f"item-{row}" for row in range(len(frame))])
        workspace.WORK.mkdir(exist_ok=True)
        frame.to_csv(path, index=False)
    return path


def pandas_process(path: Path) -> Timing:
    return time_process(
        [sys.executable, "-c", "import sys, pandas; pandas.read_csv(sys.argv[1])", path]
    )


@dataclass(frozen=True)
class Reading:
    """From a CSV file to a checked collection, in process; and a whole run that picks at random."""

    name: str

    def __call__(self) -> Line:
        path = table_file(self.name)
        ways = partial(read, path), partial(pd.read_csv, path)
        times = [[timeit.timeit(way, number=1) for way in ways] for _ in range(9)]
        ours, theirs = np.median(times, axis=0)
        run = time_process([SMISUM, "select", path, "-k", 1, "--optimizer", "random"])
        whole = run.seconds / pandas_process(path).seconds
        return Line(
            Timing(ours, run.gigabytes, ""),
            f"pandas {theirs:.2f} s",
            f"{ours / theirs:.2f}× its time; as a process, {whole:.2f}×",
            "1.2×",
            ours <= 1.2 * theirs,
        )


def herding() -> Line:
    path = table_file("records")
    ours = time_process([SMISUM, "select", path, "-k", 1000, "--function", "herding"])
    ratio = ours.seconds / (theirs := pandas_process(path).seconds)
    return Line(ours, f"pandas' read {theirs:.2f} s", f"{ratio:.1f}× its time", "5×", ratio <= 5)


def shards() -> Line:
    if not (folder := workspace.WORK / "shards").exists():
        folder.mkdir(parents=True)
        for number in range(SHARDS):
            rows = np.random.default_rng(number).standard_normal((SHARD_ROWS, WIDTH), np.float32)
            ids = [f"item-{number}-{row}" for row in range(SHARD_ROWS)]
            frame = pd.DataFrame({"id": ids, "text": [50 * x for x in ids], "embedding": [*rows]})
            frame.to_parquet(folder / f"part-{number}.parquet")
    ours, size = (
        time_process([SMISUM, "select", folder, "-k", 100]),
        4e-9 * SHARDS * SHARD_ROWS * WIDTH,
    )
    most = 2 * size + 0.3
    ratio = f"{ours.gigabytes / size:.1f}× their size"
    return Line(
        ours, f"the features, {size:.2f} GB", ratio, f"{most:.2f} GB", ours.gigabytes <= most
    )
