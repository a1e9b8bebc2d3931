"""From a source to a checked collection, with its metadata."""

from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import numpy as np

from smisum.core.arrays import Array, Indices
from smisum.core.errors import InputError
from smisum.core.points import first_rejected, mapped_file
from smisum.data.collection import Collection, Metadata
from smisum.data.columns import Columns, Roles, as_text, find_column, require_column
from smisum.data.file_formats import (
    ARRAY_SUFFIXES,
    as_items,
    documents_in,
    format_suffix,
    is_table,
    medium_of,
    read_file,
)
from smisum.data.medium import EmbedOptions
from smisum.data.source import Source, stamp_of

if TYPE_CHECKING:
    from smisum.data.tables import Table

LARGEST_VALUE = 1e30
"""Float32 tiles must hold sums of such values."""

# Fewer repeats of an id are taken for slips.
_FEWEST_REPEATS = 5
_SAVED_INDEX = "Unnamed: 0"


def read_collection(
    source: Source,
    roles: Roles = Roles(),
    metadata: Source | None = None,
    options: EmbedOptions = EmbedOptions(),
) -> Collection:
    reader = None if roles.wants_text and documents_in(source, roles) else medium_of(source)
    if reader is not None:
        embedded = resolve_name(f"{__package__}.{reader}")(source, options)
        return finished(embedded, source, roles, metadata)
    files = files_of(source, roles)
    stamp = stamp_of(files)
    collection = finished(read_items(source, roles), source, roles, metadata, options)
    if collection.tables and collection.lines is None:
        import pyarrow

        pyarrow.default_memory_pool().release_unused()  # What the batches took.
    is_read_again = (
        collection.tables or roles.is_streamed or mapped_file(collection.features) is not None
    )
    return replace(collection, stamps=(files, stamp)) if is_read_again else collection


def read_items(source: Source, roles: Roles) -> Table | Collection:
    """What a source holds: a table, whose columns have no roles yet, or the items of an array."""
    if source.data is not None:
        return as_items(source.data, source.name, roles)
    if source.is_standard_input or source.is_one_file:
        return read_file(source, roles)
    if documents_in(source, roles):
        from smisum.data.documents import read_documents

        return read_documents(source, roles)
    from smisum.data.shards import read_shards

    return read_shards(source, roles)


def finished(
    items: Table | Collection,
    source: Source,
    roles: Roles,
    metadata: Source | None = None,
    options: EmbedOptions = EmbedOptions(),
) -> Collection:
    """The checked collection of these items, with its ids, tags and metadata."""
    collection = _with_features(items, roles, options)
    if roles.matrix == "distances":
        from smisum.data.distances import as_square

        collection = as_square(collection)
    collection = replace(_identified(collection, roles), source=source)
    if metadata is not None:
        collection = _joined(collection, _read_metadata(metadata, roles, collection))
    _require_named_columns(collection, roles.columns)
    if roles.columns.features == []:
        collection = replace(collection, features=collection.features[:, :0])
    if not collection.features.shape[1] and collection.tags is not None:
        names = collection.tags.names
        features = collection.tags.matrix(names)
        collection = replace(
            collection, features=features, feature_names=names, features_are_tags=True
        )
    _check(collection)
    if isinstance(items, Collection) or collection.encoder is None or items.passages:
        return collection
    from smisum.data.encoder import columns_note

    return replace(collection, notes=(*collection.notes, columns_note(collection, items, roles)))


def files_of(source: Source, roles: Roles = Roles()) -> list[Path]:
    """The files that are read for a source that is not of a medium."""
    if source.is_one_file or not source.paths:
        return source.paths
    from smisum.data.shards import shard_paths

    return documents_in(source, roles) or shard_paths(source)


def may_be_table(source: Source) -> bool:
    """Whether a source could have named columns, as far as can be told without reading it."""
    if not source.paths:
        return source.data is None or is_table(source.data)
    if medium_of(source):
        return False
    return not any(format_suffix(path.name) in ARRAY_SUFFIXES for path in files_of(source))


def _require_named_columns(collection: Collection, columns: Columns) -> None:
    for key, column in ("id", columns.id), ("tags", columns.tags):
        if column is not None and not (key == "id" and collection.files):
            require_column(column, collection.metadata, f"{collection.name}: columns.{key}")
    for key in ("features", "text", "ignore") if collection.feature_columns is None else ():
        if getattr(columns, key):
            raise InputError(
                f"columns.{key}: {collection.name} has no named columns. Remove the key."
            )


def _with_features(
    items: Table | Collection, roles: Roles, options: EmbedOptions = EmbedOptions()
) -> Collection:
    if isinstance(items, Collection):
        return items
    from smisum.data.encoder import from_table

    return from_table(items, roles, options)


def _identified(collection: Collection, roles: Roles) -> Collection:
    column = find_column(roles.id, collection.metadata)
    if (
        column is not None
        and roles.columns.id is None
        and _names_no_rows(column, collection, roles)
    ):
        column = None
    return replace(
        collection,
        id_column=column or collection.id_column,
        tags_column=find_column(roles.tags, collection.metadata),
    )


