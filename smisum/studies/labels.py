"""How well picks stand for a collection's labels."""

from dataclasses import dataclass

import numpy as np

from smisum.core.arrays import Indices, Mask, without
from smisum.data.collection import Collection
from smisum.data.columns import as_text, find_column
from smisum.kernels.neighbours import nearest
from smisum.tasks.view import View


@dataclass(frozen=True)
class Labels:
    """Each item's class: its label, or else its subfolder."""

    names: list[str]
    class_of: Indices
    judged: Indices
    """The items that have one, and are not private."""

    @classmethod
    def of(cls, collection: Collection, is_private: Mask) -> Labels | None:
        """None if there are no classes: one label for all, or about one for each."""
        column = collection.label_column or (
            collection.medium and find_column("folder", collection.metadata)
        )
        if not column:
            return None
        cells = np.array(as_text(collection.metadata[column]))
        names, class_of = np.unique(cells, return_inverse=True)
        judged = np.flatnonzero(~is_private & (cells != ""))
        has_classes = 2 <= len(np.unique(class_of[judged])) <= len(judged) / 2
        return cls(names.tolist(), class_of, judged) if has_classes else None

    def scores(self, picks: Indices, view: View) -> dict[str, float]:
        """The picks of each class; and how often another item's nearest pick is of its own."""
        known, others = picks[np.isin(picks, self.judged)], without(self.judged, picks)
        classes, counts = np.unique(self.class_of[known], return_counts=True)
        scores: dict[str, float] = {
            f"labels.{self.names[x]}": n for x, n in zip(classes, counts.tolist(), strict=True)
        }
        if not len(known) or not len(others):
            return scores
        found = nearest(view.similarity.unpruned, others, known, 1)
        is_right = self.class_of[known[found.targets[:, 0]]] == self.class_of[others]
        return {"accuracy": float((is_right & (found.similarities[:, 0] > 0)).mean())} | scores
