"""Files that a release wrote open whole and replay to the same picks.

Each folder in `released/` was written by that release, in a folder called /fixtures. Never
regenerate one. Its rows and images are from Fashion-MNIST (see sample_data/README.md).
"""

import json
import shutil

import pytest

import smisum
from tests.conftest import ROOT

RELEASED = ROOT / "tests/released/0.1.0"
# A result does not record these sets.
GIVEN_AGAIN = {
    "cgmax": {"private": "bags.csv"},
    "cgmax-log-det": {"private": {"indices": [1, 2]}},
    "csmimax": {"private": {"where": {"label": "ankle-boot"}}},
    "images": {"private": {"ids": ["001.png"]}},
    "nsmimax": {"private": "bags.csv"},
    "query-side": {"private": "bags.csv"},
    "sample": {"private": {"indices": [4]}},
    "withheld-query": {"private": {"indices": [1]}, "query": {"indices": [0, 1, 2]}},
}
OTHER_COMMANDS = {"sample", "match", "evaluate"}
SELECTIONS = sorted({path.stem for path in RELEASED.glob("*.json")} - OTHER_COMMANDS)


@pytest.fixture
def stored(folder):
    """The release's files in the current folder; returns the results by name."""
    shutil.copytree(RELEASED, folder, dirs_exist_ok=True)
    for path in folder.glob("*.json"):
        path.write_text(path.read_text().replace("/fixtures/", f"{folder.as_posix()}/"))
    return {path.stem: json.loads(path.read_text()) for path in folder.glob("*.json")}


@pytest.mark.parametrize("name", SELECTIONS)
def test_a_result_replays_to_the_same_picks(stored, name):
    again = smisum.select(spec=f"{name}.json", **GIVEN_AGAIN.get(name, {}))
    assert (again.indices, again.blocks) == (stored[name]["indices"], stored[name]["blocks"])
    assert again.value == pytest.approx(stored[name]["value"])


@pytest.mark.parametrize("name", SELECTIONS)
def test_a_result_scores_as_it_did(stored, name):
    scored = smisum.evaluate(selection=f"{name}.json", **GIVEN_AGAIN.get(name, {}))
    assert scored.value == pytest.approx(stored[name]["value"])


def test_draws_pairs_and_scores_replay(stored):
    drawn = smisum.sample(spec="sample.json", **GIVEN_AGAIN["sample"])
    assert drawn.samples == stored["sample"]["samples"]
    assert [*map(list, smisum.match(spec="match.json").pairs)] == stored["match"]["pairs"]
    scored = smisum.evaluate(spec="evaluate.json", selection="smimax.json")
    assert scored.value == pytest.approx(stored["evaluate"]["value"])


def test_a_feature_file_stands_in_for_its_folder(stored):
    keys = {"budget": 3, "private": "images/001.png"}
    assert smisum.select("images.npz", **keys).ids == smisum.select("images", **keys).ids
