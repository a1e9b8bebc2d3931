"""How relevant each item is to some examples, by a random walk on the neighbour graph.

A walk follows a kind of item along its whole shape, where similarity to the examples reaches only
their surroundings. It runs on a sample of landmarks, and every item takes the scores of its
nearest landmarks, so the time grows with n and not with n².
"""

from typing import NamedTuple

import numpy as np

from smisum.core.arrays import Array, Floats, Indices, Randomness
from smisum.core.tiles import run_all
from smisum.kernels.kernel import Kernel
from smisum.kernels.neighbours import Neighbours, nearest

_LANDMARKS = 2000
_NEIGHBOURS = 20
_LANDMARKS_PER_NEIGHBOUR = 40
_NEAREST_LANDMARKS = 5
_MOST_GUIDES = 100
_MOST_REPEATS = 0.02
_DAMPINGS = 0.3, 0.98
_RESTARTS = 20
_STEPS = 30
_FOLDS = 10
_TINY = 1e-9
# Higher powers put more picks in the query's kind, and cover less of its edge.
_OWN_POWER, _SHARED_POWER = 1.25, 2.75
# An example's matches are those of its nearest items that are nearer than the next by some ratio.
_MATCHES, _CLOSEST_MATCH, _MATCH_POWER = 5, 1.5, 12
_NEGLIGIBLE = 1e-5


class Relevance(NamedTuple):
    """What a walk from some examples finds. A score is visits, as a multiple of chance."""

    scores: Floats
    scores_by_fold: Array
    """Folds × items: under the walk from each example, or with many, from each part of them."""
    held_out_scores: Floats
    """For each example, its score under the other examples' walk."""
    held_out_ranks: Floats
    """For each example, the share of the items that score at least as high under that walk."""
    densities: Array
    """For each item, its mean similarity to its nearest landmarks."""


def random_walk(kernel: Kernel, examples: Indices) -> Relevance:
    """Walk from the examples, which may be outside the collection, and score every item."""
    size, examples = kernel.size, np.sort(examples)
    landmarks = _landmarks(kernel, examples)
    graph = _graph(kernel, landmarks)
    # Many repeats of a row would be each other's only neighbours, and trap the walk.
    own = kernel.diagonal(landmarks)
    is_equal = np.isclose(graph.similarities, own[:, None], 1e-4, 0) & (own[graph.targets] > 0)
    is_repeat = (is_equal & (graph.targets < np.arange(len(landmarks))[:, None])).any(axis=1)
    if is_repeat.mean() > _MOST_REPEATS:
        graph = _graph(kernel, landmarks := landmarks[~is_repeat])
    count = graph.targets.shape[1]
    starts = nearest(kernel, examples, landmarks, count)

    fold_of = np.arange(len(examples)) % _FOLDS
    seeds = np.zeros((fold_of.max() + 1, len(landmarks)), np.float32)
    nearness = (starts.similarities > 0) / np.arange(1, count + 1)
    np.add.at(seeds, (fold_of[:, None], starts.targets), nearness)
    # A mean of roots favours what all the examples lead to, over what one of them is very near.
    roots = np.sqrt(_visits(graph, seeds))

    if len(landmarks) < size:
        graph = nearest(kernel, np.arange(size), landmarks, _NEAREST_LANDMARKS)
    by_fold, own = (_mean_nearby(each, roots) for each in (graph, starts))
    total = by_fold.sum(axis=0, dtype=float)
    held_out = own.sum(axis=0, dtype=float) - own[fold_of, np.arange(len(examples))]
    ranks = np.empty(len(examples))
    for fold, part in enumerate(by_fold):
        others = np.sort(np.delete(total - part, examples[examples < size]))
        below = np.searchsorted(others, held_out[fold_of == fold])
        ranks[fold_of == fold] = 1 - below / max(1, len(others))
    scores, held_out = total / len(roots), held_out / max(1, len(roots) - 1)
    densities = graph.similarities[:, 1:_NEAREST_LANDMARKS].mean(axis=1)
    return Relevance(scores**2, by_fold**2, held_out**2, ranks, densities)


