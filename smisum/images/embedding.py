"""Embedding many files, on every core, and only those that have changed."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from smisum.compute.arrays import Array, Singles
from smisum.compute.memory import require_memory
from smisum.compute.tiles import run_all, spans, thread_count
from smisum.images.cache import Cache, Entry, key_of
from smisum.images.embedders import Embedder
from smisum.images.files import stamp

THUMBNAIL_SIDE = 32
_BATCH = 16
_BYTES_AN_IMAGE = 20_000


class Embedded(NamedTuple):
    names: list[str]
    features: Singles
    thumbnails: Array
    """Images × 32 × 32 × RGB bytes, from which copies are found and visual words are made."""
    unmanaged: Array | None
    """The same without their colour profiles, if any has one."""
    failures: dict[str, str]
    """Why each of the other files could not be read."""


def embed_files(
    root: Path,
    names: Sequence[str],
    embedder: Embedder,
    progress: Callable[[int, int], None],
    cache_place: Path | None = None,
) -> Embedded:
    require_memory(_BYTES_AN_IMAGE * len(names), f"{len(names):,} images", "Split the folder")
    cache = Cache(cache_place or root, embedder.provenance.signature)
    keys = {name: key_of(name, stamp(f"{root}/{name}")) for name in names}
    cached = cache.load()
    entries = {key: cached[key] for key in keys.values() if key in cached}
    failures: dict[str, str] = {}

    def keep(name: str, outcome: Entry | str) -> None:
        if isinstance(outcome, str):
            failures[name] = outcome
        else:
            entries[keys[name]] = outcome
        progress(len(entries) + len(failures), len(names))

    try:
        if new := [name for name in names if keys[name] not in entries]:
            _embed(root, new, embedder, keep)
    finally:  # What was done before a Ctrl-C is kept too.
        if entries.keys() != cached.keys():
            cache.save(dict(entries))
    read = [name for name in names if name not in failures]
    found = [entries[keys[name]] for name in read]
    features, thumbnails = (np.array([entry[at] for entry in found]) for at in (0, 1))
    unmanaged = None
    if any(entry.unmanaged is not None for entry in found):
        unmanaged = np.array([x.thumbnail if x.unmanaged is None else x.unmanaged for x in found])
    return Embedded(read, features, thumbnails, unmanaged, dict(sorted(failures.items())))


def _embed(
    root: Path, names: list[str], embedder: Embedder, keep: Callable[[str, Entry | str], None]
) -> None:
    from smisum.images.decoding import UnreadableError, decode, decoding

    def embed_batch(span: slice) -> None:
        images = {}
        for name in names[span]:
            try:
                images[name] = decode(root / name, embedder.side)
            except UnreadableError as error:
                keep(name, str(error))
        rows = embedder([decoded.image for decoded in images.values()]) if images else ()
        for name, row in zip(images, rows, strict=True):
            small = (np.asarray(x.resize((THUMBNAIL_SIDE,) * 2)) for x in images[name] if x)
            keep(name, Entry(row, *small))

    with decoding():
        run_all(embed_batch, spans(len(names), min(_BATCH, len(names) // (4 * thread_count()))))
