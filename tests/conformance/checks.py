"""What every measure of every function must satisfy: its values, states, traits and optimizers."""

from itertools import combinations

import numpy as np

from smisum.core.arrays import as_indices
from smisum.functions.measures import conditional_gain
from smisum.solvers.auto import Auto
from smisum.solvers.certificate import upper_bound
from smisum.solvers.greedy import Greedy
from smisum.solvers.problem import Solution
from tests import reference
from tests.conformance.subjects import BUDGET, ITEMS, NOTHING, SIZE, SUBSETS, Subject
from tests.engine import problem_of

SLACK = 1e-9


def are_close(found, expected, slack=SLACK):
    found, expected = np.asarray(found), np.asarray(expected)
    allowed = np.maximum(slack, slack * abs(expected))
    return found.shape == expected.shape and bool((abs(found - expected) <= allowed).all())


def gains_of(state, values):
    """The items that a state does not hold, and their gains by the definition."""
    held = frozenset(state.members.tolist())
    others = [item for item in range(SIZE) if item not in held]
    return as_indices(others), np.array([values[held | {item}] - values[held] for item in others])


def states_of(function):
    """A state after each of some additions and removals, and then the copies that it left."""
    state, copies, random = function.start(), [], np.random.default_rng(0)
    for step in 1, 1, 2, -1, 1, -1, -1, 2, 1, -1:
        yield state
        copies.append(state.copy())
        if step < 0:
            state.remove(int(random.permutation(state.members)[0]))
        else:
            state.add(random.permutation(np.delete(ITEMS, state.members))[:step])
    for twin in [state, *copies]:
        twin.add(np.delete(ITEMS, twin.members)[-1:])
    yield from [state, *copies]


def assert_values(function, values, complaint):
    found = [function.value(as_indices(items)) for items in SUBSETS[::3]]
    assert are_close(found, [values[items] for items in SUBSETS[::3]]), complaint


def assert_gains(state, values):
    (others, gains), held = gains_of(state, values), frozenset(state.members.tolist())
    # The complement's gains are f's losses, so a fault in either shows in both checks.
    found = state.gains(others)
    assert are_close(found, gains), f"gains are off by {found - gains}, and {SLACK:g} is allowed"
    assert are_close(state.gains(others[:1]), gains[:1]), "gains"
    losses = [values[held] - values[held - {item}] for item in state.members.tolist()]
    assert are_close(state.losses(state.members[::-1]), losses[::-1]), "losses"
    assert are_close(state.losses(state.members[:1]), losses[:1]), "losses"
    if (estimate := state.estimates()) is not None:
        assert (abs(estimate.values[others] - gains) <= estimate.error + 1e-12).all(), "estimates"


def assert_traits(traits, values):
    # Axis j says whether item j is in the set, so a difference along it is that item's gain.
    table = np.zeros((2,) * SIZE)
    for items, value in values.items():
        table[tuple(int(item in items) for item in range(SIZE))] = value
    gains = [np.diff(table, axis=item) for item in range(SIZE)]
    if traits.monotone:
        assert np.min([each.min() for each in gains]) >= -SLACK, "monotone"
    if traits.nonnegative:
        assert table.min() >= -SLACK, "nonnegative"
    if traits.submodular:
        for first, second in combinations(range(SIZE), 2):
            assert np.diff(gains[first], axis=second).max() <= SLACK, "submodular"


def check_value(subject):
    assert subject.function.value(as_indices()) == 0, "f of the empty set"
    assert_values(subject.measure, subject.values, "value")
    return True


def check_state(subject):
    for state in states_of(subject.measure):
        assert_gains(state, subject.values)
    return True


def check_upper_bounds(subject):
    (state := subject.measure.start()).add([3])
    if state.upper_bounds() is None:
        return False
    for state in states_of(subject.measure):
        if (bounds := state.upper_bounds()) is not None:
            others, gains = gains_of(state, subject.values)
            assert (bounds[others] >= gains - 1e-12).all(), "upper bounds"
    return True


def check_state_value(subject):
    (state := subject.measure.start()).add([3])
    if state.value() is None:
        return False
    for state in states_of(subject.measure):
        if (value := state.value()) is not None:
            held = frozenset(state.members.tolist())
            assert are_close(value, subject.values[held]), "state's value"
    return True


