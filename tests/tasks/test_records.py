"""Records with categories and gaps: their similarity, their plain features, and their copies."""

import pickle
import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import smisum
from smisum.reports.page import render_page
from smisum.tasks.selecting import run_selection
from tests import reference
from tests.records import as_records, columns_of, job_of, people, select

TABLE = people(300).assign(seen=1_600_000_007 + 977.0 * np.arange(300))
RECORDS = as_records(TABLE)
WITH_GAP = int(np.flatnonzero(TABLE["height"].isna())[0])
COMPLETE = int(np.flatnonzero(TABLE.notna().all(axis=1))[0])
NUMBERS = ["age", "income", "height", "seen"]


def private_rows(table, private):
    return np.flatnonzero(job_of(as_records(table), private=private).privacy.is_private).tolist()


def test_the_similarity_is_the_definition():
    table = people(40)
    view = job_of(as_records(table)).view
    assert (view.scale, view.settings.name) == ("rank", "rbf")
    expected = reference.record_distances(columns_of(table)) / view.settings.bandwidth**2
    kernel = pickle.loads(pickle.dumps(view.similarity.kernel))
    assert kernel.exact(slice(0, 40), slice(0, 40)) == pytest.approx(np.exp(-expected / 2), 1e-5)


def test_units_skew_and_outliers_change_no_pick():
    income = TABLE["income"].mask(TABLE["income"] == TABLE["income"].max(), 1e9)
    changed = as_records(TABLE.assign(income=income**3, age=TABLE["age"] / 1e9))
    assert select(changed, budget=10).indices == select(RECORDS, budget=10).indices


def test_rank_takes_plain_numbers_too(random):
    points = random.normal(size=(60, 20))
    first, second = (smisum.select(x, budget=5, scale="rank") for x in (points, np.exp(points)))
    assert first.indices == second.indices


@pytest.mark.parametrize("noise", ["many values", "mostly gaps"])
def test_a_noisy_column_hides_no_cluster(noise, random):
    labels = np.repeat(np.arange(5), 80)
    table = pd.DataFrame(5 * random.normal(size=(5, 4))[labels] + random.normal(0, 0.2, (400, 4)))
    table["noise"] = {
        "many values": random.integers(150, size=400).astype(str),
        "mostly gaps": np.where(random.random(400) < 0.9, np.nan, random.normal(0, 1e6, 400)),
    }[noise]
    assert len({*labels[select(as_records(table), budget=5).indices]}) == 5


def test_rare_values_get_picks(random):
    table = pd.DataFrame({"size": random.normal(size=200), "colour": [*"r" * 194, *"gggbbb"]})
    assert {*table["colour"][select(as_records(table), budget=20).indices]} == {*"rgb"}


def test_outside_examples_with_new_values_and_gaps_find_their_kind():
    examples = people(300, seed=1).query("job == 'pilot'").head(6)
    examples = examples.assign(town="elsewhere", seen=np.nan)
    assert {*TABLE["job"][select(RECORDS, budget=5, query=examples).indices]} == {"pilot"}
    result = select(RECORDS, budget=30, private=examples)
    assert "pilot" not in {*TABLE["job"][result.indices]}
    assert not any(word in result.to_json() for word in ("pilot", "clerk", "elsewhere"))


@pytest.mark.parametrize("function", ["facility_location", "herding", "set_cover"])
def test_many_values_take_little_memory(function):
    size = 8000
    collection = as_records(pd.DataFrame({"a": np.arange(size).astype(str), "b": 1.0}))
    tracemalloc.start()
    keys = {"exclude": {"indices": [*range(200, size)]}, "optimizer": "greedy"}
    picks = select(collection, budget=2, function=function, **keys).indices
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(picks) == 2
    assert peak < size**2 * 2


@pytest.mark.parametrize("towns", [5, 2000])
def test_a_function_with_no_similarity_sees_numbers_and_values(towns):
    table = people(2000)[["job", "height", "pet"]].assign(
        town=[f"t{row % towns}" for row in range(2000)]
    )
    columns = pd.get_dummies(table, prefix_sep="=").fillna(0).astype(float)
    weights = {"job=pilot": 9, "height": 0.01}
    result = select(
        as_records(table),
        budget=4,
        function={"name": "concave_over_modular", "weights": weights},
    )
    each = [weights.get(name, 1) for name in columns]
    f = reference.concave_over_modular(columns.to_numpy(), each, np.sqrt)
    assert result.value == pytest.approx(f(result.indices))


