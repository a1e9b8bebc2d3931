"""Relations between items, such as being copies: their pairs, leaders and connected components.

A group of m items has m² pairs, so nothing here holds them all.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from smisum.core.arrays import Array, Indices, as_indices, positions_in
from smisum.core.tiles import Progress, no_progress, run_all, spans

type Tile = tuple[Indices, Indices]
"""Some rows, and the items that they are to meet."""

_MOST_PAIRS, _PAIRS_PER_ITEM = 1_000_000, 8
_BATCH = 256


class Pairs(NamedTuple):
    """Related rows and items."""

    rows: Indices
    items: Indices
    closeness: Array

    @classmethod
    def joined(cls, parts: Sequence[Pairs]) -> Pairs:
        none = cls(as_indices(), as_indices(), np.zeros(0))
        return cls(*map(np.concatenate, zip(none, *parts, strict=True)))

    def at(self, positions: Array) -> Pairs:
        return Pairs(*(each[positions] for each in self))


class Search(NamedTuple):
    """The tiles that may hold pairs, and what finds those of a tile."""

    tiles: Sequence[Tile]
    find: Callable[[Indices, Indices], Pairs]


@dataclass(frozen=True, eq=False)
class Relation:
    """A symmetric relation between items. This plainest one holds between equal keys only."""

    keys: Array
    """Items with equal keys are related, and have the same other relations."""

    def search(self, rows: Indices, items: Indices | None) -> Search:
        """A search for the rows' pairs with the items, or else among themselves in either order."""
        return Search([], lambda *_: Pairs.joined([]))


def every_tile(rows: Indices, items: Indices | None, side: int = 512) -> list[Tile]:
    others = rows if items is None else items
    return [
        (rows[these], others[those])
        for these in spans(len(rows), side)
        for those in spans(len(others), side)
        if items is not None or those.start >= these.start
    ]


def leaders(relation: Relation, order: Indices, progress: Progress = no_progress) -> Indices:
    """Each item's leader: the first in this order that is related to it and leads itself.

    So no two leaders are related. An item that is not in the order leads itself.
    """
    leader_of, rank_of = np.arange(len(relation.keys)), np.zeros(len(relation.keys), np.intp)
    rank_of[order] = np.arange(len(order))

    def settle(rows: Indices) -> None:
        if (pairs := _few_pairs(relation, rows, progress)) is not None:
            return _follow(leader_of, order, rank_of[pairs.rows], rank_of[pairs.items])
        # A large group has too many pairs, but one leader takes the rest of it out of the search.
        first, rest = np.split(rows, [len(rows) // 4])
        settle(first)
        found = _best(relation, rest, first[leader_of[first] == first], lambda x: -rank_of[x.items])
        leader_of[found.rows] = found.items
        return settle(rest[leader_of[rest] == rest])

    firsts = _first_equals(relation, order)
    settle(order[firsts == order])
    leader_of[order] = leader_of[firsts]
    return leader_of


def matches(relation: Relation, rows: Indices, others: Indices) -> tuple[Indices, Indices]:
    """The rows that are related to one of the others, in order; and the closest such for each."""
    firsts = _first_equals(relation, np.concatenate([others, rows]))
    ours, theirs = firsts[len(others) :], np.unique(firsts[: len(others)])
    match_of = np.full(len(relation.keys), -1)
    match_of[theirs] = theirs
    found = _best(relation, np.unique(ours[match_of[ours] < 0]), theirs, lambda x: x.closeness)
    match_of[found.rows] = found.items
    is_matched = match_of[ours] >= 0
    return rows[is_matched], match_of[ours[is_matched]]


def components(relation: Relation, classes: Indices, progress: Progress = no_progress) -> Indices:
    """Each item's connected component, from 0. The items of a class count as connected."""
    everything = np.arange(len(classes))
    firsts = _first_equals(relation, everything)
    labels = _merged(classes, everything, firsts)
    for pairs in _batches(relation, np.unique(firsts), None, progress, labels):
        labels[:] = _merged(labels, pairs.rows, pairs.items)
    return labels


def _merged(labels: Indices, first: Indices, second: Indices) -> Indices:
    """New labels, under which each of these pairs has the same."""
    first, second = labels[first], labels[second]
    if not (is_new := first != second).any():
        return labels.copy()
    from scipy.sparse import coo_array, csgraph

    edges = np.ones(np.count_nonzero(is_new), bool), (first[is_new], second[is_new])
    graph = coo_array(edges, shape=(labels.max() + 1,) * 2)
    return as_indices(csgraph.connected_components(graph, directed=False)[1][labels])


def _first_equals(relation: Relation, items: Indices) -> Indices:
    """For each of the items, the first of them that has its key."""
    _, firsts, inverse = np.unique(relation.keys[items], return_index=True, return_inverse=True)
    return as_indices(items[firsts[inverse]])


def _follow(leader_of: Indices, order: Indices, ranks: Indices, other_ranks: Indices) -> None:
    """Give the later item of each pair the earlier as its leader, if both are still free to."""
    earlier, later = np.minimum(ranks, other_ranks), np.maximum(ranks, other_ranks)
    by_earlier = np.argsort(earlier)
    for first, second in zip(
        *(order[x[by_earlier]].tolist() for x in (earlier, later)), strict=True
    ):
        if leader_of[first] == first and leader_of[second] == second:
            leader_of[second] = first


def _few_pairs(relation: Relation, rows: Indices, progress: Progress) -> Pairs | None:
    """The pairs among these rows, unless they are too many."""
    parts, room = [], _MOST_PAIRS + _PAIRS_PER_ITEM * len(rows)
    for pairs in _batches(relation, rows, None, progress):
        parts.append(pairs)
        if (room := room - len(pairs.rows)) < 0:
            return None
    return Pairs.joined(parts)


def _best(
    relation: Relation, rows: Indices, items: Indices, merit: Callable[[Pairs], Array]
) -> Pairs:
    """Each row's pair of highest merit; among equals, that with the first of the items."""

    def best(pairs: Pairs) -> Pairs:
        pairs = pairs.at(np.lexsort((positions_in(items, pairs.items), -merit(pairs), pairs.rows)))
        return pairs.at(np.diff(pairs.rows, prepend=-1) != 0)

    return best(Pairs.joined([*map(best, _batches(relation, rows, items))]))


def _batches(
    relation: Relation,
    rows: Indices,
    items: Indices | None,
    progress: Progress = no_progress,
    labels: Indices | None = None,
) -> Iterator[Pairs]:
    """The pairs, a batch of tiles at a time. Those with equal `labels` may be left out."""
    if not len(rows) or (items is not None and not len(items)):
        return
    tiles, find = relation.search(rows, items)

    waiting, counts = list(tiles), list[int]()

    def pairs_of(tile: Tile) -> Pairs | None:
        these, those = tile
        if sum(counts) > _MOST_PAIRS:  # It waits for the next batch.
            return None
        if labels is not None and not np.ptp(labels[these]):
            label = labels[these[0]]
            those = those[labels[those] != label]
        pairs = find(these, those) if len(those) else Pairs.joined([])
        counts.append(len(pairs.rows))
        return pairs.at(pairs.rows != pairs.items)

    while waiting:
        counts.clear()
        found = run_all(pairs_of, waiting[:_BATCH])
        waiting[:_BATCH] = [x for x, pairs in zip(waiting, found, strict=False) if pairs is None]
        yield Pairs.joined([pairs for pairs in found if pairs is not None])
        progress(len(tiles) - len(waiting), len(tiles))
