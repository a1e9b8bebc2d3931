"""Results as tables for people."""

import io
import shutil
from collections import Counter
from collections.abc import Mapping

import msgspec
from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from smisum.core.errors import counted
from smisum.data.collection import Collection
from smisum.data.columns import as_text
from smisum.reports.cells import (
    OutputColumns,
    as_words,
    excerpts,
    heading,
    method,
    pick_columns,
    scores_of,
)
from smisum.reports.escaping import for_terminal
from smisum.tasks.results import Evaluation, Result

_FILE_WIDTH = 1000


def result_table(result: Result, collection: Collection, *, on_terminal: bool) -> str:
    if result.blocks is None:
        columns = pick_columns(result, collection)
        if (texts := excerpts(result.indices, collection)) is not None:
            columns.pop("text", None)
            columns["text" if collection.kind == "text" else "record"] = texts
    else:
        columns = _block_columns(result.blocks, result.metrics.block_values or [], collection)
    title = heading(result, len(collection))
    return titled_table(title, columns, scores_of(result), on_terminal=on_terminal)


def titled_table(
    title: str, columns: OutputColumns, scores: Mapping[str, object], *, on_terminal: bool
) -> str:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, cells in columns.items():
        is_text = any(isinstance(cell, str) for cell in cells)
        table.add_column(
            _cell(name),
            justify="left" if is_text else "right",
            overflow="fold",
            no_wrap=not is_text,
        )
    for row in zip(*columns.values(), strict=True):
        table.add_row(*map(_cell, row))
    footer: list[RenderableType] = ["", _grid(scores)] if scores else []
    return _rendered([Text(for_terminal(title), "bold"), "", table, *footer], on_terminal)


def evaluation_table(evaluation: Evaluation, *, on_terminal: bool) -> str:
    title = Text(f"{counted(evaluation.size, 'item')}, {method(evaluation)}", "bold")
    scores = {"value": evaluation.value, **msgspec.to_builtins(evaluation.metrics)}
    return _rendered([title, "", _grid(scores)], on_terminal)


def numbers_table(numbers: Mapping[str, float], *, on_terminal: bool) -> str:
    return _rendered([_grid(numbers)], on_terminal)


def _block_columns(
    blocks: list[list[int]], values: list[float], collection: Collection
) -> OutputColumns:
    columns: OutputColumns = {
        "block": range(len(blocks)),
        "size": [*map(len, blocks)],
        "value": values,
    }
    if collection.label_column is not None:
        labels = collection.metadata[collection.label_column]
        counts = (dict(Counter(as_text(labels[block])).most_common()) for block in blocks)
        columns["labels"] = [as_words(each, most=5) for each in counts]
    return columns


def _grid(scores: Mapping[str, object]) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold")
    grid.add_column(overflow="fold")
    for name, score in scores.items():
        grid.add_row(_cell(name), _cell(score))
    return grid


def _cell(value: object) -> Text:
    return Text(as_words(value))  # Text, unlike a string, is never read as Rich markup.


def _rendered(parts: list[RenderableType], on_terminal: bool) -> str:
    text = io.StringIO()
    width = shutil.get_terminal_size().columns if on_terminal else _FILE_WIDTH
    Console(file=text, force_terminal=on_terminal, width=width).print(*parts, sep="\n")
    return "".join(f"{line.rstrip()}\n" for line in text.getvalue().splitlines())
