"""Files as items: listing a folder, finding a file by any path, and telling that it changed."""

import os
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from smisum.core.errors import InputError
from smisum.core.files import copy_whole

MISSING = "missing"
# What macOS and Synology's servers put beside photos, in files with the photos' suffixes.
COMPANIONS = ("._", "__MACOSX", "@eaDir")


@dataclass(frozen=True)
class Files:
    """The files that a collection's items are, row for row."""

    root: Path | None
    """None if the files are no longer at hand."""
    names: list[str]
    """Relative to the root. Unlike ids, they keep bytes that are not UTF-8."""
    stamps: list[str] | None = None
    """Each one's `stamp` when it was embedded, if that was in an earlier run."""
    former_root: Path | None = None
    """Where a feature file says that they are, even if that is gone."""

    def require_inside(self, key: str) -> None:
        for name in self.names:
            if os.path.isabs(name) or ".." in name.replace("\\", "/").split("/"):
                raise InputError(f"{key}: the id {name!r} is not a path inside the folder.")

    def touched_rows(self) -> list[int]:
        """The files that have been written to since they were embedded."""
        pairs = zip(self.paths, self.stamps or (), strict=False)
        return [row for row, (path, then) in enumerate(pairs) if stamp(path) not in (then, MISSING)]

    def copy_to(self, rows_by_folder: Mapping[Path, Sequence[int]]) -> int:
        """Copy these files, keeping their subfolders. Returns how many had to be renamed."""
        assert self.root is not None
        copies = [
            (self.root / self.names[row], folder / self.names[row])
            for folder, rows in rows_by_folder.items()
            for row in rows
        ]
        if missing := [source for source, _ in copies if not source.is_file()]:
            raise InputError(f"--copy-to: there is no file {missing[0]}. Nothing was copied.")
        return sum(copy_whole(source, target) != target for source, target in copies)

    def rows_under(self, path: Path) -> list[int]:
        """The rows that are this file or are in this folder, by any link that leads to them."""
        if self.root is None:
            return [row for row in [self.row_of(str(path))] if row is not None]
        names = list_files(path, hidden=True) if path.is_dir() else [""]
        return self.rows_of_files(os.path.join(path, name) if name else path for name in names)

    def row_by_link(self, name: str) -> int | None:
        """The row that a path reaches under another name than its id."""
        places = [] if self.root is None else [self.root / name, Path(name)]
        return next((row for place in places for row in self.rows_of_files([place])), None)

    def rows_of_files(self, paths: Iterable[str | Path]) -> list[int]:
        by_identity = self._rows_by_identity
        return sorted({row for path in paths for row in by_identity.get(identity(path), ())})

    @property
    def paths(self) -> list[str]:
        return [] if self.root is None else [f"{self.root}/{name}" for name in self.names]

    def usable_path(self, row: int) -> str:
        """A row's path from the current folder, in a form that no command takes for a flag."""
        path = os.path.join(self._shown_root, self.names[row])
        return f"./{path}" if path.startswith("-") else path

    def row_of(self, name: str) -> int | None:
        """The row at a path from the root or the current folder, however accents are composed."""
        places = [name]
        if self.root is not None:
            folder, file = os.path.split(name)
            real = os.path.join(os.path.realpath(folder), file)
            places.append(relative_path(name, self.root))
            places.append(relative_path(real, os.path.realpath(self.root)))
        rows = (self._rows.get(_canonical(place)) for place in places)
        return next((row for row in rows if row is not None), None)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {_canonical(name): row for row, name in enumerate(self.names)}

    @cached_property
    def _rows_by_identity(self) -> dict[object, list[int]]:
        rows: dict[object, list[int]] = {}
        for row, path in enumerate(self.paths):
            rows.setdefault(identity(path), []).append(row)
        return rows

    @cached_property
    def _shown_root(self) -> str:
        if self.root is None or self.root == (here := Path.cwd()):
            return ""
        return str(self.root.relative_to(here) if self.root.is_relative_to(here) else self.root)


def suffix_of(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def list_files(root: Path, *, hidden: bool = False) -> list[str]:
    """The paths within a folder, with forward slashes, in order. A linked one is entered once."""
    return scan_folder(root, hidden=hidden)[0]


def scan_folder(root: Path, *, hidden: bool) -> tuple[list[str], list[str]]:
    """A folder's files, and the hidden files and folders that were left out."""
    seen, left_out = set(), []

    def walk(folder: str, prefix: str) -> Iterator[str]:
        if (real := os.path.realpath(folder)) in seen:
            return
        seen.add(real)
        with os.scandir(folder) as found:
            entries = sorted(found, key=lambda entry: (entry.is_symlink(), entry.name))
        for entry in entries:
            if entry.name.startswith(COMPANIONS):
                continue
            if entry.name.startswith(".") and not hidden:
                left_out.append(prefix + entry.name)
            elif entry.is_dir():
                yield from walk(entry.path, f"{prefix}{entry.name}/")
            elif entry.is_file() or not os.path.exists(entry.path):
                yield prefix + entry.name

    try:
        return sorted(walk(str(root), "")), left_out
    except OSError as error:
        raise InputError(f"Cannot list {error.filename} ({error.strerror}).") from None


def relative_path(path: str | Path, start: str | Path) -> str:
    """A path from a folder, with forward slashes. To another drive, it is absolute."""
    try:
        return os.path.relpath(path, start).replace(os.sep, "/")
    except ValueError:
        return os.path.abspath(path).replace(os.sep, "/")


def identity(path: str | Path) -> object:
    """A key that is the same for every path that reaches one file."""
    try:
        status = os.stat(path)
    except OSError, ValueError:
        return os.path.abspath(path)
    # Some network drives give every file the number 0.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def stamp(path: str | Path) -> str:
    """A file's size and times, with that of its last change of any kind, which `cp -p` resets."""
    try:
        status = os.stat(path)
    except OSError:
        return MISSING
    # On Windows st_ctime is the time of creation, which a file inherits from the one it replaces.
    change = status.st_ino if sys.platform == "win32" else status.st_ctime_ns
    return f"{status.st_size}:{status.st_mtime_ns}:{change}"


def as_id(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")


def _canonical(name: str) -> str:
    return unicodedata.normalize("NFC", os.path.normpath(name))
