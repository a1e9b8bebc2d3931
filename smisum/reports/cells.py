"""A result's columns and scores, and their cells as words, CSV or plain lines."""

import csv
import io
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from smisum.core.arrays import Indices
from smisum.core.errors import InputError, counted, listing
from smisum.data.collection import Collection
from smisum.data.columns import find_column
from smisum.reports.escaping import for_spreadsheet, for_terminal
from smisum.tasks.results import Evaluation, Result, block_of

OutputColumns = dict[str, Sequence[str | float | None]]
"""A column of text is users' text."""

_LONGEST_EXCERPT, _LONGEST_PASSAGE = 80, 400


class Listed(NamedTuple):
    """Some items; or all of them, in blocks."""

    indices: list[int]
    blocks: list[list[int]] | None = None


def columns_of(rows: Sequence[Mapping[str, Any]], last: str | None = None) -> OutputColumns:
    """Rows as columns. A cell that a row lacks is empty."""
    names = sorted(dict.fromkeys(name for row in rows for name in row), key=lambda x: x == last)
    return {name: [row.get(name) for row in rows] for name in names}


def as_csv(columns: OutputColumns) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for row in columns, *zip(*columns.values(), strict=True):
        writer.writerow(for_spreadsheet(cell) if isinstance(cell, str) else cell for cell in row)
    return text.getvalue()


def as_lines(*columns: Sequence[str | float | None], ending: str = "\n") -> str:
    """A line for each row, with tabs between its cells."""
    lines = ["\t".join(map(str, row)) for row in zip(*columns, strict=True)]
    if broken := [at for at, line in enumerate(lines) if ending in line.replace("\r", "\n")]:
        raise InputError(
            f"The id for line {broken[0] + 1} holds a line break, so it cannot be listed one a "
            "line. Use --print0 or --format json."
        )
    return "".join(f"{line}{ending}" for line in lines)


def heading(result: Result, size: int) -> str:
    items = counted(size, "item")
    if result.blocks is not None:
        return f"{items} in {len(result.blocks):,} blocks, {method(result)}"
    return f"{len(result.indices):,} of {items}, {method(result)}"


def method(result: Result | Evaluation) -> str:
    aim = result.spec.get("partition", {}).get("objective", result.spec["mode"])
    return f"by {result.spec['function']['name']} ({aim})"


def scores_of(result: Result) -> dict[str, object]:
    scores = {"value": result.value, **msgspec.to_builtins(result.metrics)}
    scores.pop("block_values", None)
    for name, usage in result.constraints.items():
        scores[f"{name} limit"] = f"used {usage.used:.6g} of {usage.limit:.6g}"
    if (bound := result.upper_bound) is not None:
        gap = math.ceil(1000 * (1 - result.value / bound) - 1e-6) / 10 if bound > 0 else 0
        scores["proven"] = f"within {gap:.1f}% of the best possible summary (at most {bound:.6g})"
    elif result.guarantee is not None:
        scores["guarantee"] = result.guarantee.statement
    return scores


def as_words(value: object, most: int = 20) -> str:
    """A number, some text, a list of numbers, or counts by label."""
    if isinstance(value, float):
        return f"{value:.4f}" if value == 0 or 1e-3 <= abs(value) < 1e9 else f"{value:.3e}"
    if isinstance(value, Mapping):
        value = listing((f"{label} ×{count}" for label, count in value.items()), most)
    elif isinstance(value, list):
        value = listing(map(as_words, value), most)
    return "" if value is None else for_terminal(str(value))


def pick_columns(result: Result, collection: Collection) -> OutputColumns:
    """A row for each pick, or for a partition each item. `value` is the running objective."""
    if result.blocks is not None:
        return item_columns(list(range(len(collection))), collection) | {
            "block": block_of(result.blocks)
        }
    columns: OutputColumns = {"rank": result.steps}
    columns |= item_columns(result.indices, collection)
    if result.texts is not None:
        per = find_column(result.spec.get("per", ""), collection.metadata)
        if per is not None and per != collection.label_column:
            columns.setdefault(per, collection.metadata.texts(per, result.indices))
        columns["text"] = result.texts
    if result.gains is not None:
        columns |= {"gain": result.gains, "value": result.running_values or []}
    return columns


def excerpts(rows: Sequence[int] | Indices, collection: Collection) -> list[str] | None:
    """For records and text: the beginning of each row, by which a person knows it."""
    if collection.passages is not None:
        return [shortened(text, _LONGEST_PASSAGE) for text in collection.passages.listed(rows)]
    if collection.kind != "records":
        return None
    columns = [
        collection.metadata.texts(column, rows)
        if column in collection.metadata
        else ["" if x != x else f"{x:.10g}" for x in collection.features[rows, at].tolist()]
        for at, column in enumerate((collection.feature_columns or [])[: _LONGEST_EXCERPT // 3])
    ]
    return [shortened(", ".join(cells), _LONGEST_EXCERPT) for cells in zip(*columns, strict=True)]


def shortened(text: str, longest: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def item_columns(indices: list[int], collection: Collection) -> OutputColumns:
    columns: OutputColumns = {"index": indices}
    named = {
        "id": collection.id_column,
        "label": collection.label_column,
        "tags": collection.tags_column,
    }
    for name, column in named.items():
        if column is not None:
            columns[name] = collection.metadata.texts(column, indices)
    return columns
