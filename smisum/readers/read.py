"""From a source to a checked collection."""

import re
from dataclasses import replace

import numpy as np

from smisum.collection.collection import Collection
from smisum.collection.columns import Columns, Roles, find_column, require_column
from smisum.collection.source import Source
from smisum.compute.mapped import mapped_file
from smisum.compute.memory import require_memory
from smisum.errors import InputError
from smisum.readers import array_files
from smisum.readers.content import Content
from smisum.readers.image_folders import Imaging, read_images
from smisum.readers.joining import joined

LARGEST_VALUE = 1e30
"""Float32 tiles must hold sums of such values."""

_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"')


def read_collection(
    source: Source,
    roles: Roles = Roles(),
    metadata: Source | None = None,
    imaging: Imaging = Imaging(),
) -> Collection:
    stamp = source.stamp()
    collection = _identified(
        read_images(source, imaging) if source.holds_images else _read(source, roles), roles
    )
    is_read_again = collection.lines is not None or mapped_file(collection.features) is not None
    collection = replace(collection, source=source, stamp=stamp if is_read_again else None)
    if metadata is not None:
        metadata_roles = Roles(Columns(id=roles.columns.id, tags=roles.columns.tags), (), False)
        collection = joined(collection, _identified(_read(metadata, metadata_roles), roles))
    for key, column in ("id", roles.columns.id), ("tags", roles.columns.tags):
        if column is not None and not (key == "id" and collection.pictures):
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


def _read(source: Source, roles: Roles) -> Collection:
    """Files are told apart by their content, so that standard input is read like any other."""
    name = source.name
    if hasattr(source.data, "iloc"):
        from smisum.readers.frames import from_frame

        frame = source.data if source.data.ndim == 2 else source.data.to_frame()
        return from_frame(frame, name, roles)
    if isinstance(source.data, dict):
        return _read(Source(source.key, data=_to_frame(source.data, name)), roles)
    if source.data is not None:
        return array_files.from_array(source.data, name)
    return _parsed(Content.of(source), source, roles)


def _parsed(content: Content, source: Source, roles: Roles) -> Collection:
    name, head = source.name, content.head
    suffixes = [] if source.path is None else [x.lower() for x in source.path.suffixes[-2:]]
    if head.startswith(array_files.NPY_MAGIC):
        return array_files.read_npy(content, name)
    require_memory(3 * content.size, f"Reading {name}", "Save it as .npy, which is read in place")
    if head.startswith(array_files.ZIP_MAGIC):
        return array_files.read_npz(content, name, source.path)
    if head.startswith(b"PAR1") and b"\0" in head:
        from smisum.readers.typed_tables import read_parquet

        return read_parquet(content, name, roles)
    if {".npy", ".npz", ".parquet"} & {*suffixes[-1:]}:
        raise InputError(
            f"{name}: it is not what its suffix says, or it is cut short. Save it again."
        )
    if _JSON.match(head) or {".jsonl", ".ndjson", ".json"} & {*suffixes}:
        from smisum.readers.typed_tables import read_json_lines

        return read_json_lines(content, name, roles)
    from smisum.readers.text_tables import read_table

    return read_table(content, name, roles)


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
        collection.require(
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
