"""Private items are never picked, and nothing that a run gives out names them."""

import numpy as np
import pandas as pd
import pytest

import smisum
from smisum import InputError
from tests.conftest import ROOT
from tests.observing import barred


@pytest.fixture
def photos(random, folder):
    table = pd.DataFrame(random.random((12, 16)) ** 4).add_prefix("f")
    table.iloc[1] = table.iloc[0] * (1 + 9e-5)
    table["id"] = ["passport", "passport-copy", *(f"view{row}" for row in range(10))]
    table["label"] = ["secret", "other", *["view", "other"] * 5]
    table["tags"] = ["face;classified", *["sky"] * 11]
    table.to_csv("photos.csv", index=False)
    table.iloc[:1].to_csv("hidden-scan.csv", index=False)
    return table


PRIVATE = [
    {"ids": ["passport"]},
    {"indices": [0]},
    {"where": {"label": "secret"}},
    {"tags": ["classified"]},
    {"features": "hidden-scan.csv"},
]


@pytest.mark.parametrize("optimizer", ["auto", "greedy", "stochastic", "random"])
@pytest.mark.parametrize("private", PRIVATE)
def test_neither_private_items_nor_their_copies_are_picked_or_named(photos, private, optimizer):
    result = smisum.select(
        "photos.csv",
        budget=12,
        private=private | {"lookalikes": "allow"},
        diversity=100,
        optimizer=optimizer,
        query={"ids": ["passport", "view1"], "strength": 3},
        exclude={"where": {"id": ["passport-copy", "view0"]}},
        given={"tags": ["face"]},
    )
    assert sorted(result.indices) == list(range(3, 12))
    assert sorted(result.spec["private"]) == ["count", "lookalikes", "strength"]
    for word in "passport", "secret", "classified", "hidden-scan", "face":
        assert word not in result.to_json()


def test_indices_of_private_items_are_dropped_from_other_sets(photos):
    result = smisum.select(photos, budget=2, private={"indices": [0]}, exclude={"indices": [0, 5]})
    assert result.spec["exclude"] == {"indices": [5]}


def test_withholding_a_set_does_not_change_the_mathematics(photos):
    keys = {"budget": 3, "private": {"indices": [0]}, "diversity": 1}
    named = smisum.select("photos.csv", given={"ids": ["passport", "view0"]}, **keys)
    listed = smisum.select("photos.csv", given={"selection": [0, 2]}, **keys)
    assert named.gains == listed.gains
    assert sorted(named.spec["given"]) == ["chain", "count"]
    again = {"private": {"indices": [0]}, "given": {"indices": [0, 2]}}
    assert smisum.select(spec=named.spec, **again).gains == named.gains


@pytest.mark.parametrize(("name", "text"), [("rows.txt", "0\n2\n"), ("result.json", "{}")])
def test_a_list_of_picks_is_not_mistaken_for_a_private_vector(folder, name, text):
    (folder / name).write_text(text)
    with pytest.raises(InputError, match="selection=FILE"):
        smisum.select(np.eye(4, 2), budget=2, private=name)


def test_a_headerless_private_file_gets_the_same_columns(folder):
    (folder / "all.csv").write_text("1,2,0\n3,4,0\n5,6,1\n7,9,1\n")
    (folder / "one.csv").write_text("1,2,7\n")
    result = smisum.select("all.csv", budget=4, columns={"features": [1, 0]}, private="one.csv")
    assert sorted(result.indices) == [1, 2, 3]


def test_a_precomputed_matrix_does_not_leak_through_its_header(folder):
    names = ["passport", "a", "b"]
    pd.DataFrame(np.eye(3), index=names, columns=names).to_csv("kernel.csv")
    keys = {"similarity": "precomputed", "private": {"ids": ["passport"]}}
    result = smisum.select("kernel.csv", budget=3, **keys)
    assert result.ids == ["a", "b"]
    assert "passport" not in result.to_json()


def test_a_replay_demands_the_same_private_set(photos):
    result = smisum.select("photos.csv", budget=3, private={"ids": ["passport"]})
    with pytest.raises(InputError, match="Give it again"):
        smisum.select(spec=result.spec)
    with pytest.raises(InputError, match="not the private set"):
        smisum.select(spec=result.spec, private={"ids": ["view3", "view4"]})
    assert smisum.select(spec=result.spec, private={"ids": ["passport"]}) == result


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"private": {"where": {"label": ["secret", "typo"]}}}, "no item has 'typo'"),
        ({"private": {"tags": ["face", "typo"]}}, "no item has 'typo'"),
        ({"private": {"ids": ["passport", "passpor"]}}, "no id 'passpor'"),
        ({"private": PRIVATE[0], "mode": "generic"}, "would ignore private"),
        ({"private": PRIVATE[0], "query": {"indices": [4]}, "mode": "smimax"}, "ignore private"),
        ({"private": PRIVATE[0], "include": {"indices": [1]}}, "copy of a private item"),
        (
            {"private": PRIVATE[0], "query": {"indices": [0]}, "mode": "csmimax"},
            "zero for every summary",
        ),
        ({"private": PRIVATE[0], "query": {"ids": ["pasport"]}}, "no id 'pasport'"),
        ({"private": PRIVATE[0], "query": {"where": {"id": "pasport"}}}, "no item has 'pasport'"),
        ({"private": ""}, "empty"),
        ({"private": {}}, "exactly one of"),
    ],
)
def test_a_doubtful_private_set_is_an_error_that_names_no_private_item(photos, keys, message):
    with pytest.raises(InputError, match=message) as caught:
        smisum.select("photos.csv", budget=2, **keys)
    assert "passport" not in str(caught.value)


