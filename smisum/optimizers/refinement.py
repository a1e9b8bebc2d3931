"""From a summary of a sample to one that holds up on the whole collection."""

from dataclasses import replace
from itertools import compress

import numpy as np

from smisum.compute.arrays import Floats, Indices, Mask, without
from smisum.compute.tiles import run_all
from smisum.constraints.allowance import Allowance
from smisum.functions.cells import Cells
from smisum.measures.conditional import conditional_gain
from smisum.optimizers.greedy import greedy_for
from smisum.optimizers.problem import Problem, Solution, StopReason
from smisum.optimizers.search import tolerance
from smisum.optimizers.subproblems import Sample, parts_of, solve_on, solve_sample

ROUNDS = 2
_RIVALS_PER_PICK = 32
_WORST_SERVED_ROWS = 2000


def refined(problem: Problem, first: Solution, size: int, rounds: int = ROUNDS) -> Solution:
    """With its picks improved, its places filled, and exact gains. `size` is that of a sample."""
    picks = _improved(problem, _useful(first), size, rounds)
    solution = _filled(problem, picks, size)
    # Picks that moved at once may have met on one row.
    is_idle = solution.gains[: len(picks)] <= tolerance(abs(solution.gains).max(initial=0), 0)
    is_idle[: len(problem.required)] = False
    traits = problem.objective.traits
    if traits.monotone and traits.submodular and is_idle.any():
        solution = _filled(problem, picks[~is_idle], size)
    allowance = Allowance(problem.constraints)
    allowance.add(solution.picks)
    return replace(solution, guarantee=None, used=tuple(allowance.used))


def _useful(solution: Solution) -> Indices:
    """The picks before the sample had nothing more to offer. The collection may have."""
    # A function of pairs has nothing to say about the first pick.
    return solution.picks[: next(filter(None, solution.by_preference), None)]


def _after(problem: Problem, picks: Indices) -> Problem:
    return replace(problem, required=picks, candidates=without(problem.candidates, picks))


def _improved(problem: Problem, picks: Indices, size: int, rounds: int) -> Indices:
    """All picks move at once, so a round can overshoot. The one before it is then kept."""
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
        moved = _moved_within(cells, _after(problem, np.append(picks, newcomers)), picks, movable)
        picks = np.append(moved[stays], newcomers)
        problem.progress(done + 1, rounds)
    return picks


def _with_rare_clusters(
    problem: Problem, cells: Cells, picks: Indices, size: int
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
    # Every cell has a judge, however small it is.
    step = 4 * sum(map(len, served)) // size + 1
    judges = [rows[::step] for rows in served]
    rows = np.concatenate([worst, *judges])
    each = [len(whole) / max(1, len(part)) for whole, part in zip(served, judges, strict=True)]
    weights = np.repeat([1, *each], [len(worst), *map(len, judges)])
    sample = Sample(np.sort(rows), weights[np.argsort(rows)]).with_items(picks)
    exchange = replace(
        _after(problem, picks[~is_weak]), candidates=np.union1d(newcomers, picks[is_weak])
    )
    exchanged = _useful(solve_on(exchange, sample))
    function = parts_of(problem).objective(sample.rows, sample.weights)
    before, after = (function.value(np.searchsorted(sample.rows, x)) for x in (picks, exchanged))
    is_better = after > before * (1 + 1e-9)
    return exchanged if is_better else picks, is_weak & is_better


def _count_gaining_more(
    problem: Problem, picks: Indices, rows: Indices, newcomers: Indices, losses: Floats
) -> int:
    """How many newcomers in turn add more on these rows than each of the ascending losses."""
    sample = Sample(rows, np.ones(len(rows))).with_items(picks)
    function = parts_of(problem).objective(sample.rows, sample.weights)
    state = conditional_gain(function, np.searchsorted(sample.rows, picks)).start()
    left = np.searchsorted(sample.rows, newcomers)
    for count, loss in enumerate(losses):
        if (gains := state.rough_gains(left)).max(initial=0) <= loss:
            return count
        state.add([left[gains.argmax()]])
        left = np.delete(left, gains.argmax())
    return len(losses)


def _moved_within(cells: Cells, problem: Problem, picks: Indices, movable: Mask) -> Indices:
    is_free = np.zeros(parts_of(problem).size, dtype=bool)
    is_free[problem.candidates] = True
    constraints = problem.constraints

    def best_in_cell(position: int) -> int:
        pick, rivals = picks[position], cells.neighbours[position]
        # An item of the same groups and no higher price keeps every constraint.
        allowed = is_free[rivals] & movable[position]
        for groups in constraints.groups:
            allowed &= groups.group_of[rivals] == groups.group_of[pick]
        for prices in (limit.prices for limit in constraints.limits if limit.prices is not None):
            allowed &= prices[rivals] <= prices[pick]
        items = np.append(pick, rivals[allowed][:_RIVALS_PER_PICK])
        if len(items) == 1 or cells.worth is None:
            return int(pick)
        bonuses = 1 if problem.bonuses is None else problem.bonuses[items]
        return int(items[(cells.worth(position, items) * bonuses).argmax()])

    return np.array(run_all(best_in_cell, range(len(picks))))


def _filled(problem: Problem, picks: Indices, size: int) -> Solution:
    """The picks, grown until no more fit or gain, each with its exact marginal gain."""
    solution = _grown(problem, picks, size)
    gains = problem.objective.chain(solution.picks)(np.arange(len(solution.picks)))
    return replace(solution, gains=gains)


def _grown(problem: Problem, picks: Indices, size: int) -> Solution:
    """Adds picks from new samples of what is left, until the whole collection allows no more."""
    while True:
        rest, allowance = _after(problem, picks), Allowance(problem.constraints)
        allowance.add(picks)
        if not allowance.slots:
            return Solution(picks=picks, gains=np.zeros(0), stop_reason="budget")
        if not len(admitted := allowance.admitted(rest.candidates)):
            reason: StopReason = "constraints" if len(rest.candidates) else "all_candidates"
            return Solution(picks=picks, gains=np.zeros(0), stop_reason=reason)
        residuals = conditional_gain(problem.objective, picks).importance()
        solution = solve_sample(replace(rest, candidates=admitted), size, residuals)
        is_used_up = residuals is not None and not residuals.any()
        if is_used_up and solution.stop_reason in ("budget", "no_positive_gain"):
            return solution
        if is_used_up or len(_useful(solution)) <= len(picks):
            # No sample can show that nothing is left to gain.
            return greedy_for(rest).solve(rest)
        picks = _useful(solution)
