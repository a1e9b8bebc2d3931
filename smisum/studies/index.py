"""A batch's pages: a report for each collection, and the index that links them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from smisum.core.arrays import as_indices
from smisum.core.errors import counted
from smisum.reports.cells import as_words
from smisum.reports.escaping import for_terminal
from smisum.tasks.job import Job
from smisum.tasks.results import Result

INDEX_MARK = rb'(?s)<!doctype html>.*content="smisum batch"'
REPORT_MARK = rb"(?s)<!doctype html>.*default-src 'none'; img-src data:"
"""How each begins."""
_PREVIEWS = 8


class Line(NamedTuple):
    """A collection in the index."""

    name: str
    outcome: str
    link: str | None = None
    previews: Sequence[str] = ()
    """The first picks, as data URIs."""


def report_path(result: Path) -> Path:
    return result.parent / "reports" / f"{result.stem}.html"


def previews_of(result: Result, job: Job) -> list[str]:
    from smisum.reports.gallery import Gallery

    gallery = Gallery(job, picks := as_indices(result.indices))
    figures = gallery.others(picks, _PREVIEWS)
    gallery.load_previews()
    return [figure.preview.uri for figure in figures if figure.preview]


def line_of(path: Path, result: Result | None, error: str | None, previews: Sequence[str]) -> Line:
    name = for_terminal(path.stem)
    if result is None:
        return Line(name, f"Failed: {for_terminal(error or '')}")
    size = (
        counted(len(result.blocks), "block")
        if result.blocks
        else counted(len(result.indices), "pick")
    )
    link = quote(report_path(path).relative_to(path.parent).as_posix())
    return Line(name, f"{size} · value {as_words(result.value)}", link, previews)


def render_index(lines: Sequence[Line]) -> str:
    from smisum.reports.templates import template

    return template("index.html").render(heading=counted(len(lines), "collection"), lines=lines)
