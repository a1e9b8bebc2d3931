"""Greedy on random batches of the candidates, for an objective that needs no more than that."""

from dataclasses import replace

import numpy as np

from smisum.core.arrays import Indices, as_indices, without
from smisum.solvers.greedy import greedy_for
from smisum.solvers.problem import Problem, Solution
from smisum.solvers.search import GreedySearch, Pick

_BATCH = 2048
_PICKS_PER_BATCH = 64
# The batches come from one sample, so that no step takes time in proportion to the collection.
_SAMPLED_PER_PICK, _FEWEST_BATCHES = 32, 8


def solve_in_batches(problem: Problem, essential: Indices, size: int | None) -> Solution:
    """Take the best of a batch of `size` at each step. The `essential` items stay within reach."""
    candidates, size = problem.candidates, size or _BATCH
    if size >= len(candidates):
        return greedy_for(problem).solve(problem)
    count = max(_SAMPLED_PER_PICK * problem.most_picks, _FEWEST_BATCHES * size)
    drawn = problem.randomness.sample(candidates, count)
    sample = np.union1d(drawn, without(essential, problem.required))
    solution = _grown(replace(problem, candidates=sample), size)
    if solution.stop_reason != "budget" and len(sample) < len(candidates):
        rest = without(candidates, solution.picks)
        solution = _grown(replace(problem, required=solution.picks, candidates=rest), size)
    note = (
        f"Each pick is the best of a sample of about {size:,} of the {len(candidates):,} "
        "candidates. The value is exact, and optimizer: greedy would make the search exact too."
    )
    return replace(solution, notes=(note,))


def _grown(problem: Problem, size: int) -> Solution:
    search = GreedySearch(problem)
    batch, uses_left = as_indices(), 0

    def find(pool: Indices) -> Pick | None:
        nonlocal batch, uses_left
        batch = batch[pool.take(pool.searchsorted(batch), mode="clip") == batch]
        # A batch serves several picks, since an objective can keep what it has read of it.
        if not uses_left or 2 * len(batch) < min(size, len(pool)):
            batch, uses_left = np.sort(problem.randomness.sample(pool, size)), _PICKS_PER_BATCH
        uses_left -= 1
        pick = search.best(batch)
        is_enough = pick is not None and (problem.fills_budget or search.is_positive(pick.gain))
        # No batch can show that the search is over.
        return pick if is_enough else search.best(pool)

    return search.solution(search.grow(find))
