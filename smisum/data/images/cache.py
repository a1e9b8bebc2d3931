"""Embedding many image files on every core, through a cache of those that have not changed."""

import hashlib
import io
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from smisum.core.arrays import Array, Singles
from smisum.core.device import require_memory
from smisum.core.files import cache_folder, keep_in_cache
from smisum.core.tiles import run_all, spans, thread_count
from smisum.data.folders import stamp
from smisum.data.images.embedders import Embedder

THUMBNAIL_SIDE = 32
_BATCH = 16
_BYTES_AN_IMAGE = 20_000


class CachedImage(NamedTuple):
    """What the cache keeps of one image."""

    features: Singles
    thumbnail: Array
    unmanaged: Array | None = None
    """The thumbnail without its colour profile, if that differs."""


class Cache:
    """One folder's embeddings by one embedder. Failing to read or write it only costs time."""

    def __init__(self, place: Path, signature: str) -> None:
        name = hashlib.sha256(os.fsencode(os.path.realpath(place))).hexdigest()[:32]
        self._path = cache_folder() / f"{name}-{signature}.npz"

    def load(self) -> dict[str, CachedImage]:
        with suppress(Exception), self._path.open("rb") as file, np.load(file) as saved:
            keys = saved["keys"].tolist()
            unmanaged = dict(zip(saved["profiled"].tolist(), saved["unmanaged"], strict=True))
            entries = map(
                CachedImage, saved["features"], saved["thumbnails"], map(unmanaged.get, keys)
            )
            return dict(zip(keys, entries, strict=True))
        return {}

    def save(self, entries: dict[str, CachedImage]) -> None:
        content = io.BytesIO()
        unmanaged = {key: x.unmanaged for key, x in entries.items() if x.unmanaged is not None}
        np.savez(
            content,
            keys=list(entries),
            features=[entry.features for entry in entries.values()],
            thumbnails=[entry.thumbnail for entry in entries.values()],
            profiled=list(unmanaged),
            unmanaged=list(unmanaged.values()),
        )
        keep_in_cache(self._path, content.getvalue())


def _key_of(name: str, stamp: str) -> str:
    """A file's key in the cache, which holds no names, as they may be private."""
    return hashlib.sha256(os.fsencode(f"{name}:{stamp}")).hexdigest()[:32]


class EmbeddedFiles(NamedTuple):
    """The files that could be read, with their features and thumbnails."""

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
) -> EmbeddedFiles:
    require_memory(_BYTES_AN_IMAGE * len(names), f"{len(names):,} images", "Split the folder")
    cache = Cache(cache_place or root, embedder.provenance.signature)
    keys = {name: _key_of(name, stamp(f"{root}/{name}")) for name in names}
    cached = cache.load()
    entries = {key: cached[key] for key in keys.values() if key in cached}
    failures: dict[str, str] = {}

    def keep(name: str, outcome: CachedImage | str) -> None:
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
    return EmbeddedFiles(read, features, thumbnails, unmanaged, dict(sorted(failures.items())))


def _embed(
    root: Path, names: list[str], embedder: Embedder, keep: Callable[[str, CachedImage | str], None]
) -> None:
    from smisum.data.images.decoding import UnreadableError, decode, decoding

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
            keep(name, CachedImage(row, *small))

    with decoding():
        run_all(embed_batch, spans(len(names), min(_BATCH, len(names) // (4 * thread_count()))))
