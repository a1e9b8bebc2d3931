"""Items from outside a collection, brought into its feature columns."""

from dataclasses import replace
from typing import TYPE_CHECKING, cast

from smisum.core.errors import InputError, counted, listing
from smisum.data.collection import Collection
from smisum.data.columns import Columns, Roles, Tags, as_text, find_column
from smisum.data.file_formats import documents_in, medium_of
from smisum.data.medium import EmbedOptions
from smisum.data.reading import finished, read_collection, read_items
from smisum.data.source import Source

if TYPE_CHECKING:
    from smisum.data.tables import Table


_JUDGED_LINES = 10


def read_outside(source: Source, collection: Collection, roles: Roles) -> Collection:
    """Items from outside a collection, in its feature columns. `roles` are the collection's.

    A table's columns are matched by name, so it may have more of them, in any order.
    """
    if source.path is not None and source.path.suffix.lower() == ".json":
        raise _not_features(source)
    if medium_of(source) and not (
        collection.passages and documents_in(source, Roles(wants_text=True))
    ):
        return _embedded_alike(source, collection)
    if collection.features_are_tags:
        columns = Columns(features=[], tags=collection.tags_column)
        items = read_collection(source, Roles(columns, encoding=roles.encoding))
        tags = collection.feature_names or []
        assert items.tags is not None
        return replace(items, features=items.tags.matrix(tags), feature_names=tags)
    # What is text in the collection is read as it was typed here too.
    is_mixed = collection.categories is not None
    reserved = tuple(collection.metadata) if collection.has_header or is_mixed else ()
    is_text = collection.passages is not None
    columns = Columns(header=roles.columns.header, kind=None if is_text else "embeddings")
    roles = Roles(columns, reserved, encoding=roles.encoding, is_query=source.key == "query")
    if (passages := collection.passages) is not None:
        roles = replace(roles, usual_unit=passages.unit or "line", wants_text=True)
    if not isinstance(found := read_items(source, roles), Collection) and is_text:
        found = _texts(found, collection, source, roles)
    if not isinstance(found, Collection) and (names := _same_columns(found, collection)):
        assert collection.encoder is not None
        items = collection.encoder.collection(found, roles, names)
        if collection.id_column is None:  # Then ids may repeat here too.
            roles = replace(roles, columns=columns.replace(ignore=["id"]))
        # Gaps are allowed where the collection has them.
        return finished(replace(items, categories=collection.categories), source, roles)
    if not (is_mixed or (is_text and collection.provenance is None)):
        items = finished(found, source, roles)
        if not all(map(_has_named_features, (items, collection))):
            return _of_same_width(items, collection, source)
    raise _lacks_columns(found, collection, source.key)


def read_outside_texts(
    texts: list[str], key: str, collection: Collection, roles: Roles
) -> Collection:
    """Texts as outside items: of a collection of text, or of pictures under a model of both."""
    source = Source(key, data=texts)
    if collection.passages is not None:
        return read_outside(source, collection, roles)
    if collection.provenance is None:
        raise InputError(
            f"{key}.text: {collection.name} holds no text or pictures. For a column called text, "
            "write {where: {text: ...}}."
        )
    from smisum.data.images.embedders import NEEDS_TEXT_MODEL, network

    if (model := collection.provenance.model) is None:
        raise InputError(f"{key}.text: the built-in descriptor knows no text. {NEEDS_TEXT_MODEL}")
    return Collection(name=f"{key}.text", features=network(model).of_texts(texts), source=source)


def ids_of_outside(items: Collection, collection: Collection) -> list[str]:
    """Outside items' ids: from the column named like the collection's ids, or else their own."""
    column = find_column(collection.id_column or "", items.metadata)
    return items.owners if column is None else as_text(items.metadata[column])


def tagged_item(tags: list[str], collection: Collection) -> Collection:
    """One item that has exactly these tags."""
    names = collection.feature_names or []
    return Collection(name="query.tags", features=Tags([tags]).matrix(names), feature_names=names)


