"""Float32 tiles give float64's answer, at any tile size, thread count and magnitude."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import smisum
from smisum.core.points import Points
from smisum.core.tiles import all_cores
from smisum.functions.base import COVERAGE
from smisum.functions.determinants import RidgedKernel
from smisum.functions.facility_location import FacilityLocation
from smisum.functions.graph_cut import GraphCut
from smisum.functions.log_det import LogDet
from smisum.functions.measures import conditional_gain, mutual_information
from smisum.functions.saturated_cover import SaturatedCover
from smisum.kernels.bands import Band
from smisum.kernels.features import Cosine
from smisum.kernels.precomputed import Precomputed
from smisum.kernels.rbf import Rbf
from smisum.kernels.tracking import BandRows
from smisum.solvers.greedy import Lazy
from tests import reference
from tests.clusters import of_kind
from tests.engine import Tiles, problem_of

KINDS = ["clustered", "noise", "duplicates", "nearly parallel"]


# Threads, and a kernel's fields. Dear pairs make short tiles of rows, and screening worth its time.
TILES = {
    "one tile": (1, {}),
    "small tiles": (3, {"device": Tiles(40, stores=False), "pair_cost": 4096}),
    "stored": (2, {"device": Tiles(100), "pair_cost": 256, "expects_many_passes": True}),
}


@pytest.fixture(params=TILES)
def solve(request, monkeypatch):
    """Lazy greedy on the function that `build` makes of a kernel with such tiles."""
    threads, fields = TILES[request.param]
    monkeypatch.setenv("OMP_NUM_THREADS", str(threads))

    def solve(build, kernel, budget):
        with all_cores():
            return Lazy().solve(problem_of(build(replace(kernel, **fields)), kernel.size, budget))

    return solve


@cache
def kernel_and_picks(kind, similarity):
    points = of_kind(kind)
    s = reference.rbf(points, 2) if similarity == "rbf" else reference.cosine(points)
    return s, *reference.facility_greedy(s, 80)


@pytest.mark.parametrize("similarity", ["cosine", "rbf", "precomputed"])
@pytest.mark.parametrize("kind", KINDS)
def test_facility_location_matches_float64_greedy(solve, kind, similarity):
    s, picks, gains = kernel_and_picks(kind, "rbf" if similarity == "rbf" else "cosine")
    points = Points(of_kind(kind))
    kernels = {
        "cosine": Cosine.of(points),
        "rbf": Rbf.of(points, 2),
        "precomputed": Precomputed.of(s),
    }
    solution = solve(FacilityLocation.of, kernels[similarity], 80)
    assert solution.picks.tolist() == picks
    assert solution.gains == pytest.approx(gains, rel=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "similarity"), [("noise", "cosine"), ("duplicates", "cosine"), ("clustered", "rbf")]
)
def test_guessing_the_first_picks_of_a_large_collection_changes_none(kind, similarity, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    points = of_kind(kind, 6000)[:, : 2 if similarity == "rbf" else None]
    s = reference.rbf(points, 2) if similarity == "rbf" else reference.cosine(points)
    settings = {"name": "rbf", "bandwidth": 2} if similarity == "rbf" else similarity
    result = smisum.select(points, budget=5, similarity=settings)
    picks, gains = reference.facility_greedy(s, 5)
    assert (result.indices, result.gains) == (picks, pytest.approx(gains, rel=1e-9))
    # After a given item, nothing is guessed.
    later = smisum.select(points, budget=2, similarity=settings, given={"indices": picks[:1]})
    assert later.indices == picks[1:3]


def test_sums_over_more_rows_than_are_gathered_at_once_miss_none(random):
    points, floors = random.normal(size=(16_500, 4)), random.random(16_500)
    kernel = replace(Cosine.of(Points(points)), device=Tiles(128))
    units = points / np.linalg.norm(points, axis=1, keepdims=True)
    expected = (units @ units[::300].T - floors[:, None]).clip(0).sum(axis=0)
    sums = BandRows.of(Band(kernel, floors, np.ones(16_500))).sums()
    assert sums[::300] == pytest.approx(expected, abs=16_500 * kernel.error)


@pytest.mark.parametrize("mode", ["smimax", "cgmax", "csmimax"])
def test_facility_locations_measures_match_float64_greedy(solve, mode):
    points = of_kind("noise")
    s = reference.cosine(points)[:660]
    query, private = np.arange(660, 690), np.arange(690, 690 if mode == "smimax" else 700)

    def build(kernel):
        gain = conditional_gain(FacilityLocation.of(kernel), private)
        return gain if mode == "cgmax" else mutual_information(gain, query, disjoint=True)

    floors = s[:, private].max(axis=1, initial=0)
    caps = None if mode == "cgmax" else s[:, query].max(axis=1)
    solution = solve(build, Cosine.of(Points(points[:660], points[660:])), 40)
    assert solution.picks.tolist() == reference.facility_greedy(s[:, :660], 40, floors, caps)[0]


@pytest.mark.parametrize("name", ["graph_cut", "saturated_cover", "log_det"])
def test_other_kernel_functions_match_float64_greedy(solve, name):
    points = of_kind("clustered", 150)
    s = reference.cosine(points, signed=name == "log_det")
    build, f = {
        "graph_cut": (lambda kernel: GraphCut(kernel, 2), reference.graph_cut(s, 150, 2)),
        "saturated_cover": (
            lambda kernel: SaturatedCover(kernel, 0.08),
            reference.saturated_cover(s, 150, 0.08),
        ),
        "log_det": (
            lambda kernel: LogDet(RidgedKernel(kernel.signed(), 1)),
            reference.log_det(s, 1),
        ),
    }[name]
    solution = solve(build, Cosine.of(Points(points)), 12)
    assert solution.picks.tolist() == reference.greedy(f, range(150), 12)


@pytest.mark.parametrize("similarity", [Cosine.of, lambda points: Rbf.of(points, 3.0)])
@pytest.mark.parametrize("kind", KINDS)
def test_estimates_stay_well_within_their_stated_error(kind, similarity):
    kernel = similarity(Points(of_kind(kind, 1500)))
    state = FacilityLocation(kernel, COVERAGE, np.zeros(1500), np.full(1500, np.inf)).start()
    for step in range(60):
        estimate = state.estimates()
        if step % 20 == 19:
            assert abs(estimate.values - state.gains(np.arange(1500))).max() < estimate.error / 2
        state.add([step])
        if step % 7 == 6:
            state.remove(step - 3)


@pytest.mark.parametrize("similarity", ["cosine", "rbf"])
@pytest.mark.parametrize("unit", [1e-25, 1e25])
def test_magnitude_does_not_matter(similarity, unit):
    points = of_kind("clustered", 200)
    expected = smisum.select(points, budget=8, similarity=similarity)
    result = smisum.select(points * np.float32(unit), budget=8, similarity=similarity)
    assert result.indices == expected.indices


def test_rbf_is_exact_far_from_the_origin_and_with_distant_outliers(random):
    points = random.normal(size=(200, 3)) + 1e7
    points[:30] += 1e9
    result = smisum.select(points, budget=8, similarity={"name": "rbf", "bandwidth": 1})
    picks, gains = reference.facility_greedy(reference.rbf(points, 1), 8)
    assert result.indices == picks
    assert result.gains == pytest.approx(gains, rel=1e-9)


@pytest.mark.parametrize("count", [1, 24, 25, 130])
def test_a_long_chain_gives_each_items_gain(random, count):
    points = of_kind("clustered", 300)
    s, floors, caps = reference.cosine(points), random.random(300) / 2, 0.5 + random.random(300)
    items, order = random.permutation(300)[:count], random.permutation(count)
    values = (np.maximum.accumulate(s[:, items[order]], axis=1).T.clip(floors, caps) - floors).sum(
        1
    )
    chain = FacilityLocation(Cosine.of(Points(points)), COVERAGE, floors, caps).chain(items)
    assert chain(order).cumsum() == pytest.approx(values)
