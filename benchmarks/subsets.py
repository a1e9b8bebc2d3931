"""Classifiers on subsets of a training set: `python -m benchmarks.subsets`."""

from functools import partial

import numpy as np
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances_argmin
from sklearn.preprocessing import normalize

import smisum
from benchmarks import workspace

PERCENTS, RANDOM_TRIALS, K_MEANS_TRIALS = (1, 5, 10), 10, 3


def data_sets():
    """What smisum is given, and the classifier's features and labels, the training ones first."""
    components, labels = map(workspace.fashion, ("components", "labels"))
    yield "Fashion-MNIST", components[:50_000], {}, normalize(components), labels, 50_000
    table, vectors = workspace.banking()
    path, size = next(workspace.TEXTS.glob("*train.csv")), (table["part"] == "train").sum()
    words = TfidfVectorizer(sublinear_tf=True).fit(table["text"][:size]).transform(table["text"])
    labels = table["category"].to_numpy()
    yield "Banking77, words", path, {}, words, labels, size
    yield "Banking77, MiniLM", path, {"model": workspace.MINI_LM}, vectors, labels, size


def accuracy(rows, labels, size, picks):
    model = LogisticRegression(alpha=0.1, max_iter=500).fit(rows[picks], labels[picks])
    return model.score(rows[size:], labels[size:])


def k_means(rows, count, seed):
    """The items nearest to the centres."""
    centres = KMeans(count, random_state=seed).fit(rows).cluster_centers_
    return np.unique(pairwise_distances_argmin(centres, rows))


def main() -> None:
    print("| Data | Subset | Default | `local_search` | `per` label | k-means | Random |")
    print("|---|---|---|---|---|---|---|")
    for name, source, keys, rows, labels, size in data_sets():
        for percent in PERCENTS:
            select = partial(smisum.select, source, k=f"{percent}%", **keys)
            ours = select().indices
            random = np.random.default_rng(0)
            seeds = range(K_MEANS_TRIALS if size * len(ours) < 1e8 else 1)
            trials = (
                [ours],
                [select(optimizer="local_search").indices],
                [select(metadata={"kind": labels[:size]}, per="kind").indices],
                (k_means(rows[:size], len(ours), seed) for seed in seeds),
                (random.choice(size, len(ours), replace=False) for _ in range(RANDOM_TRIALS)),
            )
            scores = (np.mean([accuracy(rows, labels, size, x) for x in each]) for each in trials)
            print(f"| {name} | {percent}% |", *(f"{x:.1%} |" for x in scores), flush=True)


if __name__ == "__main__":
    main()
