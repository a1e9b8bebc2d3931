"""Arrays: NumPy's, SciPy's sparse ones, safetensors, HDF5, `.fvecs`, and those from Python."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from smisum.core.arrays import Array, Matrix
from smisum.core.device import require_memory
from smisum.core.errors import InputError, damaged, joined_end_to_end, listing, needs_extra, suggest
from smisum.data.collection import Collection, Metadata
from smisum.data.columns import LABEL_NAMES, Roles, find_column
from smisum.data.medium import FEATURE_FILE_MARK
from smisum.data.source import Content, Source, require_memory_to_read

type Named = Collection | dict[str, Array]
"""What a file of named arrays holds: items, or the columns of a table."""

_NUMERIC_KINDS = "biuf"
# In bytes. A copy is safe from whatever happens to its file during the run.
_LARGEST_COPIED = 1 << 24
_SPARSE_KEYS = {
    "format",
    "shape",
    "data",
    "indices",
    "indptr",
    "row",
    "col",
    "coords",
    "offsets",
    "_is_array",
}
_VECS_TYPES = {".fvecs": "<f4", ".ivecs": "<i4", ".bvecs": "u1"}


def read_npy(content: Content, name: str, roles: Roles) -> Array:
    with _explaining_damage(name), content.open() as file:
        if isinstance(content.place, Path) and content.size > _LARGEST_COPIED:
            array = np.load(content.readable, mmap_mode="r", allow_pickle=False)
            file.seek(array.offset + array.nbytes)
        else:
            array = np.load(file, allow_pickle=False)
        if (rest := file.read(6)) == b"\x93NUMPY":
            raise joined_end_to_end(name)
    if rest.strip(b"\0\r\n"):
        raise InputError(f"{name}: it has more data than its header describes. Save it again.")
    return np.asarray(array)


def read_npz(content: Content, name: str, roles: Roles) -> Named:
    with (
        _explaining_damage(name),
        content.open() as file,
        np.load(file, allow_pickle=False) as archive,
    ):
        members = archive.zip.infolist()
        if min((member.header_offset for member in members), default=0):
            raise joined_end_to_end(name)
        require_memory_to_read(name, 2 * sum(member.file_size for member in members))
        is_sparse = {"format", "shape", "data"} <= set(archive)
        keys = [key for key in archive if not (is_sparse and key in _SPARSE_KEYS)]
        arrays: dict[str, Matrix] = {
            key: x for key in keys if isinstance(x := archive[key], np.ndarray)
        }
        if is_sparse:
            from scipy import sparse

            arrays["features"] = sparse.load_npz(content.readable)
        if FEATURE_FILE_MARK in arrays:
            from smisum.data.images.feature_files import from_feature_file

            return from_feature_file(arrays, name, content.source.path)
    if not arrays:
        raise InputError(f"{name}: this zip file holds no NumPy arrays. Unpack it first.")
    return _from_named_arrays(arrays, content.source, roles)


def read_safetensors(content: Content, name: str, roles: Roles) -> Named:
    import safetensors

    with _explaining_damage(name):
        tensors = dict(safetensors.deserialize(content.read()))  # type: ignore[no-untyped-call]
    return _from_named_arrays(
        {x: _tensor(tensors[x], name) for x in sorted(tensors)}, content.source, roles
    )


def read_hdf5(content: Content, name: str, roles: Roles) -> Named:
    try:
        import h5py
    except ImportError:
        raise needs_extra(f"{name}: HDF5", "h5py", "hdf5") from None

    if content.contains(content.head[:8], start=8):
        raise joined_end_to_end(name)
    with _explaining_damage(name), h5py.File(content.readable, "r") as file:
        file.visit((paths := list[str]()).append)
        if any("pandas_type" in file[path].attrs for path in paths):
            raise InputError(f"{name}: this is pandas' own layout of HDF5. Save it as Parquet.")
        found = {x: file[x] for x in paths if isinstance(file[x], h5py.Dataset) and file[x].shape}
        if any(dataset.external or dataset.is_virtual for dataset in found.values()):
            raise InputError(f"{name}: its data lies in other files. Name those as shards.")
        return _from_named_arrays(found, content.source, roles)


def read_vecs(content: Content, name: str, roles: Roles) -> Array:
    """Read `.fvecs` or its kin, in which each row follows its length."""
    kind = next(kind for suffix, kind in _VECS_TYPES.items() if suffix in name.lower()[-10:])
    require_memory_to_read(name, content.size)
    width = int.from_bytes(content.head[:4], "little")
    with _explaining_damage(name):
        rows = np.frombuffer(content.mapped(), [("width", "<i4"), ("values", kind, (width,))])
    if (rows["width"] != width).any():
        raise InputError(f"{name}: its vectors differ in length. Save those of one length.")
    return rows["values"].copy()


def from_array(array: Any, name: str) -> Collection:
    return Collection(name=name, features=_as_matrix(array, name))


def as_array(value: Any) -> Any:
    """A PyTorch tensor as NumPy or SciPy would hold it. Anything else stays as it is."""
    if not hasattr(value, "detach"):
        return value
    tensor = value.detach().cpu()
    if tensor.is_floating_point() and tensor.element_size() < 4:  # NumPy has no bfloat16.
        tensor = tensor.float()
    if "sparse" not in str(tensor.layout):
        return tensor.numpy()
    from scipy import sparse

    tensor = tensor.to_sparse_coo().coalesce()
    return sparse.coo_array((tensor.values().numpy(), tensor.indices().numpy()), tensor.shape)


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


def _tensor(saved: dict[str, Any], name: str) -> Array:
    kind, data = saved["dtype"], saved["data"]
    if kind == "BF16":  # It is the upper half of a float32.
        values = (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32)
    elif kind == "BOOL" or kind[1:].isdecimal():
        code = "?" if kind == "BOOL" else f"<{kind[0].lower()}{int(kind[1:]) // 8}"
        values = np.frombuffer(data, code)
    else:
        raise InputError(f"{name}: it holds {kind} values, which NumPy lacks. Save it in float16.")
    return values.reshape(saved["shape"])


def _from_named_arrays(arrays: Mapping[str, Any], source: Source, roles: Roles) -> Named:
    """One array as the features, and those with an entry for each item as metadata.

    With no matrix among them, they are the columns of a table.
    """
    are_columns = len({array.shape for array in arrays.values()}) == 1 < len(arrays)
    if (
        are_columns
        and {x.ndim for x in arrays.values()} == {1}
        and not (roles.columns.array or "features" in arrays)
    ):
        return {key: _column(array) for key, array in arrays.items()}
    name, key = source.name, _features_key(arrays, source, roles)
    features, metadata, left_out = arrays[key], {}, []
    size = features.shape[0]
    require_memory_to_read(name, getattr(features, "nbytes", 0))
    for other, array in arrays.items():
        if other == key:
            continue
        if array.shape in ((size,), (size, 1)):
            metadata[other] = _column(array)
        elif array.ndim == 1 and other.casefold() in ("id", "ids", "tags", *LABEL_NAMES):
            raise InputError(
                f"{name}: `{other}` has {len(array):,} entries for {size:,} items. Give one each."
            )
        elif array.ndim:
            left_out.append(other)
    return Collection(
        name=name,
        features=_as_matrix(features, name),
        metadata=Metadata(metadata),
        id_column=find_column("ids", metadata),
        notes=(f"Used the array {key}. Left out: {listing(left_out)}.",) if left_out else (),
    )


def _column(array: Any) -> Array:
    column: Array = array[()].ravel()
    if not len(column) or not isinstance(column[0], bytes):
        return column
    return np.char.decode(column.astype("S"), "utf-8", "backslashreplace")


def _features_key(arrays: Mapping[str, Any], source: Source, roles: Roles) -> str:
    name = source.name
    if (asked := roles.columns.array) is not None:
        if (key := find_column(asked, arrays)) is None or not arrays[key].ndim:
            raise InputError(f"{name}: there is no array {asked!r}. {suggest(asked, arrays)}")
        return key
    matrices = [key for key, array in arrays.items() if array.ndim >= 2]
    if (key := find_column("features", arrays)) or len(matrices) == 1:
        return key or matrices[0]
    raise InputError(
        f"{name}: cannot tell which array holds the features (it has: {listing(arrays)}). "
        + source.how_to_choose("array")
    )


def _as_matrix(array: Any, name: str) -> Matrix:
    """An array with one row an item. A 1-D array is one column, and further axes are flattened."""
    matrix: Matrix
    array = as_array(array)
    if isinstance(array, list | tuple) and array and hasattr(array[0], "detach"):
        array = [*map(as_array, array)]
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
        except TypeError, ValueError:
            raise InputError(f"{name}: give rows of numbers, all of one length.") from None
        if matrix.ndim:
            matrix = np.ascontiguousarray(matrix).reshape(len(matrix), math.prod(matrix.shape[1:]))
    if matrix.ndim != 2 or matrix.dtype.kind not in _NUMERIC_KINDS:
        raise InputError(
            f"{name}: it holds {matrix.dtype} values of shape {matrix.shape}. "
            "Give a matrix of real numbers, one row an item."
        )
    return matrix
