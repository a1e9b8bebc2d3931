"""Every function that smisum finds passes every check, and no check is idle."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest

from smisum.functions.base import SetFunction
from smisum.spec.terms import AnyFunction
from tests.conformance.cases import cases, check_settings
from tests.conformance.checks import CHECKS, check_lazy, check_sequence
from tests.conformance.hooks import HOOK_CHECKS, check_proxy_scores, check_restricted
from tests.conformance.subjects import MEASURES
from tests.engine import function_of

SET_FUNCTIONS = {name: x for name, x in cases().items() if not x.function.traits.ordered}
# The first case of each function and variant.
FIRSTS = {name.rsplit("-", 2)[0]: case for name, case in reversed(SET_FUNCTIONS.items())}


@pytest.mark.parametrize("case", cases())
def test_its_settings_say_what_it_uses(case):
    check_settings(cases()[case])


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("case", SET_FUNCTIONS)
def test_a_measure_keeps_every_promise(case, measure):
    subject = cases()[case].subject(measure)
    for check in CHECKS + HOOK_CHECKS:
        check(subject)


@pytest.mark.parametrize("case", [name for name in cases() if name not in SET_FUNCTIONS])
def test_a_function_of_the_order_keeps_its_promises(case):
    for measure in "f", "gain-inside", "gain-outside", "cmi-overlapping", "complement-given":
        check_sequence(cases()[case].subject(measure))
    for check in check_restricted, check_proxy_scores:
        check(cases()[case].subject("f"))


@pytest.mark.parametrize("variant", sorted(FIRSTS))
def test_among_many_items_no_better_one_is_skipped(variant):
    case = replace(FIRSTS[variant], size=40)
    for measure in "f", "gain-inside", "mi-outside", "complement":
        check_lazy(case.subject(measure))


def test_no_function_escapes_by_refusing_all_the_data():
    names = {settings.__struct_config__.tag for settings in get_args(AnyFunction)}
    assert {case.split("-")[0] for case in cases()} == names
    assert len(names) >= 17


@pytest.mark.parametrize("check", CHECKS + HOOK_CHECKS)
def test_some_built_in_function_gives_the_check_work(check):
    subjects = (case.subject(x) for x in ("f", "mi-outside") for case in FIRSTS.values())
    assert any(map(check, subjects))


def test_every_optional_hook_has_a_check():
    methods = {name for name, x in vars(SetFunction).items() if callable(x) and name[0] != "_"}
    assert {f"check_{name}" for name in methods - {"value", "start"}} == {
        check.__name__ for check in HOOK_CHECKS
    }


def test_swap_gains_count_rows_whose_other_products_are_far_below_zero():
    function = function_of(features=[[2, 0], [-2, 0], [3, 1]], similarity="dot")
    assert function.cells(np.array([0, 1])).swap_gains(1, np.array([2])) == pytest.approx([6])
