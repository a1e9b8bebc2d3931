"""The medium of images. Pillow and PyTorch are imported only for what is not cached."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from smisum.core.arrays import Array, Floats, Matrix, Randomness
from smisum.core.errors import InputError, counted
from smisum.core.tiles import no_progress, run_all
from smisum.data.collection import Collection, Metadata
from smisum.data.folders import Files, as_id, suffix_of
from smisum.data.images.facts import Pictures, fact_columns
from smisum.data.medium import (
    IMAGE_SUFFIXES,
    OWN_PLOT,
    EmbedOptions,
    Medium,
    Preview,
    Provenance,
    WordCounts,
)
from smisum.data.source import Source

if TYPE_CHECKING:
    from smisum.data.images.cache import EmbeddedFiles
    from smisum.kernels.relations import Relation

RAW_SUFFIXES = {".cr2", ".cr3", ".nef", ".arw", ".dng", ".orf", ".raf", ".rw2", ".jxl", ".psd"}
"""Pictures that cannot be read. Cameras save them beside the JPEGs."""
# In levels of 255. A thumbnail varies a little with the size that its embedder decoded at.
_UNCHANGED = 3
# An edit often loses the camera's date, and a watermark seems sharp. This is four times as sharp.
_UNDATED = 2.8


class Visual(Medium):
    """A medium whose items are pictures."""

    @property
    @abstractmethod
    def pictures(self) -> Pictures: ...

    def copies(self, others: Medium | None = None) -> Relation | None:
        from smisum.data.images.copies import picture_copies

        if others is None:
            return picture_copies(self.pictures)
        if not isinstance(others, Visual):
            return None
        return picture_copies(Pictures.joined([self.pictures, others.pictures]))

    def flaws(self) -> Array | None:
        from smisum.data.images.flaws import find_flaws

        thumbnails, _, facts = self.pictures
        return None if facts is None else find_flaws(thumbnails, facts)

    def merits(self) -> Floats | None:
        if (facts := self.pictures.facts) is None:
            return None
        # Of two that look as sharp, the larger file has lost less to compression.
        powers = {"sharpness": 2, "width": 1, "height": 1, "bytes": 0.5, "quantization": -0.5}
        merits = sum(x * np.log1p(facts[name].astype(float)) for name, x in powers.items())
        return np.asarray(merits - _UNDATED * np.isnat(facts["taken"]))

    def word_counter(self, seed: int) -> tuple[WordCounts, str]:
        from smisum.data.images.patches import PatchWords

        words = PatchWords(self.pictures.thumbnails, Randomness(seed))
        return words.count_words, (
            f"VROUGE's words are a k-means codebook of the {self.noun}s' patches ({words.size} "
            f"words, seed {seed})."
        )


@dataclass(frozen=True, eq=False)
class Images(Visual):
    """The image files behind a collection's rows."""

    noun: ClassVar[str] = "image"
    flaw: ClassVar[str] = "blurred or shrunk"

    image_files: Files
    known: Pictures | None = None
    """None until the files are read."""

    def __post_init__(self) -> None:
        self.image_files.require_inside("images")

    def __len__(self) -> int:
        return len(self.image_files.names)

    @property
    def files(self) -> Files:
        return self.image_files

    @property
    def pictures(self) -> Pictures:
        known = self.loaded.known
        assert known is not None
        return known

    @cached_property
    def loaded(self) -> Self:
        if self.known is not None:
            return self
        read = self._read(self.files.names)
        if failures := read.failures:
            raise InputError(
                f"images: {len(failures):,} cannot be read, such as {min(failures)} "
                f"({failures[min(failures)]}). The ids must be paths inside {self.files.root}."
            )
        return replace(self, known=read.pictures)

    def collection(self, name: str, features: Matrix, provenance: Provenance | None) -> Collection:
        ids = [*map(as_id, self.files.names)]
        folders = [each.rpartition("/")[0] or "." for each in ids]
        columns = {"ids": np.array(ids, dtype=object), "folder": np.array(folders, dtype=object)}
        if self.known is not None and self.known.facts is not None:
            columns |= fact_columns(self.known.facts)
        return Collection(
            name=name,
            features=features,
            metadata=Metadata(columns),
            id_column="ids",
            medium=self,
            provenance=provenance,
        )

    def merits(self) -> Floats | None:
        # Of equal files, "a.jpg" is kept before "a (1).jpg".
        merits = super().merits()
        return merits if merits is None else merits - 1e-9 * np.array([*map(len, self.files.names)])

    def count_replaced(self) -> int:
        """How many of the files now hold another picture than the one that was embedded."""
        if not (row_of := {self.files.names[row]: row for row in self.files.touched_rows()}):
            return 0
        now = self._read([*row_of])
        old, new = self.pictures.without_profiles, now.pictures.without_profiles.astype(float)
        changes = (
            abs(x - old[row_of[name]]).mean() for name, x in zip(now.names, new, strict=True)
        )
        return sum(bool(change > _UNCHANGED) for change in changes)

    def previews(self, wanted: Sequence[tuple[int, int]]) -> list[Preview | None]:
        from smisum.data.images.decoding import decoding, preview

        if (root := self.files.root) is None:
            return super().previews(wanted)
        with decoding():
            return run_all(lambda each: preview(root / self.files.names[each[0]], each[1]), wanted)

    def export(self, rows_by_folder: Mapping[Path, Sequence[int]]) -> int:
        return self.files.copy_to(rows_by_folder)

    def _read(self, names: list[str]) -> EmbeddedFiles:
        from smisum.data.images.cache import embed_files
        from smisum.data.images.embedders import BuiltIn

        root = self.files.root
        assert root is not None
        # These may be only some of the folder's files, so they have a cache of their own.
        return embed_files(root, dict.fromkeys(names, root / "*"), BuiltIn(), no_progress)


