"""The other commands read and write what their Python twins do."""

import json

import numpy as np
import pytest

import smisum
from tests.conftest import ROOT

PHOTOS = ROOT / "sample_data/fashion.npz"


def test_measure_maps_each_expression_to_its_number(cli):
    sets = "--set", "sets.A.indices=[0, 1]", "--set", "sets.B.where.label=bag"
    numbers = json.loads(
        cli("measure", PHOTOS, *sets, "f(A)", "I(A; B)", "--format", "json").stdout
    )
    named = {"A": {"indices": [0, 1]}, "B": {"where": {"label": "bag"}}}
    assert numbers == smisum.measure(PHOTOS, "f(A)", "I(A; B)", sets=named)
    assert "no set 'C'" in cli("measure", PHOTOS, *sets, "f(C)", status=2).stderr


def test_evaluate_reads_what_select_pipes(cli):
    picks = cli("select", PHOTOS, "-k", 4).stdout.encode()
    scores = cli("evaluate", PHOTOS, "--selection", "-", "--format", "json", stdin=picks).stdout
    value = smisum.select(PHOTOS, budget=4).value
    assert json.loads(scores)["value"] == pytest.approx(value)
    picks = cli("select", PHOTOS, "-k", 4, "--format", "csv").stdout.encode()
    assert f"{value:.4f}" in cli("evaluate", PHOTOS, "--selection", "-", stdin=picks).stdout


def test_match_replays_its_own_result(cli, folder):
    data = ROOT / "sample_data"
    cli("match", data / "fashion.npz", data / "bags.npy", "-k", 3, "-o", "pairs.json")
    matching = json.loads((folder / "pairs.json").read_text())
    lines = [f"{first:03}.png\t{second}" for first, second in matching["pairs"]]
    assert cli("match", "-c", "pairs.json").stdout.splitlines() == lines
    assert set(np.load(data / "fashion.npz")["label"][np.array(matching["pairs"])[:, 0]]) == {"bag"}


def test_sample_replays_its_own_result(cli, folder):
    photos = ROOT / "sample_data/fashion.npz"
    cli("sample", photos, "-k", 4, "--samples", 3, "--seed", 5, "-o", "draws.json")
    drawn = json.loads((folder / "draws.json").read_text())
    assert json.loads(cli("sample", "-c", "draws.json", "--format", "json").stdout) == drawn
    lines = [f"{name}\t{at}" for at, names in enumerate(drawn["ids"]) for name in names]
    assert cli("sample", "-c", "draws.json").stdout.splitlines() == lines
    assert "3 draws from a 4-DPP" in cli("sample", "-c", "draws.json", "--format", "table").stdout
    assert "run `smisum sample`" in cli("select", "-c", "draws.json", status=2).stderr
