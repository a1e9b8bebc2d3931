"""What a page may show of each item. Every name and picture on it passes through here."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from smisum.assembly.job import Job
from smisum.collection.collection import Collection, as_text
from smisum.compute.arrays import Indices, Mask
from smisum.compute.tiles import run_all
from smisum.reports.escaping import for_terminal

LARGE, SMALL = 440, 112
"""Pixels on a picture's longer side, which is twice what it takes on the page."""


@dataclass
class Tile:
    name: str
    label: str | None
    picture: str | None = None
    """A data URI."""
    is_tiny: bool = False


class Audience:
    def __init__(self, job: Job, picks: Indices) -> None:
        job.privacy.require_public(picks)
        self._collection, self._wanted = job.collection, list[tuple[Tile, Path, int]]()
        self.is_guarded = job.privacy.is_active
        """Look-alikes that were not barred may be among the rest, so then only picks are shown."""
        self.is_hidden: Mask = job.privacy.is_barred.copy()
        """These are not even counted or plotted."""
        self._excluded = job.sets.members["exclude"].inside
        self.is_hidden[self._excluded] = True
        self.is_hidden |= self._copy_excluded(job.collection)
        self._is_withheld = self.is_hidden.copy()
        self.is_hidden[picks] = False

    def picks(self, rows: Indices) -> list[Tile]:
        """A pick that copies an excluded picture is named, and not shown."""
        tiles = self._tiles(self._collection, rows, LARGE)
        for at in np.flatnonzero(self._is_withheld[rows]):
            tiles[at] = Tile(tiles[at].name, "not shown: it copies an excluded image")
        return tiles

    def others(self, rows: Indices, most: int) -> list[Tile]:
        shown = rows[~self._is_withheld[rows]][: 0 if self.is_guarded else most]
        return self._tiles(self._collection, shown, SMALL)

    def outsiders(self, items: Collection, most: int) -> list[Tile]:
        hidden_ids = set(self._collection.ids_of(self._excluded) or ())
        is_named = np.array([name in hidden_ids for name in items.ids or [""] * len(items)])
        shown = np.flatnonzero(~self._copy_excluded(items) & ~is_named)
        is_shown = not self.is_guarded and (items.pictures or items.ids)
        return self._tiles(items, shown[: most if is_shown else 0], SMALL)

    def develop(self) -> None:
        """Give every tile its picture, on all cores."""
        if self._wanted:
            from smisum.images.decoding import decoding

            with decoding():
                run_all(lambda wanted: _develop(*wanted), self._wanted)

    def _copy_excluded(self, items: Collection) -> Mask:
        own = self._collection.pictures
        if own is None or items.pictures is None or not len(self._excluded):
            return np.zeros(len(items), dtype=bool)
        return items.pictures.are_copies_of(own, self._excluded)

    def _tiles(self, items: Collection, rows: Indices, side: int) -> list[Tile]:
        names = items.ids_of(rows) or [f"row {row}" for row in rows]
        column = items.label_column or items.tags_column
        labels: Sequence[str | None] = [None] * len(rows)
        if column is not None:
            labels = [*map(for_terminal, as_text(items.metadata[column][rows]))]
        tiles = [Tile(for_terminal(name), label) for name, label in zip(names, labels, strict=True)]
        if (pictures := items.pictures) is not None and pictures.root is not None:
            paths = (pictures.root / pictures.names[row] for row in rows)
            self._wanted += [(tile, path, side) for tile, path in zip(tiles, paths, strict=True)]
        return tiles


def _develop(tile: Tile, path: Path, side: int) -> None:
    from smisum.images.decoding import UnreadableError, decode

    try:
        image = decode(path, side // 2 + side // 4).image
    except UnreadableError:  # It has gone since it was embedded. Its name still stands.
        return
    image.thumbnail((side, side))
    image.info.clear()  # Comments and the like stay behind.
    content = io.BytesIO()
    image.save(content, "JPEG", quality=82)
    tile.picture = f"data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}"
    tile.is_tiny = max(image.size) < SMALL
