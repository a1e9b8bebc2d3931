"""What each optional hook of `SetFunction` promises, in a check named after it."""

import numpy as np

from smisum.core.arrays import as_indices
from smisum.core.points import Subset
from smisum.functions.base import SetFunction
from smisum.functions.mixture import Mixture
from tests import reference
from tests.conformance.checks import SLACK, are_close, assert_gains, assert_traits, assert_values
from tests.conformance.subjects import ITEMS, SIZE, SUBSETS, remembered

SETS = [1, 4], [2, 7]
# Of the rows that are left out, 2 and 4, the measures need each. Row 3 is only a candidate.
PART = Subset(np.array([0, 1, 3, 5, 2, 4, 6, 7, 8]), np.array([2, 0.5, 0, 1.5]))
SINGLE_SLACK = 1e-5


def overrides(function, hook):
    return getattr(type(function), hook) is not getattr(SetFunction, hook)


def check_chain(subject):
    items = np.array([5, 0, 3, 1])
    chain = subject.measure.chain(items)
    for order in np.array([2, 0, 3, 1]), np.arange(4):
        running = [subject.definition(items[order[: step + 1]].tolist()) for step in range(4)]
        assert are_close(chain(order).cumsum(), running), "chain"
    return overrides(subject.measure, "chain")


def check_traits_given(subject):
    for given in SETS:
        gain = reference.information(subject.definition, None, given)
        traits = subject.measure.traits_given(as_indices(given))
        assert_traits(traits, {items: gain(items) for items in SUBSETS})
    return overrides(subject.measure, "traits_given")


def check_restricted(subject):
    """A function that sums over the rows is the one defined on these alone. Others keep values."""
    value = subject.value
    if subject.on_rows is not None:
        afresh = remembered(subject.on_rows(PART))

        def value(items):
            return afresh(PART.positions(as_indices(items)).tolist())

    # A measure takes along the items that it needs. The function itself is asked about them.
    subset = PART if subject.is_plain else Subset(np.append(PART.rows, 7), PART.weights)
    part, expected = subject.measure.restricted(subset), subject.defined_by(value, PART.rows)
    chosen = [[0], [2], [1, 3], [0, 1, 2, 3], *([[0, 6], [3, 7, 8]] if subject.is_plain else [])]
    found = [part.value(as_indices(items)) for items in chosen]
    assert are_close(found, [expected(subset.items[x].tolist()) for x in chosen]), (
        "restricted: a sum over the rows must override it, and set sums_over_items"
    )
    (state := part.start()).add([0])
    gains = [expected([0, row]) - expected([0]) for row in PART.rows[1:].tolist()]
    assert are_close(state.gains(np.arange(1, 4)), gains), "restricted gains"
    return subject.on_rows is not None


def check_terms(subject):
    terms = subject.measure.terms()
    assert all(term.terms() == [(1, term)] for _, term in terms), "a term has terms"
    if terms == [(1, subject.measure)]:
        return False
    assert_values(Mixture(terms), subject.values, "terms")
    return True


def check_map_terms(subject):
    seen = []
    doubled = subject.measure.map_terms(lambda term: seen.append(term) or Mixture([(2, term)]))
    assert seen == [term for _, term in subject.measure.terms()], "map_terms"
    items = frozenset([0, 3, 4])
    assert are_close(doubled.value(as_indices(items)), 2 * subject.values[items]), "map_terms"
    return overrides(subject.measure, "map_terms")


def check_row_bounds(subject):
    """A row's part is what giving it, and no other row, a weight adds."""
    if (bounds := subject.measure.row_bounds()) is None:
        return False
    assert bounds.shape == (SIZE,), "row bounds"
    weighted = [subject.measure.restricted(Subset(ITEMS, row)) for row in np.eye(SIZE + 1, SIZE)]
    for items in ITEMS[::2], ITEMS:
        *values, with_no_row = (function.value(items) for function in weighted)
        assert (np.subtract(values, with_no_row) <= bounds + SLACK).all(), "row bounds"
    return True


def check_proxy_scores(subject):
    """A measure passes its function's scores on, so only the function is held to their order."""
    if (scores := subject.measure.proxy_scores()) is None:
        return False
    assert np.isfinite(scores[:SIZE]).sum() == SIZE, "a finite score for each"
    if subject.is_plain:
        alone = np.array([subject.value([item]) for item in range(SIZE)])
        higher, lower = np.nonzero(alone[:, None] > alone + SLACK)
        assert np.sum(scores[higher] > scores[lower]) >= 0.75 * len(higher), "ranking"
    return True


