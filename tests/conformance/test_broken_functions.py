"""Each check can fail: a function with one deliberate fault is caught by the check meant for it."""

from dataclasses import replace

import numpy as np
import pytest

from smisum.functions.base import COVERAGE, DefinitionState, SetFunction
from smisum.functions.facility_location import FacilityLocation
from smisum.functions.truncation import Truncation
from smisum.kernels.tracking import Estimate
from tests.conformance import checks
from tests.conformance.cases import MEASURES, SIZE, Subject, functions

SCORES = np.array([3.0, 2.0, 1.0, 0.5, 4.0, 2.5, 1.0, 2.0, 3.0])


class Sound(SetFunction):
    traits = COVERAGE
    state = DefinitionState

    def value(self, items):
        return float(np.sqrt(SCORES[items].sum()))

    def start(self):
        return self.state(self)


def with_state(**methods):
    function = Sound()
    function.state = type("Broken", (DefinitionState,), methods)
    return function


def with_value(value, traits=COVERAGE):
    function = Sound()
    function.value, function.traits = value, traits
    return function


def claiming(function, **traits):
    function.traits = replace(function.traits, **traits)
    return function


def forgetful():
    def absorb(state, items):
        state.total = state.total + SCORES[items].sum()

    return with_state(
        total=0.0,
        _absorb=absorb,
        _release=lambda state, item: None,
        gains=lambda state, items: np.sqrt(state.total + SCORES[items]) - np.sqrt(state.total),
    )


def sharing():
    """Writes into an array that its copies share."""

    def clear(state):
        state.total = np.zeros(1)

    def absorb(state, items):
        state.total += SCORES[items].sum()

    return with_state(
        _clear=clear,
        _absorb=absorb,
        gains=lambda state, items: np.sqrt(state.total + SCORES[items]) - np.sqrt(state.total),
    )


class CapsForFloors(FacilityLocation):
    closed_conditional = FacilityLocation.closed_information


def wrong_closed_form():
    sound = functions()["facility_location-0-signed-cosine"]
    return CapsForFloors(sound.kernel, sound.traits, sound.floors, sound.caps)


def rising_gains(items):
    """Item 5 is worth little, until item 0 is there."""
    return float(len(items) + 3 * (0 in items) - 0.5 * (5 in items) + 9 * ({0, 5} <= set(items)))


def greedy_trap(items):
    return float(100 if {3, 4, 5} <= set(items) else np.isin(items, [0, 1, 2]).sum())


BROKEN = {
    "not normalized": (with_value(lambda items: 1.0 + len(items)), "f", "value", "empty set"),
    "wrong gains": (with_state(gains=lambda _, items: SCORES[items]), "f", "state", "gains"),
    "wrong losses": (with_state(losses=lambda _, items: SCORES[items]), "f", "state", "losses"),
    "ignores removal": (forgetful(), "f", "state", "gains"),
    "copies share an array": (sharing(), "f", "state", "gains"),
    "overconfident estimates": (
        with_state(estimates=lambda _: Estimate(np.ones(SIZE), 1e-6)),
        *("f", "state", "estimates"),
    ),
    "not monotone": (with_value(lambda items: -float(len(items))), "f", "traits", "monotone"),
    "not submodular": (with_value(rising_gains), "f", "traits", "submodular"),
    "MI not submodular": (
        claiming(Truncation(4), submodular_mi=True),
        *("mi-outside", "traits", "submodular"),
    ),
    "not pairwise": (claiming(Sound(), pairwise=True), "cmi-outside", "traits", "pairwise"),
    "wrong closed form": (wrong_closed_form(), "gain-outside", "closed_forms", "closed"),
    "misleads lazy": (with_value(rising_gains), "f", "lazy", "lazy"),
    "breaks the guarantee": (with_value(greedy_trap), "f", "greedy", "guarantee"),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_the_fault_is_caught(fault):
    function, measure, check, complaint = BROKEN[fault]
    check = getattr(checks, f"check_{check}")
    assert check in checks.CHECKS
    with pytest.raises(AssertionError, match=complaint):
        check(Subject(function, *MEASURES[measure]))


@pytest.mark.parametrize("measure", MEASURES)
def test_a_sound_function_that_gives_only_its_value_passes(measure):
    for check in checks.CHECKS:
        check(Subject(Sound(), *MEASURES[measure]))
