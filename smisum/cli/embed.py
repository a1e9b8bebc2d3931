"""`smisum embed`."""

from pathlib import Path
from typing import Annotated

import typer

from smisum.cli import options
from smisum.cli.output import ProgressBar, tell
from smisum.core.errors import counted

EXAMPLES = """Examples:

smisum embed photos -o photos.npz

smisum embed photos --model facebook/dinov2-small -o photos.npz
"""


def embed(
    context: typer.Context,
    features: Annotated[
        list[str],
        typer.Argument(
            metavar="FOLDER",
            help="Images in any subfolders, a video, or text.",
            show_default=False,
        ),
    ],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FILE", help="A .npz file.", show_default=False),
    ],
    model: options.Model = None,
    text: options.Text = None,
    encoding: options.Encoding = None,
    unit: options.Unit = None,
    fps: options.Fps = None,
) -> None:
    """Save the features of images, of a video or, by a model, of text, with their ids."""
    from smisum.spec.load import load_spec
    from smisum.tasks.embedding import run_embedding

    with ProgressBar("Embedding") as progress:
        embedded = run_embedding(
            load_spec(None, options.overrides(context.params)), output, progress
        )
    for note in embedded.notes:
        tell("note", note)
    size, width = embedded.features.shape
    tell("done", f"{output} holds {counted(size, 'item')}, with {width:,} features each.")
