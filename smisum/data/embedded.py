"""Collections that smisum embeds itself, and the feature files that stand in for their folders."""

import io
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from smisum.core.arrays import Array, Matrix
from smisum.core.errors import InputError, one
from smisum.data.collection import Collection
from smisum.data.folders import Files, as_id, stamp
from smisum.data.images import Images
from smisum.data.medium import Embedded, Medium, Provenance
from smisum.data.source import Source

MEDIA: tuple[type[Medium], ...] = (Images,)
"""A path is of the first medium that holds it."""
MEDIA_NAMES = " or ".join(f"{medium.noun}s" for medium in MEDIA)

FEATURE_FILE_FORMAT = 1
FEATURE_FILE_MARK = "smisum_format"
"""The array that tells a feature file from any other .npz, and holds its format's version."""


def medium_of(source: Source) -> type[Medium] | None:
    path = source.path
    return None if path is None else next((each for each in MEDIA if each.holds(path)), None)


def as_collection(embedded: Embedded, name: str) -> Collection:
    skipped = embedded.skipped
    return replace(
        _named_by_paths(name, embedded.items, embedded.features),
        provenance=embedded.provenance,
        skipped=_named_by_paths(name, skipped, np.zeros((len(skipped.files.names), 0))),
        failures=embedded.failures,
        notes=embedded.notes,
    )


def with_originals(collection: Collection, folder: Source) -> Collection:
    """The collection with its ids taken as paths in this folder, whose key names the medium."""
    medium = next(each for each in MEDIA if each.key == folder.key)
    if collection.ids is None or not folder.existing_path().is_dir():
        raise InputError(
            f"{folder.key}: give a folder, and features whose ids are paths inside it."
        )
    files = replace(collection.files or Files(None, collection.ids), root=folder.path)
    saved = {} if collection.medium is None else collection.medium.saved()
    return replace(collection, medium=medium.restored(files, saved))


def as_feature_file(collection: Collection, destination: Path) -> bytes:
    medium, provenance, skipped = collection.medium, collection.provenance, collection.skipped
    assert medium is not None
    assert medium.files.root is not None
    assert provenance is not None
    saved: dict[str, Any] = {
        "features": collection.features,
        "ids": medium.files.names,
        **medium.saved(),
        "stamps": [*map(stamp, medium.files.paths)],
        "skipped": np.array(skipped.files.names if skipped and skipped.files else [], str),
        "signature": provenance.signature,
        "model": provenance.model or "",
        medium.key: os.path.relpath(medium.files.root.resolve(), destination.resolve().parent),
        FEATURE_FILE_MARK: FEATURE_FILE_FORMAT,
    }
    np.savez(content := io.BytesIO(), **saved)
    return content.getvalue()


def from_feature_file(saved: dict[str, Array], name: str, path: Path | None) -> Collection:
    if saved[FEATURE_FILE_MARK] > FEATURE_FILE_FORMAT:
        raise InputError(f"{name}: a later smisum wrote this file. Upgrade smisum.")
    medium = next(each for each in MEDIA if each.key in saved)
    root = None if path is None else (path.resolve().parent / str(saved[medium.key])).resolve()
    root = root if root and root.is_dir() else None
    items = medium.restored(Files(root, saved["ids"].tolist(), saved["stamps"].tolist()), saved)
    by_item = saved["features"], saved["ids"], saved["stamps"], *items.saved().values()
    if len({*map(len, by_item)}) > 1:
        raise InputError(
            f"{name}: its arrays no longer have one entry {one(medium.noun)}. Embed it again."
        )
    provenance = Provenance(str(saved["signature"]), str(saved["model"]) or None)
    skipped = medium.restored(Files(root, saved["skipped"].tolist()), {})
    return as_collection(Embedded(items, saved["features"], provenance, skipped), name)


def _named_by_paths(name: str, items: Medium, features: Matrix) -> Collection:
    ids = [*map(as_id, items.files.names)]
    folders = [each.rpartition("/")[0] or "." for each in ids]
    metadata = {"ids": np.array(ids, dtype=object), "folder": np.array(folders, dtype=object)}
    return Collection(
        name=name, features=features, metadata=metadata, id_column="ids", medium=items
    )
