"""The measures against their definitions, and the paper's lemmas, as corrected, as properties."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import smisum
from smisum import InputError
from smisum.core.arrays import as_indices
from smisum.functions.base import COVERAGE
from smisum.functions.facility_location import FacilityLocation
from smisum.kernels.precomputed import Precomputed
from smisum.solvers.centroid import _additive_hamming, minimize
from tests import instances, reference

SIZE = 8
SLACK = 1e-9
EVERYTHING = frozenset(range(SIZE))
SETS = st.frozensets(st.integers(0, SIZE - 1))
SEEDS = st.integers(0, 11)
# Those whose mutual information is submodular: every function of the instances but log-det.
COVERING_SEEDS = SEEDS.filter(lambda seed: seed % 4 != 3)
few = settings(max_examples=40)


@cache
def measures(seed):
    return smisum.set_function(**instances.make(seed, SIZE).keys)


def close(expected):
    return pytest.approx(expected, abs=SLACK)


@few
@given(SEEDS, st.lists(SETS.filter(bool), min_size=4, max_size=4))
def test_expressions_equal_their_definitions(seed, sets):
    instance, (a, b, c, e) = instances.make(seed, SIZE), sets
    f, outside = instance.f, frozenset(instance.query)
    given_e = reference.information(f, None, e)
    expected = {
        "f(A)": f(a),
        "f(A|B)": f(a | b) - f(b),
        "f(A+Q | B,C)": f(a | outside | b | c) - f(b | c),
        "I(A;B)": f(a) + f(b) - f(a | b),
        "I(A,B;Q)": reference.multi_information(f, [a | b, outside]),
        "I(A;B;C|E)": reference.multi_information(given_e, [a, b, c]),
        "I(A;Q;B;V)": reference.multi_information(f, [a, outside, b, EVERYTHING]),
        "C(A,B,C)": f(a) + f(b) + f(c) - f(a | b | c),
        "C(A,B|E)": given_e(a) + given_e(b) - given_e(a | b),
        "D(A,B)": 2 * f(a | b) - f(a) - f(b),
    }
    named = {name: {"indices": items} for name, items in zip("ABCE", sets, strict=True)}
    keys = instance.keys | {"sets": named | {"Q": instance.outside[:2]}}
    assert smisum.measure(None, expected, **keys) == close(expected)


@few
@given(SEEDS, SETS, SETS, SETS)
def test_lemmas_1_to_4_and_6(seed, a, b, c):
    f = measures(seed)
    assert f(a | b) <= f(a) + f(b) + SLACK
    assert -SLACK <= f(a, given=b) <= f(a) + SLACK
    conditional = f.mutual_information(a, b, given=c)
    assert conditional == close(f(a | c) + f(b | c) - f(a | b | c) - f(c))
    assert f(a & b, given=c) - SLACK <= conditional <= min(f(a, given=c), f(b, given=c)) + SLACK
    lower = f(a) - sum(f([j], given=b) for j in a - b)
    upper = f(a) - sum(f([j], given=EVERYTHING - {j}) for j in a - b)
    assert lower - SLACK <= f.mutual_information(a, b) <= upper + SLACK


@few
@given(COVERING_SEEDS, SETS, SETS, SETS, SETS)
def test_theorem_5_and_lemma_8(seed, a, b, query, private):
    def information(items):
        return measures(seed).mutual_information(items, query, given=private)

    assert information(a) <= information(a | b) + SLACK
    assert information(a) + information(b) >= information(a | b) + information(a & b) - SLACK
    assert measures(seed).mutual_information(a, b, query) >= -SLACK


@few
@given(SEEDS, SETS, SETS, SETS, SETS)
def test_lemmas_7_9_10_and_30(seed, a, b, c, d):
    f = measures(seed)
    information, correlation = f.mutual_information, f.total_correlation(a, b, c)
    assert -SLACK <= correlation <= f.total_correlation(a | d, b, c) + SLACK
    assert information(a | d, b | d, c | d) >= information(a, b, c) - SLACK
    assert information(a, b, c, d) <= min(map(f, (a, b, c, d))) + SLACK
    turns = [(a, b, c), (b, c, a), (c, a, b)]
    assert correlation == close(sum(information(x, y) for x, y, _ in turns) - information(a, b, c))
    conditionals = sum(information(x, y, given=z) for x, y, z in turns)
    assert correlation == close(conditionals + 2 * information(a, b, c))


@few
@given(SEEDS, SETS, SETS, SETS)
def test_lemmas_11_and_12(seed, a, b, c):
    f = measures(seed)
    distance, hamming, additive = f.distance(a, b), f.hamming(a, b), f.hamming(a, b, additive=True)
    assert distance == close(f(a, given=b) + f(b, given=a))
    assert f.distance(a, c) <= distance + f.distance(b, c) + SLACK
    assert (1 - f.curvature(a | b)) * additive - SLACK <= distance <= hamming + SLACK
    assert hamming <= additive + SLACK


@pytest.mark.parametrize("seed", range(4))
def test_lemma_11_the_distance_is_a_metric_exactly_when_curvature_is_below_1(seed):
    f = measures(seed)
    closest = min(f.distance(EVERYTHING, EVERYTHING - {j}) for j in EVERYTHING)
    assert (closest > SLACK) == (f.curvature() < 1 - SLACK)


@few
@given(SETS, SETS, SETS)
def test_lemmas_13_to_17_and_35(a, b, c):
    x = np.random.default_rng(0).random((SIZE, 16)) ** 4
    s, apart = reference.cosine(x), sorted(b - a)

    def of(function, features=x):
        return smisum.set_function(features, function=function, metadata={"w": x[:, 0]})

    modular = of({"name": "modular", "column": "w"})
    assert modular.mutual_information(a, b, c) == close(x[sorted(a & b & c), 0].sum())
    shown = [(x[sorted(items)] > 0.5).any(axis=0) for items in (a, b, c)]
    assert of("set_cover", x > 0.5).mutual_information(a, b, c) == close(
        np.all(shown, axis=0).sum()
    )
    covers = [s[:, sorted(items)].max(axis=1, initial=0) for items in (a, b, c)]
    assert of("facility_location").mutual_information(a, b, c) == close(
        np.min(covers, axis=0).sum()
    )
    assert of("facility_location").distance(a, b) == close(abs(covers[0] - covers[1]).sum())
    # The next three hold for disjoint sets only.
    a = sorted(a)
    chances = [1 - (1 - x[items]).prod(axis=0) for items in (a, apart)]
    assert of("probabilistic_set_cover").mutual_information(a, apart) == close(
        chances[0] @ chances[1]
    )
    assert of("graph_cut").mutual_information(a, apart) == close(2 * s[np.ix_(a, apart)].sum())
    m = s + np.eye(SIZE)
    cross = m[np.ix_(a, apart)]
    schur = m[np.ix_(a, a)] - cross @ np.linalg.solve(m[np.ix_(apart, apart)], cross.T)
    assert of("log_det")(a, given=apart) == close(np.linalg.slogdet(schur)[1])


def test_lemmas_31_and_32_truncations_counterexamples():
    f = smisum.set_function(np.ones((20, 1)), function={"name": "truncation", "rank": 10})
    assert f.mutual_information(range(4), range(4, 9), range(9, 14)) == -4
    quarters = [set(range(start, start + 4)) for start in range(0, 16, 4)]
    assert f.mutual_information(*quarters) == -2
    assert f.mutual_information(*(items | {19} for items in quarters)) == -4


@pytest.mark.parametrize("seed", range(8))
def test_lemma_18_greedy_on_the_complement(seed):
    instance = instances.make(seed, SIZE)
    f, g = instance.f, reference.complement(instance.f, SIZE)
    best = max(reference.subsets(EVERYTHING, 3), key=g)
    slump = max(f(EVERYTHING - best) - f(EVERYTHING - best - {j}) for j in EVERYTHING - best)
    value = smisum.select(**instance.keys, mode="complement", budget=3, optimizer="greedy").value
    assert value >= (1 - 1 / np.e) * (g(best) - 3 * slump) - SLACK


@few
@given(SEEDS, st.lists(SETS, min_size=2, max_size=4))
def test_lemma_21_and_the_surrogates_exact_minimum(seed, sets):
    f, plain = measures(seed), instances.make(seed, SIZE).f

    def surrogate(items):
        return sum(plain(items - each) + plain(each - items) for each in sets)

    def cost(items):
        return sum(2 * plain(items | each) - plain(items) - plain(each) for each in sets)

    arrays = [as_indices(sorted(each)) for each in sets]
    found = minimize(_additive_hamming(f._function, arrays, np.arange(SIZE)), SIZE)
    chosen = frozenset(found.positions.tolist())
    assert surrogate(chosen) == close(min(map(surrogate, reference.subsets(EVERYTHING))))
    assert (1 - f.curvature()) * cost(chosen) <= min(
        map(cost, reference.subsets(EVERYTHING))
    ) + SLACK


@pytest.mark.parametrize("size", [1, 10, 60])
@pytest.mark.parametrize("seed", range(5))
def test_the_minimizer_closes_its_duality_gap(size, seed):
    random = np.random.default_rng(seed)
    s, rewards = random.random((size, size)) ** 12, random.random(size) * 1.5
    chain = FacilityLocation(Precomputed.of(s), COVERAGE, np.zeros(size), np.ones(size)).chain(
        np.arange(size)
    )
    found = minimize(lambda order: chain(order) - rewards[order], size)

    def value(items):
        return reference.facility_location(s, size)(items) - rewards[sorted(items)].sum()

    assert found.value == close(value(found.positions))
    assert found.gap < 1e-6
    if size <= 10:
        assert found.value == close(min(map(value, reference.subsets(range(size)))))


@few
@given(SEEDS, st.lists(st.sampled_from([0, 0.2, 0.5, 0.7, 1]), min_size=SIZE, max_size=SIZE))
def test_the_extensions_are_expectations(seed, point):
    f, plain, x = measures(seed), instances.make(seed, SIZE).f, np.array(point)
    thresholds = (np.arange(10) + 0.5) / 10
    assert f.lovasz(x) == close(np.mean([plain(np.flatnonzero(x >= t)) for t in thresholds]))
    mean = sum(
        np.where(np.isin(range(SIZE), list(items)), x, 1 - x).prod() * plain(items)
        for items in reference.subsets(EVERYTHING)
    )
    assert f.multilinear(x) == close(mean)


def test_the_multilinear_extension_is_sampled_when_it_must_be():
    f = smisum.set_function(np.ones((30, 1)), function="set_cover")
    assert f.multilinear(np.full(30, 0.05)) == pytest.approx(1 - 0.95**30, abs=0.04)


def test_the_centroid_may_hold_an_item_that_is_in_no_set():
    # Each set's item covers the shared row 3 and a row of its own. Item 3 covers only row 3.
    kernel = np.diag([0.2, 0.2, 0.2, 1])
    kernel[3] = 1
    sets = {str(row): {"indices": [row]} for row in range(3)}
    assert smisum.select(kernel, mode="centroid", sets=sets, similarity="precomputed").indices == [
        3
    ]


@pytest.mark.parametrize(
    ("expression", "keys", "message"),
    [
        ("g(A)", {}, "is not a measure"),
        ("I(A;)", {}, "name is missing"),
        ("D(A,A,A)", {}, "takes two sets"),
        (
            "f(V)",
            {"function": {"name": "log_det", "ridge": 0}, "similarity": "cosine"},
            "determinant 0",
        ),
        ("f(B)", {}, "no set 'B'"),
        ("f(A)", {"private": {"indices": [0]}}, "private: measure would ignore it"),
        (f"I({';'.join('A' * 13)})", {"function": "log_det"}, "at most 12 sets"),
    ],
)
def test_bad_expressions_are_explained(expression, keys, message):
    with pytest.raises(InputError, match=message):
        smisum.measure(np.ones((3, 2)), expression, sets={"A": {"indices": [0]}}, **keys)
