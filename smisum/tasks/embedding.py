"""The task of `embed`: from a medium's folder to a feature file."""

from pathlib import Path
from typing import NamedTuple

from smisum.core.arrays import Singles
from smisum.core.errors import InputError
from smisum.core.files import check_outputs, write_whole
from smisum.core.tiles import Progress
from smisum.data.embedded import MEDIA_NAMES, as_feature_file
from smisum.data.file_formats import medium_of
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
    if not medium_of(spec.features):
        spec.features.existing_path()
        raise InputError(f"{spec.features.name}: this is not a folder of {MEDIA_NAMES}. Give one.")
    if output is not None:
        if output.suffix.lower() != ".npz":
            raise InputError(
                f"{output}: only .npz holds ids and the embedder too. Use that suffix."
            )
        check_outputs([output], [])
    with open_job(spec, progress) as job:
        collection = job.collection
    if output is not None:
        write_whole({output: as_feature_file(collection, output)})
    return Embedding(collection.features, collection.ids or [], collection.naming_notes)
