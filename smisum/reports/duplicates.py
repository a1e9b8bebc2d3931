"""Duplicates in each output format, and as a page that shows their groups."""

from pathlib import PurePath
from typing import NamedTuple

from smisum.core.arrays import as_indices
from smisum.core.errors import counted
from smisum.data.collection import Collection
from smisum.reports.cells import Listed, OutputColumns, as_csv, excerpts, item_columns
from smisum.reports.escaping import for_terminal
from smisum.reports.formats import render_listed, rows_hint
from smisum.reports.gallery import MEDIUM, Figure, Gallery
from smisum.tasks.job import Job
from smisum.tasks.results import Duplicates

_MOST_GROUPS, _MOST_MEMBERS, _MOST_LINES = 500, 12, 200


class Group(NamedTuple):
    """A kept item or one of `against`, and then those that were dropped for it."""

    figures: list[Figure]
    size: int


def render_duplicates(
    found: Duplicates,
    job: Job,
    rows: list[int],
    name: str,
    on_terminal: bool,
    *,
    ending: str,
    notes: list[str],
) -> str | bytes:
    """The result in a format. `rows` are those to list: the kept ones, or the dropped ones."""
    match name:
        case "json":
            return found.to_json()
        case "csv":
            notes += rows_hint(job.collection)
            reasons = {} if rows is found.keep else found.reasons(rows)
            return as_csv(item_columns(rows, job.collection) | reasons)
        case "html":
            return duplicates_page(found, job)
        case "table":
            return _table(found, job, on_terminal=on_terminal)
    return render_listed(Listed(rows), job, name, ending, notes)


def duplicates_page(found: Duplicates, job: Job) -> str:
    from smisum.reports.templates import template

    gallery, collection, others = Gallery(job, as_indices()), job.collection, job.inputs.others

    def figures(items: Collection, rows: list[int]) -> list[Figure]:
        return gallery.figures(items, as_indices(rows[:_MOST_MEMBERS]), MEDIUM)

    groups = [
        Group(figures(collection, rows), len(rows))
        for rows in sorted(found.groups, key=len, reverse=True)[:_MOST_GROUPS]
    ]
    by_other: dict[int, list[int]] = {}
    for row, other in found.matches:
        by_other.setdefault(other, []).append(row)
    matches = [
        Group(figures(others, [other]) + figures(collection, rows), len(rows) + 1)
        for other, rows in [*by_other.items()][:_MOST_GROUPS]
        if others is not None
    ]
    gallery.load_previews()
    return template("duplicates.html").render(
        title=for_terminal(PurePath(collection.name).name or "Duplicates"),
        heading=_heading(found, collection),
        sections=[
            ("Groups", "kept", groups, len(found.groups) - len(groups)),
            ("Matches", "in the other collection", matches, len(by_other) - len(matches)),
        ],
    )


def _heading(found: Duplicates, collection: Collection) -> str:
    threshold = found.spec.get("threshold")
    what = "copies" if threshold is None else f"a similarity of {threshold:g}"
    return f"Keep {len(found.keep):,} of {counted(len(collection), collection.noun)}, by {what}"


def _table(found: Duplicates, job: Job, *, on_terminal: bool) -> str:
    from smisum.reports.terminal import titled_table

    collection, others = job.collection, job.inputs.others
    dropped = found.dropped
    rows = dropped[:_MOST_LINES] if on_terminal else dropped
    columns: OutputColumns = {"drop": _names(collection, rows)}
    for name, cells in found.reasons(rows).items():
        items = others if name == "match" and others else collection
        names = iter(_names(items, [row for row in cells if row is not None]))
        columns[name.replace("_", " ")] = [None if row is None else next(names) for row in cells]
    if (texts := excerpts(rows, collection)) is not None:
        columns["text" if collection.kind == "text" else "record"] = texts
    rest = {"not shown": len(dropped) - len(rows)} if len(rows) < len(dropped) else {}
    return titled_table(_heading(found, collection), columns, rest, on_terminal=on_terminal)


def _names(items: Collection, rows: list[int]) -> list[str]:
    return items.ids_of(as_indices(rows)) or [*map(str, rows)]
