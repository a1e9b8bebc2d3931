"""Greedy (Nemhauser, Wolsey and Fisher, 1978): plain, lazy (Minoux, 1978), and under limits."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np

from smisum.core.arrays import Indices, as_indices
from smisum.core.errors import InputError
from smisum.functions.modular import Modular
from smisum.solvers.constraints import Constraints, InfeasibleError, Limit
from smisum.solvers.problem import Optimizer, Problem, Solution, best_of, greedy_guarantee
from smisum.solvers.search import GreedySearch

MOST_ENUMERATED_SETS = 50_000

# Items that use nothing then rank by their gains, above all others.
_NEXT_TO_NOTHING = 1e-12
_MOST_BOUND_ROUNDS = 5


class _Exact(Optimizer, frozen=True):
    """What the two forms of exact greedy share."""

    def is_incremental(self, problem: Problem) -> bool:
        is_free = problem.constraints.is_budget_only and not len(problem.required)
        return is_free and problem.target is None


class Greedy(_Exact, frozen=True, tag="greedy"):
    """Take the item that adds most, again and again."""

    def solve(self, problem: Problem) -> Solution:
        return replace(_solve(problem, lazy=False), optimizer=self.name)


class Lazy(_Exact, frozen=True, tag="lazy"):
    """The same picks as greedy, skipping items whose earlier gain was already too small."""

    def solve(self, problem: Problem) -> Solution:
        if not problem.objective.traits.submodular:
            raise InputError(
                "optimizer: lazy would skip good items here, because this objective's gains can "
                "rise. Use auto or greedy."
            )
        return replace(_solve(problem, lazy=True), optimizer=self.name)


def greedy_for(problem: Problem) -> Optimizer:
    return Lazy() if problem.objective.traits.submodular else Greedy()


def _solve(problem: Problem, *, lazy: bool) -> Solution:
    search, constraints = GreedySearch(problem, lazy=lazy), problem.constraints
    if constraints.is_separable:
        _take_by_class(search, lazy=lazy)
    solution = search.solution(search.grow(search.best))
    if constraints.limits and (search.was_limited or problem.target is not None):
        solution = _improve_within_limits(problem, solution, lazy=lazy)
    if problem.target is not None:
        return solution
    if not search.was_limited:
        constraints = Constraints(budget=constraints.budget)
    guarantee = greedy_guarantee(problem.objective.traits, constraints, problem.enumeration)
    return replace(solution, guarantee=guarantee)


def _take_by_class(search: GreedySearch, *, lazy: bool) -> None:
    """Take every pick that has a gain from a search within its class, whose steps are short."""
    from smisum.solvers.classes import falls_apart, solve_by_class

    def solve(part: Problem) -> Solution:
        within = GreedySearch(part, lazy=lazy)
        while (
            within.room and (pick := within.choose(within.best)) and within.is_positive(pick.gain)
        ):
            within.take(pick)
        return within.solution("budget")

    if falls_apart(search.problem):
        found, held = solve_by_class(search.problem, solve), len(search.problem.required)
        search.take_all(found.picks[held:], found.gains[held:])


def _improve_within_limits(problem: Problem, plain: Solution, *, lazy: bool) -> Solution:
    """The best of plain greedy's solution, the ratio greedy's, and those of the other starts."""
    root = GreedySearch(problem, lazy=lazy)
    prices = slot_prices(problem)
    solutions = [plain, *(_grown(root, as_indices(), price) for price in prices)]
    for start in problem.starts:
        if problem.objective.value(start) > max(solution.value for solution in solutions):
            solutions.append(_grown(root, start, None))
    solutions += [_grown(root, seed, prices[-1]) for seed in _seeds(root, problem.enumeration)]
    best = best_of(problem, solutions)
    if all(limit.prices is not None for limit in problem.constraints.limits):
        return best
    for _ in range(_MOST_BOUND_ROUNDS):
        better = best_of(problem, [best, *_under_modular_bounds(root, best.picks, lazy)])
        if better is best:
            break
        best = better
    return best


def slot_prices(problem: Problem) -> list[float]:
    """The prices to try for a place in the summary. With a budget, a free item still uses one."""
    budget = problem.constraints.budget
    return [_NEXT_TO_NOTHING] if budget is None else [_NEXT_TO_NOTHING, 1 / budget]


def _grown(root: GreedySearch, start: Indices, slot_price: float | None) -> Solution:
    search = root.copy()
    search.take_allowed(start)
    return search.solution(search.grow(partial(search.best, slot_price=slot_price)))


def _seeds(root: GreedySearch, depth: int) -> Iterator[Indices]:
    """The sets to start from in partial enumeration (Sviridenko, 2004)."""
    pool = root.slack.admitted(root.candidates).tolist() if depth else []
    sizes = range(1, depth + 1)
    if (count := sum(math.comb(len(pool), size) for size in sizes)) > MOST_ENUMERATED_SETS:
        raise InputError(
            f"cost.enumerate: {depth} would start from {count:,} sets, and the limit is "
            f"{MOST_ENUMERATED_SETS:,}. Lower it."
        )
    return (as_indices(seed) for size in sizes for seed in combinations(pool, size))


def _under_modular_bounds(root: GreedySearch, picks: Indices, lazy: bool) -> Iterator[Solution]:
    """One round of the iterated submodular knapsack (Iyer and Bilmes, 2013).

    Each limit becomes a plain knapsack that agrees with it at `picks`. That solution is then
    checked against the true limits, and topped up within them.
    """
    problem = root.problem
    limits = tuple(_modular_bound(limit, picks, problem) for limit in problem.constraints.limits)
    with suppress(InfeasibleError):
        bounded = replace(problem, constraints=replace(problem.constraints, limits=limits))
        price = slot_prices(problem)[-1]
        inner = _grown(GreedySearch(bounded, lazy=lazy), as_indices(), price)
        yield _grown(root, inner.picks, price)


def _modular_bound(limit: Limit, picks: Indices, problem: Problem) -> Limit:
    """The limit as a knapsack that is tight at the picks X, and never below the true usage.

    It is usage(X) − Σ_{j∈X∖A} usage(j | X∖j) + Σ_{j∈A∖X} usage(j).
    """
    if limit.prices is not None:
        return limit
    items = np.concatenate([problem.candidates, problem.required])
    state, prices = limit.usage.start(), np.zeros(items.max() + 1)
    prices[items] = state.rough_gains(items)
    state.add(picks)
    prices[picks] = state.losses(picks)
    prices = np.maximum(prices, 0)
    fixed = limit.usage.value(picks) - prices[picks].sum()
    return replace(limit, usage=Modular(prices), most=max(limit.most - fixed, 0))
