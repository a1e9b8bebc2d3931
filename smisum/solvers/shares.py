"""How much of a summary serves each term of an objective, and the weights for an asked share."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from smisum.core.arrays import Floats, Indices, Randomness, without
from smisum.functions.base import SetFunction
from smisum.functions.mixture import Mixture
from smisum.solvers.greedy import greedy_for
from smisum.solvers.problem import Problem
from smisum.solvers.sampled import likely_picks, points_of, sample_of

_RIVALS = 15
_JUDGED_PICKS = 40
_ROUNDS = 12
_CLOSE_ENOUGH = 0.025
_LONGEST_STEP = 2.5
_FARTHEST = 1e3
_FEWEST_ROWS, _ROWS_PER_PICK = 2000, 10


def served_shares(
    terms: Sequence[tuple[float, SetFunction]],
    picks: Indices,
    candidates: Indices,
    judged: int = _JUDGED_PICKS,
) -> Floats:
    """For each term, the share of the picks that serves it, judged on some of them.

    A pick serves the terms in proportion to their say in it: how much more it adds to each weighted
    term than a typical candidate would have added in its place.
    """
    advantages = np.array(
        [weight * _advantages(f, picks, candidates, judged) for weight, f in terms]
    )
    says = advantages / advantages.sum(axis=0).clip(1e-300)
    return np.asarray(says.sum(axis=1) / (says.sum() or 1))


def find_weights(
    terms: Sequence[SetFunction], shares: Floats, problem: Problem
) -> tuple[Floats, Floats]:
    """The weights at which greedy comes nearest to these shares, and the shares that it gives.

    `problem` gives the candidates and the budget. A large collection is judged on a sample.
    """
    budget, candidates = problem.constraints.budget or 0, problem.candidates
    if (count := max(_FEWEST_ROWS, _ROWS_PER_PICK * budget)) < points_of(problem).size:
        scales = [1 / (x.sum() or 1) if (x := f.row_bounds()) is not None else 1.0 for f in terms]
        problem = replace(problem, objective=Mixture([*zip(scales, terms, strict=True)]))
        spare = Randomness(0).sample(candidates, 2 * budget)
        sample = sample_of(problem, count, problem.objective.row_bounds())
        sample = sample.with_candidates(np.append(likely_picks(problem), spare))
        terms = [term.restricted(sample) for term in terms]
        problem = replace(problem, candidates=np.flatnonzero(np.isin(sample.rows, candidates)))
    return _adjusted_weights(terms, shares, problem)


def _adjusted_weights(
    terms: Sequence[SetFunction], shares: Floats, problem: Problem
) -> tuple[Floats, Floats]:
    """Run greedy and correct the weights, until the shares are close enough."""

    def solve(weights: Floats) -> Indices:
        weighted = replace(problem, objective=Mixture([*zip(weights.tolist(), terms, strict=True)]))
        return greedy_for(weighted).solve(weighted).picks

    def log_odds(values: Floats) -> Floats:
        return np.log(values + 0.01) - np.log(1.01 - values)

    probes = problem.candidates[:: len(problem.candidates) // 64 + 1]
    spreads = np.array([_spread(term.start().gains(probes)) for term in terms])
    weights, paces, last = shares / spreads, np.full(len(terms), 0.7), np.zeros(len(terms))
    # A term that is used up would drive its weight on until the others fell below rounding.
    bounds, tried = (weights / _FARTHEST, weights * _FARTHEST), []
    for _ in range(_ROUNDS):
        served = served_shares(
            [*zip(weights, terms, strict=True)], solve(weights), problem.candidates
        )
        tried.append((abs(served - shares).max(), weights, served))
        if tried[-1][0] <= _CLOSE_ENOUGH:
            break
        step = (log_odds(shares) - log_odds(served)).clip(-_LONGEST_STEP, _LONGEST_STEP)
        # Slow down after passing the goal, and speed up while it stays far off.
        has_passed, is_far = step * last < 0, abs(step) > abs(last) / 2
        paces *= np.where(has_passed, 0.5, np.where(is_far, 1.3, 1))
        weights, last = (weights * np.exp(paces * step)).clip(*bounds), step
    _, weights, served = min(tried, key=lambda attempt: attempt[0])
    return weights, served


def _spread(gains: Floats) -> float:
    finite = gains[np.isfinite(gains)]
    return float(np.ptp(finite) or abs(finite).max() or 1) if len(finite) else 1.0


def _advantages(function: SetFunction, picks: Indices, candidates: Indices, judged: int) -> Floats:
    rivals = without(candidates, picks)
    rivals = rivals[:: len(rivals) // _RIVALS + 1]
    count = min(judged, len(picks)) if len(rivals) else 0
    state, advantages = function.start(), np.zeros(count)
    for at in range(count):
        step = (2 * at + 1) * len(picks) // (2 * count)
        state.add(picks[len(state.members) : step])
        gains = state.gains(np.append(picks[step], rivals))
        advantages[at] = max(0, gains[0] - np.median(gains[1:]))
    return np.where(np.isfinite(advantages), advantages, 0)
