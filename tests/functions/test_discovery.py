"""A file that is dropped into `smisum/functions/` is found, offered and checked."""

import re
import shutil

from tests.conftest import ROOT

PAGE = (ROOT / "docs/architecture.md").read_text("utf-8")


def test_the_pages_new_function_gets_every_mode(cli, folder):

    shutil.copytree(ROOT / "smisum", folder / "smisum")
    (folder / "smisum/functions/peak_cover.py").write_text(
        re.search(r"```py\n(.*?)```", PAGE, re.S)[1]
    )
    (folder / "t.csv").write_text("x,y\n3,0\n2,1\n0,2\n")
    flags = "select", "t.csv", "--function", "peak_cover"
    assert cli(*flags, "-k", 2).stdout.split() == ["0", "2"]
    assert cli(*flags, "-k", 1, "--private", "index=0").stdout.split() == ["2"]
    assert "peak_cover" in cli("list").stdout
