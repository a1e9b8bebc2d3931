"""Two-round randomized greedy (da Ponte Barbosa, Ene, Nguyen and Ward, 2015), on Dask."""

import os
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from smisum.core.arrays import Indexer, is_streamed
from smisum.core.errors import InputError
from smisum.core.settings import Count
from smisum.core.tiles import Progress, all_cores, spans, thread_count
from smisum.solvers.problem import Optimizer, Problem, Solution
from smisum.solvers.sampled import (
    points_of,
    refined,
    sample_of,
    sample_size,
    solve_on,
)

_SHARDS = 4
_LARGEST_SHARD = 500_000
_CONNECT_SECONDS = 10


class Distributed(Optimizer, frozen=True, tag="distributed"):
    """Run greedy on random shards in parallel, and then once more on all their picks."""

    workers: Count | None = None
    shards: Count | None = None
    address: str | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and self.address is not None:
            raise ValueError("a running cluster has its own workers. Remove workers, or set shards")

    def solve(self, problem: Problem) -> Solution:
        from smisum.solvers.two_rounds import TwoRounds

        points = points_of(problem, self.name)
        size = points.size
        # The default does not depend on the machine, so that the same spec gives the same result.
        count = self.shards or max(self.workers or _SHARDS, -(-size // _LARGEST_SHARD))
        shards: Sequence[Indexer] = spans(size, -(-size // count))
        if not is_streamed(points.matrix):
            order = problem.randomness.sample(np.arange(size), size)
            shards = [np.sort(rows) for rows in np.array_split(order, min(count, size))]
        with self._client(len(shards)) as client:
            rounds = TwoRounds(problem, shards, partial(_on_workers, client, problem.progress))
            finalists = rounds.finalists()
            if rounds.is_whole:
                return replace(rounds.solution(finalists), optimizer=self.name)
        sample = sample_of(problem, 2 * sample_size(problem), problem.objective.row_bounds())
        final = replace(problem, candidates=np.intersect1d(finalists, problem.candidates))
        first = solve_on(final, sample.with_candidates(finalists))
        return replace(refined(problem, first, sample_size(problem)), optimizer=self.name)

    @contextmanager
    def _client(self, shards: int) -> Iterator[Any]:
        try:
            dask: Any = import_module("distributed")
        except ImportError:
            raise InputError(
                "optimizer: distributed needs Dask. Install smisum's `distributed` extra."
            ) from None
        with _environment_restored(), ExitStack() as stack:
            cluster = self.address or stack.enter_context(
                local_cluster(self.workers or min(shards, thread_count()))
            )
            try:
                client = dask.Client(cluster, timeout=_CONNECT_SECONDS, set_as_default=False)
            except OSError, ValueError:
                raise InputError(
                    f"optimizer.address: no Dask scheduler answers at {self.address}. Start one, "
                    "or remove the key to use this machine."
                ) from None
            yield stack.enter_context(client)


@contextmanager
def _environment_restored() -> Iterator[None]:
    """Whenever Dask starts a worker, it sets OMP_NUM_THREADS=1 and more in the caller's process."""
    before = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


@_environment_restored()
def local_cluster(workers: int) -> Any:
    """Start worker processes that listen on loopback only. Dask's default is every interface."""
    return import_module("distributed").LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=None,
        # Ctrl-C reaches the workers too, and should end them without a traceback.
        preload=["import signal; signal.signal(signal.SIGINT, signal.SIG_DFL)"],
        silence_logs="CRITICAL",
    )


def _on_workers(
    client: Any, progress: Progress, work: Callable[[Any], Any], tasks: Sequence[Callable[[], Any]]
) -> Iterator[Any]:
    """The outcomes of the work on what each task makes, in order. Few are in memory at a time."""
    running, most = deque[Any](), sum(client.nthreads().values()) + 1
    for done in range(len(tasks)):
        for task in tasks[done + len(running) : done + most]:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                running.append(client.submit(_on_all_cores, work, task(), pure=False))
        outcome = running.popleft().result()
        progress(done + 1, len(tasks))
        yield outcome


def _on_all_cores(work: Callable[[Any], Any], argument: Any) -> Any:
    with all_cores():
        return work(argument)
