"""Scoring a selection that was made anywhere: `evaluate`."""

import csv
import io
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from msgspec.structs import replace

from smisum.assembly.job import Job, read_items
from smisum.assembly.references import listed_rows, parse_json
from smisum.assembly.scoring import Scorer
from smisum.collection.collection import Collection
from smisum.collection.source import Source
from smisum.compute.arrays import Indices
from smisum.compute.tiles import all_cores
from smisum.errors import InputError, counted
from smisum.result import Evaluation, Result
from smisum.spec.load import Override, SpecLike, load_spec
from smisum.spec.schema import Spec


@dataclass(frozen=True)
class Selection:
    name: str
    entries: list[Any]
    """Indices or ids."""
    ids: list[str] | None = None
    """A result's ids, which are trusted over its indices."""
    spec: Mapping[str, Any] = field(default_factory=dict)
    are_lines: bool = False


def spec_for(selection: Selection, base: SpecLike | None, overrides: list[Override]) -> Spec:
    """With neither features nor a spec, a result is scored under its own spec."""
    if base is None and all(key != "features" for key, _ in overrides):
        base = selection.spec
    spec = load_spec(base, overrides)
    # In any case it is scored on the columns it was made from, unless the spec names others.
    if spec.columns.features is None and "columns" in selection.spec:
        recorded = load_spec({"columns": selection.spec["columns"]}).columns
        spec = replace(spec, columns=replace(spec.columns, features=recorded.features))
    return spec


def run_evaluation(spec: Spec, selection: Selection) -> Evaluation:
    with all_cores():
        collection = read_items(spec)
        picks = _rows(selection, collection)
        job = Job(spec, collection, spec.budget_for(len(collection)) or max(1, len(picks)))
        scorer = Scorer(job)
        notes = [*job.notes, *scorer.notes]
        if private := int(job.sets.is_private[picks].sum()):
            notes.append(
                f"The selection holds {counted(private, 'private item')}, copies included."
            )
        if not np.isfinite(value := job.objective.value(picks)):
            notes.append("The selection has determinant zero, so its value is -inf (null in JSON).")
        metrics = scorer.metrics(picks)
    return Evaluation(
        size=len(picks), value=value, metrics=metrics, notes=notes, spec=job.recorded_spec()
    )


def read_selection(source: Source) -> Selection:
    content = source.data
    if content is None:
        text = source.read_text()
        if not (text.lstrip().startswith("{") or source.name.lower().endswith(".json")):
            return _from_lines(text, source.name)
        content = parse_json(source, text)
    if isinstance(content, Result):
        content = content.to_dict()
    match content:
        case {"indices": list(indices), "ids": list() | None as ids, "spec": dict(spec)}:
            return Selection(source.name, indices, ids, spec)
        case {"indices": [*entries]} | {"ids": [*entries]}:
            return Selection(source.name, entries)
    if isinstance(content, Iterable) and not isinstance(content, Mapping):
        return Selection(source.name, list(content))
    raise InputError(f"{source.name}: give a result of `smisum select`, or one id a line.")


def _from_lines(text: str, name: str) -> Selection:
    if text.startswith("rank,index,"):  # A result as CSV.
        rows = list(csv.reader(io.StringIO(text, newline="")))[1:]
        return Selection(name, [_index(row[1]) for row in rows if len(row) > 1])
    if not (lines := [line for line in re.split(r"[\r\n]", text) if line.strip()]):
        raise InputError(f"{name}: the selection is empty. List one id a line.")
    return Selection(name, lines, are_lines=True)


def _index(text: str) -> int | str:
    return int(text) if text.strip().isdecimal() else text


def _rows(selection: Selection, collection: Collection) -> Indices:
    entries = selection.entries
    if selection.ids is not None and collection.ids is not None:
        entries = selection.ids
    elif selection.are_lines and collection.ids is None:
        entries = [_index(line) for line in entries]
    elif selection.are_lines:
        entries = [line if line in collection.row_of_id else line.strip() for line in entries]
    rows = listed_rows(entries, collection, selection.name)
    _, firsts = np.unique(rows, return_index=True)
    if len(firsts) < len(rows):
        repeat = np.delete(np.arange(len(rows)), firsts)[0]
        raise InputError(f"{selection.name}: entry {repeat + 1} repeats an earlier one. Remove it.")
    return rows
