"""The greedy loop, which every optimizer shares, and its lazy search for the best candidate."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from smisum.core.arrays import Floats, Indices, as_indices, without, without_one
from smisum.core.tiles import no_progress
from smisum.solvers.completions import find_completion, require_completion
from smisum.solvers.constraints import InfeasibleError, Slack
from smisum.solvers.problem import Guarantee, Problem, Solution, StopReason

# After this many picks in a row that would strand a minimum, take one known not to.
_DEAD_ENDS_TRIED = 20
# Estimates cover the whole collection, which does not pay for fewer than one item in this many.
_SPARSEST_TO_ESTIMATE = 64
# From here on, going through every bound takes longer than computing the few gains in doubt.
_FEWEST_FOR_A_SHORTLIST = 16_000
TIE_TOLERANCE = 1e-11
"""Gains are tied when they differ by less than this share of the largest gain so far."""

_FIRST_BATCH = 16
_GROWTH = 4


class Pick(NamedTuple):
    """An item and its gain."""

    item: int
    gain: float


type Finder = Callable[[Indices], Pick | None]
"""Chooses among admitted candidates, given in ascending order."""


class GreedySearch:
    """A summary under construction, and the one loop that grows it."""

    def __init__(self, problem: Problem, *, lazy: bool = False) -> None:
        """Start from the required items.

        `lazy` keeps old gains as upper bounds, which is right only where gains never rise.
        """
        self.problem = problem
        self.state = problem.objective.start()
        self.slack = Slack(problem.constraints)
        self.candidates = problem.candidates
        self.value = 0.0
        self.was_limited = False
        """Whether anything but the budget has kept a candidate out."""
        self._completion = as_indices()
        self._upper_bounds = np.full(int(problem.candidates.max(initial=0)) + 1, np.inf)
        self._lazy = lazy
        self._shortlist: Shortlist | None = None
        self._keeps_shortlist = (
            lazy
            and problem.constraints.is_budget_only
            and problem.bonuses is None
            and not problem.objective.traits.quadratic
            and len(problem.candidates) >= _FEWEST_FOR_A_SHORTLIST
        )
        self._gains: tuple[float, ...] = ()
        self._scale = 0.0
        self._by_tie_break: tuple[int, ...] = ()
        for item in problem.required.tolist():
            self.take(self.pick(item))
        completion = find_completion(self.slack, self.candidates, problem.starts, thorough=True)
        self._completion = require_completion(completion, self.slack)

    @property
    def room(self) -> int:
        """The most items that it could still take."""
        return int(min(self.slack.slots, len(self.candidates)))

    @property
    def has_reached_target(self) -> bool:
        target = self.problem.target
        reached = target is not None and not self.is_positive(target - self.value)
        return reached and len(self._gains) > 0

    def is_positive(self, gain: float) -> bool:
        return gain > tolerance(self._scale, gain)

    def pick(self, item: int) -> Pick:
        return Pick(item, float(self.state.gains(as_indices([item]))[0]))

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.state, twin.slack = self.state.copy(), self.slack.copy()
        twin._upper_bounds = self._upper_bounds.copy()
        return twin

    def choose(self, find: Finder, among: Indices | None = None) -> Pick | None:
        """Ask `find` for a pick among the candidates that leave every constraint within reach."""
        for attempt in range(_DEAD_ENDS_TRIED + 1):
            pool = self.slack.admitted(self.candidates)
            self.was_limited |= len(pool) < len(self.candidates)
            if attempt == _DEAD_ENDS_TRIED and len(self._completion):
                pool = np.sort(self._completion)
            elif among is not None:
                pool = pool[np.isin(pool, among)]
            if (
                pick := next(filter(None, map(find, self.problem.by_precedence(pool))), None)
            ) is None:
                return None
            if self._allows(pick.item):
                return pick
        return None

    def best(self, pool: Indices, slot_price: float | None = None) -> Pick | None:
        """The pick with the largest gain that fits; with a slot price, for what it uses."""
        if not (self._keeps_shortlist and pool is self.candidates):
            return self._search(pool, slot_price)
        if self._shortlist is not None and len(self._shortlist.items):
            pick = self._search(self._shortlist.items)
            if pick and self.is_positive(pick.gain - self._shortlist.others):
                return pick
        pick = self._search(pool)
        self._shortlist = Shortlist.of(
            pool, self._upper_bounds[pool], len(pool) // _SPARSEST_TO_ESTIMATE
        )
        return pick

    def _search(self, pool: Indices, slot_price: float | None = None) -> Pick | None:
        upper_bounds = self._upper_bounds[pool]
        is_dense = len(pool) * _SPARSEST_TO_ESTIMATE > len(self._upper_bounds)
        fresh = self.state.upper_bounds() if is_dense else None
        if fresh is not None:
            np.minimum(upper_bounds, fresh[pool], out=upper_bounds)
        fits = np.ones(len(pool), dtype=bool)

        def merit(gains: Floats, shares: Floats, items: Indices) -> Floats:
            gains = self._with_bonuses(gains, items)
            if slot_price is None:
                return gains
            return np.where(gains > tolerance(self._scale, 0), gains / (shares + slot_price), gains)

        def score(batch: Indices) -> Floats:
            shares = self.slack.shares(pool[batch])
            fits[batch] = np.isfinite(shares)
            scores, fitting = np.full(len(batch), -np.inf), batch[fits[batch]]
            upper_bounds[fitting] = self.state.gains(pool[fitting])
            scores[fits[batch]] = merit(upper_bounds[fitting], shares[fits[batch]], pool[fitting])
            return scores

        floors = upper_bounds if slot_price is None else self.slack.share_floors(pool)
        bounds = merit(upper_bounds, floors, pool).copy()
        at = find_best(score, bounds, self._scale, tight=fresh is not None)
        if self._lazy:
            self._upper_bounds[pool] = upper_bounds
        self._rule_out(pool[~fits])
        return Pick(int(pool[at]), float(upper_bounds[at])) if fits[at] else None

    def _with_bonuses(self, gains: Floats, items: Indices) -> Floats:
        if (bonuses := self.problem.bonuses) is None:
            return gains
        if self.problem.fills_budget:  # Its gains are about zero or below, so a factor says little.
            return gains + (bonuses[items] - 1) * (self._scale or 1e-6)
        return np.where(gains > 0, gains * bonuses[items], gains)

    def highest(self, pool: Indices, scores: Floats) -> Pick | None:
        """The item of the pool with the highest of these scores, among those that fit."""

        def score(batch: Indices) -> Floats:
            return np.where(np.isinf(self.slack.shares(pool[batch])), -np.inf, scores[batch])

        known = scores.copy()
        at = find_best(score, known, 1.0, tight=True)
        return self.pick(int(pool[at])) if known[at] > -np.inf else None

    def take(self, pick: Pick) -> None:
        self.state.add([pick.item])
        self.slack.add(as_indices([pick.item]))
        self.candidates = without_one(self.candidates, pick.item)
        if self._shortlist is not None:
            self._shortlist = Shortlist(
                without_one(self._shortlist.items, pick.item), self._shortlist.others
            )
        self._completion = self._completion[self._completion != pick.item]
        self._gains += (pick.gain,)
        self.value += pick.gain
        self._scale = max(self._scale, abs(pick.gain))
        self.problem.progress(len(self._gains), len(self._gains) + self.room)

    def take_all(self, items: Indices, gains: Floats) -> None:
        """Take items that are known to be allowed, and to have these gains in turn."""
        self.state.add(items)
        self.slack.add(items)
        self.candidates = without(self.candidates, items)
        self._gains += tuple(gains.tolist())
        self.value += float(gains.sum())
        self._scale = max(self._scale, float(abs(gains).max(initial=0)))

    def take_allowed(self, items: Indices) -> None:
        """Take these items in order, passing over any that the constraints do not allow."""
        deferred = self.problem.deferred
        items = items if deferred is None else items[deferred[items] == 0]
        for item in items[np.isin(items, self.candidates)].tolist():
            if not self.room or self.has_reached_target:
                return
            if (pick := self.pick(item)).gain > -np.inf and self._allows(item):
                self.take(pick)

    def grow(self, find: Finder) -> StopReason:
        """Take what `find` chooses for as long as that pays, and then meet any minimums."""
        while (reason := self._step(find)) is None:
            pass
        self.meet_minimums()
        return reason

    def meet_minimums(self) -> None:
        while self.slack.is_short:
            serving = self.candidates[self.slack.serves(self.candidates) > 0]
            pick = self.choose(self.best, serving)
            if pick is None or pick.gain == -np.inf:
                raise InfeasibleError(
                    "groups: no summary was found that meets the minimums with a determinant "
                    "above zero. Lower them, or set function.ridge above 0."
                )
            self.take(pick)

    def without(self, item: int) -> Self:
        """A copy that has let go of a member. Its value is right, but its gains are out of date."""
        twin = self.copy()
        twin.value -= float(self.state.losses(as_indices([item]))[0])
        twin.state.remove(item)
        twin.slack.remove(item)
        twin._shortlist = None
        twin.candidates = without(self.problem.candidates, twin.state.members)
        twin._gains, twin._completion = self._gains[1:], as_indices([item])
        return twin

    @property
    def reason_when_full(self) -> StopReason:
        """The stop reason, given that there is no room or nothing fits."""
        if not self.slack.slots:
            return "budget"
        everything = len(self.problem.candidates) + len(self.problem.required)
        return "all_candidates" if len(self._gains) == everything else "constraints"

    def solution(self, stop_reason: StopReason, guarantee: Guarantee | None = None) -> Solution:
        return Solution(
            picks=self.state.members,
            gains=np.array(self._gains),
            stop_reason=stop_reason,
            guarantee=guarantee if self.problem.target is None else None,
            by_tie_break=self._by_tie_break,
            used=tuple(self.slack.used),
        )

    def _step(self, find: Finder) -> StopReason | None:
        traits, has_budget = self.problem.objective.traits, self.slack.slots < np.inf
        if self.has_reached_target:
            return "until"
        if not self.room:
            return self.reason_when_full
        fills_budget = self.problem.fills_budget
        if not (traits.submodular and self._by_tie_break):
            if (pick := self.choose(find)) is None:
                return "constraints"
            if pick.gain == -np.inf:
                return "zero_determinant"
            # Where gains can rise later, a gain of zero says nothing of the item.
            is_tie = not traits.submodular and not self.is_positive(abs(pick.gain))
            if self.is_positive(pick.gain) or (fills_budget and not is_tie):
                self.take(pick)
                return None
        # With no budget to fill, only gains that may yet rise are a reason to go on.
        if not (traits.monotone or fills_budget) or (traits.submodular and not has_budget):
            return "no_positive_gain"
        return self._take_by_tie_break()

    def _take_by_tie_break(self) -> StopReason | None:
        scores = self.problem.tie_scores(self.state.members)

        def find(pool: Indices) -> Pick | None:
            if not self.problem.objective.traits.monotone:
                gains = self.state.gains(pool)
                pool = pool[gains >= min(0, gains.max()) - tolerance(self._scale, 0)]
            return self.highest(pool, scores[pool])

        if (pick := self.choose(find)) is None:
            return "constraints"
        self._by_tie_break += (len(self._gains),)
        self.take(pick)
        return None

    def _allows(self, item: int) -> bool:
        """Whether the constraints can still be met with this item. If not, it is dropped."""
        if self.problem.constraints.is_budget_only:
            return True
        if not self.slack.is_short:
            fits = self.slack.fits(item)
            self._rule_out(as_indices([] if fits else [item]))
            return fits
        after = self.slack.copy()
        after.add(as_indices([item]))
        if (completion := find_completion(after, self.candidates, [self._completion])) is None:
            self._rule_out(as_indices([item]))
            return False
        self._completion = np.append(item, completion)
        return True

    def _rule_out(self, items: Indices) -> None:
        if len(items):
            self.candidates = without(self.candidates, items)
            self.was_limited = True


def replayed(problem: Problem, picks: Indices) -> GreedySearch:
    """A search that has taken these picks, which are known to be allowed."""
    search = GreedySearch(replace(problem, progress=no_progress))
    for item in without(picks, problem.required).tolist():
        search.take(search.pick(item))
    return search


class Shortlist(NamedTuple):
    """The items with the highest upper bounds, among which the next few picks will be."""

    items: Indices
    others: float
    """No other item's gain is above this."""

    @classmethod
    def of(cls, pool: Indices, upper_bounds: Floats, size: int) -> Shortlist:
        others = float(np.partition(upper_bounds, -size - 1)[-size - 1])
        return cls(pool[upper_bounds > others], others)


