"""Every function in every mode, through the API, against loops that share no code with it."""

import math

import numpy as np
import pytest

import smisum
from tests import reference

SIZE = 14
RANDOM = np.random.default_rng(3)
X = RANDOM.choice([0, 0, 0.25, 0.5, 1], (SIZE + 4, 20))
SCORES = RANDOM.random(SIZE) + 0.5
WEIGHTS = RANDOM.random(20).tolist()
S = reference.cosine(X)
QUALITY = np.append(SCORES, np.ones(4))

FUNCTIONS = {
    "modular": ({"column": "score"}, reference.modular(np.append(SCORES, np.zeros(4)))),
    "set_cover": ({"weights": WEIGHTS}, reference.set_cover(X, WEIGHTS)),
    "probabilistic_set_cover": (
        {"weights": WEIGHTS},
        reference.probabilistic_set_cover(X, WEIGHTS),
    ),
    "concave_over_modular": ({}, reference.concave_over_modular(X, [1] * 20, math.sqrt)),
    "concave_over_modular log": (
        {"concave": "log1p", "weights": WEIGHTS},
        reference.concave_over_modular(X, WEIGHTS, math.log1p),
    ),
    "concave_over_modular power": (
        {"concave": "power", "exponent": 0.3},
        reference.concave_over_modular(X, [1] * 20, lambda total: total**0.3),
    ),
    "facility_location": ({}, reference.facility_location(S, SIZE)),
    "graph_cut": ({"lambda": 3}, reference.graph_cut(S, SIZE, 3)),
    "saturated_cover": ({"saturation": 0.3}, reference.saturated_cover(S, SIZE, 0.3)),
    "log_det": ({"quality": "score"}, reference.log_det(S * np.outer(QUALITY, QUALITY), 1)),
    "truncation": ({"rank": 6}, reference.truncation(6)),
    "entropy": ({}, reference.entropy(X)),
    "mixture": (
        {"parts": ["facility_location", {"weight": 2, "function": "log_det"}]},
        lambda items: (
            reference.facility_location(S, SIZE)(items) + 2 * reference.log_det(S, 1)(items)
        ),
    ),
}
SETS = {"inside": ([2, 5], [7]), "outside": ([SIZE, SIZE + 1], [SIZE + 2])}


def item_set(rows):
    return {"indices": rows} if max(rows) < SIZE else {"features": X[rows]}


@pytest.mark.parametrize("weight", [0, 0.4])
@pytest.mark.parametrize("place", SETS)
@pytest.mark.parametrize("mode", ["generic", "smimax", "cgmax", "csmimax"])
@pytest.mark.parametrize("case", FUNCTIONS)
def test_each_pick_is_greedy_for_the_papers_objective(case, mode, place, weight):
    parameters, f = FUNCTIONS[case]
    query = SETS[place][0] if "smi" in mode else None
    private = SETS[place][1] if mode.startswith("c") else []
    keys = {
        "function": {"name": case.split()[0], **parameters},
        "metadata": {"score": SCORES},
        "mode": mode,
        "query": query and item_set(query),
        "private": item_set(private) if private else None,
        "diversity": weight,
    }
    is_zero = case == "modular" and query and place == "outside" and not weight
    if is_zero or (case, mode) == ("graph_cut", "csmimax"):
        with pytest.raises(smisum.InputError, match=r"zero for every|ignore the private"):
            smisum.select(X[:SIZE], budget=5, **keys)
        return

    def objective(items):
        return reference.information(f, query, private)(items) + weight * f(set(items))

    result = smisum.select(X[:SIZE], budget=5, **keys)
    assert len(set(result.indices) - set(private)) == 5
    for step, gain in enumerate(result.gains):
        before = result.indices[:step]
        options = set(range(SIZE)) - set(before) - set(private)
        assert objective(before) + gain == pytest.approx(objective(result.indices[: step + 1]))
        assert objective(before) + gain == pytest.approx(
            max(objective([*before, j]) for j in options)
        )
    assert result.value == pytest.approx(objective(result.indices))
    assert smisum.evaluate(X[:SIZE], selection=result, **keys).value == pytest.approx(result.value)


