"""The texts behind a collection's rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from smisum.core.arrays import Array, Indexer, Indices, Mask, as_indices, dense
from smisum.data.arrow import Column, as_numpy, from_indices
from smisum.data.columns import Unit
from smisum.data.folders import Files
from smisum.data.medium import BLANK, FLAWED, Medium, WordCounts
from smisum.data.text.splitting import ENDING
from smisum.data.text.words import Vocabulary, ngrams, spelled_out
from smisum.functions.ground import Ngrams
from smisum.kernels.relations import Relation

# In bytes without spaces. A shorter passage can be part of another by chance.
_TELLING = 16
_NAME_LENGTH, _ACCENTS = 5, r"[\x{300}-\x{36F}]"
_FULL_SENTENCE = 8
_GAP = r"(?i)^[^\pL\pN\p{So}]*(n/?a|nan|null|none)?[^\pL\pN\p{So}]*$"
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_WINDOWS_AT_ONCE = 1 << 22


@dataclass(frozen=True, eq=False)
class Passages(Medium):
    """Texts: a table's cells, or the parts that documents were cut into."""

    noun: ClassVar[str] = "passage"
    flaw: ClassVar[str] = "fragmentary"

    texts: Column
    unit: Unit | None = None
    """What documents were cut into, if they were."""
    documents: Indices | None = None
    """Then the document that each is of."""
    whole_files: Files | None = None
    is_prose: bool = False
    column: str = "text"

    @classmethod
    def of(cls, texts: Sequence[str]) -> Passages:
        return cls(pa.chunked_array([texts], pa.large_string()))

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def files(self) -> Files | None:
        return self.whole_files

    @property
    def makes_ids(self) -> bool:
        return self.unit is not None

    @property
    def defaults(self) -> dict[str, Any]:
        return {"unit": self.unit, "order": "index"}

    def at(self, rows: Indexer) -> Passages:
        return Passages(
            self.texts[rows] if isinstance(rows, slice) else self.texts.take(from_indices(rows))
        )

    def listed(self, rows: Sequence[int] | Indices) -> list[str]:
        return [text or "" for text in self.at(as_indices(rows)).texts.to_pylist()]

    def word_counts(self) -> Array:
        """Each one's words, as whitespace separates them."""
        return np.array([len((text or "").split()) for text in self.texts.to_pylist()], float)

    def flaws(self) -> Array | None:
        """Gaps; and sentences that say little by themselves: the very short, and heading-like."""
        if self.unit != "sentence":
            return (
                BLANK * gaps if (gaps := _matching(self.texts.fill_null(""), _GAP)).any() else None
            )
        lengths = 1 + as_numpy(pc.count_substring(self._words, " "))
        ends = _matching(self.texts, ENDING)
        usual = np.median(lengths)
        is_open = ~ends & (ends.mean() > 0.5) & (lengths < usual)
        return np.asarray(FLAWED * (is_open | (lengths < min(_FULL_SENTENCE, usual / 2))))

    def ngrams(self, others: Sequence[Passages]) -> Ngrams:
        chunks = [chunk for each in others for chunk in each.texts.chunks]
        return ngrams(self.texts, pa.chunked_array(chunks) if chunks else None)

    def copies(self, others: Medium | None = None) -> Relation | None:
        if others is not None and not isinstance(others, Passages):
            return None
        parts = [self._letters, *([] if others is None else [others._letters])]
        keys = as_numpy((letters := pa.concat_arrays(parts)).dictionary_encode().indices)
        # Two rows are not the same for having no text.
        return Relation(np.where(_matching(letters, _GAP), -1 - np.arange(len(keys)), keys))

    def copies_of(self, originals: Medium, rows: Indexer = slice(None)) -> Mask:
        """Those that equal an original, hold one, or are a telling part of one."""
        is_copy = super().copies_of(originals, rows)
        if not isinstance(originals, Passages) or not len(wanted := originals.at(rows)):
            return is_copy
        is_copy[_occurrences(self._bare_letters, wanted._bare_letters)[0]] = True
        # One that was given by itself, such as a name, may be short.
        return is_copy | self.holders_of(wanted, even_short=originals is not self)

    def holders_of(self, wanted: Passages, *, even_short: bool = True) -> Mask:
        """Those that hold one of these, whatever the case, accents, spacing and punctuation."""
        holds = np.zeros(len(self), bool)
        holds[_occurrences(wanted._bare_letters, self._bare_letters)[1]] = True
        is_short = pc.less(pc.binary_length(wanted._bare_letters), _TELLING)
        phrases = [*filter(None, wanted._bare_words.filter(is_short).to_pylist())]
        if even_short and phrases:
            holds |= _matching(self._bare_words, "|".join(map(_phrase_pattern, phrases)))
        return holds

    def word_counter(self, seed: int) -> tuple[WordCounts, None]:
        counts = Vocabulary(self.texts).own_counts
        return lambda items: dense(counts[items].sum(axis=0)).astype(float), None

    def export(self, rows_by_folder: Mapping[Path, Sequence[int]]) -> int:
        assert self.whole_files is not None
        return self.whole_files.copy_to(rows_by_folder)

    @cached_property
    def _letters(self) -> Column:
        """The texts without case, spacing or punctuation."""
        return pc.replace_substring(self._words, " ", "")

    @cached_property
    def _words(self) -> Column:
        return spelled_out(self.texts)

    @cached_property
    def _bare_words(self) -> Column:
        """Without accents."""
        if pc.all(pc.string_is_ascii(self._words)).as_py():
            return self._words
        return pc.replace_substring_regex(pc.utf8_normalize(self._words, "NFD"), _ACCENTS, "")

    @cached_property
    def _bare_letters(self) -> Column:
        is_same = self._bare_words is self._words
        return self._letters if is_same else pc.replace_substring(self._bare_words, " ", "")


