"""Results as frames and as text, and as the spec of a later call."""

import io

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import smisum
from smisum import InputError
from smisum.cli.app import make_app
from tests import reference

ROWS = np.random.default_rng(0).normal(size=(64, 16))
ITEMS, OUTSIDE = ROWS[:60], ROWS[60:]
TABLE = pd.DataFrame(ITEMS).add_prefix("x").assign(id=[f"u{row}" for row in range(60)])


@pytest.mark.parametrize(
    ("line", "run"),
    [
        ("select t.csv -k 4", lambda: smisum.select("t.csv", k=4)),
        ("select t.npy --partition 3", lambda: smisum.select("t.npy", partition=3)),
        ("sample t.csv -k 2 --set samples=3", lambda: smisum.sample("t.csv", k=2, samples=3)),
        ("match t.csv t.npy -k 3", lambda: smisum.match("t.csv", "t.npy", k=3)),
    ],
)
def test_a_frame_is_the_csv(folder, line, run):
    TABLE.to_csv("t.csv", index=False)
    np.save("t.npy", ITEMS)
    done = CliRunner().invoke(make_app(), [*line.split(), "--format", "csv"])
    pd.testing.assert_frame_equal(run().to_frame(), pd.read_csv(io.StringIO(done.stdout)))


def test_a_repr_is_one_short_line():
    assert repr(smisum.select(np.eye(16), k=12)) == (
        "Result(indices=[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, ... 12 in all], value=12, "
        "stop_reason='budget')"
    )
    assert repr(smisum.evaluate(np.eye(16), selection=[1])) == "Evaluation(size=1, value=1)"
    assert repr(smisum.select(ITEMS, partition=2)).startswith("Result(block_sizes=[30, 30], ")
    assert repr(smisum.select(ITEMS, k=99)).endswith("notes=<1>)")
    for drawn in smisum.sample(ITEMS, k=3, samples=50), smisum.match(ITEMS, OUTSIDE, k=3):
        assert len(repr(drawn)) < 100


@pytest.mark.parametrize(
    "keys",
    [
        {"k": 4, "function": "log_det", "similarity": "rbf", "scale": "standard"},
        {"k": 4, "query": [1, 2], "diversity": "30%", "given": np.arange(60) > 55},
        {"k": 4, "mode": "complement", "references": [[0]], "metadata": {"label": [0, 1] * 30}},
        {"partition": 3},
    ],
)
def test_a_result_is_scored_under_its_own_spec_when_features_are_passed(keys):
    result = smisum.select(ITEMS, **keys)
    assert smisum.evaluate(ITEMS, selection=result).value == pytest.approx(result.value)


def test_keywords_override_it_and_a_spec_replaces_it():
    result = smisum.select(ITEMS, k=4, function="log_det", similarity="rbf")
    plain = {"selection": result.indices}
    for keys, same in [
        ({"function": "graph_cut"}, {"function": "graph_cut", "similarity": "rbf"}),
        ({"private": [0]}, {"private": [0], "function": "log_det", "similarity": "rbf"}),
        ({"spec": {}}, {}),
    ]:
        value = smisum.evaluate(ITEMS, selection=result, **keys).value
        assert value == pytest.approx(smisum.evaluate(ITEMS, **plain, **same).value)


@pytest.mark.parametrize("name", ["t.csv", "t.npz"])
def test_a_result_from_a_file_applies_to_the_same_items_without_ids(folder, name):
    TABLE.to_csv("t.csv", index=False)
    np.savez("t.npz", features=ITEMS, ids=TABLE.id.tolist())
    result = smisum.select(name, k=4, function="log_det")
    steered = smisum.select(name, k=4, query={"ids": ["u1"]})
    weights = smisum.assign(selection=steered).weights.tolist()
    for features in ITEMS, TABLE.drop(columns="id"):
        assert smisum.evaluate(features, selection=result).value == pytest.approx(result.value)
        assert smisum.assign(features, selection=steered).weights.tolist() == weights


def test_what_was_not_recorded_is_demanded_only_where_it_matters():
    result = smisum.select(ITEMS, k=4, query=OUTSIDE, similarity="dot")
    with pytest.raises(InputError, match=r"query\.features: .*Pass it again"):
        smisum.evaluate(ITEMS, selection=result)
    assert smisum.evaluate(ITEMS, selection=result, query=OUTSIDE).value == pytest.approx(
        result.value
    )
    nearest = (ITEMS @ ITEMS[result.indices].T).argmax(axis=1)
    others = np.delete(np.arange(60), result.indices)
    picks = smisum.assign(ITEMS, selection=result).picks
    assert picks[others].tolist() == np.take(result.indices, nearest[others]).tolist()


@pytest.mark.parametrize("function", [smisum.evaluate, smisum.assign])
def test_the_private_set_and_columns_in_use_are_demanded(function):
    result = smisum.select(ITEMS, k=4, private=[0])
    with pytest.raises(InputError, match=r"private: .*Give it again"):
        function(ITEMS, selection=result)
    result = smisum.select(ITEMS, k=4, item_weight="w", metadata={"w": np.arange(60)})
    with pytest.raises(InputError, match=r"metadata: .*Pass it again"):
        function(ITEMS, selection=result)


def test_the_command_scores_a_result_by_the_flags_when_it_has_features(folder):
    np.save("t.npy", ITEMS)
    result = smisum.select("t.npy", k=4, function="log_det")
    (folder / "r.json").write_text(result.to_json())
    line = ["evaluate", "t.npy", "--selection", "r.json", "--format", "json"]
    value = pd.read_json(
        io.StringIO(CliRunner().invoke(make_app(), line).stdout), typ="series"
    ).value
    assert value == pytest.approx(reference.cosine(ITEMS)[:, result.indices].max(axis=1).sum())
    assert smisum.evaluate("t.npy", selection="r.json").value == pytest.approx(result.value)
