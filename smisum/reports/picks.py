"""A result's picks as the columns that tables and CSV files show."""

from collections.abc import Sequence
from itertools import accumulate

from smisum.collection.collection import Collection, as_text
from smisum.result import Result


def pick_columns(result: Result, collection: Collection) -> dict[str, Sequence[str | float]]:
    """Text columns are users' text. `value` is the objective up to and including each pick."""
    columns: dict[str, Sequence[str | float]] = {
        "rank": range(1, len(result.indices) + 1),
        "index": result.indices,
    }
    if result.ids is not None:
        columns["id"] = result.ids
    for name, column in ("label", collection.label_column), ("tags", collection.tags_column):
        if column is not None:
            columns[name] = as_text(collection.metadata[column][result.indices])
    return columns | {"gain": result.gains, "value": list(accumulate(result.gains))}
