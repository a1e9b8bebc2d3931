"""A selecting mode's objective: its own term plus λ·g, within each class if there is a `per`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from smisum.core.arrays import Indices, group_positions
from smisum.core.errors import InputError
from smisum.core.points import Subset
from smisum.functions import modes
from smisum.functions.base import SetFunction
from smisum.functions.measures import conditional_gain
from smisum.functions.mixture import Mixture, Separable
from smisum.solvers.constraints import Constraints
from smisum.solvers.problem import Problem
from smisum.solvers.tie_breaks import ByScores
from smisum.spec.schema import Spec
from smisum.spec.terms import (
    AnyFunction,
    Diversity,
    share,
)
from smisum.tasks.job import Job

_STRENGTH_RETREATS = 6
_JUDGED_PICKS = 12
_NOTABLE_MISS = 0.15


@dataclass(frozen=True, kw_only=True)
class Objective:
    """What a summary maximizes, and the parts that it is made of."""

    total: SetFunction
    function: SetFunction
    """f, on the whole collection."""
    term: SetFunction | None
    """The mode's own measure of f. SCSK may have none."""
    term_is_zero: bool
    diversity: SetFunction | None
    """g, if its weight is above zero."""
    weight: float
    """λ."""
    settled: Mapping[str, Any]
    """The spec's keys that building it has filled in."""
    notes: Sequence[str]

    def is_zero(self, job: Job) -> bool:
        if self.term is not None and not self.term_is_zero:
            return False
        return not self.weight or _vanishes(job, self.total)

    def share_of_term(self, job: Job, picks: Indices) -> float | None:
        """How much of a summary serves the query or the private set, beside a plain λ·g."""
        is_steered = job.spec.resolved_mode in ("smimax", "cgmax", "csmimax")
        is_plain = not isinstance(job.spec.diversity_weight, str) and not self.term_is_zero
        if not (is_steered and is_plain) or self.term is None or self.diversity is None:
            return None
        from smisum.solvers.shares import served_shares

        terms = [(1.0, self.term), (self.weight, self.diversity)]
        shares = served_shares(terms, picks, job.pickable, _JUDGED_PICKS)
        return float(shares[0]) if shares.any() else None


def build_objective(job: Job) -> Objective:
    spec, shares = job.spec, _Shares(job)
    weigh = partial(shares.part_weights, measure=partial(_measure, job))
    function, settings = job.builder.function(job.function, weigh)
    diversity, diversity_settings = _diversity(job, settings, shares)
    settled: dict[str, Any] = {"function": settings}

    # In nsmimax, f − I(·; P) is the submodular f(· | P). So where g is f, one f joins the term.
    is_same = diversity_settings.function == settings and not diversity_settings.has_own_view
    absorbs = diversity is not None and is_same and spec.resolved_mode == "nsmimax"
    term = _term(job, function, plus_function=absorbs)
    term_is_zero = term is not None and _vanishes(job, term)

    # Where all items are alike, the default ν makes every one of them a look-alike.
    if term_is_zero and spec.private and spec.has_default_strength and job.strengths["private"] > 1:
        strength, function, term_is_zero = _eased(job, settings)
        term, settled["private"] = _term(job, function), spec.private.replace(strength=strength)
        shares.notes.append(_eased_note(spec, strength))

    weight = share(spec.diversity_weight)
    if diversity is not None and isinstance(spec.diversity_weight, str):
        if term is None:
            raise InputError("diversity: in scsk it is the only term. Give it a plain weight.")
        terms = [_measure(job, function), diversity]
        weight = shares.weights(terms, [1 - weight, weight], "diversity")[1]
    settled["diversity"] = diversity_settings.replace(weight=weight)

    diversity = diversity and _within_classes(job, diversity)
    return Objective(
        total=_sum(term, weight - absorbs, diversity),
        function=function,
        term=term,
        term_is_zero=term_is_zero,
        diversity=diversity,
        weight=weight,
        settled=settled,
        notes=shares.notes,
    )


def _term(job: Job, function: SetFunction, *, plus_function: bool = False) -> SetFunction | None:
    """The mode's own term. In SCSK, only a private set with no limit has one (equation 60)."""
    limits = job.spec.limits
    if limits is not None and (job.spec.private is None or limits.private is not None):
        return None
    return _within_classes(job, _measure(job, function, plus_function=plus_function))


def _measure(job: Job, function: SetFunction, *, plus_function: bool = False) -> SetFunction:
    """The mode's measure of a function, on the whole collection."""
    space = job.view.space
    disjoint = not np.isin(space["query"], job.pickable).any()
    match job.spec.resolved_mode:
        case "complement":
            return modes.complement(function, space)
        case "nsmimax":
            return modes.avoidance(function, space, disjoint=disjoint, plus_function=plus_function)
        case "scsk":
            return modes.private_gain(function, space)
    return modes.information(function, space, disjoint=disjoint)


