"""Where float32 tiles are computed. Exact values, indices and decisions stay on the host."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from typing import Any, Literal, TypeAlias

import numpy as np

from smisum.compute import arrays, tiles
from smisum.compute.arrays import Array, Matrix, Rows, Singles
from smisum.errors import InputError

DeviceName: TypeAlias = Literal["cpu", "cuda"]


class Device:
    """The host."""

    is_host = True
    tile_side = 512

    def put(self, array: Array) -> Array:
        return array

    def get(self, array: Array) -> Array:
        return array

    def scratch(self, rows: int, columns: int) -> Singles:
        return tiles.scratch(rows, columns)

    def take_rows(self, matrix: Matrix, rows: Rows) -> Matrix:
        return arrays.take_rows(matrix, rows)

    def dot_products(self, left: Matrix, right: Matrix, out: Singles | None) -> Singles:
        return arrays.dot_products(left, right, out)


class Cuda(Device):
    """CuPy's arrays answer NumPy's element-wise functions, so only transfers differ."""

    is_host = False
    tile_side = 4096

    def __init__(self) -> None:
        try:
            self._cupy: Any = import_module("cupy")
            self._cupy.zeros(1)
        except ImportError:
            raise InputError(
                "device: cuda needs CuPy. Install smisum's `cuda` extra, or use device: cpu."
            ) from None
        except RuntimeError as error:
            raise InputError(
                f"device: there is no usable GPU ({error}). Use device: cpu."
            ) from None

    def put(self, array: Array) -> Array:
        placed: Array = self._cupy.asarray(array)
        return placed

    def get(self, array: Array) -> Array:
        return np.asarray(self._cupy.asnumpy(array))

    def scratch(self, rows: int, columns: int) -> Singles:
        tile: Singles = self._cupy.empty((rows, columns), np.float32)  # CuPy pools its memory.
        return tile

    def take_rows(self, matrix: Matrix, rows: Rows) -> Matrix:
        return matrix[rows if isinstance(rows, slice) else self.put(rows)]

    def dot_products(self, left: Matrix, right: Matrix, out: Singles | None) -> Singles:
        products: Singles = left @ right.T
        return products


HOST = Device()
_active: ContextVar[Device] = ContextVar("device", default=HOST)


def active_device() -> Device:
    return _active.get()


@contextmanager
def computing_on(name: DeviceName) -> Iterator[None]:
    """Kernels made inside use this device, and the host's tiles use every core."""
    token = _active.set(Cuda() if name == "cuda" else HOST)
    try:
        with tiles.all_cores():
            yield
    finally:
        _active.reset(token)
