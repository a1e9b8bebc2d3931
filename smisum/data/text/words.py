"""The words of texts and their pairs: as TF-IDF features, and as n-grams to cover."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc
from scipy import sparse

from smisum.core.arrays import Array, Floats, Indices, Mask, Matrix, scale_rows
from smisum.core.points import Points
from smisum.core.tiles import run_all, spans
from smisum.data.arrow import Column, as_numpy, as_strings
from smisum.functions.ground import Ngrams

# In scripts without spaces between words, each character counts as one.
_UNSPACED = r"([\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{So}])"
_BETWEEN_WORDS = r"[^\pL\pN\pM\p{So}]+"
_TEXTS_AT_ONCE = 20_000
_STEM = 5
_STYLE = {
    "has a capital first": r"^\W*\p{Lu}",
    "has a digit": r"\pN",
    "has a full stop last": r"[.。]\W*$",
    "has a comma": ",",
    "has an exclamation mark": "!",
    "has a question mark": r"\?",
    "has a bracket or quote": r'[("]',
}


def spelled_out(texts: Column) -> Column:
    """The texts' words in lower case, with a space between each two."""
    texts = as_strings(texts).cast(pa.large_string()).fill_null("")

    def part(span: slice) -> Column:
        some = texts[span].combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts[span]
        between = "[^a-z0-9]+"  # Unicode's classes take milliseconds to compile.
        if pc.all(pc.string_is_ascii(some)).as_py() is False:
            between = _BETWEEN_WORDS
            some = pc.utf8_normalize(pc.utf8_upper(pc.utf8_normalize(some, "NFKC")), "NFKC")
            some = pc.replace_substring_regex(some, r"\p{Cf}", "")
            some = pc.replace_substring(pc.replace_substring(some, "ẞ", "SS"), "İ", "I")
            some = pc.replace_substring_regex(some, _UNSPACED, r" \1 ")
        spaced = pc.replace_substring_regex(pc.utf8_lower(some), between, " ")
        return pc.ascii_trim_whitespace(spaced)

    return pa.concat_arrays(run_all(part, spans(len(texts), _TEXTS_AT_ONCE)))


class _Terms(NamedTuple):
    """Every word of some texts in turn, and then some pairs of words, as numbers."""

    rows: Indices
    codes: Array
    """A word's position among all words; for a pair, a number above those."""

    @classmethod
    def of(cls, tokens: Column, words: Column, is_paired: Mask) -> _Terms:
        """The known words, and each two in a row that are both to be paired."""
        codes = as_numpy(pc.index_in(pc.list_flatten(tokens), words).fill_null(-1)).astype(np.int64)
        rows = as_numpy(pc.list_parent_indices(tokens)).astype(np.int32)
        may_pair = np.append(is_paired, False)[codes]
        at = np.flatnonzero(may_pair[:-1] & may_pair[1:] & (rows[:-1] == rows[1:]))
        pairs = (codes[at] + 1) * len(words) + codes[at + 1]
        return cls(np.append(rows[codes >= 0], rows[at]), np.append(codes[codes >= 0], pairs))

    def counts(self, size: int, words: int, pairs: Array) -> Matrix:
        """Texts × the words and then these pairs, which are in ascending order."""
        columns, is_pair = self.codes.astype(np.int32), self.codes >= words
        places = pairs.searchsorted(own := self.codes[is_pair])
        columns[is_pair] = np.where(np.append(pairs, -1)[places] == own, words + places, -1)
        cells = self.rows[columns >= 0], columns[columns >= 0]
        return sparse.csr_array((np.ones(len(cells[0]), "f4"), cells), (size, words + len(pairs)))


class Vocabulary:
    """The words of a collection's texts, and some of their pairs."""

    def __init__(self, texts: Column, *, pairs_all: bool = False) -> None:
        """Learn from these texts. Unless all are, only scripts without spaces are paired."""
        tokens = _tokens(texts)
        words = pc.unique(pc.list_flatten(tokens))
        self.words = words.filter(pc.cast(pc.binary_length(words), "bool"))
        is_unspaced = pc.match_substring_regex(self.words, _UNSPACED).cast(pa.int8())
        self._is_paired = as_numpy(is_unspaced).astype(bool) | pairs_all
        terms = _Terms.of(tokens, self.words, self._is_paired)
        self.pairs = np.unique(terms.codes[terms.codes >= len(self.words)])
        self.own_counts = terms.counts(len(texts), len(self.words), self.pairs)
        self.holders = np.bincount(self.own_counts.indices, minlength=self.own_counts.shape[1])

    def counts(self, texts: Column) -> Matrix:
        """Other texts' counts, without what is not known."""
        terms = _Terms.of(_tokens(texts), self.words, self._is_paired)
        return terms.counts(len(texts), len(self.words), self.pairs)

    def tf_idf(self, counts: Matrix) -> Matrix:
        """The counts as weights, in place."""
        rarities = 1 + np.log((1 + self.own_counts.shape[0]) / (1 + self.holders))
        counts.data = ((1 + np.log(counts.data)) * rarities[counts.indices]).astype(np.float32)
        return counts

    def by_term(self, of_words: Array) -> tuple[Array, Array]:
        """For each word and pair, what its first and its last word have."""
        first, second = np.divmod(self.pairs, max(1, len(self.words)))
        return np.append(of_words, of_words[first - 1]), np.append(of_words, of_words[second])

    @property
    def names(self) -> list[str]:
        first, last = self.by_term(np.array(self.words.to_pylist(), object))
        return [*first[: len(self.words)], *(first + " " + last)[len(self.words) :]]


def ngrams(texts: Column, outside: Column | None) -> Ngrams:
    """Which words and pairs of words each text has, the outside ones last."""
    vocabulary = Vocabulary(texts, pairs_all=True)
    counts = vocabulary.own_counts, None if outside is None else vocabulary.counts(outside)
    lengths: Floats = np.maximum(*vocabulary.by_term(as_numpy(pc.utf8_length(vocabulary.words))))
    return Ngrams(Points(*(x if x is None else x.sign() for x in counts)), lengths)


def style_and_terms(texts: Column) -> Iterator[tuple[list[str], Matrix]]:
    """What `learn` knows of each text, by name: its style, its stems, and their pairs."""
    stems = pc.replace_substring_regex(spelled_out(texts), rf"(\S{{{_STEM}}})\S+", r"\1")
    vocabulary = Vocabulary(pa.chunked_array([stems]), pairs_all=True)
    size, names, counts = len(vocabulary.words), vocabulary.names, vocabulary.own_counts
    for noun, columns, length in ("word", slice(size), 1.0), ("pair", slice(size, None), 0.5):
        rows = counts[:, columns].sign()
        rows = scale_rows(rows, length / np.sqrt(np.diff(rows.indptr).clip(1)))
        yield [f"{noun} {name}" for name in names[columns]], rows
    lengths = np.log1p(counts[:, :size].sum(axis=1)) - 2
    marks = (
        pc.match_substring_regex(texts.fill_null(""), x).cast(pa.int8()) for x in _STYLE.values()
    )
    yield (
        ["length", "length squared", *_STYLE],
        0.2 * np.column_stack([lengths, lengths**2, *map(as_numpy, marks)]),
    )


def _tokens(texts: Column) -> Column:
    return pc.ascii_split_whitespace(spelled_out(texts))
