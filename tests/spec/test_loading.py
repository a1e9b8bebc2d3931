"""A spec loads from YAML and overrides, or its mistake is named."""

import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import smisum
from smisum import InputError
from smisum.spec.load import load_spec, to_plain
from smisum.spec.schema import Spec
from smisum.spec.text import parse_spec


@pytest.fixture
def load(folder):
    def load(text, *overrides):
        (folder / "specs").mkdir(exist_ok=True)
        (folder / "specs/run.yaml").write_text(text)
        return load_spec("specs/run.yaml", overrides)

    return load


def test_scalars_are_converted_by_field(load):
    spec = load(
        """
        mode: CSMIMax
        function: {name: Log-Det, ridge: 1e-4}
        budget: 010
        query: {where: {label: no}, pick: no, strength: .5}
        private: {ids: [007, 010, 1.10, null]}
        given: null
        """
    )
    assert (spec.mode, spec.function.ridge, spec.budget) == ("csmimax", 1e-4, 10)
    assert (spec.query.where, spec.query.pick, spec.query.strength) == (
        {"label": ["no"]},
        False,
        0.5,
    )
    assert (spec.private.ids, spec.given) == (["007", "010", "1.10", "null"], None)


def test_paths_are_relative_to_where_they_were_written(load, folder):
    spec = load("features: a.npy\nquery: q.npy", ("metadata", "m.csv"))
    assert spec.features.path == folder / "specs/a.npy"
    assert spec.query.features.path == folder / "specs/q.npy"
    assert spec.metadata.path == folder / "m.csv"


def test_overrides_reach_any_key(load):
    spec = load(
        """
        function: {name: mixture, parts: [log_det, graph_cut]}
        query: {ids: [a], strength: 2}
        given: {ids: [b]}
        diversity: 1
        """,
        ("function.parts.0.function.ridge", "3"),
        ("query", {"indices": np.arange(2)}),
        ("given.where.label", "dog"),
        ("diversity.function", "set_cover"),
    )
    assert spec.function.parts[0].function.ridge == 3
    assert to_plain(spec)["query"] == {"indices": [0, 1], "strength": 2, "pick": True}
    assert to_plain(spec)["given"] == {"where": {"label": ["dog"]}, "chain": True}
    assert (spec.diversity.weight, spec.diversity.function.name) == (1, "set_cover")


