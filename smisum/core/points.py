"""Feature rows in the engine's index space: the collection first, then outside items."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from smisum.core import arrays
from smisum.core.arrays import Array, Floats, Indexer, Indices, Matrix, Randomness
from smisum.core.device import require_memory
from smisum.core.errors import InputError
from smisum.core.tiles import map_rows, row_spans, run_all

Transform = Callable[[Matrix], Matrix]
"""From stored rows to the rows that are seen, which may have more columns."""


class MappedFile(NamedTuple):
    """Where a memory-mapped array lies, so that another process can map it too."""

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


@dataclass(frozen=True)
class Subset:
    """Some rows of the collection, as a smaller collection whose item t is `items[t]`."""

    items: Indices
    """The rows in ascending order, and then any items that are to be outside it."""
    weights: Floats
    """For each row, how many rows it stands for. Zero if it is there only as a candidate."""

    @classmethod
    def of(cls, rows: Indices) -> Subset:
        return cls(rows, np.ones(len(rows)))

    @property
    def size(self) -> int:
        return len(self.weights)

    @property
    def rows(self) -> Indices:
        return self.items[: self.size]

    def with_candidates(self, items: Indices) -> Subset:
        """The rows with these too, at weight 0, and with no outside items."""
        rows = np.union1d(self.rows, items)
        weights = np.zeros(len(rows))
        weights[np.searchsorted(rows, self.rows)] = self.weights
        return Subset(rows, weights)

    def with_outside(self, items: Indices) -> Subset:
        return Subset(np.append(self.items, np.setdiff1d(items, self.items)), self.weights)

    def positions(self, items: Indices) -> Indices:
        """The numbers that these items, which it must hold, have here."""
        return arrays.positions_in(self.items, items)


class Points:
    """Feature rows, which stay in their own type and place. Only a tile becomes float64."""

    def __init__(
        self, inside: Matrix, outside: Matrix | None = None, transform: Transform | None = None
    ) -> None:
        """Hold the rows. `transform`, such as a scaling, is applied to them as they are read."""
        self.size: int = inside.shape[0]
        seen = inside if transform is None else transform(inside[:1].astype(np.float64))
        self.width: int = seen.shape[1]
        self.extent: int = self.size + (0 if outside is None else outside.shape[0])
        self.is_sparse = arrays.is_sparse(seen)
        self.row_length = arrays.row_length(inside) if self.is_sparse else self.width + 1
        if outside is not None and arrays.is_sparse(inside):
            inside, outside = arrays.stack([inside, outside]), None
        self.matrix: Matrix = inside
        self._outside = None if outside is None else arrays.dense(outside)
        self._transform = transform
        self._sources: Indices | None = None

    def __getitem__(self, items: Indexer) -> Matrix:
        """The rows of `items` in float64. Do not write to them: they may be the user's own."""
        rows = self._read(items if self._sources is None else self._sources[items])
        return rows if self._transform is None else self._transform(rows)

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the name of a mapped file, and otherwise only the rows in use."""
        if (file := mapped_file(self.matrix)) is not None:
            return self.__dict__ | {"matrix": file}
        if self._sources is None or arrays.is_streamed(self.matrix):
            return self.__dict__
        return self.__dict__ | {
            "matrix": self._read(self._sources),
            "_sources": None,
            "_outside": None,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if isinstance(self.matrix, MappedFile):
            self.matrix = self.matrix.open()

    @property
    def stored(self) -> Array | None:
        """The collection's rows in place, if BLAS can take them as they are."""
        is_plain = self._transform is None and self._sources is None
        is_plain &= isinstance(self.matrix, np.ndarray)
        return self.matrix if is_plain and self.matrix.dtype in (np.float32, np.float64) else None

    @property
    def stored_type(self) -> np.dtype[Any] | None:
        """The type of the collection's rows, if they are dense and seen as they are stored."""
        last = self.size - 1 if self._sources is None else self._sources[: self.size].max()
        is_plain = self._transform is None and not self.is_sparse and last < len(self.matrix)
        return self.matrix.dtype if is_plain else None

    def as_stored(self, items: Indexer) -> Array:
        """Rows of the collection in their `stored_type`. Do not write to them."""
        rows = arrays.take_rows(
            self.matrix, items if self._sources is None else self._sources[items]
        )
        return np.asarray(rows)

    def renumbered(self, items: Indices, size: int) -> Self:
        """The points whose item t is `items[t]`. The first `size` are their collection."""
        part = object.__new__(type(self))
        part.__dict__.update(self.__dict__, size=size, extent=len(items))
        part._sources = sources = items if self._sources is None else self._sources[items]
        if arrays.is_streamed(self.matrix) and size < len(self.matrix):
            part.matrix, part._sources = self.matrix.part(sources[:size]), None
            part._outside = self._read(sources[size:]) if len(items) > size else None
        return part

    def restricted(self, subset: Subset) -> Self:
        return self.renumbered(subset.items, subset.size)

    def _read(self, items: Indexer) -> Matrix:
        stored = self.matrix.shape[0]
        if (
            self._outside is None
            or (items.stop if isinstance(items, slice) else items.max(initial=0) + 1) <= stored
        ):
            return arrays.take_rows(self.matrix, items).astype(np.float64, copy=False)
        items = arrays.expand(items)
        rows = self.matrix[np.minimum(items, stored - 1)].astype(np.float64, copy=False)
        beyond = items >= stored
        rows[beyond] = self._outside[items[beyond] - stored]
        return rows

    def map(self, per_row: Callable[[Matrix], Array], items: Indices | None = None) -> Array:
        """Apply `per_row` to these items' rows, or to all, a tile at a time."""
        width = (
            4 * self.row_length
        )  # A float64 tile and its result should fit a float32 tile's cache.
        if items is None:
            return map_rows(lambda span: per_row(self[span]), self.extent, width)
        return map_rows(lambda span: per_row(self[items[span]]), len(items), width)

    def to_singles(self, transform: Callable[[slice], Matrix]) -> Matrix:
        """A float32 matrix whose rows are `transform(span)`, over the collection only."""
        if self.is_sparse:
            return transform(slice(0, self.size)).astype(np.float32)
        require_memory(
            8 * self.size * self.width,
            f"An exact search of {self.size:,} × {self.width:,} features",
            "Use optimizer: sampled",
        )
        singles = np.empty((self.size, self.width), dtype=np.float32)

        def fill(span: slice) -> None:
            singles[span] = transform(span)

        run_all(fill, row_spans(self.size, self.width))
        return singles


