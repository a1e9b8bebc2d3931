"""Randomized double greedy (Buchbinder, Feldman, Naor and Schwartz, 2012)."""

from dataclasses import replace

import numpy as np

from smisum.compute.arrays import Indices, as_indices
from smisum.errors import InputError
from smisum.optimizers.guarantees import on_average
from smisum.optimizers.problem import Optimizer, Problem, Solution
from smisum.optimizers.summary import Summary, replayed

_MOST_DECIDED_QUIETLY = 1000


class DoubleGreedy(Optimizer, frozen=True, tag="double_greedy"):
    """Decide each item once, between a set that grows and one that shrinks. Needs no budget."""

    @property
    def needs_bound(self) -> bool:
        return False

    @property
    def takes_bonuses(self) -> bool:
        return False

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
        summary = Summary(problem, lazy=traits.submodular)
        while summary.room and (pick := summary.choose(summary.best, kept)):
            if not summary.is_positive(pick.gain):
                break
            summary.take(pick)
        return summary.solution(summary.grow(summary.best))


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
