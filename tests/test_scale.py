"""Sampling, certificates, sparse kernels and memory limits."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import smisum
from smisum import InputError
from tests import instances, reference, test_optimality


def clustered(size, seed=0):
    random = np.random.default_rng(seed)
    centres = random.normal(size=(30, 24))
    return (centres[random.integers(0, 30, size)] + random.normal(size=(size, 24)) / 2).astype("f4")


POINTS = clustered(3010)
STEERING = {"query": POINTS[3000:3005], "private": POINTS[3005:]}
SAMPLED = {"name": "sampled", "size": 500}


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"similarity": "rbf", "scale": "standard"},
        {"query": STEERING["query"], "diversity": 0.2},
        {"private": STEERING["private"], "given": {"indices": [1, 2]}},
        STEERING,
        {"function": "graph_cut"},
        {"function": "saturated_cover", "private": {"indices": [7]}},
        {"function": {"name": "mixture", "parts": ["facility_location", "log_det"]}},
        {"include": {"indices": [2999, 5]}, "exclude": {"indices": range(100, 2900)}},
    ],
    ids=lambda keys: "+".join(keys),
)
def test_sampled_is_close_to_greedy_and_its_value_is_exact(keys):
    points = POINTS[:3000]
    result = smisum.select(points, budget=30, optimizer=SAMPLED, **keys)
    assert result.value == pytest.approx(smisum.evaluate(points, selection=result, **keys).value)
    first = smisum.evaluate(points, selection=result.indices[:3], budget=30, **keys).value
    assert sum(result.gains[:3]) == pytest.approx(first)
    assert result.value > 0.96 * smisum.select(points, budget=30, **keys).value
    assert (len(set(result.indices)), result.guarantee) == (30, None)
    assert any("a sample of" in note for note in result.notes)


def test_refinement_only_raises_the_value():
    values = [
        smisum.select(POINTS, budget=30, optimizer=SAMPLED | {"rounds": rounds}).value
        for rounds in (0, 1, 3)
    ]
    assert values[0] < values[1] <= values[2]


@pytest.mark.parametrize("similarity", ["cosine", "rbf"])
def test_a_few_relevant_items_are_not_sampled_away(random, similarity):
    points = clustered(6000)
    rare = 3 * random.normal(size=24) + random.normal(size=(9, 24))
    points[1000:1006] = rare[:6]
    keys = {"budget": 3, "query": rare[6:], "similarity": similarity, "private": points[1000:1001]}
    exact = smisum.select(points, mode="csmimax", **keys)
    for seed in range(3):
        result = smisum.select(points, mode="csmimax", optimizer=SAMPLED, seed=seed, **keys)
        assert 1000 not in result.indices
        assert result.value > 0.95 * exact.value


def test_sampled_keeps_costs_and_groups(random):
    metadata = {
        "price": random.random(3010),
        "kind": np.where(np.arange(3010) < 2, "rare", "usual"),
    }
    keys = {"cost": {"column": "price", "limit": 4}, "groups": {"column": "kind", "min": 2}}
    result = smisum.select(POINTS, metadata=metadata, budget=20, optimizer=SAMPLED, **keys)
    assert {0, 1} <= set(result.indices)
    assert metadata["price"][result.indices].sum() == pytest.approx(result.constraints["cost"].used)
    assert metadata["price"][result.indices].sum() <= 4


def test_auto_samples_only_what_is_large_and_quadratic(monkeypatch):
    monkeypatch.setattr("smisum.solvers.auto.LARGEST_EXACT", 3000)
    monkeypatch.setattr("smisum.solvers.sampled._SIZES", (500, 500))
    assert smisum.select(POINTS[:3000], budget=3).optimizer == "lazy"
    assert smisum.select(POINTS, budget=3, function="log_det").optimizer == "lazy"
    assert smisum.select(POINTS, until=0.2).optimizer == "lazy"
    assert smisum.select(POINTS, budget=3).optimizer == "sampled"


def test_a_large_file_is_sampled_without_being_copied(folder, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    np.save("large.npy", np.tile(clustered(100_000), 8) * np.geomspace(1e-4, 1, 192, dtype="f4"))
    tracemalloc.start()
    result = smisum.select("large.npy", budget=5, optimizer=SAMPLED, scale="standard")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(result.indices) == 5
    assert peak < (folder / "large.npy").stat().st_size / 2


@pytest.mark.parametrize(
    "name",
    ["generic", "smimax", "csmimax", "complement", "scsk both", "cost", "matching", "everything"],
)
@pytest.mark.parametrize("optimizer", ["auto", "random"])
def test_a_certificate_is_never_below_the_optimum(name, optimizer):
    keys = test_optimality.PROBLEMS[name]
    for seed in range(12):
        instance = instances.make(seed, test_optimality.SIZE)
        extra = {
            "certify": True,
            "optimizer": optimizer,
            "diversity": seed % 3 if "mode" in keys else None,
        }
        result, optimum = test_optimality.solved(keys | extra, instance)
        if result.upper_bound is None:
            assert instance.keys["function"] == "log_det"
        else:
            assert result.upper_bound >= optimum


def test_a_certificate_respects_include():
    instance = instances.make(0, 10)
    result = smisum.select(**instance.keys, budget=3, include={"indices": [4, 5]}, certify=True)
    optimum = max(instance.f([4, 5, item]) for item in range(10))
    assert result.upper_bound == pytest.approx(optimum)


@pytest.mark.parametrize("keys", [{}, {"private": STEERING["private"], "diversity": 1}])
def test_the_dual_bound_is_tight(keys):
    result = smisum.select(POINTS[:1000], budget=40, certify=True, **keys)
    assert 0.98 < result.value / result.upper_bound < 1


@pytest.mark.parametrize("function", ["facility_location", "graph_cut", "saturated_cover"])
@pytest.mark.parametrize(
    "keys", [{}, {"query": {"indices": [1, 2]}}, {"private": {"indices": [3]}}]
)
def test_a_sparse_kernel_gives_the_dense_answer(function, keys):
    kernel = reference.cosine(POINTS[:200])
    kernel[kernel < 0.4] = 0
    keys = keys | {"budget": 12, "function": function, "similarity": "precomputed"}
    expected, result = (
        smisum.select(kernel, **keys),
        smisum.select(sparse.csr_array(kernel), **keys),
    )
    assert (result.indices, result.value) == (expected.indices, pytest.approx(expected.value))


@pytest.mark.parametrize("function", ["facility_location", "graph_cut", "saturated_cover"])
def test_a_sparse_kernel_is_never_walked_densely(function, monkeypatch):
    size, cells = 200_000, []
    kernel = sparse.diags_array([0.5, 1.0, 0.5], offsets=[-1, 0, 1], shape=(size, size))
    block = smisum.kernels.precomputed.SparsePrecomputed._block
    monkeypatch.setattr(
        "smisum.kernels.precomputed.SparsePrecomputed._block",
        lambda *arguments: cells.append((dense := block(*arguments)).size) or dense,
    )
    result = smisum.select(kernel, budget=4, similarity="precomputed", function=function)
    assert (len(result.indices), result.optimizer) == (4, "lazy")
    assert sum(cells) < size**2 / 1000


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"budget": 5, "optimizer": "lazy"},
            r"would need 0\.4 GB .* there is 0\.1 GB\. Use optimizer: sampled",
        ),
        (
            {"budget": 20_000, "function": "log_det", "similarity": "rbf"},
            r"20,000 picks would need 25\.6 GB",
        ),
        (
            {"budget": 2, "function": "log_det", "mode": "complement", "similarity": "rbf"},
            "the limit is 12,000",
        ),
        ({"budget": 2, "certify": True}, "at most 75,000 items"),
    ],
)
def test_work_that_cannot_fit_is_refused_with_the_way_out(keys, message, monkeypatch):
    monkeypatch.setattr("smisum.core.device.memory_limit", lambda: 1e8)
    with pytest.raises(InputError, match=message):
        smisum.select(np.tile(clustered(80_000) > 0, 24), **keys)
