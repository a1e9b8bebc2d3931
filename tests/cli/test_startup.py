"""A small run loads little."""

import subprocess
import sys

from tests.conftest import ROOT

PHOTOS = ROOT / "sample_data/fashion.npz"


def test_a_small_run_imports_no_heavy_library(folder):
    command = [sys.executable, "-X", "importtime", "-m", "smisum", "select", PHOTOS, "-k", "3"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in report.splitlines()}
    assert "numpy" in imported
    assert not imported & {"pandas", "scipy", "rich", "yaml", "numpy.random"}
