"""A result's picks as the columns that tables and CSV files show."""

from collections.abc import Sequence
from itertools import accumulate

from smisum.collection.collection import Collection, as_text
from smisum.result import Result

Columns = dict[str, Sequence[str | float]]
"""A column of text is users' text."""


def pick_columns(result: Result, collection: Collection) -> Columns:
    """A row for each pick, or for a partition each item. `value` is the running objective."""
    if result.blocks is not None:
        return _item_columns(list(range(len(collection))), collection) | {
            "block": block_of(result.blocks)
        }
    columns: Columns = {"rank": range(1, len(result.indices) + 1)}
    columns |= _item_columns(result.indices, collection)
    if result.gains is not None:
        columns |= {"gain": result.gains, "value": list(accumulate(result.gains))}
    return columns


def block_of(blocks: list[list[int]]) -> list[int]:
    numbered = {index: number for number, block in enumerate(blocks) for index in block}
    return [numbered[index] for index in range(len(numbered))]


def _item_columns(indices: list[int], collection: Collection) -> Columns:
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
