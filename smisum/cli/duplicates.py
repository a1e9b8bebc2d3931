"""`smisum duplicates`."""

from functools import partial
from typing import Annotated

import typer

from smisum.cli import options
from smisum.cli.output import Destination, ProgressBar

EXAMPLES = """Examples:

smisum duplicates photos -o report.html

smisum duplicates train.parquet --threshold 0.95 --against test.parquet -o clean.parquet

smisum duplicates photos --quality rating --dropped
"""


def duplicates(
    context: typer.Context,
    features: options.Features = None,
    threshold: options.Threshold = None,
    against: options.Against = None,
    quality: options.Quality = None,
    dropped: Annotated[
        bool,
        typer.Option("--dropped", metavar="", help="List what is dropped, and not what is kept."),
    ] = False,
    config: options.Config = None,
    metadata: options.Metadata = None,
    images: options.Images = None,
    settings: options.Settings = None,
    output: options.Output = None,
    output_format: options.AnyFormat = None,
    copy_to: options.CopyTo = None,
    print0: options.Print0 = False,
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
    """Group copies or near-duplicates, and keep the best of each. No file is changed."""
    from smisum.reports import formats
    from smisum.reports.cells import Listed
    from smisum.reports.duplicates import render_duplicates
    from smisum.tasks.deduplicating import duplicates_spec, find_duplicates
    from smisum.tasks.job import open_job

    asked = output_format or (options.Format.IDS if print0 else None)
    destination = Destination(asked, output, options.SUFFIXES, piped="list")
    spec = duplicates_spec(options.checked_spec(context.params, destination))
    if output is not None and spec.features is not None:
        formats.check_is_no_shard(output, spec.features)
    with ProgressBar("Reading") as progress, open_job(spec, progress) as job:
        if copy_to is not None:
            formats.check_copying(job.collection, copy_to, has_blocks=False)
        found = find_duplicates(job, progress.begin("Comparing"))
        rows, notes = found.dropped if dropped else found.keep, [*found.notes]
        ending = "\0" if print0 else "\n"
        rendered = destination.rendered(
            partial(render_duplicates, found, job, rows, ending=ending, notes=notes)
        )
    copied = [] if copy_to is None else formats.copy_picks(Listed(rows), job.collection, copy_to)
    rendered.deliver([*notes, *copied])
