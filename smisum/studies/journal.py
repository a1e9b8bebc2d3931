"""A batch's folder: which file each collection's result has, and whether it is up to date."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

import msgspec

from smisum.core import __version__
from smisum.core.errors import InputError
from smisum.core.files import cache_folder, keep_in_cache, write_whole
from smisum.data.folders import as_id, list_files, relative_path, stamp
from smisum.data.source import Source
from smisum.spec.load import sources_of, to_plain
from smisum.spec.schema import Spec
from smisum.studies.collections import name_of

JOURNAL = ".smisum-done"


class _Record(msgspec.Struct):
    file: str
    collection: str
    """Relative to the folder, so that the two can be moved together."""
    digest: str
    """Of the result, and of all that it was made from."""
    previews: list[str] = []


class Journal:
    """The record of a batch's results, a line each. One that a kill cut short is passed over."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._journal = folder.resolve(), folder / JOURNAL
        self._shown, self._records = folder, dict[str, _Record]()
        for line in _content(self._journal).splitlines():
            with suppress(msgspec.DecodeError):
                record = msgspec.json.decode(line, type=_Record)
                self._records[record.file] = record

    def paths_for(self, collections: Sequence[Source]) -> list[Path]:
        """Each collection's result file. It keeps the one it has, and never takes another's."""
        choices = [_names(source) for source in collections]
        wanted = Counter(name.casefold() for names in choices for name in names[:2])
        taken, paths = set[str](), []
        for source, names in zip(collections, choices, strict=True):
            left = [name for name in names if name.casefold() not in taken]
            own = (name for name in left if self._is_result_of(name, source))
            free = (x for x in left if wanted[x.casefold()] < 2 and not (self._folder / x).exists())
            name = next(chain(own, free), names[-1])
            taken.add(name.casefold())
            paths.append(self._shown / name)
        return paths

    def finished(self, path: Path, inputs: str | None) -> str | None:
        """The result, if it was made from these very inputs."""
        if inputs is None or (record := self._records.get(path.name)) is None:
            return None
        return text if _digest(inputs, text := _content(path)) == record.digest else None

    def previews(self, path: Path) -> list[str]:
        return self._records[path.name].previews if path.name in self._records else []

    def record(
        self, path: Path, source: Source, inputs: str | None, text: str, previews: Sequence[str]
    ) -> None:
        write_whole({path: text})
        digest = _digest(inputs or "", text)
        record = self._records[path.name] = _Record(
            path.name, self._relative(source), digest, [*previews]
        )
        with self._journal.open("ab") as journal:
            journal.write(b"\n" + msgspec.json.encode(record))

    def compact(self) -> None:
        """Drop the lines that later ones replace, whose previews may since have become private."""
        lines = (b"\n" + msgspec.json.encode(record) for record in self._records.values())
        write_whole({self._journal: b"".join(lines)})

    def _is_result_of(self, name: str, source: Source) -> bool:
        if name in self._records and self._records[name].collection == self._relative(source):
            return True
        with suppress(ValueError, LookupError, TypeError):
            features = json.loads(_content(self._folder / name))["spec"]["features"]
            return os.path.realpath(str(features)) == _place(source)
        return False

    def _relative(self, source: Source) -> str:
        return relative_path(_place(source), self._folder)


def fingerprint(spec: Spec) -> str | None:
    """Text that changes with the spec and with any file that it reads; None if unknown."""
    sources = sources_of(spec)
    if not all(source.paths for source in sources):
        return None
    paths = [path for source in sources for path in source.paths]
    parts = [__version__, json.dumps(to_plain(spec))]
    if spec.private is not None:
        # The journal holds a digest of this, which trying each item as the private one would undo.
        parts.append(_user_secret())
    for path in filter(None, [*paths, Path(spec.model) if spec.model else None]):
        try:
            names = list_files(path, hidden=True) if path.is_dir() else [""]
        except InputError:
            return None
        parts += [f"{path / name}:{stamp(path / name)}" for name in names]
    return "\n".join(parts)


def _names(source: Source) -> list[str]:
    place = Path(_place(source))
    name, digest = name_of(source), hashlib.sha256(os.fsencode(place)).hexdigest()[:8]
    return [as_id(f"{x}.json") for x in (name, f"{place.parent.name}-{name}", f"{name}-{digest}")]


def _place(source: Source) -> str:
    return os.path.realpath(source.recorded)


def _content(path: Path) -> str:
    try:
        return path.read_bytes().decode(errors="replace")
    except OSError:
        return ""


def _digest(inputs: str, result: str) -> str:
    return hashlib.sha256(f"{inputs}\0{result}".encode(errors="surrogateescape")).hexdigest()


def _user_secret() -> str:
    """Random text that stays the same for as long as the cache does."""
    path = cache_folder() / "secret"
    with suppress(OSError):
        return path.read_bytes().hex()
    keep_in_cache(path, secret := os.urandom(16))
    return secret.hex()
