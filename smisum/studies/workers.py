"""Running specs in worker processes."""

import os
import signal
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from smisum.core.errors import InputError
from smisum.core.tiles import thread_count
from smisum.spec.schema import Spec
from smisum.studies.index import previews_of
from smisum.tasks.job import open_job
from smisum.tasks.selecting import run_selection

if TYPE_CHECKING:
    from multiprocessing.connection import Connection


class Attempt(NamedTuple):
    """The outcome of running one spec: a result or an error."""

    text: str | None = None
    """The result's JSON."""
    page: str = ""
    previews: Sequence[str] = ()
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


def _serve(lifeline: Connection) -> None:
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
    from smisum.reports.page import render_page

    try:
        with open_job(spec) as job:
            result = run_selection(job)
            return Attempt(result.to_json(), render_page(result, job), previews_of(result, job))
    except InputError as error:
        return Attempt(error=str(error))
    except Exception as error:  # One collection must not stop the rest.
        return Attempt(error=f"{type(error).__name__}: {error}")
