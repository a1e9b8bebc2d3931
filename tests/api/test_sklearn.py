"""`Selector` is a scikit-learn estimator with the picks of `select`."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import smisum
from smisum.sklearn import EXPECTED_FAILED_CHECKS, Selector
from tests import reference

ROWS = np.random.default_rng(0).normal(size=(80, 16))
X, NEW, Y = ROWS[:60], ROWS[60:], np.repeat(["a", "b", "c"], [30, 20, 10])


def test_it_passes_the_estimator_checks_but_those_that_it_declares():
    checks = check_estimator(Selector(3), on_skip=None, on_fail=None)
    failed = {x["check_name"]: x["exception"] for x in checks if x["status"] == "failed"}
    assert failed.keys() == EXPECTED_FAILED_CHECKS.keys(), failed
    assert len(checks) > 40


@pytest.mark.parametrize("convert", [np.asarray, sparse.coo_matrix, pd.DataFrame])
def test_it_picks_as_select_does_and_predicts_the_nearest_pick(convert):
    selector = Selector(k=5).fit(convert(X))
    assert selector.indices_.tolist() == smisum.select(X, k=5).indices
    nearest = reference.cosine(ROWS, signed=True)[:, selector.indices_].argmax(axis=1)
    assert selector.weights_.tolist() == np.bincount(nearest[:60]).tolist()
    again = pickle.loads(pickle.dumps(selector))
    assert again.predict(convert(NEW)).tolist() == nearest[60:].tolist()


def test_a_table_is_read_by_smisum_and_new_rows_get_the_scale_of_the_fit():
    table = pd.DataFrame(ROWS[:, :2] * [1, 1e4], columns=["age", "income"])
    table["id"] = [f"u{row}" for row in range(80)]
    selector = Selector(5).fit(table[:60])
    scaled = ROWS[:, :2] / X[:, :2].std(axis=0)
    distances = np.linalg.norm(scaled[60:, None] - scaled[selector.indices_], axis=2)
    assert selector.predict(table[60:]).tolist() == distances.argmin(axis=1).tolist()
    assert selector.predict(table[60:61]).tolist() == [distances[0].argmin()]
    rows, targets = selector.fit_resample(table[:60])
    assert (rows.id.tolist(), targets) == (selector.result_.ids, None)


def test_classes_share_the_budget():
    rows, labels = (selector := Selector(0.1)).fit_resample(X, pd.Series(Y))
    assert labels.value_counts().to_dict() == {"a": 3, "b": 2, "c": 1}
    assert np.array_equal(rows, X[selector.indices_])
    assert pd.Series(selector.weights_).groupby(labels.to_numpy()).sum().tolist() == [30, 20, 10]
    by_class = smisum.select(X, k=6, per="y", metadata={"y": Y})
    assert selector.indices_.tolist() == by_class.indices


@pytest.mark.parametrize(
    ("y", "per_class"), [(X[:, 0], "auto"), (np.arange(60) // 2, "auto"), (X, "auto"), (Y, False)]
)
def test_other_targets_play_no_part(y, per_class):
    picks = Selector(6, per_class=per_class).fit(X, y).indices_
    assert picks.tolist() == smisum.select(X, k=6).indices


def test_sample_weights_are_item_weights():
    weights = np.arange(60.0) ** 2
    selector = Selector(5).fit(X, sample_weight=weights)
    expected = smisum.select(X, k=5, item_weight="w", metadata={"w": weights})
    assert selector.indices_.tolist() == expected.indices
    assert selector.weights_ == pytest.approx(np.bincount(selector.predict(X), weights))


def test_its_arguments_reach_the_spec_through_clone_and_a_pipeline():
    keys = {"function": "log_det", "optimizer": "stochastic", "private": Y == "a"}
    selector = Selector(**keys, random_state=3, spec={"budget": 4})
    pipeline = clone(make_pipeline(StandardScaler(), selector)).fit(X)
    expected = smisum.select(pipeline[0].transform(X), k=4, seed=3, **keys)
    assert pipeline[-1].result_ == expected
    assert pipeline.predict(X[expected.indices]).tolist() == [0, 1, 2, 3]


def test_the_module_is_an_attribute_and_names_its_extra():
    script = "import sys, smisum; sys.modules['sklearn'] = None; smisum.sklearn"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "`sklearn` extra" in done.stderr
