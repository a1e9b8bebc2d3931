"""From a source to a checked collection, with its metadata."""

import re
from dataclasses import replace
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np

from smisum.core.arrays import Indices
from smisum.core.errors import InputError, listing
from smisum.core.points import mapped_file
from smisum.data.array_files import from_array
from smisum.data.collection import Collection
from smisum.data.columns import Columns, Roles, as_text, find_column, require_column
from smisum.data.embedded import as_collection, medium_of
from smisum.data.medium import EmbedOptions
from smisum.data.source import Content, Source, require_memory_to_read

LARGEST_VALUE = 1e30
"""Float32 tiles must hold sums of such values."""

_SAVED_INDEX = "Unnamed: 0"


class _Format(NamedTuple):
    """A kind of file, told by its content so that standard input is read like any other."""

    name: str
    reader: str
    """`module:function`, imported on first use. It takes the content, its name and the roles."""
    beginning: bytes
    """A regular expression that the first bytes match."""
    suffixes: tuple[str, ...]
    is_text: bool = False
    """Then the suffix alone is enough. Other content under a binary format's suffix is refused."""
    is_read_in_place: bool = False


_FORMATS = (
    _Format("NumPy", "array_files:read_npy", rb"\x93NUMPY", (".npy",), is_read_in_place=True),
    _Format("NumPy", "array_files:read_npz", rb"PK\x03\x04", (".npz",)),
    _Format("Parquet", "typed_tables:read_parquet", rb"(?s)PAR1.*\0", (".parquet",)),
    _Format(
        "JSON Lines",
        "typed_tables:read_json_lines",
        rb'(\xef\xbb\xbf)?\s*\{\s*"',
        (".jsonl", ".ndjson", ".json"),
        is_text=True,
    ),
    _Format("a UTF-8 table", "text_tables:read_table", rb"", (), is_text=True),
)
"""The first that fits a file reads it. Anything else is a delimited table."""


def read_collection(
    source: Source,
    roles: Roles = Roles(),
    metadata: Source | None = None,
    options: EmbedOptions = EmbedOptions(),
) -> Collection:
    stamp = source.stamp()
    if (medium := medium_of(source)) is None:
        collection = _identified(_read(source, roles), roles)
    else:
        collection = _identified(as_collection(medium.embed(source, options), source.name), roles)
    is_read_again = collection.lines is not None or mapped_file(collection.features) is not None
    collection = replace(collection, source=source, stamp=stamp if is_read_again else None)
    if metadata is not None:
        collection = _joined(collection, _read_metadata(metadata, roles, collection))
    for key, column in ("id", roles.columns.id), ("tags", roles.columns.tags):
        if column is not None and not (key == "id" and collection.files):
            require_column(column, collection.metadata, f"{collection.name}: columns.{key}")
    if roles.columns.features == []:
        collection = replace(collection, features=collection.features[:, :0])
    elif roles.columns.features and collection.feature_columns is None:
        raise InputError(
            f"columns.features: {collection.name} has no named columns. Remove the key."
        )
    if not collection.features.shape[1] and collection.tags is not None:
        names = collection.tags.names
        features = collection.tags.matrix(names)
        collection = replace(
            collection, features=features, feature_names=names, features_are_tags=True
        )
    _check(collection)
    return collection


def may_be_table(source: Source) -> bool:
    """Whether a source could have named columns, as far as can be told without reading it."""
    if source.path is not None:
        return source.path.suffix.lower() not in (".npy", ".npz") and not medium_of(source)
    return source.data is None or hasattr(source.data, "keys")


def _read(source: Source, roles: Roles) -> Collection:
    name = source.name
    if hasattr(source.data, "iloc"):
        from smisum.data.frames import from_frame

        frame = source.data if source.data.ndim == 2 else source.data.to_frame()
        return from_frame(frame, name, roles)
    if isinstance(source.data, dict):
        return _read(Source(source.key, data=_to_frame(source.data, name)), roles)
    if source.data is not None:
        return from_array(source.data, name)
    kind = _format_of(content := Content.of(source))
    if not kind.is_read_in_place:
        require_memory_to_read(name, 3 * content.size)
    collection: Collection = resolve_name(f"{__package__}.{kind.reader}")(content, name, roles)
    return collection


def _format_of(content: Content) -> _Format:
    # The suffix before a last one such as .gz counts for text.
    name, path = content.source.name, content.source.path
    suffixes = [] if path is None else [suffix.lower() for suffix in path.suffixes[-2:]]
    fitting = next(
        kind
        for kind in _FORMATS
        if re.match(kind.beginning, content.head)
        or (kind.is_text and {*suffixes} & {*kind.suffixes})
    )
    binary = {suffix for kind in _FORMATS if not kind.is_text for suffix in kind.suffixes}
    if fitting.is_text and binary & {*suffixes[-1:]}:
        raise InputError(
            f"{name}: it is not what its suffix says, or it is cut short. Save it again."
        )
    if fitting is _FORMATS[-1] and b"\0" in content.head:
        names = listing(dict.fromkeys(kind.name for kind in _FORMATS if not kind.is_text))
        raise InputError(f"{name}: this is not {names} or {fitting.name}. Save it as one of those.")
    return fitting


def _to_frame(columns: dict[str, object], name: str) -> object:
    import pandas as pd

    try:
        return pd.DataFrame(columns)
    except ValueError:
        raise InputError(f"{name}: give a list for each column, all of one length.") from None


def _identified(collection: Collection, roles: Roles) -> Collection:
    return replace(
        collection,
        id_column=find_column(roles.id, collection.metadata) or collection.id_column,
        tags_column=find_column(roles.tags, collection.metadata),
    )


def _check(collection: Collection) -> None:
    name = collection.name
    if not len(collection):
        raise InputError(f"{name}: there are no items. Give one row for each item.")
    if not collection.features.shape[1]:
        raise InputError(f"{name}: there are no features. Give numeric columns, or a tags column.")
    if collection.features.dtype.kind == "f":
        collection.named_features.require(
            lambda values: abs(values) <= np.float32(LARGEST_VALUE),
            f"features must be finite numbers within ±{LARGEST_VALUE:g}. Mend or remove that row",
        )
    if (ids := collection.ids) is None:
        return
    distinct = set(ids)
    if "" in distinct:
        raise InputError(f"{name}: row {ids.index('')} has no id. Give every item one.")
    if len(distinct) < len(ids):
        rows = collection.row_of_id
        row = next(row for row, item in enumerate(ids) if rows[item] != row)
        raise InputError(
            f"{name}: rows {row} and {rows[ids[row]]} both have the id {ids[row]!r}. "
            "Give each item its own."
        )


def _read_metadata(source: Source, roles: Roles, collection: Collection) -> Collection:
    roles = Roles(Columns(id=roles.columns.id, tags=roles.columns.tags), has_features=False)
    table = _identified(_read(source, roles), roles)
    # A result records the name of a folder's own ids, which its table need not share.
    if collection.files and roles.id == collection.id_column and roles.id not in table.metadata:
        return replace(table, id_column=find_column("id", table.metadata) or table.id_column)
    return table


def _joined(collection: Collection, extra: Collection) -> Collection:
    if not extra.metadata:
        raise InputError(
            f"metadata: {extra.name} has no named columns. Give a table with a header."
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
        collection, metadata=collection.metadata | columns, tags_column=extra.tags_column
    )
