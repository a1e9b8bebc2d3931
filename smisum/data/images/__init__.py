"""The medium of images. Pillow and PyTorch are imported only for what is not cached."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

from smisum.core.arrays import Array, Indexer, Mask, Randomness
from smisum.core.errors import InputError, counted, listing
from smisum.core.tiles import no_progress, run_all
from smisum.data.folders import Files, as_id, list_files, suffix_of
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
        from smisum.data.images.cache import embed_files
        from smisum.data.images.embedders import embedder_for

        path = source.existing_path()
        root = path if path.is_dir() else path.parent
        names = list_files(path, hidden=options.is_private) if path.is_dir() else [path.name]
        raw = [name for name in names if suffix_of(name) in RAW_SUFFIXES]
        others = [name for name in names if suffix_of(name) not in RAW_SUFFIXES]
        embedder = embedder_for(options.model)
        read = embed_files(root, others, embedder, options.progress, cache_place=path)

        failures = {name: why for name, why in read.failures.items() if suffix_of(name) in SUFFIXES}
        unread = failures | dict.fromkeys(raw, "its format is not supported")
        if unread and (options.is_private or not read.names):
            name = min(unread)
            place = f"{as_id(name)} in {source.name}" if path.is_dir() else source.name
            raise InputError(
                f"{source.key}: cannot read {place}: {unread[name]}. Mend or remove it."
            )
        if not read.names:
            raise InputError(
                f"{source.key}: there are no images in {source.name}. For feature files, name one, "
                "or use `smisum batch`."
            )
        notes = []
        if raw:
            count, kinds = counted(len(raw), "file"), listing(sorted({*map(suffix_of, raw)}))
            notes.append(f"Skipped {count} of a raw or unsupported kind ({kinds}).")
        if options.is_private and (passed := len(read.failures) - len(failures)):
            notes.append(f"Passed over {counted(passed, 'file')} that held no picture.")
        return Embedded(
            cls(Files(root, read.names), read.thumbnails, read.unmanaged),
            read.features,
            embedder.provenance,
            skipped=cls(Files(root, [*unread])),
            failures={as_id(name): why for name, why in failures.items()},
            notes=tuple(notes),
        )

    @classmethod
    def restored(cls, files: Files, saved: Mapping[str, Array]) -> Self:
        return cls(files, saved["thumbnails"] if saved else None, saved.get("unmanaged"))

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

    def copies_of(self, originals: Self, rows: Indexer = slice(None)) -> Mask:
        from smisum.data.images.thumbnails import are_copies

        ours, theirs = self.loaded, originals.loaded
        found = are_copies(ours._pixels, theirs._pixels[rows])
        # Saving a picture again may apply its colour profile, or lose it.
        if ours.unmanaged is not None or theirs.unmanaged is not None:
            found |= are_copies(_without_profiles(ours), _without_profiles(theirs)[rows])
        return found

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
        return embed_files(root, names, BuiltIn(), no_progress, root / "*")


def _without_profiles(images: "Images | EmbeddedFiles") -> Array:
    pixels = images.thumbnails if images.unmanaged is None else images.unmanaged
    assert pixels is not None
    return pixels
