"""The docs and example specs run as written, and leave nothing out."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import typer
from msgspec import inspect

import smisum
from smisum.cli.app import make_app
from smisum.spec.load import load_spec, to_plain
from smisum.spec.schema import COMPARISON_KEYS, Spec
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text("utf-8") for page in PAGES)
# Blocks marked `sh` install things or run benchmarks. Those marked `bash` are run here.
EXAMPLES = {
    f"{page.stem}-{number}": block
    for page in PAGES
    for number, block in enumerate(
        re.findall(r"```(bash|python)\n(.*?)```", page.read_text("utf-8"), re.S)
    )
}


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="the examples are for a POSIX shell")
@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_runs(name, folder):
    language, code = EXAMPLES[name]
    for data in "sample_data", "configs":
        shutil.copytree(ROOT / data, folder / data)
    command = ["bash", "-eo", "pipefail", "-c"] if language == "bash" else [sys.executable, "-c"]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run([*command, code], capture_output=True, env=os.environ | {"PATH": path})
    assert done.returncode == 0, done.stderr.decode()


def test_the_readme_shows_the_real_output(cli):
    shown = re.search(r"```text\n(.*?)```", MANUAL, re.S)[1]
    assert (
        shown
        in cli("select", ROOT / "sample_data/fashion.npz", "-k", 5, "--format", "table").stdout
    )


@pytest.mark.parametrize(
    "path", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda path: path.stem
)
def test_the_example_spec_runs_and_its_result_runs_again(path, folder):
    if "smisum compare" in path.read_text("utf-8"):
        assert all(row["value"] > 0 for row in smisum.compare(spec=path).rows)
        return
    result = smisum.select(spec=path)
    assert result.value > 0
    (folder / "result.json").write_text(result.to_json())
    private = load_spec(path).private
    again = smisum.select(spec="result.json", private=private and to_plain(private))
    assert again == result


def test_the_commands_that_are_too_long_to_run_here_exist():
    lines = "".join(re.findall(r"```sh\n(.*?)```", MANUAL, re.S))
    assert all(find_spec(module) for module in re.findall(r"python -m ([\w.]+)", MANUAL))
    commands = typer.main.get_command(make_app()).commands
    for name, arguments in re.findall(r"smisum (\w+) (.*)", lines):
        assert commands[name].make_context(name, shlex.split(arguments))


def names_in(kind, seen):
    """Every key, alternative and fixed value under a type."""
    if isinstance(kind, inspect.StructType) and kind.cls not in seen:
        seen.add(kind.cls)
        yield from filter(None, [kind.tag])
        for field in kind.fields:
            yield field.encode_name
            yield from names_in(field.type, seen)
    elif isinstance(kind, inspect.LiteralType):
        yield from kind.values
    for inner in getattr(kind, "types", filter(None, [getattr(kind, "item_type", None)])):
        yield from names_in(inner, seen)


def test_every_key_command_flag_and_field_is_documented():
    commands = typer.main.get_command(make_app()).commands
    flags = {
        flag for command in commands.values() for option in command.params for flag in option.opts
    }
    names = {
        *names_in(inspect.type_info(Spec), set()),
        *COMPARISON_KEYS,
        *names_in(inspect.type_info(smisum.Result | None), set()),
        *smisum.Samples.__struct_fields__,
        *smisum.Matching.__struct_fields__,
        *(f"smisum.{name}" for name in smisum.__all__ if name.islower()),
        *(f"smisum {command}" for command in commands),
        *(flag for flag in flags if flag.startswith("-")),
    }
    code = " ".join(re.findall(r"`([^`\n]+)`", MANUAL))
    assert not [name for name in names if not re.search(rf"(?<![\w-]){name}\b", code)]


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            linked = page.parent / target if target else page
            assert linked.exists()
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
                assert anchor in [
                    re.sub(r"[^\w-]", "", text.lower().replace(" ", "-")) for text in headings
                ]
