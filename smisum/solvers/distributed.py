"""Two-round randomized greedy (da Ponte Barbosa, Ene, Nguyen and Ward, 2015), on Dask."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from smisum.core.arrays import Indices, Randomness
from smisum.core.errors import InputError
from smisum.core.points import Subset
from smisum.core.settings import Count
from smisum.core.tiles import all_cores, no_progress, thread_count
from smisum.solvers.auto import Auto
from smisum.solvers.problem import Optimizer, Problem, Solution
from smisum.solvers.sampled import (
    essential_items,
    likely_picks,
    points_of,
    refined,
    restricted,
    sample_of,
    sample_size,
    solve_on,
)
from smisum.solvers.tie_breaks import ByIndex

_SHARDS = 4
_LARGEST_SHARD = 60_000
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
        size, essential = points_of(problem, self.name).size, essential_items(problem)
        # The default does not depend on the machine, so that the same spec gives the same result.
        count = self.shards or max(self.workers or _SHARDS, -(-size // _LARGEST_SHARD))
        order = problem.randomness.sample(np.arange(size), size)
        shards = [
            Subset(np.sort(rows), np.full(len(rows), size / len(rows))).with_candidates(essential)
            for rows in np.array_split(order, min(count, size))
        ]
        with self._client(len(shards)) as client:
            finalists = _first_round(client, problem, shards)

        sampled_rows = sample_of(problem, 2 * sample_size(problem), problem.objective.row_bounds())
        finalists = np.concatenate([finalists, essential, likely_picks(problem)])
        final = replace(problem, candidates=np.intersect1d(finalists, problem.candidates))
        first = solve_on(final, sampled_rows.with_candidates(finalists))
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
            except (OSError, ValueError):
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


def _first_round(client: Any, problem: Problem, shards: list[Subset]) -> Indices:
    futures = {}
    for number, shard in enumerate(shards):
        part = replace(
            restricted(problem, shard),
            tie_break=ByIndex(len(shard.rows)),
            randomness=Randomness(number),
            progress=no_progress,
        )
        # A shard that is mapped from a file travels as the file's name and its row numbers.
        futures[client.submit(_solve_shard, part, pure=False)] = shard
    picks = []
    finished = import_module("distributed").as_completed(futures, loop=client.loop)
    for done, future in enumerate(finished):
        picks.append(futures[future].rows[future.result()])
        problem.progress(done + 1, len(shards))
    return np.concatenate(picks)


def _solve_shard(problem: Problem) -> Indices:
    with all_cores():
        return Auto().solve(problem).picks
