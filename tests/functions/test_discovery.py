"""A file that is dropped into `smisum/functions/` is found, offered and checked."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.conftest import ROOT

PEAK_COVER, LOG_COVER = re.findall(
    r"```py\n(.*?)```", (ROOT / "docs/architecture.md").read_text("utf-8"), re.S
)


@pytest.fixture
def functions(folder):
    """The functions' folder in a copy of smisum, which a command run from here imports."""
    shutil.copytree(ROOT / "smisum", folder / "smisum")
    (folder / "smisum/functions/peak_cover.py").write_text(PEAK_COVER, "utf-8")
    (folder / "smisum/functions/log_cover.py").write_text(LOG_COVER, "utf-8")
    return folder / "smisum/functions"


def test_the_architecture_pages_new_function_gets_every_mode(cli, folder, functions):
    (folder / "t.csv").write_text("x,y\n3,0\n2,1\n0,2\n")
    flags = "select", "t.csv", "--function", "peak_cover"
    assert cli(*flags, "-k", 2).stdout.split() == ["0", "2"]
    assert cli(*flags, "-k", 1, "--private", "index=0").stdout.split() == ["2"]
    assert "peak_cover" in cli("list").stdout


@pytest.mark.slow
def test_the_conformance_tests_pass_them_and_fail_an_untrue_trait_with_no_edit(folder, functions):
    # The square of its value is not submodular. It also has a parameter with no default.
    squared = PEAK_COVER.replace("peak_cover", "peak_square").replace("PeakCover", "PeakSquare")
    squared = squared.replace("    def build", "    unused: float\n\n    def build")
    (functions / "peak_square.py").write_text(squared.replace(".sum())", ".sum()) ** 2"), "utf-8")
    shutil.copytree(ROOT / "tests", folder / "tests", ignore=shutil.ignore_patterns("released"))
    shutil.copy(ROOT / "pyproject.toml", folder)
    flags = (
        "tests/conformance/test_every_function.py",
        "-k",
        "(peak_ or log_cover) and chances-rbf",
        "-rA",
        "--tb=no",
    )
    done = subprocess.run([sys.executable, "-m", "pytest", *flags], capture_output=True, text=True)
    outcomes = set(
        re.findall(r"^(PASSED|FAILED|ERROR) .*\[(peak_\w+|log_cover)", done.stdout, re.M)
    )
    assert outcomes - {("PASSED", "peak_square")} == {
        ("PASSED", "peak_cover"),
        ("PASSED", "log_cover"),
        ("FAILED", "peak_square"),
    }, done.stdout
