"""VROUGE (Tschiatschek and others, 2014): the words that a summary shares with references."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from smisum.compute.arrays import Floats, Indices

WordCounts: TypeAlias = Callable[[Indices], Floats]
"""How often each word occurs in a set of items."""


class Vrouge(NamedTuple):
    recall: float
    precision: float


def vrouge(summary: Indices, references: Sequence[Indices], count_words: WordCounts) -> Vrouge:
    own = count_words(summary)
    theirs = np.array([count_words(reference) for reference in references])
    shared = float(np.minimum(own, theirs).sum())
    if shared == 0:
        return Vrouge(0.0, 0.0)
    return Vrouge(shared / float(theirs.sum()), shared / float(len(references) * own.sum()))
