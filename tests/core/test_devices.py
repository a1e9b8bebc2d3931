"""The engine on each backend that is present, and on a stand-in that is always there."""

import sys
from dataclasses import replace
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.lib.mixins import NDArrayOperatorsMixin

import smisum
from smisum.core.device import Cuda
from smisum.core.points import Points
from smisum.functions.base import COVERAGE
from smisum.functions.facility_location import FacilityLocation
from smisum.kernels.features import Cosine
from smisum.solvers.greedy import Lazy
from tests import reference
from tests.clusters import POINTS, STEERING
from tests.engine import problem_of


class Remote(NDArrayOperatorsMixin):
    """Computes with NumPy, but like a GPU array never mixes with a host array or becomes one.

    So it shows that every transfer is explicit, and nothing about CuPy itself.
    """

    products = 0

    def __init__(self, array):
        self.array = array

    def __array__(self, *_, **__):
        raise TypeError("implicit transfer to the host")

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        Remote.products += ufunc is np.matmul
        return self._call(getattr(ufunc, method), *inputs, **options)

    def __getitem__(self, key):
        return Remote(self.array[self._unwrapped(key)])

    def __getattr__(self, name):
        if name not in ("T", "clip", "max", "argmax"):
            raise AttributeError(name)
        found = getattr(self.array, name)
        return Remote(found) if name == "T" else lambda *a, **k: self._call(found, *a, **k)

    def _call(self, function, *arguments, **options):
        options = {key: self._unwrapped(value) for key, value in options.items()}
        return Remote(function(*map(self._unwrapped, arguments), **options))

    def _unwrapped(self, value):
        if isinstance(value, np.ndarray):
            raise TypeError("implicit transfer to the device")
        if isinstance(value, tuple):
            return tuple(map(self._unwrapped, value))
        return value.array if isinstance(value, Remote) else value


STAND_IN = SimpleNamespace(
    asarray=lambda array: Remote(np.array(array)),
    asnumpy=lambda remote: remote.array.copy(),
    empty=lambda shape, dtype: Remote(np.empty(shape, dtype)),
)
PROBES = 1
"""The products with which a run finds out whether the device works."""


def has_gpu():
    return find_spec("cupy") is not None and __import__("cupy").cuda.is_available()


@pytest.fixture(
    params=[
        "stand-in",
        pytest.param("cupy", marks=pytest.mark.skipif(not has_gpu(), reason="no GPU")),
    ]
)
def backend(request, monkeypatch):
    if request.param == "stand-in":
        monkeypatch.setitem(sys.modules, "cupy", STAND_IN)
    return request.param


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"similarity": "rbf"},
        STEERING | {"diversity": 0.5},
        {"function": "graph_cut"},
        {"function": "saturated_cover"},
        {"mode": "complement"},
        {"certify": True},
        {"optimizer": {"name": "sampled", "size": 1000, "rounds": 1}},
        {"optimizer": "local_search"},
        {"similarity": "knn"},
    ],
    ids=lambda keys: "+".join(keys),
)
def test_a_device_gives_the_hosts_picks(backend, keys):
    expected, before = smisum.select(POINTS[:2000], budget=12, **keys), Remote.products
    result = smisum.select(POINTS[:2000], budget=12, device="cuda", **keys)
    assert (result.indices, result.gains) == (expected.indices, pytest.approx(expected.gains))
    assert backend == "cupy" or Remote.products > before + PROBES


class SmallCuda(Cuda):
    tile_side = 150


def test_a_device_works_through_many_blocks(backend, random):
    points, floors, caps = POINTS[:700], random.random(700) / 2, 0.5 + random.random(700)
    kernel = replace(Cosine.of(Points(points)), device=SmallCuda())
    solution = Lazy().solve(problem_of(FacilityLocation(kernel, COVERAGE, floors, caps), 700, 12))
    picks, gains = reference.facility_greedy(reference.cosine(points), 12, floors, caps)
    assert (solution.picks.tolist(), solution.gains) == (picks, pytest.approx(gains))


FEW, KNN = POINTS[:300], {"similarity": "knn"}
# Each with a part that takes estimates: the search, look-alikes, or neighbours.
TASKS = {
    "select": lambda **keys: smisum.select(FEW, budget=3, **keys).indices,
    "sample": lambda **keys: smisum.sample(FEW, budget=3, private=POINTS[-3:], **keys).samples,
    "match": lambda **keys: smisum.match(FEW[:20], FEW[20:40], budget=3, **keys).pairs,
    "evaluate": lambda **keys: smisum.evaluate(FEW, selection=[1, 2], **KNN, **keys).value,
    "measure": lambda **keys: smisum.measure(FEW, "f(V)", **KNN, **keys),
}


@pytest.mark.parametrize("task", TASKS)
def test_every_task_computes_on_the_device_that_is_asked_for(backend, task):
    before = Remote.products
    expected = TASKS[task]()
    assert Remote.products == before
    assert TASKS[task](device="cuda") == expected
    assert backend == "cupy" or Remote.products > before + PROBES


@pytest.mark.parametrize("task", TASKS)
def test_without_a_gpu_the_error_says_so(monkeypatch, task):
    def no_driver(_):
        raise RuntimeError("cudaErrorInsufficientDriver")

    class WithoutToolkit(Remote):
        def __matmul__(self, other):
            raise ImportError("libcublas.so.12: cannot open shared object file")

    for module, message in (
        (None, "needs CuPy"),
        (SimpleNamespace(asarray=no_driver), r"no usable GPU \(cudaErrorInsufficientDriver"),
        (SimpleNamespace(asarray=WithoutToolkit, asnumpy=None), r"no usable GPU \(libcublas"),
    ):
        monkeypatch.setitem(sys.modules, "cupy", module)
        with pytest.raises(smisum.InputError, match=message):
            TASKS[task](device="cuda")
