"""Picks, draws and pairs in each output format, and picks as files in a folder."""

from pathlib import Path

import numpy as np

from smisum.core.arrays import as_indices
from smisum.core.errors import InputError, counted
from smisum.core.files import prepare_folder
from smisum.data.collection import Collection
from smisum.data.file_formats import format_suffix, medium_of
from smisum.data.folders import list_files
from smisum.data.reading import files_of
from smisum.data.source import Source
from smisum.reports.cells import (
    Listed,
    OutputColumns,
    as_csv,
    as_lines,
    item_columns,
    pick_columns,
)
from smisum.tasks.job import Job
from smisum.tasks.results import Matching, Result, Samples, block_of

ROW_FORMATS = {"rows", "parquet", "jsonl", "npy", "npz"}
"""Those that hold the picked rows themselves."""


def render_result(
    result: Result, job: Job, name: str, on_terminal: bool, ending: str, notes: list[str]
) -> str | bytes:
    """The result in a format. What that format cannot hold is added to `notes`."""
    collection = job.collection
    match name:
        case "json":
            return result.to_json()
        case "csv":
            notes += rows_hint(collection) if result.blocks is None else []
            return as_csv(pick_columns(result, collection))
        case "html":
            from smisum.reports.page import render_page

            return render_page(result, job)
        case "table":
            from smisum.reports.terminal import result_table

            return result_table(result, collection, on_terminal=on_terminal)
    return render_listed(Listed(result.indices, result.blocks), job, name, ending, notes)


def rows_hint(collection: Collection) -> list[str]:
    """A note for a CSV that only lists records, which one may have expected to hold them."""
    return ["The CSV lists the items. For their rows, add --format rows."] * (
        collection.kind == "records"
    )


def render_listed(
    listed: Listed, job: Job, name: str, ending: str, notes: list[str]
) -> str | bytes:
    """Some items in a format that holds nothing but them."""
    if name in ROW_FORMATS:
        return _rows(listed, job, name, notes)
    rows = listed.indices if listed.blocks is None else range(len(job.collection))
    blocks = [] if listed.blocks is None else [block_of(listed.blocks)]
    passages = job.collection.passages
    if name == "list":
        name = "text" if passages and passages.is_prose and not passages.files else "ids"
    if name != "text":
        names = job.collection.listed_names(rows) if name == "ids" else rows
        return as_lines(names, *blocks, ending=ending)
    if passages is None:
        raise InputError(f"{job.collection.name} is not text. Use another format.")
    return as_lines([" ".join(x.split()) for x in passages.listed(rows)], *blocks, ending=ending)


def assignments_csv(result: Result, job: Job) -> str:
    """A row for each item that has a pick. Its `weight` is 0 unless it is a pick itself."""
    from smisum.tasks.assigning import assign

    assigned, collection = assign(job, as_indices(result.indices)), job.collection
    rows = np.flatnonzero(assigned.picks >= 0)
    owners = assigned.picks[rows]
    columns = item_columns(rows.tolist(), collection) | {"pick": owners.tolist()}
    if (ids := collection.ids_of(owners)) is not None:
        columns["pick_id"] = ids
    weights = np.zeros(len(collection), assigned.weights.dtype)
    weights[result.indices] = assigned.weights
    similarities = assigned.similarities[rows].tolist()
    return as_csv(columns | {"similarity": similarities, "weight": weights[rows].tolist()})


def check_rows_format(job: Job) -> None:
    if job.spec.private is not None and job.view.is_precomputed:
        raise InputError(
            "The picked rows would show the private items' columns of the matrix. Use csv."
        )


def check_is_no_shard(output: Path, features: Source) -> None:
    """Refuse an output that the next run would read as one more shard of its folder."""
    folders = (path for path in features.paths if output.resolve().is_relative_to(path.resolve()))
    if any(folders) and not medium_of(features):
        suffixes = {format_suffix(path.name) for path in files_of(features)}
        if format_suffix(output.name) in suffixes:
            raise InputError(
                f"{output}: it would become a shard of {features.name}. Write it elsewhere."
            )


