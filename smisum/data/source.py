"""Where data comes from, and its bytes, unpacked if they are compressed."""

import codecs
import glob
import io
import mmap
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import msgspec

from smisum.core.device import require_memory
from smisum.core.errors import InputError, damaged
from smisum.data.folders import as_id

STANDARD_INPUT = "-"
NAME = "{name}"
"""In a path, it stands for the name of each collection of a batch or a comparison."""
IN_MEMORY = "<in memory>"
"""Stands in a result's spec for data that was passed from Python, and must be passed again."""
WITHHELD = "<withheld>"
"""Stands there for a list of paths that would name a private item."""
_FILE_NAME = re.compile(
    r"\S+\.(np[yz]|[ct]sv|parquet|jsonl?|arrow|h5|gz|jpe?g|png)|\S*/\S*\*\S*", re.I
)
_HEAD = 1024
_PIECE = 1 << 24
_COMPRESSIONS = {
    rb"\x1f\x8b": "gzip",
    rb"BZh\d1AY": "bz2",
    rb"\xfd7zXZ": "lzma",
    rb"\x28\xb5\x2f\xfd": "zstd",
}


class Source:
    """A file, a folder, a pattern or several of those; standard input; or a Python object."""

    def __init__(
        self, key: str, path: Path | None = None, data: Any = None, several: Sequence[Path] = ()
    ) -> None:
        self.key, self.path, self.data, self.several = key, path, data, tuple(several)
        self._text: str | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Source) and self._named == other._named and self.data is other.data

    def __hash__(self) -> int:
        return hash(self._named)

    def __repr__(self) -> str:
        return f"Source({self._named!r}, {id(self.data)})"

    @property
    def is_standard_input(self) -> bool:
        return not self._named and self.data is None

    @property
    def name(self) -> str:
        """What messages call it."""
        if not self._named:
            return "standard input" if self.is_standard_input else self.key
        # None of several is named, as it may be private.
        path, here = self.path or _common_folder(self.several), Path.cwd()
        name = str(path.relative_to(here) if path.is_relative_to(here) else path)
        return f"the {len(self.several):,} paths in {name}" if self.several else name

    @property
    def recorded(self) -> str:
        """What a result's spec calls it, or the first of its paths."""
        if self._named:
            return as_id(str(self._named[0]))
        return STANDARD_INPUT if self.is_standard_input else IN_MEMORY

    @property
    def plain(self) -> str | list[str]:
        """Its value in a result's spec."""
        return [as_id(str(path)) for path in self.several] or self.recorded

    @cached_property
    def paths(self) -> list[Path]:
        """The files and folders that it names, with patterns expanded, in natural order."""
        found = (match for path in self._named for match in _matches(path))
        once = {os.path.normpath(path): path for path in found}
        return [once[name] for name in sorted(once, key=natural_key)]

    @property
    def is_one_file(self) -> bool:
        return self.paths == [self.path] and not os.path.isdir(self.paths[0])  # noqa: PTH112

    @property
    def _named(self) -> tuple[Path, ...]:
        return self.several if self.path is None else (self.path,)

    def how_to_choose(self, part: str) -> str:
        """The advice for a file with several sheets or arrays."""
        if self.key == "features":
            return f"Name one in columns.{part}, as in --set columns.{part}=NAME."
        return f"Save the {part} for {self.key} in a file of its own."

    @property
    def _advice(self) -> str:
        is_set = self.key.partition(".")[0] in ("query", "private", "given")
        is_phrase = is_set and self.path is not None and not self.path.suffix
        return f"Check the path{', or for words, write text=WORDS' * is_phrase}."

    def existing_path(self) -> Path:
        if self.path is None or not os.path.exists(self.path):  # noqa: PTH110  (never raises)
            raise InputError(f"{self.key}: there is no file or folder {self.name}. {self._advice}")
        return self.path

    def read_bytes(self) -> bytes:
        if self.path is None:
            return self._piped
        try:
            require_memory_to_read(self.name, 3 * self.path.stat().st_size)
            return self.path.read_bytes()
        except FileNotFoundError:
            raise InputError(f"{self.key}: there is no file {self.name}. {self._advice}") from None
        except OSError as error:
            raise InputError(
                f"{self.key}: cannot read {self.name} ({error.strerror}). Give a readable file."
            ) from None

    @cached_property
    def _piped(self) -> bytes:
        return sys.stdin.buffer.read()

    def read_text(self) -> str:
        if self._text is None:  # A pipe can be read only once.
            try:
                self._text = self.read_bytes().decode("utf-8-sig")
            except UnicodeDecodeError:
                raise InputError(
                    f"{self.name}: this is not UTF-8 text. Save it as UTF-8."
                ) from None
        return self._text

    def parse_json(self, text: str) -> Any:
        try:
            return msgspec.json.decode(text)
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"{self.name}: {error}. Mend the file, or save it again.") from None


def as_source(value: Any, key: str, folder: Path) -> Source:
    """A value as a source. Text is a path, relative to `folder`; anything else is the data.

    For a collection or its metadata, a list of paths names its shards.
    """
    if isinstance(value, Source):
        return value
    if key.endswith(("features", "metadata", "against")) and _lists_paths(value, folder):
        paths = [_placed(entry, folder) for entry in value]
        return Source(key, several=paths) if len(paths) > 1 else as_source(value[0], key, folder)
    if not isinstance(value, str | os.PathLike):
        return Source(key, data=value)
    return Source(key) if value == STANDARD_INPUT else Source(key, _placed(value, folder))