def _names_no_rows(column: str, collection: Collection, roles: Roles) -> bool:
    """Whether a column called id is ignored, or names subjects who have several records each."""
    if find_column(column, roles.columns.ignore or ()):
        return True
    if collection.kind != "records" or collection.metadata.are_distinct(column):
        return False
    cells = as_text(collection.metadata[column])
    return len(cells) - len({*cells}) >= max(_FEWEST_REPEATS, len(cells) / 10) and "" not in cells


def _check(collection: Collection) -> None:
    name = collection.name
    if not len(collection):
        raise InputError(f"{name}: there are no items. Give one row for each item.")
    if not collection.features.shape[1]:
        raise InputError(
            f"{name}: there are no features. Give columns of numbers, categories, dates, text or "
            "tags, or name them in columns.features."
        )
    if collection.features.dtype.kind == "f":
        _check_values(collection)
    if collection.id_column is None or collection.metadata.are_distinct(collection.id_column):
        return
    distinct = set(ids := collection.ids or [])
    if "" in distinct:
        raise InputError(f"{name}: row {ids.index('')} has no id. Give every item one.")
    if len(distinct) < len(ids):
        rows = collection.row_of_id
        row = next(row for row, item in enumerate(ids) if rows[item] != row)
        raise InputError(
            f"{name}: rows {row} and {rows[ids[row]]} both have the id {ids[row]!r}. "
            "Give each item its own, or name that column in columns.ignore."
        )


def _check_values(collection: Collection) -> None:
    limit, may_have_gaps = np.float32(LARGEST_VALUE), collection.categories is not None

    def accepts(values: Array) -> Array:
        return np.asarray(~(abs(values) > limit) if may_have_gaps else abs(values) <= limit)

    if (rejected := first_rejected(collection.features, accepts)) is None:
        return
    row, at, value = rejected
    if np.isnan(value) and collection.feature_names is not None:
        way_out = ", or set columns.kind: records" * (collection.kind == "embeddings")
        raise InputError(
            f"{collection.name}: row {row}, column {collection.feature_names[at]!r} is empty or "
            f"NaN, and the collection's features are complete numbers. Mend the cell{way_out}."
        )
    need = f"features must be finite numbers within ±{LARGEST_VALUE:g}. Mend or remove that row"
    collection.named_features.require(accepts, need)


def read_without_features(source: Source, roles: Roles = Roles()) -> Collection:
    """A table's ids, tags and other columns."""
    columns = Columns(id=roles.columns.id, tags=roles.columns.tags)
    roles = Roles(columns, has_features=False, encoding=roles.encoding)
    return _identified(_with_features(read_items(source, roles), roles), roles)


def _read_metadata(source: Source, roles: Roles, collection: Collection) -> Collection:
    table = read_without_features(source, roles)
    # A result records the name of a folder's own ids, which its table need not share.
    if collection.files and roles.id == collection.id_column and roles.id not in table.metadata:
        return replace(table, id_column=find_column("id", table.metadata) or table.id_column)
    return table


def _joined(collection: Collection, extra: Collection) -> Collection:
    if not extra.metadata:
        raise InputError(
            f"metadata: {extra.name} has no named columns. Give a table with a header, or in "
            "Python, a mapping such as {'label': values}."
        )
    if collection.files is not None:
        return _by_path(collection, extra)
    extra.require_same_items(collection, "metadata")
    ours, theirs = (as_text(x.metadata.get(_SAVED_INDEX, np.zeros(0))) for x in (collection, extra))
    if ours != theirs and sorted(ours) == sorted(theirs):
        raise InputError(
            f"metadata: the saved index of {extra.name} is in another order than that of "
            f"{collection.name}. Sort both alike, or save them with no index."
        )
    return replace(
        collection,
        metadata=collection.metadata | extra.metadata,
        tables=(*collection.tables, *extra.tables),
        id_column=extra.id_column or collection.id_column,
        tags_column=extra.tags_column or collection.tags_column,
    )


def _by_path(collection: Collection, extra: Collection) -> Collection:
    """Join metadata by path, as a folder has no order that a table could be expected to keep."""
    if extra.ids is None:
        raise InputError(
            f"metadata: {extra.name} needs the {collection.noun}s' paths in a column called id, or "
            "named in columns.id."
        )
    sources, skipped = _sources(collection, extra), collection.skipped
    if len(missing := np.flatnonzero(sources < 0)):
        raise InputError(
            f"metadata: {extra.name} has no row for {len(missing):,} of the {collection.noun}s, "
            f"such as {(collection.ids or [])[missing[0]]}. Give each a row."
        )
    skipped = _with_rows(skipped, extra, _sources(skipped, extra)) if skipped else None
    return replace(_with_rows(collection, extra, sources), skipped=skipped)


def _sources(collection: Collection, extra: Collection) -> Indices:
    """The table's row for each file, or −1."""
    sources = np.full(len(collection), -1)
    for source, name in enumerate(extra.ids or ()):
        if (row := collection.row_of(name)) is not None:
            if sources[row] >= 0:
                raise InputError(f"metadata: {extra.name} has two rows for {name}. Keep one.")
            sources[row] = source
    return sources


def _with_rows(collection: Collection, extra: Collection, sources: Indices) -> Collection:
    columns = {
        name: np.append(column.astype(object), "")[sources]
        for name, column in extra.metadata.items()
        if name not in (extra.id_column, collection.id_column)
    }
    return replace(
        collection, metadata=collection.metadata | Metadata(columns), tags_column=extra.tags_column
    )
