"""Local search, from any other optimizer's result."""

from dataclasses import replace

from smisum.core.settings import Count
from smisum.solvers.auto import Auto
from smisum.solvers.continuous import Continuous
from smisum.solvers.distributed import Distributed
from smisum.solvers.fast import Fast
from smisum.solvers.greedy import Greedy, Lazy
from smisum.solvers.polishing import polished
from smisum.solvers.problem import Optimizer, Problem, Solution
from smisum.solvers.randomized import DoubleGreedy, Random, RandomGreedy, Stochastic
from smisum.solvers.sampled import Sampled
from smisum.solvers.search import GreedySearch
from smisum.solvers.softmax import Softmax

Constructive = (
    Auto
    | Greedy
    | Lazy
    | Stochastic
    | Random
    | RandomGreedy
    | DoubleGreedy
    | Continuous
    | Fast
    | Sampled
    | Distributed
    | Softmax
)


class LocalSearch(Optimizer, frozen=True, tag="local_search"):
    """Polish another optimizer's result until no single change improves it."""

    start: Constructive = Auto()
    sweeps: Count = 100

    @property
    def first(self) -> Optimizer:
        return self.start

    def solve(self, problem: Problem) -> Solution:
        if problem.initial is None:
            first = self.start.solve(problem)
        else:
            search = GreedySearch(problem)
            search.take_allowed(problem.initial)
            first = search.solution(search.grow(search.best))
        return replace(polished(problem, first, self.sweeps), optimizer=self.name)
