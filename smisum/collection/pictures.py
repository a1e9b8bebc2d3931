"""The image files behind a collection's items."""

import os
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from smisum.compute.arrays import Array, Mask, Rows
from smisum.errors import InputError
from smisum.images.copies import are_copies
from smisum.images.files import MISSING, identity, list_files, stamp

if TYPE_CHECKING:
    from smisum.images.embedding import Embedded

# In levels of 255. A thumbnail varies a little with the size that its embedder decoded at.
_UNCHANGED = 3


@dataclass(frozen=True)
class Pictures:
    root: Path | None
    """None if the files are no longer at hand."""
    names: list[str]
    """Relative to the root. Unlike ids, they keep bytes that are not UTF-8."""
    stored_thumbnails: Array | None = None
    stamps: list[str] | None = None
    """Those of the files, if the thumbnails are from an earlier run."""
    stored_unmanaged: Array | None = None

    def __post_init__(self) -> None:
        for name in self.names:
            if os.path.isabs(name) or ".." in name.replace("\\", "/").split("/"):
                raise InputError(f"images: the id {name!r} is not a path inside the folder.")

    @property
    def thumbnails(self) -> Array:
        return (
            self._embedded.thumbnails if self.stored_thumbnails is None else self.stored_thumbnails
        )

    @property
    def unmanaged(self) -> Array | None:
        """The thumbnails without their colour profiles, if any has one."""
        return self._embedded.unmanaged if self.stored_thumbnails is None else self.stored_unmanaged

    def are_copies_of(self, originals: "Pictures", rows: Rows = slice(None)) -> Mask:
        """Saving a picture again may apply its colour profile, or lose it."""
        found = are_copies(self.thumbnails, originals.thumbnails[rows])
        if self.unmanaged is not None or originals.unmanaged is not None:
            ours, theirs = map(_without_profiles, (self, originals))
            found |= are_copies(ours, theirs[rows])
        return found

    def replaced_files(self) -> list[str]:
        """Those that now hold another picture than the one that was embedded."""
        if self.root is None or self.stamps is None:
            return []
        touched = {
            name: row
            for row, name in enumerate(self.names)
            if stamp(f"{self.root}/{name}") not in (self.stamps[row], MISSING)
        }
        if not touched:
            return []
        now = self._read([*touched])
        old, new = _without_profiles(self), _without_profiles(now)
        pairs = zip(now.names, new.astype(float), strict=True)
        return [x for x, pixels in pairs if abs(pixels - old[touched[x]]).mean() > _UNCHANGED]

    def rows_under(self, path: Path) -> list[int]:
        """The images that are this file or are in this folder, by any link that leads to them."""
        if self.root is None:
            return [row for row in [self.row_of(str(path))] if row is not None]
        names = list_files(path, hidden=True) if path.is_dir() else [""]
        return self.rows_of_files(os.path.join(path, name) if name else path for name in names)

    def row_by_link(self, name: str) -> int | None:
        """By a path that reaches an image under another name than its id."""
        places = [] if self.root is None else [self.root / name, Path(name)]
        return next((row for place in places for row in self.rows_of_files([place])), None)

    def rows_of_files(self, paths: Iterable[str | Path]) -> list[int]:
        by_identity = self._rows_by_identity
        return sorted({row for path in paths for row in by_identity.get(identity(path), ())})

    @property
    def paths(self) -> list[str]:
        return [] if self.root is None else [f"{self.root}/{name}" for name in self.names]

    def usable_path(self, row: int) -> str:
        """From the current folder, and in a form that no command takes for a flag."""
        path = os.path.join(self._shown_root, self.names[row])
        return f"./{path}" if path.startswith("-") else path

    def row_of(self, name: str) -> int | None:
        """By a path from the root or from the current folder, with accents composed either way."""
        places = [name]
        if self.root is not None:
            folder, file = os.path.split(name)
            real = os.path.join(os.path.realpath(folder), file)
            places.append(os.path.relpath(name, self.root))
            places.append(os.path.relpath(real, os.path.realpath(self.root)))
        rows = (self._rows.get(_canonical(place)) for place in places)
        return next((row for row in rows if row is not None), None)

    @cached_property
    def _embedded(self) -> "Embedded":
        embedded = self._read(self.names)
        if failures := embedded.failures:
            raise InputError(
                f"images: {len(failures):,} cannot be read, such as {min(failures)} "
                f"({failures[min(failures)]}). The ids must be paths inside {self.root}."
            )
        return embedded

    def _read(self, names: list[str]) -> "Embedded":
        from smisum.images.embedders import BuiltIn
        from smisum.images.embedding import embed_files

        assert self.root is not None
        # These may be only some of the folder's files, so they have a cache of their own.
        return embed_files(self.root, names, BuiltIn(), lambda *_: None, self.root / "*")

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


def _without_profiles(images: "Pictures | Embedded") -> Array:
    return images.thumbnails if images.unmanaged is None else images.unmanaged


def as_id(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")


def _canonical(name: str) -> str:
    return unicodedata.normalize("NFC", os.path.normpath(name))
