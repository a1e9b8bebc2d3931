"""A folder of images to a feature file: `embed`."""

from pathlib import Path
from typing import NamedTuple

from smisum.assembly.reading import read_items
from smisum.compute.arrays import Singles
from smisum.errors import InputError
from smisum.optimizers.problem import Progress
from smisum.readers.embedded_files import as_embedded_file
from smisum.spec.schema import Spec
from smisum.writing import check_outputs, write_whole


class Embedding(NamedTuple):
    features: Singles
    ids: list[str]
    """Paths within the folder."""
    notes: list[str]


def run_embedding(spec: Spec, output: Path | None, progress: Progress) -> Embedding:
    assert spec.features is not None
    if not (spec.features.existing_path() and spec.features.holds_images):
        raise InputError(f"{spec.features.name}: this is not a folder of images. Give one.")
    if output is not None:
        if output.suffix.lower() != ".npz":
            raise InputError(
                f"{output}: only .npz holds ids and the embedder too. Use that suffix."
            )
        check_outputs([output], [])
    collection = read_items(spec, progress)
    if output is not None:
        write_whole({output: as_embedded_file(collection, output)})
    return Embedding(collection.features, collection.ids or [], collection.naming_notes)
