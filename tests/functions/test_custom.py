"""A function of which only the value is known works wherever a built-in one does."""

import numpy as np
import pytest

import smisum
from tests import reference
from tests.vectors import QUERY, SIZE, S, X

INSIDE = {"query": {"indices": [1, 2]}, "private": {"indices": [5]}}


@pytest.mark.parametrize(
    "keys",
    [
        {"budget": 4},
        {"budget": 4, "mode": "complement"},
        {"budget": 4, "per": "side", "metadata": {"side": np.zeros(12)}},
        {"budget": 4, "mode": "smimax", "query": INSIDE["query"], "diversity": 0.1},
        {"budget": 4, "mode": "cgmax", "private": INSIDE["private"]},
        {"budget": 4, "mode": "csmimax", "diversity": 0.1, **INSIDE},
        {"budget": 4, "mode": "nsmimax", **INSIDE},
        {"budget": 4, "limits": {"query": "50%"}, "query": INSIDE["query"]},
        {"partition": 3},
        {"mode": "centroid", "sets": {"a": {"indices": [0, 1]}, "b": {"indices": [1, 6]}}},
    ],
    ids=lambda keys: keys.get("mode", [*keys][-1]),
)
def test_a_value_alone_serves_every_mode(keys):
    own = smisum.select(X[:12], function=reference.facility_location(S, 12), **keys)
    built_in = smisum.select(X[:12], **keys)
    assert own.value == pytest.approx(built_in.value)
    assert own.spec["function"]["value"] == "<in memory>"


def test_a_function_of_feature_rows_takes_outside_items():
    def value(rows):
        return np.sqrt(rows.sum(axis=0)).sum()

    keys = {"budget": 5, "query": abs(X[QUERY])}
    custom = {"name": "custom", "value": value, "takes": "features"}
    built_in = smisum.select(abs(X[:SIZE]), function="concave_over_modular", **keys)
    assert smisum.select(abs(X[:SIZE]), function=custom, **keys).indices == built_in.indices
    with pytest.raises(smisum.InputError, match="outside items have no indices"):
        smisum.select(X, function=len, **keys)
    with pytest.raises(smisum.InputError, match="returned nan"):
        smisum.select(X, function=lambda items: np.nan, budget=2)
