"""Documents as a table of their passages: files of prose, and the long texts of a table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from smisum.core.arrays import as_indices, ranks_within
from smisum.core.errors import InputError, counted
from smisum.data.arrow import as_strings, from_indices
from smisum.data.columns import Roles, Unit, find_column
from smisum.data.file_formats import format_suffix
from smisum.data.folders import Files, as_id
from smisum.data.listing import Listing
from smisum.data.medium import MARKDOWN, PROSE
from smisum.data.source import Content, Source, not_decodable
from smisum.data.tables import Table
from smisum.data.text.passages import Passages
from smisum.data.text.splitting import Passage, split


def read_document(content: Content, name: str, roles: Roles) -> Table:
    """One file's passages, numbered from 1."""
    if (path := content.source.path) is not None and roles.unit == "file":
        return _table({path.name: content}, name, roles, Files(path.parent, [path.name]))
    return _table({path.name if path else "": content}, name, roles, None)


def read_documents(source: Source, roles: Roles) -> Table:
    """The passages of several files, or of those in folders."""
    paths = [Source(source.key, x).existing_path() for x in source.paths]
    found = Listing.of(paths, source.key, hidden=source.key.startswith("private"))
    names = [name for name in found.places if format_suffix(name) in PROSE]
    contents = {
        x: Content.of(Source(source.key, found.root / x)).decoded(roles.encoding) for x in names
    }
    table = _table(contents, source.name, roles, Files(found.root, names))
    return replace(
        table, notes=(*table.notes, *found.notes(found.places.keys() - {*names}, "text"))
    )


def split_rows(table: Table, column: str, roles: Roles) -> Table:
    """A table with a row for each passage of each of its texts."""
    assert roles.unit is not None
    if roles.unit == "file":
        raise InputError(f"unit: {table.name} is a table, and has no files. Remove the key.")
    texts, left_out = as_strings(table.column(column)).to_pylist(), Counter[str]()
    parts = [split(text or "", roles.unit, left_out) for text in texts]
    rows = np.repeat(np.arange(len(parts)), [*map(len, parts)])
    columns = {x: table.column(x).take(from_indices(rows)) for x in table.names}
    id_column = find_column(roles.id, table.names) or roles.id
    owners = columns.pop(id_column, from_indices(rows))
    ids = [f"{x}:{at + 1}" for x, at in zip(owners.to_pylist(), ranks_within(rows), strict=True)]
    columns[column] = pa.array([x.text for each in parts for x in each], pa.large_string())
    made = Table.of(pa.table({id_column: ids, "row": owners} | columns), table.name)
    passages = Passages(made.column(column), roles.unit, rows, column=column)
    return replace(made, passages=passages, notes=(*table.notes, *_left_out_notes(left_out)))


def _table(contents: dict[str, Content], name: str, roles: Roles, files: Files | None) -> Table:
    unit: Unit = roles.unit or roles.usual_unit
    left_out = Counter[str]()
    parts = {
        file: split(
            _text(content, roles), unit, left_out, is_markdown=format_suffix(file) in MARKDOWN
        )
        for file, content in contents.items()
    }
    left_out["empty file"] = sum(not each for each in parts.values())
    if not (parts := {file: each for file, each in parts.items() if each}):
        raise InputError(f"{name}: there is no prose in it. Give text, and not only code.")
    documents = np.repeat(np.arange(len(parts)), [*map(len, parts.values())])
    passages = [passage for each in parts.values() for passage in each]
    columns = _columns([*map(as_id, parts)], documents.tolist(), passages, unit, files is not None)
    table = Table.of(pa.table(columns), name)
    whole = replace(files, names=[*parts]) if files and unit == "file" else None
    source = f" from {counted(len(parts), 'file')}" if files and unit != "file" else ""
    return replace(
        table,
        passages=Passages(table.column("text"), unit, as_indices(documents), whole, is_prose=True),
        notes=(f"Read {counted(len(passages), unit)}{source}.", *_left_out_notes(left_out)),
    )


def _columns(
    names: list[str],
    documents: list[int],
    passages: Sequence[Passage],
    unit: Unit,
    are_several: bool,
) -> dict[str, Sequence[object]]:
    files, numbers = [names[at] for at in documents], ranks_within(as_indices(documents)) + 1
    texts, lines, sections = zip(*passages, strict=True)
    folders = [file.rpartition("/")[0] or "." for file in files]
    if unit == "file" and are_several:
        return {"id": files, "text": texts, "folder": folders}
    ids = [
        f"{file}:{at}" if are_several else f"{unit[0]}{at}"
        for file, at in zip(files, numbers, strict=True)
    ]
    places = {"file": files, "folder": folders} if are_several else {}
    return {
        "id": ids,
        "text": texts,
        **places,
        "line": lines,
        "section": [x or "none" for x in sections],
    }


def _text(content: Content, roles: Roles) -> str:
    try:
        if "\0" not in (text := content.read().decode()):
            return text
    except UnicodeDecodeError:
        pass
    raise not_decodable(content.source.name, roles.encoding)


def _left_out_notes(left_out: Counter[str]) -> list[str]:
    listed = ", ".join(counted(count, what) for what, count in left_out.items() if count)
    return [f"Left out {listed}."] if listed else []
