"""Fixtures for every test: a folder and cache of its own, the real command, and a cluster."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from smisum.solvers.distributed import local_cluster

pytest.register_assert_rewrite(
    "tests.conformance.checks", "tests.conformance.hooks", "tests.optima", "tests.vectors"
)
settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")

ROOT = Path(__file__).parent.parent


@pytest.fixture(autouse=True)
def empty_cache(tmp_path_factory, monkeypatch, request):
    """Tests never touch the user's own cache."""
    place = tmp_path_factory.getbasetemp() / "caches" / str(abs(hash(request.node.nodeid)))
    monkeypatch.setenv("SMISUM_CACHE", str(place))


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def points(random):
    return random.normal(size=(40, 16))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty current folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cli(folder):
    """Runs the real command in a process of its own."""

    def run(*arguments, stdin=b"", status=0):
        done = subprocess.run(
            [sys.executable, "-W", "error", "-m", "smisum", *map(str, arguments)],
            input=stdin,
            capture_output=True,
            env=os.environ | {"PYTHONUTF8": "1"},
        )
        done.stdout, done.stderr = done.stdout.decode(errors="replace"), done.stderr.decode()
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture(scope="module")
def cluster():
    """Real worker processes, which listen on loopback only."""
    with local_cluster(2) as running:
        yield running


@pytest.fixture
def on_cluster(cluster):
    return {"name": "distributed", "address": cluster.scheduler_address}
