"""No command, in any format, leaves a trace of a private item, not even when it fails."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from smisum import InputError
from smisum.cli.app import make_app
from smisum.cli.options import Format
from tests.photos import another_shot, save_scenes, scene

# The private item, its copy and its look-alike carry this in their ids, labels and file names.
MARK = "xyzzy"
NO_PRIVATE_SET = {"duplicates", "match", "measure", "embed", "list", "schema"}


def marked_table(random):
    """Returns the flags that name the collection, its private sets, and the marked rows."""
    size = int(random.integers(40, 90))
    rows, marked = random.normal(size=(size, 16)), random.choice(size, 3, replace=False)
    rows[marked[1]] = rows[marked[0]].astype(np.float16)
    rows[marked[2]] = rows[marked[0]] + random.normal(0, 0.25, 16)
    table = pd.DataFrame(rows).add_prefix("f")
    table["id"], table["label"] = [f"item{row}" for row in range(size)], "plain"
    table.loc[marked, "id"] = [f"{MARK}-{name}" for name in ("self", "copy", "alike")]
    table.loc[marked[:2], "label"] = MARK
    table.to_csv("items.csv", index=False)
    table.iloc[marked[:1]].to_csv(f"{MARK}.csv", index=False)
    Path("picks.txt").write_text(f"{MARK}-self\n{table.id[~table.id.str.contains(MARK)].iloc[0]}\n")
    private = [f"id={MARK}-self", f"index={marked[0]}", f"{MARK}.csv", f"label={MARK}"]
    return "items.csv", private, f"id={MARK}-copy,{MARK}-alike", marked


def marked_album(random):
    album, original = save_scenes(Path("album"), range(11)), scene(int(random.integers(20, 99)))
    original.save(album / f"{MARK}-self.png")
    original.resize((160, 120)).save(album / f"{MARK}-copy.jpg")
    another_shot(original, random).save(album / f"{MARK}-alike.png")
    (album / f"{MARK}-damaged.png").write_bytes((album / f"{MARK}-self.png").read_bytes()[:900])
    shutil.copy(album / f"{MARK}-self.png", f"{MARK}.png")
    Path("picks.txt").write_text(f"{MARK}-self.png\nscene-01.png\n")
    private = [f"id={MARK}-self.png", f"{MARK}.png"]
    return "album", private, f"id={MARK}-copy.jpg,{MARK}-alike.png", [11, 12, 13]


def commands(features, secrets, is_album):
    """Each command line without its private set."""
    select = ["select", features, "-k", "99"]
    for name in Format:
        if name != "rows" or not is_album:
            yield [*select, "--format", name, "--assignments", "out/assignments.csv"]
    for flags in ["--query", secrets], ["--given", secrets], ["--exclude", secrets]:
        yield [*select, *flags, "-o", "out/result.json", "--format", "html"]
    yield [*select, "--query", f"{MARK}.png" if is_album else f"{MARK}.csv", "-o", "out/q.json"]
    yield [*select, "--copy-to", "out/copies"]
    for name in "table", "ids", "indices", "json", "csv":
        yield ["sample", features, "-k", "8", "--format", name]
    for name in "table", "json":
        yield ["evaluate", features, "--selection", "picks.txt", "--format", name]
        grid = f"grid.exclude.ids=[{secrets.partition('=')[2]}]"
        yield ["compare", features, "-k", "8", "--set", grid, "--format", name, "-o", f"out/{name}"]
    yield ["batch", features, "other.npy", "-k", "99", "--workers", "1", "-o", "out/batch"]
    yield ["compare", features, "other.npy", "-k", "3", "--format", "json", "-o", "out/failing"]
    references = "--references", "references.json", "-o", "out/learned.yaml"
    yield ["learn", features, *references, "--format", "json"]
    # These fail.
    yield [*select, "--include", secrets]
    yield [*select, "--query", "id=xyzy-self"]
    yield [*select, "--query", "label=xyzy"]
    yield [*select, "--groups", "{column: label, min: 1}"]


def row_numbers(document):
    """Every number in a JSON output that stands for a row."""
    if isinstance(document, dict):
        own = [
            document.get("indices") or [],
            *(document.get("samples") or [] if "marginals" in document else []),
        ]
        return [row for rows in own for row in rows] + row_numbers([*document.values()])
    return [row for x in document for row in row_numbers(x)] if isinstance(document, list) else []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "seed"), [*((marked_table, x) for x in range(4)), (marked_album, 0), (marked_album, 1)]
)
def test_no_output_holds_a_trace(folder, make, seed):
    features, private, secrets, marked = make(np.random.default_rng(seed))
    private = ["--private", private[seed], "--lookalikes", "bar"]
    pd.DataFrame({"id": ["a", "b"], "x": [1, 2]}).to_csv("other.npy")
    Path("out").mkdir()
    Path("references.json").write_text(json.dumps([[1, 2, 3, int(marked[0])], [1, 2, 3, 4]]))
    outputs, succeeded = {}, set()
    for number, line in enumerate(commands(features, secrets, features == "album")):
        done = CliRunner().invoke(make_app(line[0]), [*line, *private])
        assert isinstance(done.exception, InputError | SystemExit | None), done.exception
        succeeded |= (
            {line[0]}
            if done.exit_code < 2 and not isinstance(done.exception, InputError)
            else set()
        )
        outputs[number, *line] = done.stdout, done.stderr, str(done.exception)
        for path in Path("out").rglob("*"):
            content = path.read_bytes().decode("latin-1") if path.is_file() else ""
            outputs[number, str(path)] = content, str(path)
    assert succeeded == typer.main.get_command(make_app()).commands.keys() - NO_PRIVATE_SET

    for place, texts in outputs.items():
        assert MARK not in " ".join(texts).replace(str(folder), ""), place
        if texts[0].startswith("{\n"):
            assert not {*marked} & {*row_numbers(json.loads(texts[0]))}, place
            assert '"marginals": [' not in texts[0]
    cached = b"".join(path.read_bytes() for path in Path(os.environ["SMISUM_CACHE"]).glob("*"))
    assert MARK.encode("utf-32-le") not in cached


def test_the_other_commands_take_no_private_set(cli):
    np.save("items.npy", np.eye(3))
    lines = ["match", "items.npy", "items.npy"], ["measure", "items.npy", "f(V)"]
    for line in *lines, ["duplicates", "items.npy"]:
        assert "would ignore" in cli(*line, "--set", "private.indices=0", status=2).stderr
