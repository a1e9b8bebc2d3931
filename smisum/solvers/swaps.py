"""Swaps for facility location, found on the neighbour graph.

The profit of swapping pick p for item a is a's gain, less p's loss, plus what a saves of that loss
(Resende and Werneck, 2007). One pass over the edges gives each pick's best swaps, which are then
tried in turn.
"""

from dataclasses import replace

import numpy as np

from smisum.core.arrays import Array, Floats, Indices, Mask, Singles, ranks_within
from smisum.kernels.bands import Band
from smisum.kernels.graph import Edges
from smisum.kernels.inverted_file import Effort, probed_nearest
from smisum.solvers.problem import Problem, Solution

# A row's neighbours reach about this many picks.
_PICKS_IN_REACH = 2.5
_FEWEST_ROWS, _MOST_EDGES = 2000, 60_000_000
_EFFORT = Effort(0.98, 6000)
_TRIES = 4
# A sum by sorting costs as much for each term as this many cells of a table do.
_CELLS_PER_TERM = 8


def swapped_on_graph(problem: Problem, first: Solution, sweeps: int) -> Solution | None:
    """The solution after every swap that helps. None if a graph cannot serve this problem."""
    is_plain = problem.constraints.is_budget_only and problem.bonuses is None
    bands = problem.objective.bands() if is_plain and problem.target is None else None
    if bands is None or len(bands) > 1 or len(first.picks) < 2:
        return None
    band, items = bands[0].band, np.union1d(problem.candidates, first.picks)
    count = min(round(_PICKS_IN_REACH * len(items) / len(first.picks)) + 8, len(items))
    if len(band.open_rows) < _FEWEST_ROWS or count * len(band.open_rows) > _MOST_EDGES:
        return None
    graph = _Graph(band, items, count, None if first.is_exact else _EFFORT)
    is_fixed = np.isin(first.picks, problem.required)
    best = _Sweep(graph, items.searchsorted(first.picks), is_fixed)
    for done in range(sweeps):
        if (sweep := _Sweep(graph, best.swapped(), is_fixed)).value <= best.value:
            break
        best = sweep
        problem.progress(done + 1, sweeps)
    picks = items[best.picks]
    gains = (
        problem.objective.chain(picks)(np.arange(len(picks))) if first.is_exact else best.gains()
    )
    better = replace(first, picks=picks, gains=gains, by_tie_break=())
    return better if better.value > first.value else first


class _Graph:
    """Each open row's nearest items, by their positions, with what each is worth to the row."""

    def __init__(self, band: Band, items: Indices, count: int, for_picks: Effort | None) -> None:
        self._band, self.items, self._for_picks = band, items, for_picks
        self.weights = band.kernel.weights[band.open_rows]
        self.error = band.kernel.error
        self.targets, self.worths = self._nearest(items, count, _EFFORT)

    def top_two(self, picks: Indices) -> tuple[Array, Singles]:
        return self._nearest(self.items[picks], 2, self._for_picks)

    def _nearest(self, items: Indices, count: int, effort: Effort | None) -> tuple[Array, Singles]:
        band, rows = self._band, self._band.open_rows
        targets, worths = probed_nearest(band.kernel, rows, items, count, effort)
        low, high = (end[rows, None].astype(np.float32) for end in (band.low, band.high))
        np.maximum(worths, low, out=worths)
        np.minimum(worths, high, out=worths)
        worths -= low
        worths *= self.weights[:, None].astype(np.float32)
        return targets, worths


