"""How well private sets, queries and shares steer a summary: `python -m benchmarks.steering`.

If `TEXTS` names a folder with the CSV files of Banking77, there is a column for text.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

import smisum
from benchmarks import workspace

TRIALS = 50
CLASS_SIZE = 200
PRIVATE_RUNS = {
    "By default": {},
    "`mode: cgmax`": {"mode": "cgmax"},
    "`mode: nsmimax`": {"mode": "nsmimax"},
    "`diversity: 10`": {"diversity": 10},
    **{
        f"`{name}`": {"function": name, "mode": "cgmax"}
        for name in ("graph_cut", "saturated_cover", "log_det", "disparity_min", "disparity_sum")
    },
    "`optimizer: random`": {"optimizer": "random"},
    "`lookalikes: allow`": {"lookalikes": "allow"},
}
QUERY_RUNS = {
    "`query_cover`": {},
    "`facility_location`": {"function": "facility_location"},
    "`query_facility_location`": {"function": "query_facility_location"},
}


class Trial(NamedTuple):
    """2,000 items of ten equal classes, and outside examples of one."""

    items: np.ndarray
    examples: np.ndarray
    in_class: np.ndarray

    def share(self, budget: int, **keys: object) -> float:
        return self.in_class[smisum.select(self.items, budget=budget, **keys).indices].mean()

    def barred(self, private: object) -> np.ndarray:
        return (
            smisum.assign(self.items, selection=range(len(self.items)), private=private).picks < 0
        )


def trials(features: np.ndarray, labels: np.ndarray, examples: int) -> Iterator[Trial]:
    random, classes = np.random.default_rng(examples), np.unique(labels)
    for number in range(TRIALS):
        by_class = [random.permutation(np.flatnonzero(labels == label)) for label in classes]
        outside, by_class[number % 10] = np.split(by_class[number % 10], [examples])
        rows = random.permutation(np.concatenate([each[:CLASS_SIZE] for each in by_class]))
        yield Trial(features[rows], features[outside], labels[rows] == classes[number % 10])


def privacy(features: np.ndarray, labels: np.ndarray) -> Iterator[tuple[str, float]]:
    for count in 5, 20:
        for trial in trials(features, labels, count):
            for name, keys in PRIVATE_RUNS.items():
                yield f"{name}, {count} examples", trial.share(100, private=trial.examples, **keys)
            barred = trial.barred(trial.examples)
            yield (
                f"Other items that stay candidates, {count} examples",
                1 - barred[~trial.in_class].mean(),
            )
            if count == 5:
                yield "Items that 50 unrelated ids bar", trial.barred({"indices": range(50)}).mean()


def queries(features: np.ndarray, labels: np.ndarray) -> Iterator[tuple[str, float]]:
    for items, examples, in_class in trials(features, labels, 5):
        units, query = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (items, examples))
        picks = {
            name: smisum.select(items, budget=20, query=examples, **keys).indices
            for name, keys in QUERY_RUNS.items()
        }
        picks["The 20 most similar"] = np.argsort(-(units @ query.T).max(axis=1))[:20]
        for name, rows in picks.items():
            yield f"{name}: on target", in_class[rows].mean()
            yield f"{name}: coverage", (units[in_class] @ units[rows].T).max(axis=1).mean()


def shares(features: np.ndarray, labels: np.ndarray) -> Iterator[tuple[str, float]]:
    for trial in trials(features, labels, 5):
        for budget in 20, 100:
            yield f"No query, k = {budget}", trial.share(budget)
            for share in "0%", "30%", "70%":
                on_target = trial.share(budget, query=trial.examples, diversity=share)
                yield f"`diversity: {share}`, k = {budget}", on_target


def print_table(measure: Callable, data: dict[str, tuple[np.ndarray, np.ndarray]]) -> None:
    cells: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for column, (features, labels) in data.items():
        for row, value in measure(features, labels):
            cells[row][column].append(value)
    print("| |", *(f"{name} |" for name in data), "\n" + "|---" * (len(data) + 1) + "|")
    for row, values in cells.items():
        print(f"| {row} |", *(f"{np.mean(each):.1%} |" for each in values.values()))
    print(flush=True)


if __name__ == "__main__":
    fashion = np.asarray(workspace.fashion("components")), np.asarray(workspace.fashion("labels"))
    sets = {"Fashion-MNIST": fashion}
    if any(workspace.TEXTS.glob("*train.csv")):
        table, vectors = workspace.banking()
        is_common = table["category"].isin(table["category"].value_counts().index[:10])
        sets["Banking77"] = vectors[is_common], table["category"][is_common].to_numpy()
    for table in privacy, queries, shares:
        print_table(table, sets)