@pytest.mark.parametrize("place", SETS)
@pytest.mark.parametrize("name", ["facility_location", "saturated_cover", "log_det"])
def test_strengths_multiply_similarities_to_the_collection(name, place):
    query, private = SETS[place]
    order = [*range(SIZE), *query, *private]
    s = S[np.ix_(order, order)]
    factors = np.array([0.8, 0.8, 1.1])
    s[:SIZE, SIZE:] *= factors
    s[SIZE:, :SIZE] *= factors[:, None]
    f = {
        "facility_location": reference.facility_location(s, SIZE),
        "saturated_cover": reference.saturated_cover(s, SIZE, 4 / SIZE),
        "log_det": reference.log_det(s, 1),
    }[name]
    result = smisum.select(
        X[:SIZE],
        budget=4,
        function=name,
        query=item_set(query) | {"strength": 0.8},
        private=item_set(private) | {"strength": 1.1},
    )
    expected = reference.information(f, [SIZE, SIZE + 1], [SIZE + 2])(result.indices)
    assert result.value == pytest.approx(expected)
    assert expected > 0


def test_a_part_and_the_diversity_term_may_have_their_own_features(random):
    points, tags = random.normal(size=(15, 16)), random.integers(0, 2, (15, 6))
    spread = random.normal(size=(15, 2))
    covered = reference.facility_location(reference.cosine(points), 15)
    tagged = reference.set_cover(tags, [1] * 6)
    diverse = reference.log_det(reference.rbf(spread, 0.7), 1)
    result = smisum.select(
        points,
        budget=4,
        function={
            "name": "mixture",
            "parts": [
                "facility_location",
                {"function": "set_cover", "features": tags, "weight": 2},
            ],
        },
        diversity={
            "weight": 3,
            "function": "log_det",
            "features": spread,
            "similarity": {"name": "rbf", "bandwidth": 0.7},
        },
    )
    expected = reference.greedy(lambda a: covered(a) + 2 * tagged(a) + 3 * diverse(a), range(15), 4)
    assert result.indices == expected


@pytest.mark.parametrize(
    ("features", "keys", "message"),
    [
        ([[1, -1]], {"function": "concave_over_modular"}, "row 0, column 1 is -1, but"),
        ([[1, 0], [0, 2]], {"function": "probabilistic_set_cover"}, "row 1, column 1 is 2, but"),
        ([[0.1, 0.2], [0.3, 0.5]], {"function": "entropy"}, "discrete"),
        ([[1, -1], [-1, 1]], {"similarity": "precomputed"}, "row 0, column 1 is -1"),
        ([[1, 0, 0]], {"similarity": "precomputed"}, "square"),
        ([[1, 0.5], [0, 1]], {"similarity": "precomputed", "function": "graph_cut"}, "symmetric"),
        ([[1, 2], [2, 1]], {"similarity": "precomputed", "function": "log_det"}, "PSD"),
        ([[1]], {"similarity": "precomputed", "query": [[1.0]]}, "no similarities for query"),
        ([[1, 2]], {"function": {"name": "set_cover", "weights": [1]}}, "1 weights for 2"),
        ([[1, 2]], {"function": {"name": "modular", "column": "w"}}, "no column 'w'"),
        (
            [[1, 2]],
            {"function": "concave_over_modular", "query": [[-1, 0]]},
            "query.features: row 0, column 0",
        ),
        (
            [[1, 2], [2, 1]],
            {"function": "log_det", "query": {"features": [[1, 2]], "strength": 5}},
            "not positive definite",
        ),
        (
            [[1, 2], [2, 1]],
            {"function": {"name": "log_det", "ridge": 0}, "query": [[1, 2]]},
            "infinite mutual information",
        ),
    ],
)
def test_a_function_refuses_what_it_cannot_take(features, keys, message):
    with pytest.raises(smisum.InputError, match=message):
        smisum.select(features, budget=1, **keys)
