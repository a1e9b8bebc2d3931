"""Where results and messages go. Standard output holds the result and nothing else."""

import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from smisum.errors import InputError, listing
from smisum.reports.escaping import for_terminal

if TYPE_CHECKING:
    from smisum.collection.source import Source

Render = Callable[[str, bool], str]
"""The result in a format, for a terminal or not."""


class Destination:
    """Settles what goes where before the work starts, and delivers it afterwards."""

    def __init__(
        self,
        asked: str | None,
        path: Path | None,
        suffixes: Mapping[str, tuple[str, ...]],
        piped: str,
        beside: Path | None = None,
    ) -> None:
        """`suffixes` gives the formats that a file of each suffix can hold, its default first.

        `beside` is a second file to write.
        """
        self._beside = beside
        self._path = path = None if path in (Path("-"), Path("/dev/stdout")) else path
        self._file_format = None
        if path is not None:
            fitting = suffixes.get(path.suffix.lower(), () if asked is None else (asked,))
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

    def check(self, inputs: Iterable["Source"]) -> None:
        from smisum.writing import check_outputs

        check_outputs([path for path in (self._path, self._beside) if path], inputs)

    def deliver(self, render: Render, notes: Iterable[str], beside: str | None = None) -> None:
        from smisum.writing import write_whole

        on_terminal = sys.stdout.isatty()
        shown = "" if self._shown_format is None else render(self._shown_format, on_terminal)
        files = {} if self._beside is None or beside is None else {self._beside: beside}
        if self._path is not None and self._file_format is not None:
            files[self._path] = render(self._file_format, False)
        write_whole(files)
        if on_terminal and self._shown_format != "table":
            shown = for_terminal(shown, keep_layout=True)
        unwritten = memoryview(shown.encode(errors="surrogateescape"))
        while unwritten:  # An unbuffered stream may take only a part.
            unwritten = unwritten[sys.stdout.buffer.write(unwritten) :]
        sys.stdout.flush()
        for note in notes:
            tell("note", note)


def tell(kind: str, message: str) -> None:
    print(f"{kind}: {for_terminal(message)}", file=sys.stderr)
