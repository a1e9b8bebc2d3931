"""A batch runs each collection once, and survives failures, kills and reruns."""

import csv
import html
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest

import smisum
from tests.photos import save_scenes


def save(*names, size=30):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        np.save(name, np.random.default_rng([*name.encode()]).random((size, 16)))


def summary():
    return {
        row["name"]: row for row in csv.DictReader(Path("out/summary.csv").read_text().splitlines())
    }


def test_each_result_is_selects_and_a_bad_collection_stops_nothing(cli, folder):
    save("a.npy", "=b.npy")
    save_scenes(folder / "trip", range(5))
    Path("bad.csv").write_text("x,y\n1,2\n3,4\n5,six\n")
    for name, picks in {"a": [0, 1], "=b": [2], "trip": [3], "bad": [0]}.items():
        Path(f"{name}.json").write_text(json.dumps([picks]))
    Path("spec.yaml").write_text("budget: 2\nreferences: {summaries: {name}.json}")
    done = cli(
        "batch",
        "a.npy",
        "bad.csv",
        "=b.npy",
        "trip/",
        "gone.npy",
        "-c",
        "spec.yaml",
        "-o",
        "out",
        status=1,
    )
    assert (done.stdout, "3 made, 0 unchanged, 2 failed" in done.stderr) == ("", True)
    rows = summary()
    assert [*rows] == ["a", "bad", "'=b", "trip", "gone"]
    assert "row 2, column 'y'" in rows["bad"]["error"]
    for name, features in {"a": "a.npy", "trip": "trip"}.items():
        alone = smisum.select(features, budget=2, references=f"{name}.json")
        assert json.loads(Path(f"out/{name}.json").read_text()) == json.loads(alone.to_json())
        assert (float(rows[name]["vrouge"]), rows[name]["error"]) == (alone.metrics.vrouge, "")
    assert "budget: say how many" in cli("batch", "a.npy", "-o", "out", status=2).stderr


def test_a_rerun_does_only_what_changed(folder):
    save("a.npy", "b.npy", "c.npy", "secret.npy")
    save_scenes(folder / "d", range(3))

    def redone(collections=("a.npy", "b.npy", "c.npy", "d"), **keys):
        entries = smisum.batch(collections, "out", workers=1, **{"budget": 2} | keys)
        return "".join(entry.path.stem for entry in entries if not entry.is_reused)

    assert [redone(), redone()] == ["abcd", ""]
    save("b.npy", size=31)
    save_scenes(folder / "d/more", [4])
    Path("out/c.json").write_text('{"format": 1, "ind')
    assert [redone(), redone(budget=3), redone()] == ["bcd", "abcd", "abcd"]
    assert [redone(["a.npy"], private="secret.npy") for _ in range(2)] == ["a", ""]
    save("secret.npy", size=2)
    assert redone(["a.npy"], private="secret.npy") == "a"


def test_two_collections_with_one_name_never_share_a_file(folder):
    save("x/a.npy", "y/a.npy", "z/A.npy", "x/b.npy", "y/b.npy")
    np.savez("x/a.npz", np.eye(3))
    Path("out").mkdir()
    Path("out/b.json").write_text("my notes")
    runs = [["x/a.npy"], ["y/a.npy"], ["?/*.np?", "x/a.npy"]]
    first, second, every = (smisum.batch(each, "out", budget=1, workers=1) for each in runs)
    assert len({entry.path.name.lower() for entry in every}) == len(every) == 6
    assert {first[0].path, second[0].path} == {entry.path for entry in every if entry.is_reused}
    for entry in every:
        assert json.loads(entry.path.read_text())["spec"]["features"].endswith(entry.collection)
    assert Path("out/b.json").read_text() == "my notes"


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_rerun_after_a_kill_keeps_what_was_finished(cli, folder):
    names = [f"{number}.npy" for number in range(300)]
    save(*names)
    arguments = ["batch", *names, "-k", "20", "-o", "out"]
    with subprocess.Popen(
        [sys.executable, "-m", "smisum", *arguments], stderr=subprocess.PIPE
    ) as run:
        while len([*folder.glob("out/*.json")]) < 6 and run.poll() is None:
            time.sleep(0.005)
        run.kill()
        run.communicate(timeout=20)  # The pipe closes only when the workers have gone too.
    finished = sorted(folder.glob("out/*.json"), key=lambda path: path.stat().st_mtime_ns)[:4]
    times = [path.stat().st_mtime_ns for path in finished]
    assert " 0 made" not in cli(*arguments).stderr.replace(":", "")
    assert [path.stat().st_mtime_ns for path in finished] == times
    assert len(summary()) == 300


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_crash_costs_one_collection(folder):
    save("a.npy", "c.npy", "d.npy", "e.npy")
    np.save("b.npy", np.full((3, 16), -1.0))
    fatal = signal.SIGKILL

    def value(rows):
        return os.kill(os.getpid(), fatal) if rows.min() < 0 else rows.sum()

    function = {"name": "custom", "value": value, "takes": "features"}
    entries = smisum.batch("*.npy", "out", budget=2, function=function, workers=2)
    assert [entry.path.stem for entry in entries if entry.result is None] == ["b"]
    assert "killed" in summary()["b"]["error"]