def relevance_weights(kernel: Kernel, query: Indices, breadth: float = 1) -> Floats:
    """A weight for each item, 1 on average, that is high in the query's kind and low elsewhere.

    Every example gets the same total, so a query of several kinds keeps them all.
    """
    scores, by_fold, *_ = random_walk(kernel, query)
    weights = np.zeros(kernel.size)
    for own in by_fold:
        part = own**_OWN_POWER * scores**_SHARED_POWER
        part = (part / (part.max() or 1)) ** (1 / breadth)
        weights += part / (part.sum() or 1)
    # The walk knows only ranks, so it cannot tell a close match from a mere nearest neighbour.
    count = min(_MATCHES + 1, kernel.size)
    matches = nearest(
        kernel, query[:: -(-len(query) // _MOST_GUIDES)], np.arange(kernel.size), count
    )
    apart = kernel.distances(matches.similarities)
    boosts = np.ones(kernel.size)
    np.maximum.at(
        boosts, matches.targets, (apart[:, -1:] / apart).clip(max=_CLOSEST_MATCH) ** _MATCH_POWER
    )
    weights *= boosts
    weights[query[query < kernel.size]] = weights.max()
    weights[weights < _NEGLIGIBLE * weights.max()] = 0
    return weights / (weights.mean() or 1)


def _weights(graph: Neighbours) -> Array:
    """A weight for each neighbour by its rank, to mean the same under any similarity.

    A row is often its own first neighbour.
    """
    ranks = np.arange(graph.targets.shape[1], dtype=np.float32).clip(1)
    return np.asarray((graph.similarities > 0) / ranks)


def _mean_nearby(graph: Neighbours, values: Array) -> Array:
    """For each row of `values`, its mean over each row's first neighbours."""
    weights = _weights(graph)[:, :_NEAREST_LANDMARKS]
    total = sum(values[:, graph.targets[:, at]] * each for at, each in enumerate(weights.T))
    return np.asarray(total / weights.sum(axis=1).clip(_TINY))


def _landmarks(kernel: Kernel, examples: Indices) -> Indices:
    """The items to walk on: a sample, and the examples' nearest, which it could miss."""
    everything = np.arange(kernel.size)
    if kernel.size <= _LANDMARKS or kernel.entries is not None:
        return everything
    guides = examples[:: -(-len(examples) // _MOST_GUIDES)]
    near = nearest(kernel, guides, everything, _NEAREST_LANDMARKS).targets
    return np.union1d(Randomness(0).sample(everything, _LANDMARKS), near)


def _graph(kernel: Kernel, landmarks: Indices) -> Neighbours:
    count = int(np.clip(len(landmarks) // _LANDMARKS_PER_NEIGHBOUR, 4, _NEIGHBOURS))
    return nearest(kernel, landmarks, landmarks, count)


def _visits(graph: Neighbours, seeds: Array) -> Array:
    """Personalized PageRank from each row of seeds, over the stationary distribution."""
    size, count = graph.targets.shape
    ends = np.repeat(np.arange(size), count), graph.targets.ravel()
    order = np.argsort(sources := np.concatenate(ends), kind="stable")
    targets, weights = np.concatenate(ends[::-1])[order], np.tile(_weights(graph).ravel(), 2)[order]
    firsts = np.searchsorted(sources[order], np.arange(size))
    degrees = np.add.reduceat(weights, firsts).clip(_TINY)

    # In a small graph a long walk would forget where it began.
    damping = float(np.clip(1 - _RESTARTS / size, *_DAMPINGS))

    def walk(seed: Array) -> Array:
        visits = restart = seed / seed.sum().clip(_TINY) * degrees.sum() / degrees
        for _ in range(_STEPS):
            spread = np.add.reduceat(visits.take(targets) * weights, firsts) / degrees
            visits = (1 - damping) * restart + damping * spread
        return np.asarray(visits)

    return np.array(run_all(walk, list(seeds)))
