"""One spec over many collections: `batch`."""

import os
import signal
import threading
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from smisum.core.errors import InputError
from smisum.core.files import check_outputs, prepare_folder, require_own, sole_writer, write_whole
from smisum.core.tiles import Progress, no_progress, thread_count
from smisum.data.embedded import MEDIA_NAMES
from smisum.data.source import Source
from smisum.reports.cells import as_csv, columns_of
from smisum.spec.load import sources_of
from smisum.spec.schema import Spec
from smisum.studies.collections import listed_collections, made_out_for
from smisum.studies.journal import JOURNAL, Journal, fingerprint
from smisum.tasks.job import open_job
from smisum.tasks.privacy import public_error
from smisum.tasks.results import Result
from smisum.tasks.selecting import require_runnable, run_selection

if TYPE_CHECKING:
    from multiprocessing.connection import Connection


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
    journal, summary = Journal(folder), folder / "summary.csv"
    paths = journal.paths_for(sources)
    check_outputs([summary, *paths], (each for spec in specs for each in sources_of(spec)))
    require_own(summary, b"name,collection,")

    entries = [BatchEntry(source.name, path) for source, path in zip(sources, paths, strict=True)]
    inputs, waiting = [*map(fingerprint, specs)], {}
    for at, entry in enumerate(entries):
        if (text := journal.finished(entry.path, inputs[at])) is None:
            waiting[at] = specs[at]
        else:
            entry.result, entry.is_reused = msgspec.json.decode(text, type=Result), True
    # A network uses every core itself, and each process would load its own copy.
    is_heavy = spec.model or spec.device != "cpu" or spec.optimizer.name == "distributed"
    outcomes = run_each(waiting, workers or (1 if is_heavy else thread_count()))
    for done, (at, (text, error)) in enumerate(outcomes, len(entries) - len(waiting) + 1):
        entries[at].error = error
        if text is not None:
            journal.record(paths[at], sources[at], inputs[at], text)
            entries[at].result = msgspec.json.decode(text, type=Result)
        progress(done, len(entries))
    rows = [_row(entry, has_private=spec.private is not None) for entry in entries]
    write_whole({summary: as_csv(columns_of(rows, last="error"))})
    return entries


def _require_files(collections: list[Source], spec: Spec) -> None:
    if not collections or any(source.path is None for source in collections):
        raise InputError(
            f"batch: name the collections, as feature files or folders of {MEDIA_NAMES}."
        )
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


class Attempt(NamedTuple):
    """The outcome of running one spec: a result or an error."""

    text: str | None = None
    """The result's JSON."""
    error: str | None = None


def run_each(specs: Mapping[int, Spec], workers: int) -> Iterator[tuple[int, Attempt]]:
    """Run specs in worker processes, where a crash costs only the one that caused it.

    The outcomes come in the order in which they finish.
    """
    if min(workers, len(specs)) <= 1:
        yield from ((number, _attempt(spec)) for number, spec in specs.items())
        return
    waiting = dict(specs)
    while waiting:
        yield from _until_a_crash(waiting, min(workers, len(waiting)))
        # Tasks start in order, so the one that crashed is among the first that are left.
        for number in [*waiting][:workers]:
            yield from _until_a_crash(alone := {number: waiting.pop(number)}, 1)
            if alone:
                yield number, Attempt(error="its process was killed, perhaps for lack of memory.")


def _until_a_crash(waiting: dict[int, Spec], workers: int) -> Iterator[tuple[int, Attempt]]:
    """Run specs until a worker dies, taking those that finish out of `waiting`."""
    from multiprocessing import Pipe

    import loky

    threads = {
        "OMP_NUM_THREADS": str(max(1, thread_count() // workers)),
        "OPENBLAS_NUM_THREADS": "1",
    }
    lifeline, own_end = Pipe(duplex=False)
    pool = loky.ProcessPoolExecutor(workers, initializer=_serve, initargs=(lifeline,), env=threads)
    try:
        numbers = {pool.submit(_attempt, spec): number for number, spec in waiting.items()}
        for future in loky.as_completed(numbers):
            outcome = future.result()
            del waiting[numbers[future]]
            yield numbers[future], outcome
    except loky.BrokenProcessPool:
        return
    finally:
        pool.shutdown(kill_workers=bool(waiting))
        lifeline.close()
        own_end.close()


def _serve(lifeline: "Connection") -> None:
    """Leave Ctrl-C to the parent, and do not outlive it.

    The pipe closes with the parent on every system, whereas Windows never changes `getppid`.
    """
    from multiprocessing.connection import wait

    def watch() -> None:
        wait([lifeline])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _attempt(spec: Spec) -> Attempt:
    try:
        with open_job(spec) as job:
            return Attempt(run_selection(job).to_json())
    except InputError as error:
        return Attempt(error=str(error))
    except Exception as error:  # One collection must not stop the rest.
        return Attempt(error=f"{type(error).__name__}: {error}")
