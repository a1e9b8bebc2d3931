"""`smisum sample`."""

import typer

from smisum.cli import options
from smisum.cli.output import Destination, ProgressBar

EXAMPLES = """Examples:

smisum sample photos.npz -k 10

smisum sample photos.npz -k 10 --samples 100 --quality sharpness -o draws.json

smisum sample kernel.npy --similarity precomputed --kernel marginal
"""


def sample(
    context: typer.Context,
    features: options.Features = None,
    budget: options.Budget = None,
    samples: options.Samples = None,
    config: options.Config = None,
    metadata: options.Metadata = None,
    settings: options.Settings = None,
    output: options.Output = None,
    output_format: options.ListFormat = None,
    private: options.Private = None,
    lookalikes: options.Lookalikes = None,
    include: options.Include = None,
    exclude: options.Exclude = None,
    kernel: options.Kernel = None,
    quality: options.Quality = None,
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
    seed: options.Seed = None,
) -> None:
    """Draw random, varied sets from a determinantal point process; with -k, of that size."""
    from smisum.reports.formats import render_samples
    from smisum.tasks.job import open_job
    from smisum.tasks.sampling import run_sampling, sampling_spec

    destination = Destination(output_format, output, options.LIST_FORMATS, piped="ids")
    spec = options.checked_spec(context.params, destination)
    with ProgressBar("Reading") as progress, open_job(sampling_spec(spec), progress) as job:
        drawn = run_sampling(job, progress.begin("Drawing"))
    destination.rendered(lambda *how: render_samples(drawn, job.collection, *how)).deliver(
        drawn.notes
    )
