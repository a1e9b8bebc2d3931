"""`smisum sample`."""

import typer

from smisum.cli import options
from smisum.cli.output import Destination
from smisum.cli.overrides import checked_spec
from smisum.cli.progress import progress_bar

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
    seed: options.Seed = None,
) -> None:
    """Draw random, varied sets from a determinantal point process; with -k, of that size."""
    from smisum.assembly.reading import read_items
    from smisum.reports.draws import render_samples
    from smisum.runs.sampling import run_sampling

    destination = Destination(output_format, output, options.LIST_FORMATS, piped="ids")
    spec = checked_spec(context.params, destination)
    with progress_bar("Reading") as progress:
        collection = read_items(spec, progress)
    with progress_bar("Drawing") as progress:
        drawn = run_sampling(spec, collection, progress)
    destination.deliver(lambda *how: render_samples(drawn, collection, *how), drawn.notes)
