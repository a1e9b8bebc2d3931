"""Items from outside a collection, brought into its feature columns."""

from dataclasses import replace

from smisum.core.errors import InputError, counted, listing
from smisum.data.collection import Collection
from smisum.data.columns import Columns, Roles, Tags, as_text, find_column
from smisum.data.embedded import medium_of
from smisum.data.medium import EmbedOptions, Medium
from smisum.data.reading import read_collection
from smisum.data.source import Source


def read_outside(source: Source, collection: Collection, header: bool | None) -> Collection:
    """Items from outside a collection, in its feature columns.

    A table's columns are matched by name, so it may have more of them, in any order.
    """
    if source.path is not None and source.path.suffix.lower() == ".json":
        raise _not_features(source)
    if medium := medium_of(source):
        return _embedded_alike(source, medium, collection)
    if collection.features_are_tags:
        columns = Columns(features=[], tags=collection.tags_column)
        items, names = read_collection(source, Roles(columns)), collection.feature_names or []
        assert items.tags is not None
        return replace(items, features=items.tags.matrix(names), feature_names=names)
    # What is metadata in the collection is not a feature here either.
    reserved = tuple(collection.metadata) if collection.has_header else ()
    items = read_collection(source, Roles(Columns(header=header), reserved))
    _require_one_embedder(items, collection, source.key)
    if items.skipped and source.key.startswith("private"):
        raise InputError(
            f"{source.key}: {items.name} lacks {counted(len(items.skipped), items.noun)} that "
            "could not be read. Mend or remove them, and embed the folder again."
        )
    if items.features_are_tags:
        raise InputError(f"{source.key}: {items.name} has only tags. Give the same features.")
    if _have_same_names(items, collection):
        return _by_name(items, collection.feature_names or [], source.key)
    width = collection.features.shape[1]
    is_list = items.lines is not None and items.features.shape[1] == 1 < width
    if is_list and items.features.dtype.kind == "i":
        raise _not_features(source)
    if items.features.shape == (width, 1) and not (items.feature_names and items.has_header):
        return Collection(name=items.name, features=items.features.T, source=source)  # One vector.
    if items.features.shape[1] != width:
        raise InputError(
            f"{source.key}: {items.name} has {counted(items.features.shape[1], 'feature')} a row, "
            f"and {collection.name} has {width:,}. Make both in the same way."
        )
    return items


def ids_of_outside(items: Collection, collection: Collection) -> list[str]:
    """Outside items' ids: from the column named like the collection's ids, or else their own."""
    column = find_column(collection.id_column or "", items.metadata)
    return (items.ids or []) if column is None else as_text(items.metadata[column])


def tagged_item(tags: list[str], collection: Collection) -> Collection:
    """One item that has exactly these tags."""
    names = collection.feature_names or []
    return Collection(name="query.tags", features=Tags([tags]).matrix(names), feature_names=names)


def _embedded_alike(source: Source, medium: type[Medium], collection: Collection) -> Collection:
    if collection.provenance is None:
        raise InputError(
            f"{source.key}: {source.name} holds {medium.noun}s, and what made the features in "
            f"{collection.name} is not known. Give features made the same way, or make both with "
            "`smisum embed`."
        )
    options = EmbedOptions(collection.provenance.model, is_private=source.key.startswith("private"))
    items = read_collection(source, options=options)
    _require_one_embedder(items, collection, source.key)
    return items


def _require_one_embedder(items: Collection, collection: Collection, key: str) -> None:
    ours, theirs = collection.provenance, items.provenance
    if ours and theirs and ours.signature != theirs.signature:
        raise InputError(
            f"{key}: {items.name} is embedded by {theirs}, and {collection.name} by {ours}. Embed "
            "both in the same way."
        )


def _not_features(source: Source) -> InputError:
    return InputError(
        f"{source.key}: {source.name} looks like a list of picks, not like features. Write "
        "selection=FILE in a flag, or {selection: FILE} in a spec."
    )


def _have_same_names(items: Collection, collection: Collection) -> bool:
    """Whether columns can be matched by name. Positions count only if both have the same."""
    if items.feature_names is None or collection.feature_names is None:
        return False
    if items.has_header or collection.has_header:
        return items.has_header and collection.has_header
    needed = {*collection.feature_names}
    return needed <= {*items.feature_names} <= needed | {*collection.metadata}


def _by_name(items: Collection, names: list[str], key: str) -> Collection:
    positions = {name: at for at, name in enumerate(items.feature_names or ())}
    found = {name: find_column(name, positions) for name in names}
    if missing := [name for name, match in found.items() if match is None]:
        raise InputError(
            f"{key}: {items.name} lacks the feature columns {listing(missing, 5)}. "
            "Give it the collection's columns."
        )
    order = [positions[match] for match in found.values() if match is not None]
    return replace(items, features=items.features[:, order], feature_names=names)