class Records(NamedTuple):
    """Records at one cell a column: a number or a category's code, or NaN for a gap."""

    cells: Points
    counts: list[int | None]
    """For each column, its number of values if it is a category."""


class Features(Protocol):
    """Features that a message can name, and a function can refuse."""

    @property
    def name(self) -> str: ...

    @property
    def column_names(self) -> list[str] | None: ...

    def require(self, accepts: Callable[[Array], Array], need: str) -> None: ...


class NamedFeatures(NamedTuple):
    """A matrix of features, with what a message calls it and its columns."""

    name: str
    matrix: Matrix
    column_names: list[str] | None

    def require(self, accepts: Callable[[Array], Array], need: str) -> None:
        """Refuse the first value that fails `accepts`, saying what is needed."""
        if (rejected := first_rejected(self.matrix, accepts)) is not None:
            row, column, value = rejected
            name = column if self.column_names is None else repr(self.column_names[column])
            shown = "NaN" if np.isnan(value) else f"{value:g}"
            raise InputError(f"{self.name}: row {row}, column {name} is {shown}, but {need}.")


def first_rejected(
    matrix: Matrix, accepts: Callable[[Array], Array]
) -> tuple[int, int, float] | None:
    """Row, column and value of the first entry that fails `accepts`, which must accept zero."""

    def offenders(span: slice) -> Array:
        if accepts(arrays.stored_entries(block := matrix[span])).all():
            return np.empty((0, 2), dtype=np.intp)
        rows, columns = arrays.map_entries(block, lambda values, _: ~accepts(values)).nonzero()
        return np.array([[span.start + rows[0], columns[0]]])

    found = map_rows(offenders, matrix.shape[0], arrays.row_length(matrix))
    if not len(found):
        return None
    row, column = found[0].tolist()
    return row, column, float(matrix[row, column])


def distinct_rows(points: Points, items: Indices) -> Indices:
    """These items, less those whose features repeat an earlier one's."""
    return items[np.sort(np.unique(row_keys(points, items), return_index=True)[1])]


def row_keys(
    points: Points, items: Indices | None, store: Callable[[Array], Array] = np.asarray
) -> Floats:
    """A hash of each row as `store` would keep it, the same for equal rows only."""
    direction = Randomness(0).normal(points.width)

    def keys(rows: Matrix) -> Array:
        # A matrix product may round equal rows differently, by where they stand in a tile.
        terms = arrays.map_entries(rows, lambda values, columns: store(values) * direction[columns])
        return np.asarray(terms.sum(axis=1))

    return points.map(keys, items)
