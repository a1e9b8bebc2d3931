"""Every allowed function × mode × optimizer, and every reader and command, at two sizes.

Usage: python -m benchmarks.sweep [PATTERN] [--size N]. Every time goes to .work/sweep.csv.
"""

import argparse
import csv
import logging
import re
import signal
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product

import numpy as np

import smisum
from benchmarks import workspace
from benchmarks.chores import chores, table_readers
from smisum.solvers.distributed import local_cluster
from smisum.spec.catalogue import catalogue

BUDGET, LONGEST = 20, 30
REQUIRED = {
    "modular": {"column": "score"},
    "mmr": {"column": "score"},
    "truncation": {"rank": 10},
    "mixture": {"parts": ["facility_location", "log_det"]},
}
ON_AMOUNTS = ("concave_over_modular", "entropy", "probabilistic_set_cover", "set_cover")
QUERY, PRIVATE = {"query": {"indices": range(5)}}, {"private": {"indices": range(5, 10)}}
SELECTING = {
    "generic": {},
    "complement": {},
    "smimax": QUERY,
    "cgmax": PRIVATE,
    "csmimax": QUERY | PRIVATE,
    "nsmimax": QUERY | PRIVATE | {"diversity": 0.8},
    "scsk": QUERY | {"limits": {"query": "50%"}},
}
OTHERS = {
    "centroid": {"sets": {f"s{n}": {"indices": range(7 * n, 7 * n + BUDGET)} for n in range(3)}},
    **{
        f"partition/{goal}": {"partition": {"blocks": 4, "objective": goal}}
        for goal in ("robust", "cluster", "welfare", "mutual_information")
    },
}
Work = Callable[[int], object]


@cache
def data(size: int, *, amounts: bool) -> dict[str, object]:
    """64 principal components; or 49 mean pixels, in eighths."""
    rows = np.array(workspace.fashion("components")[:size, :64])
    if amounts:
        pixels = workspace.fashion("pixels")[:size].reshape(size, 7, 4, 7, 4)
        rows = (8 * pixels.mean(axis=(2, 4)).reshape(size, 49)).round() / 8
    return {"features": rows, "metadata": {"score": np.random.default_rng(0).random(size)}}


@cache
def cluster() -> object:
    return local_cluster(2)


def select(function: str, keys: dict, size: int) -> object:
    if keys.get("optimizer") == "distributed":
        keys = keys | {"optimizer": {"name": "distributed", "address": cluster().scheduler_address}}
    settings = {"name": function} | REQUIRED.get(function, {})
    return smisum.select(**data(size, amounts=function in ON_AMOUNTS), function=settings, **keys)


def combinations() -> Iterator[tuple[str, Work]]:
    names = {topic: [entry.name for entry in entries] for topic, entries in catalogue().items()}
    for function in (name for name in names["functions"] if name != "custom"):
        for (mode, keys), optimizer in product(SELECTING.items(), names["optimizers"]):
            keys = keys | {"mode": mode, "budget": BUDGET, "optimizer": optimizer}
            yield f"{function} {mode} {optimizer}", partial(select, function, keys)
        for name, keys in OTHERS.items():
            keys = keys | {"mode": name.partition("/")[0]}
            yield f"{function} {name}", partial(select, function, keys)


def seconds(work: Work, size: int) -> float | None:
    """None if it is not allowed. Work is cut off at `LONGEST`."""

    def cut_off(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGALRM, cut_off)
    signal.alarm(LONGEST)
    start = time.perf_counter()
    try:
        work(size)
    except smisum.InputError:
        return None
    except TimeoutError:
        return LONGEST
    finally:
        signal.alarm(0)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for names")
    parser.add_argument("--size", type=int, default=500, help="the smaller number of items")
    asked = parser.parse_args()
    logging.disable()  # Dask's.
    sizes, rows = (asked.size, 10 * asked.size), []
    with (workspace.WORK / "sweep.csv").open("w", buffering=1, newline="") as file:
        for name, work in [*combinations(), *chores(sizes)]:
            if re.search(asked.pattern, name) and (small := seconds(work, sizes[0])) is not None:
                rows.append((name, small, seconds(work, sizes[1]) or 0))
                csv.writer(file).writerow(rows[-1])
    print(f"{len(rows):,} were allowed. The median at the larger size is", end=" ")
    print(f"{np.median([row[2] for row in rows]):.2f} s.\n")
    print(f"| The slowest | n = {sizes[0]:,} | n = {sizes[1]:,} |\n|---|---|---|")
    for name, small, large in sorted(rows, key=lambda row: -row[2])[:10]:
        print(f"| {name} | {small:.2f} s | {large:.1f} s |")
    if re.search(asked.pattern, "read tables"):
        print(
            "\n| Table | smisum | Over pandas' read | Over its read and matrix |\n|---|---|---|---|"
        )
        for name, (ours, bare, whole) in table_readers(10 * sizes[1]):
            print(f"| {name} | {ours:.2f} s | {ours / bare:.1f}× | {ours / whole:.1f}× |")


if __name__ == "__main__":
    main()
