"""`list`, `schema`, completion and help."""

import json
import os
import shlex
import subprocess
import sys
from typing import get_args

import jsonschema
import pytest
import typer
import yaml
from rich.markup import render

import smisum
from smisum.cli.app import make_app
from smisum.spec.keys import Mode
from smisum.spec.schema import AnyOptimizer
from smisum.spec.terms import AnyFunction
from tests.conftest import ROOT


def test_list_explains_everything(cli):
    lines = {line.split()[0]: line for line in cli("list").stdout.splitlines() if line}
    kinds = *get_args(AnyFunction), *get_args(AnyOptimizer)
    for name in *(kind.__struct_config__.tag for kind in kinds), *get_args(Mode):
        assert len(lines[name].split()) > 5
    assert "lambda=2.0" in lines["graph_cut"]
    assert "graph_cut" not in cli("list", "modes").stdout


def test_the_schema_takes_every_example_and_result_and_no_mistake(cli):
    schema = json.loads(cli("schema").stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    for path in (ROOT / "configs").glob("*.yaml"):
        validator.validate(yaml.safe_load(path.read_text("utf-8")))
    validator.validate(smisum.select(spec=ROOT / "configs/mixture.yaml").spec)
    short = "{query: q.npy, diversity: 1e-4, private: {where: {label: no}}, partition: 3}"
    validator.validate(yaml.safe_load(short))
    validator.validate({"mode": "SMIMax", "function": "Log_Det", "seed": None})
    for mistake in "budjet: 3", "function: flat", "function: {name: log_det, ridge: -1}", "seed: x":
        assert not validator.is_valid(yaml.safe_load(mistake)), mistake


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
