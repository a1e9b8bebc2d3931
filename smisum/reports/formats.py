"""A result in each plain-text format."""

import csv
import io

from smisum.collection.collection import Collection
from smisum.errors import InputError
from smisum.reports.escaping import for_spreadsheet
from smisum.reports.picks import pick_columns
from smisum.result import Result


def as_ids(result: Result, collection: Collection) -> str:
    if result.ids is None:
        return as_indices(result, collection)
    for index, name in zip(result.indices, result.ids, strict=True):
        if "\n" in name or "\r" in name:
            raise InputError(
                f"{collection.name}: the id in row {index} holds a line break, so it cannot be "
                "listed one a line. Use --format json."
            )
    return "".join(f"{name}\n" for name in result.ids)


def as_indices(result: Result, collection: Collection) -> str:
    return "".join(f"{index}\n" for index in result.indices)


def as_json(result: Result, collection: Collection) -> str:
    return result.to_json()


def as_csv(result: Result, collection: Collection) -> str:
    columns = pick_columns(result, collection)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    for row in zip(*columns.values(), strict=True):
        writer.writerow(for_spreadsheet(cell) if isinstance(cell, str) else cell for cell in row)
    return text.getvalue()


def as_rows(result: Result, collection: Collection) -> str:
    assert collection.lines is not None
    return collection.lines(result.indices)


PLAIN_FORMATS = {
    "ids": as_ids,
    "indices": as_indices,
    "json": as_json,
    "csv": as_csv,
    "rows": as_rows,
}
