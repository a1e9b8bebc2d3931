"""Finding the copies of records, cell by cell: one other value or number makes another record."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from smisum.core.arrays import Array, Floats, Indices, Mask, group_positions
from smisum.core.tiles import map_rows
from smisum.kernels.copies import (
    MOST_DECIMALS,
    MOST_ROUNDED_ALIKE,
    MOST_ROUNDED_SHARE,
    Storage,
    as_type,
)

_LARGEST_WHOLE_SINGLE = 1 << 24
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9], dtype=np.uint64)


def record_copies(records: Floats, inside: Indices, outside: Floats, is_number: Mask) -> Indices:
    """The records that copy those at `inside` or the `outside` ones, however they were stored."""
    originals = np.concatenate([records[inside], outside])

    def outline(cells: Floats) -> Floats:
        return np.where(is_number, np.isnan(cells), cells)

    rows = np.flatnonzero(np.isin(_keys(records, outline), _keys(originals, outline)))
    is_copy, is_found = _stored_alike(records[rows], originals, is_number)
    unfound = outside[~is_found[len(inside) :]]
    return np.unique(np.concatenate([rows[is_copy], *_fitting(records, unfound)]))


def record_keys(records: Floats) -> Array:
    """A hash of each record, the same for those that are equal at float32's precision."""
    return _keys(records, np.asarray)


def _stored_alike(records: Floats, originals: Floats, is_number: Mask) -> tuple[Mask, Mask]:
    """Which records, and which originals, are what some storage makes of one on the other side."""
    sides = records, originals
    plain = [*map(record_keys, sides)]
    found = [np.isin(plain[0], plain[1]), np.isin(plain[1], plain[0])]
    firsts = np.unique(plain[0], return_index=True)[1]
    stores: list[Storage] = [partial(as_type, kind) for kind in (np.float32, np.float16)]
    stores += [partial(_rounded, places) for places in range(MOST_DECIMALS + 1)]
    for store in stores:
        stored = [_keys(side, partial(_on_numbers, store, is_number)) for side in sides]
        keys, counts = np.unique(stored[0][firsts], return_counts=True)
        for own, other in (0, 1), (1, 0):
            is_match = np.isin(stored[own], plain[other]) | np.isin(plain[own], stored[other])
            found[own] |= is_match & ~np.isin(stored[own], keys[counts > MOST_ROUNDED_ALIKE])
    return found[0], found[1]


def _fitting(records: Floats, originals: Floats) -> Iterator[Indices]:
    """The few records that fit each original in the cells that it has, at its columns' decimals."""
    decimals = np.full(records.shape[1], -1)
    for places in range(MOST_DECIMALS, -1, -1):
        is_kept = _single(originals.round(places)) == _single(originals)
        decimals[(is_kept | np.isnan(originals)).all(axis=0)] = places

    def rounded(is_blank: Mask, cells: Floats) -> Floats:
        cells = np.where(decimals < 0, cells, np.rint(cells * 10.0**decimals) / 10.0**decimals)
        return np.where(is_blank, 0, cells)

    most = max(MOST_ROUNDED_ALIKE, MOST_ROUNDED_SHARE * len(records))
    for group in group_positions(_keys(originals, lambda cells: 1.0 * np.isnan(cells))):
        is_gap = np.isnan(originals[group[0]])
        store = partial(rounded, is_gap)
        keys, wanted = _keys(records, store), _keys(originals[group], store)
        matched, counts = np.unique(keys[np.isin(keys, wanted)], return_counts=True)
        yield np.flatnonzero(np.isin(keys, matched[counts <= most]))


def _rounded(places: int, cells: Floats) -> Floats:
    return cells.round(places)


def _on_numbers(store: Storage, is_number: Mask, cells: Floats) -> Floats:
    return np.where(is_number, store(cells), cells)


def _single(cells: Floats) -> Floats:
    """The cells at float32's precision, but for those so large that it would lose whole units."""
    return np.where(abs(cells) < _LARGEST_WHOLE_SINGLE, as_type(np.float32, cells), cells)


def _keys(records: Floats, store: Storage) -> Array:
    """A hash of each record as `store` would keep it. It mixes bits, so no cell hides another."""
    salts = np.arange(records.shape[1], dtype=np.uint64) * _MIXERS[0]

    def keys(span: slice) -> Array:
        cells = _single(store(records[span])) + 0.0  # Adding zero turns −0 into 0.
        bits = np.where(np.isnan(cells), np.inf, cells).view(np.uint64) + salts
        for mixer in _MIXERS:
            bits = (bits ^ (bits >> np.uint64(32))) * mixer
        return np.asarray((bits ^ (bits >> np.uint64(32))).sum(axis=1)).view(np.int64)

    return map_rows(keys, len(records), 8 * records.shape[1])