def _diversity(
    job: Job, function: AnyFunction, shares: _Shares
) -> tuple[SetFunction | None, Diversity]:
    """g, if it has a weight, and its settings with every default filled in."""
    term = job.terms.diversity
    if not share(job.spec.diversity_weight):
        return None, term
    builder = replace(job.builder, strengths={}).at("diversity")
    diversity, settings = builder.function(term.function or function, shares.part_weights)
    return conditional_gain(diversity, builder.view.space["given"]), term.replace(function=settings)


def _within_classes(job: Job, function: SetFunction) -> SetFunction:
    if job.spec.per is None:
        return function
    classes = group_positions(job.collection.codes(job.spec.per, "per")[0])
    return Separable(classes, [function.restricted(Subset.of(rows)) for rows in classes])


def _sum(term: SetFunction | None, weight: float, diversity: SetFunction | None) -> SetFunction:
    parts = [] if term is None else [(1.0, term)]
    if diversity is None or not weight:
        return term or Mixture([])
    return Mixture([*parts, (weight, diversity)])


def _vanishes(job: Job, function: SetFunction) -> bool:
    """Whether it is zero on the candidates and the look-alikes too.

    If only the bar on look-alikes leaves it nothing, the tie-break fills the summary.
    """
    return modes.vanishes(
        function, np.append(job.pickable, np.flatnonzero(job.privacy.is_lookalike))
    )


def _eased(job: Job, settings: AnyFunction) -> tuple[float, SetFunction, bool]:
    """A lower ν, f at that strength, and whether the term is still zero. Each try halves ν − 1."""
    strength = job.strengths["private"]
    for _ in range(_STRENGTH_RETREATS):
        strength = (1 + strength) / 2
        builder = replace(job.builder, strengths={**job.strengths, "private": strength})
        function = builder.function(settings)[0]
        if not (is_zero := _vanishes(job, _within_classes(job, _measure(job, function)))):
            break
    return strength, function, is_zero


def _eased_note(spec: Spec, strength: float) -> str:
    eased = f"resembles the private set, so private.strength was eased to {strength:g}."
    if spec.query is not None:
        return f"All that is like the query {eased} Look-alikes stay barred."
    return f"Every item {eased} scale: center would tell the items apart better."


class _Shares:
    """Finds the numbers for weights that are shares of the summary, such as 30%."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self.notes: list[str] = []

    def part_weights(
        self,
        asked: Sequence[float | str],
        parts: Sequence[SetFunction],
        measure: Callable[[SetFunction], SetFunction] = lambda function: function,
    ) -> list[float]:
        """Numbers for a mixture's weights. `measure` makes a part's term in the objective."""
        weights = [*map(share, asked)]
        if not (shared := [at for at, x in enumerate(asked) if isinstance(x, str) and weights[at]]):
            return weights
        groups, shares = [[(1.0, parts[at])] for at in shared], [weights[at] for at in shared]
        # The parts with plain weights keep them, and share what is left.
        if rest := [(x, parts[at]) for at, x in enumerate(weights) if x and at not in shared]:
            groups, shares = [rest, *groups], [1 - sum(shares), *shares]
        found = self.weights([measure(Mixture(group)) for group in groups], shares, "function")
        for at, weight in zip(shared, found[-len(shared) :], strict=True):
            weights[at] = weight
        return weights

    def weights(
        self, terms: Sequence[SetFunction], shares: Sequence[float], key: str
    ) -> list[float]:
        """The terms' weights, of which the first is 1."""
        from smisum.solvers.shares import find_weights

        job, budget = self._job, self._expected_size()
        problem = Problem(
            objective=terms[0],
            candidates=job.pickable,
            constraints=Constraints(budget=budget),
            tie_break=ByScores(np.zeros(len(job.collection))),
            points=job.view.points,
        )
        asked = np.divide(shares, sum(shares))
        weights, served = find_weights(terms, asked, problem)
        if served.any() and abs(served - asked).max() > max(_NOTABLE_MISS, 1 / budget):
            self.notes.append(
                f"{key}: no weights give these shares, as when a term is used up early. The "
                f"nearest is {' to '.join(f'{each:.0%}' for each in served)}."
            )
        return [float(f"{np.clip(weight / weights[0], 1e-30, 1e30):.3g}") for weight in weights]

    def _expected_size(self) -> int:
        """About how many picks the summary will have."""
        job, spec, size = self._job, self._job.spec, len(self._job.pickable)
        sizes = [] if job.summary_size is None else [job.summary_size]
        sizes += [] if spec.words is None else [job.typical_size]
        if spec.cost is not None:
            price = job.collection.numbers(spec.cost.column, "cost").mean()
            sizes.append(round(spec.cost.limit / price) if price > 0 else size)
        for grouping in spec.groups or ():
            count = len(job.collection.codes(grouping.column, "groups")[1])
            sizes += [] if grouping.max is None else [count * grouping.max]
        if not sizes:
            raise InputError("budget: a weight that is a share of the summary needs one. Add -k.")
        return max(1, min(size, *sizes))
