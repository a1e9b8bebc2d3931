"""`smisum select`."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from smisum.cli import options
from smisum.cli.output import Destination
from smisum.cli.overrides import checked_spec, spec_file
from smisum.cli.progress import progress_bar
from smisum.errors import InputError

EXAMPLES = """Examples:

smisum select photos -k 12 -o report.html

smisum select photos.npz -k 5% --query label=dog --private id=passport.jpg -o dogs.json

smisum select people.csv -k 100 --format rows > sample.csv

smisum select people.csv --partition 5 -o shards.csv
"""

_SUFFIXES = {
    ".json": ("json",),
    ".html": ("html",),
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
    HTML = "html"


def select(
    context: typer.Context,
    features: options.Features = None,
    budget: options.Budget = None,
    partition: options.Partition = None,
    config: options.Config = None,
    metadata: options.Metadata = None,
    images: options.Images = None,
    references: options.References = None,
    settings: options.Settings = None,
    output: options.Output = None,
    output_format: Annotated[Format | None, options.format_option()] = None,
    assignments: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Also write a CSV of the pick that stands for each item."
        ),
    ] = None,
    copy_to: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Copy the picked images there too.")
    ] = None,
    print0: Annotated[
        bool, typer.Option("--print0", "-0", help="End each id with NUL, for xargs -0.")
    ] = False,
    query: options.Query = None,
    private: options.Private = None,
    lookalikes: options.Lookalikes = None,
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
    model: options.Model = None,
    similarity: options.Similarity = None,
    scale: options.Scale = None,
    mode: options.Mode = None,
    diversity: options.Diversity = None,
    item_weight: options.ItemWeight = None,
    quality: options.Quality = None,
    optimizer: options.Optimizer = None,
    certify: options.Certify = False,
    seed: options.Seed = None,
    device: options.Device = None,
) -> None:
    """Pick a summary (generic, for a query, or away from private items), or split into blocks."""
    from smisum.assembly.reading import read_items
    from smisum.reports import copying, formats
    from smisum.runs.selecting import open_job, require_runnable, solve
    from smisum.spec.load import read_spec

    asked = output_format or (Format.IDS if print0 else None)
    destination = Destination(asked, output, _SUFFIXES, piped="ids", beside=assignments)
    written = read_spec(spec_file(config))
    spec = checked_spec(context.params, destination, written=written)
    require_runnable(spec)
    if assignments == Path("-"):
        raise InputError("--assignments: standard output holds the result. Give a file.")
    if assignments is not None and spec.partition is not None:
        raise InputError("--assignments: a partition has no picks. Use -o FILE.csv for its blocks.")
    with progress_bar("Reading") as progress:
        collection = read_items(spec, progress)
    if "rows" in destination.formats:
        formats.check_rows_format(spec, collection)
    if copy_to is not None:
        copying.check_copying(collection, copy_to, has_blocks=spec.partition is not None)
    with open_job(spec, collection) as job:
        with progress_bar("Picking") as progress:
            result = solve(job, progress, written)
        copied = [] if copy_to is None else copying.copy_picks(result, collection, copy_to)
        destination.deliver(
            partial(formats.render_result, result, job, ending="\0" if print0 else "\n"),
            [*result.notes, *copied],
            beside=None if assignments is None else formats.assignments_csv(result, job),
        )
