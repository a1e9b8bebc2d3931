"""A result in each format."""

from smisum.assembly.job import Job
from smisum.collection.collection import Collection
from smisum.compute.arrays import as_indices
from smisum.errors import InputError
from smisum.reports.columns import as_csv, as_lines
from smisum.reports.picks import assignment_columns, block_of, pick_columns
from smisum.result import Result
from smisum.runs.assigning import assign
from smisum.similarity.precomputed import PrecomputedSettings
from smisum.spec.schema import Spec


def render_result(result: Result, job: Job, name: str, on_terminal: bool, ending: str) -> str:
    collection = job.collection
    match name:
        case "json":
            return result.to_json()
        case "csv":
            return as_csv(pick_columns(result, collection))
        case "rows":
            assert collection.lines is not None
            lines = collection.lines(result.indices)
            collection.require_unchanged()
            return lines
        case "html":
            from smisum.reports.page.render import render_page

            return render_page(result, job)
        case "table":
            from smisum.reports.tables import result_table

            return result_table(result, collection, on_terminal=on_terminal)
    rows = result.indices if result.blocks is None else range(len(collection))
    blocks = [] if result.blocks is None else [block_of(result.blocks)]
    return as_lines(
        collection.listed_names(rows) if name == "ids" else rows, *blocks, ending=ending
    )


def assignments_csv(result: Result, job: Job) -> str:
    assigned = assign(job, as_indices(result.indices))
    return as_csv(assignment_columns(assigned, result.indices, job.collection))


def check_rows_format(spec: Spec, collection: Collection) -> None:
    if collection.lines is None:
        raise InputError(
            f"--format rows needs a text table, and {collection.name} is not one. Use indices, "
            "and take those rows."
        )
    if spec.partition is not None:
        raise InputError("--format rows has no place for each row's block. Use csv.")
    if spec.private is not None and isinstance(spec.similarity, PrecomputedSettings):
        raise InputError(
            "--format rows would show the private items' columns of the matrix. Use csv."
        )
