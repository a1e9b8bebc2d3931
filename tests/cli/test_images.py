"""Picked images can be piped to other programs, or copied."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import smisum
from tests.photos import save_scenes, scene


@pytest.mark.skipif(os.name != "posix", reason="needs xargs, and bytes in file names")
def test_piped_ids_are_paths_that_other_programs_and_smisum_can_use(cli, folder):
    save_scenes(folder / "-trip/day 1", [0, 1])
    scene(2).save(os.fsdecode(b"-trip/caf\xe9's\n.png"))
    shell = f"{sys.executable} -m smisum select ./-trip -k 3 -0 | xargs -0 wc -c | tail -1"
    total = sum(path.stat().st_size for path in folder.rglob("*.png"))
    assert int(subprocess.check_output(shell, shell=True).split()[0]) == total
    save_scenes(folder / os.fsdecode(b"\xe9"), [0]), smisum.embed("-trip", "trip.npz")
    assert "\\\\xe9" in cli("select", os.fsdecode(b"\xe9"), "-k", 1, "--format", "json").stdout
    cli("select", "trip.npz", "-k", 3, "-0", "--copy-to", "out")
    assert len([*folder.glob("out/**/*.png")]) == 3
    picks = cli("select", folder / "-trip/day 1", "-k", 2).stdout
    assert sorted(picks.splitlines()) == [f"./-trip/day 1/scene-0{n}.png" for n in (0, 1)]
    scored = cli(
        "evaluate", "./-trip", "--selection", "-", "--format", "json", stdin=picks.encode()
    )
    assert json.loads(scored.stdout)["size"] == 2


def test_copies_keep_their_subfolders_and_overwrite_nothing(cli, folder):
    save_scenes(folder / "photos/a", [0]), save_scenes(folder / "photos/b", [0])
    (folder / "out/a").mkdir(parents=True)
    (folder / "out/a/scene-00.png").write_text("mine")
    cli("embed", "photos", "-o", "photos.npz")
    for source in "photos", "photos.npz":
        assert "Numbered" in cli("select", source, "-k", 2, "--copy-to", "out").stderr
    copies = sorted(f"{path.parent.name}/{path.name}" for path in folder.glob("out/*/*"))
    assert copies == ["a/scene-00-2.png", "a/scene-00.png", "b/scene-00.png"]
    assert (folder / "out/a/scene-00.png").read_text() == "mine"
    save_scenes(folder / "photos/b", [1])
    cli("select", "photos", "--partition", 2, "--copy-to", "out")
    assert (
        "another partition"
        in cli("select", "photos", "--partition", 2, "--copy-to", "out", status=2).stderr
    )
    with pytest.raises(smisum.InputError, match="not a path inside"):
        smisum.select(np.eye(2), metadata={"id": ["../x.png", "y"]}, images="photos", budget=1)