def tolerance(scale: float, gain: float) -> float:
    return TIE_TOLERANCE * max(scale, abs(gain) if np.isfinite(gain) else 0)


def find_best(
    score: Callable[[Indices], Floats], upper_bounds: Floats, scale: float, *, tight: bool = False
) -> int:
    """The position with the highest score; the first among ties.

    `upper_bounds` has one for each position's score, and is tightened in place. Positions are
    scored from the highest bound down, in growing batches, until no other can win. `tight` says
    that the highest bound will probably do.
    """
    batch_size = 1 if tight else _FIRST_BATCH
    batch = np.flatnonzero(upper_bounds == np.inf)
    if not len(batch):
        batch = _highest(upper_bounds, batch_size)
    unsettled = np.ones(len(upper_bounds), dtype=bool)
    contenders: Indices | None = None
    best = -np.inf
    while len(batch):
        upper_bounds[batch] = scores = score(batch)
        unsettled[batch] = False
        best = max(best, float(scores.max()))
        margin = tolerance(scale, best)
        if contenders is None:
            contenders = np.flatnonzero(upper_bounds >= best - margin)
        else:
            contenders = contenders[upper_bounds[contenders] >= best - margin]
        waiting = unsettled[contenders]
        leader = contenders[waiting.argmin()]
        # A later candidate that can only tie need not be looked at. Equal bounds are common.
        can_win = (contenders < leader) | (upper_bounds[contenders] > best + margin / 1024)
        rivals = contenders[waiting & can_win]
        batch_size *= _GROWTH
        batch = rivals[_highest(upper_bounds[rivals], batch_size)]
    return int(leader)


def _highest(values: Floats, count: int) -> Indices:
    if len(values) <= count:
        return np.arange(len(values))
    if count == 1:
        return np.array([values.argmax()])
    return np.argpartition(values, -count)[-count:]
