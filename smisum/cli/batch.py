"""`smisum batch`."""

from pathlib import Path
from typing import Annotated

import typer

from smisum.cli import options
from smisum.cli.output import ProgressBar, tell

EXAMPLES = """Examples:

smisum batch albums/* -k 12 -o summaries --copy-to best

smisum batch features/*.npz -c spec.yaml --references 'refs/{name}.json' -o summaries
"""


def batch(
    context: typer.Context,
    collections: Annotated[list[str], options.COLLECTIONS],
    output: Annotated[
        Path, options.folder_option("For NAME.json each, index.html and summary.csv.")
    ],
    budget: options.Budget = None,
    words: options.Words = None,
    partition: options.Partition = None,
    order: options.Order = None,
    config: options.Config = None,
    metadata: options.Metadata = None,
    references: options.References = None,
    settings: options.Settings = None,
    workers: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Processes; one a core by default.", show_default=False
        ),
    ] = None,
    copy_to: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Copy each one's picks to DIR/NAME too.")
    ] = None,
    query: options.Query = None,
    private: options.Private = None,
    lookalikes: options.Lookalikes = None,
    given: options.Given = None,
    include: options.Include = None,
    exclude: options.Exclude = None,
    until: options.Until = None,
    per: options.Per = None,
    cost: options.Cost = None,
    groups: options.Groups = None,
    limits: options.Limits = None,
    model: options.Model = None,
    function: options.Function = None,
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
) -> None:
    """Run one spec over many collections. A rerun skips those that are done and unchanged."""
    from smisum.spec.load import load_spec
    from smisum.studies.batches import run_batch

    spec = load_spec(options.spec_file(config), options.overrides(context.params))
    with ProgressBar("Collections") as progress:
        entries = run_batch(collections, spec, output, workers, progress, copy_to)
    # What each table's columns were used for. Collections that agree say it once.
    notes = (note for entry in entries if entry.result for note in entry.result.notes)
    for note in dict.fromkeys(note for note in notes if note.startswith("Used ")):
        tell("note", note)
    for note in (note for entry in entries for note in entry.notes):
        tell("note", note)
    failed = [entry for entry in entries if entry.error is not None]
    for entry in failed:
        tell("error", f"{entry.collection}: {entry.error}")
    reused = sum(entry.is_reused and entry.error is None for entry in entries)
    counts = f"{len(entries) - len(failed) - reused:,} made, {reused:,} unchanged"
    tell("done", f"{counts}, {len(failed):,} failed. See {output / 'index.html'}.")
    raise typer.Exit(1 if failed else 0)
