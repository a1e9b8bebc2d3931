"""Classifiers on subsets of a training set: `python -m benchmarks.subsets`."""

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
    centres = (
        KMeans(
            count,
            init="k-means++" if count <= 1000 else "random",
            n_init=1,
            max_iter=25,
            random_state=seed,
        )
        .fit(rows)
        .cluster_centers_
    )
    return np.unique(pairwise_distances_argmin(centres, rows))


def main() -> None:
    print(
        "| Data | Subset | Default | `local_search` | k-means | Random |\n|---|---|---|---|---|---|"
    )
    for name, source, keys, rows, labels, size in data_sets():
        for percent in PERCENTS:
            ours = smisum.select(source, k=f"{percent}%", **keys).indices
            random = np.random.default_rng(0)
            chance = (random.choice(size, len(ours), replace=False) for _ in range(RANDOM_TRIALS))
            swapped = smisum.select(source, k=len(ours), optimizer="local_search", **keys).indices
            seeds = range(K_MEANS_TRIALS if size * len(ours) < 1e8 else 1)
            trials = [ours], [swapped], (k_means(rows[:size], len(ours), x) for x in seeds), chance
            scores = (np.mean([accuracy(rows, labels, size, x) for x in each]) for each in trials)
            print(f"| {name} | {percent}% |", *(f"{x:.1%} |" for x in scores), flush=True)


if __name__ == "__main__":
    main()
