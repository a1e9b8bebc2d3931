"""The columns of a table: what each is for, how its cells compare, and tags."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from smisum.core.arrays import Array, Indices, Matrix, as_indices
from smisum.core.errors import InputError, suggest
from smisum.core.settings import Settings

LABEL_NAMES = ("label", "class", "target", "labels")
GAPS = ("", "na", "n/a", "nan", "null", "#n/a", "<na>", "nat", "\\n")
"""What stands for a missing value, in lower case."""
MIXED_UNITS_RATIO = 100
"""Columns whose spreads differ by more than this are in different units."""
_TRAILING_ZEROS = re.compile(r"(?<=\d)\.0+$")
_MOST_DENSE_CELLS = 1 << 22
_QUOTED = "'[^']*'|\"[^\"]*\""
_WRITTEN_LIST = re.compile(rf"\[(?:(?:{_QUOTED})[,\s]*)*\]")


type Kind = Literal["embeddings", "records", "text"]
type Unit = Literal["sentence", "line", "paragraph", "file"]


class Columns(Settings, frozen=True):
    id: str | None = None
    features: list[str] | None = None
    """An empty list says that the tags are the features."""
    tags: str | None = None
    header: bool | None = None
    kind: Kind | None = None
    text: str | None = None
    ignore: list[str] | None = None
    sheet: str | None = None
    array: str | None = None

    def __post_init__(self) -> None:
        if self.text is not None and (self.features is not None or self.kind not in (None, "text")):
            raise ValueError("text is all the features, so remove features and kind")


@dataclass(frozen=True)
class Roles:
    """What the spec says of a table's columns: which are ids, tags, features or neither."""

    columns: Columns = field(default_factory=Columns)
    reserved: tuple[str, ...] = ()
    """Columns that the spec uses for something else."""
    as_typed: tuple[str, ...] = ()
    """More columns that a text table is to keep as text."""
    has_features: bool = True
    """False for a metadata file."""
    matrix: str | None = None
    """If the columns are the items again: the similarity, `precomputed` or `distances`."""
    encoding: str | None = None
    unit: Unit | None = None
    """What text is to be cut into."""
    usual_unit: Unit = "sentence"
    """What prose is cut into otherwise."""
    wants_text: bool = False
    """Then a folder's documents are read, and not its images."""
    is_query: bool = False
    is_streamed: bool = False
    """Whether the features of shards are to stay in their files."""

    @property
    def id(self) -> str:
        return self.columns.id or "id"

    @property
    def tags(self) -> str:
        return self.columns.tags or "tags"

    def never_features(self) -> set[str]:
        """The case-folded names of the columns that are never features."""
        names = ("id", self.id, self.tags, *LABEL_NAMES, *self.reserved)
        return {name.casefold() for name in (*names, *(self.columns.ignore or ()))}

    def text_columns(self, names: Iterable[str]) -> list[str]:
        """The columns to keep exactly as typed, so that `007` stays `007`."""
        if not self.has_features:
            return list(names)
        if self.columns.features is not None:
            wanted = {name.casefold() for name in self.columns.features}
            return [name for name in names if name.casefold() not in wanted]
        never = self.never_features() | {(self.columns.text or "").casefold()} - {""}
        return [name for name in names if name.casefold() in never]


def find_column(name: str, names: Iterable[str]) -> str | None:
    """The column of that name, in any letter case."""
    if name in names:
        return name
    return next((found for found in names if found.casefold() == name.casefold()), None)


def require_column(name: str, names: Iterable[str], place: str) -> str:
    if (found := find_column(name, names)) is None:
        raise InputError(f"{place}: there is no column {name!r}. {suggest(name, names)}")
    return found


def is_gap(value: object) -> bool:
    """Whether a Python object is a missing value."""
    return value is None or (isinstance(value, float) and value != value)


def as_text(column: Array) -> list[str]:
    return [*map(str, column.tolist() if column.dtype.kind != "f" else column)]


def comparable(cell: str) -> str:
    """The form in which 3.0 is 3, and True is true."""
    cell = cell.strip()
    return cell.lower() if cell.lower() in ("true", "false") else _TRAILING_ZEROS.sub("", cell)


def folded(text: str) -> str:
    """The form in which letter case, padding and the composition of accents do not count."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


def loosely(cell: str) -> str:
    """The form in which a value is the same however another program saved it: 007 is 7.0."""
    form = comparable(folded(cell))
    return (form.lstrip("0") or "0") if form.isdecimal() else form


class Tags:
    """A column of tags, which are names separated by semicolons."""

    def __init__(self, cells: Iterable[object]) -> None:
        self._by_item = [_split(cell) for cell in cells]

    @cached_property
    def rows_by_tag(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for row, tags in enumerate(self._by_item):
            for tag in tags:
                rows.setdefault(tag, []).append(row)
        return rows

    @cached_property
    def names(self) -> list[str]:
        return sorted(self.rows_by_tag)

    def rows_with(self, tag: str) -> Indices:
        return as_indices(self.rows_by_tag.get(tag, ()))

    def matrix(self, names: list[str]) -> Matrix:
        """Items × names, with 1 where the item has the tag. Sparse when it is large."""
        rows = [self.rows_with(name) for name in names]
        columns = np.repeat(np.arange(len(names)), [len(tagged) for tagged in rows])
        cells = np.concatenate([as_indices(), *rows]), columns
        shape = len(self._by_item), len(names)
        if shape[0] * shape[1] > _MOST_DENSE_CELLS:
            from scipy import sparse

            return sparse.csr_array((np.ones(len(columns)), cells), shape=shape)
        matrix = np.zeros(shape)
        matrix[cells] = 1
        return matrix


def _split(cell: object) -> set[str]:
    """A cell's tags. It may be a list of them already, or such a list as pandas writes it."""
    if isinstance(cell, list | tuple | set | np.ndarray):
        parts = [part for part in cell if part is not None]
    elif _WRITTEN_LIST.fullmatch(text := str(cell)):
        parts = [quoted[1:-1] for quoted in re.findall(_QUOTED, text)]
    else:
        parts = text.split(";")
    return {name for part in parts if (name := str(part).strip())}
