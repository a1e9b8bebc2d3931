"""From weights that are shares of the summary, such as 30%, to the numbers that give them."""

from collections.abc import Callable, Sequence
from dataclasses import replace as with_fields
from functools import partial
from typing import TypeAlias

import numpy as np
from msgspec.structs import replace

from smisum.assembly.job import WHOLE, Job, Part
from smisum.compute.randomness import Randomness
from smisum.constraints.rules import Constraints
from smisum.functions.base import SetFunction
from smisum.functions.mixture import Mixture
from smisum.optimizers.problem import NoPreference, Parts, Problem
from smisum.optimizers.shares import find_weights
from smisum.optimizers.subproblems import draw_sample, favourites
from smisum.spec.shares import share
from smisum.spec.terms import AnyFunction, MixtureSettings, has_shares

TermBuilder: TypeAlias = Callable[[Part], SetFunction]
"""Builds a term of the objective, on the collection or on some of its rows."""

_FEWEST_ROWS, _ROWS_PER_PICK = 2000, 10
_NOTABLE_MISS = 0.15


def with_numeric_weights(
    job: Job, function: AnyFunction, build: Callable[[AnyFunction, Part], SetFunction]
) -> AnyFunction:
    """`build` makes the term that a function is in the objective."""
    if not (isinstance(function, MixtureSettings) and has_shares(function)):
        return function
    parts = list(function.parts)
    for at, part in enumerate(parts):
        assert part.function is not None

        def inner(settings: AnyFunction, rows: Part, at: int = at) -> SetFunction:
            alone = replace(parts[at], function=settings, weight=1.0)
            return build(MixtureSettings(parts=[alone]), rows)

        parts[at] = replace(part, function=with_numeric_weights(job, part.function, inner))
    shared = [at for at, x in enumerate(parts) if isinstance(x.weight, str) and share(x.weight)]
    terms = [[replace(parts[at], weight=1.0)] for at in shared]
    shares = [share(parts[at].weight) for at in shared]
    # The parts with plain weights keep them, and share what is left.
    if rest := [part for part in parts if part.weight and not isinstance(part.weight, str)]:
        terms, shares = [rest, *terms], [1 - sum(shares), *shares]
    builders = [partial(build, MixtureSettings(parts=term)) for term in terms]
    found = weights_for(job, builders, shares, "function") if shared else []
    numbers = dict(zip(shared[::-1], found[::-1], strict=False))
    parts = [replace(x, weight=numbers.get(at, share(x.weight))) for at, x in enumerate(parts)]
    return replace(function, parts=parts)


def weights_for(
    job: Job, builders: Sequence[TermBuilder], shares: Sequence[float], key: str
) -> list[float]:
    """The first term's weight is 1. A large collection is judged on a sample."""
    size, budget, candidates = len(job.collection), job.expected_size(), job.sets.pickable
    terms = [build(WHOLE) for build in builders]
    problem = Problem(
        objective=terms[0],
        candidates=candidates,
        constraints=Constraints(budget=budget),
        preference=NoPreference(size),
        parts=Parts(size, lambda rows, weights: builders[0](Part(rows, weights))),
    )
    if (count := max(_FEWEST_ROWS, _ROWS_PER_PICK * budget)) < size:
        scales = [1 / (x.sum() or 1) if (x := f.importance()) is not None else 1.0 for f in terms]
        problem = with_fields(problem, objective=Mixture([*zip(scales, terms, strict=True)]))
        spare = Randomness(0).sample(candidates, 2 * budget)
        sample = draw_sample(problem, count, problem.objective.importance())
        sample = sample.with_items(np.append(favourites(problem), spare))
        terms = [build(Part(sample.rows, sample.weights)) for build in builders]
        problem = with_fields(problem, candidates=np.flatnonzero(np.isin(sample.rows, candidates)))
    asked = np.divide(shares, sum(shares))
    weights, served = find_weights(terms, asked, problem)
    if served.any() and abs(served - asked).max() > max(_NOTABLE_MISS, 1 / budget):
        job.notes.append(
            f"{key}: no weights give these shares, as when a term is used up early. The nearest is "
            f"{' to '.join(f'{each:.0%}' for each in served)}."
        )
    return [float(f"{np.clip(weight / weights[0], 1e-30, 1e30):.3g}") for weight in weights]
