"""Where data comes from."""

import os
import sys
from pathlib import Path
from typing import Any

import msgspec

from smisum.collection.pictures import as_id
from smisum.compute.memory import require_memory
from smisum.errors import InputError
from smisum.images.files import holds_images

STANDARD_INPUT = "-"
NAME = "{name}"
"""In a path, it stands for the name of each collection of a batch or a comparison."""
IN_MEMORY = "<in memory>"
"""Stands in a result's spec for data that was passed from Python, and must be passed again."""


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
    def may_be_table(self) -> bool:
        if self.path is not None:
            return self.path.suffix.lower() not in (".npy", ".npz") and not self.holds_images
        return self.data is None or hasattr(self.data, "keys")

    @property
    def holds_images(self) -> bool:
        return self.path is not None and holds_images(self.path)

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
        """It changes when the file is written to. None for anything but a file."""
        if self.path is None or not os.path.isfile(self.path):  # noqa: PTH113  (never raises)
            return None
        status = self.path.stat()
        return f"{status.st_size}:{status.st_mtime_ns}"

    def read_bytes(self) -> bytes:
        if self.path is None:
            return sys.stdin.buffer.read()
        try:
            way_out = "Save it as .npy, which is read in place"
            require_memory(3 * self.path.stat().st_size, f"Reading {self.name}", way_out)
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
    """Text is a path, relative to `folder`; anything else is the data itself."""
    if isinstance(value, Source):
        return value
    if not isinstance(value, str | os.PathLike):
        return Source(key, data=value)
    if value == STANDARD_INPUT:
        return Source(key)
    return Source(key, path=folder / os.path.expanduser(value))  # noqa: PTH111  (never raises)


def not_utf8(name: str) -> InputError:
    return InputError(f"{name}: this is not UTF-8 text. Save it as UTF-8.")
