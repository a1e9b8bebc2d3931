"""Blocks that are all rich: an even deal, whose units then trade places, a round at a time."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from smisum.core.arrays import (
    Floats,
    Indices,
    Randomness,
    group_positions,
    positions_in,
    ranks_within,
)
from smisum.core.points import Subset
from smisum.core.tiles import Progress, map_rows, spans
from smisum.functions.base import PlacedBand, SetFunction
from smisum.kernels.graph import Edges, Graph
from smisum.solvers.partitions.exchange import finite
from smisum.solvers.partitions.units import PartitionObjective, Units

_ROUND_SHARE, _GRAPH_ROUND_SHARE = 1 / 6, 1 / 25
_LARGEST_ROUND, _LARGEST_TRADE = 500, 60
# A row's neighbours hold about this many items of each block, unless that is too much work.
_NEIGHBOURS_PER_BLOCK, _FEWEST_NEIGHBOURS, _MOST_CELLS = 2, 12, 2e9


class Filling(Protocol):
    """Blocks that are being filled."""

    def round_size(self, placed: int) -> float:
        """A round's units do not see each other, so a round adds only a share to what is placed."""

    def gains(self, rows: Indices) -> Floats:
        """Rows × blocks: about what each would add to each."""

    def add(self, rows: Indices, blocks: Indices) -> Floats:
        """Put the rows in these blocks, and return the blocks' values."""


def spread(
    objective: PartitionObjective,
    units: Units,
    dealt: Indices,
    filling: Filling,
    randomness: Randomness,
    progress: Progress,
) -> Indices:
    labels, values, placed = dealt.copy(), np.zeros(units.blocks), 0
    order = _interleaved(units, labels, randomness)
    while placed < len(units):
        count = filling.round_size(min(placed, 2 * (len(units) - placed)))
        arrivals = order[placed : placed + max(1, int(count / units.blocks)) * units.blocks]
        rows = np.flatnonzero(np.isin(units.unit_of, arrivals))
        gains = np.zeros((len(arrivals), units.blocks))
        np.add.at(gains, positions_in(arrivals, units.unit_of[rows]), filling.gains(rows))
        gains = finite(gains)
        # A block that is behind matters more as the gains that are left to even it out run low.
        left = units.sizes[order[placed:]].sum() / len(rows)
        step = left * float(abs(gains).mean()) * len(arrivals) / units.blocks
        _trade(labels, arrivals, units, gains * objective.weights(values, step))
        values = filling.add(rows, labels[units.unit_of[rows]])
        progress(placed := placed + len(arrivals), len(units))
    return labels


def _trade(labels: Indices, arrivals: Indices, units: Units, gains: Floats) -> None:
    from scipy.optimize import linear_sum_assignment

    for alike in group_positions(units.kind_of[arrivals]):
        for span in spans(len(alike), max(_LARGEST_TRADE, 2 * units.blocks)):
            places = labels[arrivals[at := alike[span]]]
            _, chosen = linear_sum_assignment(gains[at][:, places], maximize=True)
            labels[arrivals[at]] = places[chosen]


def _interleaved(units: Units, labels: Indices, randomness: Randomness) -> Indices:
    """The units in a random order, in which any stretch has its share of each kind and block."""
    order = randomness.sample(np.arange(len(units)), len(units))
    cells = (units.kind_of * units.blocks + labels)[order]
    positions = (ranks_within(cells) + 0.5) / np.bincount(cells)[cells]
    return order[np.lexsort((units.kind_of[order], positions))]


class StateFilling:
    """Blocks as the states of any functions."""

    def __init__(self, functions: Sequence[SetFunction]) -> None:
        self._states, self._values = [x.start() for x in functions], np.zeros(len(functions))

    def round_size(self, placed: int) -> float:
        return min(_ROUND_SHARE * placed, _LARGEST_ROUND)

    def gains(self, rows: Indices) -> Floats:
        return np.column_stack([state.rough_gains(rows) for state in self._states])

    def add(self, rows: Indices, blocks: Indices) -> Floats:
        self._values += [x.add_together(rows[blocks == at]) for at, x in enumerate(self._states)]
        return self._values


class GraphFilling:
    """Blocks as each row's best edge into each of them."""

    def __init__(
        self, bands: Sequence[PlacedBand], blocks: int, size: int, progress: Progress
    ) -> None:
        count = int(
            max(
                min(_NEIGHBOURS_PER_BLOCK * blocks, _MOST_CELLS / size / blocks), _FEWEST_NEIGHBOURS
            )
        )
        pieces, rows = [], 0
        for band, items in bands:
            graph = Graph(band, Subset.of(band.open_rows), np.arange(size), count, progress)
            pieces += graph.edges(rows, items)
            rows += len(graph.rows)
        edges = Edges(*map(np.concatenate, zip(*pieces, strict=True)))
        self._edges = edges.at(np.argsort(edges.items))
        self._degrees = np.bincount(edges.items, minlength=size)
        self._starts = self._degrees.cumsum() - self._degrees
        self._levels = np.zeros((rows, blocks), np.float32)

    def round_size(self, placed: int) -> float:
        return _GRAPH_ROUND_SHARE * placed

    def gains(self, rows: Indices) -> Floats:
        def part(span: slice) -> Floats:
            edges, degrees = self._of(rows[span]), self._degrees[rows[span]]
            rises = edges.gains[:, None] - self._levels.take(edges.rows, 0)
            sums = np.zeros((len(degrees), rises.shape[1]))
            starts = (degrees.cumsum() - degrees)[degrees > 0]
            sums[degrees > 0] = np.add.reduceat(rises.clip(0, np.inf, out=rises), starts)
            return sums

        return map_rows(part, len(rows), int(self._degrees.mean() * self._levels.shape[1]) + 1)

    def add(self, rows: Indices, blocks: Indices) -> Floats:
        edges, count = self._of(rows), self._levels.shape[1]
        cells = edges.rows * np.intp(count) + np.repeat(blocks, self._degrees[rows])
        np.maximum.at(self._levels.reshape(-1), cells, edges.gains)
        return np.asarray(np.einsum("ij->j", self._levels, dtype=float))

    def _of(self, items: Indices) -> Edges:
        degrees = self._degrees[items]
        offsets = np.repeat(self._starts[items] - (degrees.cumsum() - degrees), degrees)
        return self._edges.at(offsets + np.arange(len(offsets)))
