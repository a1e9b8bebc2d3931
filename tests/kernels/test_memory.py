"""No search holds or walks the whole n × n kernel."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import smisum
from tests.clusters import of_kind


@pytest.mark.parametrize("function", ["facility_location", "graph_cut", "saturated_cover"])
def test_a_sparse_kernel_is_never_walked_densely(function, monkeypatch):
    size, cells = 200_000, []
    kernel = sparse.diags_array([0.5, 1.0, 0.5], offsets=[-1, 0, 1], shape=(size, size))

    def counting(toarray):
        return lambda block, **keys: cells.append(np.prod(block.shape)) or toarray(block, **keys)

    for kind in sparse.csr_array, sparse.csc_array, sparse.coo_array:
        monkeypatch.setattr(kind, "toarray", counting(kind.toarray))
    result = smisum.select(kernel, budget=4, similarity="precomputed", function=function)
    assert (len(result.indices), result.optimizer) == (4, "lazy")
    assert sum(cells) < size**2 / 1000


@pytest.mark.parametrize("name", ["facility_location", "graph_cut", "saturated_cover", "log_det"])
def test_no_function_needs_the_whole_kernel(name, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    resource = pytest.importorskip("resource")
    # Where memory is plentiful, a kernel of this size is stored to save time.
    monkeypatch.setattr(resource, "getrlimit", lambda kind: (5 * 10**8, 5 * 10**8))
    points = of_kind("clustered", 6000)
    tracemalloc.start()
    smisum.select(points, budget=5, function=name, query=points[:3] + 1, diversity=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000**2  # A quarter of the kernel in float32.
