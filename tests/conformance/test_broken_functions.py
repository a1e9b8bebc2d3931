"""Each check can fail: a function with one deliberate fault is caught by the check meant for it."""

from dataclasses import fields, replace

import numpy as np
import pytest

from smisum.functions.base import COVERAGE, DefinitionState, SetFunction, Traits
from smisum.functions.facility_location import FacilityLocation
from smisum.functions.ground import FunctionSettings
from smisum.functions.measures import ConditionalGain
from smisum.functions.mixture import Mixture
from smisum.functions.truncation import Truncation
from smisum.kernels.features import CosineSettings
from smisum.kernels.tracking import Estimate
from tests.conformance.cases import Case, cases, check_settings
from tests.conformance.checks import CHECKS, check_lazy, check_sequence
from tests.conformance.hooks import HOOK_CHECKS, check_restricted
from tests.conformance.subjects import MEASURES, SIZE, Subject

SCORES = np.array([3.0, 2.0, 1.0, 0.5, 4.0, 2.5, 1.0, 2.0, 3.0])
FACILITY = cases()["facility_location-0-signed-cosine"].function
BY_NAME = {x.__name__.removeprefix("check_"): x for x in [*CHECKS, *HOOK_CHECKS, check_sequence]}


class Sound(SetFunction):
    traits = COVERAGE

    def value(self, items):
        return float(np.sqrt(SCORES[items].sum()))


def sound_but(**attributes):
    return type("Broken", (Sound,), attributes)()


def with_value(value):
    return sound_but(value=lambda _, items: value(items))


def with_state(**methods):
    return sound_but(start=lambda self: type("Broken", (DefinitionState,), methods)(self))


def facility_but(**methods):
    parts = {field.name: getattr(FACILITY, field.name) for field in fields(FACILITY)}
    return type("Broken", (FacilityLocation,), methods)(**parts)


def with_cells(**changes):
    def cells(_, picks):
        sound = FACILITY.cells(picks)
        return replace(sound, **{key: make(getattr(sound, key)) for key, make in changes.items()})

    return facility_but(cells=cells)


def claiming(function, **traits):
    function.traits = replace(function.traits, **traits)
    return function


class Forgetful(DefinitionState):
    """Keeps a total, which removal leaves as it was."""

    total = 0.0

    def add(self, items):
        super().add(items)
        self.total = self.total + SCORES[items].sum()

    def remove(self, item):
        self.members = self.members[self.members != item]

    def gains(self, items):
        return np.sqrt(self.total + SCORES[items]) - np.sqrt(self.total)


class Sharing(DefinitionState):
    """Writes into an array that its copies share."""

    def __init__(self, function):
        super().__init__(function)
        self.total = np.zeros(1)

    def add(self, items):
        super().add(items)
        self.total[:] = SCORES[self.members].sum()

    def remove(self, item):
        super().remove(item)
        self.total[:] = SCORES[self.members].sum()

    gains = Forgetful.gains


def sum_of_gains(state, items):
    gain = state.gains(items).sum()
    state.add(items)
    return gain


def without_offset(_, picks):
    relaxation = FACILITY.relaxation(picks)
    relaxation.__class__ = type("Broken", (type(relaxation),), {"offset": 0.0})
    return relaxation


def rising_gains(items):
    """Item 5 is worth little, until item 0 is there."""
    return float(len(items) + 3 * (0 in items) - 0.5 * (5 in items) + 9 * ({0, 5} <= set(items)))


def greedy_trap(items):
    return float(100 if {3, 4, 5} <= set(items) else np.isin(items, [0, 1, 2]).sum())


def giving(hook, answer):
    return sound_but(**{hook: lambda *_: answer})


