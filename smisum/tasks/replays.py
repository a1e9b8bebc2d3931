"""Holding a run against the stored result that it repeats."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from smisum.core.errors import InputError
from smisum.data.source import Source
from smisum.spec.load import RawSpec
from smisum.tasks.job import Job
from smisum.tasks.metrics import steering_metrics
from smisum.tasks.results import Result
from smisum.tasks.selections import read_selection

_ROUNDING = 0.011


def require_same_private(stored: Mapping[str, Any], job: Job) -> None:
    """Refuse a private set to which the stored picks are plainly not as close as they were."""
    private, then = job.spec.private, stored.get("metrics", {}).get("private_representation")
    if private is None or private.count != len(job.inputs.members("private")) or then is None:
        return
    recorded, now = job.recorded_spec(), None
    if all(stored["spec"].get(key) == recorded[key] for key in ("features", "scale", "similarity")):
        with suppress(InputError):  # The collection no longer has those picks.
            picks = read_selection(Source("result", data=stored)).rows(job.collection)
            now = steering_metrics(job, picks).private_representation
    if now is not None and abs(now - float(then)) > _ROUNDING:
        raise InputError(
            "private: this is not the private set that the result was made with, or the features "
            "have changed. Give that set, or add --set private.count=null."
        )


def replay_notes(raw: RawSpec, result: Result) -> list[str]:
    """A note, if the spec is the stored one and the picks are not."""
    stored = raw.result or {}
    specs = [{**spec, "private": None} for spec in (raw.keys, result.spec)]
    if "indices" not in stored or specs[0] != specs[1]:
        return []
    if (stored["indices"], stored.get("blocks")) == (result.indices, result.blocks):
        return []
    return [
        "These picks differ from the stored result's. Either an input has changed, or smisum has: "
        "an approximate search and a fixed fault can give other picks."
    ]
