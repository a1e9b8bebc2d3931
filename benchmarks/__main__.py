"""Prints the speed table: `python -m benchmarks [--repeats N] [ROW ...]`."""

import argparse

from benchmarks.races import Race

SUBMODLIB = ("submodlib",)
ROWS = {
    "facility-10k": Race(),
    "facility-20k": Race(size=20_000, budget=200, peers=("apricot",)),
    "smimax": Race(mode="smimax", peers=SUBMODLIB),
    "cgmax": Race(mode="cgmax", peers=SUBMODLIB),
    "csmimax": Race(mode="csmimax", peers=SUBMODLIB),
    "log-det": Race(function="log_det", peers=SUBMODLIB),
    "graph-cut": Race(function="graph_cut", peers=SUBMODLIB),
    "concave": Race("pixels", 60_000, 600, "concave_over_modular", peers=("apricot",)),
    "tiny": Race(size=100, budget=10),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of: {', '.join(ROWS)}")
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the median of")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(unknown)}")
    print("| Row | smisum | Against | Ratio | Answer |\n|---|---|---|---|---|")
    for name in arguments.rows or ROWS:
        cells = ROWS[name].run(arguments.repeats).values()
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


main()
