"""The files of `smisum embed`, which stand in for folders of images."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from smisum.core.arrays import Array, as_indices
from smisum.core.errors import InputError, counted
from smisum.data.collection import Collection
from smisum.data.folders import Files, relative_path, stamp
from smisum.data.images import Images, unread_images
from smisum.data.images.facts import Pictures
from smisum.data.medium import FEATURE_FILE_MARK, Provenance
from smisum.data.source import Source

FEATURE_FILE_FORMAT = 1
# A network's features vary by less than this share with the batch and the machine.
_NOISE = 0.01


def with_originals(collection: Collection, folder: Source) -> Collection:
    """The collection with its ids taken as paths in this folder."""
    if collection.ids is None or not folder.existing_path().is_dir():
        raise InputError("images: give a folder, and features whose ids are paths inside it.")
    files = replace(collection.files or Files(None, collection.ids), root=folder.path)
    known = collection.medium.known if isinstance(collection.medium, Images) else None
    return replace(collection, medium=Images(files, known))


def require_current(collection: Collection) -> None:
    """Refuse a stale feature file. It would pass one item off as another, perhaps a private one."""
    if isinstance(collection.medium, Images) and (replaced := collection.medium.count_replaced()):
        raise InputError(
            f"{collection.name}: {counted(replaced, 'file')} in its folder changed since it "
            "was made. Run `smisum embed` again."
        )


def feature_file_arrays(collection: Collection, destination: Path) -> dict[str, Any] | None:
    """The arrays of a collection's feature file, if its items are images."""
    images, provenance, skipped = collection.medium, collection.provenance, collection.skipped
    if not isinstance(images, Images) or images.files.root is None or provenance is None:
        return None
    return {
        "features": collection.features,
        "ids": images.files.names,
        **{name: x for name, x in images.pictures._asdict().items() if x is not None},
        "stamps": [*map(stamp, images.files.paths)],
        "skipped": np.array(skipped.files.names if skipped and skipped.files else [], str),
        "signature": provenance.signature,
        "model": provenance.model or "",
        "images": relative_path(images.files.root.resolve(), destination.resolve().parent),
        FEATURE_FILE_MARK: FEATURE_FILE_FORMAT,
    }


def from_feature_file(saved: dict[str, Array], name: str, path: Path | None) -> Collection:
    if saved[FEATURE_FILE_MARK] > FEATURE_FILE_FORMAT:
        raise InputError(f"{name}: a later smisum wrote this file. Upgrade smisum.")
    beside = Path.cwd() if path is None else path.resolve().parent
    former_root = (beside / str(saved["images"])).resolve()
    root = former_root if path and former_root.is_dir() else None
    files = Files(root, saved["ids"].tolist(), saved["stamps"].tolist(), former_root)
    pictures = Pictures(saved["thumbnails"], saved.get("unmanaged"), saved.get("facts"))
    by_item = saved["features"], saved["ids"], saved["stamps"], *pictures
    if len({len(array) for array in by_item if array is not None}) > 1:
        raise InputError(f"{name}: its arrays no longer have one entry an image. Embed it again.")
    provenance = Provenance(str(saved["signature"]), str(saved["model"]) or None)
    return replace(
        Images(files, pictures).collection(name, saved["features"], provenance),
        skipped=unread_images(name, Files(root, saved["skipped"].tolist())),
    )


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
    pictures = Pictures.joined([medium.pictures for medium in media]).at(as_indices(rows))
    return replace(
        Images(kept, pictures).collection(name, features[rows], provenance),
        skipped=unread_images(name, Files(at_hand, sorted({*unread} - {*names}))),
    )


def _embedded_alike(parts: Sequence[Collection]) -> tuple[list[Images], Provenance]:
    """The feature files' items, and the one embedder that made them all."""
    media, embedders = [], dict[str, tuple[str, Provenance]]()
    for part in parts:
        images = part.medium
        if not isinstance(images, Images) or part.provenance is None or images.files.stamps is None:
            raise InputError(
                f"{part.name}: `smisum embed` did not write it, so it cannot be joined to files "
                "that it did. Embed every folder, or give the folders themselves."
            )
        media.append(images)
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
