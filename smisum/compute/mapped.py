"""Sending a memory-mapped array to another process by its file name."""

from typing import NamedTuple

import numpy as np

from smisum.compute.arrays import Array, Matrix


class MappedFile(NamedTuple):
    path: str
    offset: int
    dtype: str
    shape: tuple[int, ...]

    def open(self) -> Array:
        return np.asarray(np.memmap(self.path, self.dtype, "r", self.offset, self.shape))


def mapped_file(matrix: Matrix) -> MappedFile | None:
    """The file that holds exactly this array, if there is one."""
    if not isinstance(matrix, np.ndarray) or not matrix.flags.c_contiguous:
        return None
    owner = matrix
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    if not isinstance(owner, np.memmap) or owner.mode == "c" or owner.nbytes != matrix.nbytes:
        return None
    return MappedFile(str(owner.filename), owner.offset, matrix.dtype.str, matrix.shape)
