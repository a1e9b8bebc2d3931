"""CSV files and rows hold what they should, and nothing that is private."""

import csv

import numpy as np
import pandas as pd
import pytest

import smisum
from tests.conftest import ROOT

PHOTOS = ROOT / "sample_data/fashion.npz"
TABLE = 'id,x,label\r\n007,1.0,dog\r\n=cmd(),1.10,cat\r\n"[red]a,\x1b[2J",9,-1\r\nd,1.25,dog\r\n'


@pytest.fixture
def table(folder):
    (folder / "t.csv").write_bytes(TABLE.encode())
    return "t.csv"


def test_csv_keeps_ids_as_text(cli, table, folder):
    cli("select", table, "-k", 2, "-o", "out.CSV")
    first, second = csv.DictReader((folder / "out.CSV").read_text().splitlines())
    assert list(first) == ["rank", "index", "id", "label", "gain", "value"]
    assert (first["id"], second["id"], second["label"]) == ("'=cmd()", "[red]a,\x1b[2J", "-1")
    assert float(second["value"]) == float(first["gain"]) + float(second["gain"])


def test_rows_of_a_precomputed_table_are_refused_beside_a_private_set(cli, folder):
    (folder / "s.csv").write_text("id,a,b\na,1,0\nb,0,1\n")
    flags = "-k 1 --similarity precomputed --private id=b --format rows"
    assert "private items' columns" in cli("select", "s.csv", *flags.split(), status=2).stderr


def test_a_partition_gives_every_item_its_block(cli, folder):
    lines = cli("select", PHOTOS, "--partition", 3).stdout.splitlines()
    cli("select", PHOTOS, "--partition", 3, "-o", "shards.csv")
    rows = list(csv.DictReader((folder / "shards.csv").read_text().splitlines()))
    assert [f"{row['id']}\t{row['block']}" for row in rows] == lines
    blocks = smisum.select(PHOTOS, partition=3).blocks
    assert [int(row["index"]) for row in rows if row["block"] == "2"] == blocks[2]


def test_assignments_have_every_row_under_per(cli, random):
    np.savez("items.npz", features=random.random((50, 16)), label=[0] * 48 + [1, 2])
    cli("select", "items.npz", "-k", 3, "--per", "label", "--assignments", "all.csv")
    assigned = pd.read_csv("all.csv")
    assert (len(assigned), assigned.weight.sum()) == (50, 50)


@pytest.mark.parametrize("name", ["table", "html"])
def test_people_are_shown_each_picked_record_as_text(cli, folder, name):
    (folder / "a.csv").write_text("kind,size\n<b>[red]\x1b,1.5\n<b>[red]\x1b,\nplain,2\nplain,7\n")
    shown = cli("select", "a.csv", "-k", 4, "--format", name).stdout
    assert "plain, 7" in shown
    assert ("&lt;b&gt;[red]" if name == "html" else "<b>[red]") + "\\x1b, 1.5" in shown


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y"])
def test_picks_are_ordered_by_index_or_time_and_keep_their_ranks(folder, random, form):
    days = pd.Series(pd.to_datetime(random.permutation(300)[:40], unit="D")).mask(
        lambda x: x.index == 7
    )
    table = pd.DataFrame({"x": random.random(40), "seen": days})
    table.to_csv("a.csv", index=False, date_format=form)
    by_gain = smisum.select("a.csv", budget=40)
    for order, expected in ("index", range(40)), ("time", days.sort_values().index):
        result = smisum.select("a.csv", budget=40, order=order)
        assert result.indices == [*expected]
        assert (
            result.to_frame().sort_values("rank").values.tolist()
            == by_gain.to_frame().values.tolist()
        )
        assert smisum.select(spec=result) == result


def test_time_may_be_a_column_of_metadata_and_must_exist(points):
    result = smisum.select(points, budget=5, order="time", metadata={"Time": np.arange(40)[::-1]})
    assert result.indices == sorted(smisum.select(points, budget=5).indices, reverse=True)
    with pytest.raises(smisum.InputError, match="no column of dates"):
        smisum.select(points, budget=5, order="time")


def test_a_function_that_depends_on_the_order_is_scored_in_that_of_picking(points, random):
    keys = {
        "function": {"name": "mmr", "column": "score"},
        "metadata": {"score": random.random(40)},
    }
    result = smisum.select(points, budget=9, order="index", **keys)
    assert smisum.evaluate(points, selection=result, **keys).value == pytest.approx(result.value)
