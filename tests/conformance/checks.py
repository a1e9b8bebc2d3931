"""What every measure of every function must satisfy. Each check takes a `Subject`."""

from itertools import combinations

import numpy as np
import pytest

from smisum.core.arrays import as_indices
from smisum.functions.measures import conditional_gain
from smisum.solvers.auto import Auto
from smisum.solvers.constraints import Constraints
from smisum.solvers.greedy import Greedy, Lazy
from smisum.solvers.problem import Problem
from tests import reference
from tests.conformance.cases import BUDGET, ITEMS, SIZE

SUBSETS = [
    frozenset(items) for size in range(SIZE + 1) for items in combinations(range(SIZE), size)
]
SLACK = 1e-9


def close(expected):
    return pytest.approx(expected, rel=1e-9, abs=SLACK)


def values_by_definition(subject):
    """The measure on every subset, from the function's plain value and equations 2 and 4."""
    known = {}

    def value(items):
        if (key := frozenset(items)) not in known:
            known[key] = subject.function.value(as_indices(sorted(key)))
        return known[key]

    if subject.query is None:
        measure = reference.information(
            reference.complement(value, SIZE), None, subject.private.tolist()
        )
    else:
        measure = reference.information(
            value, subject.query.tolist() or None, subject.private.tolist()
        )
    return {items: measure(items) for items in SUBSETS}


def assert_state_matches(state, values):
    held = frozenset(state.members.tolist())
    others = np.setdiff1d(ITEMS, state.members)
    gains = [values[held | {item}] - values[held] for item in others]
    assert state.gains(others) == close(gains), "gains"
    assert state.gains(others[:1]) == close(gains[:1]), "gains"
    losses = [values[held] - values[held - {item}] for item in state.members]
    assert state.losses(state.members[::-1]) == close(losses[::-1]), "losses"
    assert state.losses(state.members[:1]) == close(losses[:1]), "losses"
    if (estimate := state.estimates()) is not None:
        assert (abs(estimate.values[others] - gains) <= estimate.error + 1e-12).all(), "estimates"


def check_value(subject):
    values, measure = values_by_definition(subject), subject.measure
    assert subject.function.value(as_indices()) == 0, "f of the empty set"
    for items in SUBSETS[::3]:
        assert measure.value(as_indices(items)) == close(values[items]), "value"
    items, order = np.array([5, 0, 3, 1]), np.array([2, 0, 3, 1])
    running = [values[frozenset(items[order[: step + 1]].tolist())] for step in range(4)]
    assert measure.chain(items)(order).cumsum() == close(running), "chain"


def check_state(subject, measure=None):
    """Additions and removals at random, leaving copies behind that must not change."""
    values, random = values_by_definition(subject), np.random.default_rng(0)
    state = (measure or subject.measure).start()
    copies = []
    for step in 1, 1, 2, -1, 1, -1, -1, 2, 1, -1:
        assert_state_matches(state, values)
        copies.append(state.copy())
        if step < 0:
            state.remove(int(random.choice(state.members)))
        else:
            others = random.permutation(np.setdiff1d(ITEMS, state.members))
            held, gain = frozenset(state.members.tolist()), state.add_together(others[:step])
            assert gain == close(values[held | {*others[:step].tolist()}] - values[held]), "gains"
    for twin in [state, *copies]:
        twin.add(np.setdiff1d(ITEMS, twin.members)[-1:])
    for twin in [state, *copies]:
        assert_state_matches(twin, values)


def check_traits(subject):
    values, traits = values_by_definition(subject), subject.measure.traits
    for items in SUBSETS:
        gains = {item: values[items | {item}] - values[items] for item in set(range(SIZE)) - items}
        if traits.monotone:
            assert min(gains.values(), default=0) >= -SLACK, "monotone"
        if traits.nonnegative:
            assert values[items] >= -SLACK, "nonnegative"
        if traits.submodular:
            for first, second in combinations(gains, 2):
                later = values[items | {first, second}] - values[items | {second}]
                assert later <= gains[first] + SLACK, "submodular"
    query, private = (
        [] if subject.query is None else subject.query.tolist(),
        subject.private.tolist(),
    )
    if subject.function.traits.pairwise and query and private:
        plain = values_by_definition(type(subject)(subject.function, subject.query, as_indices()))
        if min(query + private) >= SIZE:
            assert values == close(plain), "pairwise"


def check_closed_forms(subject):
    fast, general = subject.measure, subject.general_measure
    for items in SUBSETS[::3]:
        assert fast.value(as_indices(items)) == close(general.value(as_indices(items))), "closed"
    check_state(subject, general)


class _Reversed:
    description = "last"

    def scores(self, picks):
        return ITEMS.astype(float)


def _solve(optimizer, subject, budget):
    problem = Problem(
        objective=subject.measure,
        candidates=ITEMS,
        constraints=Constraints(budget=budget),
        tie_break=_Reversed(),
    )
    return optimizer.solve(problem)


def check_lazy(subject):
    plain = _solve(Greedy(), subject, SIZE)
    for optimizer in [Auto(), Lazy()] if subject.measure.traits.submodular else [Auto()]:
        solution = _solve(optimizer, subject, SIZE)
        assert solution.picks.tolist() == plain.picks.tolist(), "lazy"
        assert solution.gains == close(plain.gains), "lazy"


def check_greedy(subject):
    values, solution = values_by_definition(subject), _solve(Greedy(), subject, BUDGET)
    held = frozenset()
    for item, gain in zip(solution.picks.tolist(), solution.gains, strict=True):
        best = max(values[held | {other}] for other in set(range(SIZE)) - held) - values[held]
        assert gain == close(best), "greedy step"
        assert gain == close(values[held | {item}] - values[held]), "greedy step"
        held |= {item}
    if subject.measure.traits.monotone:
        assert len(held) == BUDGET, "budget"
    optimum = max(value for items, value in values.items() if len(items) <= BUDGET)
    if solution.guarantee is not None:
        assert values[held] >= solution.guarantee.ratio * optimum - SLACK, "guarantee"


def check_sequence(subject):
    """All that a function of the picks' order promises: true gains, which never rise."""
    measure, order = conditional_gain(subject.function, subject.private), [5, 0, 3, 1, 2]
    state, earlier = measure.start(), np.full(SIZE, np.inf)
    for item in order:
        held, others = state.members, np.setdiff1d(ITEMS, state.members)
        gains = [measure.value(np.append(held, other)) - measure.value(held) for other in others]
        assert state.gains(others) == close(gains), "gains"
        assert (gains <= earlier[others] + SLACK).all(), "submodular"
        losses = [measure.value(held) - measure.value(held[held != other]) for other in held]
        assert state.losses(held) == close(losses), "losses"
        earlier[others] = gains
        state.add([item])


CHECKS = [check_value, check_state, check_traits, check_closed_forms, check_lazy, check_greedy]
