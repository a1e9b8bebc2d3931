"""What the workers of a distributed search do: pick finalists, choose among them, and sum gains."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias, cast

import numpy as np

from smisum.core.arrays import Floats, Indexer, Indices, Randomness, as_indices, expand, is_streamed
from smisum.core.points import Subset
from smisum.core.tiles import no_progress
from smisum.functions.base import SetFunction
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

Workers: TypeAlias = Callable[[Callable[[Any], Any], Sequence[Callable[[], Any]]], list[Any]]
"""Applies a function, in other processes, to what each of some tasks makes in this one."""
# For each pick: how many finalists there are, and how many other rows judge them.
_FINALISTS, _FINAL_ROWS = 5, 10
_FEWEST_FINAL_ROWS = 200_000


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
        picks, is_exact = (
            self._held(solution.picks),
            self._size * len(solution.picks) <= MOST_EXACT_PAIRS,
        )

        def part(rows: Indexer) -> tuple[SetFunction, Indices, bool]:
            subset = Subset.of(expand(rows)).with_candidates(picks)
            return problem.objective.restricted(subset), subset.positions(picks), is_exact

        gains = np.sum(self._workers(_gains_of, [partial(part, x) for x in self._shards]), axis=0)
        notes = () if is_exact else (LOWER_BOUND,)
        return replace(solution, gains=gains, guarantee=None, is_exact=is_exact, notes=notes)

    def _final(self, problem: Problem, finalists: Indices) -> Solution:
        bounds = problem.objective.row_bounds()
        assert bounds is not None
        # A finalist that stood for other rows would be the best pick for them all.
        own = np.append(finalists, problem.required)
        bounds[own], count = 0, max(_FINAL_ROWS * problem.most_picks, _FEWEST_FINAL_ROWS)
        sample = draw_sample(bounds, count, problem.randomness).with_candidates(own)
        sample.weights[sample.positions(own)] = 1
        part = self._sendable(replace(problem, candidates=np.unique(finalists)), sample, 0)
        solution: Solution = self._workers(_solution_of, [lambda: (part, sample.rows)])[0]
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


def _gains_of(task: tuple[SetFunction, Indices, bool]) -> Floats:
    function, picks, is_exact = task
    if is_exact:
        return function.chain(picks)(np.arange(len(picks)))
    return lower_gains(function.bands() or (), picks)