class _Sweep:
    """Some picks, with each row's best two. A pick's place is its position among them."""

    def __init__(self, graph: _Graph, picks: Indices, is_fixed: Mask) -> None:
        self._graph, self.picks, self._is_fixed = graph, picks, is_fixed
        self._places, self._top_two = graph.top_two(picks)
        self.value = float(self._top_two[:, 0].sum(dtype=float))

    def gains(self) -> Floats:
        """Gains whose running sums are lower bounds."""
        worths = (self._top_two[:, 0] - 2 * self._graph.error * self._graph.weights).clip(0)
        return np.asarray(np.bincount(self._places[:, 0], worths, len(self.picks)), float)

    def swapped(self) -> Indices:
        graph, picks, size = self._graph, self.picks.copy(), len(self._graph.items)
        at = np.flatnonzero(graph.worths > self._top_two[:, 1:])
        edges = Edges(at // graph.targets.shape[1], graph.targets.take(at), graph.worths.take(at))
        places, rivals = self._proposals(edges)
        edges = edges.at(np.flatnonzero(np.isin(edges.items, rivals, kind="table")))
        edges_of, rows_of = _Lookup(edges.items, size), _Lookup(self._places.ravel(), len(picks))
        nearest, is_pick = picks[self._places], np.bincount(picks, minlength=size) > 0
        owners, cover = nearest[:, 0].copy(), self._top_two[:, 0].copy()
        rounding = graph.error * graph.weights.mean()
        for place, item in zip(places.tolist(), rivals.tolist(), strict=True):
            if is_pick[item] or (pick := picks[place]) != self.picks[place]:
                continue
            is_pick[pick], is_pick[item] = False, True
            # The pick's own rows fall back on their neighbours, and the item may win others.
            own = (rows := rows_of[place] // 2)[owners[rows] == pick]
            others = np.hstack([graph.targets[own], nearest[own]])
            worths = np.hstack([graph.worths[own], self._top_two[own]]) * is_pick.take(others)
            best = np.arange(len(own)), worths.argmax(axis=1)
            near, _, offers = edges.at(edges_of[item])
            wins = (offers > cover[near]) & (owners[near] != pick)
            near, offers = near[wins], offers[wins]
            if (worths[best] - cover[own]).sum() + (offers - cover[near]).sum() > rounding:
                cover[own], owners[own] = worths[best], others[best]
                cover[near], owners[near], picks[place] = offers, item, item
            else:
                is_pick[pick], is_pick[item] = True, False
        return picks

    def _proposals(self, edges: Edges) -> tuple[Indices, Indices]:
        """The places and the items of the most profitable swaps, best first."""
        count, size, owners = len(self.picks), len(self._graph.items), self._places[:, 0]
        first, second = (column.take(edges.rows) for column in self._top_two.T.copy())
        gains = np.bincount(edges.items, (edges.gains - first).clip(0), size).astype(float)
        losses = np.bincount(owners, self._top_two[:, 0] - self._top_two[:, 1], count).astype(float)
        gains[self.picks], losses[self._is_fixed] = -np.inf, np.inf
        keys = owners.astype(np.intp).take(edges.rows) * size + edges.items
        terms = np.minimum(edges.gains, first) - second
        if count * size < _CELLS_PER_TERM * len(keys):
            saved = np.bincount(keys, terms, count * size)
            saved = saved[
                keys := np.flatnonzero(saved.reshape(count, size) + gains > losses[:, None])
            ]
        else:
            keys, at = np.unique(keys, return_inverse=True)
            saved = np.bincount(at, terms)
        # Far apart, a swap saves nothing. There the weakest picks meet the strongest items.
        weakest, strongest = np.repeat(np.argsort(losses), _TRIES), np.argsort(-gains)[:count]
        places, items = np.divmod(np.append(keys, weakest[:count] * size + strongest), size)
        profits = gains[items] - losses[places] + np.append(saved, np.zeros(count))
        order = (order := np.flatnonzero(profits > 0))[np.argsort(-profits[order])]
        for each in places, items:
            order = order[ranks_within(each[order]) < _TRIES]
        return places[order], items[order]


class _Lookup:
    """The positions that hold each key."""

    def __init__(self, keys: Array, count: int) -> None:
        self._order = np.argsort(keys, kind="stable")
        self._starts = [0, *np.bincount(keys, minlength=count).cumsum().tolist()]

    def __getitem__(self, key: int) -> Indices:
        return self._order[self._starts[key] : self._starts[key + 1]]
