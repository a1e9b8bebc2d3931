"""`smisum compare`."""

from pathlib import Path
from typing import Annotated

import typer

from smisum.cli import options
from smisum.cli.output import Destination, ProgressBar, tell

EXAMPLES = """Examples:

smisum compare -c methods.yaml -o comparison

smisum compare photos.npz --set runs.cut.function=graph_cut --set 'grid.budget=[5, 10, 20]'
"""


def compare(
    context: typer.Context,
    collections: Annotated[list[str] | None, options.COLLECTIONS] = None,
    config: options.Config = None,
    output: Annotated[Path | None, options.folder_option("For results.csv and the plots.")] = None,
    output_format: options.TableOrJson = None,
    budget: options.Budget = None,
    words: options.Words = None,
    metadata: options.Metadata = None,
    references: options.References = None,
    settings: options.Settings = None,
    query: options.Query = None,
    private: options.Private = None,
    lookalikes: options.Lookalikes = None,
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
    """Rank a spec's runs and grid side by side, against random summaries."""
    from smisum.reports.cells import columns_of
    from smisum.reports.terminal import titled_table
    from smisum.studies.comparison import run_comparison
    from smisum.tasks.results import pretty_json

    spec, flags = options.spec_file(config), options.overrides(context.params)
    with ProgressBar("Runs") as progress:
        comparison = run_comparison(spec, collections or [], flags, output, progress)

    def render(name: str, on_terminal: bool) -> str:
        if name == "json":
            return pretty_json({"ranking": comparison.ranking, "rows": comparison.rows})
        return "\n".join(
            titled_table(
                f"{panel.title}, ranked by {panel.metrics[0]} (means ± SD)",
                columns_of(comparison.table(panel)),
                {},
                on_terminal=on_terminal,
            )
            for panel in comparison.panels
        )

    Destination(output_format, None, {}, piped="table").rendered(render).deliver(comparison.notes)
    failures = {
        f"{x.run} on {x.collection}: {x.error}": 0 for x in comparison.trials.runs if x.error
    }
    for failure in failures:
        tell("error", failure)
    raise typer.Exit(1 if failures else 0)
