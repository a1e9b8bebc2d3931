"""Keywords are the keys of a spec, and a type checker knows them."""

import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

import smisum
from smisum.api.keywords import SHORT_KEYS, ComparisonKeys
from smisum.spec.load import load_spec
from smisum.spec.schema import COMPARISON_KEYS, NESTED_KEYS, Spec
from tests.conftest import ROOT


def test_the_typed_keys_are_the_specs():
    keys = {*Spec.__struct_fields__, *NESTED_KEYS, *SHORT_KEYS}
    assert smisum.SpecKeys.__optional_keys__ == keys
    assert ComparisonKeys.__optional_keys__ == keys | {*COMPARISON_KEYS}


@pytest.mark.parametrize(
    ("k", "recorded", "size"),
    [
        (4, 4, 4),
        (np.int64(4), 4, 4),
        (1.0, 1, 1),
        (0.1, "10%", 4),
        (0.07, "7%", 3),
        (np.float32(0.1), "10%", 4),
        (1e-7, "0.00001%", 1),
        ("25%", "25%", 10),
    ],
)
def test_k_is_the_budget_and_a_float_below_one_is_a_share(points, k, recorded, size):
    result = smisum.select(points, k=k)
    assert (len(result.indices), result.spec["budget"]) == (size, recorded)
    assert result == smisum.select(points, budget=k) == smisum.select(points, spec=result)


@pytest.mark.parametrize("keys", [{"k": 2, "budget": 2}, {"k": 0.0}, {"k": 1.5}, {"k": True}])
def test_a_bad_budget_is_refused(points, keys):
    with pytest.raises(smisum.InputError, match="budget"):
        smisum.select(points, **keys)


def test_k_overrides_a_specs_budget_in_any_function(points):
    assert len(smisum.select(points, spec={"budget": 9}, k=2, budget=None).indices) == 2
    assert len(smisum.sample(points, k=np.int8(3), seed=np.uint8(1)).samples[0]) == 3
    assert smisum.compare(points, k=0.1).rows[0]["size"] == 4


@pytest.mark.parametrize("data", [["a b.", "c/d"], {"a": [0.5, 1.5]}, np.eye(2)])
def test_data_reaches_its_reader_untouched(data):
    spec = load_spec({"features": data, "query": {"features": data}})
    assert spec.features.data is spec.query.features.data is data


PROGRAM = """
from typing import Any
import numpy as np
import pandas as pd
from scipy import sparse
import smisum

rows = np.zeros((9, 2))
result = smisum.select(rows, k=0.5, private=rows[:, 0] > 0, exclude=range(2), seed=np.int64(1))
smisum.select(sparse.csr_array(rows), budget=3, query={"indices": [1]}, given=result)
smisum.select(pd.DataFrame(rows), budget="5%", function=lambda items: len(items))
dotted: dict[str, Any] = {"function.ridge": 2, "query.pick": False}
smisum.select("a.csv", spec="a.yaml", **dotted)
smisum.select(**result.spec).to_frame().head()
smisum.evaluate(rows, selection=[0, 1], references=[[0]]).value + 1
smisum.compare("a.csv", grid={"budget": [1, 2]})
smisum.rerank(rows, 3, scores=[1.0, 2.0], diversity="30%").indices[0] + 1
smisum.sklearn.Selector(k=3).fit(rows).indices_.tolist()
smisum.select(rows, budgit=3)  # Wrong.
smisum.select(rows, k=[3])  # Wrong.
smisum.sample(rows, grid={})  # Wrong.
smisum.selct(rows)  # Wrong.
"""


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("mypy"), reason="mypy comes with the dev extra")
def test_mypy_flags_the_wrong_calls_and_no_others(tmp_path):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", program]
    report = subprocess.run(command, capture_output=True, text=True, cwd=ROOT).stdout
    flagged = {
        int(line.partition("program.py:")[2].partition(":")[0])
        for line in report.splitlines()
        if ": error:" in line
    }
    lines = enumerate(PROGRAM.splitlines(), 1)
    assert flagged == {number for number, line in lines if "Wrong" in line}, report
