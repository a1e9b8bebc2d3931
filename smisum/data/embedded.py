"""Collections that smisum embeds itself, and the feature files that stand in for their folders."""

import io
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from smisum.core.arrays import Array, Matrix, as_indices
from smisum.core.errors import InputError, one
from smisum.data.collection import Collection, Metadata
from smisum.data.folders import Files, as_id, relative_path, stamp
from smisum.data.images import Images
from smisum.data.medium import Embedded, Medium, Provenance
from smisum.data.source import Source

MEDIA: tuple[type[Medium], ...] = (Images,)
"""A path is of the first medium that holds it."""
MEDIA_NAMES = " or ".join(f"{medium.noun}s" for medium in MEDIA)

FEATURE_FILE_FORMAT = 1
FEATURE_FILE_MARK = "smisum_format"
"""The array that tells a feature file from any other .npz, and holds its format's version."""
# A network's features vary by less than this share with the batch and the machine.
_NOISE = 0.01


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
        medium.key: relative_path(medium.files.root.resolve(), destination.resolve().parent),
        FEATURE_FILE_MARK: FEATURE_FILE_FORMAT,
    }
    np.savez(content := io.BytesIO(), **saved)
    return content.getvalue()


def from_feature_file(saved: dict[str, Array], name: str, path: Path | None) -> Collection:
    if saved[FEATURE_FILE_MARK] > FEATURE_FILE_FORMAT:
        raise InputError(f"{name}: a later smisum wrote this file. Upgrade smisum.")
    medium = next(each for each in MEDIA if each.key in saved)
    beside = Path.cwd() if path is None else path.resolve().parent
    former_root = (beside / str(saved[medium.key])).resolve()
    root = former_root if path and former_root.is_dir() else None
    files = Files(root, saved["ids"].tolist(), saved["stamps"].tolist(), former_root)
    items = medium.restored(files, saved)
    by_item = saved["features"], saved["ids"], saved["stamps"], *items.saved().values()
    if len({*map(len, by_item)}) > 1:
        raise InputError(
            f"{name}: its arrays no longer have one entry {one(medium.noun)}. Embed it again."
        )
    provenance = Provenance(str(saved["signature"]), str(saved["model"]) or None)
    skipped = medium.restored(Files(root, saved["skipped"].tolist()), {})
    return as_collection(Embedded(items, saved["features"], provenance, skipped), name)


def joined(parts: Sequence[Collection], name: str) -> Collection:
    """Several feature files as the one collection that embedding their folders together gives."""
    from smisum.data.listing import common_root, first_reached

    media, provenance = _embedded_alike(parts)
    files = [medium.files for medium in media]
    root, prefixes = common_root([x.former_root or Path.cwd() for x in files], name)
    groups = [[prefix + x for x in own.names] for prefix, own in zip(prefixes, files, strict=True)]
    names, stamps = [*chain(*groups)], [x for own in files for x in own.stamps or ()]
    features = np.concatenate([part.features for part in parts])
    _require_one_item_a_path(names, features, name)

    rows = first_reached(root, groups)
    at_hand = root if any(own.root for own in files) else None
    kept = Files(at_hand, [names[row] for row in rows], [stamps[row] for row in rows], root)
    unread = (
        prefix + each
        for prefix, part in zip(prefixes, parts, strict=True)
        if part.skipped and part.skipped.files
        for each in part.skipped.files.names
    )
    medium = type(media[0])
    skipped = medium.restored(Files(at_hand, sorted({*unread} - {*names})), {})
    items = medium.joined(kept, media, as_indices(rows))
    return as_collection(Embedded(items, features[rows], provenance, skipped), name)


def _embedded_alike(parts: Sequence[Collection]) -> tuple[list[Medium], Provenance]:
    """The feature files' items, and the one embedder that made them all."""
    media, embedders = [], dict[str, tuple[str, Provenance]]()
    for part in parts:
        if part.medium is None or part.provenance is None or part.medium.files.stamps is None:
            raise InputError(
                f"{part.name}: `smisum embed` did not write it, so it cannot be joined to files "
                "that it did. Embed every folder, or give the folders themselves."
            )
        media.append(part.medium)
        embedders.setdefault(part.provenance.signature, (part.name, part.provenance))
    (first, ours), *others = embedders.values()
    if others:
        other, theirs = others[0]
        raise InputError(
            f"{other} is embedded by {theirs}, and {first} by {ours}. Embed both in the same way."
        )
    return media, ours


def _require_one_item_a_path(names: list[str], features: Array, place: str) -> None:
    """Refuse files that disagree about a path, of which only one item could be kept."""
    last_row = {name: row for row, name in enumerate(names)}
    for row, name in enumerate(names):
        ours, theirs = features[row], features[last_row[name]]
        if row < last_row[name] and not np.allclose(ours, theirs, atol=_NOISE * abs(ours).max()):
            raise InputError(
                f"{place}: two of the files have different items at the same path. Leave out the "
                "older one, or, if they are of different folders, give each file a folder of its "
                "own."
            )


def _named_by_paths(name: str, items: Medium, features: Matrix) -> Collection:
    ids = [*map(as_id, items.files.names)]
    folders = [each.rpartition("/")[0] or "." for each in ids]
    metadata = {"ids": np.array(ids, dtype=object), "folder": np.array(folders, dtype=object)}
    return Collection(
        name=name, features=features, metadata=Metadata(metadata), id_column="ids", medium=items
    )
