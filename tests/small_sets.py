"""Random sets of a small instance, for the property tests of the measures."""

from functools import cache

import pytest
from hypothesis import settings
from hypothesis import strategies as st

import smisum
from tests import instances

SIZE = 8
SLACK = 1e-9
EVERYTHING = frozenset(range(SIZE))
SETS = st.frozensets(st.integers(0, SIZE - 1))
SEEDS = st.integers(0, 11)
few = settings(max_examples=40)


@cache
def measures(seed):
    return smisum.set_function(**instances.make(seed, SIZE).keys)


def close(expected):
    return pytest.approx(expected, abs=SLACK)
