"""The medium of images. Pillow and PyTorch are imported only for what is not cached."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from smisum.core.arrays import Array, Indexer, Indices, Mask, Randomness
from smisum.core.errors import InputError
from smisum.core.tiles import no_progress, run_all
from smisum.data.folders import Files, as_id, suffix_of
from smisum.data.medium import Embedded, EmbedOptions, Preview, WordCounts
from smisum.data.source import Source

if TYPE_CHECKING:
    from smisum.data.images.cache import EmbeddedFiles

_JPEG = (".jpg", ".jpeg", ".jpe", ".jfif", ".jp2")
_PHONE = (".heic", ".heif", ".hif", ".avif", ".webp")
SUFFIXES = {*_JPEG, *_PHONE, ".png", ".gif", ".bmp", ".tif", ".tiff", ".ppm", ".pgm"}
RAW_SUFFIXES = {".cr2", ".cr3", ".nef", ".arw", ".dng", ".orf", ".raf", ".rw2", ".jxl", ".psd"}
"""Pictures that cannot be read. Cameras save them beside the JPEGs."""
# In levels of 255. A thumbnail varies a little with the size that its embedder decoded at.
_UNCHANGED = 3


@dataclass(frozen=True)
class Images:
    """The pictures behind a collection's rows. `Medium` describes its methods."""

    key: ClassVar[str] = "images"
    noun: ClassVar[str] = "image"

    files: Files
    thumbnails: Array | None = None
    """Images × 32 × 32 × RGB bytes, from which copies are found and visual words are made."""
    unmanaged: Array | None = None
    """The same without their colour profiles, if any has one."""

    def __post_init__(self) -> None:
        self.files.require_inside(self.key)

    @classmethod
    def holds(cls, path: Path) -> bool:
        return os.path.isdir(path) or suffix_of(path.name) in SUFFIXES  # noqa: PTH112  (never raises)

    @classmethod
    def embed(cls, source: Source, options: EmbedOptions) -> Embedded:
        from smisum.data.images.cache import cache_places, embed_files
        from smisum.data.images.embedders import embedder_for
        from smisum.data.listing import Listing

        paths = [Source(source.key, x).existing_path() for x in source.paths]
        found = Listing.of(paths, source.key, hidden=options.is_private)
        raw = {name for name in found.places if suffix_of(name) in RAW_SUFFIXES}
        places = cache_places({name: x for name, x in found.places.items() if name not in raw})
        embedder = embedder_for(options.model)
        read = embed_files(found.root, places, embedder, options.progress)

        failures = {name: why for name, why in read.failures.items() if suffix_of(name) in SUFFIXES}
        unread = failures | dict.fromkeys(sorted(raw), "its format is not supported")
        notes = found.notes(sorted(raw | (read.failures.keys() - failures.keys())), cls.noun)
        if unread and (options.is_private or not read.names):
            name = min(unread)
            is_named = paths == [found.root / name]
            place = source.name if is_named else f"{as_id(name)} in {source.name}"
            raise InputError(
                f"{source.key}: cannot read {place}: {unread[name]}. Mend or remove it."
            )
        if not read.names:
            fix = "Check the path."
            raise InputError(
                f"{source.key}: there are no images in {source.name}. {' '.join([*notes, fix])}"
            )
        return Embedded(
            cls(Files(found.root, read.names), read.thumbnails, read.unmanaged),
            read.features,
            embedder.provenance,
            skipped=cls(Files(found.root, [*unread])),
            failures={as_id(name): why for name, why in failures.items()},
            notes=tuple(notes),
        )

    @classmethod
    def restored(cls, files: Files, saved: Mapping[str, Array]) -> Self:
        return cls(files, saved["thumbnails"] if saved else None, saved.get("unmanaged"))

    @classmethod
    def joined(cls, files: Files, parts: Sequence[Self], rows: Indices) -> Self:
        thumbnails = np.concatenate([part._pixels for part in parts])[rows]
        if all(part.unmanaged is None for part in parts):
            return cls(files, thumbnails)
        return cls(files, thumbnails, np.concatenate([*map(_without_profiles, parts)])[rows])

    def saved(self) -> dict[str, Array]:
        kept = {"thumbnails": self.thumbnails, "unmanaged": self.unmanaged}
        return {name: array for name, array in kept.items() if array is not None}

    @cached_property
    def loaded(self) -> Self:
        if self.thumbnails is not None:
            return self
        read = self._read(self.files.names)
        if failures := read.failures:
            raise InputError(
                f"images: {len(failures):,} cannot be read, such as {min(failures)} "
                f"({failures[min(failures)]}). The ids must be paths inside {self.files.root}."
            )
        return replace(self, thumbnails=read.thumbnails, unmanaged=read.unmanaged)

    def count_replaced(self) -> int:
        if not (row_of := {self.files.names[row]: row for row in self.files.touched_rows()}):
            return 0
        now = self._read([*row_of])
        old, new = _without_profiles(self), _without_profiles(now).astype(float)
        changes = (
            abs(x - old[row_of[name]]).mean() for name, x in zip(now.names, new, strict=True)
        )
        return sum(bool(change > _UNCHANGED) for change in changes)

    def copy_pairs(self) -> tuple[Indices, Indices]:
        rows, firsts = self.matches_in(self)
        return firsts[firsts < rows], rows[firsts < rows]

    def matches_in(self, others: Self, among: Indexer = slice(None)) -> tuple[Indices, Indices]:
        from smisum.data.images.thumbnails import first_originals

        ours, theirs = self.loaded, others.loaded
        found = first_originals(ours._pixels, theirs._pixels[among])
        # Saving a picture again may apply its colour profile, or lose it.
        if ours.unmanaged is not None or theirs.unmanaged is not None:
            plain = first_originals(_without_profiles(ours), _without_profiles(theirs)[among])
            found = np.minimum(found, plain)
        originals = np.arange(len(theirs._pixels))[among]
        rows = np.flatnonzero(found < len(originals))
        return rows, originals[found[rows]]

    def copies_of(self, originals: Self, rows: Indexer = slice(None)) -> Mask:
        return np.isin(np.arange(len(self.files.names)), self.matches_in(originals, rows)[0])

    def word_counter(self, seed: int) -> tuple[WordCounts, str]:
        from smisum.data.images.thumbnails import PatchWords

        words = PatchWords(self.loaded._pixels, Randomness(seed))
        return words.count_words, (
            f"VROUGE's words are a k-means codebook of the images' patches ({words.size} words, "
            f"seed {seed})."
        )

    def previews(self, wanted: Sequence[tuple[int, int]]) -> list[Preview | None]:
        from smisum.data.images.decoding import decoding, preview

        if (root := self.files.root) is None:
            return [None] * len(wanted)
        with decoding():
            return run_all(lambda each: preview(root / self.files.names[each[0]], each[1]), wanted)

    def export(self, rows_by_folder: Mapping[Path, Sequence[int]]) -> int:
        return self.files.copy_to(rows_by_folder)

    @property
    def _pixels(self) -> Array:
        assert self.thumbnails is not None
        return self.thumbnails

    def _read(self, names: list[str]) -> "EmbeddedFiles":
        from smisum.data.images.cache import embed_files
        from smisum.data.images.embedders import BuiltIn

        root = self.files.root
        assert root is not None
        # These may be only some of the folder's files, so they have a cache of their own.
        return embed_files(root, dict.fromkeys(names, root / "*"), BuiltIn(), no_progress)


def _without_profiles(images: "Images | EmbeddedFiles") -> Array:
    pixels = images.thumbnails if images.unmanaged is None else images.unmanaged
    assert pixels is not None
    return pixels
