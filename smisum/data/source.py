"""Where data comes from, and its bytes, unpacked if they are compressed."""

import codecs
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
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
_HEAD = 1024
_PIECE = 1 << 24
_COMPRESSIONS = {rb"\x1f\x8b": "gzip", rb"BZh\d1AY": "bz2", rb"\xfd7zXZ": "lzma"}


class Source:
    """A file, standard input, or an object passed from Python."""

    def __init__(self, key: str, path: Path | None = None, data: Any = None) -> None:
        self.key, self.path, self.data = key, path, data
        self._text: str | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Source) and self.path == other.path and self.data is other.data

    def __hash__(self) -> int:
        return hash(self.path)

    def __repr__(self) -> str:
        return f"Source({self.path!r}, {id(self.data)})"

    @property
    def is_standard_input(self) -> bool:
        return self.path is None and self.data is None

    @property
    def name(self) -> str:
        """What messages call it."""
        if self.path is not None:
            here = Path.cwd()
            return str(self.path.relative_to(here) if self.path.is_relative_to(here) else self.path)
        return "standard input" if self.is_standard_input else self.key

    @property
    def recorded(self) -> str:
        """What a result's spec calls it."""
        if self.path is not None:
            return as_id(str(self.path))
        return STANDARD_INPUT if self.is_standard_input else IN_MEMORY

    def existing_path(self) -> Path:
        if self.path is None or not os.path.exists(self.path):  # noqa: PTH110  (never raises)
            raise InputError(f"{self.key}: there is no file or folder {self.name}. Check the path.")
        return self.path

    def stamp(self) -> str | None:
        """A file's size and time, which change when it is written to. None for anything else."""
        if self.path is None or not os.path.isfile(self.path):  # noqa: PTH113  (never raises)
            return None
        status = self.path.stat()
        return f"{status.st_size}:{status.st_mtime_ns}"

    def read_bytes(self) -> bytes:
        if self.path is None:
            return sys.stdin.buffer.read()
        try:
            require_memory_to_read(self.name, 3 * self.path.stat().st_size)
            return self.path.read_bytes()
        except FileNotFoundError:
            raise InputError(f"{self.key}: there is no file {self.name}. Check the path.") from None
        except OSError as error:
            raise InputError(
                f"{self.key}: cannot read {self.name} ({error.strerror}). Give a readable file."
            ) from None

    def read_text(self) -> str:
        if self._text is None:  # A pipe can be read only once.
            try:
                self._text = self.read_bytes().decode("utf-8-sig")
            except UnicodeDecodeError:
                raise not_utf8(self.name) from None
        return self._text

    def parse_json(self, text: str) -> Any:
        try:
            return msgspec.json.decode(text)
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"{self.name}: {error}. Mend the file, or save it again.") from None


def as_source(value: Any, key: str, folder: Path) -> Source:
    """A value as a source. Text is a path, relative to `folder`; anything else is the data."""
    if isinstance(value, Source):
        return value
    if not isinstance(value, str | os.PathLike):
        return Source(key, data=value)
    if value == STANDARD_INPUT:
        return Source(key)
    return Source(key, path=folder / os.path.expanduser(value))  # noqa: PTH111  (never raises)


def require_memory_to_read(name: str, needed: float) -> None:
    require_memory(needed, f"Reading {name}", "Save it as .npy, which is read in place")


def not_utf8(name: str) -> InputError:
    return InputError(f"{name}: this is not UTF-8 text. Save it as UTF-8.")


@dataclass(frozen=True)
class Content:
    """A source's bytes, unpacked if they are compressed. A plain file stays on disk."""

    source: Source
    place: Path | bytes
    head: bytes

    @classmethod
    def of(cls, source: Source) -> "Content":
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


def _compression(data: bytes) -> str | None:
    return next((module for magic, module in _COMPRESSIONS.items() if re.match(magic, data)), None)


def _unpacked(data: bytes, name: str) -> bytes:
    """The data unpacked, a piece at a time, since a small file can exceed the memory."""
    if (module := _compression(data)) is None:
        return data
    pieces: list[bytes] = []
    with import_module(module).open(io.BytesIO(data)) as file:
        while not pieces or pieces[-1]:
            require_memory(
                4 * _PIECE * len(pieces), f"Unpacking {name}", "Unpack it, and save .npy"
            )
            try:
                pieces.append(file.read(_PIECE))
            except Exception as error:  # Each module has errors of its own.
                raise damaged(name) from error
    return b"".join(pieces)
