"""`smisum list` and `smisum schema`."""

from enum import StrEnum
from typing import Annotated

import typer

from smisum.cli import options
from smisum.cli.output import Destination

LIST_EXAMPLES = """Examples:

smisum list

smisum list optimizers
"""
SCHEMA_EXAMPLES = """Example:

smisum schema -o smisum.schema.json
"""


class Topic(StrEnum):
    FUNCTIONS = "functions"
    MODES = "modes"
    OPTIMIZERS = "optimizers"
    SIMILARITIES = "similarities"


def list_choices(
    topic: Annotated[
        Topic | None,
        typer.Argument(case_sensitive=False, help="All by default.", show_default=False),
    ] = None,
) -> None:
    """Explain the functions, modes, optimizers and similarities."""
    from smisum.reports.cells import columns_of
    from smisum.reports.terminal import titled_table
    from smisum.spec.catalogue import catalogue

    def render(name: str, on_terminal: bool) -> str:
        return "\n".join(
            titled_table(
                title, columns_of([x._asdict() for x in entries]), {}, on_terminal=on_terminal
            )
            for title, entries in catalogue().items()
            if topic in (None, title)
        )

    Destination(None, None, {}, piped="table").rendered(render).deliver()


def schema(output: options.Output = None) -> None:
    """Print the JSON Schema of a spec, for an editor to check and complete it."""
    from smisum.spec.catalogue import json_schema
    from smisum.tasks.results import pretty_json

    destination = Destination("json", output, {".json": ("json",)}, piped="json")
    destination.check([])
    destination.rendered(
        lambda name, _: pretty_json(json_schema()) if name == "json" else ""
    ).deliver()
