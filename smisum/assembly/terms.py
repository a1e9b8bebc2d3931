"""Building the spec's functions, each on its own view of the items."""

from dataclasses import replace as with_fields
from typing import TypeVar

from msgspec.structs import replace

from smisum.assembly.ground import ViewGround
from smisum.assembly.view import View
from smisum.collection.collection import Collection
from smisum.collection.columns import Columns, Roles
from smisum.errors import InputError
from smisum.functions.base import SetFunction
from smisum.functions.mixture import Mixture
from smisum.readers.read import read_collection
from smisum.spec.schema import Spec
from smisum.spec.terms import AnyFunction, MixtureSettings, Term, has_shares

SomeTerm = TypeVar("SomeTerm", bound=Term)


def build_function(
    settings: AnyFunction, ground: ViewGround, spec: Spec
) -> tuple[SetFunction, AnyFunction]:
    """The function, and its settings with every default filled in."""
    if not isinstance(settings, MixtureSettings):
        settings = settings.completed(ground)
        return settings.build(ground), settings
    if has_shares(settings):
        raise InputError("function: a weight can be a share only of a summary. Write a number.")
    built = [build_term(part, ground, spec) for part in settings.parts]
    mixture = Mixture([(float(part.weight), function) for function, part in built])
    return mixture, replace(settings, parts=[part for _, part in built])


def build_term(term: SomeTerm, ground: ViewGround, spec: Spec) -> tuple[SetFunction, SomeTerm]:
    if term.has_own_view:
        views = ground.view.term_views
        view = views.get(_view_key(term)) or _own_view(term, ground.view, spec)
        ground = with_fields(ground, view=view)
        term = replace(term, scale=view.scale, similarity=view.similarity)
        if term.features is not None or term.columns is not None:
            asked = term.columns or Columns()
            columns = recorded_columns(view.collection, asked, is_kernel=view.is_precomputed)
            term = replace(term, columns=columns)
        views[_view_key(term)] = view  # Under `per`, the completed term is built again and again.
    assert term.function is not None
    function, settings = build_function(term.function, ground, spec)
    return function, replace(term, function=settings)


def recorded_columns(collection: Collection, asked: Columns, *, is_kernel: bool) -> Columns:
    features = collection.feature_columns if collection.has_header else asked.features
    features = [] if collection.features_are_tags else features
    return replace(
        asked,
        id=asked.id or collection.id_column,
        tags=collection.tags_column,
        # The columns of a similarity matrix are items, and some of them may be private.
        features=None if is_kernel else features,
    )


def _view_key(term: Term) -> object:
    return term.features, repr(term.columns), term.scale, term.similarity


def _own_view(term: Term, parent: View, spec: Spec) -> View:
    if term.features is None and term.columns is None:
        scale, similarity = term.scale or spec.scale, term.similarity or spec.similarity
        return View(parent.collection, parent.space, scale, similarity, is_local=parent.is_local)
    source = term.features or spec.features
    assert source is not None
    if term.features is None and source.is_standard_input:
        raise InputError("columns: a term cannot read standard input again. Use a file.")
    roles = Roles(
        term.columns or Columns(), (*spec.metadata_columns(), *parent.collection.metadata)
    )
    collection = read_collection(source, roles, None if term.features else spec.metadata)
    collection.require_same_items(parent.collection, source.key)
    if parent.outside_sets:
        raise InputError(
            f"{source.key}: a term with its own features has none for {parent.outside_sets[0].name}"
            ". Add those items to the collection, and name them by indices or ids."
        )
    return View(
        collection, parent.space, term.scale or "auto", term.similarity, is_local=parent.is_local
    )
