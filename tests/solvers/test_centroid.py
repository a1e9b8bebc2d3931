"""The centroid's submodular minimization is exact."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import smisum
from smisum.core.arrays import as_indices
from smisum.functions.base import COVERAGE
from smisum.functions.facility_location import FacilityLocation
from smisum.functions.modular import Modular
from smisum.kernels.precomputed import Precomputed
from smisum.solvers.centroid import find_centroid, minimize
from tests import instances, reference
from tests.engine import function_of, problem_of
from tests.small_sets import EVERYTHING, SEEDS, SETS, SIZE, SLACK, close, few, measures


@few
@given(SEEDS, st.lists(SETS, min_size=2, max_size=4))
def test_the_search_starts_from_the_surrogates_minimum_or_a_better_set(seed, sets):
    """With Lemma 21, which bounds that minimum's true cost."""
    instance, subsets = instances.make(seed, SIZE), reference.subsets(EVERYTHING)
    plain = instance.f

    def surrogate(items):
        return sum(plain(items - each) + plain(each - items) for each in sets)

    def cost(items):
        return sum(2 * plain(items | each) - plain(items) - plain(each) for each in sets)

    # No change helps a flat objective, so local search returns its start.
    flat = problem_of(Modular(np.zeros(SIZE)), SIZE)
    arrays = [as_indices(sorted(each)) for each in sets]
    chosen = frozenset(find_centroid(function_of(**instance.keys), arrays, flat).tolist())
    least = min(map(surrogate, subsets))
    minima = [items for items in subsets if surrogate(items) <= least + SLACK]
    assert chosen in minima or (chosen in sets and cost(chosen) < max(map(cost, minima)))
    assert (1 - measures(seed).curvature()) * cost(chosen) <= min(map(cost, subsets)) + SLACK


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


def test_the_centroid_may_hold_an_item_that_is_in_no_set():
    # Each set's item covers the shared row 3 and a row of its own. Item 3 covers only row 3.
    kernel = np.diag([0.2, 0.2, 0.2, 1])
    kernel[3] = 1
    sets = {str(row): {"indices": [row]} for row in range(3)}
    assert smisum.select(kernel, mode="centroid", sets=sets, similarity="precomputed").indices == [
        3
    ]
