"""Where results, messages and progress go. Standard output holds the result and nothing else."""

import sys
import threading
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from smisum.core.errors import InputError, listing
from smisum.core.files import check_outputs, write_whole
from smisum.reports.escaping import for_terminal

if TYPE_CHECKING:
    from smisum.data.source import Source

Render = Callable[[str, bool], str | bytes]
"""The result in a format, for a terminal or not."""
_WORKBOOKS = ".xlsx", ".xls", ".ods"
_PATIENCE_SECONDS = 1.0
_REFRESH_SECONDS = 0.1


class Rendered(NamedTuple):
    """A command's output, ready to be written."""

    shown: bytes
    files: Mapping[Path, str | bytes]

    def deliver(self, notes: Iterable[str] = ()) -> None:
        write_whole(self.files)
        unwritten = memoryview(self.shown)
        while unwritten:  # An unbuffered stream may take only a part.
            unwritten = unwritten[sys.stdout.buffer.write(unwritten) :]
        sys.stdout.flush()
        for note in notes:
            tell("note", note)


class Destination:
    """Where each format of a result goes, settled before the work starts."""

    def __init__(
        self,
        asked: str | None,
        path: Path | None,
        suffixes: Mapping[str, tuple[str, ...]],
        piped: str,
        beside: Path | None = None,
    ) -> None:
        """Settle the formats. `beside` is a second file to write.

        `suffixes` gives the formats that a file of each suffix can hold, its default first.
        """
        self._beside = beside
        self._path = path = None if path in (Path("-"), Path("/dev/stdout")) else path
        self._file_format = None
        if path is not None:
            fitting = suffixes.get(path.suffix.lower(), () if asked is None else (asked,))
            if path.suffix.lower() in _WORKBOOKS:
                raise InputError(f"{path}: workbooks are not written. Use .csv with --format rows.")
            if not fitting:
                raise InputError(
                    f"{path}: its suffix names no format. Use {listing(suffixes)}, or add --format."
                )
            self._file_format = asked if asked in fitting else fitting[0]
        unasked = "table" if sys.stdout.isatty() else piped if path is None else None
        self._shown_format = asked if asked and asked != self._file_format else unasked

    @property
    def formats(self) -> set[str | None]:
        return {self._file_format, self._shown_format}

    def check(self, inputs: Iterable[Source]) -> None:
        check_outputs([path for path in (self._path, self._beside) if path], inputs)

    def rendered(self, render: Render, beside: str | None = None) -> Rendered:
        """The result in each format that is wanted. `beside` is the second file's text."""
        on_terminal = sys.stdout.isatty()
        shown = "" if self._shown_format is None else render(self._shown_format, on_terminal)
        if on_terminal and self._shown_format != "table":
            text = shown if isinstance(shown, str) else shown.decode(errors="replace")
            shown = for_terminal(text, keep_layout=True)
        shown = shown if isinstance(shown, bytes) else shown.encode(errors="surrogateescape")
        files: dict[Path, str | bytes] = (
            {} if self._beside is None or beside is None else {self._beside: beside}
        )
        if self._path is not None and self._file_format is not None:
            files[self._path] = render(self._file_format, False)
        return Rendered(shown, files)


def tell(kind: str, message: str) -> None:
    print(f"{kind}: {for_terminal(message)}", file=sys.stderr)


class ProgressBar:
    """A `Progress` that is drawn only on a terminal, and only once the work proves long."""

    _steps: tuple[int, int | None]

    def __init__(self, stage: str) -> None:
        self._finished, self._painter = threading.Event(), threading.Thread(target=self._draw)
        self.begin(stage)

    def __enter__(self) -> Self:
        self._painter.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()
        self._painter.join()

    def __call__(self, done: int, total: int) -> None:
        self._steps = done, total

    def begin(self, stage: str) -> Self:
        """Start counting another stage of the work."""
        self._steps = 0, None
        self._stage = stage
        return self

    def _draw(self) -> None:
        if not sys.stderr.isatty() or self._finished.wait(_PATIENCE_SECONDS):
            return
        from rich import console, progress

        with progress.Progress(
            "{task.description}",
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            console=console.Console(stderr=True),
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
        ) as bar:
            task = bar.add_task(self._stage, total=None)
            while not self._finished.wait(_REFRESH_SECONDS):
                # Rich's `update` cannot make a total unknown again.
                done, bar.tasks[0].total = self._steps
                bar.update(task, description=self._stage, completed=done, refresh=True)
