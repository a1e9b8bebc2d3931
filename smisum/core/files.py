"""Files, written whole or not at all, and never over an input."""

import codecs
import filecmp
import io
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, Protocol

from smisum.core.errors import InputError

_STANDARD_INPUT = Path("/dev/stdin")
_BEGINNING = 4096


class Input(Protocol):
    """Something that a run reads, and that no output may replace."""

    key: str

    @property
    def paths(self) -> list[Path]: ...

    @property
    def is_standard_input(self) -> bool: ...


def check_outputs(paths: Sequence[Path], inputs: Iterable[Input]) -> None:
    """Find out before the long work whether the results can be written, and safely."""
    if len({os.path.realpath(path) for path in paths}) < len(paths):
        raise InputError(f"{paths[0]}: two outputs would go to this file. Give each its own.")
    places = (
        (y, x.key) for x in inputs for y in ([_STANDARD_INPUT] if x.is_standard_input else x.paths)
    )
    files = [(path, key) for path, key in places if path.is_file()]
    read = {_identity(path): key for path, key in files}
    for path in paths:
        if path.is_file() and (key := read.get(_identity(path))):
            raise InputError(f"{path}: this is also an input ({key}). Write to another file.")
        _require_writable(path)


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _require_writable(path: Path) -> None:
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise InputError(f"{path}: this is a folder. Give the output a file name.")
    if not target.parent.is_dir() and not path.exists():
        raise InputError(f"{path}: there is no folder {path.parent}. Create it first.")
    is_protected = path.exists() and not os.access(path, os.W_OK)
    if is_protected or not (_is_stream(path) or os.access(target.parent, os.W_OK)):
        raise InputError(f"{path}: there is no permission to write it. Choose another place.")


def prepare_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{folder}: cannot make this folder ({error.strerror}). Choose another place."
        ) from None
    if not os.access(folder, os.W_OK):
        raise InputError(f"{folder}: there is no permission to write there. Choose another place.")


def require_own(path: Path, beginning: bytes) -> None:
    """Refuse to replace a file, whose name the user did not choose, unless it begins like ours."""
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if not re.match(beginning, file.read(_BEGINNING).removeprefix(codecs.BOM_UTF8)):
                raise InputError(
                    f"{path}: smisum did not write it. Move it, or use another folder."
                )


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Refuse a folder that another run is writing to. A run that is killed lets go of it too."""
    from filelock import FileLock, Timeout

    try:
        held = FileLock(lock := folder / ".smisum-lock").acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"{folder}: another smisum run is writing there. Wait for it, or use another folder."
        ) from None
    with held:
        try:
            yield
        finally:
            with suppress(OSError):  # Windows removes it on release.
                lock.unlink()


def write_whole(files: Mapping[Path, str | bytes]) -> None:
    """Write these files, all or none.

    Every file is drafted before any is put in place, so that a full disk changes none.
    """
    drafts: dict[Path, Path] = {}
    try:
        for path, content in files.items():
            data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
            if _is_stream(path):
                with path.open("ab") as stream:
                    stream.write(data)
                continue
            target = Path(os.path.realpath(path))
            draft = drafts[target] = _draft_beside(target)
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        for target, draft in drafts.items():
            draft.replace(target)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def copy_whole(source: Path, wanted: Path) -> Path:
    """Copy a file, and return its path: with a number in its name, if another file has that."""
    wanted.parent.mkdir(parents=True, exist_ok=True)
    names = (wanted.with_stem(f"{wanted.stem}-{n}") if n > 1 else wanted for n in count(1))
    target = next(x for x in names if not os.path.lexists(x) or _are_same(source, x))
    if not target.exists():
        draft = _draft_beside(target)
        try:
            shutil.copy2(source, draft)
            draft.rename(target)
        finally:
            draft.unlink(missing_ok=True)
    return target


def _are_same(source: Path, target: Path) -> bool:
    return target.is_file() and filecmp.cmp(source, target, shallow=False)


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("SMISUM_CACHE") or user_cache_path("smisum"))


def cache_file(place: str | Path, signature: str) -> Path:
    """The file for what one embedder made of a place. It hides the name, which may be private."""
    from hashlib import sha256

    name = sha256(os.fsencode(os.path.realpath(place))).hexdigest()[:32]
    return cache_folder() / f"{name}-{signature}.npz"


def cached_arrays(path: Path) -> dict[str, Any]:
    """The arrays in a file of the cache; none if it is missing or damaged."""
    import numpy as np

    with suppress(Exception), path.open("rb") as file, np.load(file) as saved:
        return dict(saved)
    return {}


def keep_arrays(path: Path, **arrays: Any) -> None:
    import numpy as np

    np.savez(content := io.BytesIO(), **arrays)
    keep_in_cache(path, content.getvalue())


def keep_in_cache(path: Path, content: bytes) -> None:
    """Write a file of the cache. Failing to only costs time."""
    with suppress(OSError):
        # It may describe private items.
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_whole({path: content})


def _draft_beside(target: Path) -> Path:
    """A temporary path in the target's folder, so that it can be renamed into place."""
    return target.with_name(f".smisum-{os.urandom(8).hex()}.tmp")


def _is_stream(path: Path) -> bool:
    """Whether it is a pipe or a device, which must be written to and not replaced."""
    is_descriptor = path.as_posix().startswith(("/dev/std", "/dev/fd/", "/proc/"))
    return path.exists() and (is_descriptor or not path.is_file())
