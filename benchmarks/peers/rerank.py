"""Usage: rerank.py LIBRARY HITS K DIVERSITY. Prints the median time of a call, and its picks."""

import json
import statistics
import sys
import timeit
from collections.abc import Callable

import numpy as np

WIDTH, TOPICS = 384, 30


def reranker(library: str, size: int, k: int, diversity: float) -> Callable[[], list[int]]:
    random = np.random.default_rng(0)
    topics = random.standard_normal((TOPICS, WIDTH), np.float32)[random.integers(TOPICS, size=size)]
    hits = topics + random.standard_normal((size, WIDTH), np.float32) / 2
    # From 0 to 1, where the two libraries' diversity means the same.
    scores = random.permutation(np.linspace(0, 1, size))
    if library == "pyversity":
        import pyversity

        return lambda: pyversity.mmr(hits, scores, k, diversity).indices.tolist()
    import smisum

    return lambda: smisum.rerank(hits, k, scores, diversity=diversity).indices


if __name__ == "__main__":
    work = reranker(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4]))
    seconds = statistics.median(timeit.repeat(work, number=1, repeat=101))
    print(json.dumps({"seconds": seconds, "picks": work()}))
