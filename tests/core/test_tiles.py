"""Tiles on several threads pass errors on, and leave shared state alone."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import smisum
from smisum.core.tiles import all_cores, run_all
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
