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
from smisum.data.medium import FLAWED, Medium, WordCounts
from smisum.data.text.splitting import ENDING
from smisum.data.text.words import Vocabulary, ngrams, spelled_out
from smisum.functions.ground import Ngrams
from smisum.kernels.relations import Relation

# In bytes without spaces. A shorter passage can be part of another by chance.
_TELLING = 16
_FULL_SENTENCE = 8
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
        """The sentences that say little by themselves: the very short, and those like headings."""
        if self.unit != "sentence":
            return None
        lengths = 1 + as_numpy(pc.count_substring(spelled_out(self.texts), " "))
        ends = as_numpy(pc.match_substring_regex(self.texts, ENDING).cast(pa.int8())).astype(bool)
        usual = np.median(lengths)
        is_open = ~ends & (ends.mean() > 0.5) & (lengths < usual)
        return np.asarray(FLAWED * (is_open | (lengths < min(_FULL_SENTENCE, usual / 2))))

    def ngrams(self, others: Sequence[Passages]) -> Ngrams:
        chunks = [chunk for each in others for chunk in each.texts.chunks]
        return ngrams(self.texts, pa.chunked_array(chunks) if chunks else None)

    def copies(self, others: Medium | None = None) -> Relation | None:
        if others is not None and not isinstance(others, Passages):
            return None
        letters = [self._letters, *([] if others is None else [others._letters])]
        return Relation(as_numpy(pa.concat_arrays(letters).dictionary_encode().indices))

    def copies_of(self, originals: Medium, rows: Indexer = slice(None)) -> Mask:
        """Those that equal an original, hold one, or are a telling part of one."""
        is_copy = super().copies_of(originals, rows)
        if not isinstance(originals, Passages) or not len(wanted := originals.at(rows)):
            return is_copy
        is_copy[_occurrences(wanted._letters, self._letters)[1]] = True
        is_copy[_occurrences(self._letters, wanted._letters)[0]] = True
        if originals is not self:  # One that was given by itself, such as a name, may be short.
            is_short = pc.less(pc.binary_length(wanted._letters), _TELLING)
            if phrases := [*filter(None, spelled_out(wanted.texts).filter(is_short).to_pylist())]:
                pattern = f"(^| )({'|'.join(phrases)})( |$)"
                holds = pc.match_substring_regex(spelled_out(self.texts), pattern)
                is_copy |= as_numpy(holds.cast(pa.int8())).astype(bool)
        return is_copy

    def word_counter(self, seed: int) -> tuple[WordCounts, None]:
        counts = Vocabulary(self.texts).own_counts
        return lambda items: dense(counts[items].sum(axis=0)).astype(float), None

    def export(self, rows_by_folder: Mapping[Path, Sequence[int]]) -> int:
        assert self.whole_files is not None
        return self.whole_files.copy_to(rows_by_folder)

    @cached_property
    def _letters(self) -> Column:
        """The texts without case, spacing or punctuation."""
        return pc.replace_substring(spelled_out(self.texts), " ", "")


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
