"""The paper's experiments, on the sample data: `python -m benchmarks.appendix_d`."""

from pathlib import Path

import numpy as np

import smisum

CONFIGS = Path(__file__).parent.parent / "configs"
SAMPLES = CONFIGS.parent / "sample_data"

Table = list[dict[str, object]]


def outliers() -> Table:
    def count(mode: str, budget: str) -> int:
        result = smisum.select(spec=CONFIGS / "complement.yaml", mode=mode, budget=budget)
        return result.metrics["labels"].get("outlier", 0)

    return [
        {
            "Budget": budget,
            "generic": count("generic", budget),
            "complement": count("complement", budget),
        }
        for budget in ("4%", "5%", "10%")
    ]


def query_limit() -> Table:
    table: Table = []
    for limit in 0.0001, 0.1, "25%", "50%", "75%", 10_000:
        result = smisum.select(spec=CONFIGS / "scsk.yaml", limits={"query": limit})
        labels = result.metrics["labels"]
        table.append(
            {
                "ε": limit,
                "Picks": len(result.indices),
                "In the query's cluster": labels.get("a", 0),
                "Clusters met": len(labels.keys() - {"outlier"}),
            }
        )
    return table


def trade_off() -> Table:
    """Five images of one class are the query, and then the private set. Means over the classes."""
    photos = SAMPLES / "fashion.npz"
    labels = np.load(photos)["label"]
    examples = [{"indices": np.flatnonzero(labels == label)[:5]} for label in np.unique(labels)]

    def row(mode: str, weight: float) -> dict[str, object]:
        scores = []
        for images in examples:
            private = images | {"lookalikes": "allow"}
            steering = {"smimax": {"query": images}, "cgmax": {"private": private}}.get(mode, {})
            picks = smisum.select(photos, budget=10, mode=mode, diversity=weight, **steering)
            metrics = smisum.evaluate(
                spec=CONFIGS / "smimax.yaml", selection=picks, query=images
            ).metrics
            scores.append([metrics.query_representation, metrics.vrouge])
        representation, vrouge = np.mean(scores, axis=0).round(3).tolist()
        return {"Mode": mode, "λ": weight, "Query representation": representation, "VROUGE": vrouge}

    weights = [0, 0.1, 1]
    return [
        *(row("smimax", weight) for weight in weights),
        row("generic", 0),
        *(row("cgmax", weight) for weight in reversed(weights)),
    ]


if __name__ == "__main__":
    for rows in outliers(), query_limit(), trade_off():
        print("|", " | ".join(rows[0]), "|\n" + "|---" * len(rows[0]) + "|")
        print(*(f"| {' | '.join(map(str, row.values()))} |" for row in rows), sep="\n", end="\n\n")
