"""DPP MAP by the softmax extension (Gillenwater, Kulesza and Taskar, 2012)."""

from dataclasses import replace

import numpy as np

from smisum.compute.arrays import Floats, Indices, without
from smisum.compute.memory import require_memory
from smisum.compute.tiles import threaded_blas
from smisum.constraints.allowance import Allowance
from smisum.dpp.softmax import SoftmaxExtension
from smisum.errors import InputError
from smisum.functions.base import SetFunction
from smisum.measures.conditional import conditional_gain
from smisum.optimizers.greedy import greedy_for
from smisum.optimizers.polishing import polished
from smisum.optimizers.polytope import Polytope
from smisum.optimizers.problem import Optimizer, Problem, Solution, best_of, no_progress
from smisum.optimizers.summary import Summary
from smisum.settings import Count

_HALVINGS = 12
_SWEEPS = 3
_CLOSE_ENOUGH = 1e-4


class Softmax(Optimizer, frozen=True, tag="softmax"):
    """For log_det: Frank-Wolfe on the softmax extension, again under 1 − x, and then rounding."""

    steps: Count = 100
    shortlist: Count = 1000

    @property
    def needs_bound(self) -> bool:
        return False

    @property
    def takes_bonuses(self) -> bool:
        return False

    def solve(self, problem: Problem) -> Solution:
        objective = conditional_gain(problem.objective, problem.required)
        _require_suitable(problem, objective)
        # Greedy shows how many picks have a determinant above zero, and which items are rivals.
        greedy = greedy_for(problem).solve(replace(problem, progress=no_progress))
        picks = without(greedy.picks, problem.required)
        if not len(picks):
            return replace(greedy, optimizer=self.name, guarantee=None)
        items = _rivals(objective, problem.candidates, picks, max(self.shortlist, 2 * len(picks)))
        require_memory(48 * len(items) ** 2, f"softmax on {len(items):,} items", "Use auto")
        likelihood = objective.likelihood(items)
        assert likelihood is not None
        allowance = Allowance(problem.constraints)
        allowance.add(problem.required)
        polytope = Polytope(allowance, items, len(picks) if problem.is_filling else None)
        extension = SoftmaxExtension(likelihood)
        with threaded_blas():
            first = self._climb(extension, polytope, np.ones(len(items)), problem)
            second = self._climb(extension, polytope, 1 - first, problem)
        least = 0 if problem.is_filling else 0.5
        best = best_of(problem, (_rounded(problem, items, x, least) for x in (first, second)))
        # Under constraints the optimum can be fractional, and rounding then leaves slack.
        best = polished(
            replace(problem, candidates=np.union1d(items, without(best.picks, problem.required))),
            best,
            _SWEEPS,
        )
        if len(items) == len(problem.candidates):
            return best
        note = (
            f"softmax worked on the {len(items):,} items that came closest to greedy's picks. "
            "Raise optimizer.shortlist for more."
        )
        return replace(best, notes=(note,))

    def _climb(
        self, extension: SoftmaxExtension, polytope: Polytope, ceilings: Floats, problem: Problem
    ) -> Floats:
        """A local optimum; or zeros, if no point under the ceilings has a determinant."""
        point = polytope.start(extension.gradient(0 * ceilings), ceilings)
        if point is None or (value := extension.value(point)) == -np.inf:
            return 0 * ceilings
        length = 1.0
        for step in range(self.steps):
            gradient = extension.gradient(point)
            vertex = polytope.furthest(gradient, ceilings)
            if vertex is None or gradient @ (vertex - point) <= _CLOSE_ENOUGH:
                break
            length, reached = _step_length(extension, point, vertex, value, length)
            point, rise, value = (1 - length) * point + length * vertex, reached - value, reached
            if rise <= _CLOSE_ENOUGH * point.sum():
                break
            problem.progress(step + 1, self.steps)
        return point


def _require_suitable(problem: Problem, objective: SetFunction) -> None:
    objective.start()  # It refuses included or given items whose determinant is zero.
    if objective.likelihood(problem.candidates[:1]) is None:
        raise InputError(
            "optimizer: softmax maximizes one determinant, so it needs function: log_det with no "
            "query, per or diversity. Use auto."
        )
    if problem.target is not None or any(x.prices is None for x in problem.constraints.limits):
        raise InputError("optimizer: softmax cannot go with until or limits. Use auto.")


def _rivals(objective: SetFunction, candidates: Indices, picks: Indices, count: int) -> Indices:
    """Greedy's picks, and the items that lost to them most narrowly at a few of its steps."""
    if len(candidates) <= count:
        return candidates
    others, state = without(candidates, picks), objective.start()
    margins = np.full(len(others), -np.inf)
    for step in np.unique(np.linspace(0, len(picks) - 1, min(5, len(picks)), dtype=int)):
        state.add(picks[len(state.members) : step])
        margins = np.maximum(margins, state.gains(others) - state.gains(picks[step : step + 1]))
    return np.union1d(picks, others[np.argsort(-margins, kind="stable")[: count - len(picks)]])


def _step_length(
    extension: SoftmaxExtension, point: Floats, vertex: Floats, value: float, last: float
) -> tuple[float, float]:
    """The whole way if that is best, or else halving from twice the last step while that helps."""
    best, highest = 0.0, value
    for length in min(2 * last, 0.5) * 0.5 ** np.arange(_HALVINGS):
        if (reached := extension.value((1 - length) * point + length * vertex)) > highest:
            best, highest = float(length), reached
        elif best:
            break
    at_vertex = extension.value(vertex)
    return (1.0, at_vertex) if at_vertex > highest else (best, highest)


def _rounded(problem: Problem, items: Indices, point: Floats, least: float) -> Solution:
    """The items above `least`, largest first, as far as they are allowed. Greedy fills up."""
    summary = Summary(replace(problem, progress=no_progress), lazy=True)
    order = np.argsort(-point, kind="stable")
    summary.take_allowed(items[order[point[order] > least]])
    return summary.solution(summary.grow(summary.best))
