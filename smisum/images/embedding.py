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
    features, thumbnails = (np.array([entries[keys[name]][at] for name in read]) for at in (0, 1))
    return Embedded(read, features, thumbnails, dict(sorted(failures.items())))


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
        for name, row in zip(images, embedder([*images.values()]) if images else (), strict=True):
            keep(name, Entry(row, np.asarray(images[name].resize((THUMBNAIL_SIDE,) * 2))))

    with decoding():
        run_all(embed_batch, spans(len(names), min(_BATCH, len(names) // (4 * thread_count()))))