def test_results_follow_a_moved_project_and_the_summary_is_no_collection(folder):
    (folder / "old").mkdir()
    Path("old/a.csv").write_text("x\n1\n2\n5\n")
    smisum.batch("old/*.csv", "old", budget=1)
    Path("old").rename("new")
    (entry,) = smisum.batch("new/*.csv", "new", budget=2)
    assert (entry.path, len(entry.result.indices)) == (Path("new/a.json"), 2)


def test_the_summary_names_no_private_item(folder):
    save_scenes(folder / "album", [0])
    (entry,) = smisum.batch("album", "out", budget=1, private={"ids": ["passport.jpg"]})
    assert "passport" in entry.error
    assert "passport" not in Path("out/summary.csv").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "name"),
    [("batch", "summary.csv"), ("compare", "results.csv"), ("compare", "overview.png")],
)
def test_a_file_that_smisum_did_not_write_is_kept(cli, folder, command, name):
    save("a.npy")
    Path("out").mkdir()
    Path("out", name).write_text("quarter,sales\n1,10\n")
    assert "did not write" in cli(command, "a.npy", "-k", 3, "-o", "out", status=2).stderr
    assert Path("out", name).read_text() == "quarter,sales\n1,10\n"
    Path("out", name).unlink()
    for _ in range(2):
        cli(command, "a.npy", "-k", 3, "-o", "out")


def test_a_second_batch_keeps_out_of_a_folder_in_use(cli, folder):
    save("one/a.npy", "two/a.npy")
    errors = []

    def start_another(done, total):
        errors.append(cli("batch", "two/a.npy", "-k", 2, "-o", "out", status=2).stderr)

    smisum.batch("one/a.npy", "out", budget=2, progress=start_another)
    assert "another smisum run" in errors[0]
    cli("batch", "two/a.npy", "-k", 2, "-o", "out")
    assert sorted(path.name for path in Path("out").glob("*.json")) == ["a.json", "two-a.json"]


def test_the_journal_cannot_be_used_to_guess_a_private_row(folder, monkeypatch):
    save("a.npy")

    def journal():
        (entry,) = smisum.batch("a.npy", "out", budget=2, private={"indices": [5]})
        return entry.is_reused, Path("out/.smisum-done").read_text().split()[-1]

    first, again = journal(), journal()
    monkeypatch.setenv("SMISUM_CACHE", str(folder / "someone-else"))
    assert again == (True, first[1])
    assert journal()[1] != first[1]


def test_the_index_links_a_report_for_each_album_and_the_picks_are_copied(cli, folder):
    names = ["index", "a #1 <b>&"]
    for at, name in enumerate(names):
        save_scenes(folder / "albums" / name, range(4 * at, 4 * at + 4))
    (folder / "albums/empty").mkdir()
    arguments = "batch", "albums/*", "-k", 2, "-o", "out"
    cli(*arguments, status=1)
    index = (folder / "out/index.html").read_text()
    assert "2 unchanged" in cli(*arguments, "--copy-to", "best", status=1).stderr

    assert (folder / "out/index.html").read_text() == index
    assert (index.count("<img"), "<b>" in index, index.count("Failed: ")) == (4, False, 1)
    links = [unquote(html.unescape(x)) for x in re.findall(r'href="(reports/[^"]*)"', index)]
    assert sorted(links) == sorted(f"reports/{name}.html" for name in names)
    for name in names:
        ids = json.loads((folder / f"out/{name}.json").read_text())["ids"]
        assert all(each in (folder / f"out/reports/{name}.html").read_text() for each in ids)
        assert sorted(path.name for path in (folder / "best" / name).iterdir()) == sorted(ids)
    assert "would become items" in cli(*arguments, "--copy-to", "albums/index/x", status=2).stderr


def test_no_preview_stays_behind_once_there_is_a_private_set(folder):
    save_scenes(folder / "album", range(4))
    first = smisum.batch("album", "out", budget=2)[0].result.ids[0]
    smisum.batch("album", "out", budget=2, private={"ids": [first]})
    for name in "index.html", ".smisum-done":
        assert "data:image" not in (folder / "out" / name).read_text()
