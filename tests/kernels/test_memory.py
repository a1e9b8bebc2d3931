"""No search holds or walks the whole n × n kernel."""

import tracemalloc

import pytest
from scipy import sparse

import smisum
from tests.clusters import of_kind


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


@pytest.mark.parametrize("name", ["facility_location", "graph_cut", "saturated_cover", "log_det"])
def test_no_function_needs_the_whole_kernel(name, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setattr("smisum.kernels.tiling._MOST_STORED_CELLS", 0)
    points = of_kind("clustered", 6000)
    tracemalloc.start()
    smisum.select(points, budget=5, function=name, query=points[:3] + 1, diversity=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000**2  # A quarter of the kernel in float32.
