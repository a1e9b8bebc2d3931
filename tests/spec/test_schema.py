"""The JSON schema takes what smisum takes, and no mistake."""

import json

import jsonschema
import pytest
import yaml

import smisum
from smisum.spec.catalogue import json_schema
from tests.conftest import ROOT


def test_the_schema_takes_a_list_of_sets():
    jsonschema.validate({"private": ["a.npy", {"ids": "x", "lookalikes": "bar"}]}, json_schema())
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"private": [{"idz": "x"}]}, json_schema())


def test_the_schema_takes_every_example_and_result_and_no_mistake(cli):
    schema = json.loads(cli("schema").stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    for path in (ROOT / "configs").glob("*.yaml"):
        validator.validate(yaml.safe_load(path.read_text("utf-8")))
    validator.validate(smisum.select(spec=ROOT / "configs/mixture.yaml").spec)
    short = "{query: q.npy, diversity: 1e-4, private: {where: {label: no}}, partition: 3}"
    validator.validate(yaml.safe_load(short))
    validator.validate({"mode": "SMIMax", "function": "Log_Det", "seed": None})
    for mistake in "budjet: 3", "function: flat", "function: {name: log_det, ridge: -1}", "seed: x":
        assert not validator.is_valid(yaml.safe_load(mistake)), mistake
