"""The spec of a result in an earlier format, as today's result would record it."""

from collections.abc import Mapping
from typing import Any

from smisum.core.errors import InputError

RESULT_FORMAT = 2
_HOLDERS_OF_TERMS = ("function", "parts", "diversity", "partition", "functions")


def migrated_spec(result: Mapping[str, Any]) -> dict[str, Any]:
    """A result's spec, with the old value of each default that has changed since."""
    version, spec = str(result.get("format", RESULT_FORMAT)), dict(result["spec"])
    if not version.isdecimal() or int(version) > RESULT_FORMAT:
        raise InputError(f"format: a later smisum wrote this result ({version}). Upgrade smisum.")
    return _from_format_1(spec) if int(version) == 1 else spec


def is_format_1_spec(keys: Mapping[str, Any]) -> bool:
    """Whether a spec was copied out of a format 1 result: only those recorded a private digest."""
    return isinstance(private := keys.get("private"), Mapping) and "digest" in private


def _from_format_1(spec: dict[str, Any]) -> dict[str, Any]:
    old_values: dict[str, dict[str, Any]] = {
        "private": {"lookalikes": "allow"},
        "query": {},
        "given": {"chain": False},
    }
    for key, filled in old_values.items():
        if isinstance(spec.get(key), Mapping):
            spec[key] = {name: x for name, x in spec[key].items() if name != "digest"} | filled
    if isinstance(partition := spec.get("partition"), Mapping):
        column = partition.get("together")
        is_word = column in ("copies", "none")
        spec["partition"] = {
            **partition,
            "together": {"column": column} if is_word else column or "none",
        }
    if "diversity" in spec:  # Every selecting mode records that.
        spec.setdefault("quality", "none")
    return dict(_with_embeddings({"columns": {}, "order": "gain"} | spec))


def _with_embeddings(value: Any) -> Any:
    """Part of a spec, with the one kind of table that there was, in each term too."""
    if isinstance(value, list):
        return [*map(_with_embeddings, value)]
    if not isinstance(value, Mapping):
        return value
    inner = {key: _with_embeddings(value[key]) for key in _HOLDERS_OF_TERMS if key in value}
    has_columns = isinstance(value.get("columns"), Mapping)
    columns = {"columns": {"kind": "embeddings", **value["columns"]}} if has_columns else {}
    return {**value, **inner, **columns}