def unread_images(name: str, files: Files) -> Collection:
    return Images(files).collection(name, np.zeros((len(files.names), 0)), None)


def read_images(source: Source, options: EmbedOptions) -> Collection:
    """The images at a source's paths, in their order and each once."""
    from smisum.data.images.cache import cache_places, embed_files
    from smisum.data.images.embedders import embedder_for
    from smisum.data.listing import Listing

    paths = [Source(source.key, x).existing_path() for x in source.paths]
    found = Listing.of(paths, source.key, hidden=options.is_private)
    raw = {name for name in found.places if suffix_of(name) in RAW_SUFFIXES}
    places = cache_places({name: x for name, x in found.places.items() if name not in raw})
    embedder = embedder_for(options.model)
    read = embed_files(found.root, places, embedder, options.progress)
    tried = {name: why for name, why in read.failures.items() if why != OWN_PLOT}
    failures = {name: why for name, why in tried.items() if suffix_of(name) in IMAGE_SUFFIXES}
    unread = failures | dict.fromkeys(sorted(raw), "its format is not supported")
    notes = found.notes(sorted(raw | (tried.keys() - failures.keys())), Images.noun)
    if plots := len(read.failures) - len(tried):
        notes.append(f"Passed over {counted(plots, 'plot')} of `smisum compare`.")
    if unread and (options.is_private or not read.names):
        name = min(unread)
        is_named = paths == [found.root / name]
        place = source.name if is_named else f"{as_id(name)} in {source.name}"
        raise InputError(f"{source.key}: cannot read {place}: {unread[name]}. Mend or remove it.")
    if not read.names:
        fix = "Check the path."
        raise InputError(
            f"{source.key}: there are no images in {source.name}. {' '.join([*notes, fix])}"
        )
    images = Images(Files(found.root, read.names), read.pictures)
    return replace(
        images.collection(source.name, read.features, embedder.provenance),
        skipped=unread_images(source.name, Files(found.root, [*unread])),
        failures={as_id(name): why for name, why in failures.items()},
        notes=tuple(notes),
    )
