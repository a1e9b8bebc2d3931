"""Embedding many image files on every core, through a cache of those that have not changed."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from smisum.core.arrays import Array, Singles
from smisum.core.device import require_memory
from smisum.core.files import cache_file, cached_arrays, keep_arrays
from smisum.core.tiles import Progress, run_all, spans, thread_count
from smisum.data.folders import stamp
from smisum.data.images.embedders import Embedder
from smisum.data.images.facts import FACTS, Pictures

_VERSION = 3
"""Raise it when any file decodes to other pixels than before."""
_BATCH = 16
_BYTES_AN_IMAGE = 35_000


class CachedImage(NamedTuple):
    """What the cache keeps of one image."""

    features: Singles
    thumbnail: Array
    facts: Array
    unmanaged: Array | None = None
    """The thumbnail without its colour profile, if that differs."""


class Cache:
    """One place's embeddings by one embedder. Failing to read or write it only costs time."""

    def __init__(self, place: Path, signature: str) -> None:
        self._path = cache_file(place, signature)
        self.entries = self._load()

    def keep_only(self, entries: dict[str, CachedImage]) -> None:
        if entries.keys() == self.entries.keys():
            return
        unmanaged = {key: x.unmanaged for key, x in entries.items() if x.unmanaged is not None}
        keep_arrays(
            self._path,
            keys=list(entries),
            features=[entry.features for entry in entries.values()],
            thumbnails=[entry.thumbnail for entry in entries.values()],
            facts=np.array([entry.facts for entry in entries.values()], FACTS),
            profiled=list(unmanaged),
            unmanaged=list(unmanaged.values()),
        )

    def _load(self) -> dict[str, CachedImage]:
        with suppress(KeyError):
            saved = cached_arrays(self._path)
            keys = saved["keys"].tolist()
            unmanaged = dict(zip(saved["profiled"].tolist(), saved["unmanaged"], strict=True))
            arrays = (saved[name] for name in ("features", "thumbnails", "facts"))
            entries = map(CachedImage, *arrays, map(unmanaged.get, keys), strict=True)
            return dict(zip(keys, entries, strict=True))
        return {}


def cache_places(reached_by: Mapping[str, Path]) -> dict[str, Path]:
    """Whose cache each file goes in, given the path that reached it. Loose files share one."""
    loose = {path for path in set(reached_by.values()) if not path.is_dir()}
    if len(loose) < 2:
        return dict(reached_by)
    shared = Path(os.path.commonpath(loose), "**")
    return {name: shared if path in loose else path for name, path in reached_by.items()}


def _keys_of(root: Path, names: Iterable[str]) -> dict[str, str]:
    """Each file's key, the same in every cache. It hides the name, which may be private."""
    real_folder = cache(lambda folder: os.path.realpath(root / folder))

    def key_of(name: str) -> str:
        folder, _, file = name.rpartition("/")
        path = f"{real_folder(folder)}/{file}"
        return hashlib.sha256(os.fsencode(f"{_VERSION}:{path}:{stamp(path)}")).hexdigest()[:32]

    return {name: key_of(name) for name in names}


class EmbeddedFiles(NamedTuple):
    """The files that could be read, with their features and thumbnails."""

    names: list[str]
    features: Singles
    pictures: Pictures
    failures: dict[str, str]
    """Why each of the other files could not be read."""


def embed_files(
    root: Path, places: Mapping[str, Path], embedder: Embedder, progress: Progress
) -> EmbeddedFiles:
    """Embed files of a folder. `places` has their paths in it, and whose cache each goes in."""
    require_memory(_BYTES_AN_IMAGE * len(places), f"{len(places):,} images", "Split the folder")
    keys, signature = _keys_of(root, places), embedder.provenance.signature
    keys_by_place = defaultdict[Path, list[str]](list)
    for name, place in places.items():
        keys_by_place[place].append(keys[name])
    caches = {place: Cache(place, signature) for place in keys_by_place}
    known = {key: entry for each in caches.values() for key, entry in each.entries.items()}
    if missing := {(root / name).parent for name, key in keys.items() if key not in known}:
        # They may have been embedded with a folder above, or with a subfolder by itself.
        for folder in {x for each in missing for x in (each, *each.resolve().parents)} - {*caches}:
            known |= Cache(folder, signature).entries
    entries = {name: known[key] for name, key in keys.items() if key in known}
    failures: dict[str, str] = {}

    def keep(name: str, outcome: CachedImage | str) -> None:
        if isinstance(outcome, str):
            failures[name] = outcome
        else:
            entries[name] = outcome
        progress(len(entries) + len(failures), len(places))

    try:
        if new := [name for name in places if name not in entries]:
            _embed(root, new, embedder, keep)
    finally:  # What was done before a Ctrl-C is kept too.
        done = {keys[name]: entry for name, entry in entries.copy().items()}
        for place, each in caches.items():
            own = *keys_by_place[place], *each.entries  # An earlier path may have reached some.
            each.keep_only({key: done[key] for key in own if key in done})
    read = [name for name in places if name not in failures]
    found = [entries[name] for name in read]
    features, thumbnails = (np.array([entry[at] for entry in found]) for at in (0, 1))
    unmanaged = None
    if any(entry.unmanaged is not None for entry in found):
        unmanaged = np.array([x.thumbnail if x.unmanaged is None else x.unmanaged for x in found])
    pictures = Pictures(thumbnails, unmanaged, np.array([entry.facts for entry in found], FACTS))
    return EmbeddedFiles(read, features, pictures, dict(sorted(failures.items())))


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
        for (name, decoded), row in zip(images.items(), rows, strict=True):
            keep(name, CachedImage(row, decoded.thumbnail, decoded.facts, decoded.unmanaged))

    with decoding():
        run_all(embed_batch, spans(len(names), min(_BATCH, len(names) // (4 * thread_count()))))