def test_where_finds_a_number_however_it_was_saved(folder):
    (folder / "t.csv").write_text("x,kind\n1,3\n2,3.0\n30,30\n4,4\n")
    result = smisum.select("t.csv", budget=4, private={"where": {"kind": 3}})
    assert sorted(result.indices) == [2, 3]


def test_evaluate_counts_private_items_without_naming_them(photos):
    evaluation = smisum.evaluate(photos, selection=["passport", "view1"], private=PRIVATE[0])
    assert evaluation.metrics.private_representation == pytest.approx(1)
    assert "holds 1 private item" in evaluation.notes[-1]
    assert "passport" not in evaluation.to_json()


@pytest.mark.parametrize("column", ["id", "customer"])
def test_an_outside_item_with_the_same_id_is_the_same_item(random, column):
    table = pd.DataFrame(random.normal(size=(60, 16))).add_prefix("f")
    table[column] = [f"u{row}" for row in range(60)]
    updated = table[1:3].assign(f0=9, f1=-9)
    assert barred(table, updated, lookalikes="allow", columns={"id": column}) == [1, 2]


@pytest.mark.parametrize("private", [{"where": {"label": " SECRET"}}, {"tags": "Secret"}])
def test_a_private_value_covers_its_other_spellings(random, private):
    spellings = ["secret", "Secret", "secret\xa0", *["open"] * 47]
    metadata = {"label": spellings, "tags": spellings}
    assert barred(random.normal(size=(50, 16)), private, metadata=metadata) == [0, 1, 2]


def test_the_record_is_the_same_whichever_row_is_private(random):
    rows = random.normal(size=(50, 16))
    first, second = (smisum.select(rows, budget=3, private={"indices": [x]}) for x in (5, 6))
    assert first.spec == second.spec
    assert first.metrics.private_representation == round(first.metrics.private_representation, 2)


def test_a_stored_result_refuses_another_set_of_the_same_size(cli, folder):
    photos = ROOT / "sample_data/fashion.npz"
    cli("select", photos, "-k", 8, "--private", "index=0,1,2", "-o", "result.json")
    done = cli("select", "-c", "result.json", "--private", "index=3,4,5", status=2)
    assert "not the private set" in done.stderr
    cli("select", "-c", "result.json", "--private", "index=3,4,5", "--set", "private.count=null")


def test_a_replay_takes_its_set_in_reordered_rows_and_with_more_spellings(random, folder):
    table = pd.DataFrame(random.normal(size=(50, 16))).add_prefix("f")
    table = table.assign(id=[f"u{x}" for x in range(50)], label=["secret", *["open"] * 49])
    table.to_csv("items.csv", index=False)
    private = {"where": {"label": "secret"}}
    result = smisum.select("items.csv", budget=5, private=private)
    table[::-1].to_csv("items.csv", index=False)
    assert smisum.select(spec=result.to_dict(), private=private).ids == result.ids
    table.loc[result.indices[0], "label"] = "SECRET"
    table.to_csv("items.csv", index=False)
    again = smisum.select(spec=result.to_dict(), private=private)
    assert result.ids[0] not in again.ids
    assert "differ from the stored" in again.notes[-1]


def test_another_set_does_not_repeat_a_private_value_that_it_misspells(random):
    metadata = {"label": ["SECRET", *["open"] * 29]}
    sets = {
        "private": {"where": {"label": "secret"}},
        "query": {"where": {"label": ["secret", "open"]}},
    }
    result = smisum.select(random.normal(size=(30, 16)), metadata=metadata, budget=2, **sets)
    assert "secret" not in result.to_json().lower()


def test_ids_that_count_the_rows_need_the_rows_to_agree(random):
    table, others = (
        pd.DataFrame(random.normal(size=(x, 16))).add_prefix("f").assign(id=range(x))
        for x in (60, 5)
    )
    assert barred(table, others, lookalikes="allow") == []
    assert barred(table, table[:2].assign(f0=9), lookalikes="allow") == [0, 1]


def test_assignments_and_reports_of_a_result_demand_its_private_set(random):
    rows = random.normal(size=(50, 16))
    result = smisum.select(rows, budget=5, private={"indices": [7], "lookalikes": "allow"})
    with pytest.raises(InputError, match="Give it again"):
        smisum.assign(rows, selection=result)
    assigned = smisum.assign(rows, selection=result, private={"indices": [7]})
    assert np.flatnonzero(assigned.picks < 0).tolist() == [7]
    other = {"indices": result.indices[:1]}
    with pytest.raises(InputError, match="not the private set"):
        smisum.assign(rows, selection=result, private=other)
    with pytest.raises(InputError, match="not the private set"):
        smisum.report(result, rows, private=other)
    with pytest.raises(InputError, match="bars 1 pick"):
        smisum.report(result, rows, private=other, **{"private.count": "null"})
