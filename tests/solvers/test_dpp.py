"""DPP draws follow the enumerated distribution."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from scipy import sparse, stats

import smisum
from tests import reference

DRAWS = 20_000
X = np.random.default_rng(1).normal(size=(6, 4))
QUALITY = np.array([0.5, 2, 1, 1.5, 0.7, 1.2])
L = X @ X.T / 2
FULL = reference.rbf(X, 2)
PRECOMPUTED = {"similarity": "precomputed"}
MARGINAL = PRECOMPUTED | {"kernel": "marginal"}


def subsets(size):
    return [items for count in range(size + 1) for items in combinations(range(size), count)]


def by_likelihood(kernel):
    return {items: np.linalg.det(kernel[np.ix_(items, items)]) for items in subsets(len(kernel))}


def by_marginal(kernel):
    def chance(items):
        return abs(np.linalg.det(kernel - np.diag(~np.isin(range(len(kernel)), items))))

    return {items: chance(items) for items in subsets(len(kernel))}


def with_eigenvalues(values, size=6):
    axes = np.linalg.qr(np.random.default_rng(2).normal(size=(size, len(values))))[0]
    return axes * values @ axes.T


def conditioned(weights, budget=None, include=(), exclude=()):
    kept = {
        items: weight
        for items, weight in weights.items()
        if weight > 1e-12
        and budget in (None, len(items))
        and set(include) <= set(items)
        and not set(exclude) & set(items)
    }
    return {items: weight / sum(kept.values()) for items, weight in kept.items()}


def p_value(samples, chances):
    """On counts. Outcomes expected fewer than five times share one cell."""
    counts = Counter(map(tuple, samples))
    assert counts.keys() <= chances.keys()
    observed = np.array([counts[items] for items in chances])
    expected = np.array(list(chances.values())) * len(samples)
    rare = expected < 5
    cells = [[*x[~rare], *([x[rare].sum()] if rare.any() else [])] for x in (observed, expected)]
    return stats.chisquare(*cells).pvalue


K, MIXED = with_eigenvalues([0.9, 0.7, 0.5, 0.3, 0.1]), with_eigenvalues([1, 1, 0.6, 0.4, 0.2])
WEIGHTED = reference.cosine(X, signed=True) * QUALITY * QUALITY[:, None]
KERNELS = {
    "cosine": (X, {"similarity": "cosine"}, by_likelihood(reference.cosine(X, signed=True))),
    "sparse": (sparse.csr_array(X), {"similarity": "dot"}, by_likelihood(X @ X.T)),
    "wide": (np.hstack([X, X]), {"similarity": "dot"}, by_likelihood(2 * X @ X.T)),
    "rbf": (X, {"similarity": {"name": "rbf", "bandwidth": 2}}, by_likelihood(FULL)),
    "quality": (
        X,
        {"similarity": "cosine", "metadata": {"q": QUALITY}, "quality": "q"},
        by_likelihood(WEIGHTED),
    ),
    "ridge": (
        X,
        {
            "similarity": "cosine",
            "metadata": {"q": QUALITY},
            "function": {"name": "log_det", "ridge": 0.3, "quality": "q"},
        },
        by_likelihood(WEIGHTED + 0.3 * np.eye(6)),
    ),
    "likelihood": (L, PRECOMPUTED, by_likelihood(L)),
    "marginal": (K, MARGINAL, by_marginal(K)),
    "partly-certain": (MIXED, MARGINAL, by_marginal(MIXED)),
}
CONDITIONS = {
    "dpp": {},
    "k-dpp": {"budget": 3},
    "conditioned": {"include": [4], "exclude": [1]},
    "conditioned-k-dpp": {"budget": 3, "include": [2], "exclude": [0]},
}


@pytest.mark.parametrize("condition", CONDITIONS)
@pytest.mark.parametrize("kernel", KERNELS)
def test_draws_follow_the_enumerated_distribution(kernel, condition):
    (features, keys, weights), given = KERNELS[kernel], CONDITIONS[condition]
    sets = {key: {"indices": given[key]} for key in ("include", "exclude") if key in given}
    drawn = smisum.sample(features, samples=DRAWS, budget=given.get("budget"), **keys, **sets)
    chances = conditioned(weights, **given)
    assert p_value(drawn.samples, chances) > 1e-3
    expected = np.log([chances[tuple(sample)] for sample in drawn.samples])
    assert np.allclose(drawn.log_probabilities, expected, atol=1e-7)
    marginals = [sum(p for items, p in chances.items() if item in items) for item in range(6)]
    assert drawn.marginals == pytest.approx(marginals, abs=1e-9)
    assert drawn.expected_size == pytest.approx(sum(marginals))


def test_slightly_biased_draws_fail_that_test():
    tilt = np.sqrt([1.2, 1, 1, 1, 1, 1])
    drawn = smisum.sample(L * tilt * tilt[:, None], samples=DRAWS, budget=3, **PRECOMPUTED)
    assert p_value(drawn.samples, conditioned(by_likelihood(L), 3)) < 1e-4


@pytest.mark.parametrize("form", ["kernel", "features", "six decimals", "float32"])
def test_spanning_trees_are_uniform(form):
    edges = [(0, 1), (0, 2), (0, 3), (1, 2), (2, 3), (3, 4), (1, 4), (4, 5)]
    incidence = np.array([np.eye(6)[u] - np.eye(6)[v] for u, v in edges])
    trees = [t for t in combinations(range(8), 5) if np.linalg.matrix_rank(incidence[t, :]) == 5]
    values, vectors = np.linalg.eigh(incidence.T @ incidence)
    features = incidence @ (vectors[:, 1:] / np.sqrt(values[1:]) @ vectors[:, 1:].T)
    kernel = features @ features.T
    data = {"kernel": kernel, "six decimals": kernel.round(6), "float32": kernel.astype("f4")}
    similarity = "dot" if form == "features" else "precomputed"
    drawn = smisum.sample(
        data.get(form, features), similarity=similarity, kernel="marginal", samples=DRAWS
    )
    assert p_value(drawn.samples, dict.fromkeys(trees, 1 / len(trees))) > 1e-3
    assert np.allclose(drawn.log_probabilities, -np.log(len(trees)), atol=1e-4)
    with pytest.raises(smisum.InputError, match="every draw holds one of those"):
        smisum.sample(kernel, exclude={"indices": [7]}, **MARGINAL)
    with pytest.raises(smisum.InputError, match="at least 5 items"):
        smisum.sample(kernel, budget=4, **MARGINAL)


@pytest.mark.parametrize("form", ["features", "float32", "kernel", "float32 kernel", "rounded"])
@pytest.mark.parametrize("size", [300, 1500])
def test_a_low_rank_is_found_and_named(random, size, form):
    features = random.normal(size=(size, 7)) @ random.normal(size=(7, 40))
    kernel = reference.cosine(features, signed=True)
    data = {
        "features": features,
        "float32": features.astype("f4"),
        "kernel": kernel,
        "float32 kernel": kernel.astype("f4"),
        "rounded": kernel.round(6),
    }[form]
    keys = PRECOMPUTED if data.shape[1] == size else {}
    drawn = smisum.sample(data, budget=7, samples=20, **keys)
    volume = np.log(np.linalg.eigvalsh(kernel)[-7:]).sum()
    expected = [reference.log_det(kernel, 0)(sample) - volume for sample in drawn.samples]
    assert drawn.log_probabilities == pytest.approx(expected, abs=1e-2)
    with pytest.raises(smisum.InputError, match="rank, which is 7 "):
        smisum.sample(data, budget=8, **keys)


@pytest.mark.parametrize("budget", [300, 400])
def test_hundreds_of_picks_are_drawn_from_an_ill_conditioned_kernel(budget):
    kernel = with_eigenvalues(np.logspace(3, -7, 400), 500)
    drawn = smisum.sample(kernel, budget=budget, samples=2, **PRECOMPUTED)
    assert [len(set(sample)) for sample in drawn.samples] == [budget] * 2
    assert sum(drawn.marginals) == pytest.approx(budget)
    values = [reference.log_det(kernel, 0)(sample) for sample in drawn.samples]
    assert np.diff(drawn.log_probabilities) == pytest.approx(np.diff(values), abs=1e-2)


@pytest.mark.parametrize("similarity", ["cosine", {"name": "rbf", "bandwidth": 2}])
def test_qualities_may_span_forty_orders_of_magnitude(similarity):
    quality = np.array([1e20, 1e-20, 2e-20, 1, 1.5e-20, 1e-20])
    kernel = reference.cosine(X, signed=True) if similarity == "cosine" else FULL
    weights = {s: w * np.prod(quality[list(s)] ** 2) for s, w in by_likelihood(kernel).items()}
    chances = conditioned({items: w * 1e40 for items, w in weights.items()}, budget=4)
    keys = {"similarity": similarity, "metadata": {"q": quality}, "quality": "q"}
    drawn = smisum.sample(X, budget=4, samples=DRAWS, **keys)
    assert p_value(drawn.samples, chances) > 1e-3
    assert np.allclose(drawn.log_probabilities, np.log([chances[tuple(s)] for s in drawn.samples]))


def test_a_smooth_kernel_needs_no_square_matrix(random):
    points = random.normal(size=(700, 1))
    values = 15 * np.linalg.eigvalsh(reference.rbf(points, 1))  # Of each point 15 times.
    drawn = smisum.sample(np.tile(points, (15, 1)), similarity={"name": "rbf", "bandwidth": 1})
    assert drawn.expected_size == pytest.approx((values / (1 + values)).sum())
    with pytest.raises(smisum.InputError, match="limit is 10,000"):
        smisum.sample(random.normal(size=(10_500, 10)))


def test_private_items_their_copies_and_zero_rows_never_appear(random):
    features = random.normal(size=(12, 16))
    features[5], features[7] = features[2], 0
    for private in {"indices": [2]}, features[2:3]:
        drawn = smisum.sample(features, private=private, samples=500)
        assert {item for sample in drawn.samples for item in sample} == {*range(12)} - {2, 5, 7}
        assert drawn.spec["private"] == {"count": 1, "lookalikes": "bar", "strength": 1}
        assert drawn.marginals is None


def test_a_draw_may_be_empty_or_all_included():
    assert smisum.sample(np.zeros((3, 3)), samples=2, **PRECOMPUTED).samples == [[], []]
    drawn = smisum.sample(L, budget=2, include={"indices": [3, 1]}, **PRECOMPUTED)
    assert (drawn.samples, drawn.log_probabilities) == ([[1, 3]], [pytest.approx(0)])
    assert smisum.sample(FULL, include={"indices": range(6)}, **PRECOMPUTED).expected_size == 6


@pytest.mark.parametrize(
    ("features", "keys", "message"),
    [
        (L, MARGINAL, "eigenvalues are at most 1"),
        (L, MARGINAL | {"exclude": {"indices": [0, 1, 2]}}, "eigenvalues are at most 1"),
        (L - np.eye(6), PRECOMPUTED, "positive semi-definite"),
        (L, PRECOMPUTED | {"include": {"indices": range(5)}}, "determinant is 0"),
        (X, {"query": {"indices": [0]}}, "query: sample would ignore it"),
        (X, {"function": "graph_cut"}, "no use for graph_cut"),
        (X, {"similarity": "knn"}, "not positive semi-definite"),
        (X, {"samples": 10**9}, "Draw fewer"),
    ],
)
def test_a_draw_that_cannot_be_made_is_explained(features, keys, message):
    with pytest.raises(smisum.InputError, match=message):
        smisum.sample(features, **keys)


@pytest.mark.parametrize(("kind", "shared"), [("f2", 0.875), ("f4", 1 - 2**-13)])
def test_a_small_number_type_loses_no_true_eigenvalue(kind, shared):
    kernel = np.full((1100, 1100), shared) + (1 - shared) * np.eye(1100)
    values = np.linalg.eigvalsh(kernel)
    drawn = smisum.sample(kernel.astype(kind), **PRECOMPUTED)
    assert drawn.expected_size == pytest.approx((values / (1 + values)).sum())
    chances = np.array([0.95, 0.92, 0.5], kind)
    assert smisum.sample(np.diag(chances), **MARGINAL).marginals == pytest.approx(chances)
