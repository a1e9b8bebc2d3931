"""How well samples match their tables: `python -m benchmarks.herding TABLE.csv ... [-k 100]`."""

import argparse
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

import smisum

RANDOM_SAMPLES = 20


def read(path: Path) -> pd.DataFrame:
    """The table, with its dates as numbers."""
    table = pd.read_csv(path)
    for name, cells in table.select_dtypes(exclude=["number", "bool"]).items():
        dates = pd.to_datetime(cells, format="ISO8601", errors="coerce")
        if dates.count() == cells.count():
            table[name] = (dates - dates.min()).dt.total_seconds()
    return table


def total_variation(codes: np.ndarray, picks: np.ndarray) -> float:
    whole = np.bincount(codes) / len(codes)
    return abs(np.bincount(codes[picks], minlength=len(whole)) / len(picks) - whole).sum() / 2


def kolmogorov_smirnov(ranks: np.ndarray, picks: np.ndarray) -> float:
    whole = np.bincount(ranks) / len(ranks)
    return abs(
        (np.bincount(ranks[picks], minlength=len(whole)) / len(picks) - whole).cumsum()
    ).max()


def gaps(table: pd.DataFrame, samples: list[np.ndarray]) -> np.ndarray:
    """The samples' mean gaps: of columns, of pairs' contingency tables, and of correlations.

    A missing value is one more category, or the highest number. Pairs take numbers by quartile.
    """
    numbers = table.select_dtypes("number")
    codes = {x: pd.factorize(table[x], sort=True, use_na_sentinel=False)[0] for x in table}
    quartiles = np.ceil(4 * numbers.rank(pct=True)).fillna(0).astype(int)
    coarse = [quartiles[x].to_numpy() if x in numbers else codes[x] for x in table]
    pairs = [pd.factorize(a * (b.max() + 1) + b)[0] for a, b in combinations(coarse, 2)]
    ranks = numbers.rank(pct=True).fillna(0.5)
    whole, upper = ranks.corr().to_numpy(), np.triu_indices(ranks.shape[1], 1)
    each = [
        [
            np.mean(
                [
                    (kolmogorov_smirnov if x in numbers else total_variation)(codes[x], picks)
                    for x in table
                ]
            ),
            np.mean([total_variation(pair, picks) for pair in pairs]),
            np.nanmean(abs(ranks.iloc[picks].corr().to_numpy() - whole)[upper]),
        ]
        for picks in samples
    ]
    return np.mean(each, axis=0)


def chance(table: pd.DataFrame, budget: int) -> np.ndarray:
    random = np.random.default_rng(0)
    samples = [random.choice(len(table), budget, replace=False) for _ in range(RANDOM_SAMPLES)]
    return gaps(table, samples)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.herding", description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path, metavar="TABLE.csv")
    parser.add_argument("-k", type=int, default=100, dest="budget")
    arguments = parser.parse_args()
    print("Gaps as shares of a random sample's.\n")
    print("| Table | Function | Columns | Pairs | Correlations |\n|---|---|---|---|---|")
    for path in arguments.tables:
        table = read(path)
        baseline = chance(table, arguments.budget)
        for function in "herding", "facility_location":
            result = smisum.select(path, budget=arguments.budget, function=function)
            shares = gaps(table, [np.array(result.indices)]) / baseline
            print(f"| {path.stem} | `{function}` |", *(f"{share:.2f} |" for share in shares))


if __name__ == "__main__":
    main()
