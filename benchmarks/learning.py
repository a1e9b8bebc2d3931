"""Learned specs, held out: `python -m benchmarks.learning [QFVS_FOLDER]`."""

import json
import sys
from pathlib import Path

import numpy as np

import smisum
from benchmarks import workspace
from benchmarks.summaries import WORDS, rouge, topics

FOLDS = 5


def summaries(data, references, words):
    """Each topic's summary, under a spec that was learned on the other folds."""
    found = {}
    for fold in range(FOLDS):
        others = [at for at in range(len(data)) if at % FOLDS != fold]
        taught = [references[at] for at in others]
        learned = smisum.learn(*(data[at][0] for at in others), references=taught, words=words)
        found |= {
            at: smisum.select(data[at][0], spec=learned) for at in range(fold, len(data), FOLDS)
        }
    return [" ".join(found[at].texts) for at in range(len(data))]


def reviews() -> None:
    print("| Data | Default | Learned | Taught by random picks |\n|---|---|---|---|")
    for name, words in WORDS.items():
        data, random = topics(name), np.random.default_rng(0)
        chance = [[random.choice(len(x), 8, replace=False) for _ in range(3)] for x, _ in data]
        columns = [
            [" ".join(smisum.select(texts, words=words).texts) for texts, _ in data],
            summaries(data, [references for _, references in data], words),
            summaries(data, chance, words),
        ]
        print(f"| {name} |", *(f"{rouge(each, data)} |" for each in columns), flush=True)


def videos(folder: Path) -> None:
    print(
        "| Trained on | Tried on | Learned | Default | Random | People |\n|---|---|---|---|---|---|"
    )
    for first, second in ("P01", "P02"), ("P02", "P01"):
        learned = smisum.learn(
            folder / f"{first}.csv", references=folder / f"{first}.summaries.json"
        )
        references = json.loads((folder / f"{second}.summaries.json").read_text())
        keys = {"references": references, "budget": round(np.mean([*map(len, references)]))}
        learned.save(workspace.WORK / "learned.yaml")
        path = workspace.WORK / "learned.model.json"
        runs = {"learned": {"learned": path} if learned.has_gain else {}, "default": {}}
        metrics = "vrouge", "vrouge_precision"
        ranking = smisum.compare(
            folder / f"{second}.csv", runs=runs, metrics=metrics, **keys
        ).ranking
        lines = {line["run"]: "{:.2f}, {:.2f}".format(*map(line.get, metrics)) for line in ranking}
        cells = (f"{lines[name]} |" for name in (*runs, "(random)", "(references)"))
        print(f"| {first} | {second} |", *cells)


if __name__ == "__main__":
    reviews()
    if len(sys.argv) > 1:
        videos(Path(sys.argv[1]))
