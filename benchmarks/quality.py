"""How well the default settings serve their purpose: `python -m benchmarks.quality`."""

import numpy as np
import pandas as pd

import smisum

TRIALS = 100


def mixed_units() -> list[float]:
    """Mean distance to the nearest of 10 picks, in standard deviations, on generated people."""
    random = np.random.default_rng(0)
    distances = []
    for seed in range(TRIALS):
        age = random.uniform(18, 80, 1_000)
        income = random.lognormal(10 + age / 100, 0.5)
        table = pd.DataFrame({"age": age, "income": income, "children": random.poisson(1.5, 1_000)})
        standard = ((table - table.mean()) / table.std()).to_numpy()
        runs = [
            {},
            {"optimizer": "random", "seed": seed},
            {"scale": "none", "similarity": "cosine"},
        ]
        picks = [standard[smisum.select(table, budget=10, **keys).indices] for keys in runs]
        distances.append(
            [np.linalg.norm(standard[:, None] - rows, axis=2).min(axis=1).mean() for rows in picks]
        )
    return list(np.mean(distances, axis=0))


if __name__ == "__main__":
    print("| Default | Random | Unscaled cosine |\n|---|---|---|")
    print("|", *(f"{distance:.2f} |" for distance in mixed_units()))
