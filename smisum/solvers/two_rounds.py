"""The workers' rounds in a distributed search: finalists, the final, moves and gains."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from smisum.core.arrays import (
    Array,
    Floats,
    Indexer,
    Indices,
    Randomness,
    Singles,
    as_indices,
    expand,
    is_streamed,
    positions_in,
    squared_norms,
    without,
)
from smisum.core.points import Subset
from smisum.core.tiles import map_rows, no_progress, spans
from smisum.functions.base import SetFunction
from smisum.kernels.graph import Cover
from smisum.kernels.kernel import FromProducts, Kernel
from smisum.solvers.auto import Auto
from smisum.solvers.constraints import Constraints, Slack
from smisum.solvers.fast import FEWEST_PICKS, LOWER_BOUND, Fast
from smisum.solvers.on_graph import MOST_EXACT_PAIRS, lower_gains
from smisum.solvers.problem import Problem, Solution, StopReason
from smisum.solvers.sampled import (
    after,
    draw_sample,
    essential_items,
    likely_picks,
    points_of,
    restricted,
)
from smisum.solvers.tie_breaks import ByScores

type Workers = Callable[[Callable[[Any], Any], Sequence[Callable[[], Any]]], Iterator[Any]]
"""Applies a function, in other processes, to what each of some tasks makes in this one."""
# For each pick: how many finalists there are, and how many other rows judge them.
_FINALISTS, _FINAL_ROWS = 5, 10
_FEWEST_FINAL_ROWS = 200_000
_ROWS_AT_ONCE = 100_000


class _Shard(NamedTuple):
    """The objective on a shard and the picks, and where those two are in it."""

    function: SetFunction
    rows: Indices
    picks: Indices


class TwoRounds:
    """A problem, cut into shards of its rows."""

    def __init__(self, problem: Problem, shards: Sequence[Indexer], workers: Workers) -> None:
        self._problem, self._shards, self._workers = problem, shards, workers
        self._size = points_of(problem).size
        is_large = is_streamed(points_of(problem).matrix) or problem.most_picks >= FEWEST_PICKS
        self.is_whole = is_large and bool(problem.objective.bands())
        """Whether the workers find the whole `solution`, and not only the finalists."""

    def finalists(self) -> Indices:
        """The shards' picks, and the items that the constraints or the tie-break may call for."""
        problem, essential = self._problem, self._held(essential_items(self._problem))
        most = max(1, problem.most_picks)
        each = max(_FINALISTS * most // len(self._shards), FEWEST_PICKS) if self.is_whole else most

        def part(number: int) -> tuple[Problem, Indices]:
            rows = expand(self._shards[number])
            subset = Subset(rows, np.full(len(rows), self._size / len(rows)))
            own = self._sendable(problem, subset := subset.with_candidates(essential), number)
            return _scaled(own, each, most, subset.positions(essential)), subset.rows

        tasks = [partial(part, number) for number in range(len(self._shards))]
        picks = [solution.picks for solution in self._workers(_solution_of, tasks)]
        prices = (limit.prices for limit in problem.constraints.limits)
        cheap = [
            problem.candidates[np.argsort(x[problem.candidates])[:most]]
            for x in prices
            if x is not None
        ]
        return np.concatenate([*picks, *cheap, essential, likely_picks(problem)])

    def solution(self, finalists: Indices) -> Solution:
        """The best of the finalists, and of other items if those run short."""
        problem = self._problem
        solution = self._final(problem, finalists[np.isin(finalists, problem.candidates)])
        while solution.stop_reason not in ("budget", "no_positive_gain"):
            rest, slack = after(problem, solution.picks), Slack(problem.constraints)
            slack.add(solution.picks)
            if not len(admitted := slack.admitted(rest.candidates)):
                reason = "constraints" if len(rest.candidates) else "all_candidates"
                solution = replace(solution, stop_reason=cast(StopReason, reason))
                break
            count = _FINALISTS * max(FEWEST_PICKS, slack.most_picks(admitted))
            solution = self._final(rest, problem.randomness.sample(admitted, count))
        solution = replace(solution, picks=self._moved(solution))
        is_exact = self._size * len(solution.picks) <= MOST_EXACT_PAIRS
        each = self._on_shards(partial(_gains_of, is_exact=is_exact), solution.picks)
        gains = sum(each, np.zeros(len(solution.picks)))
        notes = () if is_exact else (LOWER_BOUND,)
        return replace(solution, gains=gains, guarantee=None, is_exact=is_exact, notes=notes)

    def _moved(self, solution: Solution) -> Indices:
        """The picks, each moved to the item nearest to the mean of all the rows that it serves."""
        problem, picks = self._problem, solution.picks
        (band, _), *others = problem.objective.bands() or []
        has_caps = (band.high < band.kernel.peak)[band.open_rows].any()
        if others or has_caps or not band.kernel.from_products or problem.bonuses is not None:
            return picks
        if solution.by_tie_break or not len(picks):
            return picks
        owners, totals = [], np.zeros(())
        for own, sums in self._on_shards(_cells_of, picks):
            owners.append(own)
            totals = totals + sums
        means = (totals[:, :-1] / totals[:, -1:].clip(1e-300)).astype(np.float32)
        is_free = np.bincount(without(problem.candidates, picks), minlength=self._size) > 0
        is_movable = ~np.isin(picks, problem.required) & (totals[:, -1] > 0)

        def part(span: Indexer, own: Indices) -> tuple[Kernel, Indices, Indices, Singles]:
            is_rival = is_free[rows := expand(span)] & is_movable[own]
            is_rival &= problem.constraints.may_replace(rows, picks[own])
            at = np.flatnonzero(is_rival | (rows == picks[own]))
            return band.kernel.renumbered(rows, len(rows)), at, own[at], means

        tasks = [partial(part, *each) for each in zip(self._shards, owners, strict=True)]
        moved, least = picks.copy(), np.full(len(picks), np.inf)
        found = self._workers(_nearest_to_means, tasks)
        for span, (places, items, distances) in zip(self._shards, found, strict=True):
            at = np.flatnonzero(distances < least[places])
            moved[places[at]], least[places[at]] = expand(span)[items[at]], distances[at]
        return moved

    def _on_shards(self, work: Callable[[_Shard], Any], picks: Indices) -> Iterator[Any]:
        def part(span: Indexer) -> _Shard:
            subset = Subset.of(rows := expand(span)).with_candidates(picks)
            function = self._problem.objective.restricted(subset)
            return _Shard(function, subset.positions(rows), subset.positions(picks))

        self._held(picks)
        return self._workers(work, [partial(part, rows) for rows in self._shards])

    def _final(self, problem: Problem, finalists: Indices) -> Solution:
        bounds = problem.objective.row_bounds()
        assert bounds is not None
        # A finalist that stood for other rows would be the best pick for them all.
        own = np.append(finalists, problem.required)
        bounds[own], count = 0, max(_FINAL_ROWS * problem.most_picks, _FEWEST_FINAL_ROWS)
        sample = draw_sample(bounds, count, problem.randomness).with_candidates(own)
        sample.weights[sample.positions(own)] = 1
        part = self._sendable(replace(problem, candidates=np.unique(finalists)), sample, 0)
        solution: Solution = next(self._workers(_solution_of, [lambda: (part, sample.rows)]))
        return solution

    def _sendable(self, problem: Problem, subset: Subset, seed: int) -> Problem:
        return replace(
            restricted(problem, subset),
            points=points_of(problem).restricted(subset),
            tie_break=ByScores(problem.tie_break.scores(as_indices())[subset.rows]),
            randomness=Randomness(seed),
            progress=no_progress,
        )

    def _held(self, items: Indices) -> Indices:
        """The items, whose rows now travel along, so that no worker reads every file for them."""
        if is_streamed(matrix := points_of(self._problem).matrix):
            matrix.hold(items)
        return items


def _scaled(problem: Problem, picks: int, whole: int, essential: Indices) -> Problem:
    """The problem with room for that many picks and the essential items, in place of `whole`."""
    if picks == whole:
        return problem
    constraints, factor = problem.constraints, picks / whole
    limits = (
        replace(x, most=x.usage.value(essential) + factor * x.most) for x in constraints.limits
    )
    groups = (replace(x, most=x.most * math.ceil(factor)) for x in constraints.groups)
    scaled = Constraints(budget=len(essential) + picks, limits=(*limits,), groups=(*groups,))
    return replace(problem, constraints=scaled)


def _solution_of(task: tuple[Problem, Indices]) -> Solution:
    """A part's solution, whose picks are items of the whole."""
    problem, rows = task
    solution = (Fast() if problem.most_picks >= FEWEST_PICKS else Auto()).solve(problem)
    return replace(solution, picks=rows[solution.picks])


def _gains_of(shard: _Shard, *, is_exact: bool) -> Floats:
    if is_exact:
        return shard.function.chain(shard.picks)(np.arange(len(shard.picks)))
    return lower_gains(shard.function.bands() or (), shard.picks)


def _cells_of(shard: _Shard) -> tuple[Array, Floats]:
    """The place of each row's nearest pick; and each pick's weighted sum of its rows, and of 1."""
    from scipy import sparse

    band, rows = (shard.function.bands() or [])[0].band, shard.rows
    form = cast(FromProducts, band.kernel.from_products)
    owners, similarities = Cover.of(band.kernel, rows, shard.picks)
    places = positions_in(shard.picks, owners).astype(np.int32)
    weights, sums = band.kernel.weights[rows] * (similarities > band.low[rows]), np.zeros(())
    for span in spans(len(rows), _ROWS_AT_ONCE):
        cells = np.pad(form.coordinates(rows[span]), [(0, 0), (0, 1)], constant_values=1)
        ends = places[span], np.arange(len(cells))
        sums = (
            sums + sparse.coo_array((weights[span], ends), (len(shard.picks), len(cells))) @ cells
        )
    return places, sums


def _nearest_to_means(task: tuple[Kernel, Indices, Indices, Singles]) -> tuple[Array, ...]:
    """For each place that has items here: the one nearest to its mean, and the squared distance."""
    kernel, items, places, means = task
    form = cast(FromProducts, kernel.from_products)

    def squares(span: slice) -> Floats:
        return squared_norms(form.coordinates(items[span]) - means[places[span]])

    distances = map_rows(squares, len(items), kernel.pair_cost)
    order = np.argsort(distances)
    best = order[np.unique(places[order], return_index=True)[1]]
    return places[best], items[best], distances[best]
