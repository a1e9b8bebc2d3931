"""`smisum select`."""

from enum import StrEnum
from typing import Annotated

import typer

from smisum.cli import options
from smisum.cli.output import Destination
from smisum.cli.progress import progress_bar

EXAMPLES = """Examples:

smisum select photos.npy -k 10

smisum select photos.npz -k 5% --query label=dog --private id=passport.jpg -o dogs.json

smisum select people.csv -k 100 --format rows > sample.csv

smisum select people.csv --partition 5 -o shards.csv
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
    partition: options.Partition = None,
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
    initial: options.Initial = None,
    until: options.Until = None,
    per: options.Per = None,
    cost: options.Cost = None,
    groups: options.Groups = None,
    limits: options.Limits = None,
    function: options.Function = None,
    similarity: options.Similarity = None,
    scale: options.Scale = None,
    mode: options.Mode = None,
    diversity: options.Diversity = None,
    optimizer: options.Optimizer = None,
    certify: options.Certify = False,
    seed: options.Seed = None,
    device: options.Device = None,
) -> None:
    """Pick a summary (generic, for a query, or away from private items), or split into blocks."""
    from smisum.assembly.job import read_items
    from smisum.assembly.run import run_selection
    from smisum.collection.source import Source
    from smisum.reports.formats import PLAIN_FORMATS, check_rows_format
    from smisum.spec.load import load_spec, sources_of

    destination = Destination(output_format, output, _SUFFIXES, piped="ids")
    spec_file = options.spec_file(config)
    spec = load_spec(spec_file, options.overrides(context.params))
    destination.check([Source("spec", spec_file), *sources_of(spec)])
    collection = read_items(spec)
    if "rows" in destination.formats:
        check_rows_format(spec, collection)
    with progress_bar("Picking") as progress:
        result = run_selection(spec, collection, progress)

    def render(name: str, on_terminal: bool) -> str:
        if name in PLAIN_FORMATS:
            return PLAIN_FORMATS[name](result, collection)
        from smisum.reports.tables import result_table

        return result_table(result, collection, on_terminal=on_terminal)

    destination.deliver(render, result.notes)
