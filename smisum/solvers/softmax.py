"""DPP MAP by the softmax extension (Gillenwater, Kulesza and Taskar, 2012)."""

from dataclasses import replace

import numpy as np

from smisum.core.arrays import Floats, Indices, without
from smisum.core.device import require_memory
from smisum.core.errors import InputError
from smisum.core.settings import Count
from smisum.core.tiles import no_progress, threaded_blas
from smisum.functions.base import SetFunction
from smisum.functions.measures import conditional_gain
from smisum.solvers.constraints import Slack
from smisum.solvers.greedy import greedy_for
from smisum.solvers.polishing import polished
from smisum.solvers.problem import Optimizer, Problem, Solution, best_of
from smisum.solvers.search import GreedySearch

_HALVINGS = 12
_SWEEPS = 3
_CLOSE_ENOUGH = 1e-4
_STARTING_VERTICES = 8


class SoftmaxExtension:
    """The logarithm of the mean of det(L_Y), where Y holds each item i with probability x_i.

    Its formulas need only the block of L where x is above zero.
    """

    def __init__(self, likelihood: Floats) -> None:
        self._excess = likelihood - np.eye(len(likelihood))

    def value(self, point: Floats) -> float:
        """log det M, with M = diag(x)(L − I) + I."""
        sign, logarithm = np.linalg.slogdet(self._blend(point))
        return float(logarithm) if sign > 0 else -np.inf

    def gradient(self, point: Floats) -> Floats:
        """diag((L − I) M⁻¹), at a point of finite value."""
        rows = self._excess[point > 0]
        solved = np.linalg.solve(self._blend(point), point[point > 0, None] * rows)
        return np.asarray(self._excess.diagonal() - np.einsum("ij,ij->j", rows, solved))

    def _blend(self, point: Floats) -> Floats:
        support = np.flatnonzero(point > 0)
        return point[support, None] * self._excess[support].take(support, axis=1) + np.eye(
            len(support)
        )


class Polytope:
    """The fractional sets of `items` that the slack allows. `size` fixes Σx."""

    def __init__(self, slack: Slack, items: Indices, size: int | None) -> None:
        self._slack, self._items, self._size = slack, items, size

    def furthest(self, weights: Floats, upper_bounds: Floats) -> Floats | None:
        """The point under the upper bounds that lies furthest along the weights, if any."""
        if not self._slack.constraints.is_budget_only:
            return self._by_linear_program(weights, upper_bounds)
        if self._size is not None and upper_bounds.sum() < self._size - 1e-9:
            return None
        order, point = np.argsort(-weights, kind="stable"), np.empty(len(weights))
        room = (upper_bounds if self._size is not None else upper_bounds * (weights > 0))[order]
        total = self._slack.slots if self._size is None else self._size
        point[order] = (total - (room.cumsum() - room)).clip(0, room)
        return point

    def start(self, merits: Floats, upper_bounds: Floats) -> Floats | None:
        """The empty set if it is allowed, or else the mean of vertices that overlap little."""
        uses = np.zeros(len(merits))
        if self._size is None and not self._slack.is_short:
            return uses
        ranks = np.argsort(np.argsort(merits, kind="stable")) / len(merits)
        for _ in range(_STARTING_VERTICES):
            if (vertex := self.furthest(ranks - 1 - uses, upper_bounds)) is None:
                return None
            uses += vertex
        return uses / _STARTING_VERTICES

    def _by_linear_program(self, weights: Floats, upper_bounds: Floats) -> Floats | None:
        from scipy import optimize

        slack, items = self._slack, self._items
        rows = slack.linear_constraints(items)
        if self._size is not None:
            rows.append(optimize.LinearConstraint(np.ones(len(items)), self._size, self._size))
        unit = abs(weights).max() or 1
        solved = optimize.milp(
            -weights / unit, bounds=optimize.Bounds(0, upper_bounds), constraints=rows
        )
        return None if solved.x is None else np.where(solved.x > 1e-9, solved.x.clip(max=1), 0)


class Softmax(Optimizer, frozen=True, tag="softmax"):
    """For log_det: Frank-Wolfe on the softmax extension, again under 1 − x, and then rounding."""

    steps: Count = 100
    shortlist: Count = 1000

    needs_bound = False
    takes_bonuses = False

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
        slack = Slack(problem.constraints)
        slack.add(problem.required)
        polytope = Polytope(slack, items, len(picks) if problem.fills_budget else None)
        extension = SoftmaxExtension(likelihood)
        with threaded_blas():
            first = self._climb(extension, polytope, np.ones(len(items)), problem)
            second = self._climb(extension, polytope, 1 - first, problem)
        least = 0 if problem.fills_budget else 0.5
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
        self,
        extension: SoftmaxExtension,
        polytope: Polytope,
        upper_bounds: Floats,
        problem: Problem,
    ) -> Floats:
        """A local optimum; or zeros, if no point under the upper bounds has a determinant."""
        point = polytope.start(extension.gradient(0 * upper_bounds), upper_bounds)
        if point is None or (value := extension.value(point)) == -np.inf:
            return 0 * upper_bounds
        length = 1.0
        for step in range(self.steps):
            gradient = extension.gradient(point)
            vertex = polytope.furthest(gradient, upper_bounds)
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
    """The best step towards a vertex, and its value: the whole way, or found by halving."""
    best, highest = 0.0, value
    for length in min(2 * last, 0.5) * 0.5 ** np.arange(_HALVINGS):
        if (reached := extension.value((1 - length) * point + length * vertex)) > highest:
            best, highest = float(length), reached
        elif best:
            break
    at_vertex = extension.value(vertex)
    return (1.0, at_vertex) if at_vertex > highest else (best, highest)


def _rounded(problem: Problem, items: Indices, point: Floats, least: float) -> Solution:
    """Round a point: its items above `least`, largest first, as allowed. Greedy fills up."""
    search = GreedySearch(replace(problem, progress=no_progress), lazy=True)
    order = np.argsort(-point, kind="stable")
    search.take_allowed(items[order[point[order] > least]])
    return search.solution(search.grow(search.best))
