"""The distributed optimizer, on real worker processes that listen on loopback only."""

import json
import os
import pickle
import signal
import socket
from pathlib import Path

import distributed
import numpy as np
import pandas as pd
import psutil
import pytest

import smisum
from smisum.core.points import Points
from smisum.data.columns import Roles
from smisum.data.reading import read_collection
from smisum.data.source import Source
from tests import reference
from tests.clusters import POINTS, STEERING

# Dask leaves sockets to the garbage collector, and warns about its own deprecations.
pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize(
    "keys",
    [
        {},
        STEERING | {"scale": "standard", "diversity": 0.1},
        {"function": "log_det", "include": {"indices": [9]}},
        {"function": "set_cover", "groups": {"column": "kind", "min": 3}},
    ],
    ids=lambda keys: "+".join(keys),
)
def test_it_is_close_to_the_exact_search_and_values_the_whole_collection(on_cluster, folder, keys):
    np.save("points.npy", POINTS[:3000])
    keys = keys | {"budget": 30, "metadata": {"kind": np.arange(3000) < 3}}
    result = smisum.select("points.npy", optimizer=on_cluster, **keys)
    assert result.value == pytest.approx(
        smisum.evaluate("points.npy", selection=result, **keys).value
    )
    assert result.value > 0.98 * smisum.select("points.npy", **keys).value
    assert smisum.select(POINTS[:3000], optimizer=on_cluster, **keys).indices == result.indices


def test_a_precomputed_similarity_can_be_distributed(on_cluster, folder):
    np.save("kernel.npy", reference.cosine(POINTS[:400]))
    keys = {"budget": 10, "similarity": "precomputed", "private": {"indices": [3]}}
    result = smisum.select("kernel.npy", optimizer=on_cluster, **keys)
    assert result.value > 0.97 * smisum.select("kernel.npy", **keys).value


def test_a_lost_worker_changes_nothing(cluster, on_cluster):
    keys = {"budget": 200, "optimizer": on_cluster | {"shards": 8}}
    expected, killed = smisum.select(POINTS, **keys), []

    def kill_a_worker_after_the_first_shard(done, total):
        if not killed:
            killed.append(next(iter(cluster.workers.values())).pid)
            os.kill(killed[0], signal.SIGKILL)

    assert smisum.select(POINTS, progress=kill_a_worker_after_the_first_shard, **keys) == expected
    assert not psutil.pid_exists(killed[0]) or psutil.Process(killed[0]).status() == "zombie"


def test_a_local_cluster_listens_on_loopback_only(cluster):
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = [each for process in family for each in process.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_the_command_starts_its_own_workers(cli):
    np.save("points.npy", POINTS)
    done = cli("select", "points.npy", "-k", 5, "--optimizer", "distributed", "--format", "json")
    assert (json.loads(done.stdout)["optimizer"], done.stderr) == ("distributed", "")


def test_a_local_cluster_leaves_the_callers_environment_as_it_was(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    before = dict(os.environ)
    smisum.select(POINTS[:50], budget=2, optimizer={"name": "distributed", "workers": 1})
    assert dict(os.environ) == before


def test_a_scheduler_that_does_not_answer_is_an_input_error(monkeypatch):
    client = distributed.Client  # Made less patient, to spare ten seconds.
    monkeypatch.setattr(
        distributed, "Client", lambda at, **keys: client(at, **keys | {"timeout": 0.3})
    )
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        optimizer = {"name": "distributed", "address": f"127.0.0.1:{unanswered.getsockname()[1]}"}
        with pytest.raises(smisum.InputError, match="no Dask scheduler answers"):
            smisum.select(POINTS, budget=2, optimizer=optimizer)


@pytest.fixture(params=["npy", "parquet"])
def shards(folder, request):
    (folder / "parts").mkdir()
    for number, rows in enumerate(np.split(POINTS[:3000], 6)):
        path = f"parts/{number}.{request.param}"
        np.save(path, rows) if request.param == "npy" else pd.DataFrame({"v": [*rows]}).to_parquet(
            path
        )
    return "parts"


@pytest.mark.parametrize(
    "keys",
    [
        {"budget": 20},
        {"budget": 400, "given": [1, 2], "include": [2999]},
        {"budget": 300, "diversity": "30%", "scale": "standard"} | STEERING,
        {"cost": {"column": "price", "limit": 700}, "groups": {"column": "kind", "min": 3}},
    ],
    ids=lambda keys: "+".join(keys),
)
def test_shards_in_files_are_searched_nearly_as_well_as_one_array(on_cluster, shards, keys):
    keys = keys | {"metadata": {"kind": np.arange(3000) < 3, "price": np.arange(3000) % 3 + 1}}
    result = smisum.select(shards, optimizer=on_cluster, **keys)
    whole, chance = (smisum.select(POINTS[:3000], optimizer=x, **keys) for x in ("auto", "random"))
    assert result.value == pytest.approx(
        smisum.evaluate(POINTS[:3000], selection=result.indices, **keys).value
    )
    assert result.value - chance.value > 0.9 * (whole.value - chance.value)
    assert result.stop_reason == whole.stop_reason


def test_a_worker_is_sent_the_names_of_its_files_and_not_their_rows(shards):
    features = read_collection(Source("features", Path(shards)), Roles(is_streamed=True)).features
    part = Points(features).renumbered(np.arange(400, 1200), 800)
    assert len(sent := pickle.dumps(part)) < POINTS[:800].nbytes / 4
    Path(min(Path(shards).glob("5.*"))).unlink()
    assert (pickle.loads(sent)[np.arange(800)] == POINTS[400:1200]).all()
