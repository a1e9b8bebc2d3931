"""`smisum learn`."""

from pathlib import Path
from typing import Annotated

import typer

from smisum.cli import options
from smisum.cli.output import Destination, ProgressBar, tell

EXAMPLES = """Examples:

smisum learn reviews/*.txt --references 'summaries/{name}.json' --words 75 -o learned.yaml

smisum learn albums/* -c mixture.yaml --references 'picks/{name}.json' -o learned.yaml
"""


def learn(
    context: typer.Context,
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="SPEC", help="The YAML to write.", show_default=False
        ),
    ],
    collections: Annotated[list[str] | None, options.COLLECTIONS] = None,
    references: options.References = None,
    config: options.Config = None,
    budget: options.Budget = None,
    words: options.Words = None,
    metadata: options.Metadata = None,
    settings: options.Settings = None,
    output_format: options.TableOrJson = None,
    query: options.Query = None,
    private: options.Private = None,
    lookalikes: options.Lookalikes = None,
    function: options.Function = None,
    diversity: options.Diversity = None,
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
    """Fit a spec to people's summaries, and score it on those that it has not seen."""
    from smisum.reports.cells import columns_of
    from smisum.reports.terminal import titled_table
    from smisum.spec.load import load_spec
    from smisum.studies import learning
    from smisum.studies.learned import check_files, specs_for
    from smisum.tasks.results import pretty_json

    spec = load_spec(path := options.spec_file(config), options.overrides(context.params))
    check_files(output, options.inputs_of(spec, path))
    with ProgressBar("Learning") as progress:
        learned = learning.learn(spec, specs_for(spec, collections or [], output), progress)
    learned.save(output)

    def render(name: str, on_terminal: bool) -> str:
        if name == "json":
            return pretty_json({"has_gain": learned.has_gain, "scores": learned.scores})
        lines = [{"summaries": who} | scores for who, scores in learned.scores.items() if scores]
        return titled_table("Held-out scores", columns_of(lines), {}, on_terminal=on_terminal)

    Destination(output_format, None, {}, piped="table").rendered(render).deliver(learned.notes)
    tell("done", f"Use it as in `smisum select COLLECTION -c {output}`.")
