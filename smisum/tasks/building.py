"""A spec's functions: the view that each term has, and building the function on it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from smisum.core.arrays import Floats, Mask
from smisum.core.errors import InputError
from smisum.data.collection import Collection
from smisum.data.columns import Columns, find_column
from smisum.functions.base import SetFunction
from smisum.functions.facility_location import FacilityLocationSettings
from smisum.functions.ground import GroundSet
from smisum.functions.mixture import Mixture
from smisum.spec.schema import Spec
from smisum.spec.terms import (
    AnyFunction,
    Diversity,
    MixtureSettings,
    Term,
    has_own_views,
    has_shares,
    leaves,
    share,
)
from smisum.tasks.inputs import Inputs, TermPath
from smisum.tasks.view import View

type Weigher = Callable[[Sequence[float | str], Sequence[SetFunction]], list[float]]
"""From the weights of a mixture's parts, of which some are shares, to numbers for them all."""


@dataclass(frozen=True, kw_only=True)
class Terms:
    """A spec's functions, with the scale, similarity and columns of each term filled in."""

    function: AnyFunction
    blocks: Sequence[AnyFunction]
    """The functions of a partition's blocks, if each has its own."""
    diversity: Diversity
    """If it has a weight and no function, it takes f."""
    views: Mapping[TermPath, View]
    """Those of the terms that do not share their parent's."""

    @classmethod
    def of(cls, spec: Spec, function: AnyFunction, inputs: Inputs, view: View) -> Terms:
        diversity = spec.diversity or Diversity()
        if inputs.term_features is None:
            return cls(function=function, blocks=(), diversity=diversity, views={})
        resolver = _Resolver(spec, inputs.term_features)
        function = resolver.function(function, ("function",), view)
        blocks = [
            resolver.function(each, ("partition", at), view)
            for at, each in enumerate(spec.block_functions)
        ]
        if share(spec.diversity_weight):
            diversity = resolver.diversity(diversity, function, view)
        return cls(function=function, blocks=blocks, diversity=diversity, views=resolver.views)


@dataclass(frozen=True, kw_only=True)
class Builder:
    """Builds the function at one place in a spec, at some strengths."""

    collection: Collection
    """The spec's own, whichever features the view has."""
    typical_size: int
    item_weights: Floats | None
    is_barred: Mask | None
    strengths: Mapping[str, float]
    view: View
    term_views: Mapping[TermPath, View]
    path: TermPath = ("function",)

    def at(self, *path: str | int) -> Builder:
        """The builder for another place, whose parent is this one's view."""
        return replace(self, view=self.term_views.get(path, self.view), path=path)

    def function(
        self, settings: AnyFunction, weigh: Weigher | None = None
    ) -> tuple[SetFunction, AnyFunction]:
        """The function, and its settings with every default and share turned into a number."""
        if not isinstance(settings, MixtureSettings):
            ground = self.ground_set(settings.metadata_columns())
            settings = settings.completed(ground)
            return settings.build(ground), settings
        if weigh is None and has_shares(settings):
            raise InputError("function: a weight can be a share only of a summary. Write a number.")
        functions, parts = [], []
        for at, part in enumerate(settings.parts):
            assert part.function is not None
            function, completed = self.at(*self.path, at).function(part.function, weigh)
            functions.append(function)
            parts.append(part.replace(function=completed))
        asked = [part.weight for part in parts]
        weights = [*map(share, asked)] if weigh is None else weigh(asked, functions)
        parts = [part.replace(weight=weight) for part, weight in zip(parts, weights, strict=True)]
        return Mixture([*zip(weights, functions, strict=True)]), settings.replace(parts=parts)

    def ground_set(self, columns: Iterable[str]) -> GroundSet:
        """The view as a function sees it, with these numeric metadata columns."""
        view = self.view

        def numbers(name: str) -> Floats:
            is_own = find_column(name, view.collection.metadata)
            return (view.collection if is_own else self.collection).numbers(name, "function")

        return GroundSet(
            points=view.points,
            features=view.named_features,
            records=view.records,
            ngrams=view.ngrams if view.collection.passages else None,
            similarity=view.similarity,
            space=view.space,
            typical_size=self.typical_size,
            strengths=self.strengths,
            item_weights=self.item_weights,
            is_barred=self.is_barred,
            columns={name: numbers(name) for name in columns},
            known_relevances=view.known_relevances,
        )


class _Resolver:
    """Fills in terms' view keys, and collects their views."""

    def __init__(self, spec: Spec, features: Mapping[TermPath, Collection]) -> None:
        self._spec, self._features = spec, dict(features)
        self.views: dict[TermPath, View] = {}

    def function(self, function: AnyFunction, path: TermPath, view: View) -> AnyFunction:
        if not isinstance(function, MixtureSettings):
            return function
        parts = [self._term(part, (*path, at), view) for at, part in enumerate(function.parts)]
        return function.replace(parts=parts)

    def diversity(self, term: Diversity, function: AnyFunction, view: View) -> Diversity:
        """The diversity term. Without a function of its own it takes f, and f's parts' features."""
        # More of an information about the query would add no diversity.
        if term.function is None and any(leaf.answers_query for leaf in leaves(function)):
            term = term.replace(function=FacilityLocationSettings())
        whole = term.replace(function=term.function or function)
        # g sees neither the query nor the private set, so it needs no features for them.
        if view.space.appended.keys() - {"given"} and has_own_views(whole):
            self.views["diversity",] = view = view.with_sets({"given": view.sets["given"]})
        if term.function is not None:
            return self._term(term, ("diversity",), view)
        if not term.has_own_view and ("diversity",) not in self.views:
            self.views |= _as_diversity(self.views)
            return term
        self._features |= _as_diversity(self._features)
        return self._term(whole, ("diversity",), view).replace(function=None)

    def _term[SomeTerm: Term](self, term: SomeTerm, path: TermPath, view: View) -> SomeTerm:
        if term.has_own_view:
            self.views[path] = view = self._own_view(term, path, view)
            term = term.replace(scale=view.scale, similarity=view.settings)
        if term.has_own_features:
            term = term.replace(columns=view.recorded_columns(term.columns or Columns()))
        assert term.function is not None
        return term.replace(function=self.function(term.function, path, view))

    def _own_view(self, term: Term, path: TermPath, parent: View) -> View:
        spec = self._spec
        if not term.has_own_features:
            seen = parent.collection, term.scale or spec.scale, term.similarity or spec.similarity
        elif not parent.outside:
            seen = self._features[path], term.scale or "auto", term.similarity
        else:
            raise InputError(
                f"{term.features.key if term.features else 'features'}: a term with its own "
                f"features has none for {parent.outside[0].name}. Add those items to the "
                "collection, and name them by indices or ids."
            )
        return View.of(*seen, is_local=parent.is_local).with_sets(parent.sets, parent.copied)


def _as_diversity(by_path: Mapping[TermPath, Any]) -> dict[TermPath, Any]:
    """The entries for f's parts, at the same places under `diversity`."""
    return {("diversity", *path[1:]): x for path, x in by_path.items() if path[0] == "function"}
