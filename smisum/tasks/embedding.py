"""The task of `embed`: from a medium's folder to a feature file."""

import io
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from smisum.core.arrays import Singles
from smisum.core.errors import InputError
from smisum.core.files import check_outputs, write_whole
from smisum.core.tiles import Progress
from smisum.data.collection import Collection
from smisum.data.columns import as_text
from smisum.data.file_formats import medium_of
from smisum.data.images.feature_files import feature_file_arrays
from smisum.spec.schema import Spec
from smisum.tasks.job import open_job


class Embedding(NamedTuple):
    """The features of a folder's items."""

    features: Singles
    ids: list[str]
    """Paths within the folder."""
    notes: list[str]


def run_embedding(spec: Spec, output: Path | None, progress: Progress) -> Embedding:
    assert spec.features is not None
    if output is not None:
        if output.suffix.lower() != ".npz":
            raise InputError(
                f"{output}: only .npz holds ids and the embedder too. Use that suffix."
            )
        check_outputs([output], [spec.features])
    with open_job(spec, progress) as job:
        collection = job.collection
    if collection.provenance is None or not (medium_of(spec.features) or collection.kind == "text"):
        raise InputError(
            f"{collection.name}: this is not a folder of images or a video. Give one, or text and "
            "a model."
        )
    if output is not None:
        arrays = feature_file_arrays(collection, output) or _with_columns(collection)
        np.savez(content := io.BytesIO(), **arrays)
        write_whole({output: content.getvalue()})
    return Embedding(collection.features, collection.ids or [], collection.naming_notes)


def _with_columns(collection: Collection) -> dict[str, Any]:
    """The features and the metadata, but for long text, which an array would pad."""
    columns = {
        "ids" if name == collection.id_column else name: np.array(as_text(x))
        if x.dtype == object
        else x
        for name, x in collection.metadata.items()
        if name not in (collection.feature_columns or ()) and name != "file"
    }
    return columns | {"features": collection.features}
