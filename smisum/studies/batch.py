"""One spec over many collections: `batch`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from smisum.assembly.privacy import public_error
from smisum.collection.source import Source
from smisum.compute.tiles import thread_count
from smisum.errors import InputError
from smisum.optimizers.problem import Progress, no_progress
from smisum.reports.columns import as_csv, columns_of
from smisum.result import Result
from smisum.runs.selecting import require_runnable
from smisum.spec.load import sources_of
from smisum.spec.schema import Spec
from smisum.studies.collections import listed_collections, made_out_for
from smisum.studies.ledger import JOURNAL, Ledger, fingerprint
from smisum.studies.workers import run_each
from smisum.writing import check_outputs, prepare_folder, require_own, sole_writer, write_whole


class BatchEntry(msgspec.Struct):
    """What became of one collection. It has a `result` or an `error`."""

    collection: str
    path: Path
    """The file for its result."""
    result: Result | None = None
    error: str | None = None
    is_reused: bool = False


def run_batch(
    collections: Iterable[Any],
    spec: Spec,
    folder: Path,
    workers: int | None = None,
    progress: Progress = no_progress,
) -> list[BatchEntry]:
    require_runnable(spec)
    sources = listed_collections(collections, Path.cwd())
    # From the second run on, a pattern can take in the first one's output.
    outputs = folder, *([folder / "summary.csv"] if (folder / JOURNAL).exists() else [])
    own = {path.resolve() for path in outputs}
    sources = [x for x in sources if x.path is None or x.path.resolve() not in own]
    _require_files(sources, spec)
    specs = [made_out_for(spec, source) for source in sources]
    prepare_folder(folder)
    with sole_writer(folder):
        return _run(sources, specs, spec, folder, workers, progress)


def _run(
    sources: list[Source],
    specs: list[Spec],
    spec: Spec,
    folder: Path,
    workers: int | None,
    progress: Progress,
) -> list[BatchEntry]:
    ledger, summary = Ledger(folder), folder / "summary.csv"
    paths = ledger.paths_for(sources)
    check_outputs([summary, *paths], (each for spec in specs for each in sources_of(spec)))
    require_own(summary, b"name,collection,")

    entries = [BatchEntry(source.name, path) for source, path in zip(sources, paths, strict=True)]
    inputs, waiting = [*map(fingerprint, specs)], {}
    for at, entry in enumerate(entries):
        if (text := ledger.finished(entry.path, inputs[at])) is None:
            waiting[at] = specs[at]
        else:
            entry.result, entry.is_reused = msgspec.json.decode(text, type=Result), True
    # A network uses every core itself, and each process would load its own copy.
    is_heavy = spec.model or spec.device != "cpu" or spec.optimizer.name == "distributed"
    outcomes = run_each(waiting, workers or (1 if is_heavy else thread_count()))
    for done, (at, (text, error)) in enumerate(outcomes, len(entries) - len(waiting) + 1):
        entries[at].error = error
        if text is not None:
            ledger.record(paths[at], sources[at], inputs[at], text)
            entries[at].result = msgspec.json.decode(text, type=Result)
        progress(done, len(entries))
    rows = [_row(entry, has_private=spec.private is not None) for entry in entries]
    write_whole({summary: as_csv(columns_of(rows, last="error"))})
    return entries


def _require_files(collections: list[Source], spec: Spec) -> None:
    if not collections or any(source.path is None for source in collections):
        raise InputError("batch: name the collections, as feature files or folders of images.")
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