def check_cells(subject):
    for picks in np.array([4, 0]), np.array([3, 5, 0]):
        if (cells := subject.measure.cells(picks)) is None:
            return False
        values, held = subject.values, frozenset(picks.tolist())
        assert are_close(cells.value, values[held], SINGLE_SLACK), "cells' value"
        losses = [values[held] - values[held - {pick}] for pick in picks.tolist()]
        assert are_close(cells.losses, losses, SINGLE_SLACK), "cells' losses"
        assert len(cells.neighbours) == len(picks), "neighbours"
        assert np.bincount(np.concatenate(cells.neighbours)).max() == 1, "neighbours"
        assert (cells.residuals >= -SINGLE_SLACK).sum() == SIZE, "residuals"
        if cells.swap_gains is None:
            continue
        left = values[frozenset(range(SIZE))] - values[held]
        assert cells.residuals.sum() >= left - SINGLE_SLACK, "residuals"
        # Only a pick's own and bordering rows count, and with two picks those are all.
        for position, other in enumerate(picks[::-1].tolist() if len(picks) == 2 else []):
            gains = [values[frozenset([other, j])] - values[frozenset([other])] for j in ITEMS]
            assert are_close(cells.swap_gains(position, ITEMS), gains, SINGLE_SLACK), "swap gains"
    return True


def check_bands(subject):
    if (bands := subject.measure.bands()) is None:
        return False
    for items in [0], [4, 2], [1, 3, 5]:
        total = 0
        for band, numbers in bands:
            own = np.flatnonzero(np.isin(numbers, items))
            cover = band.kernel.exact(np.arange(len(numbers)), own).max(axis=1, initial=0)
            total += band.kernel.weights @ (cover.clip(band.low, band.high) - band.low)
        assert are_close(total, subject.values[frozenset(items)]), "bands"
    return True


def check_relaxation(subject):
    """It bounds every set at the start, and wherever its dial is moved."""
    if (relaxation := subject.measure.relaxation(np.array([4, 0]))) is None:
        return False
    for length in 0.2, -0.7, 5, 0:
        offset, gains = relaxation.offset, relaxation.gains(ITEMS)
        for items, value in subject.values.items():
            assert value <= offset + sum(gains[item] for item in items) + SLACK, "relaxation"
        if (estimate := relaxation.estimates()) is not None:
            assert (abs(estimate.values - gains) <= estimate.error + 1e-12).all(), "estimates"
        relaxation = relaxation.moved(-length * relaxation.slope(ITEMS[1:3], np.array([1, 0.5])))
    return True


def check_likelihood(subject):
    items = np.array([item for item in (5, 0, 3, 1, 2, 4) if item not in subject.private])
    if (matrix := subject.measure.likelihood(items)) is None:
        return False
    chosen = reference.subsets(range(len(items)))
    logs = np.array([reference.log_det(matrix, 0)(each) for each in chosen])
    values = np.array([subject.definition(items[sorted(each)].tolist()) for each in chosen])
    multiple = (logs @ values) / (logs @ logs) if logs.any() else 1
    assert multiple > 0, "likelihood"
    assert are_close(multiple * logs, values), "likelihood"
    return True


def check_modular_weights(subject):
    if (weights := subject.measure.modular_weights()) is None:
        return False
    sums = [weights[sorted(items)].sum() for items in subject.values]
    assert are_close(sums, [*subject.values.values()]), "modular weights"
    return True


def is_checked(closed, definition):
    if closed is None:
        return False
    values = {items: definition(items) for items in SUBSETS}
    assert_values(closed, values, "closed form")
    assert_traits(closed.traits, values)
    (state := closed.start()).add([3, 1])
    assert_gains(state, values)
    return True


def check_closed_conditional(subject):
    closed = subject.measure.closed_conditional(as_indices(SETS[1]))
    return is_checked(closed, reference.information(subject.definition, None, SETS[1]))


def check_closed_information(subject):
    forms = [(subject.measure.closed_information(as_indices(x)), x) for x in (SETS[0], [6, 8])]
    return (
        sum(is_checked(form, reference.information(subject.definition, x)) for form, x in forms) > 0
    )


def check_closed_remainder(subject):
    value, everything = subject.definition, frozenset(range(SIZE))
    closed = subject.measure.closed_remainder()
    return is_checked(closed, lambda items: value(everything - items) - value(everything))


# Each takes a `Subject`, and returns whether the measure has more than the default.
HOOK_CHECKS = [
    check_chain,
    check_traits_given,
    check_restricted,
    check_terms,
    check_map_terms,
    check_row_bounds,
    check_proxy_scores,
    check_cells,
    check_bands,
    check_relaxation,
    check_likelihood,
    check_modular_weights,
    check_closed_conditional,
    check_closed_information,
    check_closed_remainder,
]
