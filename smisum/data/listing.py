"""Files and folders as one collection: their common root, and what is passed over."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from smisum.core.errors import InputError, counted, listing
from smisum.data.folders import COMPANIONS, identity, scan_folder, suffix_of

# Files that nobody takes for items: what systems and tools leave behind, and photos' sidecars.
_LITTER = re.compile(
    r"(eh)?thumbs\.db|desktop\.ini|icon\r|.*:zone\.identifier"
    r"|\.(ds_store|localized|directory|nomedia|picasa\.ini|thumbnails|ipynb_checkpoints)"
    r"|\.(git|trash|spotlight-|fseventsd|smisum-).*"
    r"|.*\.(xmp|aae|thm|pp3|dop|on1)|.*\.(jpe?g|png|heic|webp|gif)(\.[\w-]+)?\.json",
    re.IGNORECASE,
)
# A longer ending, or one of digits, may be part of a name.
_SUFFIX = re.compile(r"\.(?!\d+$)[a-z\d]{1,4}")


class Listing(NamedTuple):
    """The files that some paths reach, each once."""

    root: Path
    """The deepest folder that holds all the paths."""
    places: dict[str, Path]
    """For each file's path within the root, in order: the file or folder that reached it."""
    hidden: list[str]
    """The hidden files and folders that were left out."""

    @classmethod
    def of(cls, paths: Sequence[Path], key: str, *, hidden: bool = False) -> Listing:
        if len(paths) > 1:  # A shell's * takes in the companions too.
            paths = [_plain(x) for x in paths if not x.name.startswith(COMPANIONS)] or paths
        folders = [path if path.is_dir() else path.parent for path in paths]
        root, prefixes = common_root(folders, key)
        groups, left_out, named = [], set[str](), set[str]()
        for path, folder, prefix in zip(paths, folders, prefixes, strict=True):
            if path == folder:
                names, unseen = scan_folder(path, hidden=hidden)
                left_out.update(prefix + name for name in unseen)
                named.add(prefix.removesuffix("/"))
            else:
                names = [path.name]
            groups.append([prefix + name for name in names])
        reached = [(name, path) for path, own in zip(paths, groups, strict=True) for name in own]
        places = dict(reached[at] for at in first_reached(root, groups))
        return cls(root, places, sorted(left_out - named - places.keys()))

    def notes(self, unread: Iterable[str], noun: str) -> list[str]:
        """Notes that count what was passed over. They name no file, as names may be private."""
        others, hidden = _without_litter(unread), _without_litter(self.hidden)
        notes = []
        if others:
            kinds = Counter(x if _SUFFIX.fullmatch(x) else "other" for x in map(suffix_of, others))
            counts = listing((f"{count:,} {kind}" for kind, count in kinds.most_common()), 8)
            files = counted(len(others), "file")
            notes.append(f"Passed over {files} in no {noun} format that smisum reads ({counts}).")
        if hidden:
            kind = "file or folder" if len(hidden) == 1 else "files or folders"
            notes.append(f"Passed over {len(hidden):,} hidden {kind}.")
        return notes


def common_root(folders: Sequence[Path], key: str) -> tuple[Path, list[str]]:
    """The deepest folder that holds these, and each one's prefix of the paths within it."""
    distinct = set(folders)
    try:
        root = Path(os.path.commonpath(distinct))
    except ValueError:
        raise InputError(f"{key}: the paths are on different drives. Put them on one.") from None
    prefixes = {x: "".join(f"{part}/" for part in x.relative_to(root).parts) for x in distinct}
    return root, [prefixes[folder] for folder in folders]


def first_reached(root: Path, groups: Sequence[Sequence[str]]) -> list[int]:
    """Of groups of paths in a folder, end to end: where the files that no earlier group has are."""
    if len(groups) == 1:
        return [*range(len(groups[0]))]
    firsts, seen, start = list[int](), set[object](), 0
    for names in groups:
        files = [identity(root / name) for name in names]
        firsts += [at for at, file in enumerate(files, start) if file not in seen]
        seen.update(files)
        start += len(files)
    return firsts


def _plain(path: Path) -> Path:
    """An absolute path with no "..". Its links stay, unless they decide where ".." leads."""
    if ".." not in path.parts:
        return path.absolute()
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _without_litter(names: Iterable[str]) -> list[str]:
    return [name for name in names if not _LITTER.fullmatch(name.rpartition("/")[2])]
