"""Building set functions from their settings, each on its own view of the items."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

from smisum.core.arrays import Floats
from smisum.core.errors import InputError
from smisum.data.columns import Columns, find_column
from smisum.functions.base import SetFunction
from smisum.functions.ground import GroundSet
from smisum.functions.mixture import Mixture
from smisum.spec.terms import AnyFunction, MixtureSettings, Term, has_shares
from smisum.tasks.inputs import features_key
from smisum.tasks.job import Job
from smisum.tasks.view import View

SomeTerm = TypeVar("SomeTerm", bound=Term)


@dataclass(frozen=True)
class Builder:
    """Builds a job's functions on one view, at some strengths."""

    job: Job
    view: View
    strengths: Mapping[str, float]

    @classmethod
    def of(cls, job: Job) -> "Builder":
        return cls(job, job.view, job.strengths)

    def function(self, settings: AnyFunction) -> tuple[SetFunction, AnyFunction]:
        """The function, and its settings with every default filled in."""
        if not isinstance(settings, MixtureSettings):
            ground = self.ground_set(settings.metadata_columns())
            settings = settings.completed(ground)
            return settings.build(ground), settings
        if has_shares(settings):
            raise InputError("function: a weight can be a share only of a summary. Write a number.")
        built = [self.term(part) for part in settings.parts]
        mixture = Mixture([(float(part.weight), function) for function, part in built])
        return mixture, settings.replace(parts=[part for _, part in built])

    def term(self, term: SomeTerm) -> tuple[SetFunction, SomeTerm]:
        """A term's function without its weight, and the term with every default filled in."""
        builder = self.for_term(term)
        if term.has_own_view:
            term = term.replace(scale=builder.view.scale, similarity=builder.view.settings)
        if term.has_own_features:
            term = term.replace(columns=builder.view.recorded_columns(term.columns or Columns()))
        assert term.function is not None
        function, settings = builder.function(term.function)
        return function, term.replace(function=settings)

    def for_term(self, term: Term) -> "Builder":
        """The builder on a term's own view, if it has one."""
        spec, parent = self.job.spec, self.view
        if not term.has_own_view:
            return self
        if not term.has_own_features:
            seen = parent.collection, term.scale or spec.scale, term.similarity or spec.similarity
        elif not parent.outside:
            own = self.job.inputs.term_features[features_key(term)]
            seen = own, term.scale or "auto", term.similarity
        else:
            raise InputError(
                f"{term.features.key if term.features else 'features'}: a term with its own "
                f"features has none for {parent.outside[0].name}. Add those items to the "
                "collection, and name them by indices or ids."
            )
        view = View.of(*seen, is_local=parent.is_local)
        return replace(self, view=view.with_sets(parent.sets, parent.copied))

    def ground_set(self, columns: Iterable[str]) -> GroundSet:
        """The view as a function sees it, with these numeric metadata columns."""
        job, view = self.job, self.view

        def numbers(name: str) -> Floats:
            is_own = find_column(name, view.collection.metadata)
            return (view.collection if is_own else job.collection).numbers(name, "function")

        return GroundSet(
            points=view.points,
            features=[items.named_features for items in (view.collection, *view.outside)],
            similarity=view.similarity,
            space=view.space,
            budget=job.typical_size,
            strengths=self.strengths,
            item_weights=job.item_weights,
            columns={name: numbers(name) for name in columns},
        )
