"""Choosing an optimizer from the objective's traits."""

from smisum.optimizers.greedy import Greedy, Lazy
from smisum.optimizers.problem import Optimizer, Problem, Solution


class Auto(Optimizer, frozen=True, tag="auto"):
    """Lazy where gains can only fall, and plain greedy elsewhere."""

    def chosen_for(self, problem: Problem) -> Optimizer:
        return Lazy() if problem.objective.traits.submodular else Greedy()

    def solve(self, problem: Problem) -> Solution:
        return self.chosen_for(problem).solve(problem)
