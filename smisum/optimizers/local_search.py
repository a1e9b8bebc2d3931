"""Local search, from any other optimizer's result."""

from dataclasses import replace

from smisum.optimizers.auto import Auto
from smisum.optimizers.baseline import Random
from smisum.optimizers.continuous import Continuous
from smisum.optimizers.distributed import Distributed
from smisum.optimizers.double_greedy import DoubleGreedy
from smisum.optimizers.greedy import Greedy, Lazy
from smisum.optimizers.polishing import polished
from smisum.optimizers.problem import Optimizer, Problem, Solution
from smisum.optimizers.random_greedy import RandomGreedy
from smisum.optimizers.sampled import Sampled
from smisum.optimizers.softmax import Softmax
from smisum.optimizers.stochastic import Stochastic
from smisum.optimizers.summary import Summary
from smisum.settings import Count

Constructive = (
    Auto
    | Greedy
    | Lazy
    | Stochastic
    | Random
    | RandomGreedy
    | DoubleGreedy
    | Continuous
    | Sampled
    | Distributed
    | Softmax
)


class LocalSearch(Optimizer, frozen=True, tag="local_search"):
    """Polish another optimizer's result until no single change improves it."""

    start: Constructive = Auto()
    sweeps: Count = 100

    @property
    def needs_bound(self) -> bool:
        return self.start.needs_bound

    @property
    def takes_bonuses(self) -> bool:
        return self.start.takes_bonuses

    def solve(self, problem: Problem) -> Solution:
        if problem.initial is None:
            first = self.start.solve(problem)
        else:
            summary = Summary(problem)
            summary.take_allowed(problem.initial)
            first = summary.solution(summary.grow(summary.best))
        return replace(polished(problem, first, self.sweeps), optimizer=self.name)
