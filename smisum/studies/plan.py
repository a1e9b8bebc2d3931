"""A comparison's spec, unfolded into one ordinary spec for each run, grid point and collection."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from smisum.core.errors import InputError, suggest
from smisum.data.source import Source
from smisum.spec.load import Draft, Override, SpecLike, read_spec
from smisum.spec.schema import COMPARISON_KEYS, SET_KEYS, Spec
from smisum.studies.collections import filled_in, listed_collections, made_out_for
from smisum.tasks.selecting import require_runnable

MOST_RUNS = 100_000
METRICS = (
    "rouge1",
    "rouge2",
    "vrouge",
    "query_representation",
    "coverage",
    "accuracy",
    "diversity",
    "vrouge_precision",
    "private_representation",
)
"""Those that mean the same for every run, in the order in which they are preferred for ranking."""
_SCORING_KEYS = (
    "metadata",
    "images",
    "model",
    "columns",
    "encoding",
    "unit",
    "fps",
    "scale",
    "similarity",
    "seed",
    "device",
)


@dataclass(frozen=True)
class GridCell:
    """One run at one point of the grid, on one collection."""

    run: str
    point: dict[str, str]
    spec: Spec
    scoring: Spec
    """How its picks are measured: the features, similarity and seed that the runs share."""


@dataclass(frozen=True)
class Plan:
    """All that a comparison runs, and the metrics to show."""

    cells: list[GridCell]
    metrics: list[str]


def make_plan(base: SpecLike | None, collections: Sequence[Any], flags: list[Override]) -> Plan:
    keys, folder, *_ = read_spec(base)
    for key, value in flags:
        if _is_own(key):
            _put(keys, key, value)
    flags = [(key, value) for key, value in flags if not _is_own(key)]
    runs = _mapping(keys.pop("runs", None), "runs") or {"default": {}}
    grid, metrics = _mapping(keys.pop("grid", None), "grid"), _metrics(keys.pop("metrics", []))
    named, place = _listed(keys.pop("features", [])), Path.cwd() if collections else folder
    sources: Sequence[Source | None] = listed_collections(collections or named, place)
    shared = Draft.of(keys, folder)
    scoring = shared.updated(flags).only(_SCORING_KEYS).spec()

    grids = {
        name: grid | _mapping(_mapping(run, f"runs.{name}").get("grid"), "grid")
        for name, run in runs.items()
    }
    count = sum(math.prod(len(_listed(axis)) for axis in each.values()) for each in grids.values())
    if (count := count * max(1, len(sources))) > MOST_RUNS:
        raise InputError(
            f"grid: it makes {count:,} runs, and the limit is {MOST_RUNS:,}. Use fewer."
        )
    cells = []
    for name, run in runs.items():
        own = [(key, value) for key, value in _mapping(run, name).items() if key != "grid"]
        for point in _points(grids[name], skipped=dict([*own, *flags])):
            try:
                spec = shared.updated(_dotted([*own, *point.items()]), folder).updated(flags).spec()
                _check(spec)
            except InputError as error:
                raise InputError(f"runs.{name}: {error}") from None
            withheld = SET_KEYS if spec.private else ("private",)
            labels = {key: _label(key, x, grids[name][key], withheld) for key, x in point.items()}
            cells += [_cell(name, labels, spec, scoring, source) for source in sources or [None]]
    return Plan(cells, metrics)


def own_scoring(spec: Spec) -> Spec:
    return Spec(**{key: getattr(spec, key) for key in ("features", *_SCORING_KEYS)})


def _cell(
    run: str, point: dict[str, str], spec: Spec, scoring: Spec, source: Source | None
) -> GridCell:
    if (anchor := source or spec.features) is None:
        raise InputError(f"runs.{run}: there are no features. Name a collection.")
    made = made_out_for(spec, anchor)
    if source is None:
        return GridCell(run, point, made, own_scoring(made))
    if spec.features is not None:  # Its own features, whose path may hold the collection's name.
        made = made.replace(features=filled_in(spec.features, source))
    return GridCell(run, point, made, made_out_for(scoring, source))


def _metrics(asked: Any) -> list[str]:
    names, known = [*map(str, _listed(asked))], [*METRICS, "value"]
    for name in (each.removeprefix("-") for each in names):
        if name not in known and not name.startswith("labels."):
            raise InputError(f"metrics: {name!r} is not known. {suggest(name, known)}")
    return names


def _check(spec: Spec) -> None:
    require_runnable(spec)
    if spec.partition is not None:
        raise InputError("partition: compare scores picks, and a partition has none.")


def _points(grid: dict[str, Any], skipped: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The grid's points. A run's own key, or a flag, overrides the grid's key of that name."""
    axes = {key: _listed(values) for key, values in grid.items() if key not in skipped}
    if empty := [key for key, values in axes.items() if not values]:
        raise InputError(f"grid.{empty[0]}: nothing is listed. List its values, or remove it.")
    return (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))


def _dotted(overrides: list[Override]) -> Iterator[Override]:
    """Overrides with mappings as dotted keys, but for sets and named alternatives."""
    for key, value in overrides:
        if isinstance(value, Mapping) and value and "name" not in value and key not in SET_KEYS:
            yield from ((f"{key}.{inner}", item) for inner, item in value.items())
        else:
            yield key, value


def _mapping(value: Any, key: str) -> dict[str, Any]:
    if value not in (None, "", "null", "~") and not isinstance(value, Mapping):
        raise InputError(
            f"{key}: expected a mapping, as in runs: {{cut: {{function: graph_cut}}}}."
        )
    return {str(name): item for name, item in value.items()} if isinstance(value, Mapping) else {}


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _is_own(key: str) -> bool:
    return key.partition(".")[0] in COMPARISON_KEYS


def _put(keys: dict[str, Any], key: str, value: Any) -> None:
    """Set a comparison's own key. What follows `grid.` or `runs.NAME.` is one key, dots and all."""
    *parents, last = key.split(".", 2 if key.startswith("runs.") else 1)
    for parent in parents:
        keys[parent] = _mapping(keys.get(parent), key)
        keys = keys[parent]
    keys[last] = value


def _label(key: str, value: Any, axis: Any, withheld: Sequence[str]) -> str:
    """A grid value as text. Sets that could name private items go by their numbers."""
    name, _, inner = key.partition(".")
    if name in withheld and inner not in ("strength", "lookalikes", "pick", "chain"):
        return f"set {[each is value for each in _listed(axis)].index(True) + 1}"
    return _written(value)


def _written(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_written(item)}" for key, item in value.items()) + "}"
    return f"[{', '.join(map(_written, value))}]" if isinstance(value, list) else str(value)
