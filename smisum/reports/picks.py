"""A result's picks as the columns that tables and CSV files show."""

from itertools import accumulate

import numpy as np

from smisum.collection.collection import Collection, as_text
from smisum.reports.columns import Columns
from smisum.result import Result
from smisum.runs.assigning import Assignments


def pick_columns(result: Result, collection: Collection) -> Columns:
    """A row for each pick, or for a partition each item. `value` is the running objective."""
    if result.blocks is not None:
        return item_columns(list(range(len(collection))), collection) | {
            "block": block_of(result.blocks)
        }
    columns: Columns = {"rank": range(1, len(result.indices) + 1)}
    columns |= item_columns(result.indices, collection)
    if result.gains is not None:
        columns |= {"gain": result.gains, "value": list(accumulate(result.gains))}
    return columns


def assignment_columns(assigned: Assignments, picks: list[int], collection: Collection) -> Columns:
    """A row for each item that has a pick. Its `weight` is 0 unless it is a pick itself."""
    rows = np.flatnonzero(assigned.picks >= 0)
    owners = assigned.picks[rows]
    columns = item_columns(rows.tolist(), collection) | {"pick": owners.tolist()}
    if (ids := collection.ids_of(owners)) is not None:
        columns["pick_id"] = ids
    weights = np.zeros(len(collection), assigned.weights.dtype)
    weights[picks] = assigned.weights
    return columns | {
        "similarity": assigned.similarities[rows].tolist(),
        "weight": weights[rows].tolist(),
    }


def block_of(blocks: list[list[int]]) -> list[int]:
    numbered = {index: number for number, block in enumerate(blocks) for index in block}
    return [numbered[index] for index in range(len(numbered))]


def item_columns(indices: list[int], collection: Collection) -> Columns:
    columns: Columns = {"index": indices}
    named = {
        "id": collection.id_column,
        "label": collection.label_column,
        "tags": collection.tags_column,
    }
    for name, column in named.items():
        if column is not None:
            columns[name] = as_text(collection.metadata[column][indices])
    return columns
