"""A row that was stored differently is a copy, and no other row is."""

import numpy as np
import pytest
from scipy import sparse

from tests.observing import barred

STORED = {
    "as it is": lambda rows: rows,
    "float16": lambda rows: rows.astype(np.float16),
    "float32": lambda rows: rows.astype(np.float32),
    "two decimals": lambda rows: rows.round(2),
}


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("width", [2, 5, 64])
@pytest.mark.parametrize("storage", STORED)
def test_a_row_stored_otherwise_is_a_copy_and_no_other_row_is(random, storage, width, form):
    rows, store = random.normal(1, 3, (400, width)), STORED[storage]
    assert barred(form(rows), store(rows[:3]), lookalikes="allow") == [0, 1, 2]
    assert barred(form(store(rows).astype(float)), rows[:3], lookalikes="allow") == [0, 1, 2]


def test_rounding_is_a_copy_even_where_rows_are_closer_than_that(random):
    rows = random.random((20_000, 2))
    found = barred(rows, rows[:20].round(2), lookalikes="allow")
    same_cell = (rows[:, None].round(2) == rows[:20].round(2)).all(axis=2).any(axis=1)
    assert found == np.flatnonzero(same_cell).tolist()


def test_a_normalized_row_is_a_copy_only_under_cosine(random):
    rows = random.normal(size=(200, 32))
    unit = rows[:2] / np.linalg.norm(rows[:2], axis=1, keepdims=True)
    assert barred(rows, unit, lookalikes="allow") == [0, 1]
    assert barred(rows, unit, lookalikes="allow", similarity="rbf") == []


@pytest.mark.parametrize("keys", [{}, {"scale": "none"}, {"scale": "none", "similarity": "cosine"}])
def test_a_large_column_does_not_make_different_rows_copies(random, keys):
    rows = np.column_stack([random.normal(size=(300, 4)), 1.7e9 + 60 * np.arange(300)])
    assert barred(rows, {"indices": [7]}, lookalikes="allow", **keys) == [7]


def test_twins_are_copies_even_when_every_row_has_one(random):
    rows = random.normal(size=(200, 32))
    twinned = np.vstack([rows, rows + random.normal(0, 1e-4, rows.shape)])
    assert barred(twinned, {"indices": [3]}, lookalikes="allow") == [3, 203]


@pytest.mark.parametrize("width", [6, 48])
def test_a_long_list_finds_the_same_copies(random, width):
    rows = random.normal(size=(5000, width))
    rows[4000:4100] = rows[:100].astype(np.float16)
    expected = [*range(3000), *range(4000, 4100)]
    assert barred(rows, {"indices": range(3000)}, function="set_cover") == expected


def test_coarse_rounding_is_a_copy_unless_it_would_fit_a_large_part(random):
    places = random.normal([47.6, -122.3], 0.1, (300, 2))
    assert barred(places, places[:20].astype(np.float16), lookalikes="allow")[:20] == [*range(20)]
    assert barred(places, places[:20].round(), lookalikes="allow") == []
