"""Embeddings kept between runs: one file for each folder and embedder."""

import hashlib
import io
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from platformdirs import user_cache_path

from smisum.compute.arrays import Array, Singles
from smisum.writing import write_whole


class Entry(NamedTuple):
    features: Singles
    thumbnail: Array
    unmanaged: Array | None = None
    """The thumbnail without its colour profile, if that differs."""


class Cache:
    """Entries by `key_of` each file. One that cannot be read or written only costs time."""

    def __init__(self, place: Path, signature: str) -> None:
        name = hashlib.sha256(os.fsencode(os.path.realpath(place))).hexdigest()[:32]
        self._path = _folder() / f"{name}-{signature}.npz"

    def load(self) -> dict[str, Entry]:
        with suppress(Exception), self._path.open("rb") as file, np.load(file) as saved:
            keys = saved["keys"].tolist()
            unmanaged = dict(zip(saved["profiled"].tolist(), saved["unmanaged"], strict=True))
            entries = map(Entry, saved["features"], saved["thumbnails"], map(unmanaged.get, keys))
            return dict(zip(keys, entries, strict=True))
        return {}

    def save(self, entries: dict[str, Entry]) -> None:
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
        _keep(self._path, content.getvalue())


def key_of(name: str, stamp: str) -> str:
    """The cache holds no names, which may be private."""
    return hashlib.sha256(os.fsencode(f"{name}:{stamp}")).hexdigest()[:32]


def user_secret() -> str:
    """Random text that stays the same for as long as the cache does."""
    path = _folder() / "secret"
    with suppress(OSError):
        return path.read_bytes().hex()
    _keep(path, secret := os.urandom(16))
    return secret.hex()


def _folder() -> Path:
    return Path(os.environ.get("SMISUM_CACHE") or user_cache_path("smisum"))


def _keep(path: Path, content: bytes) -> None:
    with suppress(OSError):
        # The thumbnails may be of private photos.
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_whole({path: content})
