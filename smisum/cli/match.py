"""`smisum match`."""

from typing import Annotated

import typer

from smisum.cli import options
from smisum.cli.output import Destination, ProgressBar

EXAMPLES = """Examples:

smisum match before.npz after.npz -k 10

smisum match ours.csv theirs.csv -k 20 --set match.likeness=20 -o pairs.csv
"""


def match(
    context: typer.Context,
    features: Annotated[
        str | None,
        typer.Argument(
            metavar="FEATURES", help="A folder, a feature file or a pattern.", show_default=False
        ),
    ] = None,
    second: Annotated[
        str | None, typer.Argument(metavar="OTHERS", help="Likewise.", show_default=False)
    ] = None,
    budget: options.Budget = None,
    config: options.Config = None,
    metadata: options.Metadata = None,
    settings: options.Settings = None,
    output: options.Output = None,
    output_format: options.ListFormat = None,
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
    optimizer: options.Optimizer = None,
    seed: options.Seed = None,
) -> None:
    """Pick pairs from two collections: alike within a pair, varied across pairs."""
    from smisum.reports.formats import render_matching
    from smisum.tasks.job import open_job
    from smisum.tasks.matching import matching_spec, run_matching

    destination = Destination(output_format, output, options.LIST_FORMATS, piped="ids")
    others = [] if second is None else [("match.features", second)]
    spec = options.checked_spec(context.params, destination, others)
    with ProgressBar("Pairing") as progress, open_job(matching_spec(spec), progress) as job:
        matching = run_matching(job, progress)
    destination.rendered(lambda *how: render_matching(matching, *how)).deliver(matching.notes)
