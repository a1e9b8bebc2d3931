"""A matrix that stays in its files, and is read a shard at a time."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from smisum.core.arrays import Array, Indexer, Indices, as_indices, group_positions
from smisum.core.errors import InputError

type Reader = Callable[[], Array]
"""Reads one shard's rows. It must be picklable, as other processes call it too."""
_KEPT_SHARD_BYTES, _KEPT_ROW_BYTES = 1 << 28, 1 << 26


class Streamed:
    """Rows that are read when they are asked for. It is pickled without them."""

    ndim = 2

    def __init__(self, readers: Sequence[Reader], sizes: Sequence[int], example: Array) -> None:
        """`example` has the width and the type of every shard."""
        self._readers, self._sizes, self._example = readers, sizes, example[:0].copy()
        self._starts = np.cumsum([0, *sizes])
        self.shape, self.dtype = (sum(sizes), example.shape[1]), example.dtype
        self.size = self.shape[0] * self.shape[1]
        self._held = as_indices(), self._example
        self._shards, self._gathered = _Recent(_KEPT_SHARD_BYTES), _Recent(_KEPT_ROW_BYTES)

    @classmethod
    def joined(cls, parts: Sequence[Streamed]) -> Streamed:
        readers = [reader for part in parts for reader in part._readers]
        sizes = [size for part in parts for size in part._sizes]
        return cls(readers, sizes, np.concatenate([part._example for part in parts]))

    def __reduce__(self) -> tuple[Any, ...]:
        return Streamed, (self._readers, self._sizes, self._example), {"_held": self._held}

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Indexer | tuple[Any, Any]) -> Array:
        if isinstance(key, tuple):
            row, columns = key
            is_one = isinstance(row, int | np.integer)
            return self[np.array([row])][0, columns] if is_one else self[row][:, columns]
        if len(self._readers) == 1:
            return self._shard(0)[key]
        if isinstance(key, slice):
            return self.gather(np.arange(*key.indices(len(self))))
        # The same few items are asked for beside each span of the rows.
        rows = np.asarray(key, np.intp)
        return self._gathered.get(rows.tobytes(), partial(self.gather, rows))

    def hold(self, rows: Indices) -> None:
        """Keep these rows at hand, in place of any earlier ones. They are pickled too."""
        self._held = (rows := np.unique(rows)), self.gather(rows, keeps=False)

    def part(self, rows: Indices) -> Streamed:
        """These rows, to be read together at their first use."""
        return Streamed([partial(self.gather, rows, keeps=False)], [len(rows)], self._example)

    def gather(self, rows: Indices, *, keeps: bool = True) -> Array:
        """These rows. `keeps` says whether the shards that it reads are likely to be read again."""
        found = np.empty((len(rows), self.shape[1]), self.dtype)
        numbers = self._starts.searchsorted(rows, side="right") - 1
        held, cells = self._held
        numbers[np.isin(rows, held)] = -1
        for at in group_positions(numbers):
            if (number := int(numbers[at[0]])) < 0:
                found[at] = cells[held.searchsorted(rows[at])]
                continue
            shard = (
                self._shard(number)
                if keeps
                else self._shards.peek(number, partial(self._read, number))
            )
            found[at] = shard[rows[at] - self._starts[number]]
        return found

    def _shard(self, number: int) -> Array:
        return self._shards.get(number, partial(self._read, number))

    def _read(self, number: int) -> Array:
        rows = self._readers[number]()
        if rows.shape != (self._sizes[number], self.shape[1]) or not np.can_cast(
            rows.dtype, self.dtype
        ):
            raise InputError(
                f"features: shard {number + 1} has changed, or its vectors differ from the first "
                "one's in their length or type. Give only the shards of one collection."
            )
        return rows.astype(self.dtype, copy=False)


class _Recent:
    """The arrays that were used last, up to some bytes; and the last two in any case."""

    def __init__(self, most_bytes: int) -> None:
        self._most, self._lock = most_bytes, threading.RLock()
        self._kept: OrderedDict[object, Array] = OrderedDict()
        self._bytes = 0

    def peek(self, key: object, make: Callable[[], Array]) -> Array:
        """The array, without keeping it."""
        return make() if (kept := self._kept.get(key)) is None else kept

    def get(self, key: object, make: Callable[[], Array]) -> Array:
        with self._lock:
            if key not in self._kept:
                self._kept[key] = made = make()
                self._bytes += made.nbytes
            self._kept.move_to_end(key)
            while self._bytes > self._most and len(self._kept) > 2:
                self._bytes -= self._kept.popitem(last=False)[1].nbytes
            return self._kept[key]
