"""A comparison scores every run as it would be alone, and ranks them fairly."""

import csv
import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import smisum
from tests import reference
from tests.conftest import ROOT
from tests.observing import opened_paths
from tests.photos import save_scenes

X = np.random.default_rng(0).random((60, 16)) ** 3
RUNS = {
    "plain": {},
    "cut": {"function": {"name": "graph_cut", "lambda": 0.1}},
    "det": {"function": "log_det", "query": {"indices": [3, 4]}},
    "saturated": {"function": "saturated_cover"},
    "rest": {"mode": "complement"},
    "lucky": {"optimizer": "stochastic"},
    "far": {"similarity": "rbf"},
}


def test_the_smaller_budgets_of_a_greedy_run_cost_nothing():
    f, calls = reference.facility_location(reference.cosine(X), 60), []

    def cost(budgets):
        calls.clear()
        smisum.compare(
            X, function=lambda items: calls.append(1) or f(items), grid={"budget": budgets}
        )
        return len(calls)

    assert cost([2, "20%", 5]) == cost([12]) > cost([5])


def test_each_row_is_that_of_a_separate_run():
    rows = smisum.compare(X, runs=RUNS, grid={"budget": [2, "20%", 5]}).rows
    assert len(rows) == 21
    s = reference.cosine(X)
    for row in rows:
        alone = smisum.select(X, budget=row["budget"], **RUNS[row["run"]])
        picks = alone.indices
        assert (row["size"], row["value"]) == (len(picks), pytest.approx(alone.value))
        assert row["coverage"] == pytest.approx(s[:, picks].max(axis=1).mean())
        assert row["query_representation"] == pytest.approx(s[[3, 4]][:, picks].max(axis=1).mean())
        others = s[np.ix_(picks, picks)] - np.eye(len(picks))
        assert row["diversity"] == pytest.approx(1 - others.max(axis=1).mean())


def test_the_ranking_is_not_by_each_runs_own_value():
    runs = {"big": {"function": {"name": "graph_cut", "lambda": 1000}}, "plain": {}}
    comparison = smisum.compare(X, budget=6, runs=runs)
    assert comparison.rows[0]["value"] > comparison.rows[1]["value"]
    assert [line["run"] for line in comparison.ranking] == ["plain", "big", "(random)"]
    reverse = smisum.compare(X, budget=6, runs=runs, metrics=["-coverage"])
    assert [line["run"] for line in reverse.ranking][:2] == ["big", "plain"]


def test_the_references_agreement_is_each_against_the_others():
    counts, people = (X > 0.3).astype(int), [[0, 1, 2], [1, 2, 3], [4, 5]]
    *_, line = smisum.compare(counts, budget=3, references=people).ranking
    each = [
        smisum.evaluate(counts, selection=one, references=list(others)).metrics.vrouge
        for one, others in zip(people[::-1], combinations(people, 2), strict=True)
    ]
    assert (line["run"], line["vrouge"]) == ("(references)", pytest.approx(np.mean(each)))


def test_columns_are_fixed_once_and_the_collection_is_read_once(folder):
    pd.DataFrame(X).add_prefix("x").assign(price=np.arange(60) * 100).to_csv("t.csv", index=False)
    runs = {"free": {}, "paid": {"cost": {"column": "price", "limit": 1e9}}}
    with opened_paths() as opened:
        free, paid = smisum.compare("t.csv", budget=4, runs=runs).rows
    assert free["value"] == paid["value"] == pytest.approx(smisum.select(X, budget=4).value)
    with opened_paths() as by_one_run:
        smisum.select("t.csv", budget=4, **runs["paid"])
    assert 0 < opened.count(folder / "t.csv") <= by_one_run.count(folder / "t.csv")


def test_other_features_of_the_same_items_are_judged_on_the_shared_ones():
    rows = smisum.compare(X, budget=4, runs={"few": {"features": X[:, :2]}, "all": {}}).rows
    picks = smisum.select(X[:, :2], budget=4).indices
    assert rows[0]["coverage"] == pytest.approx(reference.cosine(X)[:, picks].max(axis=1).mean())


@pytest.mark.slow
def test_the_command_ranks_runs_over_many_collections_and_reports_failures(cli, folder):
    for name, part in {"a": X[:30], "b": X[30:], "c": -X}.items():
        np.save(name, part)
        Path(f"{name}.json").write_text("[[0, 1], [1, 2]]")
    Path("spec.yaml").write_text(
        "features: '*.npy'\nreferences: {name}.json\nbudget: 3\n"
        "runs: {'=$x^$': {}, _tags: {function: concave_over_modular}}\n"
        "grid: {diversity.weight: [0, 1]}"
    )
    done = cli("compare", "-c", "spec.yaml", "-o", "out", status=1)
    assert "3 collections, ranked by vrouge" in done.stdout
    assert "_tags on c: " in done.stderr
    rows = [*csv.DictReader(Path("out/results.csv").read_text().splitlines())]
    assert [(row["run"], row["collection"]) for row in rows if row["diversity.weight"] == "1"] == [
        (run, name) for run in ("'=$x^$", "_tags") for name in "abc"
    ]
    assert (len(rows), sum(bool(row["error"]) for row in rows)) == (12, 2)
    with Image.open("out/vrouge.png") as plot:
        assert plot.width > 400
    listed = cli(
        "compare", "a.npy", "-c", "spec.yaml", "--set", "diversity.weight=2", "--format", "json"
    )
    assert len(json.loads(listed.stdout)["rows"]) == 2
    flags = "--set", "runs.det.function=log_det", "--set", "runs.det.function.ridge=2"
    (row,) = json.loads(cli("compare", "a.npy", "-k", 3, *flags, "--format", "json").stdout)["rows"]
    assert (
        row["value"]
        == smisum.select("a.npy", budget=3, function={"name": "log_det", "ridge": 2}).value
    )
    assert "run `smisum compare`" in cli("select", "-c", "spec.yaml", status=2).stderr


