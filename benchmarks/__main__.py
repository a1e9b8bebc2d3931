"""Prints the speed table: `python -m benchmarks [ROW ...]`."""

import argparse
import compileall
from collections.abc import Callable
from functools import partial

import smisum
from benchmarks import budgets, dpp, films, folders, summaries, tables, yardsticks
from benchmarks.budgets import InPasses, Swaps
from benchmarks.duplicates import Duplicates
from benchmarks.races import Race
from benchmarks.rerank import Rerank
from benchmarks.timing import Line
from benchmarks.yardsticks import AgainstGeneric

APRICOT, SUBMODLIB = ("apricot",), ("submodlib",)
ROWS: dict[str, Callable[[], Line]] = {
    "facility-10k": Race(10),
    "facility-20k": Race(12, size=20_000, budget=200, peers=APRICOT),
    "smimax": Race(20, mode="smimax", peers=SUBMODLIB),
    "cgmax": Race(20, mode="cgmax", peers=SUBMODLIB),
    "csmimax": Race(20, mode="csmimax", peers=SUBMODLIB),
    "log-det": Race(20, function="log_det", peers=SUBMODLIB),
    "graph-cut": Race(20, function="graph_cut", peers=SUBMODLIB),
    "concave": Race(4, "pixels", 60_000, 600, "concave_over_modular", peers=APRICOT),
    "dpp-map": dpp.Map(),
    "dpp-map-quality": dpp.Map(diversity=0.5),
    "k-dpp": dpp.draws,
    "rerank-200": Rerank(1 / 3, size=200, budget=10),
    "rerank-5k": Rerank(2, size=5000, budget=100),
    "pixels": Race(1, "pixels"),
    "rbf": Race(1, bandwidth=6),
    "noise": Race(1, "noise"),
    "duplicates": Race(1, "duplicates"),
    "tenth": Race(1, budget=1_000),
    "start-up": yardsticks.start_up,
    "exact-60k": yardsticks.exact,
    "sampled-60k": yardsticks.sampled,
    "distributed-60k": yardsticks.distributed,
    "million": yardsticks.million,
    "tenth-60k": budgets.tenth_of_60k,
    "tenth-million": InPasses(4, "resampled", 1_000_000, {"budget": 100_000}),
    "doubling": budgets.doubling,
    "swaps-100": Swaps(100),
    "swaps-1000": Swaps(1000),
    "per": budgets.per_class,
    "complement-tenth": InPasses(1.4, "components", 10_000, {"budget": 1000, "mode": "complement"}),
    "limits": InPasses(0.7, "components", 20_000, {"budget": 11, "limits": {"query": "50%"}}),
    "partition-100": InPasses(0.7, "components", 10_000, {"partition": 100}),
    "partition-100k": InPasses(4, "resampled", 100_000, {"partition": 5}),
    "knn-200k": InPasses(4, "resampled", 200_000, {"budget": 100, "similarity": "knn"}),
    "sparse-50k": InPasses(1.7, "words", 50_000, {"budget": 100}),
    "far": InPasses(0.8, "far", 20_000, {"budget": 200}),
    "wide": InPasses(2.4, "wide", 20_000, {"budget": 100}),
    "sample-rbf": InPasses(0.57, "components", 5000, {"budget": 20, "similarity": "rbf"}, "sample"),
    "certify": yardsticks.certify,
    "bar-10k": partial(yardsticks.bar, "components", 10_000, 100),
    "bar-million": partial(yardsticks.bar, "resampled", 1_000_000, 1000),
    **{f"csv-{name}": tables.Reading(name) for name in (*tables.SHAPES, "ids", "records")},
    "duplicates-60k": Duplicates("components", 60_000, 0.97),
    "duplicates-text": Duplicates("sentences", 13_083, 0.9),
    "herding-million": tables.herding,
    "shards": tables.shards,
    "document": summaries.document,
    "million-texts": summaries.million_texts,
    "film": films.storyboard,
    "batch": folders.batch,
    "embed": folders.embed,
    "embed-again": folders.embed_again,
    "complement": AgainstGeneric(5, {"mode": "complement"}),
    "query": AgainstGeneric(5, {}, ("query",)),
    "share": AgainstGeneric(5, {"diversity": "30%"}, ("query",)),
    "nsmimax": AgainstGeneric(5, {"mode": "nsmimax", "diversity": 0.8}, ("query", "private")),
    "scsk-query": AgainstGeneric(5, {"limits": {"query": "50%"}}, ("query",)),
    "scsk-private": AgainstGeneric(5, {"limits": {"private": "50%"}}, ("private",)),
    "scsk-both": AgainstGeneric(
        5, {"limits": {"query": "50%", "private": "50%"}}, ("query", "private")
    ),
    "cost": AgainstGeneric(5, {"cost": {"column": "price", "limit": 80}}),
    "groups": AgainstGeneric(5, {"groups": {"column": "label", "min": 8, "max": 12}}),
    "partition": AgainstGeneric(20, {"budget": None, "partition": 10}),
}


LONG_ROWS = {"ten-million": budgets.ten_million}
"""These run only if they are named."""


def main() -> None:
    known = ROWS | LONG_ROWS
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of: {', '.join(known)}")
    names = parser.parse_args().rows or list(ROWS)
    if unknown := set(names) - set(known):
        parser.error(f"no such row: {', '.join(unknown)}")
    compileall.compile_dir(smisum.__path__[0], quiet=1)  # As pip does when it installs.
    print("| Row | smisum | Against | Ratio | Target |\n|---|---|---|---|---|")
    for name in names:
        line = known[name]()
        seconds = line.ours.seconds
        time = f"{seconds:.2f} s" if seconds >= 0.02 else f"{1000 * seconds:.2f} ms"
        ours = f"{time}, {line.ours.gigabytes:.2f} GB"
        target = line.target + ("" if line.is_met else ", **missed**")
        print(f"| `{name}` | {ours} | {line.against} | {line.ratio} | {target} |", flush=True)


if __name__ == "__main__":
    main()
