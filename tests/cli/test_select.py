"""`smisum select` in a process of its own: its streams, files, errors and terminal."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import smisum
from tests.conftest import ROOT

PHOTOS = ROOT / "sample_data/fashion.npz"
TABLE = 'id,x,label\r\n007,1.0,dog\r\n=cmd(),1.10,cat\r\n"[red]a,\x1b[2J",9,-1\r\nd,1.25,dog\r\n'
posix = pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal or signals")


@pytest.fixture
def table(folder):
    (folder / "t.csv").write_bytes(TABLE.encode())
    return "t.csv"


def on_terminal(*arguments, interrupt_at=None):
    """Everything that the command draws on a pseudo-terminal, and its exit status."""
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "smisum", *map(str, arguments)]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen(
        command,
        stdout=theirs,
        stderr=theirs,
        env=environment,
        # A shell's background jobs inherit an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(theirs)
        drawn = b""
        try:
            while chunk := os.read(ours, 4096):
                drawn += chunk
                if interrupt_at and interrupt_at in drawn:
                    interrupt_at = process.send_signal(signal.SIGINT)
        except OSError:
            pass  # Linux's way of saying that the other end has closed.
    os.close(ours)
    return drawn.decode(), process.returncode


def test_a_pipe_gets_ids_and_only_ids(cli):
    done = cli("select", PHOTOS, "-k", 3, "--query", "id=001.png")
    assert done.stdout.split("\n") == [
        *smisum.select(PHOTOS, budget=3, query={"ids": "001.png"}).ids,
        "",
    ]
    assert "note: " in done.stderr


def test_standard_input_may_be_in_any_format(cli, folder):
    np.save("a.npy", np.load(PHOTOS)["features"])
    expected = "".join(f"{index}\n" for index in smisum.select(PHOTOS, budget=3).indices)
    assert cli("select", "-", "-k", 3, stdin=Path("a.npy").read_bytes()).stdout == expected
    arguments = "select", "-", "-k", 3, "--format", "indices"
    assert cli(*arguments, stdin=PHOTOS.read_bytes()).stdout == expected
    rows = cli("select", "-", "-k", 1, "--format", "rows", stdin=TABLE.encode()).stdout
    assert rows == "id,x,label\r\n=cmd(),1.10,cat\r\n"


def test_json_is_the_python_result_and_runs_again(cli, folder):
    assert cli("select", PHOTOS, "-k", "2%", "--private", "label=bag", "-o", "r.json").stdout == ""
    expected = smisum.select(PHOTOS, budget="2%", private={"where": {"label": "bag"}})
    assert json.loads((folder / "r.json").read_text()) == expected.to_dict()
    assert "Give it again" in cli("select", "-c", "r.json", status=2).stderr
    again = cli("select", "-c", "r.json", "--set", "private.where.label=bag", "--format", "JSON")
    assert again.stdout == expected.to_json()


def test_a_format_goes_into_the_file_only_if_the_suffix_can_hold_it(cli, table, folder):
    assert cli("select", table, "-k", 1, "--format", "rows", "-o", "out.csv").stdout == ""
    assert (folder / "out.csv").read_bytes() == b"id,x,label\r\n=cmd(),1.10,cat\r\n"
    assert cli("select", table, "-k", 1, "--format", "indices", "-o", "out.json").stdout == "1\n"
    assert json.loads((folder / "out.json").read_text())["indices"] == [1]


def test_flags_override_the_spec(cli, table, folder):
    (folder / "run.yaml").write_text("features: t.csv\nbudget: 1\nfunction: graph_cut\n")
    flags = "-k 2 --function log_det --set function.ridge=2 --exclude id=007 --format json"
    spec = json.loads(
        cli("select", "-c", "run.yaml", *flags.split(), "--given", "{indices: [3]}").stdout
    )["spec"]
    assert (spec["budget"], spec["function"]) == (2, {"name": "log_det", "ridge": 2})
    assert (spec["exclude"], spec["given"]) == ({"ids": ["007"]}, {"indices": [3], "chain": True})


def test_a_set_flag_may_be_long(cli):
    rows = ",".join(map(str, range(298)))
    assert sorted(cli("select", PHOTOS, "-k", 5, "--exclude", f"index={rows}").stdout.split()) == [
        "298.png",
        "299.png",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.npy -k 1", "there is no file missing.npy"),
        ("t.csv", "budget"),
        ("t.csv -k 1 --set budgit=2", "Did you mean 'budget'"),
        ("t.csv -k 1 --set budget", "KEY=VALUE"),
        ("t.csv -k 1 --private id=7", "no id '7'"),
        ("t.csv -k 1 --seed 1 --seed 2", "more than once"),
        ("t.csv -k 1 --private=", "empty"),
        ("t.csv -k 1 --private null", "there is no file null"),
    ],
)
def test_bad_input_exits_2_and_leaves_earlier_output_alone(cli, table, folder, arguments, message):
    (folder / "out.json").write_text("earlier")
    done = cli("select", *arguments.split(), "-o", "out.json", status=2)
    assert message in done.stderr
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)
    assert (folder / "out.json").read_text() == "earlier"
    assert sorted(path.name for path in folder.iterdir()) == ["out.json", "t.csv"]


@pytest.mark.parametrize(
    ("output", "message"),
    [("t.csv", "also an input"), ("no/out.json", "no folder no"), ("out.xyz", "no format")],
)
def test_a_bad_output_path_is_refused(cli, table, folder, output, message):
    assert message in cli("select", table, "-k", 1, "-o", output, status=2).stderr
    assert (folder / table).read_bytes() == TABLE.encode()


def test_a_closed_pipe_ends_quietly():
    command = [sys.executable, "-m", "smisum", "select", PHOTOS, "-k", "3"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


@posix
@pytest.mark.parametrize("flags", [[], ["--format", "ids"]])
def test_a_terminal_gets_a_table_and_ids_cannot_drive_it(table, flags):
    drawn, _ = on_terminal("select", table, "-k", 2, *flags)
    assert "[red]a,\\x1b[2J" in drawn
    assert ("guarantee" in drawn) == (not flags)


@posix
def test_long_work_shows_progress_and_ctrl_c_leaves_no_file(folder, random):
    np.save("big.npy", random.normal(size=(100_000, 32)).astype(np.float32))
    arguments = "select", "big.npy", "-k", 50_000, "-o", "out.json"
    drawn, status = on_terminal(*arguments, interrupt_at=b"Picking")
    assert (status, "Traceback" in drawn) == (130, False)
    assert [path.name for path in folder.iterdir()] == ["big.npy"]


@pytest.mark.skipif(os.name != "posix", reason="it limits the size of files")
def test_output_that_is_cut_short_is_a_failure(folder, random):
    np.save("items.npy", random.random((300, 4)))
    line = (
        f"ulimit -f 1; {sys.executable} -B -u -m smisum select items.npy -k 300 --format json > out"
    )
    assert subprocess.run(["sh", "-c", line], capture_output=True).returncode == 1
