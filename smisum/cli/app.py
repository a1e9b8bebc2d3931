"""The command's entry point, and how each kind of failure ends."""

import gc
import logging
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from smisum.cli.output import tell
from smisum.core import __version__
from smisum.core.errors import InputError

COMMANDS = (
    "select",
    "duplicates",
    "sample",
    "match",
    "evaluate",
    "measure",
    "embed",
    "batch",
    "compare",
    "learn",
)
"""Each is a module here, with a function of its name and its `EXAMPLES`."""


def make_app(asked: str | None = None) -> typer.Typer:
    """The application. If the command that is asked for is known, the others are not loaded."""
    app = typer.Typer(
        no_args_is_help=True,
        epilog="Try: smisum select photos -k 12 -o report.html",
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for name in [asked] if asked in COMMANDS else COMMANDS:
        module = import_module(f"smisum.cli.{name}")
        app.command(epilog=module.EXAMPLES, no_args_is_help=True)(getattr(module, str(name)))
    if asked not in COMMANDS:
        from smisum.cli import reference

        app.command("list", epilog=reference.LIST_EXAMPLES)(reference.list_choices)
        app.command(epilog=reference.SCHEMA_EXAMPLES)(reference.schema)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"smisum {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", metavar="", callback=_show_version, is_eager=True, help="Show the version."
        ),
    ] = False,
) -> None:
    """Pick the few items that best stand for a collection."""


def main() -> None:
    # The engine runs its own threads, so those that OpenBLAS starts on import would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for name, mode in {"stdin": "r", "stdout": "w", "stderr": "w"}.items():
        if getattr(sys, name) is None:  # It was closed, as some job runners do.
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    logging.disable()  # Dask logs a traceback for each connection that Ctrl-C breaks.
    # Imports make many objects and little garbage, so collecting during them is time lost.
    gc.freeze()
    gc.set_threshold(100_000)
    try:
        make_app(*sys.argv[1:2])(prog_name="smisum")
    except InputError as error:
        tell("error", str(error))
        sys.exit(2)
    except MemoryError:
        tell("error", "out of memory. Use fewer items or features, or a smaller budget.")
        sys.exit(1)
    except OSError as error:
        tell("error", f"{error.strerror}. No file is half-written.")
        sys.exit(1)
    finally:
        # A last collection is time lost, but without it PyTorch's compiler lists its objects.
        if "triton" not in sys.modules:
            gc.freeze()
