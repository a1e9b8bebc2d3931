"""One spec over many collections: `batch`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from smisum.core.device import computing_on
from smisum.core.errors import InputError
from smisum.core.files import check_outputs, prepare_folder, require_own, sole_writer, write_whole
from smisum.core.tiles import Progress, no_progress, thread_count
from smisum.data.source import Source
from smisum.reports.cells import as_csv, columns_of
from smisum.reports.formats import check_copying, copy_picks
from smisum.spec.load import sources_of
from smisum.spec.schema import Spec
from smisum.studies.collections import listed_collections, made_out_for
from smisum.studies.index import INDEX_MARK, REPORT_MARK, line_of, render_index, report_path
from smisum.studies.journal import JOURNAL, Journal, fingerprint
from smisum.studies.workers import run_each
from smisum.tasks.inputs import load_collection
from smisum.tasks.privacy import public_error
from smisum.tasks.results import Result
from smisum.tasks.selecting import require_runnable

_OWN_NAMES = "summary.csv", "index.html", "reports"


class BatchEntry(msgspec.Struct):
    """What became of one collection. It has a `result` or an `error`, or both if copying failed."""

    collection: str
    path: Path
    """The file for its result."""
    result: Result | None = None
    error: str | None = None
    is_reused: bool = False
    notes: list[str] = []
    """On the copying of its picks."""


def run_batch(
    collections: Iterable[Any],
    spec: Spec,
    folder: Path,
    workers: int | None = None,
    progress: Progress = no_progress,
    copy_to: Path | None = None,
) -> list[BatchEntry]:
    require_runnable(spec)
    sources = listed_collections(collections, Path.cwd())
    # From the second run on, a pattern can take in the first one's output.
    written = _OWN_NAMES if (folder / JOURNAL).exists() else ()
    own = {path.resolve() for path in (folder, copy_to or folder, *map(folder.joinpath, written))}
    sources = [x for x in sources if x.path is None or x.path.resolve() not in own]
    _require_files(sources, spec)
    specs = [made_out_for(spec, source) for source in sources]
    if copy_to is not None:
        _require_outside(copy_to, sources)
    prepare_folder(folder)
    with sole_writer(folder):
        entries, previews = _run(sources, specs, folder, workers, progress)
        for entry, each in zip(entries, specs, strict=True):
            if copy_to is not None and entry.result is not None:
                entry.error = _copy(entry, each, copy_to / entry.path.stem)
        _write_overviews(entries, previews, folder, has_private=spec.private is not None)
    return entries


def _run(
    sources: list[Source],
    specs: list[Spec],
    folder: Path,
    workers: int | None,
    progress: Progress,
) -> tuple[list[BatchEntry], list[Sequence[str]]]:
    """Each collection's entry, and the previews of its picks."""
    journal, spec = Journal(folder), specs[0]
    paths = journal.paths_for(sources)
    marks = {folder / "summary.csv": b"name,collection,", folder / "index.html": INDEX_MARK}
    check_outputs([*marks, *paths], (each for spec in specs for each in sources_of(spec)))
    for path, mark in (marks | dict.fromkeys(map(report_path, paths), REPORT_MARK)).items():
        require_own(path, mark)
    prepare_folder(report_path(paths[0]).parent)

    entries = [BatchEntry(source.name, path) for source, path in zip(sources, paths, strict=True)]
    inputs, waiting = [*map(fingerprint, specs)], {}
    for at, entry in enumerate(entries):
        text = journal.finished(entry.path, inputs[at])
        if text is None or not report_path(entry.path).is_file():
            waiting[at] = specs[at]
        else:
            entry.result, entry.is_reused = msgspec.json.decode(text, type=Result), True
    # A network uses every core itself, and each process would load its own copy.
    is_heavy = spec.model or spec.device != "cpu" or spec.optimizer.name == "distributed"
    outcomes = run_each(waiting, workers or (1 if is_heavy else thread_count()))
    for done, (at, (text, page, previews, error)) in enumerate(
        outcomes, len(entries) - len(waiting) + 1
    ):
        entries[at].error = error
        if text is not None:
            write_whole({report_path(paths[at]): page})
            journal.record(paths[at], sources[at], inputs[at], text, previews)
            entries[at].result = msgspec.json.decode(text, type=Result)
        progress(done, len(entries))
    journal.compact()
    return entries, [*map(journal.previews, paths)]


def _copy(entry: BatchEntry, spec: Spec, folder: Path) -> str | None:
    """Copy a collection's picks, and return any error."""
    assert entry.result is not None
    try:
        with computing_on("cpu"):
            collection = load_collection(spec)
        has_blocks = entry.result.blocks is not None and not entry.is_reused
        check_copying(collection, folder, has_blocks=has_blocks)
        entry.notes = copy_picks(entry.result, collection, folder)
    except (InputError, OSError) as error:
        return str(error)
    return None


def _write_overviews(
    entries: list[BatchEntry], previews: list[Sequence[str]], folder: Path, *, has_private: bool
) -> None:
    rows = [_row(entry, has_private=has_private) for entry in entries]
    lines = [
        line_of(entry.path, entry.result, row["error"], shown)
        for entry, row, shown in zip(entries, rows, previews, strict=True)
    ]
    summary = as_csv(columns_of(rows, last="error"))
    write_whole({folder / "summary.csv": summary, folder / "index.html": render_index(lines)})


def _require_outside(copy_to: Path, collections: list[Source]) -> None:
    for source in collections:
        if source.path and copy_to.resolve().is_relative_to(source.path.resolve()):
            raise InputError(
                f"--copy-to: the copies would become items of {source.name}. Choose a folder "
                "outside it."
            )


def _require_files(collections: list[Source], spec: Spec) -> None:
    if not collections or any(source.path is None for source in collections):
        raise InputError("batch: name the collections, as files or folders.")
    for source in sources_of(spec):
        if source.is_standard_input:
            raise InputError(f"{source.key}: a batch cannot read standard input. Give a file.")


def _row(entry: BatchEntry, *, has_private: bool) -> dict[str, Any]:
    error = public_error(entry.error, has_private=has_private)
    row = {"name": entry.path.stem, "collection": entry.collection, "error": error}
    if (result := entry.result) is None:
        return row | {"size": None, "value": None}
    size = len(result.indices) if result.blocks is None else sum(map(len, result.blocks))
    scores = {"size": size, "value": result.value, **result.metrics.numbers()}
    return row | scores | {"stop_reason": result.stop_reason, "notes": " ".join(result.notes)}