@pytest.mark.parametrize(
    "override",
    [("private", {"ids": ["b"]}), ("private", {"indices": [1]}), ("private.ids", "x")],
)
def test_an_override_does_not_drop_the_specs_private_set(load, override):
    with pytest.raises(InputError, match="private"):
        load("private: {ids: [a]}", override)
    assert load("private: {ids: [a]}", ("private", "null"), override).private.ids != ["a"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("budgit: 3", "run.yaml: budgit: unknown key. Did you mean 'budget'"),
        ("query: {wher: {a: b}}", "query.wher: unknown key. Did you mean 'where'"),
        ("function: {name: log_det, rigde: 1}", "function.rigde: .*Did you mean 'ridge'"),
        ("function: facility", "'facility' is not known. Did you mean 'facility_location'"),
        ("function: {ridge: 1}", "function: add a name"),
        ("function: modular", "function: add the key column"),
        ("function: {name: mixture, parts: [{weight: 1}]}", r"parts\[0\]: name this part's"),
        ("function: {name: concave_over_modular, exponent: 0.3}", "Set concave: power"),
        ("diversity: {function: log_det}", "diversity: add the key weight"),
        ("diversity: -1", "diversity.weight: expected a number >= 0"),
        ("similarity: {name: rbf, bandwidth: nan}", "bandwidth: expected a number, not 'nan'"),
        ("seed: 1\nbudget: 2\nseed: 3", "line 3: the key 'seed' is repeated"),
        ("private: {ids: [a], ids: [b]}", "the key 'ids' is repeated"),
        ("private:", "private: the value is empty"),
        ("private: [a, b]", "private: expected a mapping"),
        ("private: {ids: [a], tags: [b]}", "not ids and tags"),
        ("include: {features: a.npy}", "include.features: unknown key"),
        ("mode: smimax", "smimax needs query"),
        ("mode: generic\nquery: q.npy", "generic would ignore query"),
        ("budget: 0", "budget: expected a whole number >= 1"),
        ("budget: 0.05", "10 or 5%"),
        ("budget: 150%", "10 or 5%"),
        ("features: '-'\nmetadata: '-'", "both read standard input"),
        ("mode: partition\npartition: 2\nprivate: p.npy", "partition would ignore private"),
        ("partition: 2\nbudget: 3", "partition would ignore budget"),
        ("partition: {blocks: 2, functions: [log_det, graph_cut]}", "objective: welfare"),
        ("mode: centroid", "centroid needs sets"),
        ("limits: {query: 1}", "no query set to limit"),
        ("limits: {private: 1}\nprivate: p.npy\nquery: q.npy", "scsk would ignore query"),
        ("limits: {query: half}", "a share such as 25%"),
        ("groups: {column: a, min: 3, max: 2}", r"groups\[0\]: min \(3\) is above max"),
        ("until: 90", "0.9 or 90%"),
        ("initial: r.json", "optimizer: local_search"),
        ("- a", "a spec is a YAML mapping"),
        ("budget: [1", "line 1"),
    ],
)
def test_mistakes_are_named(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_a_results_spec_runs_again_from_anywhere(folder, random, monkeypatch):
    np.save("a.npy", random.normal(size=(30, 3)) * [1, 1, 1e4])
    keys = {"function": "saturated_cover", "optimizer": "stochastic", "diversity": 0.5, "seed": 4}
    result = smisum.select("a.npy", budget="10%", query={"indices": [1, 2]}, **keys)
    (folder / "result.json").write_text(result.to_json())
    monkeypatch.chdir("/")
    for again in smisum.select(spec=folder / "result.json"), smisum.select(**result.spec):
        assert (again.indices, again.gains, again.spec) == (
            result.indices,
            result.gains,
            result.spec,
        )
    assert json.loads(result.to_json()) == result.to_dict()


def test_data_from_python_is_demanded_again():
    result = smisum.select(np.eye(3), budget=1, query=np.ones((1, 3)))
    with pytest.raises(InputError, match=r"query\.features: .*Pass it again"):
        smisum.select(np.eye(3), spec=result.spec)
    assert smisum.select(np.eye(3), spec=result.spec, query=np.ones((1, 3))) == result


KEYS = st.sampled_from([*Spec.__struct_fields__, "name", "ids", "where", "weight", "parts", "0"])
WORDS = st.sampled_from(["mixture", "log_det", "rbf", "1", "-1", "5%", "null", "", "²", "1e999"])
VALUES = st.recursive(
    WORDS | st.none() | st.floats() | st.booleans(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
)


@given(
    st.lists(st.tuples(st.lists(KEYS, min_size=1, max_size=3).map(".".join), VALUES), max_size=3)
)
def test_any_keys_give_a_spec_that_loads_again_or_a_clear_error(overrides):
    with suppress(InputError):
        plain = to_plain(load_spec(None, overrides))
        assert to_plain(load_spec(plain)) == plain


@given(
    st.lists(st.sampled_from([*"{}[],:-?&*!|>#'\"\n\t  ", "a", "budget", "<<", "---", "\ud800"]))
)
def test_any_text_gives_keys_or_a_clear_error(pieces):
    with suppress(InputError):
        assert json.dumps(parse_spec("".join(pieces), "spec.yaml"))


def test_a_json_spec_may_hold_emoji(load):
    assert load(json.dumps({"exclude": {"ids": ["a😀"]}})).exclude.ids == ["a😀"]


def test_a_spec_from_python_may_not_hold_itself():
    function = {"name": "mixture"}
    function["parts"] = [{"function": function}]
    with pytest.raises(smisum.InputError, match="nested over 40"):
        smisum.select(np.eye(2), budget=1, function=function)
