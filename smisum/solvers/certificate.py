"""A proven upper bound on the best value that any allowed summary has.

A monotone submodular f satisfies f(S) ≤ f(A) + Σ_{j∈S} f(j | A) for any A, and the best allowed S
for that sum is easy to bound. Functions with a dual tighten this by subgradient steps.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from smisum.core.arrays import Floats, Indices, ranks_within, without
from smisum.functions.base import Relaxation, SetFunction, State
from smisum.functions.measures import conditional_gain
from smisum.kernels.tracking import Estimate
from smisum.solvers.constraints import Slack
from smisum.solvers.problem import Problem, Solution

_STEPS = 150
_PATIENCE = 5
_CLOSE_ENOUGH = 1e-4
_ROUNDING = 1e-12

Relaxations = list[tuple[float, Relaxation]]


class _Packing(NamedTuple):
    total: float
    positions: Indices
    amounts: Floats


@dataclass(frozen=True)
class _AtSet:
    """The bound at one set A: a relaxation with no dual variables."""

    state: State
    offset: float

    def estimates(self) -> Estimate | None:
        if (estimate := self.state.estimates()) is None:
            return None
        values = estimate.values.copy()
        values[self.state.members] = 0
        return Estimate(values, estimate.error)

    def gains(self, items: Indices) -> Floats:
        gains, new = np.zeros(len(items)), ~np.isin(items, self.state.members)
        gains[new] = self.state.gains(items[new])
        return gains

    def slope(self, items: Indices, amounts: Floats) -> Floats:
        return np.zeros(0)

    def moved(self, step: Floats) -> Relaxation:
        return self


def upper_bound(problem: Problem, solution: Solution) -> float | None:
    """A value that no allowed summary exceeds; None if the objective is not submodular.

    With a target, it holds for summaries of the same size.
    """
    traits = problem.objective.traits
    if not traits.submodular:
        return None
    base = problem.objective.value(problem.required)
    rest = conditional_gain(problem.objective, problem.required)
    picks = without(solution.picks, problem.required)
    bounds = _Bounds(problem, len(picks))
    # Where f can fall, only the empty set gives a bound.
    usable = picks if traits.monotone else picks[:0]
    best = min(bounds.exact([(1, prefix)]) for prefix in _prefixes(rest, usable))
    duals = [(weight, term, term.relaxation(picks)) for weight, term in rest.terms()]
    if traits.monotone and any(dual for *_, dual in duals):
        terms = [(weight, dual or _at(term, picks)) for weight, term, dual in duals]
        best = min(best, bounds.exact(bounds.tightened(terms, solution.value - base)))
    return max(solution.value, base + best + _ROUNDING * (abs(base) + abs(best)))


def _at(function: SetFunction, items: Indices) -> _AtSet:
    state = function.start()
    state.add(items)
    return _AtSet(state, function.value(items))


def _prefixes(function: SetFunction, picks: Indices) -> Iterator[_AtSet]:
    state, value = function.start(), 0.0
    for stop in sorted({len(picks) * eighth // 8 for eighth in (0, 1, 2, 4, 6, 8)}):
        value += float(state.add_in_turn(picks[len(state.members) : stop]).sum())
        yield _AtSet(state, value)


class _Bounds:
    def __init__(self, problem: Problem, size: int) -> None:
        self._problem, self._slack = problem, Slack(problem.constraints)
        self._slack.add(problem.required)
        self._items = problem.candidates
        slots = self._slack.slots if problem.target is None else size
        self._slots = int(min(slots, len(self._items)))

    def exact(self, terms: Relaxations) -> float:
        """The bound of these terms. Estimates choose which gains to compute, and bound the rest."""
        rough, error = self._rough(terms)
        upper_bounds = rough + error
        if error:
            at = self._best_packing(upper_bounds).positions
            near = np.flatnonzero(upper_bounds >= rough[at].min(initial=np.inf) - error)
            near = near[np.argsort(-upper_bounds[near])[: 4 * len(at) + 64]]
            upper_bounds[near] = sum(
                weight * term.gains(self._items[near]) for weight, term in terms
            )
        return _offset(terms) + self._best_packing(upper_bounds).total

    def tightened(self, terms: Relaxations, value: float) -> Relaxations:
        """The terms after Polyak's steps towards the value, halved when they stop helping."""
        best, best_terms, pace, stalled = np.inf, terms, 1.0, 0
        for step in range(_STEPS):
            packing = self._best_packing(self._rough(terms)[0])
            bound = _offset(terms) + packing.total
            if bound < best:
                best, best_terms, stalled = bound, terms, 0
            elif (stalled := stalled + 1) == _PATIENCE:
                pace, stalled = pace / 2, 0
            chosen = self._items[packing.positions]
            slopes = [weight * term.slope(chosen, packing.amounts) for weight, term in terms]
            steepness = sum(float(slope @ slope) for slope in slopes)
            if steepness == 0 or best - value <= _CLOSE_ENOUGH * value:
                break
            length = pace * (bound - value) / steepness
            pairs = zip(terms, slopes, strict=True)
            terms = [(weight, term.moved(-length * slope)) for (weight, term), slope in pairs]
            self._problem.progress(step + 1, _STEPS)
        return best_terms

    def _rough(self, terms: Relaxations) -> tuple[Floats, float]:
        total, error = np.zeros(len(self._items)), 0.0
        for weight, term in terms:
            if (estimate := term.estimates()) is None:
                total += weight * term.gains(self._items)
            else:
                total += weight * estimate.values[self._items]
                error += weight * estimate.error
        return total, error

    def _best_packing(self, gains: Floats) -> _Packing:
        """The most that an allowed set can gain: the least that any one constraint allows."""
        order = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]
        constraints, slack = self._problem.constraints, self._slack
        choices = [order[: self._slots]]
        for groups, counts in zip(constraints.groups, slack.counts, strict=True):
            group_of = groups.group_of[self._items[order]]
            has_room = ranks_within(group_of) < (groups.most - counts)[group_of]
            choices.append(order[has_room][: self._slots])
        packings = [_Packing(float(gains[at].sum()), at, np.ones(len(at))) for at in choices]
        for limit, used in zip(constraints.limits, slack.used, strict=True):
            if limit.prices is not None and limit.prices.min() >= 0:
                prices, room = limit.prices[self._items], limit.threshold - used
                packings.append(_fractional(gains, order, prices, room))
        return min(packings, key=lambda packing: packing.total)


def _offset(terms: Relaxations) -> float:
    return sum(weight * term.offset for weight, term in terms)


def _fractional(gains: Floats, useful: Indices, prices: Floats, room: float) -> _Packing:
    order = useful[np.argsort(prices[useful] / gains[useful], kind="stable")]
    spent = prices[order].cumsum()
    whole = int(np.searchsorted(spent, room, side="right"))
    order, amounts = order[: whole + 1], np.ones(min(whole + 1, len(order)))
    if whole < len(order):
        amounts[whole] -= (spent[whole] - room) / prices[order[whole]]
    return _Packing(float(gains[order] @ amounts), order, amounts)
