"""The spec under which a function runs when its `selection` is a result: that result's own."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from smisum.api.keywords import SpecSource, raw_spec
from smisum.data.reading import may_be_table
from smisum.data.source import IN_MEMORY, STANDARD_INPUT, as_source
from smisum.spec.load import Override, load_spec
from smisum.spec.schema import SET_KEYS, Spec
from smisum.tasks.evaluating import spec_for
from smisum.tasks.selecting import require_mode
from smisum.tasks.selections import Selection, can_be_read_again

_MODE_MAKERS = {"query", "private", "limits"}
_NOT_IN_THE_VALUE = {"references", "exclude", "initial", "learned"}
_NOT_IN_ASSIGNMENTS = {
    *_NOT_IN_THE_VALUE,
    *("mode", "function", "diversity", "query", "given", "sets"),
    *("limits", "until", "cost", "words", "groups", "quality", "optimizer"),
}


def inherited_spec(
    selection: Selection,
    spec: SpecSource | None,
    overrides: list[Override],
    *,
    needs_objective: bool = True,
) -> Spec:
    """The result's spec, or else `spec`, after the overrides.

    What the result could not record is demanded again only if the task needs it. A task without
    `needs_objective` shows rows, so it demands the result's private set under any spec.
    """
    if spec is not None or not selection.spec:
        raw = raw_spec(spec)
        if not needs_objective and "private" in selection.spec:
            raw = raw._replace(keys={"private": selection.spec["private"]} | raw.keys)
        return spec_for(selection, raw, overrides)

    passed = {key.partition(".")[0] for key, _ in overrides}
    keys = _needed_keys(selection.spec, passed, needs_objective=needs_objective)
    if _MODE_MAKERS & passed - keys.keys():
        keys.pop("mode", None)
    lacks_metadata = "metadata" not in passed and _is_lacking(keys.get("metadata"))
    if lacks_metadata:
        del keys["metadata"]
    if (features := dict(overrides).get("features")) is not None:
        keys = _fitted_to(keys, features, has_metadata="metadata" in {*keys, *passed})
    loaded = load_spec(keys, overrides)
    if lacks_metadata and loaded.metadata_columns():
        loaded = load_spec(keys | {"metadata": selection.spec["metadata"]}, overrides)
    require_mode(loaded)
    return loaded


def _needed_keys(
    recorded: Mapping[str, Any], passed: set[str], *, needs_objective: bool
) -> dict[str, Any]:
    """The recorded keys, less those that the task can do without and that might not load."""
    lacking = {
        key
        for key, value in recorded.items()
        if _is_lacking(value) or (key in SET_KEYS and not can_be_read_again(value))
    } - passed
    if needs_objective or not (lacking or "features" in passed):
        return {key: x for key, x in recorded.items() if key not in lacking & _NOT_IN_THE_VALUE}
    # `include` matters there only by lifting the bar on look-alikes.
    unused = _NOT_IN_ASSIGNMENTS | (set() if "private" in recorded else {"include"})
    kept = {key: value for key, value in recorded.items() if key not in unused}
    return kept | {"function": "facility_location"}  # It takes any item weights and strength.


def _is_lacking(recorded: Any) -> bool:
    """Whether a recorded value stands for data that is gone."""
    if isinstance(recorded, Mapping | list):
        values = recorded.values() if isinstance(recorded, Mapping) else recorded
        return IN_MEMORY in values or any(_is_lacking(x) for x in values if not isinstance(x, str))
    return recorded in (IN_MEMORY, STANDARD_INPUT)


def _fitted_to(keys: dict[str, Any], features: Any, *, has_metadata: bool) -> dict[str, Any]:
    """The keys, less what said how to read the result's own features and does not fit these."""
    source = as_source(features, "features", Path.cwd())
    if source.paths and source.plain == keys.get("features"):
        return keys
    # Columns of the usual names are found unasked, and these features may have none.
    usual = {"id": "ids" if str(keys.get("features")).endswith(".npz") else "id", "tags": "tags"}
    columns = {role: x for role, x in keys.get("columns", {}).items() if x != usual.get(role)}
    if not may_be_table(source):
        columns = {
            role: x for role, x in columns.items() if has_metadata and role in ("id", "tags")
        }
    unfit = () if source.paths else ("model", "images")
    return {key: value for key, value in keys.items() if key not in unfit} | {"columns": columns}
