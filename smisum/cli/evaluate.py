"""`smisum evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from smisum.cli import options
from smisum.cli.output import Destination

EXAMPLES = """Examples:

smisum evaluate photos.npz --selection picks.txt --references people.json

smisum evaluate -c spec.yaml --selection result.json --format json
"""


def evaluate(
    context: typer.Context,
    selection: Annotated[
        str,
        typer.Option(
            metavar="FILE",
            help="A result file, or one id a line; - for standard input.",
            show_default=False,
        ),
    ],
    features: options.Features = None,
    budget: options.Budget = None,
    words: options.Words = None,
    config: options.Config = None,
    metadata: options.Metadata = None,
    images: options.Images = None,
    references: options.References = None,
    settings: options.Settings = None,
    output: options.Output = None,
    output_format: options.TableOrJson = None,
    query: options.Query = None,
    private: options.Private = None,
    lookalikes: options.Lookalikes = None,
    given: options.Given = None,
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
    per: options.Per = None,
    partition: options.Partition = None,
    seed: options.Seed = None,
) -> None:
    """Score a selection that was made anywhere: its value and its metrics."""
    from smisum.data.source import as_source
    from smisum.tasks.evaluating import run_evaluation, spec_for
    from smisum.tasks.selections import read_selection

    destination = Destination(output_format, output, options.TABLE_OR_JSON, piped="table")
    source, path = as_source(selection, "selection", Path.cwd()), options.spec_file(config)
    picks = read_selection(source)
    spec = spec_for(picks, path, options.overrides(context.params))
    destination.check([source, *options.inputs_of(spec, path)])
    evaluation = run_evaluation(spec, picks)

    def render(name: str, on_terminal: bool) -> str:
        if name == "json":
            return evaluation.to_json()
        from smisum.reports.terminal import evaluation_table

        return evaluation_table(evaluation, on_terminal=on_terminal)

    destination.rendered(render).deliver(evaluation.notes)
