"""`smisum select`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from smisum.cli import options
from smisum.cli.output import Destination, ProgressBar
from smisum.core.errors import InputError

EXAMPLES = """Examples:

smisum select photos -k 12 -o report.html

smisum select photos.npz -k 5% --query label=dog --private id=passport.jpg -o dogs.json

smisum select people.csv -k 100 --function herding -o sample.parquet

smisum select people.csv --partition 5 -o shards.csv
"""


def select(
    context: typer.Context,
    features: options.Features = None,
    budget: options.Budget = None,
    words: options.Words = None,
    partition: options.Partition = None,
    order: options.Order = None,
    config: options.Config = None,
    metadata: options.Metadata = None,
    images: options.Images = None,
    references: options.References = None,
    settings: options.Settings = None,
    output: options.Output = None,
    output_format: options.AnyFormat = None,
    assignments: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Also write a CSV of the pick that stands for each item."
        ),
    ] = None,
    copy_to: options.CopyTo = None,
    print0: options.Print0 = False,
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
    columns: options.Columns = None,
    kind: options.Kind = None,
    text: options.Text = None,
    ignore: options.Ignore = None,
    encoding: options.Encoding = None,
    unit: options.Unit = None,
    fps: options.Fps = None,
    mode: options.Mode = None,
    diversity: options.Diversity = None,
    item_weight: options.ItemWeight = None,
    quality: options.Quality = None,
    learned: options.Learned = None,
    optimizer: options.Optimizer = None,
    certify: options.Certify = False,
    seed: options.Seed = None,
    device: options.Device = None,
) -> None:
    """Pick a summary (generic, for a query, or away from private items), or split into blocks."""
    from smisum.reports import formats
    from smisum.spec.load import read_spec
    from smisum.tasks.job import open_job
    from smisum.tasks.selecting import require_runnable, run_selection

    asked = output_format or (options.Format.IDS if print0 else None)
    destination = Destination(asked, output, options.SUFFIXES, piped="list", beside=assignments)
    raw = read_spec(options.spec_file(config))
    spec = options.checked_spec(context.params, destination, raw=raw)
    require_runnable(spec)
    if output is not None and spec.features is not None:
        formats.check_is_no_shard(output, spec.features)
    if assignments == Path("-"):
        raise InputError("--assignments: standard output holds the result. Give a file.")
    if assignments is not None and spec.partition is not None:
        raise InputError("--assignments: a partition has no picks. Use -o FILE.csv for its blocks.")
    with ProgressBar("Reading") as progress, open_job(spec, progress) as job:
        if destination.formats & formats.ROW_FORMATS:
            formats.check_rows_format(job)
        if copy_to is not None:
            formats.check_copying(job.collection, copy_to, has_blocks=spec.partition is not None)
        result = run_selection(job, progress.begin("Picking"), raw)
        notes, ending = [*result.notes], "\0" if print0 else "\n"
        rendered = destination.rendered(
            partial(formats.render_result, result, job, ending=ending, notes=notes),
            beside=None if assignments is None else formats.assignments_csv(result, job),
        )
    copied = [] if copy_to is None else formats.copy_picks(result, job.collection, copy_to)
    rendered.deliver([*notes, *copied])
