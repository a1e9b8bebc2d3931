"""The feature file that `embed` writes, which stands in for its folder."""

import io
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from smisum.collection.collection import Collection
from smisum.collection.pictures import Pictures
from smisum.compute.arrays import Array
from smisum.errors import InputError
from smisum.images.embedders import Provenance
from smisum.images.files import stamp
from smisum.readers.image_folders import named_images

FORMAT = 1
MARK = "smisum_format"


def as_embedded_file(collection: Collection, destination: Path) -> bytes:
    pictures, provenance, skipped = collection.pictures, collection.provenance, collection.skipped
    assert pictures is not None
    assert pictures.root is not None
    assert provenance is not None
    content = io.BytesIO()
    optional: dict[str, Any] = (
        {} if pictures.unmanaged is None else {"unmanaged": pictures.unmanaged}
    )
    np.savez(
        content,
        features=collection.features,
        ids=pictures.names,
        thumbnails=pictures.thumbnails,
        stamps=[stamp(pictures.root / name) for name in pictures.names],
        skipped=np.array(skipped.pictures.names if skipped and skipped.pictures else [], str),
        signature=provenance.signature,
        model=provenance.model or "",
        images=os.path.relpath(pictures.root.resolve(), destination.resolve().parent),
        smisum_format=FORMAT,
        **optional,
    )
    return content.getvalue()


def from_embedded_file(saved: dict[str, Array], name: str, path: Path | None) -> Collection:
    if saved[MARK] > FORMAT:
        raise InputError(f"{name}: a later smisum wrote this file. Upgrade smisum.")
    if len({len(saved[key]) for key in ("features", "ids", "thumbnails", "stamps")}) > 1:
        raise InputError(f"{name}: its arrays no longer have one entry an image. Embed it again.")
    root = None if path is None else (path.resolve().parent / str(saved["images"])).resolve()
    root = root if root and root.is_dir() else None
    pictures = Pictures(
        root,
        saved["ids"].tolist(),
        saved["thumbnails"],
        saved["stamps"].tolist(),
        saved.get("unmanaged"),
    )
    skipped = Pictures(root, saved["skipped"].tolist())
    return replace(
        named_images(name, pictures, saved["features"]),
        provenance=Provenance(str(saved["signature"]), str(saved["model"]) or None),
        skipped=named_images(name, skipped, np.zeros((len(skipped.names), 0))),
    )
