"""The measures have the properties that the paper's lemmas, as corrected, state."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import smisum
from tests import instances, reference
from tests.small_sets import EVERYTHING, SEEDS, SETS, SIZE, SLACK, close, few, measures

# Those whose mutual information is submodular: every function of the instances but log-det.
COVERING_SEEDS = SEEDS.filter(lambda seed: seed % 4 != 3)


@few
@given(SEEDS, SETS, SETS, SETS)
def test_gains_and_information_lie_within_their_bounds(seed, a, b, c):
    """Lemmas 1 to 4, and 6."""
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
def test_information_under_a_cover_is_monotone_and_submodular(seed, a, b, query, private):
    """Theorem 5 and Lemma 8."""

    def information(items):
        return measures(seed).mutual_information(items, query, given=private)

    assert information(a) <= information(a | b) + SLACK
    assert information(a) + information(b) >= information(a | b) + information(a & b) - SLACK
    assert measures(seed).mutual_information(a, b, query) >= -SLACK


@few
@given(SEEDS, SETS, SETS, SETS, SETS)
def test_total_correlation_grows_with_its_sets_and_splits_into_informations(seed, a, b, c, d):
    """Lemmas 7, 9, 10 and 30."""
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
def test_the_distance_is_a_pseudometric_between_its_hamming_bounds(seed, a, b, c):
    """Lemmas 11 and 12."""
    f = measures(seed)
    distance, hamming, additive = f.distance(a, b), f.hamming(a, b), f.hamming(a, b, additive=True)
    assert distance == close(f(a, given=b) + f(b, given=a))
    assert f.distance(a, c) <= distance + f.distance(b, c) + SLACK
    assert (1 - f.curvature(a | b)) * additive - SLACK <= distance <= hamming + SLACK
    assert hamming <= additive + SLACK


@pytest.mark.parametrize("seed", range(4))
def test_the_distance_is_a_metric_exactly_when_curvature_is_below_1(seed):
    """Lemma 11."""
    f = measures(seed)
    closest = min(f.distance(EVERYTHING, EVERYTHING - {j}) for j in EVERYTHING)
    assert (closest > SLACK) == (f.curvature() < 1 - SLACK)


@few
@given(SETS, SETS, SETS)
def test_each_functions_measures_have_their_closed_forms(a, b, c):
    """Lemmas 13 to 17, and 35."""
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


def test_truncations_multi_information_is_negative_and_can_fall():
    """Lemmas 31 and 32."""
    f = smisum.set_function(np.ones((20, 1)), function={"name": "truncation", "rank": 10})
    assert f.mutual_information(range(4), range(4, 9), range(9, 14)) == -4
    quarters = [set(range(start, start + 4)) for start in range(0, 16, 4)]
    assert f.mutual_information(*quarters) == -2
    assert f.mutual_information(*(items | {19} for items in quarters)) == -4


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
