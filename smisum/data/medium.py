"""The protocol of a medium: a kind of item, such as images, that smisum embeds itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from smisum.core.arrays import Array, Floats, Indexer, Indices, Mask
from smisum.core.tiles import Progress, no_progress
from smisum.data.folders import Files

if TYPE_CHECKING:
    from smisum.kernels.relations import Relation

_JPEG = (".jpg", ".jpeg", ".jpe", ".jfif", ".jp2")
_PHONE = (".heic", ".heif", ".hif", ".avif", ".webp")
IMAGE_SUFFIXES = {*_JPEG, *_PHONE, ".png", ".gif", ".bmp", ".tif", ".tiff", ".ppm", ".pgm"}
_CONTAINERS = (
    ".mp4",
    ".m4v",
    ".mov",
    ".mkv",
    ".webm",
    ".avi",
    ".wmv",
    ".flv",
    ".3gp",
    ".ogv",
    ".mxf",
)
_STREAMS = ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".h264", ".y4m"
# These are no videos, as their reader will say.
_SOUND_AND_LISTS = ".mp3", ".m4a", ".wav", ".flac", ".ogg", ".m3u", ".m3u8", ".mpd", ".ffconcat"
VIDEO_SUFFIXES = {*_CONTAINERS, *_STREAMS, *_SOUND_AND_LISTS}
MARKDOWN = ".md", ".markdown"
PROSE = *MARKDOWN, ".txt", ".text"

FLAWED, BLANK = 1, 2
"""An item's flaws, the worse the higher."""

FEATURE_FILE_MARK = "smisum_format"
"""The array that tells a feature file from any other .npz, and holds its format's version."""
PLOT_SOURCE, OWN_PLOT = "smisum compare", "it is a plot of smisum's own"
"""What such a plot gives as its source, and why it is no item."""

type WordCounts = Callable[[Indices], Floats]
"""How often each of VROUGE's words occurs in a set of items."""


@dataclass(frozen=True)
class Provenance:
    """What made some features. They can be compared only if their signatures are equal."""

    signature: str
    model: str | None = None

    def __str__(self) -> str:
        return f"{self.model or 'the built-in descriptor'} ({self.signature})"


@dataclass(frozen=True)
class EmbedOptions:
    """How to embed a medium's items."""

    model: str | None = None
    is_private: bool = False
    """Then no item may be passed over."""
    progress: Progress = no_progress
    fps: float | None = None


class Preview(NamedTuple):
    """A small picture of an item, for a page."""

    uri: str
    """A data URI."""
    side: int
    """Pixels on its longer side."""


class Medium(ABC):
    """The originals behind a collection's rows."""

    noun: ClassVar[str]
    """What a message calls one item."""
    flaw: ClassVar[str] = "blurred"
    """What a message calls a `FLAWED` item."""
    weight_column: ClassVar[str | None] = None
    """The default `item_weight`."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def copies(self, others: Medium | None = None) -> Relation | None:
        """The relation of being copies, on these items and then the others, if those can be any."""

    @abstractmethod
    def word_counter(self, seed: int) -> tuple[WordCounts, str | None]:
        """How to count VROUGE's words, and any note that says what they are."""

    @abstractmethod
    def export(self, rows_by_folder: Mapping[Path, Sequence[int]]) -> int:
        """Write these items out in full. Returns how many had to be renamed."""

    @property
    def files(self) -> Files | None:
        """The items' files, if each item is one."""
        return None

    @property
    def defaults(self) -> dict[str, Any]:
        """The values that a spec's keys have for these items, unless it sets them."""
        return {}

    @property
    def makes_ids(self) -> bool:
        """Whether smisum named the items, after their files or their places in them."""
        return True

    @property
    def can_export(self) -> bool:
        return self.files is not None and self.files.root is not None

    @property
    def loaded(self) -> Self:
        """The same items, for which `copies` and `word_counter` need read no more files."""
        return self

    def flaws(self) -> Array | None:
        """For each item: 0, `FLAWED` or `BLANK`. None if there is no telling."""
        return None

    def merits(self) -> Floats | None:
        """A score for each item, by which the best of several copies is the highest."""
        return None

    def previews(self, wanted: Sequence[tuple[int, int]]) -> list[Preview | None]:
        """For each row and longest side in pixels, a picture; None if there is none."""
        return [None] * len(wanted)

    def copies_of(self, originals: Medium, rows: Indexer = slice(None)) -> Mask:
        """For each item, whether it would show one of these rows of the originals."""
        from smisum.kernels.relations import matches

        is_copy, others = np.zeros(len(self), bool), None if originals is self else originals
        wanted = np.arange(len(originals))[rows] + (0 if others is None else len(self))
        if len(wanted) and (relation := self.copies(others)) is not None:
            is_copy[matches(relation, np.arange(len(self)), wanted)[0]] = True
        return is_copy
