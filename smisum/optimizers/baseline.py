"""A random summary, to compare the others with."""

import numpy as np

from smisum.optimizers.problem import Optimizer, Problem, Solution
from smisum.optimizers.summary import Summary


class Random(Optimizer, frozen=True, tag="random"):
    """Take candidates uniformly at random."""

    def solve(self, problem: Problem) -> Solution:
        summary = Summary(problem)
        for item in problem.randomness.sample(problem.candidates, len(problem.candidates)):
            if not summary.room:
                break
            if (gain := summary.gain_of(int(item))) > -np.inf:
                summary.take(int(item), gain)
        return summary.solution("zero_determinant" if summary.room else None, guarantee=None)
