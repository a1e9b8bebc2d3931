"""`list`, completion and help cover every choice and command."""

import os
import shlex
import subprocess
import sys
from typing import get_args

import pytest
import typer
from rich.markup import render

from smisum.cli.app import make_app
from smisum.solvers.local_search import Constructive, LocalSearch
from smisum.spec.keys import Mode
from smisum.spec.terms import AnyFunction


def test_list_explains_everything(cli):
    lines = {line.split()[0]: line for line in cli("list").stdout.splitlines() if line}
    kinds = *get_args(AnyFunction), *get_args(Constructive), LocalSearch
    for name in *(kind.__struct_config__.tag for kind in kinds), *get_args(Mode.__value__):
        assert len(lines[name].split()) > 5
    assert "lambda=2.0" in lines["graph_cut"]
    assert "graph_cut" not in cli("list", "modes").stdout


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("sa", "sample"), ("select --opti", "--optimizer"), ("select --function log", "log_det")],
)
def test_the_shell_completes(typed, offered):
    asked = {"COMP_WORDS": f"smisum {typed}", "COMP_CWORD": str(len(typed.split()))}
    environment = os.environ | asked | {"_SMISUM_COMPLETE": "complete_bash"}
    done = subprocess.run([sys.executable, "-m", "smisum"], env=environment, capture_output=True)
    assert done.stdout.decode().split() == [offered]


def test_each_commands_help_has_examples_that_parse():
    for name, command in typer.main.get_command(make_app()).commands.items():
        examples = [
            line for line in command.epilog.splitlines() if line.startswith(f"smisum {name}")
        ]
        assert examples
        assert [render(example).plain for example in examples] == examples
        for example in examples:
            command.make_context(name, shlex.split(example.partition(" > ")[0])[2:])