@pytest.mark.slow
def test_the_papers_figure_1_ranks_its_runs_in_order(folder):
    comparison = smisum.compare(spec=ROOT / "configs/figure1.yaml", output="out")
    assert [line["run"] for line in comparison.ranking if line["rank"]] == [
        *("I on clusters", "f on clusters", "I with noise", "f with noise"),
        *("QB, diversity.weight=0", "QB, diversity.weight=1", "f"),
        *("PP, diversity.weight=1", "PP, diversity.weight=0"),
    ]
    assert sum(len(panel.metrics) for panel in comparison.panels) == 4
    with Image.open("out/overview.png") as plot:
        assert plot.width > 2000


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"grid": {"seed": range(400), "budget": range(1, 400)}}, "the limit is 100,000"),
        ({"grid": {"budget": []}}, "nothing is listed"),
        ({"grid": {"budjet": [1]}}, "Did you mean 'budget'"),
        ({"budget": 2, "runs": ["a"]}, "expected a mapping"),
        ({"budget": 2, "metrics": "coverge"}, "Did you mean 'coverage'"),
        ({"runs": {"a": {"partition": 2}}}, "runs.a: partition"),
        (
            {"budget": 2, "private": {"indices": [0]}, "runs": {"a": {"mode": "generic"}}},
            "ignore private",
        ),
    ],
)
def test_a_comparison_that_cannot_be_made_is_explained(keys, message):
    with pytest.raises(smisum.InputError, match=message):
        smisum.compare(X, **keys)


def test_a_run_gains_nothing_by_failing_at_small_budgets():
    runs = {"held": {"function": "graph_cut", "include": {"indices": [*range(6)]}}, "plain": {}}
    comparison = smisum.compare(X, runs=runs, grid={"budget": [1, 2, 20]})
    assert [(line["run"], line["size"]) for line in comparison.ranking] == [
        ("plain", 20),
        ("held", 20),
        ("(random)", 20),
    ]


def test_a_runs_own_keys_beat_the_grid_and_get_their_own_baselines():
    runs = {"few": {"budget": 3}, "many": {"budget": 30}}
    comparison = smisum.compare(X, runs=runs, grid={"budget": [9]}, metrics=["vrouge", "coverage"])
    assert [line["size"] for line in comparison.ranking] == [30, 3, 30, 3]
    assert comparison.notes == ["metrics: no run has vrouge."]


def test_a_grid_of_private_sets_does_not_name_them():
    sets = [{"ids": ["secret0"]}, {"ids": ["secret1"]}, {"ids": ["secret?"]}]
    table = pd.DataFrame(X).assign(id=[f"secret{row}" for row in range(60)])
    rows = smisum.compare(table, budget=2, grid={"private": sets}).rows
    assert [row["private"] for row in rows] == ["set 1", "set 2", "set 3"]
    assert "secret" not in str(rows)


def test_accuracy_is_measured_in_each_runs_own_space_and_ranks_embedders(folder, random):
    labels = np.arange(200) % 4
    np.savez("poor.npz", features=random.normal(size=(200, 3)), label=labels)
    np.save("good.npy", good := np.eye(16)[labels] + random.normal(0, 0.3, (200, 16)))
    runs = {"poor": {}, "good": {"features": "good.npy"}}
    ranking = smisum.compare("poor.npz", budget=12, runs=runs).ranking
    assert [line["run"] for line in ranking] == ["good", "poor", "(random)"]
    assert ranking[0]["coverage"] < ranking[1]["coverage"]
    picks = np.array(smisum.select(good, budget=12).indices)
    guesses = labels[picks[reference.cosine(good)[:, picks].argmax(axis=1)]]
    assert ranking[0]["accuracy"] == pytest.approx(np.delete(guesses == labels, picks).mean())


def test_subfolders_are_labels(folder):
    for name, seeds in {"cats": range(4), "dogs": range(4, 8)}.items():
        save_scenes(folder / "album" / name, seeds)
    row = smisum.compare("album", budget=6).rows[0]
    assert (row["labels.cats"] + row["labels.dogs"], row["accuracy"] in (0, 0.5, 1)) == (6, True)


def test_a_line_has_the_spread_over_seeds_and_collections(cli, random):
    for name in "ab":
        np.save(name, random.normal(size=(40, 3)))
    keys = {"budget": 3, "optimizer": "random", "grid": {"seed": [0, 1, 2]}}
    comparison = smisum.compare("a.npy", "b.npy", **keys)
    scores, (line, _) = [row["coverage"] for row in comparison.rows], comparison.ranking
    assert [line["coverage"], line["coverage_sd"]] == pytest.approx(
        [np.mean(scores), np.std(scores, ddof=1)]
    )
    flags = "-k", 3, "--set", "optimizer=random", "--set", "grid.seed=[0, 1, 2]"
    assert (
        f"{line['coverage']:.4f} ± {line['coverage_sd']:.2g}"
        in cli("compare", "a.npy", "b.npy", *flags).stdout
    )
