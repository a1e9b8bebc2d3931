"""A summary under construction, and the one loop that grows it."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from smisum.compute.arrays import Floats, Indices, as_indices, without, without_one
from smisum.constraints.allowance import Allowance
from smisum.constraints.completion import find_completion
from smisum.constraints.rules import InfeasibleError
from smisum.optimizers.guarantees import Guarantee
from smisum.optimizers.problem import Problem, Solution, StopReason, no_progress
from smisum.optimizers.search import Front, find_best, tolerance

# After this many picks in a row that would strand a minimum, take one known not to.
_DEAD_ENDS_TRIED = 20
# Estimates cover the whole collection, which does not pay for fewer than one item in this many.
_SPARSEST_TO_ESTIMATE = 64
# From here on, going through every ceiling takes longer than computing the few gains in doubt.
_FEWEST_FOR_A_FRONT = 16_000


class Pick(NamedTuple):
    item: int
    gain: float


Finder: TypeAlias = Callable[[Indices], Pick | None]
"""Chooses among admitted candidates, given in ascending order."""


class Summary:
    def __init__(self, problem: Problem, *, lazy: bool = False) -> None:
        """`lazy` keeps old gains as ceilings, which is right only where gains never rise."""
        self.problem = problem
        self.state = problem.objective.start()
        self.allowance = Allowance(problem.constraints)
        self.candidates = problem.candidates
        self.value = 0.0
        self.was_limited = False
        """Whether anything but the budget has kept a candidate out."""
        self._completion = as_indices()
        self._ceilings = np.full(int(problem.candidates.max(initial=0)) + 1, np.inf)
        self._lazy = lazy
        self._front: Front | None = None
        self._keeps_front = (
            lazy
            and problem.constraints.is_budget_only
            and problem.bonuses is None
            and not problem.objective.traits.quadratic
            and len(problem.candidates) >= _FEWEST_FOR_A_FRONT
        )
        self._gains: tuple[float, ...] = ()
        self._scale = 0.0
        self._by_preference: tuple[int, ...] = ()
        for item in problem.required.tolist():
            self.take(self.pick(item))
        completion = find_completion(self.allowance, self.candidates, problem.starts, thorough=True)
        if completion is None:
            held = ", include" if len(problem.required) else ""
            raise InfeasibleError(
                f"No summary was found that meets all of: {problem.constraints.describe()}{held}. "
                "Loosen one of them."
            )
        self._completion = completion

    @property
    def room(self) -> int:
        """The most items that it could still take."""
        return int(min(self.allowance.slots, len(self.candidates)))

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
        twin.state, twin.allowance = self.state.copy(), self.allowance.copy()
        twin._ceilings = self._ceilings.copy()
        return twin

    def choose(self, find: Finder, among: Indices | None = None) -> Pick | None:
        """`find`'s choice among the candidates that leave every constraint within reach."""
        deferred = self.problem.deferred
        for attempt in range(_DEAD_ENDS_TRIED + 1):
            pool = self.allowance.admitted(self.candidates)
            self.was_limited |= len(pool) < len(self.candidates)
            if attempt == _DEAD_ENDS_TRIED and len(self._completion):
                pool = np.sort(self._completion)
            elif among is not None:
                pool = pool[np.isin(pool, among)]
            pools = [pool] if deferred is None else [pool[~deferred[pool]], pool[deferred[pool]]]
            if (pick := next(filter(None, (find(x) for x in pools if len(x))), None)) is None:
                return None
            if self._allows(pick.item):
                return pick
        return None

    def best(self, pool: Indices, slot_price: float | None = None) -> Pick | None:
        """The largest gain that fits; with a slot price, the largest gain for what it uses."""
        if not (self._keeps_front and pool is self.candidates):
            return self._search(pool, slot_price)
        if self._front is not None and len(self._front.items):
            pick = self._search(self._front.items)
            if pick and self.is_positive(pick.gain - self._front.others):
                return pick
        pick = self._search(pool)
        self._front = Front.of(pool, self._ceilings[pool], len(pool) // _SPARSEST_TO_ESTIMATE)
        return pick

    def _search(self, pool: Indices, slot_price: float | None = None) -> Pick | None:
        ceilings = self._ceilings[pool]
        is_dense = len(pool) * _SPARSEST_TO_ESTIMATE > len(self._ceilings)
        fresh = self.state.ceilings() if is_dense else None
        if fresh is not None:
            np.minimum(ceilings, fresh[pool], out=ceilings)
        fits = np.ones(len(pool), dtype=bool)

        def worth(gains: Floats, shares: Floats, items: Indices) -> Floats:
            gains = self._with_bonuses(gains, items)
            if slot_price is None:
                return gains
            return np.where(gains > tolerance(self._scale, 0), gains / (shares + slot_price), gains)

        def score(batch: Indices) -> Floats:
            shares = self.allowance.shares(pool[batch])
            fits[batch] = np.isfinite(shares)
            scores, fitting = np.full(len(batch), -np.inf), batch[fits[batch]]
            ceilings[fitting] = self.state.gains(pool[fitting])
            scores[fits[batch]] = worth(ceilings[fitting], shares[fits[batch]], pool[fitting])
            return scores

        floors = ceilings if slot_price is None else self.allowance.share_floors(pool)
        bounds = worth(ceilings, floors, pool).copy()
        at = find_best(score, bounds, self._scale, tight=fresh is not None)
        if self._lazy:
            self._ceilings[pool] = ceilings
        self._rule_out(pool[~fits])
        return Pick(int(pool[at]), float(ceilings[at])) if fits[at] else None

    def _with_bonuses(self, gains: Floats, items: Indices) -> Floats:
        if (bonuses := self.problem.bonuses) is None:
            return gains
        if self.problem.is_filling:  # Its gains are about zero or below, so a factor says little.
            return gains + (bonuses[items] - 1) * (self._scale or 1e-6)
        return np.where(gains > 0, gains * bonuses[items], gains)

    def highest(self, pool: Indices, scores: Floats) -> Pick | None:
        """The item of the pool with the highest of these scores, among those that fit."""

        def score(batch: Indices) -> Floats:
            return np.where(np.isinf(self.allowance.shares(pool[batch])), -np.inf, scores[batch])

        known = scores.copy()
        at = find_best(score, known, 1.0, tight=True)
        return self.pick(int(pool[at])) if known[at] > -np.inf else None

    def take(self, pick: Pick) -> None:
        self.state.add([pick.item])
        self.allowance.add(as_indices([pick.item]))
        self.candidates = without_one(self.candidates, pick.item)
        if self._front is not None:
            self._front = Front(without_one(self._front.items, pick.item), self._front.others)
        self._completion = self._completion[self._completion != pick.item]
        self._gains += (pick.gain,)
        self.value += pick.gain
        self._scale = max(self._scale, abs(pick.gain))
        self.problem.progress(len(self._gains), len(self._gains) + self.room)

    def take_allowed(self, items: Indices) -> None:
        """Take these items in order, passing over any that the constraints do not allow."""
        items = items if self.problem.deferred is None else items[~self.problem.deferred[items]]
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
        while self.allowance.is_short:
            serving = self.candidates[self.allowance.serves(self.candidates) > 0]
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
        twin.allowance.remove(item)
        twin._front = None
        twin.candidates = without(self.problem.candidates, twin.state.members)
        twin._gains, twin._completion = self._gains[1:], as_indices([item])
        return twin

    @property
    def fullness(self) -> StopReason:
        """Why it takes no more, given that there is no room or nothing fits."""
        if not self.allowance.slots:
            return "budget"
        everything = len(self.problem.candidates) + len(self.problem.required)
        return "all_candidates" if len(self._gains) == everything else "constraints"

    def solution(self, stop_reason: StopReason, guarantee: Guarantee | None = None) -> Solution:
        return Solution(
            picks=self.state.members,
            gains=np.array(self._gains),
            stop_reason=stop_reason,
            guarantee=guarantee if self.problem.target is None else None,
            by_preference=self._by_preference,
            used=tuple(self.allowance.used),
        )

    def _step(self, find: Finder) -> StopReason | None:
        traits, has_budget = self.problem.objective.traits, self.allowance.slots < np.inf
        if self.has_reached_target:
            return "until"
        if not self.room:
            return self.fullness
        is_filling = self.problem.is_filling
        if not (traits.submodular and self._by_preference):
            if (pick := self.choose(find)) is None:
                return "constraints"
            if pick.gain == -np.inf:
                return "zero_determinant"
            # A minimum of distances is blind to most items, so its zero gains are no judgement.
            is_blind = not traits.submodular and not self.is_positive(abs(pick.gain))
            if self.is_positive(pick.gain) or (is_filling and not is_blind):
                self.take(pick)
                return None
        # With no budget to fill, only gains that may yet rise are a reason to go on.
        if not (traits.monotone or is_filling) or (traits.submodular and not has_budget):
            return "no_positive_gain"
        return self._take_preferred()

    def _take_preferred(self) -> StopReason | None:
        scores = self.problem.preference.scores(self.state.members)
        if self.problem.bonuses is not None:
            scores = scores + (self.problem.bonuses - 1) * (np.ptp(scores) or 1)

        def find(pool: Indices) -> Pick | None:
            if not self.problem.objective.traits.monotone:
                gains = self.state.gains(pool)
                pool = pool[gains >= min(0, gains.max()) - tolerance(self._scale, 0)]
            return self.highest(pool, scores[pool])

        if (pick := self.choose(find)) is None:
            return "constraints"
        self._by_preference += (len(self._gains),)
        self.take(pick)
        return None

    def _allows(self, item: int) -> bool:
        """Whether the constraints can still be met with this item. If not, it is dropped."""
        if self.problem.constraints.is_budget_only:
            return True
        if not self.allowance.is_short:
            fits = self.allowance.fits(item)
            self._rule_out(as_indices([] if fits else [item]))
            return fits
        after = self.allowance.copy()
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


def replayed(problem: Problem, picks: Indices) -> Summary:
    """The summary of picks that are known to be allowed."""
    summary = Summary(replace(problem, progress=no_progress))
    for item in without(picks, problem.required).tolist():
        summary.take(summary.pick(item))
    return summary
