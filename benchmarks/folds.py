"""Whether a split inflates a score, against grouped random ones: `python -m benchmarks.folds`."""

import numpy as np
from sklearn.linear_model import RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier

import smisum
from benchmarks import workspace

SIZE, TRIALS = 1500, 12


def accuracies(rows, labels, tests):
    scores = []
    for test in tests:
        train = np.setdiff1d(np.arange(len(rows)), test)
        models = KNeighborsClassifier(1, metric="cosine"), RidgeClassifier()
        scores.append(
            [x.fit(rows[train], labels[train]).score(rows[test], labels[test]) for x in models]
        )
    return np.mean(scores, axis=0)


def trial(seed):
    """Fashion-MNIST items with a noisy twin each."""
    random = np.random.default_rng(seed)
    chosen = np.tile(random.choice(60_000, SIZE, replace=False), 2)
    rows, labels = workspace.fashion("components")[chosen], workspace.fashion("labels")[chosen]
    rows = rows + random.normal(0, 0.05, rows.shape)

    def blocks(**keys):
        split = {"stratify": "label", **keys}
        return smisum.select(rows, metadata={"label": labels}, partition=split, seed=seed).blocks

    recipe = {"together": {"similarity": 0.95}}
    folds = np.tile(random.permutation(SIZE) % 5, 2)
    splits = {
        "Random folds, twins grouped": [np.flatnonzero(folds == fold) for fold in range(5)],
        "The recipe, five folds": blocks(blocks=5, **recipe),
        "The recipe, `sizes: [80%, 20%]`": blocks(sizes=["80%", "20%"], **recipe)[1:],
        "`together: none`": blocks(blocks=5, together="none"),
    }
    return {name: accuracies(rows, labels, tests) for name, tests in splits.items()}


def main() -> None:
    trials = [*map(trial, range(TRIALS))]
    print("| Split | Nearest neighbour | Linear |\n|---|---|---|")
    for name in trials[0]:
        scores = 100 * np.array([each[name] for each in trials])
        errors = scores.std(axis=0, ddof=1) / np.sqrt(TRIALS)
        cells = (f"{x:.1f}% ± {y:.1f}" for x, y in zip(scores.mean(axis=0), errors, strict=True))
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
