"""Greedy on a sample, refined on all the data."""

from dataclasses import replace

from smisum.optimizers.greedy import greedy_for
from smisum.optimizers.problem import Optimizer, Problem, Solution
from smisum.optimizers.refinement import ROUNDS, refined
from smisum.optimizers.subproblems import parts_of, sample_size, solve_sample
from smisum.settings import Count, Whole


class Sampled(Optimizer, frozen=True, tag="sampled"):
    """Optimize on a sample, then move each pick to the best item of its own cell."""

    size: Count | None = None
    rounds: Whole = ROUNDS

    def solve(self, problem: Problem) -> Solution:
        whole = parts_of(problem, self.name).size
        if (size := self.size or sample_size(problem)) >= whole:
            return greedy_for(problem).solve(problem)
        first = solve_sample(problem, size, problem.objective.importance())
        note = (
            f"Optimized on a sample of about {size:,} of the {whole:,} items. The value is exact, "
            "and optimizer: lazy or greedy would make the search exact too."
        )
        solution = refined(problem, first, size, self.rounds)
        return replace(solution, optimizer=self.name, notes=(note,))
