"""The definitions, written with plain loops and whole matrices, and sharing no code with smisum."""

import math
from collections import Counter
from itertools import combinations

import numpy as np


def cosine(points, signed=False):
    points = np.asarray(points, dtype=float)
    norms = np.linalg.norm(points, axis=1, keepdims=True)
    units = points / np.where(norms > 0, norms, 1)
    return units @ units.T if signed else np.maximum(units @ units.T, 0)


def rbf(points, bandwidth):
    points = np.asarray(points, dtype=float)
    squared = np.array([((points - point) ** 2).sum(axis=1) for point in points])
    return np.exp(-squared / (2 * bandwidth**2))


def modular(scores):
    return lambda items: sum(scores[a] for a in items)


def set_cover(x, weights):
    return lambda items: sum(w for c, w in enumerate(weights) if any(x[a, c] > 0 for a in items))


def probabilistic_set_cover(x, weights):
    return lambda items: sum(
        w * (1 - math.prod(1 - x[a, c] for a in items)) for c, w in enumerate(weights)
    )


def concave_over_modular(x, weights, concave):
    return lambda items: sum(
        w * concave(sum(x[a, c] for a in items)) for c, w in enumerate(weights)
    )


def facility_location(s, size):
    return lambda items: s[:size, sorted(items)].max(axis=1, initial=0).sum()


def graph_cut(s, size, weight):
    return lambda items: sum(
        weight * s[:size, a].sum() - sum(s[a, b] for b in items) for a in items
    )


def saturated_cover(s, size, saturation):
    return lambda items: np.minimum(
        saturation * s[:size, :size].sum(axis=1), s[:size, sorted(items)].sum(axis=1)
    ).sum()


def log_det(s, ridge):
    def value(items):
        items = sorted(items)
        return np.linalg.slogdet(s[np.ix_(items, items)] + ridge * np.eye(len(items)))[1]

    return value


def truncation(rank):
    return lambda items: min(len(items), rank)


def entropy(x):
    def value(items):
        counts = Counter(tuple(column[sorted(items)]) for column in x.T)
        return -sum(count / x.shape[1] * math.log(count / x.shape[1]) for count in counts.values())

    return value


def mid_ranks(column):
    known = [x for x in column if not math.isnan(x)]
    return [(sum(y < x for y in known) + known.count(x) / 2) / len(known) for x in column]


def record_distances(columns):
    """Squared distances between records. A column is numbers, or else strings and None."""
    total = 0
    for cells in columns:
        if not isinstance(cells[0], float):
            total += np.array([[(a != b) / 4 for a in cells] for b in cells])
            continue
        is_gap = np.isnan(cells)
        ranks = np.where(is_gap, 0.5, mid_ranks(cells))
        total += (ranks - ranks[:, None]) ** 2 + (is_gap != is_gap[:, None]) / 6
    return total


def herding(phi, weights):
    """For features φ of the rows, which have these weights, and then of any outside items."""
    shares = np.divide(weights, sum(weights))
    centred = phi - shares @ phi[: len(shares)]
    variance = shares @ (centred[: len(shares)] ** 2).sum(axis=1)
    return lambda items: len(items) - (centred[sorted(items)].sum(axis=0) ** 2).sum() / variance


def nearest_landmarks(s, landmarks):
    """Herding's φ for a similarity: 1/√r at an item's r-th nearest landmark, for r up to √L."""
    phi = np.zeros((len(s), len(landmarks)))
    for item, row in enumerate(phi):
        order = sorted(range(len(landmarks)), key=lambda at: -round(s[landmarks[at], item], 9))
        for rank, at in enumerate(order[: math.ceil(math.sqrt(len(landmarks)))], 1):
            row[at] = rank**-0.5
    return phi


def column_herding(columns, weights):
    """Herding's part for the columns, where each number's values are all among its quantiles."""
    parts, shares = [], np.divide(weights, sum(weights))
    for cells in columns:
        if isinstance(cells[0], float):
            steps = {x for x, weight in zip(cells, weights, strict=True) if weight}
            parts.append(np.array([[x <= step for step in steps] for x in cells]))
            cells = np.isnan(cells).tolist()
        phi = np.array([[x == value for value in set(cells)] for x in cells])
        if np.count_nonzero(shares @ phi) > 1:
            parts.append(phi)
    return lambda items: sum(herding(phi, weights)(items) for phi in parts) / len(parts)


def information(f, query=None, private=()):
    """I(A; Q | P) by equation 4, or f(A | P) by equation 2."""
    p = set(private)
    if query is None:
        return lambda items: f({*items} | p) - f(p)
    q = set(query)
    return lambda items: f({*items} | p) + f(q | p) - f({*items} | q | p) - f(p)


def complement(f, rows):
    """I(A; V∖A), where V is these rows, or that many."""
    everything = set(range(rows) if isinstance(rows, int) else rows)
    return lambda items: f({*items}) + f(everything - {*items}) - f(everything)


def multi_information(f, sets):
    return -sum(
        (-1) ** count * f(set().union(*chosen))
        for count in range(1, len(sets) + 1)
        for chosen in combinations(sets, count)
    )


def subsets(items, most=None):
    items = list(items)
    sizes = range(len(items) + 1 if most is None else most + 1)
    return [frozenset(chosen) for size in sizes for chosen in combinations(items, size)]


def greedy(f, candidates, budget, start=()):
    picks = list(start)
    while len(picks) < budget:
        values = {item: f([*picks, item]) for item in candidates if item not in picks}
        best = max(values.values())
        picks.append(min(item for item, value in values.items() if value >= best - 1e-10))
    return picks


def facility_greedy(s, budget, floors=0.0, caps=None):
    """Vectorized, for collections too large for `greedy`."""
    s = s if caps is None else np.minimum(s, caps[:, None])
    cover, picks, gains = np.zeros(len(s)) + floors, [], []
    for _ in range(budget):
        rows = (slice(start, start + 16) for start in range(0, len(s), 16))  # To fit the cache.
        each = sum(np.maximum(s[at] - cover[at, None], 0).sum(axis=0) for at in rows)
        picks.append(int(np.argmax(each >= each.max() - 1e-10)))
        gains.append(each.max())
        cover = np.maximum(cover, s[:, picks[-1]])
    return picks, gains
