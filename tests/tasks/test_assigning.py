"""Each item is assigned to its nearest pick."""

import csv

import numpy as np
import pytest

import smisum
from tests import reference
from tests.conftest import ROOT
from tests.vectors import X


def test_assignments_are_the_nearest_picks_and_weights_add_up():
    result = smisum.select(X, budget=5)
    assigned = smisum.assign(X, selection=result)
    nearest = reference.cosine(X, signed=True)[:, result.indices].argmax(axis=1)
    assert assigned.picks.tolist() == [result.indices[at] for at in nearest]
    assert assigned.weights.tolist() == np.bincount(nearest).tolist()
    assert assigned.similarities.sum() == pytest.approx(result.value)


def test_the_assignments_file_keeps_to_classes_and_names_no_private_item(cli, folder):
    photos = ROOT / "sample_data/fashion.npz"
    flags = ["-k", 18, "--per", "label", "--private", "label=bag", "--assignments", "a.csv"]
    picks = cli("select", photos, *flags).stdout.split()
    rows = list(csv.DictReader((folder / "a.csv").read_text().splitlines()))
    label = {row["id"]: row["label"] for row in rows}
    assert (len(rows), "bag" in label.values()) == (270, False)
    assert all(label[row["pick_id"]] == row["label"] for row in rows)
    assert {row["id"] for row in rows if row["weight"] != "0"} == set(picks)
    assert sum(int(row["weight"]) for row in rows) == 270
    assert "two outputs" in cli("select", photos, *flags, "-o", "a.csv", status=2).stderr
