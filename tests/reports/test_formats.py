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
