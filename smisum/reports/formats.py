"""A result in each plain-text format."""

import csv
import io

from smisum.collection.collection import Collection
from smisum.errors import InputError
from smisum.reports.escaping import for_spreadsheet
from smisum.reports.picks import pick_columns
from smisum.result import Result
from smisum.similarity.precomputed import PrecomputedSettings
from smisum.spec.schema import Spec


def as_ids(result: Result, collection: Collection) -> str:
    return _listed(result, collection, "id" if collection.ids is not None else "index")


def as_indices(result: Result, collection: Collection) -> str:
    return _listed(result, collection, "index")


def _listed(result: Result, collection: Collection, column: str) -> str:
    """One item a line. In a partition, a tab and its block follow."""
    columns = pick_columns(result, collection)
    lines = [str(name) for name in columns[column]]
    for index, line in zip(columns["index"], lines, strict=True):
        if "\n" in line or "\r" in line:
            raise InputError(
                f"{collection.name}: the id in row {index} holds a line break, so it cannot be "
                "listed one a line. Use --format json."
            )
    if "block" in columns:
        lines = [f"{line}\t{block}" for line, block in zip(lines, columns["block"], strict=True)]
    return "".join(f"{line}\n" for line in lines)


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


def check_rows_format(spec: Spec, collection: Collection) -> None:
    if collection.lines is None:
        raise InputError(
            f"--format rows needs a text table, and {collection.name} is not one. Use csv."
        )
    if spec.partition is not None:
        raise InputError("--format rows has no place for each row's block. Use csv.")
    if spec.private is not None and isinstance(spec.similarity, PrecomputedSettings):
        raise InputError(
            "--format rows would show the private items' columns of the matrix. Use csv."
        )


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
