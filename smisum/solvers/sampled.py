"""Greedy on a sample of the rows, each of which stands for others, refined on all the data."""

from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from smisum.core.arrays import Floats, Indices, Mask, Randomness, without
from smisum.core.errors import InputError
from smisum.core.points import Points, Subset, distinct_rows
from smisum.core.settings import Count, Whole
from smisum.core.tiles import run_all
from smisum.functions.base import VoronoiCells
from smisum.functions.measures import conditional_gain
from smisum.functions.modular import Modular
from smisum.solvers.completions import cheapest_completion, require_completion
from smisum.solvers.constraints import Slack
from smisum.solvers.greedy import greedy_for
from smisum.solvers.problem import Optimizer, Problem, Solution, StopReason
from smisum.solvers.search import tolerance

ROUNDS = 2
_RIVALS_PER_PICK = 32
_WORST_SERVED_ROWS = 2000
_CERTAIN_SHARE = 1 / 8
_LIKELY_PER_PICK = 4
_ROWS_PER_PICK = 13
_SIZES = (6_000, 10_000)


class Sampled(Optimizer, frozen=True, tag="sampled"):
    """Optimize on a sample, then move each pick to the best item of its own cell."""

    size: Count | None = None
    rounds: Whole = ROUNDS

    def solve(self, problem: Problem) -> Solution:
        if problem.samples_candidates:
            from smisum.solvers.minibatches import solve_in_batches

            solution = solve_in_batches(problem, essential_items(problem), self.size)
            return replace(solution, optimizer=solution.optimizer or self.name)
        whole = points_of(problem, self.name).size
        if (size := self.size or sample_size(problem)) >= whole:
            return greedy_for(problem).solve(problem)
        first = solve_sample(problem, size, problem.objective.row_bounds())
        note = (
            f"Optimized on a sample of about {size:,} of the {whole:,} items. The value is exact, "
            "and optimizer: lazy or greedy would make the search exact too."
        )
        solution = refined(problem, first, size, self.rounds)
        return replace(solution, optimizer=self.name, notes=(note,))


def refined(problem: Problem, first: Solution, size: int, rounds: int = ROUNDS) -> Solution:
    """A sample's solution with its picks improved, its places filled, and exact gains.

    `size` is that of any further samples.
    """
    picks = _improved(problem, first.useful, size, rounds)
    solution = _filled(problem, picks, size)
    # Picks that moved at once may have met on one row.
    is_idle = solution.gains[: len(picks)] <= tolerance(abs(solution.gains).max(initial=0), 0)
    is_idle[: len(problem.required)] = False
    traits = problem.objective.traits
    if traits.monotone and traits.submodular and is_idle.any():
        solution = _filled(problem, picks[~is_idle], size)
    slack = Slack(problem.constraints)
    slack.add(solution.picks)
    return replace(solution, guarantee=None, used=tuple(slack.used))


def after(problem: Problem, picks: Indices) -> Problem:
    """The problem of going on from these picks."""
    return replace(problem, required=picks, candidates=without(problem.candidates, picks))


def _improved(problem: Problem, picks: Indices, size: int, rounds: int) -> Indices:
    """The picks after rounds of moving within their cells.

    All picks move at once, so a round can overshoot. The one before it is then kept.
    """
    earlier, earlier_value = picks, -np.inf
    for done in range(rounds if len(picks) > len(problem.required) else 0):
        if (cells := problem.objective.cells(picks)) is None:
            break
        if cells.value <= earlier_value and problem.bonuses is None:
            return earlier
        earlier, earlier_value = picks, cells.value
        exchanged, movable = picks, ~np.isin(picks, problem.required)
        if not done:
            exchanged, is_weak = _with_rare_clusters(problem, cells, picks, size)
            movable &= ~is_weak  # They might move to where a newcomer now is.
        newcomers, stays = without(exchanged, picks), np.isin(picks, exchanged)
        moved = _moved_within(cells, after(problem, np.append(picks, newcomers)), picks, movable)
        picks = np.append(moved[stays], newcomers)
        problem.progress(done + 1, rounds)
    return picks


