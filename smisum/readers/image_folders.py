"""A folder of images, or one image, as a collection."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from smisum.collection.collection import Collection
from smisum.collection.pictures import Pictures, as_id
from smisum.collection.source import Source
from smisum.compute.arrays import Array
from smisum.errors import InputError, counted, listing
from smisum.images.embedders import embedder_for
from smisum.images.files import RAW_SUFFIXES, SUFFIXES, list_files, suffix_of


@dataclass(frozen=True)
class Imaging:
    """How to read images."""

    model: str | None = None
    is_private: bool = False
    """Then no picture may be passed over."""
    progress: Callable[[int, int], None] = lambda done, total: None


def read_images(source: Source, imaging: Imaging) -> Collection:
    from smisum.images.embedding import embed_files

    path = source.existing_path()
    root = path if path.is_dir() else path.parent
    names = list_files(path, hidden=imaging.is_private) if path.is_dir() else [path.name]
    raw = [name for name in names if suffix_of(name) in RAW_SUFFIXES]
    others = [name for name in names if suffix_of(name) not in RAW_SUFFIXES]
    embedder = embedder_for(imaging.model)
    read = embed_files(root, others, embedder, imaging.progress, cache_place=path)
    failures = {name: why for name, why in read.failures.items() if suffix_of(name) in SUFFIXES}
    unread = failures | dict.fromkeys(raw, "its format is not supported")
    if unread and (imaging.is_private or not read.names):
        name = min(unread)
        place = f"{as_id(name)} in {source.name}" if path.is_dir() else source.name
        raise InputError(f"{source.key}: cannot read {place}: {unread[name]}. Mend or remove it.")
    if not read.names:
        raise InputError(
            f"{source.key}: there are no images in {source.name}. For feature files, name one, or "
            "use `smisum batch`."
        )
    notes = []
    if raw:
        kinds = listing(sorted({*map(suffix_of, raw)}))
        notes.append(f"Skipped {counted(len(raw), 'file')} of a raw or unsupported kind ({kinds}).")
    if imaging.is_private and (passed := len(read.failures) - len(failures)):
        notes.append(f"Passed over {counted(passed, 'file')} that held no picture.")
    pictures = Pictures(root, read.names, read.thumbnails, stored_unmanaged=read.unmanaged)
    return replace(
        named_images(source.name, pictures, read.features),
        provenance=embedder.provenance,
        skipped=named_images(source.name, Pictures(root, [*unread]), np.zeros((len(unread), 0))),
        failures={as_id(name): why for name, why in failures.items()},
        notes=tuple(notes),
    )


def named_images(name: str, pictures: Pictures, features: Array) -> Collection:
    ids = [as_id(name) for name in pictures.names]
    folders = [each.rpartition("/")[0] or "." for each in ids]
    metadata = {"ids": np.array(ids, dtype=object), "folder": np.array(folders, dtype=object)}
    return Collection(
        name=name, features=features, metadata=metadata, id_column="ids", pictures=pictures
    )
