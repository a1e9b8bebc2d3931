"""Results as tables for people."""

import io
import shutil

import msgspec
from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from smisum.collection.collection import Collection
from smisum.errors import counted, listing
from smisum.reports.escaping import for_terminal
from smisum.reports.picks import pick_columns
from smisum.result import Evaluation, Result

_FILE_WIDTH = 1000


def result_table(result: Result, collection: Collection, *, on_terminal: bool) -> str:
    picks = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    columns = pick_columns(result, collection)
    for name, cells in columns.items():
        is_text = any(isinstance(cell, str) for cell in cells)
        picks.add_column(name, justify="left" if is_text else "right", overflow="fold")
    for row in zip(*columns.values(), strict=True):
        picks.add_row(*map(_cell, row))
    title = f"{len(result.indices):,} of {counted(len(collection), 'item')}, {_method(result)}"
    scores = _scores(result)
    if result.guarantee is not None:
        scores.add_row("guarantee", result.guarantee.statement)
    return _rendered([Text(title, "bold"), "", picks, "", scores], on_terminal)


def evaluation_table(evaluation: Evaluation, *, on_terminal: bool) -> str:
    title = f"{counted(evaluation.size, 'item')}, {_method(evaluation)}"
    return _rendered([Text(title, "bold"), "", _scores(evaluation)], on_terminal)


def _method(result: Result | Evaluation) -> str:
    return f"by {result.spec['function']['name']} ({result.spec['mode']})"


def _scores(result: Result | Evaluation) -> Table:
    scores = Table.grid(padding=(0, 2))
    scores.add_column(style="bold")
    scores.add_column(overflow="fold")
    scores.add_row("value", _cell(result.value))
    for name, score in msgspec.to_builtins(result.metrics).items():
        if isinstance(score, dict):
            score = listing(f"{label} ×{count}" for label, count in score.items())
        scores.add_row(name, _cell(score))
    return scores


def _cell(value: object) -> Text:
    # Text, unlike a string, is never read as Rich markup.
    if not isinstance(value, float):
        return Text(for_terminal(str(value)))
    return Text(f"{value:.4f}" if value == 0 or 1e-3 <= abs(value) < 1e9 else f"{value:.3e}")


def _rendered(parts: list[RenderableType], on_terminal: bool) -> str:
    text = io.StringIO()
    width = shutil.get_terminal_size().columns if on_terminal else _FILE_WIDTH
    Console(file=text, force_terminal=on_terminal, width=width).print(*parts, sep="\n")
    return "".join(f"{line.rstrip()}\n" for line in text.getvalue().splitlines())
