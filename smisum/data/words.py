"""Texts as features: the TF-IDF weights of their words."""

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc
from scipy import sparse

from smisum.core.arrays import Floats, Matrix
from smisum.data.arrow import Column, as_numpy, as_strings

# In scripts without spaces between words, each character counts as one.
_UNSPACED = r"([\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{So}])"
_BETWEEN_WORDS = r"[^\pL\pN\pM\p{So}]+"


class Vocabulary:
    """The words of a collection's texts, and how rare each is."""

    def __init__(self, words: Column, weights: Floats) -> None:
        self._words, self._weights = words, weights

    @classmethod
    def learn(cls, texts: Column) -> tuple["Vocabulary", Matrix]:
        """The vocabulary of these texts, and their features."""
        tokens = _tokens(texts)
        words = pc.unique(pc.list_flatten(tokens))
        counts = _counts(tokens, words := words.filter(pc.cast(pc.binary_length(words), "bool")))
        holders = np.bincount(counts.indices, minlength=len(words))
        vocabulary = cls(words, 1 + np.log((1 + len(texts)) / (1 + holders)))
        return vocabulary, vocabulary._weighted(counts)

    @property
    def words(self) -> list[str]:
        return list(self._words.to_pylist())

    def features(self, texts: Column) -> Matrix:
        """Other texts' features, without the words that are not known."""
        return self._weighted(_counts(_tokens(texts), self._words))

    def _weighted(self, counts: Matrix) -> Matrix:
        counts.data = (1 + np.log(counts.data)) * self._weights[counts.indices]
        return counts


def _tokens(texts: Column) -> Column:
    texts = pc.utf8_lower(
        pc.utf8_normalize(as_strings(texts).cast(pa.large_string()).combine_chunks(), "NFKC")
    )
    spaced = pc.replace_substring_regex(texts, _UNSPACED, r" \1 ")
    return pc.ascii_split_whitespace(pc.replace_substring_regex(spaced, _BETWEEN_WORDS, " "))


def _counts(tokens: Column, words: Column) -> Matrix:
    columns = pc.index_in(pc.list_flatten(tokens), words)
    rows = pc.list_parent_indices(tokens).filter(columns.is_valid())
    cells = as_numpy(rows).astype(int), as_numpy(columns.drop_null()).astype(int)
    return sparse.csr_array((np.ones(len(rows)), cells), shape=(len(tokens), len(words)))
