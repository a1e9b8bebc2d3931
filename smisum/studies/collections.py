"""Several collections: their paths, their names, and a spec made out for each."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from smisum.core.errors import InputError
from smisum.core.settings import Settings
from smisum.data.source import NAME, Source, as_source
from smisum.spec.schema import Spec

_SUFFIXES = re.compile(r"(?<=.)\.[^.]+(\.(gz|bz2|xz|zst))?$", re.IGNORECASE)


def listed_collections(entries: Iterable[Any], folder: Path) -> list[Source]:
    """The collections that paths and patterns name, each once."""
    found: dict[object, Source] = {}
    for entry in entries:
        sources = [as_source(entry, "features", folder)]
        if (path := sources[0].path) and re.search(r"[*?\[]", str(entry)) and not path.exists():
            matches = glob.glob(os.path.expanduser(entry), root_dir=folder, recursive=True)  # noqa: PTH111, PTH207
            if not (sources := [Source("features", folder / match) for match in sorted(matches)]):
                raise InputError(f"features: nothing matches {entry}. Check the pattern.")
        for source in sources:
            found.setdefault(source.path.resolve() if source.path else id(source.data), source)
    return [*found.values()]


def name_of(source: Source) -> str:
    """A folder's name, or a file's without its suffixes."""
    if source.path is None:
        return "features"
    path = Path(os.path.normpath(source.path))
    return path.name if path.is_dir() else _SUFFIXES.sub("", path.name)


def filled_in(source: Source, collection: Source) -> Source:
    if source.path is None or NAME not in str(source.path):
        return source
    return Source(source.key, Path(str(source.path).replace(NAME, name_of(collection))))


def made_out_for(spec: Spec, features: Source) -> Spec:
    """The spec with these features, and with their name for each `{name}` in a path."""

    def filled(value: Any) -> Any:
        if isinstance(value, Source):
            return filled_in(value, features)
        if isinstance(value, Settings):
            return value.replace(**filled(asdict(value)))
        if isinstance(value, dict):
            return {key: filled(item) for key, item in value.items()}
        return [*map(filled, value)] if isinstance(value, list) else value

    made: Spec = filled(spec)
    return made.replace(features=features)