def _matching(texts: Column, pattern: str) -> Mask:
    return as_numpy(pc.match_substring_regex(texts, pattern).cast(pa.int8())).astype(bool)


def _phrase_pattern(phrase: str) -> str:
    """It matches whole words however they are spaced, and a longer phrase within words too."""
    whole = f"(^| ){' ?'.join(letters := phrase.replace(' ', ''))}( |$)"
    return f"{whole}|{phrase.replace(' ', ' ?')}" if len(letters) >= _NAME_LENGTH else whole


def _occurrences(needles: Column, haystacks: Column) -> tuple[list[int], list[int]]:
    """The telling needles that occur in a haystack, and the haystacks that hold one."""
    (small, starts), (large, edges) = _bytes(needles), _bytes(haystacks)
    telling = np.flatnonzero(np.diff(starts) >= _TELLING)
    if not len(telling) or len(large) < _TELLING:
        return [], []
    keys = _window_keys(small, starts[telling])
    places = np.concatenate(
        [
            some[np.isin(_window_keys(large, some), keys)]
            for start in range(0, len(large) - _TELLING + 1, _WINDOWS_AT_ONCE)
            for some in [np.arange(start, min(start + _WINDOWS_AT_ONCE, len(large) - _TELLING + 1))]
        ]
    )
    rows_by_text, lengths = dict[bytes, list[int]](), dict[bytes, set[int]]()
    for row in telling[np.isin(keys, _window_keys(large, places))].tolist():
        rows_by_text.setdefault(text := small[starts[row] : starts[row + 1]], []).append(row)
        lengths.setdefault(text[:_TELLING], set()).add(len(text))
    found, holders = set[bytes](), []
    for place, row in zip(places.tolist(), edges.searchsorted(places, "right") - 1, strict=True):
        for length in lengths.get(large[place : place + _TELLING], ()):
            if (
                place + length <= edges[row + 1]
                and (text := large[place : place + length]) in rows_by_text
            ):
                found.add(text)
                holders.append(row)
    return [row for text in found for row in rows_by_text[text]], holders


def _bytes(texts: Column) -> tuple[bytes, Array]:
    """Texts end to end, and where each begins."""
    _, offsets, data = texts.buffers()
    edges = np.frombuffer(offsets, np.int64)[texts.offset :][: len(texts) + 1]
    return (data.to_pybytes() if data else b"")[edges[0] : edges[-1]], edges - edges[0]


def _window_keys(data: bytes, starts: Array) -> Array:
    """A hash of the 16 bytes from each start."""
    words: Array = np.ndarray(len(data) - 7, np.uint64, data, strides=(1,))
    return np.asarray(words[starts] * _MIXER + words[starts + 8])