def _texts(table: Table, collection: Collection, source: Source, roles: Roles) -> Table:
    """A table of outside texts, cut up as the collection's were."""
    if len(table.names) == 1:
        table = _with_first_line(table, collection, source, roles)
    names, unit = _same_columns(table, collection), collection.passages and collection.passages.unit
    if names is None:
        return table
    cells = table.sample(names[0], _JUDGED_LINES).to_pylist()
    if source.data is None and all(
        isinstance(x, int) or collection.row_of(str(x)) is not None for x in cells[-3:]
    ):
        raise _not_features(source)
    # A query is one item however long it is.
    if not unit or unit == "file" or table.passages or (roles.is_query and source.data is not None):
        return table
    from smisum.data.documents import split_rows

    return split_rows(table, names[0], replace(roles, unit=unit))


def _with_first_line(table: Table, collection: Collection, source: Source, roles: Roles) -> Table:
    """A table of one column, whose first line is a text too unless it is plainly a name."""
    is_odd = (
        table.lines and table.lines.header and not find_column(table.names[0], collection.metadata)
    )
    # A private text must not be lost, and a name among them does no harm.
    if is_odd and (source.key.startswith("private") or " " in table.names[0]):
        return cast("Table", read_items(source, replace(roles, columns=Columns(header=False))))
    return table


def _has_named_features(items: Collection) -> bool:
    return items.feature_names is not None and items.has_header and not items.features_are_tags


def _of_same_width(items: Collection, collection: Collection, source: Source) -> Collection:
    _require_one_embedder(items, collection, source.key)
    if items.skipped and source.key.startswith("private"):
        raise InputError(
            f"{source.key}: {items.name} lacks {counted(len(items.skipped), items.noun)} that "
            "could not be read. Mend or remove them, and embed the folder again."
        )
    if items.features_are_tags:
        raise InputError(f"{source.key}: {items.name} has only tags. Give the same features.")
    width = collection.features.shape[1]
    is_list = items.lines is not None and items.features.shape[1] == 1 < width
    if is_list and items.features.dtype.kind == "i":
        raise _not_features(source)
    if items.features.shape == (width, 1) and not _has_named_features(items):
        return Collection(name=items.name, features=items.features.T, source=source)  # One vector.
    if items.features.shape[1] != width:
        raise InputError(
            f"{source.key}: {items.name} has {counted(items.features.shape[1], 'feature')} a row, "
            f"and {collection.name} has {width:,}. Make both in the same way."
        )
    return items


def _embedded_alike(source: Source, collection: Collection) -> Collection:
    if collection.passages is not None:
        raise InputError(f"{source.key}: {source.name} holds pictures, and not text. Give text.")
    if collection.provenance is None:
        raise InputError(
            f"{source.key}: {source.name} holds pictures, and what made the features in "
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


def _same_columns(table: Table, collection: Collection) -> list[str] | None:
    """A table's names for the collection's feature columns, if it has them all."""
    if (needed := collection.feature_columns) is None:
        return None
    if collection.kind == "text" and (table.passages or len(table.names) == 1):
        return [table.passages.column] if table.passages else table.names
    if collection.feature_names is None and collection.kind != "text":  # Vectors go by their width.
        return None
    # Positions count only if both have the same.
    is_alike = table.has_header or {*table.names} <= {*needed, *collection.metadata}
    names = [find_column(column, table.position_of) for column in needed]
    is_whole = table.has_header == collection.has_header and is_alike and None not in names
    return [*filter(None, names)] if is_whole else None


def _lacks_columns(found: Table | Collection, collection: Collection, key: str) -> InputError:
    names = () if isinstance(found, Collection) else found.position_of
    needed = collection.feature_columns or []
    missing = [column for column in needed if not find_column(column, names)] or needed
    return InputError(
        f"{key}: {found.name} lacks the feature columns {listing(missing, 5)}. Give a table with "
        "the collection's columns."
    )
