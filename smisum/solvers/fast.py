"""The best approximate search for the numbers of items and picks."""

from dataclasses import replace

from smisum.core.errors import InputError
from smisum.solvers.greedy import greedy_for
from smisum.solvers.problem import Optimizer, Problem, Solution
from smisum.solvers.sampled import Sampled, can_sample

LARGEST_EXACT = 75_000
_FEWEST_PICKS, _FEWEST_ITEMS = 250, 2000


class Fast(Optimizer, frozen=True, tag="fast"):
    """Nearly greedy's value in a fraction of its time: on a neighbour graph, or on a sample."""

    def solve(self, problem: Problem) -> Solution:
        if problem.points is None or not problem.may_be_approximate:
            raise InputError("optimizer: fast cannot go with limits or until. Use auto.")
        size = problem.points.size
        if size >= _FEWEST_ITEMS and problem.most_picks >= _FEWEST_PICKS:
            from smisum.kernels.inverted_file import can_probe
            from smisum.solvers.on_graph import solve_on_graph

            bands = problem.objective.bands()
            if bands and (size <= LARGEST_EXACT or all(can_probe(x.band.kernel) for x in bands)):
                solution = solve_on_graph(problem, bands, size)
                return replace(solution, optimizer=self.name, notes=(_note(solution),))
        solution = (Sampled() if can_sample(problem) else greedy_for(problem)).solve(problem)
        return replace(solution, optimizer=self.name) if solution.guarantee is None else solution


def _note(solution: Solution) -> str:
    value = "is exact" if solution.is_exact else "is a lower bound; evaluate gives the exact one"
    return f"Optimized on a graph of each item's nearest neighbours. The value {value}."