def _rows(result: Listed, job: Job, name: str, notes: list[str]) -> bytes:
    lines, has_blocks = job.collection.lines, result.blocks is not None
    is_json = lines is not None and lines.is_json
    is_whole = is_json and len(job.collection.tables) == 1
    if lines and not has_blocks and (name == "rows" or (name == "jsonl" and is_whole)):
        text = lines.header + "".join(lines.rows(as_indices(result.indices)))
        return text.encode(job.spec.encoding if name == "rows" and job.spec.encoding else "utf-8")
    from smisum.reports.subsets import write_rows

    written = write_rows(result, job, "jsonl" if name == "rows" and is_json else name)
    notes += written.notes
    return written.content


def render_samples(drawn: Samples, collection: Collection, name: str, on_terminal: bool) -> str:
    if name == "json":
        return drawn.to_json()
    rows = [item for sample in drawn.samples for item in sample]
    items = item_columns(rows, collection)
    numbers = [number for number, sample in enumerate(drawn.samples) for _ in sample]
    if name == "csv":
        return as_csv({"sample": numbers} | items)
    names = items["index"] if name == "indices" else collection.listed_names(rows)
    if name != "table":
        return as_lines(names, numbers) if len(drawn.samples) > 1 else as_lines(names)
    from smisum.reports.terminal import titled_table

    kind = f"a {drawn.spec['budget']}-DPP" if "budget" in drawn.spec else "a DPP"
    title = f"{counted(len(drawn.samples), 'draw')} from {kind} on {len(collection):,} items"
    scores = {"expected_size": drawn.expected_size}
    if len(drawn.samples) == 1:
        if drawn.marginals is not None:
            items["marginal"] = [drawn.marginals[item] for item in drawn.samples[0]]
        scores["log_probability"] = drawn.log_probabilities[0]
        return titled_table(title, items, scores, on_terminal=on_terminal)
    columns: OutputColumns = {
        "sample": range(len(drawn.samples)),
        "log_probability": drawn.log_probabilities,
        "items": [", ".join(map(str, sample)) for sample in drawn.ids or drawn.samples],
    }
    return titled_table(title, columns, scores, on_terminal=on_terminal)


def render_matching(matching: Matching, name: str, on_terminal: bool) -> str:
    if name == "json":
        return matching.to_json()
    columns: OutputColumns = {"rank": range(1, len(matching.pairs) + 1)}
    names = []
    for at, (side, ids) in enumerate(
        (("first", matching.first_ids), ("second", matching.second_ids))
    ):
        columns[side] = [pair[at] for pair in matching.pairs]
        columns |= {} if ids is None else {f"{side}_id": ids}
        names.append(columns[side] if ids is None or name == "indices" else ids)
    columns |= {"similarity": matching.similarities, "gain": matching.gains}
    if name != "table":
        return as_csv(columns) if name == "csv" else as_lines(*names)
    from smisum.reports.terminal import titled_table

    title = counted(len(matching.pairs), "matched pair")
    return titled_table(title, columns, {"value": matching.value}, on_terminal=on_terminal)


def check_copying(collection: Collection, folder: Path, *, has_blocks: bool) -> None:
    if collection.medium is None or not collection.medium.can_export:
        raise InputError(
            f"--copy-to: the files of {collection.name} are not known. Add --images DIR."
        )
    if has_blocks and any(folder.glob("block-*/*")):
        raise InputError(
            f"--copy-to: {folder} has the blocks of another partition. Use a new folder."
        )
    prepare_folder(folder)


def copy_picks(result: Result | Listed, collection: Collection, folder: Path) -> list[str]:
    """Export the picks, or each block to a subfolder of its own. Returns any notes."""
    assert collection.medium is not None
    blocks = {folder / f"block-{at}": block for at, block in enumerate(result.blocks or ())}
    renamed = collection.medium.export(blocks or {folder: result.indices})
    others = 0 if blocks else len(list_files(folder)) - len(result.indices)
    note = f"Numbered the names of {counted(renamed, 'file')}, since others in {folder} had them."
    stale = f"{folder} also holds {counted(others, 'file')} that this run did not pick."
    return [note] * bool(renamed) + [stale] * (others > 0)
