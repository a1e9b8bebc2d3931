"""Float32 tiles give float64's answer, at any tile size, thread count and magnitude."""

import numpy as np
import pytest

import smisum
from smisum.core.points import Points
from smisum.functions.base import COVERAGE
from smisum.functions.facility_location import FacilityLocation
from smisum.kernels.features import Cosine
from smisum.kernels.rbf import Rbf
from tests import reference
from tests.clusters import of_kind

KINDS = ["clustered", "noise", "duplicates", "nearly parallel"]


@pytest.fixture(
    params=[(1, 512, 1 << 18, 0), (3, 40, 1 << 10, 0), (2, 100, 1 << 14, 1 << 20)],
    ids=["one tile", "small tiles", "stored"],
)
def tiles(request, monkeypatch):
    threads, block, cells, stored = request.param
    monkeypatch.setattr("smisum.kernels.tiling._MOST_STORED_CELLS", stored)
    monkeypatch.setattr("smisum.kernels.tiling._PASSES_BEFORE_STORING", 1)
    monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
    monkeypatch.setattr("smisum.core.tiles.TILE_CELLS", cells)
    monkeypatch.setattr("smisum.core.device.Device.tile_side", block)
    monkeypatch.setattr("smisum.kernels.tracking._FEWEST_ITEMS", 10 * block)
    monkeypatch.setattr("smisum.kernels.tracking._MOST_PAIRS", 2 * cells)
    monkeypatch.setattr("smisum.kernels.tracking._SMALLEST_SHARED_TILE", 0)
    monkeypatch.setattr("smisum.kernels.kernel._FEWEST_CELLS_TO_SCREEN", 0)


@pytest.mark.parametrize("similarity", ["cosine", "rbf", "precomputed"])
@pytest.mark.parametrize("kind", KINDS)
def test_facility_location_matches_float64_greedy(tiles, kind, similarity):
    points = of_kind(kind)
    s = reference.rbf(points, 2) if similarity == "rbf" else reference.cosine(points)
    result = smisum.select(
        s if similarity == "precomputed" else points,
        budget=80,
        similarity={"name": "rbf", "bandwidth": 2} if similarity == "rbf" else similarity,
    )
    picks, gains = reference.facility_greedy(s, 80)
    assert result.indices == picks
    assert result.gains == pytest.approx(gains, rel=1e-9)


@pytest.mark.parametrize("mode", ["smimax", "cgmax", "csmimax"])
def test_facility_locations_measures_match_float64_greedy(tiles, mode):
    points = of_kind("noise")
    s, keys, bounds = reference.cosine(points)[:660], {}, {}
    if mode != "cgmax":
        keys["query"], bounds["caps"] = points[660:690], s[:, 660:690].max(axis=1)
    if mode != "smimax":
        keys["private"], bounds["floors"] = points[690:], s[:, 690:].max(axis=1)
        keys["lookalikes"] = "allow"
    result = smisum.select(points[:660], budget=40, mode=mode, **keys)
    assert result.indices == reference.facility_greedy(s[:, :660], 40, **bounds)[0]


@pytest.mark.parametrize("name", ["graph_cut", "saturated_cover", "log_det"])
def test_other_kernel_functions_match_float64_greedy(tiles, name):
    points = of_kind("clustered", 150)
    s = reference.cosine(points, signed=name == "log_det")
    f = {
        "graph_cut": reference.graph_cut(s, 150, 2),
        "saturated_cover": reference.saturated_cover(s, 150, 0.08),
        "log_det": reference.log_det(s, 1),
    }[name]
    result = smisum.select(points, budget=12, function=name)
    assert result.indices == reference.greedy(f, range(150), 12)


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
