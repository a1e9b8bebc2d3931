"""A problem on some of its rows, each of which stands for others."""

from dataclasses import dataclass, replace

import numpy as np

from smisum.compute.arrays import Floats, Indices, distinct, ranks_within
from smisum.constraints.allowance import Allowance
from smisum.constraints.completion import find_completion
from smisum.errors import InputError
from smisum.functions.modular import Modular
from smisum.optimizers.greedy import greedy_for
from smisum.optimizers.problem import Parts, Preference, Problem, Solution

# The most important rows, up to this share of the sample, are never left to chance.
_CERTAIN_SHARE = 1 / 8
_FAVOURITES_PER_PICK = 4
_ROWS_PER_PICK = 13
_SIZES = (6_000, 10_000)


@dataclass(frozen=True)
class Sample:
    rows: Indices
    """In ascending order."""
    weights: Floats
    """Zero for a row that is there only as a candidate."""

    def with_items(self, items: Indices) -> "Sample":
        rows = np.union1d(self.rows, items)
        weights = np.zeros(len(rows))
        weights[np.searchsorted(rows, self.rows)] = self.weights
        return Sample(rows, weights)


@dataclass(frozen=True)
class _Preferences:
    whole: Preference
    rows: Indices
    description: str

    def scores(self, picks: Indices) -> Floats:
        return self.whole.scores(self.rows[picks])[self.rows]


def can_restrict(problem: Problem) -> bool:
    limits_are_prices = all(limit.name == "cost" for limit in problem.constraints.limits)
    return problem.parts is not None and problem.target is None and limits_are_prices


def parts_of(problem: Problem, optimizer: str = "sampled") -> Parts:
    if problem.parts is None or not can_restrict(problem):
        raise InputError(f"optimizer: {optimizer} cannot go with limits, until or per. Use auto.")
    return problem.parts


def draw_sample(problem: Problem, count: int, importance: Floats | None) -> Sample:
    """Rows in proportion to what they can give, weighted so that sums keep their mean."""
    size = parts_of(problem).size
    importance = np.ones(size) if importance is None else importance
    chances = np.minimum(1, count * importance / (importance.sum() or 1))
    top = np.argpartition(-importance, min(int(count * _CERTAIN_SHARE), size - 1))
    top = top[: int(count * _CERTAIN_SHARE)]
    chances[top[importance[top] > 1.25 * importance.mean()]] = 1
    if np.count_nonzero(importance) <= count:
        chances = (importance > 0).astype(np.float64)
    rows = np.flatnonzero(problem.randomness.uniform(size) < chances)
    return Sample(rows, 1 / chances[rows])


def essential_items(problem: Problem) -> Indices:
    """Items that no part may lack: the required ones, and the cheapest that meet the minimums."""
    allowance = Allowance(problem.constraints)
    allowance.add(problem.required)
    candidates = problem.candidates
    if problem.constraints.has_minimums:
        candidates = candidates[np.argsort(allowance.share_floors(candidates), kind="stable")]
    needed = [
        candidates[ranks_within(group_of) < groups.least[group_of]]
        for groups in problem.constraints.groups
        if groups.least.any()
        for group_of in [groups.group_of[candidates]]
    ]
    hint = np.concatenate([candidates[:0], *needed])
    completion = find_completion(allowance, problem.candidates, [distinct(hint)], thorough=True)
    return np.concatenate([problem.required, hint, *([] if completion is None else [completion])])


def favourites(problem: Problem) -> Indices:
    """Candidates that chance would miss: the objective's most promising, and those to fill with."""
    candidates, count = problem.candidates, _FAVOURITES_PER_PICK * _most_picks(problem)
    rankings = problem.objective.promise(), problem.preference.scores(candidates[:0])
    best = [
        candidates[np.argsort(-scores[candidates], kind="stable")[:count]]
        for scores in rankings
        if scores is not None and len(candidates) and np.ptp(scores)
    ]
    return np.concatenate([candidates[:0], *best])


def restricted(problem: Problem, sample: Sample) -> Problem:
    """Its items are positions in `sample.rows`, which must hold the essential items."""
    rows, constraints = sample.rows, problem.constraints
    limits = tuple(
        replace(limit, usage=Modular(limit.prices[rows]))
        for limit in constraints.limits
        if limit.prices is not None
    )
    groups = tuple(replace(each, group_of=each.group_of[rows]) for each in constraints.groups)
    return replace(
        problem,
        objective=parts_of(problem).objective(rows, sample.weights),
        candidates=np.flatnonzero(np.isin(rows, problem.candidates)),
        bonuses=None if problem.bonuses is None else problem.bonuses[rows],
        deferred=None if problem.deferred is None else problem.deferred[rows],
        required=np.searchsorted(rows, problem.required),
        constraints=replace(constraints, limits=limits, groups=groups),
        preference=_Preferences(problem.preference, rows, problem.preference.description),
        parts=None,
    )


def solve_on(problem: Problem, sample: Sample) -> Solution:
    """Greedy on those rows. Its picks are items of the whole, and its gains are the sample's."""
    part = restricted(problem, sample)
    solution = greedy_for(part).solve(part)
    return replace(solution, picks=sample.rows[solution.picks])


def solve_sample(problem: Problem, size: int, importance: Floats | None) -> Solution:
    """Greedy on a new sample. The rows drawn may be barred or repeats, so others join them."""
    sample, candidates = draw_sample(problem, size, importance), problem.candidates
    unrepeated = parts_of(problem).distinct
    wanted = max(size // 4, _most_picks(problem) - len(problem.required))
    spare = candidates[:0]
    if len(unrepeated(np.intersect1d(sample.rows, candidates))) < wanted:
        spare = problem.randomness.sample(unrepeated(candidates), wanted)
        # Repeats are better than empty places.
        spare = np.append(spare, problem.randomness.sample(candidates, wanted - len(spare)))
    others = np.concatenate([essential_items(problem), favourites(problem), spare])
    return solve_on(problem, sample.with_items(others))


def sample_size(problem: Problem) -> int:
    picks = _most_picks(problem)
    return max(int(np.clip(_ROWS_PER_PICK * picks, *_SIZES)), 4 * picks)


def _most_picks(problem: Problem) -> int:
    """About as many as the constraints allow."""
    constraints, candidates = problem.constraints, problem.candidates
    counts = [constraints.budget or len(candidates)]
    counts += [np.minimum(x.count(candidates), x.most).sum() for x in constraints.groups]
    for limit in constraints.limits:
        if limit.prices is not None and (price := limit.prices[candidates].sum()) > 0:
            counts.append(int(limit.ceiling / price * len(candidates)) + 1)
    return int(min(counts))
