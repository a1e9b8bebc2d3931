"""ROUGE-1 and ROUGE-2 (Lin, 2004)."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from statistics import fmean

import pyarrow as pa
import snowballstemmer

from smisum.data.text.words import spelled_out

_SHORTEST_STEMMED = 4


def rouge(summary: str, references: Sequence[str]) -> tuple[float, float]:
    """The F-scores of shared stems and of shared pairs of them, each a mean over the references."""
    own, theirs = _ngrams(summary), [*map(_ngrams, references)]
    first, second = (fmean(_f_score(own[n], each[n]) for each in theirs) for n in (0, 1))
    return first, second


def _f_score(ours: Counter[object], theirs: Counter[object]) -> float:
    return 2 * (ours & theirs).total() / max(1, ours.total() + theirs.total())


@lru_cache(maxsize=4096)
def _ngrams(text: str) -> tuple[Counter[object], Counter[object]]:
    stems = [*map(_stem, spelled_out(pa.chunked_array([[text]]))[0].as_py().split())]
    return Counter[object](stems), Counter[object](pairwise(stems))


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str:
    is_stemmed = len(word) >= _SHORTEST_STEMMED and word.isascii()
    return str(snowballstemmer.stemmer("porter").stemWord(word)) if is_stemmed else word
