"""A problem under `per` and no other constraint, as one small problem for each class."""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from smisum.core.arrays import Indices, as_indices, group_positions
from smisum.core.points import Subset
from smisum.core.tiles import no_progress
from smisum.solvers.constraints import Constraints
from smisum.solvers.problem import Problem, Solution
from smisum.solvers.search import TIE_TOLERANCE


def falls_apart(problem: Problem) -> bool:
    """Whether greedy's picks within each class are its picks among them all."""
    constraints, traits = problem.constraints, problem.objective.traits
    has_only_quotas = len(constraints.groups) == 1 and not constraints.limits
    is_plain = problem.target is None and problem.deferred is None
    return (
        constraints.is_separable and has_only_quotas and is_plain and traits.monotone
    ) and traits.submodular


def solve_by_class(problem: Problem, solve: Callable[[Problem], Solution]) -> Solution:
    """Each class's solution, merged by their gains. It is unfilled if one of those is."""
    solutions, done = [], 0
    for rows, part in _classes(problem):
        solutions.append(replace(solution := solve(part), picks=rows[solution.picks]))
        problem.progress(done := done + len(solution.picks), problem.constraints.budget or done)
    scale = max((abs(x.gains).max(initial=0) for x in solutions), default=0) or 1
    rank_of = {item: rank for rank, item in enumerate(problem.required.tolist())}

    def turns(solution: Solution) -> Iterator[tuple[int, bool, int, int, float]]:
        bonuses = 1 if problem.bonuses is None else problem.bonuses[solution.picks]
        merits = np.round(solution.gains * bonuses / (scale * TIE_TOLERANCE)).tolist()
        idle = {*solution.by_tie_break}
        for step, item in enumerate(solution.picks.tolist()):
            rank = rank_of.get(item, len(rank_of))
            yield rank, step in idle, -merits[step], item, solution.gains[step]

    merged = [*heapq.merge(*map(turns, solutions))]
    return Solution(
        picks=as_indices(turn[3] for turn in merged),
        gains=np.array([turn[4] for turn in merged]),
        stop_reason="budget" if done == problem.constraints.budget else "all_candidates",
        by_tie_break=tuple(step for step, turn in enumerate(merged) if turn[1]),
        notes=next((x.notes for x in sorted(solutions, key=lambda x: x.is_exact) if x.notes), ()),
        is_exact=all(solution.is_exact for solution in solutions),
    )


def _classes(problem: Problem) -> Iterator[tuple[Indices, Problem]]:
    quotas = problem.constraints.groups[0]
    is_candidate = np.bincount(problem.candidates, minlength=len(quotas.group_of)) > 0
    for rows in group_positions(quotas.group_of):
        number = quotas.group_of[rows[0]]
        if not (quota := int(quotas.most[number])):
            continue
        subset, required = Subset.of(rows), quotas.group_of[problem.required] == number
        part = replace(
            problem,
            objective=problem.objective.restricted(subset),
            candidates=np.flatnonzero(is_candidate[rows]),
            constraints=Constraints(budget=quota),
            tie_break=problem.tie_break.restricted(subset),
            required=rows.searchsorted(problem.required[required]),
            bonuses=None if problem.bonuses is None else problem.bonuses[rows],
            points=problem.points and problem.points.restricted(subset),
            progress=no_progress,
        )
        yield rows, part
