"""Improving a summary by adding, dropping and swapping single items."""

from dataclasses import replace

from smisum.core.arrays import Indices, without
from smisum.core.tiles import no_progress
from smisum.solvers.problem import Problem, Solution, StopReason
from smisum.solvers.search import GreedySearch, replayed


def polished(problem: Problem, first: Solution, sweeps: int) -> Solution:
    from smisum.solvers.swaps import swapped_on_graph

    if (swapped := swapped_on_graph(problem, first, sweeps)) is not None:
        return swapped
    picks = polish(problem, first.picks, sweeps)
    if set(picks.tolist()) == set(first.picks.tolist()):
        return first
    search = replayed(problem, picks)
    if problem.target is not None and search.has_reached_target:
        return search.solution("until")
    is_at_rank = first.stop_reason == "zero_determinant" and len(picks) == len(first.picks)
    unfilled: StopReason = "zero_determinant" if is_at_rank else "local_optimum"
    # The value only rose, so what was proven of the start still holds.
    return search.solution(unfilled if search.room else search.reason_when_full, first.guarantee)


def polish(problem: Problem, picks: Indices, sweeps: int) -> Indices:
    search = replayed(replace(problem, progress=no_progress), picks)
    for _ in range(sweeps):
        before = search.value
        while problem.target is None and search.room and (pick := search.choose(search.best)):
            if not search.is_positive(pick.gain):
                break
            search.take(pick)
        movable = without(search.state.members, problem.required).tolist()
        for done, item in enumerate(movable):
            search = _best_without(search, item)
            problem.progress(done + 1, len(movable))
        if search.value == before:
            break
    return search.state.members


def _best_without(search: GreedySearch, item: int) -> GreedySearch:
    """The better of dropping the item and swapping it, if either beats keeping it."""
    trial = search.without(item)
    is_short = trial.slack.is_short
    # One replacement has to meet every minimum that the item met.
    served = trial.slack.serves(trial.candidates)
    pick = trial.choose(trial.best, trial.candidates[served == served.max()] if is_short else None)
    must_replace = is_short or search.problem.fills_budget
    if pick is not None and (must_replace or trial.is_positive(pick.gain)):
        if pick.item == item:
            return search
        trial.take(pick)
    elif must_replace:
        return search
    # Where usage is not monotone, dropping an item can raise it.
    allowed = not trial.slack.is_exceeded
    return trial if allowed and search.is_positive(trial.value - search.value) else search
