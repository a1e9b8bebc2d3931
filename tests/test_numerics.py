"""Float32 tiles must give float64's answer, at any tile size, thread count and magnitude."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from threadpoolctl import threadpool_info

import smisum
from smisum.core.points import Points
from smisum.core.tiles import all_cores, run_all
from smisum.functions.base import COVERAGE
from smisum.functions.facility_location import FacilityLocation
from smisum.kernels.features import Cosine
from smisum.kernels.rbf import Rbf
from tests import reference


def make(kind, size=700):
    random = np.random.default_rng(1)
    centres = random.normal(size=(8, 24))
    clustered = centres[random.integers(0, 8, size)] + 0.4 * random.normal(size=(size, 24))
    return {
        "clustered": clustered,
        "noise": random.normal(size=(size, 24)),
        "duplicates": clustered[random.integers(0, 90, size)],
        "nearly parallel": 30 + clustered,
    }[kind].astype(np.float32)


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
    points = make(kind)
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
def test_its_measures_match_float64_greedy(tiles, mode):
    points = make("noise")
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
    points = make("clustered", 150)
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
    kernel = similarity(Points(make(kind, 1500)))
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
    points = make("clustered", 200)
    expected = smisum.select(points, budget=8, similarity=similarity)
    result = smisum.select(points * np.float32(unit), budget=8, similarity=similarity)
    assert result.indices == expected.indices


def test_rbf_far_from_the_origin_and_with_distant_outliers(random):
    points = random.normal(size=(200, 3)) + 1e7
    points[:30] += 1e9
    result = smisum.select(points, budget=8, similarity={"name": "rbf", "bandwidth": 1})
    picks, gains = reference.facility_greedy(reference.rbf(points, 1), 8)
    assert result.indices == picks
    assert result.gains == pytest.approx(gains, rel=1e-9)


@pytest.mark.parametrize("width", [2, 20])
def test_one_item_and_all_items_alike(width):
    assert smisum.select(np.ones((1, width)), budget=1).value == pytest.approx(1)
    result = smisum.select(np.ones((50, width)), budget=3)
    assert result.gains == pytest.approx([50, 0, 0])


def test_a_zero_vector_is_similar_to_nothing():
    assert smisum.select(np.eye(17, 16), budget=17).value == 16


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"similarity": "rbf"},
        {"scale": "center"},
        {"function": "log_det"},
        {"function": "concave_over_modular"},
        {"function": "probabilistic_set_cover"},
    ],
)
def test_sparse_features_give_the_dense_answer(random, keys):
    points = random.random((90, 30)) * (random.random((90, 30)) < 0.3)
    keys = keys | {"budget": 6, "query": points[80:85], "private": points[85:]}
    expected = smisum.select(points[:80], **keys)
    result = smisum.select(sparse.coo_matrix(points[:80]), **keys)
    assert (result.indices, result.value) == (expected.indices, pytest.approx(expected.value))


@pytest.mark.parametrize("name", ["facility_location", "graph_cut", "saturated_cover", "log_det"])
def test_no_function_needs_the_whole_kernel(name, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setattr("smisum.kernels.tiling._MOST_STORED_CELLS", 0)
    points = make("clustered", 6000)
    tracemalloc.start()
    smisum.select(points, budget=5, function=name, query=points[:3] + 1, diversity=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000**2  # A quarter of the kernel in float32.


def test_overlapping_runs_agree_and_leave_the_input_and_blas_as_they_were():
    points = make("clustered").astype(np.float64)
    points.flags.writeable = False
    expected = smisum.select(points, budget=9, query=points[:2] + 1)
    threads = [library["num_threads"] for library in threadpool_info()]
    with ThreadPoolExecutor(4) as pool:
        runs = pool.map(lambda _: smisum.select(points, budget=9, query=points[:2] + 1), range(8))
        assert list(runs) == [expected] * 8
    assert [library["num_threads"] for library in threadpool_info()] == threads


@pytest.mark.parametrize("count", [1, 24, 25, 130])
def test_a_long_chain_gives_each_items_gain(random, count):
    points = make("clustered", 300)
    s, floors, caps = reference.cosine(points), random.random(300) / 2, 0.5 + random.random(300)
    items, order = random.permutation(300)[:count], random.permutation(count)
    values = (np.maximum.accumulate(s[:, items[order]], axis=1).T.clip(floors, caps) - floors).sum(
        1
    )
    chain = FacilityLocation(Cosine.of(Points(points)), COVERAGE, floors, caps).chain(items)
    assert chain(order).cumsum() == pytest.approx(values)


def test_an_error_in_a_tile_reaches_the_caller():
    with all_cores(), pytest.raises(ZeroDivisionError):
        run_all(lambda task: 1 / (task - 50), range(100))


@pytest.mark.parametrize(
    "keys", [{"budget": 40}, {"budget": 9, "mode": "complement"}, {"partition": 3}]
)
@pytest.mark.parametrize("similarity", ["cosine", "dot"])
def test_log_dets_dual_gives_the_whole_kernels_answer(random, similarity, keys):
    points = random.normal(size=(60, 5))
    kernel = points @ points.T if similarity == "dot" else reference.cosine(points, signed=True)
    function = {"name": "log_det", "ridge": 1.5, "quality": "q"}
    keys = keys | {"function": function, "metadata": {"q": random.uniform(0.5, 2, 60)}}
    dual = smisum.select(points, similarity=similarity, **keys)
    whole = smisum.select(kernel, similarity="precomputed", **keys)
    assert (dual.indices, dual.blocks) == (whole.indices, whole.blocks)
    assert dual.value == pytest.approx(whole.value, rel=1e-10)
