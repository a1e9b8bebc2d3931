"""Files that a release wrote open whole and replay to the same picks."""

import json
import shutil

import pytest

import smisum
from tests.conftest import ROOT

# Each folder in `released/` was written by that release, in a folder called /fixtures. Never
# regenerate one. Its rows and images are from Fashion-MNIST (see sample_data/README.md).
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
    if name == "sampled" and again.indices != stored[name]["indices"]:  # It is approximate.
        assert "differ from the stored" in again.notes[-1]
        return
    assert (again.indices, again.blocks) == (stored[name]["indices"], stored[name]["blocks"])
    assert again.value == pytest.approx(stored[name]["value"])


@pytest.mark.parametrize("name", SELECTIONS)
def test_a_result_scores_as_it_did(stored, name):
    scored = smisum.evaluate(selection=f"{name}.json", **GIVEN_AGAIN.get(name, {}))
    assert scored.value == pytest.approx(stored[name]["value"])


def test_the_migration_fills_in_the_old_defaults(stored):
    again = smisum.select(spec="cgmax.json", private="bags.csv")
    assert again.format == 2
    assert again.spec["private"] == {"count": 4, "lookalikes": "allow", "strength": 1.5}
    assert again.spec["quality"] == "none"
    assert smisum.select(spec="round-3.json").spec["given"]["chain"] is False
    bare = smisum.select(spec=stored["cgmax"]["spec"], private="bags.csv")
    assert bare == again


def test_an_old_result_brings_its_given_set_along(stored):
    fourth = smisum.select("items.csv", budget=80, given={"selection": "round-3.json"})
    earlier = {row for name in ("generic", "round-2", "round-3") for row in stored[name]["indices"]}
    assert set(fourth.indices) == set(range(80)) - earlier


def test_a_replay_with_other_picks_says_so(stored, folder):
    assert "differ" not in smisum.select(spec="generic.json").notes[-1]
    (folder / "generic.json").write_text(json.dumps(stored["generic"] | {"indices": [1]}, indent=2))
    assert "differ from the stored" in smisum.select(spec="generic.json").notes[-1]


def test_a_result_of_a_later_format_is_refused(stored):
    with pytest.raises(smisum.InputError, match="Upgrade smisum"):
        smisum.select(spec=stored["generic"] | {"format": 3})


def test_draws_pairs_and_scores_replay(stored):
    drawn = smisum.sample(spec="sample.json", **GIVEN_AGAIN["sample"])
    assert drawn.samples == stored["sample"]["samples"]
    assert [*map(list, smisum.match(spec="match.json").pairs)] == stored["match"]["pairs"]
    scored = smisum.evaluate(spec="evaluate.json", selection="smimax.json")
    assert scored.value == pytest.approx(stored["evaluate"]["value"])


def test_a_feature_file_stands_in_for_its_folder(stored):
    keys = {"budget": 3, "private": "images/001.png"}
    assert smisum.select("images.npz", **keys).ids == smisum.select("images", **keys).ids
