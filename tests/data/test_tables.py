"""A table's columns are the same however its rows are stored."""

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from smisum.data.arrow import are_distinct
from smisum.data.table_shards import Shard, concatenated
from smisum.data.tables import Table

TEXTS = st.lists(
    st.none() | st.text("ab\0é", max_size=3).map("a long beginning ".__add__) | st.just(""),
    min_size=1,
)


def in_chunks(cells, size, kind=None):
    whole = pa.array(cells, kind)
    return pa.chunked_array(
        [whole[at : at + size] for at in range(0, len(cells) + 1, size)], whole.type
    )


@given(TEXTS, st.integers(1, 5), st.sampled_from([pa.string(), pa.large_string()]))
def test_cells_are_distinct_exactly_when_all_are_filled_and_differ(cells, size, kind):
    expected = all(cells) and len(set(cells)) == len(cells)
    assert are_distinct(in_chunks(cells, size, kind)) == expected


@given(
    st.lists(st.lists(st.none() | st.integers(-9, 9), min_size=1), min_size=1, max_size=3),
    st.data(),
)
def test_shards_in_chunks_are_their_rows_end_to_end(shards, data):
    cells = [cell for shard in shards for cell in shard]
    tables = [Table.of(pa.table({"x": in_chunks(x, 2, pa.int8())}), "shard") for x in shards]
    table = concatenated([Shard(table, {}) for table in tables], "all")
    rows = data.draw(st.lists(st.integers(0, len(cells) - 1)))
    assert table.take(np.array(rows, int))["x"].to_pylist() == [cells[row] for row in rows]
    assert table.head(3).column("x").to_pylist() == cells[:3]
    np.testing.assert_equal(table.matrix(["x"])[:, 0], np.array(cells, float))