def test_only_numbers_can_be_refused_by_a_function():
    table = TABLE[["job", "town", "height"]]
    with pytest.raises(smisum.InputError, match="column 'height'"):
        select(as_records(table), budget=2, function="probabilistic_set_cover")
    chances = as_records(table.assign(height=table["height"] / 300))
    assert select(chances, budget=2, function="probabilistic_set_cover").value > 4


def test_vrouge_counts_values_and_never_codes():
    table = pd.DataFrame({"colour": [*"rgbr"], "shape": ["o", "x", None, "x"]})
    keys = {"include": {"indices": [0]}, "references": {"summaries": [[2, 3]]}}
    assert select(as_records(table), budget=1, **keys).metrics.vrouge == pytest.approx(1 / 3)


STORES = {
    "as it is": lambda rows: rows,
    "rounded": lambda rows: rows.round(1),
    "float32": lambda rows: rows.astype(dict.fromkeys(NUMBERS, np.float32)),
    "float32 but for the date": lambda rows: rows.astype(dict.fromkeys(NUMBERS[:3], np.float32)),
}


@pytest.mark.parametrize("row", [WITH_GAP, COMPLETE])
@pytest.mark.parametrize("store", STORES)
def test_a_copy_is_barred_however_it_was_stored(store, row):
    copy = STORES[store](TABLE.iloc[[row]])
    assert private_rows(TABLE, copy) == [row]
    both = pd.concat([TABLE, copy], ignore_index=True)
    for private in row, 300:
        assert private_rows(both, {"indices": [private]}) == [row, 300]


@pytest.mark.parametrize(
    "change", [lambda x: x.round({"income": 0, "height": 2}), lambda x: x.assign(age=np.nan)]
)
def test_an_outside_copy_may_lack_cells_or_digits(change):
    assert private_rows(TABLE, change(TABLE.iloc[[COMPLETE]])) == [COMPLETE]


@pytest.mark.parametrize("column", ["job", "town", *NUMBERS])
def test_one_other_cell_makes_another_record(column):
    other = TABLE.iloc[[COMPLETE]].copy()
    other[column] += 1 if column in NUMBERS else "s"
    assert private_rows(TABLE, other) == []
    both = pd.concat([TABLE, other], ignore_index=True)
    assert private_rows(both, {"indices": [COMPLETE]}) == [COMPLETE]


@pytest.mark.parametrize(
    "keys",
    [
        {"budget": 5, "function": "log_det", "scale": "standard"},
        {"budget": 5, "similarity": "knn", "given": TABLE.head(3)},
        {"budget": 5, "optimizer": {"name": "sampled", "size": 60}},
        {"partition": 3},
    ],
)
def test_runs_and_their_pages_take_records(keys):
    job = job_of(RECORDS, **keys)
    result = run_selection(job)
    assert np.isfinite(result.value)
    assert not re.search(r"\bnan\b", render_page(result, job))


def test_match_pairs_records_with_their_copies():
    matching = smisum.match(TABLE, TABLE.iloc[10:13], budget=3, match={"likeness": 20})
    assert sorted(matching.pairs) == [(10, 0), (11, 1), (12, 2)]


@pytest.mark.parametrize(("scale", "origin"), [("none", 0), ("center", 20)])
def test_numbers_keep_their_units_under_a_scale_that_asks_for_that(scale, origin):
    table = pd.DataFrame({"x": [10, np.nan, 30], "kind": ["a", "a", "b"]})
    rows = job_of(as_records(table), scale=scale).view.similarity.points[slice(0, 3)]
    assert rows[:, 0].tolist() == [10 - origin, 20 - origin, 30 - origin]
    assert np.linalg.norm(rows[0, 1:] - rows[2, 1:]) == pytest.approx(0.5)


def test_sparse_features_are_not_ranked():
    with pytest.raises(smisum.InputError, match="rank needs dense"):
        smisum.select(sparse.eye_array(4, format="csr"), budget=1, scale="rank")
