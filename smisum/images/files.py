"""The files under a folder, and how to tell that one has changed."""

import os
from collections.abc import Iterator
from pathlib import Path

from smisum.errors import InputError

_JPEG = (".jpg", ".jpeg", ".jpe", ".jfif", ".jp2")
_PHONE = (".heic", ".heif", ".hif", ".avif", ".webp")
SUFFIXES = {*_JPEG, *_PHONE, ".png", ".gif", ".bmp", ".tif", ".tiff", ".ppm", ".pgm"}
RAW_SUFFIXES = {".cr2", ".cr3", ".nef", ".arw", ".dng", ".orf", ".raf", ".rw2", ".jxl", ".psd"}
"""Pictures that cannot be read. Cameras save them beside the JPEGs."""
MISSING = "missing"
# What macOS and Synology's servers put beside photos, in files with the photos' suffixes.
_COMPANIONS = ("._", "__MACOSX", "@eaDir")


def suffix_of(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def holds_images(path: Path) -> bool:
    return os.path.isdir(path) or suffix_of(path.name) in SUFFIXES


def list_files(root: Path, *, hidden: bool = False) -> list[str]:
    """Relative paths with forward slashes, in order. A linked folder is entered once."""
    seen = set()

    def walk(folder: str, prefix: str) -> Iterator[str]:
        if (real := os.path.realpath(folder)) in seen:
            return
        seen.add(real)
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: (entry.is_symlink(), entry.name))
        for entry in entries:
            if entry.name.startswith(_COMPANIONS if hidden else (".", *_COMPANIONS)):
                continue
            if entry.is_dir():
                yield from walk(entry.path, f"{prefix}{entry.name}/")
            elif entry.is_file() or not os.path.exists(entry.path):
                yield prefix + entry.name

    try:
        return sorted(walk(str(root), ""))
    except OSError as error:
        raise InputError(f"Cannot list {error.filename} ({error.strerror}).") from None


def identity(path: str | Path) -> object:
    """The same for every path that reaches one file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return os.path.abspath(path)
    # Some network drives give every file the number 0.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def stamp(path: str | Path) -> str:
    """It includes the time of the last change of any kind, which `cp -p` cannot carry over."""
    try:
        status = os.stat(path)
    except OSError:
        return MISSING
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
