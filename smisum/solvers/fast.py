"""The best approximate search for the numbers of items and picks."""

from dataclasses import replace

from smisum.core.errors import InputError
from smisum.solvers.greedy import greedy_for
from smisum.solvers.problem import Optimizer, Problem, Solution
from smisum.solvers.sampled import Sampled, can_sample

LARGEST_EXACT = 75_000
FEWEST_PICKS, _FEWEST_ITEMS = 250, 2000
LOWER_BOUND = "The value is a lower bound, and evaluate gives the exact one."


class Fast(Optimizer, frozen=True, tag="fast"):
    """Nearly greedy's value in a fraction of its time: on a neighbour graph, or on a sample."""

    def solve(self, problem: Problem) -> Solution:
        if problem.points is None or not problem.may_be_approximate:
            raise InputError("optimizer: fast cannot go with limits or until. Use auto.")
        if problem.constraints.is_separable:
            from smisum.solvers.classes import falls_apart, solve_by_class

            if falls_apart(problem):
                return replace(solve_by_class(problem, self.solve), optimizer=self.name)
        if (solution := _on_graph(problem, problem.points.size)) is None:
            solution = (Sampled() if can_sample(problem) else greedy_for(problem)).solve(problem)
        return replace(solution, optimizer=self.name)


def _on_graph(problem: Problem, size: int) -> Solution | None:
    if size < _FEWEST_ITEMS or problem.most_picks < FEWEST_PICKS:
        return None
    from smisum.kernels.inverted_file import can_probe
    from smisum.solvers.on_graph import solve_on_graph

    bands = problem.objective.bands()
    if not bands or (size > LARGEST_EXACT and not all(can_probe(x.band.kernel) for x in bands)):
        return None
    solution = solve_on_graph(problem, bands, size)
    value = "The value is exact." if solution.is_exact else LOWER_BOUND
    return replace(solution, notes=(f"Optimized on a graph of near neighbours. {value}",))
