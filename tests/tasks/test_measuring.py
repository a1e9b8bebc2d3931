"""An expression gives its measure's number, or its mistake is named."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import smisum
from smisum import InputError
from tests import instances, reference
from tests.small_sets import EVERYTHING, SEEDS, SETS, SIZE, close, few


@few
@given(SEEDS, st.lists(SETS.filter(bool), min_size=4, max_size=4))
def test_expressions_equal_their_definitions(seed, sets):
    instance, (a, b, c, e) = instances.make(seed, SIZE), sets
    f, outside = instance.f, frozenset(instance.query)
    given_e = reference.information(f, None, e)
    expected = {
        "f(A)": f(a),
        "f(A|B)": f(a | b) - f(b),
        "f(A+Q | B,C)": f(a | outside | b | c) - f(b | c),
        "I(A;B)": f(a) + f(b) - f(a | b),
        "I(A,B;Q)": reference.multi_information(f, [a | b, outside]),
        "I(A;B;C|E)": reference.multi_information(given_e, [a, b, c]),
        "I(A;Q;B;V)": reference.multi_information(f, [a, outside, b, EVERYTHING]),
        "C(A,B,C)": f(a) + f(b) + f(c) - f(a | b | c),
        "C(A,B|E)": given_e(a) + given_e(b) - given_e(a | b),
        "D(A,B)": 2 * f(a | b) - f(a) - f(b),
    }
    named = {name: {"indices": items} for name, items in zip("ABCE", sets, strict=True)}
    keys = instance.keys | {"sets": named | {"Q": instance.outside[:2]}}
    assert smisum.measure(None, expected, **keys) == close(expected)


@pytest.mark.parametrize(
    ("expression", "keys", "message"),
    [
        ("g(A)", {}, "is not a measure"),
        ("I(A;)", {}, "name is missing"),
        ("D(A,A,A)", {}, "takes two sets"),
        (
            "f(V)",
            {"function": {"name": "log_det", "ridge": 0}, "similarity": "cosine"},
            "determinant 0",
        ),
        ("f(B)", {}, "no set 'B'"),
        ("f(A)", {"private": {"indices": [0]}}, "private: measure would ignore it"),
        (f"I({';'.join('A' * 13)})", {"function": "log_det"}, "at most 12 sets"),
    ],
)
def test_bad_expressions_are_explained(expression, keys, message):
    with pytest.raises(InputError, match=message):
        smisum.measure(np.ones((3, 2)), expression, sets={"A": {"indices": [0]}}, **keys)
