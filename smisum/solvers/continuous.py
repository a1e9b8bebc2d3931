"""Continuous greedy with pipage rounding (Calinescu, Chekuri, Pál and Vondrák, 2011)."""

import numpy as np

from smisum.core.arrays import Floats, Indices, Mask, Randomness, group_positions, ranks_within
from smisum.core.errors import InputError
from smisum.core.settings import Count
from smisum.functions.quantities import multilinear_gradient
from smisum.solvers.constraints import Groups
from smisum.solvers.problem import Optimizer, Problem, Solution
from smisum.solvers.search import GreedySearch

_ROUNDINGS = 16


class Continuous(Optimizer, frozen=True, tag="continuous"):
    """Climb the multilinear extension inside a matroid's polytope, and round."""

    steps: Count = 20
    samples: Count = 4

    takes_bonuses = False

    def solve(self, problem: Problem) -> Solution:
        constraints, objective = problem.constraints, problem.objective
        self._require_a_set_function(problem)
        if constraints.limits or len(constraints.groups) > 1 or problem.target is not None:
            raise InputError(
                "optimizer: continuous takes a budget and one column of groups, and no other "
                "constraint. Use auto."
            )
        search = GreedySearch(problem, lazy=objective.traits.submodular)
        items = np.union1d(problem.candidates, problem.required)
        budget = constraints.budget or len(items)
        size = int(items.max()) + 1
        whole = Groups("budget", np.zeros(size, np.intp), np.array([0]), np.array([budget]))
        groups = constraints.groups[0] if constraints.groups else whole

        tallies = np.zeros(size, dtype=np.intp)
        for step in range(self.steps):
            point = tallies / self.steps
            weights = multilinear_gradient(
                objective, point, items, problem.randomness, self.samples
            )
            weights[np.isin(items, problem.required)] = np.inf
            wanted = weights > (-np.inf if problem.fills_budget else 0)
            tallies[_heaviest_allowed(items, weights, wanted, groups, budget)] += 1
            problem.progress(step + 1, self.steps)

        rounded = (
            _pipage(tallies, self.steps, groups, problem.randomness) for _ in range(_ROUNDINGS)
        )
        search.take_allowed(max(rounded, key=objective.value))
        return search.solution(search.grow(search.best))


def _heaviest_allowed(
    items: Indices, weights: Floats, wanted: Mask, groups: Groups, budget: int
) -> Indices:
    """The vertex of the polytope that lies furthest along the weights."""
    order = np.argsort(-weights, kind="stable")
    items, group_of = items[order], groups.group_of[items[order]]
    ranks = ranks_within(group_of)
    needed = ranks < groups.least[group_of]
    optional = ~needed & wanted[order] & (ranks < groups.most[group_of])
    return np.concatenate([items[needed], items[optional]])[:budget]


def _pipage(tallies: Indices, whole: int, groups: Groups, randomness: Randomness) -> Indices:
    """Round tallies / whole, keeping each mean, and each group's sum and the total to within 1."""
    tallies = tallies.copy()

    def settle(items: list[int]) -> list[int]:
        """Shift mass between pairs until at most one fraction is left."""
        left: list[int] = []
        for item in items:
            if left:
                other = left.pop()
                up = min(whole - tallies[item], tallies[other])
                down = min(tallies[item], whole - tallies[other])
                shift = up if randomness.below(up + down) < down else -down
                tallies[item] += shift
                tallies[other] -= shift
                left += [other] if 0 < tallies[other] < whole else []
            left += [item] if 0 < tallies[item] < whole else []
        return left

    fractions = np.flatnonzero((tallies > 0) & (tallies < whole))
    fractions = randomness.sample(fractions, len(fractions))
    by_group = group_positions(groups.group_of[fractions])
    for item in settle([item for at in by_group for item in settle(fractions[at].tolist())]):
        tallies[item] = whole * (randomness.below(whole) < tallies[item])
    return np.flatnonzero(tallies)
