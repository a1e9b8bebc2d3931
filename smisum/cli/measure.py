"""`smisum measure`."""

import os
from itertools import takewhile
from typing import Annotated

import typer

from smisum.cli import options
from smisum.cli.output import Destination
from smisum.core.errors import InputError

EXAMPLES = """Examples:

smisum measure -c sets.yaml 'f(A)' 'I(A;B|E)' 'D(A,B)'

smisum measure photos.npz --set sets.A.where.label=dog --set sets.B=mine.npy 'I(A;B)'
"""


def measure(
    context: typer.Context,
    arguments: Annotated[
        list[str],
        typer.Argument(
            metavar="[FEATURES] EXPR",
            help="f(A), f(A|B), I(A;B), I(A;B;C|E), C(A,B,C), C(A,B|E) or D(A,B).",
            show_default=False,
        ),
    ],
    config: options.Config = None,
    metadata: options.Metadata = None,
    settings: options.Settings = None,
    output: options.Output = None,
    output_format: options.TableOrJson = None,
    function: options.Function = None,
    item_weight: options.ItemWeight = None,
    model: options.Model = None,
    similarity: options.Similarity = None,
    scale: options.Scale = None,
    columns: options.Columns = None,
    kind: options.Kind = None,
    text: options.Text = None,
    ignore: options.Ignore = None,
    encoding: options.Encoding = None,
    unit: options.Unit = None,
    fps: options.Fps = None,
) -> None:
    """Compute information measures of named sets of items."""
    from smisum.tasks.measuring import Measures, looks_like_expression, parse_expression
    from smisum.tasks.results import pretty_json

    def is_path(text: str) -> bool:
        return not looks_like_expression(text) or os.path.exists(text)  # noqa: PTH110

    # After the first, only what exists is a shard, so that a mistyped expression is called one.
    features = arguments[:1] if is_path(arguments[0]) else []
    features += takewhile(os.path.exists, arguments[1:] if features else [])
    expressions = arguments[len(features) :]
    if not expressions:
        raise InputError("Give at least one expression, such as 'I(A;B)'.")
    for expression in expressions:
        parse_expression(expression)
    destination = Destination(output_format, output, options.TABLE_OR_JSON, piped="table")
    spec = options.checked_spec(context.params | {"features": features}, destination)
    measures = Measures(spec)
    numbers = {expression: measures.measure(expression) for expression in expressions}

    def render(name: str, on_terminal: bool) -> str:
        if name == "json":
            return pretty_json(numbers)
        from smisum.reports.terminal import numbers_table

        return numbers_table(numbers, on_terminal=on_terminal)

    destination.rendered(render).deliver(measures.notes)