def check_add_together(subject, measure=None):
    state, values = (measure or subject.measure).start(), subject.values
    for items in [4], [0, 3], [5, 1]:
        held = frozenset(state.members.tolist())
        gain = state.add_together(as_indices(items))
        assert are_close(gain, values[held | {*items}] - values[held]), "joint gain"
        assert sorted(state.members) == sorted(held | {*items}), "members"
    assert_gains(state, values)
    return True


def check_traits(subject):
    assert_traits(subject.measure.traits, subject.values)
    query, private = NOTHING if subject.query is None else subject.query, subject.private
    are_outside = min(query, default=0) >= SIZE and min(private, default=0) >= SIZE
    if subject.function.traits.pairwise and are_outside:
        plain = Subject(subject.function, query, NOTHING, value=subject.value).values
        assert are_close([*subject.values.values()], [*plain.values()]), "pairwise"
    return True


def check_general_wrappers(subject):
    """Where a closed form or a mixture's terms stand in for them, the wrappers are right too."""
    if type(general := subject.general_measure) is type(subject.measure):
        return False
    assert_values(general, subject.values, "wrapped value")
    for state in states_of(general):
        assert_gains(state, subject.values)
    return check_add_together(subject, general)


def assert_each_step_is_best(subject, solution):
    held, value = set(), subject.definition
    for item, gain in zip(solution.picks.tolist(), solution.gains, strict=True):
        best = max(value(held | {other}) for other in set(range(subject.size)) - held)
        assert are_close(gain, best - value(held)), "greedy step"
        assert are_close(gain, value(held | {item}) - value(held)), "greedy step"
        held |= {item}


def check_greedy(subject):
    solution = Greedy().solve(problem_of(subject.measure, SIZE, BUDGET))
    assert_each_step_is_best(subject, solution)
    if subject.measure.traits.monotone:
        assert len(solution.picks) == BUDGET, "budget"
    if solution.guarantee is not None:
        optimum = max(value for items, value in subject.values.items() if len(items) <= BUDGET)
        assert solution.value >= solution.guarantee.ratio * optimum - SLACK, "guarantee"
    return True


def check_lazy(subject):
    """Auto is lazy where the traits allow. It skips items only among more than a few dozen."""
    solution = Auto().solve(problem_of(subject.measure, subject.size, SIZE))
    assert_each_step_is_best(subject, solution)
    held, value = set(solution.picks.tolist()), subject.definition
    if len(held) < SIZE:
        best = max(value(held | {other}) for other in set(range(subject.size)) - held)
        assert best <= value(held) + SLACK, "stopped early"
    return solution.optimizer == "lazy"


def check_certificate(subject):
    """The bound is pushed down towards a solution's value, so it is told one just too low."""
    optimum = max(subject.values[items] for items in reference.subsets(range(SIZE), 2))
    solution = Solution(picks=ITEMS[:2], gains=np.array([optimum - 1e-6]), stop_reason="budget")
    bound = upper_bound(problem_of(subject.measure, SIZE, 2), solution)
    assert bound is None or bound >= optimum - SLACK, "certificate"
    return bound is not None


def check_sequence(subject):
    """All that a function of the picks' order promises: true gains, which never rise."""
    measure, order = conditional_gain(subject.function, subject.private), [5, 0, 3, 1, 2]
    state, earlier = measure.start(), np.full(SIZE, np.inf)
    for item in order:
        held, others = state.members, np.setdiff1d(ITEMS, state.members)
        gains = [measure.value(np.append(held, other)) - measure.value(held) for other in others]
        assert are_close(state.gains(others), gains), "gains"
        assert (gains <= earlier[others] + SLACK).all(), "submodular"
        losses = [measure.value(held) - measure.value(held[held != other]) for other in held]
        assert are_close(state.losses(held), losses), "losses"
        earlier[others] = gains
        state.add([item])
    return True


# Each takes a `Subject`, and returns whether there was anything to check.
CHECKS = [
    check_value,
    check_state,
    check_upper_bounds,
    check_state_value,
    check_add_together,
    check_traits,
    check_general_wrappers,
    check_greedy,
    check_lazy,
    check_certificate,
]