def _with_rare_clusters(
    problem: Problem, cells: VoronoiCells, picks: Indices, size: int
) -> tuple[Indices, Mask]:
    """The picks, with the weakest given up for clusters that were too rare to be in the sample.

    Such a cluster is among the rows that the picks serve worst. Those rows and the weak picks' own
    are all that the exchange needs to look at. Also returns which picks took part in it.
    """
    most = min(_WORST_SERVED_ROWS, len(cells.residuals))
    worst = np.sort(np.argpartition(-cells.residuals, most - 1)[:most])
    newcomers = np.intersect1d(without(worst, picks), problem.candidates)
    losses = np.where(np.isin(picks, problem.required), np.inf, cells.losses)
    weakest = np.argsort(losses, kind="stable")
    count = _count_gaining_more(problem, picks, worst, newcomers, losses[weakest])
    # Two picks of one cluster both look weak, and only one of them can go.
    is_weak = np.isin(np.arange(len(picks)), weakest[: 2 * count]) & (losses < np.inf)
    if not is_weak.any():
        return picks, is_weak

    is_worst = np.zeros(len(cells.residuals), dtype=bool)
    is_worst[worst] = True
    served = [rows[~is_worst[rows]] for rows in compress(cells.neighbours, is_weak)]
    # Every cell has a row in the sample, however small it is.
    step = 4 * sum(map(len, served)) // size + 1
    sampled_rows = [rows[::step] for rows in served]
    rows = np.concatenate([worst, *sampled_rows])
    each = [
        len(whole) / max(1, len(part)) for whole, part in zip(served, sampled_rows, strict=True)
    ]
    weights = np.repeat([1, *each], [len(worst), *map(len, sampled_rows)])
    sample = Subset(np.sort(rows), weights[np.argsort(rows)]).with_candidates(picks)
    exchange = replace(
        after(problem, picks[~is_weak]), candidates=np.union1d(newcomers, picks[is_weak])
    )
    exchanged = solve_on(exchange, sample).useful
    function = problem.objective.restricted(sample)
    before, now = (function.value(np.searchsorted(sample.rows, x)) for x in (picks, exchanged))
    is_better = now > before * (1 + 1e-9)
    return exchanged if is_better else picks, is_weak & is_better


def _count_gaining_more(
    problem: Problem, picks: Indices, rows: Indices, newcomers: Indices, losses: Floats
) -> int:
    """How many newcomers in turn add more on these rows than each of the ascending losses."""
    sample = Subset.of(rows).with_candidates(picks)
    function = problem.objective.restricted(sample)
    state = conditional_gain(function, np.searchsorted(sample.rows, picks)).start()
    left = np.searchsorted(sample.rows, newcomers)
    for count, loss in enumerate(losses):
        if (gains := state.rough_gains(left)).max(initial=0) <= loss:
            return count
        state.add([left[gains.argmax()]])
        left = np.delete(left, gains.argmax())
    return len(losses)


def _moved_within(cells: VoronoiCells, problem: Problem, picks: Indices, movable: Mask) -> Indices:
    is_free = np.zeros(points_of(problem).size, dtype=bool)
    is_free[problem.candidates] = True
    constraints = problem.constraints

    def best_in_cell(position: int) -> int:
        pick, rivals = picks[position], cells.neighbours[position]
        allowed = is_free[rivals] & movable[position] & constraints.may_replace(rivals, pick)
        items = np.append(pick, rivals[allowed][:_RIVALS_PER_PICK])
        if len(items) == 1 or cells.swap_gains is None:
            return int(pick)
        bonuses = 1 if problem.bonuses is None else problem.bonuses[items]
        return int(items[(cells.swap_gains(position, items) * bonuses).argmax()])

    return np.array(run_all(best_in_cell, range(len(picks))))


def _filled(problem: Problem, picks: Indices, size: int) -> Solution:
    """The picks, grown until no more fit or gain, each with its exact marginal gain."""
    solution = _grown_on_samples(problem, picks, size)
    gains = problem.objective.chain(solution.picks)(np.arange(len(solution.picks)))
    return replace(solution, gains=gains)


def _grown_on_samples(problem: Problem, picks: Indices, size: int) -> Solution:
    """Add picks from new samples of what is left, until the whole collection allows no more."""
    while True:
        rest, slack = after(problem, picks), Slack(problem.constraints)
        slack.add(picks)
        if not slack.slots:
            return Solution(picks=picks, gains=np.zeros(0), stop_reason="budget")
        if not len(admitted := slack.admitted(rest.candidates)):
            reason: StopReason = "constraints" if len(rest.candidates) else "all_candidates"
            return Solution(picks=picks, gains=np.zeros(0), stop_reason=reason)
        residuals = conditional_gain(problem.objective, picks).row_bounds()
        solution = solve_sample(replace(rest, candidates=admitted), size, residuals)
        is_used_up = residuals is not None and not residuals.any()
        if is_used_up and solution.stop_reason in ("budget", "no_positive_gain"):
            return solution
        if is_used_up or len(solution.useful) <= len(picks):
            # No sample can show that nothing is left to gain.
            return greedy_for(rest).solve(rest)
        picks = solution.useful


