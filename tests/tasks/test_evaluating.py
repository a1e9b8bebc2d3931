"""A selection from anywhere is scored by the objective, VROUGE and representation."""

import json

import numpy as np
import pandas as pd
import pytest

import smisum
from tests import reference

TAGS = pd.DataFrame({"id": list("abcd"), "tags": ["x;y", "x", "y;z", "w"]})


def test_vrouge_counts_clipped_matches():
    # The summary has x twice and y once. It shares {x, y} of 4 words, then {x} of 2.
    references = {"summaries": [["a", "c"], [1, 3]]}
    metrics = smisum.evaluate(TAGS, selection=["a", "b"], references=references).metrics
    assert (metrics.vrouge, metrics.vrouge_precision) == (3 / 6, 3 / 6)
    metrics = smisum.evaluate(TAGS, selection=[0], references=references).metrics
    assert (metrics["vrouge"], metrics["vrouge_precision"]) == (3 / 6, 3 / 4)


def test_vrouge_counts_the_words_that_are_given(folder):
    (folder / "people.json").write_text("[[0]]")
    references = {"summaries": "people.json", "words": [[4, 0], [1, 9], [0, 0], [0, 0]]}
    evaluation = smisum.evaluate(TAGS, selection=[1], references=references)
    assert (evaluation.metrics.vrouge, evaluation.metrics.vrouge_precision) == (0.25, 0.1)
    assert not any("codebook" in note for note in evaluation.notes)


def test_other_features_get_a_codebook_and_a_note(random):
    points = np.repeat(np.eye(3), 3, axis=0) * 50 + random.normal(size=(9, 3)) + 1e9
    references = {"summaries": [[0, 3]]}
    for seed in range(5):
        alike, apart = (
            smisum.evaluate(points, selection=picks, references=references, seed=seed)
            for picks in ([1, 4], [6, 7])
        )
        assert (alike.metrics.vrouge, apart.metrics.vrouge) == (1, 0)
    assert "codebook" in alike.notes[0]


def test_representation_ignores_the_strengths(random):
    points = random.normal(size=(30, 16))
    s = reference.cosine(points)
    result = smisum.select(
        points[:27],
        budget=4,
        metadata={"Class": ["p", "q", "q"] * 9},
        query={"features": points[27:], "strength": 2},
        private={"indices": [0, 1]},
    )
    best = s[:, result.indices].max(axis=1)
    assert result.metrics.query_representation == pytest.approx(best[27:].mean())
    assert result.metrics.private_representation == round(best[:2].mean(), 2)
    assert result.metrics.labels["q"] == sum(index % 3 > 0 for index in result.indices)


def test_a_result_is_scored_on_its_own_columns(folder, random):
    table = pd.DataFrame(random.random((20, 3)), columns=["x", "y", "fold"]).round(1)
    table.to_csv("t.csv", index=False)
    result = smisum.select("t.csv", budget=3, exclude={"where": {"fold": table.fold[0]}})
    assert smisum.evaluate("t.csv", selection=result).value == pytest.approx(result.value)
    assert smisum.evaluate("t.csv", selection=result.indices).value != pytest.approx(result.value)


def test_a_result_alone_is_scored_under_its_own_spec(folder, random):
    np.save("a.npy", random.random((20, 3)))
    result = smisum.select("a.npy", budget=3, function="log_det")
    (folder / "result.json").write_text(result.to_json())
    assert smisum.evaluate(selection="result.json").value == pytest.approx(result.value)


def test_a_result_follows_its_ids_into_a_reordered_file():
    result = smisum.select(TAGS, budget=2)
    assert smisum.evaluate(TAGS[::-1], selection=result).value == pytest.approx(result.value)


def test_a_csv_result_follows_its_ids_too(folder):
    (folder / "r.csv").write_text("rank,index,id,gain,value\n1,0,a,2,2\n")
    assert smisum.evaluate(TAGS[::-1], selection="r.csv").value == 2


def test_graph_cuts_closed_form_takes_outside_given_items(random):
    points = random.random((12, 16))
    keys = {"function": "graph_cut", "query": points[10:11], "given": points[11:]}
    result = smisum.select(points[:10], budget=2, **keys)
    assert smisum.evaluate(points[:10], selection=result, **keys).value == pytest.approx(
        result.value
    )


def test_a_singular_selection_is_worth_minus_infinity():
    function = {"name": "log_det", "ridge": 0}
    evaluation = smisum.evaluate(np.ones((2, 2)), selection=[0, 1], function=function)
    assert evaluation.value == -np.inf
    assert json.loads(evaluation.to_json())["value"] is None


@pytest.mark.parametrize(
    ("selection", "references", "message"),
    [
        ("a\r\nzz\r\n", "[[0]]", "picks.txt: features has no id 'zz'"),
        ("a\rb\ra\r", "[[0]]", "entry 3 repeats"),
        ("\n", "[[0]]", "empty"),
        ('{"indices": [0', "[[0]]", "picks.txt: .*truncated"),
        ('{"value": 1}', "[[0]]", "give a result"),
        ("a", "[0, 1]", "a list of summaries"),
        ("a", "[[0], [9]]", "summary 1: there is no row 9"),
        ("a", '[[0, "b"]]', "either indices"),
    ],
)
def test_bad_selections_and_references_are_explained(folder, selection, references, message):
    (folder / "picks.txt").write_text(selection)
    (folder / "people.json").write_text(references)
    with pytest.raises(smisum.InputError, match=message):
        smisum.evaluate(TAGS, selection="picks.txt", references="people.json")
