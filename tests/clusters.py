"""Generated collections with clusters in them."""

import numpy as np


def clustered(size, seed=0):
    random = np.random.default_rng(seed)
    centres = random.normal(size=(30, 24))
    return (centres[random.integers(0, 30, size)] + random.normal(size=(size, 24)) / 2).astype("f4")


POINTS = clustered(3010)
STEERING = {"query": POINTS[3000:3005], "private": POINTS[3005:]}


def kinds(sizes, width=24, seed=0):
    """Clusters of these sizes in a row, and five more items of the first."""
    random = np.random.default_rng(seed)
    centres = random.normal(size=(len(sizes), width)) * (1.5 if width > 3 else 30)
    labels = np.repeat([*range(len(sizes)), 0], [*sizes, 5])
    rows = centres[labels] + random.normal(size=(len(labels), width))
    return rows[:-5], rows[-5:]


ITEMS, EXAMPLES = kinds([60] * 10)
SMALL = ITEMS[::20]


def on_target(result):
    """The share of the picks from `ITEMS` that are of the examples' kind."""
    return np.mean(np.array(result.indices) < 60)


def of_kind(kind, size=700):
    random = np.random.default_rng(1)
    centres = random.normal(size=(8, 24))
    clustered = centres[random.integers(0, 8, size)] + 0.4 * random.normal(size=(size, 24))
    return {
        "clustered": clustered,
        "noise": random.normal(size=(size, 24)),
        "duplicates": clustered[random.integers(0, 90, size)],
        "nearly parallel": 30 + clustered,
    }[kind].astype(np.float32)
