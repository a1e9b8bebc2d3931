"""The formats of feature files, and telling which one a file has."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from smisum.core.arrays import dense
from smisum.core.errors import InputError
from smisum.data.array_files import from_array
from smisum.data.collection import Collection
from smisum.data.columns import Roles, is_gap
from smisum.data.folders import list_files
from smisum.data.medium import IMAGE_SUFFIXES, MARKDOWN, PROSE, VIDEO_SUFFIXES
from smisum.data.source import Content, Source, require_memory_to_read

if TYPE_CHECKING:
    from smisum.data.tables import Table


class Format(NamedTuple):
    """A kind of file, told by its content so that standard input is read like any other."""

    reader: str
    """`module:function`, imported on first use. It takes the content, its name and the roles."""
    beginning: bytes | None
    """A regular expression that the first bytes match. With none, the suffix decides."""
    suffixes: tuple[str, ...]
    is_text: bool = False
    """Then the suffix alone is enough. Other content under a binary format's suffix is refused."""
    is_read_in_parts: bool = False


_ZIP = rb"(?s)PK\x03\x04"
_FORMATS = (
    Format("array_files:read_vecs", None, (".fvecs", ".ivecs", ".bvecs"), is_read_in_parts=True),
    Format("array_files:read_npy", rb"\x93NUMPY", (".npy",), is_read_in_parts=True),
    Format("spreadsheets:read_spreadsheet", None, (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")),
    Format("spreadsheets:read_spreadsheet", _ZIP + rb".{26}(\[Content_T|_rels/|docProps/|xl/)", ()),
    Format("array_files:read_npz", _ZIP, (".npz",)),
    Format(
        "typed_tables:read_parquet", rb"(?s)PAR1.*\0", (".parquet", ".pq"), is_read_in_parts=True
    ),
    Format(
        "typed_tables:read_arrow",
        rb"(?s)ARROW1\0|\xff{4}...\0",
        (".arrow", ".arrows", ".feather", ".ipc"),
        is_read_in_parts=True,
    ),
    Format("array_files:read_safetensors", rb"(?s)....\0{4}\{", (".safetensors",)),
    Format(
        "array_files:read_hdf5", rb"\x89HDF\r\n", (".h5", ".hdf5", ".hdf"), is_read_in_parts=True
    ),
    Format(
        "typed_tables:read_json",
        rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"',
        (".jsonl", ".ndjson", ".json"),
        is_text=True,
    ),
    _PROSE := Format("documents:read_document", None, (*MARKDOWN, ".text"), is_text=True),
    Format("text_tables:read_table", rb"", (".csv", ".tsv", ".txt"), is_text=True),
)
"""The first that fits a file reads it."""
SUFFIXES = frozenset(x for kind in _FORMATS if kind is not _PROSE for x in kind.suffixes)
ARRAY_SUFFIXES = {x for kind in _FORMATS if "array_files" in kind.reader for x in kind.suffixes}
# Of pandas, Hugging Face's datasets, Polars and Arrow.
_MARKS_OF_TABLES = (
    "iloc",
    "with_format",
    "collect_schema",
    "__arrow_c_stream__",
    "__arrow_c_array__",
)

_JUDGED_FILES = 9
_AS_TEXT = "Save its text as .txt or .md"
_AS_TABLE, _AS_ARRAY, _UNPACK = "Save it as Parquet or CSV", "Save it as .npy", "Unpack it first"
_AS_TENSOR = "It is unsafe to load, so save it as .safetensors or .npy, or pass it from Python"
_UNREAD: tuple[tuple[str, bytes | None, str, str], ...] = (
    ("a PyTorch file", rb"\x80\x02\x8a\x0al\xfc|PK.{28}[^/]*/data\.pkl", ".pt .pth", _AS_TENSOR),
    ("a pickle", rb"\x80[\x02-\x05]", ".pkl .pickle .joblib", _AS_TENSOR),
    ("a MATLAB file", rb"MATLAB \d", ".mat", _AS_TABLE),
    ("an AnnData file", None, ".h5ad", "Save its X or an obsm matrix as .npy or .npz"),
    ("a FAISS index", rb"I[xwH][FPN]\w..\0\0", ".faiss", "Save its vectors as .npy"),
    ("a Matrix Market file", rb"%%MatrixMarket", ".mtx", "Save it with scipy.sparse.save_npz"),
    ("a LIBSVM file", rb"[-+]?[\d.]+( qid:\d+)?( \d+:[-\d.e]+){3}", ".libsvm .svm", _AS_ARRAY),
    ("an ARFF file", rb"(?i)(\s*%[^\n]*\n)*\s*@relation", ".arff", _AS_TABLE),
    ("a TFRecord file", None, ".tfrecord .tfrecords", _AS_TABLE),
    ("a NetCDF file", rb"CDF[\x01\x02\x05]", "", _AS_ARRAY),
    ("a SQLite database", rb"SQLite format 3\0", "", _AS_TABLE),
    ("a DuckDB database", rb".{8}DUCK.\0", "", _AS_TABLE),
    ("an ORC file", rb"ORC[\0-\x08\x0e-\x1f]", ".orc", _AS_TABLE),
    ("an Avro file", rb"Obj\x01", ".avro", _AS_TABLE),
    ("a Feather file of version 1", rb"FEA1\0", "", _AS_TABLE),
    ("an R file", rb"RD[XA]\d\n|X\n\0", ".rds .rda .rdata", _AS_TABLE),
    ("a Stata file", rb"<stata_dta>", ".dta", _AS_TABLE),
    ("an SPSS file", rb"\$FL[23]", ".sav", _AS_TABLE),
    ("a SAS file", None, ".sas7bdat .xpt", _AS_TABLE),
    ("a Numbers document", None, ".numbers", _AS_TABLE),
    ("a PDF document", rb"%PDF-", "", _AS_TEXT),
    ("a Word or PowerPoint document", None, ".doc .docx .pptx", _AS_TEXT),
    ("an HTML or XML document", rb"(?i)\s*<(\?xml|!doctype|html)", "", _AS_TABLE),
    ("a Git LFS pointer", rb"version https://git-lfs", "", "Fetch the file with `git lfs pull`"),
    ("compressed with LZ4", rb"\x04\x22\x4d\x18", "", _UNPACK),
    ("an archive", rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ]", "", _UNPACK),
)
"""Formats that are refused by name, with their first bytes, their suffixes and what to do."""


def medium_of(source: Source) -> str | None:
    """The reader of the medium that a source's paths are of, unless they are read as files."""
    if any(map(_is_video, source.paths)):
        return "video:read_video"
    if any(_may_hold_images(path) and not _holds_other_items(path) for path in source.paths):
        return "images:read_images"
    return None


def _may_hold_images(path: Path) -> bool:
    return os.path.isdir(path) or path.suffix.lower() in IMAGE_SUFFIXES  # noqa: PTH112  (never raises)


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and not os.path.isdir(path)  # noqa: PTH112  (never raises)


def documents_in(source: Source, roles: Roles = Roles()) -> list[Path]:
    """The files of prose among several, or in folders. None are, if feature files are meant."""
    if source.is_one_file or not roles.has_features:
        return []
    files = [x / name for x in source.paths for name in (list_files(x) if x.is_dir() else [""])]
    documents = [path for path in files if format_suffix(path.name) in PROSE]
    if roles.wants_text:
        return documents
    others = SUFFIXES - {".txt", ".json"} if documents and documents[1:] else SUFFIXES - {".txt"}
    if any(format_suffix(path.name) in others for path in files):
        return []
    plain = [path for path in documents if format_suffix(path.name) == ".txt"][:_JUDGED_FILES]
    contents = (Content.of(Source(source.key, path)).decoded(roles.encoding) for path in plain)
    verdicts = [_holds_prose(content, roles) for content in contents if content.size]
    return documents if 2 * sum(verdicts) > len(verdicts) or not verdicts else []


def read_file(source: Source, roles: Roles) -> Table | Collection:
    kind = _format_of(content := Content.of(source))
    if not kind.is_read_in_parts:
        require_memory_to_read(source.name, 3 * content.size)
    if kind.is_text:
        content = content.decoded(roles.encoding)
    if kind is _FORMATS[-1] and _holds_prose(content, roles):
        kind = _PROSE
    items = resolve_name(f"{__package__}.{kind.reader}")(content, source.name, roles)
    if isinstance(items, dict):
        from smisum.data.frames import from_columns

        return from_columns(items, source.name)
    return as_items(items, source.name, roles) if isinstance(items, np.ndarray) else items


def as_items(data: Any, name: str, roles: Roles) -> Table | Collection:
    """A Python object as a table, or as the items of an array."""
    if not (is_table(data) or roles.columns.kind in ("records", "text")):
        return from_array(data, name)
    from smisum.data.frames import from_matrix, from_python

    if is_table(data):
        return from_python(data, name, roles)
    return from_matrix(dense(from_array(data, name).features), name)


def is_table(data: Any) -> bool:
    """Whether a Python object has named columns or texts, and is no plain array."""
    if any(hasattr(data, mark) for mark in _MARKS_OF_TABLES) or isinstance(data, Mapping):
        return not hasattr(data, "tocsr")
    if isinstance(data, np.ndarray):
        return data.dtype.names is not None or (data.ndim == 1 and data.dtype.kind in "OUT")
    cells = (x for x in data if not is_gap(x)) if isinstance(data, Sequence) else iter(())
    return isinstance(next(cells, None), str | dict)


def format_suffix(name: str) -> str:
    """A file's suffix in lower case; for a compressed one, that before the last."""
    found = re.search(r"(?<=[^/])(\.\w+?)(\.(gz|bz2|xz|zst))?$", name.lower())
    return found[1] if found else ""


def _holds_prose(content: Content, roles: Roles) -> bool:
    """Whether a file that could be a text table is prose instead."""
    path, columns = content.source.path, roles.columns
    if not roles.has_features or format_suffix(str(path or "")) in (".csv", ".tsv"):
        return False
    if roles.unit is not None and (path is not None or columns.text is None):
        return True
    from smisum.data.layout import is_prose

    is_named = columns.text or columns.features or columns.header is not None or roles.matrix
    return not is_named and columns.kind in (None, "text") and is_prose(content)


def _holds_other_items(path: Path) -> bool:
    """Whether it is a folder with a feature file or a document, and without any image."""
    found = False
    for folder, _, names in os.walk(path):
        if any(_may_hold_images(Path(folder, name)) for name in names):
            return False
        found = found or not SUFFIXES.union(PROSE).isdisjoint(map(format_suffix, names))
    return found


def _format_of(content: Content) -> Format:
    name, suffix = content.source.name, format_suffix(str(content.source.path or ""))

    def begins_with(pattern: bytes | None) -> bool:
        return pattern is not None and re.match(pattern, content.head, re.DOTALL) is not None

    fitting = next(
        kind
        for kind in _FORMATS
        if begins_with(kind.beginning)
        or (suffix in kind.suffixes and (kind.is_text or kind.beginning is None))
    )
    if fitting.beginning is not None and (fitting.is_text or suffix not in fitting.suffixes):
        for what, beginning, suffixes, advice in _UNREAD:
            if suffix in suffixes.split() or begins_with(beginning):
                raise InputError(f"{name}: this is {what}. {advice}.")
    if fitting.is_text and any(suffix in x.suffixes for x in _FORMATS if not x.is_text):
        raise InputError(
            f"{name}: it is not what its suffix says, or it is cut short. Save it again."
        )
    return fitting
