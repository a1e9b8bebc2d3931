"""`smisum select`."""

from enum import StrEnum
from typing import Annotated

import typer

from smisum.cli import options
from smisum.cli.output import Destination
from smisum.cli.progress import progress_bar
from smisum.errors import InputError

EXAMPLES = """Examples:

smisum select photos.npy -k 10

smisum select photos.npz -k 5% --query label=dog --private id=passport.jpg -o dogs.json

smisum select people.csv -k 100 --format rows > sample.csv
"""

_SUFFIXES = {
    ".json": ("json",),
    ".csv": ("csv", "rows"),
    ".txt": ("ids", "indices", "rows", "table", "csv", "json"),
}


class Format(StrEnum):
    TABLE = "table"
    IDS = "ids"
    INDICES = "indices"
    JSON = "json"
    CSV = "csv"
    ROWS = "rows"


def select(
    context: typer.Context,
    features: options.Features = None,
    budget: options.Budget = None,
    config: options.Config = None,
    metadata: options.Metadata = None,
    references: options.References = None,
    assignments: options.Assignments = None,
    output: options.Output = None,
    output_format: Annotated[
        Format | None,
        typer.Option(
            "--format",
            case_sensitive=False,
            help="By default a table on a terminal, and ids into a pipe.",
            show_default=False,
        ),
    ] = None,
    query: options.Query = None,
    private: options.Private = None,
    given: options.Given = None,
    include: options.Include = None,
    exclude: options.Exclude = None,
    function: options.Function = None,
    similarity: options.Similarity = None,
    scale: options.Scale = None,
    mode: options.Mode = None,
    diversity: options.Diversity = None,
    optimizer: options.Optimizer = None,
    seed: options.Seed = None,
) -> None:
    """Pick a summary: generic, focused on a query, or kept away from private items."""
    from smisum.assembly.job import read_items
    from smisum.assembly.selection import run_selection
    from smisum.collection.source import Source
    from smisum.reports.formats import PLAIN_FORMATS
    from smisum.spec.load import load_spec, sources_of

    destination = Destination(output_format, output, _SUFFIXES, piped="ids")
    spec_file = options.spec_file(config)
    spec = load_spec(spec_file, options.overrides(context.params))
    destination.check([Source("spec", spec_file), *sources_of(spec)])
    collection = read_items(spec)
    if "rows" in destination.formats and collection.lines is None:
        raise InputError(
            f"--format rows needs a text table, and {collection.name} is not one. Use csv."
        )
    with progress_bar("Picking") as progress:
        result = run_selection(spec, collection, progress)

    def render(name: str, on_terminal: bool) -> str:
        if name in PLAIN_FORMATS:
            return PLAIN_FORMATS[name](result, collection)
        from smisum.reports.tables import result_table

        return result_table(result, collection, on_terminal=on_terminal)

    destination.deliver(render, result.notes)
