"""Choosing an optimizer from the objective's traits and the constraints."""

from dataclasses import replace

from smisum.optimizers.greedy import Greedy, Lazy
from smisum.optimizers.problem import Optimizer, Problem, Solution, best_of
from smisum.optimizers.random_greedy import RandomGreedy


class Auto(Optimizer, frozen=True, tag="auto"):
    """Lazy where gains can only fall, and plain greedy elsewhere."""

    def solve(self, problem: Problem) -> Solution:
        greedy = Lazy() if problem.objective.traits.submodular else Greedy()
        solution = replace(greedy.solve(problem), optimizer=greedy.name)
        constraints = problem.constraints
        if not (problem.hedged and constraints.is_budget_only and constraints.budget):
            return solution
        # Plain greedy is usually better, but random greedy has the guarantee.
        hedge = replace(RandomGreedy().solve(problem), optimizer=RandomGreedy().name)
        return replace(best_of(problem, [solution, hedge]), guarantee=hedge.guarantee)
