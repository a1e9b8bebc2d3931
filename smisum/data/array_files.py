"""Arrays: NumPy's `.npy` and `.npz`, SciPy's sparse `.npz`, and arrays passed from Python."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from smisum.core.arrays import Array, Matrix
from smisum.core.device import require_memory
from smisum.core.errors import InputError, damaged, listing
from smisum.data.collection import Collection
from smisum.data.columns import LABEL_NAMES, Roles, find_column
from smisum.data.embedded import FEATURE_FILE_MARK, from_feature_file
from smisum.data.source import Content, require_memory_to_read

_NUMERIC_KINDS = "biuf"
# In bytes. A copy is safe from whatever happens to its file during the run.
_LARGEST_COPIED = 1 << 24


def read_npy(content: Content, name: str, roles: Roles) -> Collection:
    with _explaining_damage(name):
        is_mapped = isinstance(content.place, Path) and content.size > _LARGEST_COPIED
        array = np.load(content.readable, mmap_mode="r" if is_mapped else None, allow_pickle=False)
    return from_array(array, name)


def read_npz(content: Content, name: str, roles: Roles) -> Collection:
    with (
        _explaining_damage(name),
        content.open() as file,
        np.load(file, allow_pickle=False) as archive,
    ):
        unpacked = sum(member.file_size for member in archive.zip.infolist())
        require_memory_to_read(name, 2 * unpacked)
        if {"format", "shape", "data"} <= set(archive):
            from scipy import sparse

            return from_array(sparse.load_npz(content.readable), name)
        arrays = {key: array for key, array in archive.items() if isinstance(array, np.ndarray)}
        if FEATURE_FILE_MARK in arrays:
            return from_feature_file(arrays, name, content.source.path)
    features = _as_matrix(arrays.pop(_features_key(arrays, name)), name)
    metadata = _metadata(arrays, features.shape[0], name)
    return Collection(
        name=name, features=features, metadata=metadata, id_column=find_column("ids", metadata)
    )


def from_array(array: Any, name: str) -> Collection:
    return Collection(name=name, features=_as_matrix(array, name))


@contextmanager
def _explaining_damage(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    # A damaged file fails in the zip, zlib, header or array layer, each in its own way.
    except Exception as error:
        if "Python objects" in str(error) or "Object arrays" in str(error):
            raise InputError(
                f"{name}: it holds pickled Python objects, which are unsafe to load. "
                "Save numbers as floats, and text with .astype(str)."
            ) from None
        raise damaged(name) from error


def _features_key(arrays: dict[str, Array], name: str) -> str:
    if not arrays:
        raise InputError(f"{name}: this zip file holds no NumPy arrays. Unpack it first.")
    matrices = [key for key, array in arrays.items() if array.ndim >= 2]
    if key := find_column("features", arrays) or (len(matrices) == 1 and matrices[0]):
        return key
    raise InputError(
        f"{name}: cannot tell which array holds the features (it has: {listing(arrays)})"
        ". Save them as a 2-D array called `features`."
    )


def _metadata(arrays: dict[str, Array], size: int, name: str) -> dict[str, Array]:
    metadata = {}
    for key, array in arrays.items():
        if array.shape in ((size,), (size, 1)):
            column = array.ravel()
            is_bytes = column.dtype.kind == "S"
            metadata[key] = (
                np.char.decode(column, "utf-8", "backslashreplace") if is_bytes else column
            )
        elif array.ndim == 1 and key.casefold() in ("id", "ids", "tags", *LABEL_NAMES):
            raise InputError(
                f"{name}: `{key}` has {len(array):,} entries for {size:,} items. Give one each."
            )
    return metadata


def _as_matrix(array: Any, name: str) -> Matrix:
    """An array with one row an item. A 1-D array is one column, and further axes are flattened."""
    matrix: Matrix
    if hasattr(array, "tocsr"):
        from scipy import sparse

        require_memory(
            64 * sum(array.shape), f"{name}, of shape {array.shape},", "Drop empty columns"
        )
        matrix = sparse.csr_array(array, copy=True)
        matrix.sum_duplicates()
    else:
        try:
            matrix = np.asarray(array, dtype=float if isinstance(array, list | tuple) else None)
        except (TypeError, ValueError):
            raise InputError(f"{name}: give rows of numbers, all of one length.") from None
        if matrix.ndim:
            matrix = np.ascontiguousarray(matrix).reshape(len(matrix), math.prod(matrix.shape[1:]))
    if matrix.ndim != 2 or matrix.dtype.kind not in _NUMERIC_KINDS:
        raise InputError(
            f"{name}: it holds {matrix.dtype} values of shape {matrix.shape}. "
            "Give a matrix of real numbers, one row an item."
        )
    return matrix
