"""Stochastic greedy (Mirzasoleiman and others, 2015)."""

import math
from typing import Annotated

import numpy as np
from msgspec import Meta

from smisum.optimizers.greedy import GREEDY_GUARANTEE
from smisum.optimizers.problem import Guarantee, Optimizer, Problem, Solution
from smisum.optimizers.summary import Summary


class Stochastic(Optimizer, frozen=True, tag="stochastic"):
    """Take the best of a random (n/k)·ln(1/epsilon) candidates at each step."""

    epsilon: Annotated[float, Meta(gt=0, lt=1)] = 0.01

    def solve(self, problem: Problem) -> Solution:
        traits = problem.objective.traits
        summary = Summary(problem, lazy=traits.submodular)
        per_pick = len(problem.candidates) / max(1, summary.room)
        sample_size = math.ceil(per_pick * math.log(1 / self.epsilon))

        def propose() -> tuple[int, float]:
            sample = problem.randomness.sample(summary.candidates, sample_size)
            item, gain = summary.best(np.sort(sample))
            # A sample with no gain does not show that the objective is used up.
            useful = summary.is_positive(gain) or (traits.fills_budget and gain > -np.inf)
            return (item, gain) if useful else summary.best()

        return summary.solution(summary.grow(propose), self._guarantee())

    def _guarantee(self) -> Guarantee | None:
        ratio = GREEDY_GUARANTEE.ratio - self.epsilon
        statement = (
            f"1 - 1/e - {self.epsilon:g} ({ratio:.0%}) of the best possible value on average"
        )
        return Guarantee(ratio, in_expectation=True, statement=statement) if ratio > 0 else None
