"""The hardware: where float32 tiles are computed, and how much memory there is."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib import import_module
from typing import Any, Literal

import numpy as np

from smisum.core import arrays, tiles
from smisum.core.arrays import Array, Indexer, Matrix, Singles
from smisum.core.errors import InputError

type DeviceName = Literal["cpu", "cuda"]
# Smaller requests always fit, and are not worth the look.
_NEGLIGIBLE_BYTES = 1 << 26


class Device:
    """The host, as the place where tiles are computed. Exact values always stay on it."""

    is_host = True
    tile_side = 512

    def put(self, array: Array) -> Array:
        return array

    def get(self, array: Array) -> Array:
        return array

    def scratch(self, rows: int, columns: int) -> Singles:
        return tiles.scratch(rows, columns)

    def take_rows(self, matrix: Matrix, rows: Indexer) -> Matrix:
        return arrays.take_rows(matrix, rows)

    def dot_products(self, left: Matrix, right: Matrix, out: Singles | None) -> Singles:
        return arrays.dot_products(left, right, out)


class Cuda(Device):
    """A GPU, through CuPy. Its arrays answer NumPy's functions, so only transfers differ."""

    is_host = False
    tile_side = 4096

    def __init__(self) -> None:
        try:
            self._cupy: Any = import_module("cupy")
        except ImportError:
            raise InputError(
                "device: cuda needs CuPy. Install smisum's `cuda` extra, or use device: cpu."
            ) from None
        try:  # CuPy loads cuBLAS at its first product, and its compiler at its first formula.
            rows = self.put(np.eye(2, dtype=np.float32))
            self.get(np.exp(self.dot_products(rows, rows, None)))
        except Exception as error:  # The driver and each library fail in their own way.
            reason = str(error).strip().partition("\n")[0]
            raise InputError(
                f"device: there is no usable GPU ({reason}). Check the driver and "
                "smisum's `cuda` extra, or use device: cpu."
            ) from None

    def put(self, array: Array) -> Array:
        placed: Array = self._cupy.asarray(array)
        return placed

    def get(self, array: Array) -> Array:
        return np.asarray(self._cupy.asnumpy(array))

    def scratch(self, rows: int, columns: int) -> Singles:
        tile: Singles = self._cupy.empty((rows, columns), np.float32)  # CuPy pools its memory.
        return tile

    def take_rows(self, matrix: Matrix, rows: Indexer) -> Matrix:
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
    """Run the enclosed work on every core, with this device for the kernels made there."""
    token = _active.set(Cuda() if name == "cuda" else HOST)
    try:
        with tiles.all_cores():
            yield
    finally:
        _active.reset(token)


def memory_limit() -> float:
    """The least of the machine's memory, the container's limit and the process's."""
    limits = [float("inf")]
    if sys.platform != "win32":
        import resource

        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
        limits += [
            resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)
        ]
    for name in "memory.max", "memory/memory.limit_in_bytes":
        with suppress(OSError, ValueError):
            limits.append(int((tiles.CONTAINER_LIMITS / name).read_text()))
    return min(limit for limit in limits if limit > 0)


def require_memory(needed: float, what: str, way_out: str) -> None:
    """Refuse work that cannot fit in memory, before it starts."""
    if needed > _NEGLIGIBLE_BYTES and needed > (limit := memory_limit()):
        raise InputError(
            f"{what} would need {needed / 1e9:,.1f} GB of memory, and there is {limit / 1e9:,.1f} "
            f"GB. {way_out}."
        )