def natural_key(name: str) -> list[str | int]:
    """A key by which part-2 comes before part-10."""
    return [int(x) if at % 2 else x for at, x in enumerate(re.split("([0-9]{1,100})", name))]


def stamp_of(paths: Iterable[Path]) -> str:
    """Files' sizes and times, which change when they are written to."""
    statuses = (path.stat() for path in paths if os.path.isfile(path))  # noqa: PTH113
    return " ".join(f"{status.st_size}:{status.st_mtime_ns}" for status in statuses)


def _common_folder(paths: Sequence[Path]) -> Path:
    return next(
        (x for x in paths[0].parents if all(y.is_relative_to(x) for y in paths)), Path.cwd()
    )


def _placed(path: str | os.PathLike[str], folder: Path) -> Path:
    return folder / os.path.expanduser(path)  # noqa: PTH111  (never raises)


def _lists_paths(value: Any, folder: Path) -> bool:
    """Whether a list is of paths, some of which may be mistyped, and not of texts."""

    def is_path(entry: str | os.PathLike[str]) -> bool:
        is_named_so = not isinstance(entry, str) or _FILE_NAME.fullmatch(entry)
        return bool(is_named_so or (entry and os.path.exists(_placed(entry, folder))))  # noqa: PTH110

    if not (isinstance(value, list | tuple) and value):
        return False
    are_names = all(isinstance(entry, str | os.PathLike) for entry in value)
    return are_names and 2 * sum(map(is_path, value[:100])) >= len(value[:100])


def _matches(path: Path) -> list[Path]:
    """The paths that fit a pattern. One that exists, or that nothing fits, stands for itself."""
    if os.path.lexists(path) or not re.search(r"[*?\[]", str(path)):
        return [path]
    # The folders above may have brackets in their names.
    root = next(folder for folder in path.parents if os.path.lexists(folder))
    names = glob.glob(str(path.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
    return [root / name for name in names] or [path]


def require_memory_to_read(name: str, needed: float) -> None:
    require_memory(needed, f"Reading {name}", "Save it as .npy, which is read in place")


def not_decodable(name: str, encoding: str | None = None) -> InputError:
    return InputError(
        f"{name}: this is not {encoding or 'UTF-8'} text. Save it as UTF-8, or name its encoding, "
        "as in --encoding cp1252."
    )


@dataclass(frozen=True)
class Content:
    """A source's bytes, unpacked if they are compressed. A plain file stays on disk."""

    source: Source
    place: Path | bytes
    head: bytes

    @classmethod
    def of(cls, source: Source) -> Content:
        with suppress(OSError):  # Reading it whole, below, then says what is wrong.
            if source.path is not None and source.path.is_file():
                with source.path.open("rb") as file:
                    if _compression(head := file.read(_HEAD)) is None:
                        return cls(source, source.path, head)
        data = _unpacked(source.read_bytes(), source.name)
        return cls(source, data, data[:_HEAD])

    @property
    def size(self) -> int:
        return len(self.place) if isinstance(self.place, bytes) else self.place.stat().st_size

    @property
    def readable(self) -> str | BinaryIO:
        """A path or a stream for a library, which can do more with a path."""
        return io.BytesIO(self.place) if isinstance(self.place, bytes) else str(self.place)

    def open(self) -> BinaryIO:
        return io.BytesIO(self.place) if isinstance(self.place, bytes) else self.place.open("rb")

    @contextmanager
    def text(self) -> Iterator[TextIO]:
        with io.TextIOWrapper(self.open(), "utf-8-sig", newline="") as stream:
            yield stream

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read().removeprefix(codecs.BOM_UTF8)

    def mapped(self) -> bytes | mmap.mmap:
        """The bytes, without a copy. They must not be kept, as the file may be replaced."""
        if isinstance(self.place, bytes) or not self.size:
            return self.place if isinstance(self.place, bytes) else b""
        with self.open() as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def contains(self, wanted: bytes, stop: int | None = None, start: int = 0) -> bool:
        """Whether these bytes begin within a range. It reads a piece at a time."""
        stop = self.size if stop is None else stop
        with self.open() as file:
            for at in range(start, stop, _PIECE):
                file.seek(at)
                if wanted in file.read(min(_PIECE, stop - at) + len(wanted) - 1):
                    return True
        return False

    def offset_of_line(self, line: int) -> int:
        with self.text() as stream:
            before = "".join(islice(stream, line)).encode()
        return len(before) + len(codecs.BOM_UTF8) * self.head.startswith(codecs.BOM_UTF8)

    def replaced(self, data: bytes) -> Content:
        return Content(self.source, data, data[:_HEAD])

    def decoded(self, encoding: str | None) -> Content:
        """Text in this encoding, as UTF-8."""
        if encoding is None:
            return self
        try:
            return self.replaced(str(self.mapped(), encoding).encode())
        except UnicodeError:
            raise not_decodable(self.source.name, encoding) from None


def _compression(data: bytes) -> str | None:
    return next((module for magic, module in _COMPRESSIONS.items() if re.match(magic, data)), None)


def _unpacked(data: bytes, name: str) -> bytes:
    """The data unpacked, a piece at a time, since a small file can exceed the memory."""
    if (module := _compression(data)) is None:
        return data
    pieces: list[bytes] = []
    with import_module(f"compression.{module}").open(io.BytesIO(data)) as file:
        while not pieces or pieces[-1]:
            require_memory(
                4 * _PIECE * len(pieces), f"Unpacking {name}", "Unpack it, and save .npy"
            )
            try:
                pieces.append(file.read(_PIECE))
            except Exception as error:  # Each module has errors of its own.
                raise damaged(name) from error
    return b"".join(pieces)
