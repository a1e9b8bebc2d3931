"""A certificate is never below the optimum, and is close to it."""

import pytest

import smisum
from tests import instances, optima
from tests.clusters import POINTS, STEERING


@pytest.mark.parametrize(
    "name",
    ["generic", "smimax", "csmimax", "complement", "scsk both", "cost", "matching", "everything"],
)
@pytest.mark.parametrize("optimizer", ["auto", "random"])
def test_a_certificate_is_never_below_the_optimum(name, optimizer):
    keys = optima.PROBLEMS[name]
    for seed in range(12):
        instance = instances.make(seed, optima.SIZE)
        extra = {
            "certify": True,
            "optimizer": optimizer,
            "diversity": seed % 3 if "mode" in keys else None,
        }
        result, optimum = optima.solved(keys | extra, instance)
        if result.upper_bound is None:
            assert instance.keys["function"] == "log_det"
        else:
            assert result.upper_bound >= optimum


def test_a_certificate_respects_include():
    instance = instances.make(0, 10)
    result = smisum.select(**instance.keys, budget=3, include={"indices": [4, 5]}, certify=True)
    optimum = max(instance.f([4, 5, item]) for item in range(10))
    assert result.upper_bound == pytest.approx(optimum)


@pytest.mark.parametrize("keys", [{}, {"private": STEERING["private"], "diversity": 1}])
def test_the_dual_bound_is_tight(keys):
    result = smisum.select(POINTS[:1000], budget=40, certify=True, **keys)
    assert 0.98 < result.value / result.upper_bound < 1
