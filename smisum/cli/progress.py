"""A progress bar that appears only on a terminal, and only once the work proves long."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_PATIENCE_SECONDS = 1.0
_REFRESH_SECONDS = 0.1


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function to be told how many steps are done, and of how many."""
    steps: tuple[int, int | None] = (0, None)
    finished = threading.Event()

    def report(done: int, total: int) -> None:
        nonlocal steps
        steps = done, total

    def draw() -> None:
        if not sys.stderr.isatty() or finished.wait(_PATIENCE_SECONDS):
            return
        from rich import console, progress

        with progress.Progress(
            description,
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            console=console.Console(stderr=True),
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
        ) as bar:
            task = bar.add_task(description, total=None)
            while not finished.wait(_REFRESH_SECONDS):
                bar.update(task, completed=steps[0], total=steps[1], refresh=True)

    painter = threading.Thread(target=draw)
    painter.start()
    try:
        yield report
    finally:
        finished.set()
        painter.join()
