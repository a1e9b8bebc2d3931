"""What a page may show of each item. Every name and picture on it passes through here."""

from dataclasses import dataclass
from itertools import repeat
from typing import TYPE_CHECKING

import numpy as np

from smisum.core.arrays import Indices, Mask
from smisum.data.collection import Collection
from smisum.data.medium import Medium, Preview
from smisum.reports.cells import excerpts, shortened
from smisum.reports.escaping import for_terminal
from smisum.tasks.job import Job

if TYPE_CHECKING:
    from smisum.data.text.passages import Passages

_CONTEXT, _LONGEST = 240, 3000
LARGE, MEDIUM, SMALL = 440, 240, 112
"""Pixels on a preview's longer side, which is twice what it takes on the page."""


@dataclass
class Figure:
    """An item on the page."""

    name: str
    label: str | None
    preview: Preview | None = None
    passage: tuple[str, str, str] | None = None
    """A pick's text, between what comes before it and after it."""

    @property
    def is_tiny(self) -> bool:
        return self.preview is not None and self.preview.side < SMALL


class Gallery:
    """A page's figures, without the items that are barred or excluded."""

    def __init__(self, job: Job, picks: Indices) -> None:
        job.privacy.require_public(picks)
        self._collection, self._wanted = job.collection, list[tuple[Medium, Figure, int, int]]()
        self.is_guarded = job.privacy.is_active
        """Look-alikes that were not barred may be among the rest, so then only picks are shown."""
        self.is_hidden: Mask = job.privacy.is_barred.copy()
        """These are not even counted or plotted."""
        self._excluded = job.inputs.members("exclude").inside
        self.is_hidden[self._excluded] = True
        self.is_hidden |= self._copy_excluded(job.collection)
        self._is_withheld = self.is_hidden.copy()
        self.is_hidden[picks] = False

    def picks(self, rows: Indices) -> list[Figure]:
        """The picks' figures. One that copies an excluded item is named, and not shown."""
        figures, noun = self.figures(self._collection, rows, LARGE), self._collection.noun
        if (passages := self._collection.passages) is not None:
            labels = self._collection.label_column
            for figure, row in zip(figures, rows.tolist(), strict=True):
                figure.passage = self._in_context(passages, row)
                figure.label = labels and for_terminal(
                    self._collection.metadata.texts(labels, [row])[0]
                )
        for at in np.flatnonzero(self._is_withheld[rows]):
            figures[at] = Figure(figures[at].name, f"not shown: it copies an excluded {noun}")
        return figures

    def others(self, rows: Indices, most: int) -> list[Figure]:
        shown = rows[~self._is_withheld[rows]][: 0 if self.is_guarded else most]
        return self.figures(self._collection, shown, SMALL)

    def outsiders(self, items: Collection, most: int) -> list[Figure]:
        hidden_ids = set(self._collection.ids_of(self._excluded) or ())
        is_named = np.array([name in hidden_ids for name in items.ids or [""] * len(items)])
        shown = np.flatnonzero(~self._copy_excluded(items) & ~is_named)
        is_shown = not self.is_guarded and items.ids
        return self.figures(items, shown[: most if is_shown else 0], SMALL)

    def load_previews(self) -> None:
        """Give every figure its preview: all of a medium's at once, so that they use every core."""
        for medium in {id(each[0]): each[0] for each in self._wanted}.values():
            wanted = [each[1:] for each in self._wanted if each[0] is medium]
            previews = medium.previews([(row, side) for _, row, side in wanted])
            for (figure, *_), preview in zip(wanted, previews, strict=True):
                figure.preview = preview

    def _in_context(self, passages: Passages, row: int) -> tuple[str, str, str]:
        def beside(other: int) -> str:
            documents = passages.documents
            if documents is None or self.is_guarded or not 0 <= other < len(passages):
                return ""
            is_shown = documents[other] == documents[row] and not self._is_withheld[other]
            return " ".join(passages.listed([other])[0].split()) if is_shown else ""

        before = shortened(beside(row - 1)[::-1], _CONTEXT)[::-1]
        own, after = (
            shortened(passages.listed([row])[0], _LONGEST),
            shortened(beside(row + 1), _CONTEXT),
        )
        return for_terminal(before), for_terminal(own), for_terminal(after)

    def _copy_excluded(self, items: Collection) -> Mask:
        own = self._collection.medium
        if own is None or items.medium is None or not len(self._excluded):
            return np.zeros(len(items), dtype=bool)
        return items.medium.copies_of(own, self._excluded)

    def figures(self, items: Collection, rows: Indices, side: int) -> list[Figure]:
        """Figures of rows that are known to be fit to show."""
        names = items.ids_of(rows) or [f"row {row}" for row in rows]
        column = items.label_column or items.tags_column
        shown = [
            None if column is None else items.metadata.texts(column, rows),
            excerpts(rows, items),
        ]
        labels = [for_terminal(": ".join(x)) for x in zip(*filter(None, shown), strict=True)]
        figures = [*map(Figure, map(for_terminal, names), labels or repeat(None), strict=False)]
        if (medium := items.medium) is not None:
            self._wanted += [(medium, x, row, side) for x, row in zip(figures, rows, strict=True)]
        return figures
