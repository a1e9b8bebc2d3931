"""A selecting mode's objective: its own term, plus λ·g, within each class if there is a `per`."""

import dataclasses
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from msgspec.structs import replace

from smisum.assembly.ground import ViewGround
from smisum.assembly.job import WHOLE, Job, Part
from smisum.assembly.shares import TermBuilder, weights_for, with_numeric_weights
from smisum.assembly.space import Space
from smisum.assembly.terms import build_function, build_term
from smisum.assembly.view import View
from smisum.compute.arrays import Floats, Indices, group_positions
from smisum.errors import InputError
from smisum.functions.base import SetFunction
from smisum.functions.facility_location import FacilityLocationSettings
from smisum.functions.mixture import Mixture
from smisum.functions.separable import Separable
from smisum.measures.conditional import conditional_gain
from smisum.modes import objectives
from smisum.modes.objectives import Focus
from smisum.optimizers.shares import served_shares
from smisum.spec.shares import share
from smisum.spec.terms import AnyFunction, Diversity, has_own_views, leaves

_STRENGTH_RETREATS = 6
_JUDGED_PICKS = 12


class Objective:
    def __init__(self, job: Job) -> None:
        self._job, self._mode = job, job.spec.resolved_mode
        per = job.spec.per
        self._classes = (
            None if per is None else group_positions(job.collection.codes(per, "per")[0])
        )
        job.function = with_numeric_weights(job, job.function, self._term_of)
        self.function = job.build_function()
        """f, on the whole collection."""
        self._diversity = self._completed_diversity()
        self._build_term()
        self._ease_default_strength()
        self._weight = self._diversity_weight()
        self.total = self._combined(self._term, lambda: self._overview)

    @cached_property
    def _overview(self) -> SetFunction:
        """g, on the whole collection."""
        return self._within_classes(self._diversity_on)

    def share_of_own_term(self, picks: Indices) -> float | None:
        """How much of a summary serves the query or the private set, beside a plain λ·g."""
        is_plain = self._mode in ("smimax", "cgmax", "csmimax") and not self._asks_for_share
        if not is_plain or self._term is None or not self._weight or self.is_blind:
            return None
        terms = [(1.0, self._term), (self._weight, self._overview)]
        shares = served_shares(terms, picks, self._job.sets.pickable, _JUDGED_PICKS)
        return float(shares[0]) if shares.any() else None

    def on_sample(self, rows: Indices, weights: Floats) -> SetFunction:
        part = Part(rows, weights)
        term = None if self._term is None else self._term_on(part)
        return self._combined(term, lambda: self._diversity_on(part))

    def _combined(
        self, term: SetFunction | None, diversity: Callable[[], SetFunction]
    ) -> SetFunction:
        weight = self._weight - self._absorbs_diversity
        if term is not None and not weight:
            return term
        parts = [] if term is None else [(1.0, term)]
        return Mixture([*parts, (weight, diversity())] if weight else parts)

    @property
    def is_zero(self) -> bool:
        if self._term is not None and not self.is_blind:
            return False
        return not self._weight or self._vanishes(self.total)

    def focus(self, rows: Indices | None = None) -> Focus:
        job = self._job
        indices = job.space.indices if rows is None else job.space.localized(rows)[1]
        return Focus(
            size=len(job.collection if rows is None else rows),
            query=indices["query"],
            private=indices["private"],
            given=indices["given"],
            query_is_picked=bool(np.isin(job.space.indices["query"], job.sets.pickable).any()),
        )

    def _vanishes(self, function: SetFunction) -> bool:
        """If only the bar on look-alikes leaves it nothing, the preference fills the summary."""
        privacy = self._job.privacy
        lookalikes = np.flatnonzero(privacy.is_lookalike)
        return objectives.vanishes(function, np.append(self._job.sets.pickable, lookalikes))

    def _within_classes(self, build: Callable[[Part], SetFunction]) -> SetFunction:
        if self._classes is None:
            return build(WHOLE)
        return Separable(self._classes, [build(Part(rows)) for rows in self._classes])

    def _build_term(self) -> None:
        spec = self._job.spec
        # In SCSK, only a private set with no limit has a term (equation 60).
        has_term = spec.limits is None or (spec.private is not None and spec.limits.private is None)
        self._term = self._within_classes(self._term_on) if has_term else None
        self.is_blind = self._term is not None and self._vanishes(self._term)
        """Whether the mode's own term is zero on every summary."""

    def _term_on(self, part: Part) -> SetFunction:
        function = self.function if part.rows is None else self._job.build_function(part)
        return self._measure(function, part, absorbs=self._absorbs_diversity)

    def _term_of(self, settings: AnyFunction, part: Part) -> SetFunction:
        job = self._job
        return self._measure(build_function(settings, job.ground(part=part), job.spec)[0], part)

    def _measure(self, function: SetFunction, part: Part, *, absorbs: bool = False) -> SetFunction:
        focus = self.focus(part.rows)
        match self._mode:
            case "complement":
                return objectives.complement(function, focus)
            case "nsmimax":
                return objectives.avoidance(function, focus, plus_function=absorbs)
            case "scsk":
                return objectives.information(function, focus.without_query())
        return objectives.information(function, focus)

    @property
    def _absorbs_diversity(self) -> bool:
        same = self._diversity.function == self._job.function and not self._diversity.has_own_view
        return same and self._mode == "nsmimax"

    def _ease_default_strength(self) -> None:
        """Where all items are alike, the default ν makes every one of them a look-alike."""
        job, strengths = self._job, self._job.strengths
        if not (job.has_default_strength and self.is_blind and strengths["private"] > 1):
            return
        for _ in range(_STRENGTH_RETREATS):
            strengths["private"] = (1 + strengths["private"]) / 2
            self.function = job.build_function()
            self._build_term()
            if not self.is_blind:
                break
        eased = (
            f"resembles the private set, so private.strength was eased to {strengths['private']:g}."
        )
        job.notes.append(
            f"All that is like the query {eased} Look-alikes stay barred."
            if job.spec.query
            else f"Every item {eased} scale: center would tell the items apart better."
        )

    def _completed_diversity(self) -> Diversity:
        job = self._job
        term = replace(job.spec.diversity or Diversity(), weight=job.spec.diversity_weight)
        self._asks_for_share = isinstance(term.weight, str)
        if share(job.spec.diversity_weight):
            # More of an information about the query would add no diversity.
            is_focused = any(leaf.answers_query for leaf in leaves(job.function))
            default = FacilityLocationSettings() if is_focused else job.function
            term = replace(term, function=term.function or default)
            self._diversity_view = self._view_for(term)

            def build(function: AnyFunction, part: Part) -> SetFunction:
                own = replace(term, function=function)
                return build_term(own, self._diversity_ground(part), job.spec)[0]

            term = replace(
                term, function=with_numeric_weights(job, term.function or default, build)
            )
            self._whole_diversity, term = build_term(term, self._diversity_ground(WHOLE), job.spec)
        return term

    def _diversity_weight(self) -> float:
        job = self._job
        weight = share(job.spec.diversity_weight)
        if self._asks_for_share and weight:
            if self._term is None:
                raise InputError("diversity: in scsk it is the only term. Give it a plain weight.")
            builders: list[TermBuilder] = [partial(self._term_of, job.function), self._diversity_on]
            weight = weights_for(job, builders, [1 - weight, weight], "diversity")[1]
        job.spec = replace(job.spec, diversity=replace(self._diversity, weight=weight))
        return weight

    def _view_for(self, term: Diversity) -> View:
        """g sees neither the query nor the private set, so it needs no features for them."""
        job, view = self._job, self._job.view
        if not (job.space.appended.keys() - {"given"} and has_own_views(term)):
            return view
        return view.in_space(Space(len(job.collection), {"given": job.sets.members["given"]}))

    def _diversity_ground(self, part: Part) -> ViewGround:
        return dataclasses.replace(self._job.ground(self._diversity_view, part), strengths={})

    def _diversity_on(self, part: Part) -> SetFunction:
        view = self._diversity_view
        if part.rows is None:
            return conditional_gain(self._whole_diversity, view.space.indices["given"])
        function, _ = build_term(self._diversity, self._diversity_ground(part), self._job.spec)
        return conditional_gain(function, view.space.localized(part.rows)[1]["given"])