def can_sample(problem: Problem) -> bool:
    return problem.may_be_approximate and not problem.constraints.is_separable


def points_of(problem: Problem, optimizer: str = "sampled") -> Points:
    """The features of a problem that can be sampled. Any other problem is refused."""
    if problem.points is None or not can_sample(problem):
        raise InputError(f"optimizer: {optimizer} cannot go with limits, until or per. Use auto.")
    return problem.points


def draw_sample(
    row_bounds: Floats, count: float, randomness: Randomness, certain: float = _CERTAIN_SHARE
) -> Subset:
    """Draw about `count` rows in proportion to their bounds, weighted so that sums keep their mean.

    The most important rows, up to the share `certain` of the sample, are not left to chance.
    """
    size, surest = len(row_bounds), int(count * certain)
    chances = np.minimum(1, count * row_bounds / (row_bounds.sum() or 1))
    top = np.argpartition(-row_bounds, min(surest, size - 1))[:surest]
    chances[top[row_bounds[top] > 1.25 * row_bounds.mean()]] = 1
    if np.count_nonzero(row_bounds) <= count:
        chances = (row_bounds > 0).astype(np.float64)
    rows = np.flatnonzero(randomness.uniform(size) < chances)
    return Subset(rows, 1 / chances[rows])


def sample_of(problem: Problem, count: int, row_bounds: Floats | None) -> Subset:
    bounds = np.ones(points_of(problem).size) if row_bounds is None else row_bounds
    return draw_sample(bounds, count, problem.randomness)


def essential_items(problem: Problem) -> Indices:
    """The items that a subset must hold: those required, and the cheapest for the minimums."""
    slack = Slack(problem.constraints)
    slack.add(problem.required)
    completion = require_completion(cheapest_completion(slack, problem.candidates), slack)
    return np.append(problem.required, completion)


def likely_picks(problem: Problem) -> Indices:
    """Good candidates that a sample could miss: the best by proxy score and by the tie-break."""
    candidates, count = problem.candidates, _LIKELY_PER_PICK * problem.most_picks
    rankings = problem.objective.proxy_scores(), problem.tie_break.scores(candidates[:0])
    best = [
        candidates[np.argsort(-scores[candidates], kind="stable")[:count]]
        for scores in rankings
        if scores is not None and len(candidates) and np.ptp(scores)
    ]
    return np.concatenate([candidates[:0], *best])


def restricted(problem: Problem, sample: Subset) -> Problem:
    """The problem on a subset, which must hold the essential items."""
    rows, constraints = sample.rows, problem.constraints
    limits = tuple(
        replace(limit, usage=Modular(limit.prices[rows]))
        for limit in constraints.limits
        if limit.prices is not None
    )
    groups = tuple(replace(each, group_of=each.group_of[rows]) for each in constraints.groups)
    return replace(
        problem,
        objective=problem.objective.restricted(sample),
        candidates=np.flatnonzero(np.isin(rows, problem.candidates)),
        bonuses=None if problem.bonuses is None else problem.bonuses[rows],
        deferred=None if problem.deferred is None else problem.deferred[rows],
        required=np.searchsorted(rows, problem.required),
        constraints=replace(constraints, limits=limits, groups=groups),
        tie_break=problem.tie_break.restricted(sample),
        points=None,
    )


def solve_on(problem: Problem, sample: Subset) -> Solution:
    """Run greedy on a subset. The picks are items of the whole, and the gains are the subset's."""
    part = restricted(problem, sample)
    solution = greedy_for(part).solve(part)
    return replace(solution, picks=sample.rows[solution.picks])


def solve_sample(problem: Problem, size: int, row_bounds: Floats | None) -> Solution:
    """Run greedy on a new sample. The rows drawn may be barred or repeats, so others join them."""
    sample, candidates = sample_of(problem, size, row_bounds), problem.candidates
    unrepeated = partial(distinct_rows, points_of(problem))
    wanted = max(size // 4, problem.most_picks - len(problem.required))
    spare = candidates[:0]
    if len(unrepeated(np.intersect1d(sample.rows, candidates))) < wanted:
        spare = problem.randomness.sample(unrepeated(candidates), wanted)
        # Repeats are better than empty places.
        spare = np.append(spare, problem.randomness.sample(candidates, wanted - len(spare)))
    others = np.concatenate([essential_items(problem), likely_picks(problem), spare])
    return solve_on(problem, sample.with_candidates(others))


def sample_size(problem: Problem) -> int:
    picks = problem.most_picks
    return max(int(np.clip(_ROWS_PER_PICK * picks, *_SIZES)), 4 * picks)
