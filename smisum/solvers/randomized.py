"""The randomized optimizers, and a random baseline.

Stochastic greedy is by Mirzasoleiman and others (2015), random greedy by Buchbinder, Feldman, Naor
and Schwartz (2014), and double greedy by the same four (2012).
"""

import math
from dataclasses import replace
from functools import partial
from typing import Annotated

import numpy as np
from msgspec import Meta

from smisum.core.arrays import Indices, as_indices
from smisum.core.errors import InputError
from smisum.solvers.problem import (
    GREEDY_RATIO,
    Guarantee,
    Optimizer,
    Problem,
    Solution,
    StopReason,
    on_average,
)
from smisum.solvers.search import Finder, GreedySearch, Pick, replayed

_MOST_DECIDED_QUIETLY = 1000


class Stochastic(Optimizer, frozen=True, tag="stochastic"):
    """Take the best of a random (n/k)·ln(1/epsilon) candidates at each step."""

    epsilon: Annotated[float, Meta(gt=0, lt=1)] = 0.01

    def solve(self, problem: Problem) -> Solution:
        traits = problem.objective.traits
        per_pick = len(problem.candidates) / max(1, self._budget_of(problem))
        sample_size = math.ceil(-per_pick * math.log(self.epsilon))
        search = GreedySearch(problem, lazy=traits.submodular)

        def find(pool: Indices) -> Pick | None:
            pick = search.best(np.sort(problem.randomness.sample(pool, sample_size)))
            if pick and (
                search.is_positive(pick.gain) or (problem.fills_budget and pick.gain > -np.inf)
            ):
                return pick
            # A sample with no gain does not show that the objective is used up.
            return search.best(pool)

        return search.solution(search.grow(find), self._guarantee(problem))

    def _guarantee(self, problem: Problem) -> Guarantee | None:
        traits, ratio = problem.objective.traits, GREEDY_RATIO - self.epsilon
        if (
            traits.monotone
            and traits.submodular
            and problem.constraints.is_budget_only
            and ratio > 0
        ):
            return on_average(ratio, f"1 - 1/e - {self.epsilon:g}")
        return None


class RandomGreedy(Optimizer, frozen=True, tag="random_greedy"):
    """Take one of the k best candidates at random, k times. Suits non-monotone objectives."""

    takes_bonuses = False

    def solve(self, problem: Problem) -> Solution:
        traits, steps = problem.objective.traits, self._budget_of(problem)
        search = GreedySearch(problem, lazy=traits.submodular)
        for _ in range(steps):
            if search.has_reached_target:
                break
            pick = search.choose(partial(_at_rank, search, problem.randomness.below(steps)))
            # A draw that lands on no gain is the algorithm's dummy item.
            if pick is not None and search.is_positive(pick.gain):
                search.take(pick)
        # Greedy picks in the places that dummies left can only raise the value.
        solution = search.solution(search.grow(search.best), random_greedy_guarantee(problem))
        return replace(solution, optimizer=self.name)


def _at_rank(search: GreedySearch, rank: int, pool: Indices) -> Pick | None:
    """The candidate that has `rank` better ones, from exact gains of those that could be it."""
    if rank >= len(pool):
        return None
    if (estimate := search.state.estimates()) is not None:
        rough = estimate.values[pool]
        offsets = rough + np.partition(-rough, rank)[rank]
        rank -= int(np.count_nonzero(offsets > 2 * estimate.error))
        pool = pool[abs(offsets) <= 2 * estimate.error]
    gains = search.state.gains(pool)
    at = np.argsort(-gains, kind="stable")[rank]
    return Pick(int(pool[at]), float(gains[at]))


def random_greedy_guarantee(problem: Problem) -> Guarantee | None:
    traits = problem.objective.traits
    if not (traits.submodular and traits.never_negative and problem.constraints.is_budget_only):
        return None
    return on_average(GREEDY_RATIO, "1 - 1/e") if traits.monotone else on_average(1 / math.e, "1/e")


class DoubleGreedy(Optimizer, frozen=True, tag="double_greedy"):
    """Decide each item once, between a set that grows and one that shrinks. Needs no budget."""

    needs_bound = False
    takes_bonuses = False

    def solve(self, problem: Problem) -> Solution:
        traits = problem.objective.traits
        self._require_a_set_function(problem)
        if problem.target is not None:
            raise InputError("optimizer: double_greedy cannot stop at until. Use auto.")
        if traits.fills_budget and problem.objective.value(problem.candidates) == -np.inf:
            raise InputError(
                "optimizer: double_greedy starts from all the items, and their determinant is 0. "
                "Use auto or local_search."
            )
        # Dropping an item never pays if the objective is monotone.
        kept = problem.candidates if traits.monotone else _decide_each(problem)
        solution = self._finished(problem, kept)
        if traits.monotone or len(problem.candidates) <= _MOST_DECIDED_QUIETLY:
            return solution
        note = "double_greedy decides one item at a time, which is slow. auto is far faster."
        return replace(solution, notes=(note,))

    def _finished(self, problem: Problem, kept: Indices) -> Solution:
        traits, constraints = problem.objective.traits, problem.constraints
        if constraints.budget is None and constraints.is_budget_only:
            proven = traits.submodular and traits.never_negative
            guarantee = on_average(1 / 2, "1/2") if proven else None
            return replayed(problem, kept).solution("each_item_decided", guarantee)
        # The algorithm knows no constraints, so greedy takes the best of its set that fit.
        search = GreedySearch(problem, lazy=traits.submodular)
        while search.room and (pick := search.choose(search.best, kept)):
            if not search.is_positive(pick.gain):
                break
            search.take(pick)
        return search.solution(search.grow(search.best))


def _decide_each(problem: Problem) -> Indices:
    growing, shrinking = problem.objective.start(), problem.objective.start()
    growing.add(problem.required)
    shrinking.add(np.concatenate([problem.required, problem.candidates]))
    draws = problem.randomness.uniform(len(problem.candidates))
    for done, (item, draw) in enumerate(zip(problem.candidates.tolist(), draws, strict=True)):
        for_adding = max(float(growing.gains(as_indices([item]))[0]), 0)
        for_dropping = max(-float(shrinking.losses(as_indices([item]))[0]), 0)
        if for_dropping == 0 or draw * (for_adding + for_dropping) < for_adding:
            growing.add([item])
        else:
            shrinking.remove(item)
        problem.progress(done + 1, len(draws))
    return growing.members


class Random(Optimizer, frozen=True, tag="random"):
    """Take candidates uniformly at random."""

    takes_bonuses = False

    def solve(self, problem: Problem) -> Solution:
        search = GreedySearch(problem)
        priorities = problem.randomness.uniform(int(problem.candidates.max(initial=0)) + 1)

        def find(pool: Indices) -> Pick | None:
            pick = search.highest(pool, priorities[pool])
            if pick is None or pick.gain > -np.inf:
                return pick
            possible = pool[search.state.gains(pool) > -np.inf]
            return search.highest(possible, priorities[possible]) if len(possible) else pick

        reason = self._fill(search, find)
        search.meet_minimums()
        return search.solution(reason)

    def _fill(self, search: GreedySearch, find: Finder) -> StopReason:
        while not search.has_reached_target:
            if not search.room or (pick := search.choose(find)) is None:
                return search.reason_when_full
            if pick.gain == -np.inf:
                return "zero_determinant"
            search.take(pick)
        return "until"
