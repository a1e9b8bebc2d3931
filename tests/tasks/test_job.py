"""A job is resolved from loaded inputs alone, and nothing changes it afterwards."""

import copy
import shutil
from dataclasses import FrozenInstanceError, fields
from pathlib import Path

import numpy as np
import pytest

import smisum
from smisum.spec.load import load_spec
from smisum.tasks.inputs import load_collection, load_inputs
from smisum.tasks.job import open_job, resolve
from smisum.tasks.selecting import run_selection
from tests.observing import opened_paths
from tests.photos import save_scenes, scene

# A term with its own features has none for outside items, so those sets are then named by id.
SETS = {
    "by id": {
        "private": {"ids": ["scene-00.png"]},
        "query": {"ids": ["scene-02.png"]},
        "diversity": {"weight": "30%", "function": "log_det", "features": "data/own.npy"},
    },
    "from files": {
        "private": "data/secret.png",
        "query": {"features": "data/wanted.png", "pick": False},
        "diversity": "30%",
    },
}
# Other features lack the pictures in which copies are sought, so those must be loaded as well.
SETS["other features"] = SETS["by id"] | {"features": "data/other.npz", "images": "data/album"}


@pytest.fixture(params=SETS)
def loaded(request, folder, random, monkeypatch):
    """A spec and its inputs. Its files are gone, and the cache too."""
    monkeypatch.setenv("SMISUM_CACHE", str(folder / "data/cache"))
    album = save_scenes(folder / "data/album", range(9))
    scene(0).resize((160, 120)).save(album / "z-copy.jpg")
    scene(0).save("data/secret.png"), scene(2).save("data/wanted.png")
    np.save("data/own.npy", random.normal(size=(10, 3)))
    Path("data/people.json").write_text("[[1, 2], [3, 4]]")
    names = sorted(path.name for path in album.iterdir())
    np.savez("data/other.npz", features=random.random((10, 16)), ids=names)
    first = smisum.select(album, budget=1, include={"indices": [5]})
    Path("data/first.json").write_text(first.to_json())
    keys = {"features": album, "budget": 3, "references": "data/people.json"}
    spec = load_spec(keys | {"given": {"selection": "data/first.json"}} | SETS[request.param])
    inputs = load_inputs(spec, load_collection(spec))
    shutil.rmtree("data")
    return spec, inputs


def barred_rows(job):
    return {reason: rows.tolist() for reason, rows in job.unpickable.items()}


def test_resolving_reads_no_file_and_gives_the_same_job_again(loaded, folder):
    with opened_paths() as opened:
        first, second = resolve(*loaded), resolve(*loaded)
    assert not [path for path in opened if path.resolve().is_relative_to(folder)]
    assert first.recorded_spec() == second.recorded_spec()
    assert barred_rows(first) == barred_rows(second)
    assert np.flatnonzero(first.privacy.is_private).tolist() == [0, 9]
    assert not {0, 5, 9} & {*first.pickable}


def test_running_a_task_leaves_its_job_as_it_was(loaded):
    job = resolve(*loaded)

    def seen():
        return copy.deepcopy((repr(job.spec), job.notes, job.recorded_spec(), barred_rows(job)))

    before, result = seen(), run_selection(job)
    assert (len(result.indices), result.metrics.vrouge > 0) == (3, True)
    assert isinstance(result.spec["diversity"]["weight"], float)  # The task settled it.
    assert seen() == before
    assert run_selection(job) == result


@pytest.mark.parametrize("similarity", ["cosine", "dot", "rbf", "knn", "precomputed"])
def test_jobs_specs_and_kernels_refuse_assignment(similarity):
    with open_job(load_spec({"features": np.eye(4), "similarity": similarity})) as job:
        for frozen in job, job.inputs, job.view, job.privacy, job.view.similarity.kernel:
            for field in fields(frozen):
                with pytest.raises(FrozenInstanceError):
                    setattr(frozen, field.name, None)
        with pytest.raises(AttributeError, match="immutable"):
            job.spec.budget = 1


def test_showing_picks_needs_no_file_that_only_scoring_reads(folder, random):
    np.save("x.npy", random.random((9, 3))), np.save("own.npy", random.random((9, 2)))
    Path("people.json").write_text("[[1, 2]]")
    keys = {"diversity": {"weight": 1, "features": "own.npy"}, "references": "people.json"}
    result = smisum.select("x.npy", budget=2, **keys)
    Path("own.npy").unlink(), Path("people.json").unlink()
    assert smisum.assign(selection=result).weights.sum() == 9
    assert "2 of 9 items" in smisum.report(result)
    assert smisum.set_function("x.npy", references="people.json")(range(9)) == pytest.approx(9)


def test_a_set_function_outlives_its_table(folder):
    Path("t.csv").write_text("x,y\n0,1\n5,2\n")
    function = smisum.set_function("t.csv")
    Path("t.csv").unlink()
    assert function([0, 1]) == pytest.approx(2)


def test_terms_on_one_file_keep_their_own_columns(folder):
    Path("own.csv").write_text("p,q\n0,1\n5,2\n3,9\n")
    part = {"function": "facility_location", "features": "own.csv"}
    inner = {"function": {"name": "mixture", "parts": [part]}, "columns": {"features": ["p"]}}
    function = {"name": "mixture", "parts": [part, part | inner]}
    first, second = smisum.select(np.eye(3), budget=1, function=function).spec["function"]["parts"]
    assert first["columns"]["features"] == ["p", "q"]
    assert second["function"]["parts"][0]["columns"]["features"] == ["p"]
