"""An item's weight counts as that many copies of its row."""

import numpy as np
import pytest

import smisum
from smisum import InputError
from tests import reference
from tests.clusters import EXAMPLES, ITEMS, SMALL

COUNTS = np.random.default_rng(0).integers(1, 6, 30)


def test_weights_that_leave_graph_cut_nothing_are_refused():
    with pytest.raises(InputError, match="Rescale the column"):
        smisum.select(
            ITEMS,
            budget=3,
            function="graph_cut",
            item_weight="w",
            metadata={"w": np.full(600, 1e-4)},
        )


@pytest.mark.parametrize(
    "function", ["facility_location", "graph_cut", {"name": "saturated_cover", "saturation": 0.05}]
)
@pytest.mark.parametrize(
    "keys",
    [{}, {"mode": "smimax", "query": EXAMPLES}, {"private": EXAMPLES, "lookalikes": "allow"}],
    ids=["generic", "query", "private"],
)
def test_an_item_weight_counts_as_that_many_copies(function, keys):
    keys = keys | {"function": function, "budget": 5, "scale": "none"}
    weighted = smisum.select(SMALL, metadata={"n": COUNTS}, item_weight="n", **keys)
    copies = np.repeat(np.arange(30), COUNTS - 1)
    repeated = smisum.select(
        np.vstack([SMALL, SMALL[copies]]), exclude={"indices": 30 + np.arange(len(copies))}, **keys
    )
    assert (weighted.indices, weighted.value) == (repeated.indices, pytest.approx(repeated.value))


@pytest.mark.parametrize("function", ["facility_location", "graph_cut"])
def test_item_weights_reach_measures_certificates_and_assignments(function):
    weights, s = COUNTS[:9] / 2 - 0.5, reference.cosine(SMALL[:9])
    keys = {"metadata": {"w": weights}, "item_weight": "w", "function": function}

    def f(items):
        items = list(items)
        if function == "graph_cut":
            return 2 * (weights @ s[:, items]).sum() - s[np.ix_(items, items)].sum()
        return weights @ s[:, items].max(axis=1, initial=0)

    result = smisum.select(SMALL[:9], budget=3, certify=True, **keys)
    assert result.upper_bound >= max(map(f, reference.subsets(range(9), 3))) - 1e-9
    assert smisum.set_function(SMALL[:9], **keys)([1, 4]) == pytest.approx(f([1, 4]))
    inner = smisum.select(SMALL[:9], budget=3, mode="complement", **keys)
    assert inner.value == pytest.approx(reference.complement(f, 9)(inner.indices))
    assigned = smisum.assign(SMALL[:9], selection=result, **keys)
    assert assigned.weights.tolist() == [weights[assigned.picks == x].sum() for x in result.indices]
