"""Tiles on several threads pass errors on, and leave shared state alone."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import smisum
from smisum.core.tiles import all_cores, run_all, thread_count
from tests.clusters import of_kind


def test_overlapping_runs_agree_and_leave_the_input_and_blas_as_they_were():
    points = of_kind("clustered").astype(np.float64)
    points.flags.writeable = False
    expected = smisum.select(points, budget=9, query=points[:2] + 1)
    threads = [library["num_threads"] for library in threadpool_info()]
    with ThreadPoolExecutor(4) as pool:
        runs = pool.map(lambda _: smisum.select(points, budget=9, query=points[:2] + 1), range(8))
        assert list(runs) == [expected] * 8
    assert [library["num_threads"] for library in threadpool_info()] == threads


def test_an_error_in_a_tile_reaches_the_caller():
    with all_cores(), pytest.raises(ZeroDivisionError):
        run_all(lambda task: 1 / (task - 50), range(100))


@pytest.mark.parametrize(
    ("limits", "threads"),
    [
        ({}, 64),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "10000 100000\n"}, 1),
        ({"cpu.max": "12800000 100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "200000\n", "cpu/cpu.cfs_period_us": "50000\n"}, 4),
    ],
)
def test_a_container_gets_as_many_threads_as_its_quota_has_cores(limits, threads, monkeypatch):
    def read_limit(path):
        if (name := path.relative_to("/sys/fs/cgroup").as_posix()) not in limits:
            raise FileNotFoundError(path)
        return limits[name]

    with monkeypatch.context() as system:
        system.setattr(os, "sched_getaffinity", lambda process: range(64), raising=False)
        system.setattr(Path, "read_text", read_limit)
        system.delenv("OMP_NUM_THREADS", raising=False)
        by_default = thread_count()
        system.setenv("OMP_NUM_THREADS", "7")
        asked_for = thread_count()
    assert (by_default, asked_for) == (threads, 7)