FALLING = Traits(monotone=False, submodular=True)
# For each fault: the function, the check with its measure if that is not f, and the complaint.
BROKEN = {
    "not normalized": (with_value(lambda items: 1.0 + len(items)), "value", "empty set"),
    "wrong gains": (with_state(gains=lambda _, items: SCORES[items]), "state", "gains"),
    "wrong losses": (with_state(losses=lambda _, items: SCORES[items]), "state", "losses"),
    "ignores removal": (sound_but(start=lambda self: Forgetful(self)), "state", "gains"),
    "copies share an array": (sound_but(start=lambda self: Sharing(self)), "state", "gains"),
    "overconfident": (
        with_state(estimates=lambda _: Estimate(np.ones(SIZE), 1e-6)),
        "state",
        "estimates",
    ),
    "low upper bounds": (with_state(upper_bounds=lambda _: np.ones(SIZE)), "upper_bounds", "upper"),
    "counts its members": (with_state(value=lambda x: len(x.members)), "state_value", "value"),
    "sums gains that overlap": (with_state(add_together=sum_of_gains), "add_together", "joint"),
    "not monotone": (with_value(lambda items: -float(len(items))), "traits", "monotone"),
    "not submodular": (with_value(rising_gains), "traits", "submodular"),
    "negative": (
        sound_but(value=lambda _, x: -len(x), traits=replace(FALLING, nonnegative=True)),
        "traits",
        "nonnegative",
    ),
    "MI not submodular": (
        claiming(Truncation(4), submodular_mi=True),
        "traits mi-outside",
        "submodular",
    ),
    "not pairwise": (claiming(Sound(), pairwise=True), "traits cmi-outside", "pairwise"),
    "a state that only its closed form hides": (
        facility_but(
            start=lambda _: Sound().start(),
            closed_conditional=lambda _, x: FACILITY.closed_conditional(x),
        ),
        *("general_wrappers gain-outside", "gains"),
    ),
    "breaks the guarantee": (with_value(greedy_trap), "greedy", "guarantee"),
    "bounds that mislead": (with_state(upper_bounds=lambda _: np.eye(SIZE)[3]), "lazy", "step"),
    "a bound that is no proof": (with_value(rising_gains), "certificate", "certificate"),
    "a dual that is no proof": (
        facility_but(relaxation=without_offset),
        "certificate",
        "certificate",
    ),
    "gains rise along an order": (with_value(rising_gains), "sequence", "submodular"),
    "a chain of lone gains": (
        sound_but(chain=lambda _, x: lambda order: np.sqrt(SCORES[x[order]])),
        "chain",
        "chain",
    ),
    "stays nonnegative": (
        sound_but(
            value=lambda _, x: len(x) * (6 - len(x)),
            traits_given=lambda *_: replace(FALLING, nonnegative=True),
        ),
        *("traits_given", "nonnegative"),
    ),
    "keeps the old numbers": (
        sound_but(restricted=lambda self, _: self),
        "restricted",
        "restricted",
    ),
    "a term too heavy": (giving("terms", [(2, Sound())]), "terms", "^terms"),
    "a mixture as a term": (giving("terms", [(1, Mixture([(1, Sound())]))]), "terms", "has terms"),
    "transforms nothing": (sound_but(map_terms=lambda self, _: self), "map_terms", "map_terms"),
    "low row bounds": (facility_but(row_bounds=lambda _: np.full(SIZE, 0.9)), "row_bounds", "row"),
    "too few scores": (giving("proxy_scores", SCORES[: SIZE - 1]), "proxy_scores", "finite"),
    "an infinite score": (giving("proxy_scores", SCORES * np.inf), "proxy_scores", "finite"),
    "scores in reverse": (giving("proxy_scores", -SCORES), "proxy_scores", "ranking"),
    "bands twice over": (facility_but(bands=lambda _: 2 * FACILITY.bands()), "bands", "bands"),
    "cells' value": (with_cells(value=lambda x: x + 0.01), "cells", "value"),
    "cells' losses": (with_cells(losses=np.flip), "cells", "losses"),
    "cells that overlap": (with_cells(neighbours=lambda x: x[:1] * len(x)), "cells", "neighbours"),
    "cells with nothing left": (with_cells(residuals=np.zeros_like), "cells", "residuals"),
    "another pick's swaps": (
        with_cells(swap_gains=lambda f: lambda _, x: f(0, x)),
        "cells",
        "swap",
    ),
    "a dual with no offset": (facility_but(relaxation=without_offset), "relaxation", "relaxation"),
    "no determinant": (
        sound_but(likelihood=lambda _, x: np.diag(1 + SCORES[x])),
        "likelihood",
        "likelihood",
    ),
    "not modular": (giving("modular_weights", np.sqrt(SCORES)), "modular_weights", "weights"),
    "caps for floors": (
        facility_but(closed_conditional=FacilityLocation.closed_information),
        "closed_conditional",
        "closed",
    ),
    "a gain for information": (
        sound_but(closed_information=lambda self, x: ConditionalGain(self, x)),
        "closed_information",
        "closed",
    ),
    "itself as the remainder": (giving("closed_remainder", Sound()), "closed_remainder", "closed"),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_the_fault_is_caught(fault):
    function, where, complaint = BROKEN[fault]
    check, _, measure = where.partition(" ")
    with pytest.raises(AssertionError, match=complaint):
        BY_NAME[check](Subject(function, *MEASURES[measure or "f"]))


def test_every_check_has_a_fault_to_catch():
    assert {where.split()[0] for _, where, _ in BROKEN.values()} == BY_NAME.keys()


def test_a_false_claim_of_submodularity_misleads_lazy_among_many_items():
    function = with_value(lambda items: rising_gains(items) - 0.001 * items.sum())
    with pytest.raises(AssertionError, match="greedy step"):
        check_lazy(Subject(function, *MEASURES["f"], size=40))


class RowSumSettings(FunctionSettings, frozen=True, tag="row_sum"):
    """Facility location by its value alone, and so with the default `restricted`."""

    sums_over_items = True

    def build(self, ground):
        return with_value(FacilityLocation.of(ground.kernel(self.name)).value)


@pytest.mark.parametrize("measure", MEASURES)
def test_a_sum_over_the_rows_may_not_keep_the_default_restriction(measure):
    with pytest.raises(AssertionError, match="restricted"):
        check_restricted(Case(RowSumSettings(), "signed", CosineSettings()).subject(measure))


class IgnoresWeights(RowSumSettings, frozen=True):
    uses_similarity = True

    def build(self, ground):
        return super().build(replace(ground, item_weights=None))


class HidesItsSum(RowSumSettings, frozen=True):
    uses_similarity, sums_over_items = True, False


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        (RowSumSettings, "uses_similarity"),
        (IgnoresWeights, "sums_over_items"),
        (HidesItsSum, "sums_over_items"),
    ],
)
def test_untrue_settings_are_caught(settings, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check_settings(Case(settings(), "signed", CosineSettings()))


@pytest.mark.parametrize("measure", MEASURES)
def test_a_sound_function_that_gives_only_its_value_passes(measure):
    for check in BY_NAME.values():
        check(Subject(Sound(), *MEASURES[measure]))
