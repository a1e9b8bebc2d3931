"""The protocol of a medium: a kind of item, such as images, that smisum embeds itself."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple, Protocol, Self, TypeAlias

from smisum.core.arrays import Array, Floats, Indexer, Indices, Mask, Matrix
from smisum.core.tiles import Progress, no_progress
from smisum.data.folders import Files
from smisum.data.source import Source

WordCounts: TypeAlias = Callable[[Indices], Floats]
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


class Embedded(NamedTuple):
    """The items at a path, with their features."""

    items: "Medium"
    features: Matrix
    provenance: Provenance
    skipped: "Medium"
    """The items that could not be read."""
    failures: Mapping[str, str] = {}
    """Why each item that this run tried could not be read, by its id."""
    notes: tuple[str, ...] = ()
    """They name no item."""


class Preview(NamedTuple):
    """A small picture of an item, for a page."""

    uri: str
    """A data URI."""
    side: int
    """Pixels on its longer side."""


class Medium(Protocol):
    """The originals behind a collection's rows. List a new medium in `embedded.MEDIA`."""

    key: ClassVar[str]
    """The key that names their folder, in a spec and in a feature file."""
    noun: ClassVar[str]
    """What a message calls one item."""

    @property
    def files(self) -> Files: ...

    @classmethod
    def holds(cls, path: Path) -> bool:
        """Whether a file or folder is of this medium."""

    @classmethod
    def embed(cls, source: Source, options: EmbedOptions) -> Embedded:
        """List the items at a source's paths, in their order and each once, and embed them."""

    @classmethod
    def restored(cls, files: Files, saved: Mapping[str, Array]) -> Self:
        """The items in these files, with what a feature file kept of them, if anything."""

    @classmethod
    def joined(cls, files: Files, parts: Sequence[Self], rows: Indices) -> Self:
        """The items in these files, which are these rows of all the parts, end to end."""

    def saved(self) -> dict[str, Array]:
        """What a feature file keeps of the items beside their features: arrays with a row each."""

    @property
    def loaded(self) -> Self:
        """The same items, for which `copies_of` and `word_counter` need read no more files."""

    def count_replaced(self) -> int:
        """How many of the files now hold another item than the one that was embedded."""

    def copy_pairs(self) -> tuple[Indices, Indices]:
        """Pairs (i < j) of copies: enough that their connected components are the groups."""

    def matches_in(self, others: Self, among: Indexer = ...) -> tuple[Indices, Indices]:
        """Each row that is a copy of one of the others, and the row of one such other.

        `among` limits the others to some of their rows.
        """

    def copies_of(self, originals: Self, rows: Indexer = ...) -> Mask:
        """For each item, whether it is a copy of one of these rows of the originals."""

    def word_counter(self, seed: int) -> tuple[WordCounts, str]:
        """How to count VROUGE's words, and a note that says what they are."""

    def previews(self, wanted: Sequence[tuple[int, int]]) -> list[Preview | None]:
        """For each row and longest side in pixels, a preview; None if the file is gone."""

    def export(self, rows_by_folder: Mapping[Path, Sequence[int]]) -> int:
        """Write these items out in full. Returns how many had to be renamed."""
