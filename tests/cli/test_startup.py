"""A small run loads little."""

import subprocess
import sys

import pandas as pd
import pytest

from tests.conftest import ROOT

PHOTOS = ROOT / "sample_data/fashion.npz"


# -X importtime would miss the modules that `import_module` loads.
SCRIPT = """
import sys
from smisum.cli.app import main
try:
    main()
finally:
    print(*sys.modules, file=sys.stderr)
"""


@pytest.fixture(scope="module")
def modules():
    """Those that a plain `smisum select` has loaded when it ends."""
    command = [sys.executable, "-c", SCRIPT, "select", PHOTOS, "-k", "5"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert len(done.stdout.split()) == 5
    return set(done.stderr.split())


def test_a_small_run_imports_no_heavy_library(modules):
    assert "numpy" in modules
    assert not modules & {"pandas", "scipy", "rich", "yaml", "numpy.random"}


@pytest.mark.parametrize("name", ["orders.csv", "orders.parquet"])
def test_a_run_on_a_table_does_not_wait_for_pandas(folder, name):
    table = pd.read_csv(ROOT / "sample_data/orders.csv", parse_dates=["placed"])
    table.to_csv("orders.csv", index=False), table.to_parquet("orders.parquet")
    command = [sys.executable, "-c", SCRIPT, "select", name, "-k", "5"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert ("pyarrow" in loaded, "pandas" in loaded) == (True, False)


def test_a_small_run_loads_at_most_100_of_smisums_modules(modules):
    assert 0 < sum(name.partition(".")[0] == "smisum" for name in modules) <= 100
