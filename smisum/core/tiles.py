"""Long work: cut into cache-sized tiles, spread over every core, and reporting its progress.

NumPy's element-wise work is single-threaded but releases the GIL. So tiles go to a thread pool
while BLAS is held to one thread, which keeps all cores busy through both kinds of work.
"""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from smisum.core.arrays import Array, Singles

TILE_CELLS = 1 << 18
CONTAINER_LIMITS = Path("/sys/fs/cgroup")
# The files that hold a quota of CPU time and its period, in each version of cgroups.
_QUOTA_FILES = ("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")

type Progress = Callable[[int, int], None]
"""Told how many steps are done, and the most that there can be."""


class _Helpers(NamedTuple):
    pool: ThreadPoolExecutor
    threads: int


# Pool threads start with an empty context, so work nested inside a tile runs inline.
_helpers: ContextVar[_Helpers | None] = ContextVar("helpers", default=None)
_per_thread = threading.local()
_blas_lock = threading.Lock()


def thread_count() -> int:
    """`OMP_NUM_THREADS` if it is set, else the cores that this process may use."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked) > 0:
        return int(asked)
    return min(filter(None, (os.process_cpu_count(), _quota_of_cores())), default=1)


def _quota_of_cores() -> int | None:
    """A container's share of the cores. loky knows it too, but a small run does not load that."""
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # No quota is "max", or −1.
            texts = ((CONTAINER_LIMITS / name).read_text() for name in names)
            quota, period = map(int, " ".join(texts).split())
            return math.ceil(quota / period) if quota > 0 else None
    return None


@cache
def _libraries() -> ThreadpoolController:
    """The loaded BLAS libraries. Finding them takes longer than a small collection's run."""
    return ThreadpoolController()


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    # The limit is process-wide. Of overlapping runs, a later one would restore the wrong count.
    with ExitStack() as undo:
        if _blas_lock.acquire(blocking=False):
            undo.callback(_blas_lock.release)
            undo.enter_context(_libraries().limit(limits=1, user_api="blas"))
        yield


@contextmanager
def all_cores() -> Iterator[None]:
    """Run the tiles of the enclosed work in parallel."""
    threads = thread_count()
    with _one_blas_thread(), ThreadPoolExecutor(threads) as pool:
        token = _helpers.set(_Helpers(pool, threads - 1))
        try:
            yield
        finally:
            _helpers.reset(token)


@contextmanager
def threaded_blas() -> Iterator[None]:
    """Give BLAS every core, for one large call that cannot be cut into tiles."""
    helpers = _helpers.get()
    with _libraries().limit(limits=helpers and helpers.threads + 1, user_api="blas"):
        yield


def run_all[Task, Outcome](
    work: Callable[[Task], Outcome], tasks: Sequence[Task], *, inline: bool = False
) -> list[Outcome]:
    """Do the tasks in parallel, or `inline` on this thread, and return their outcomes in order."""
    helpers = _helpers.get()
    if inline or helpers is None or len(tasks) < 2:
        return [work(task) for task in tasks]
    waiting = deque(enumerate(tasks))
    outcomes: dict[int, Outcome] = {}

    def work_through() -> None:
        try:
            while task := _take(waiting):
                outcomes[task[0]] = work(task[1])
        finally:
            waiting.clear()  # An error or Ctrl-C in one thread stops the others.

    started = [
        helpers.pool.submit(work_through) for _ in range(min(helpers.threads, len(tasks) - 1))
    ]
    token = _helpers.set(None)
    try:
        work_through()
    finally:
        _helpers.reset(token)
    for helper in started:
        if not helper.cancel():
            helper.result()
    return [outcomes[position] for position in range(len(tasks))]


def _take[Task](waiting: deque[Task]) -> Task | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def spans(length: int, longest: int) -> list[slice]:
    """Cut `range(length)` into nearly equal slices. An empty range gives one empty slice."""
    count = max(1, -(-length // max(1, longest)))
    return [slice(length * part // count, length * (part + 1) // count) for part in range(count)]


def row_spans(length: int, width: int) -> list[slice]:
    """Slices of rows that each make about one tile, at `width` cells a row."""
    return spans(length, TILE_CELLS // max(1, width))


def map_rows(work: Callable[[slice], Array], length: int, width: int) -> Array:
    """Concatenate `work(span)` over `row_spans`."""
    parts = run_all(work, row_spans(length, width))
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def scratch(rows: int, columns: int) -> Singles:
    """This thread's reusable tile: touching fresh memory costs more than filling it."""
    buffer: Singles | None = getattr(_per_thread, "buffer", None)
    if buffer is None or buffer.size < rows * columns:
        buffer = _per_thread.buffer = np.empty(rows * columns, dtype=np.float32)
    return buffer[: rows * columns].reshape(rows, columns)


def no_progress(done: int, total: int) -> None:
    pass
