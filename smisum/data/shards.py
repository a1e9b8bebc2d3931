"""Several files as the shards of one collection."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from smisum.core.arrays import Array, is_sparse, is_streamed, stack
from smisum.core.errors import InputError, NoRowsError, counted, listing
from smisum.core.streamed import Streamed
from smisum.data.collection import Collection, Metadata
from smisum.data.columns import Roles
from smisum.data.file_formats import SUFFIXES, format_suffix, read_file
from smisum.data.folders import list_files
from smisum.data.images.feature_files import joined
from smisum.data.source import Source, require_memory_to_read

if TYPE_CHECKING:
    from smisum.data.tables import Table

# Beside other shards, these describe them.
_SIDECARS = (".json", ".txt")
# Spark's own records, and the caches of Hugging Face's datasets.
_NO_SHARD = re.compile(r"(^|/)(_|cache-[\da-f]{8}\w*\.arrow$)")


def shard_paths(source: Source) -> list[Path]:
    """The feature files that a source names, with those in its folders, each once."""
    files = (x for path in source.paths for x in (_within(path) if path.is_dir() else [path]))
    return Source(source.key, several=[*files]).paths


def read_shards(source: Source, roles: Roles) -> Table | Collection:
    paths = shard_paths(source)
    if not paths:
        raise InputError(
            f"{source.key}: there are no images or feature files in {source.name}. Check the path."
        )
    shards = {}
    for path in paths:
        with suppress(NoRowsError):
            shards[path] = shard = read_file(Source(source.key, path), roles)
            if roles.is_streamed and isinstance(shard, Collection) and _is_plain(shard):
                reader = partial(_features_in, Source(source.key, path), roles)
                streamed = Streamed([reader], [len(shard)], shard.features)
                shards[path] = replace(shard, features=streamed)
    if not shards:
        raise NoRowsError(f"{source.name}: every shard is empty. Give one row for each item.")
    notes = (f"{source.key}: read {counted(len(paths), 'shard')}.", *_passed_over(source, paths))
    tables = {path: x for path, x in shards.items() if not isinstance(x, Collection)}
    if not tables:
        arrays = [shard for shard in shards.values() if isinstance(shard, Collection)]
        whole = joined(arrays, source.name) if arrays[0].medium else _stacked(arrays, source.name)
        return replace(whole, notes=(*notes, *whole.notes))
    if len(tables) < len(shards):
        raise InputError(
            f"{source.key}: {source.name} has both arrays and tables. Name one kind, as in "
            "'*.npy'; a table of ids goes in metadata."
        )
    return replace(_one_table(tables, source, roles), notes=notes)


def _one_table(tables: Mapping[Path, Table], source: Source, roles: Roles) -> Table:
    from smisum.data.table_shards import Shard, common_types, concatenated, taken_for_numbers

    root = os.path.commonpath([*source.paths, *(path.parent for path in tables)])
    shards = {path: Shard.at(path.relative_to(root), table) for path, table in tables.items()}
    types = common_types([*shards.values()])
    for path, shard in shards.items():
        if texts := taken_for_numbers(shard, types):
            table = read_file(
                Source(source.key, path), replace(roles, as_typed=(*roles.as_typed, *texts))
            )
            shards[path] = shard._replace(table=cast("Table", table))
    whole = concatenated([*shards.values()], source.name)
    if not roles.is_streamed or any(x.is_in_memory for x in tables.values()):
        return whole
    openers = (partial(read_file, Source(source.key, path), roles) for path in tables)
    return replace(whole, shards=[*zip(tables.values(), openers, strict=True)])


def _is_plain(shard: Collection) -> bool:
    return not (is_sparse(shard.features) or shard.medium or shard.categories)


def _features_in(source: Source, roles: Roles) -> Array:
    return np.asarray(cast(Collection, read_file(source, roles)).features)


def _within(folder: Path) -> list[Path]:
    names = [name for name in list_files(folder) if not _NO_SHARD.search(name)]
    if (folder / "_delta_log").is_dir():
        raise InputError(
            f"{folder}: this is a Delta table, whose files may be outdated. Export it."
        )
    suffixes = {*map(format_suffix, names)} & SUFFIXES
    suffixes = suffixes - {*_SIDECARS} or suffixes
    if len(suffixes) > 1:
        raise InputError(
            f"{folder}: it has files of several formats ({listing(sorted(suffixes))}). Name the "
            f"shards with a pattern, such as '{folder.name}/*{min(suffixes)}'."
        )
    return [folder / x for x in names if format_suffix(x) in suffixes]


def _passed_over(source: Source, shards: Sequence[Path]) -> list[str]:
    folders, read = filter(Path.is_dir, source.paths), set(shards)
    others = (x for path in folders for x in list_files(path) if path / x not in read)
    kinds = Counter(filter(None, map(format_suffix, others)))
    if not kinds:
        return []
    return [f"Passed over {counted(kinds.total(), 'other file')} ({listing(sorted(kinds))})."]


def _stacked(shards: Sequence[Collection], name: str) -> Collection:
    first, width = shards[0], shards[0].features.shape[1]
    for shard in shards:
        if (
            shard.features.shape[1] != width
            or {*shard.metadata} != {*first.metadata}
            or shard.medium
        ):
            raise InputError(
                f"{name}: {first.name} and {shard.name} differ in their width or their arrays. "
                "Give only the shards of one collection."
            )
    blocks = [shard.features for shard in shards]
    if all(map(is_streamed, blocks)):
        features = Streamed.joined(blocks)
    else:
        blocks = [block[:] if is_streamed(block) else block for block in blocks]
        require_memory_to_read(name, 0 if is_sparse(blocks[0]) else sum(x.nbytes for x in blocks))
        features = stack(blocks)
    return replace(
        first,
        name=name,
        features=features,
        metadata=Metadata(
            {x: np.concatenate([shard.metadata[x] for shard in shards]) for x in first.metadata}
        ),
        notes=tuple(dict.fromkeys(note for shard in shards for note in shard.notes)),
    )
