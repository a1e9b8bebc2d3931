"""Local search by adding, dropping and swapping single items."""

from dataclasses import replace

from smisum.compute.arrays import Indices, without
from smisum.optimizers.auto import Auto
from smisum.optimizers.baseline import Random
from smisum.optimizers.continuous import Continuous
from smisum.optimizers.distributed import Distributed
from smisum.optimizers.double_greedy import DoubleGreedy
from smisum.optimizers.greedy import Greedy, Lazy
from smisum.optimizers.problem import Optimizer, Problem, Solution, no_progress
from smisum.optimizers.random_greedy import RandomGreedy
from smisum.optimizers.sampled import Sampled
from smisum.optimizers.stochastic import Stochastic
from smisum.optimizers.summary import Summary, replayed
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
)


class LocalSearch(Optimizer, frozen=True, tag="local_search"):
    """Polish another optimizer's result until no single change improves it."""

    start: Constructive = Auto()
    sweeps: Count = 100

    @property
    def needs_bound(self) -> bool:
        return self.start.needs_bound

    def solve(self, problem: Problem) -> Solution:
        if problem.initial is None:
            first = self.start.solve(problem)
        else:
            summary = Summary(problem)
            summary.take_allowed(problem.initial)
            first = summary.solution(summary.grow(summary.best))
        picks = polish(problem, first.picks, self.sweeps)
        if set(picks.tolist()) == set(first.picks.tolist()):
            return replace(first, optimizer=self.name)
        summary = replayed(problem, picks)
        if problem.target is not None and summary.has_reached_target:
            return summary.solution("until")
        # The value only rose, so what was proven of the start still holds.
        return summary.solution(
            "local_optimum" if summary.room else summary.fullness, first.guarantee
        )


def polish(problem: Problem, picks: Indices, sweeps: int) -> Indices:
    summary = replayed(replace(problem, progress=no_progress), picks)
    for _ in range(sweeps):
        before = summary.value
        while problem.target is None and summary.room and (pick := summary.choose(summary.best)):
            if not summary.is_positive(pick.gain):
                break
            summary.take(pick)
        movable = without(summary.state.members, problem.required).tolist()
        for done, item in enumerate(movable):
            summary = _best_without(summary, item)
            problem.progress(done + 1, len(movable))
        if summary.value == before:
            break
    return summary.state.members


def _best_without(summary: Summary, item: int) -> Summary:
    """The better of dropping the item and swapping it, if either beats keeping it."""
    trial = summary.without(item)
    is_short = trial.allowance.is_short
    # One replacement has to meet every minimum that the item met.
    served = trial.allowance.serves(trial.candidates)
    pick = trial.choose(trial.best, trial.candidates[served == served.max()] if is_short else None)
    must_replace = is_short or summary.problem.objective.traits.fills_budget
    if pick is not None and (must_replace or trial.is_positive(pick.gain)):
        if pick.item == item:
            return summary
        trial.take(pick)
    elif must_replace:
        return summary
    # Where usage is not monotone, dropping an item can raise it.
    allowed = not trial.allowance.is_exceeded
    return trial if allowed and summary.is_positive(trial.value - summary.value) else summary
