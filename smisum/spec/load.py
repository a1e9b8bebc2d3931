"""One spec from a file, flags and keyword arguments, and back into plain data."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import msgspec
from msgspec import inspect

from smisum.collection.source import IN_MEMORY, Source
from smisum.errors import InputError
from smisum.settings import Settings
from smisum.spec.item_sets import Items
from smisum.spec.normalize import Place, is_null, normalize
from smisum.spec.schema import SET_KEYS, Spec

SpecLike: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
Override: TypeAlias = tuple[str, Any]
"""A dotted key, and its value."""


def load_spec(base: SpecLike | None = None, overrides: Iterable[Override] = ()) -> Spec:
    """`base` is a spec or a result, as a file or a mapping. Overrides apply in order."""
    keys = _read_base(base)
    for key, value in overrides:
        _override(keys, key.split("."), value)
        keys = _normalized(keys, Path.cwd())
    try:
        spec = msgspec.convert(keys, Spec)
    except msgspec.ValidationError as error:
        raise InputError(_reworded(str(error))) from None
    _check_sources(sources_of(spec))
    return spec


def to_plain(spec: Settings) -> dict[str, Any]:
    """A spec, or part of one, as JSON data, without the keys that are not set."""

    def without_nulls(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: without_nulls(item) for key, item in value.items() if item is not None}
        return [without_nulls(item) for item in value] if isinstance(value, list) else value

    plain = msgspec.to_builtins(spec, enc_hook=lambda source: source.recorded)
    return dict(without_nulls(plain))


def sources_of(spec: Spec) -> list[Source]:
    sources: list[Source] = []
    msgspec.to_builtins(spec, enc_hook=sources.append)
    return sources


@cache
def _spec_type() -> inspect.Type:
    return inspect.type_info(Spec)


def _normalized(keys: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    # A result holds the spec that reproduces it.
    is_result = "format" in keys and isinstance(keys.get("spec"), Mapping)
    return dict(normalize(keys["spec"] if is_result else keys, _spec_type(), Place(folder)))


def _read_base(base: SpecLike | None) -> dict[str, Any]:
    if base is None or isinstance(base, Mapping):
        return _normalized(base or {}, Path.cwd())
    from smisum.spec.yaml_text import parse_yaml

    path = Path(base).expanduser().absolute()
    source = Source("spec", path)
    keys = parse_yaml(source.read_text(), source.name) or {}
    if not isinstance(keys, dict):
        raise InputError(f"{source.name}: a spec is a YAML mapping, such as `budget: 10`.")
    try:
        return _normalized(keys, path.parent)
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from None


def _override(keys: dict[str, Any], path: list[str], value: Any) -> None:
    name, *rest = path
    if name in SET_KEYS and name in keys and (rest or not is_null(value)):
        # A set keeps its other settings when it is given other members.
        new = {rest[0]: value} if rest else _normalized({name: value}, Path.cwd())[name]
        if name != "private":
            _drop_other_selectors(keys[name], new)
        elif _selectors(keys[name]) and _selectors(new):
            raise InputError(
                "private: the spec already has a private set, which this would drop. List all the "
                "private items in one place, or first --set private=null."
            )
        value = value if rest else keys[name] | new
    node: Any = keys
    for depth, key in enumerate(path):
        if isinstance(node, list) and len(node) == 1 and not key.isdecimal():
            node = node[0]  # One entry, such as one of `groups`, need not be numbered.
        if isinstance(node, list) and key.isdecimal() and int(key) < len(node):
            step: Any = int(key)
        elif isinstance(node, dict):
            step = key
        else:
            raise InputError(f"{'.'.join(path[:depth])} has no entry {key!r} to set.")
        if depth == len(path) - 1:
            node[step] = value
        else:
            node = node.setdefault(step, {}) if isinstance(node, dict) else node[step]


def _selectors(item_set: dict[str, Any]) -> set[str]:
    return item_set.keys() & Items.selectors


def _drop_other_selectors(old: dict[str, Any], new: dict[str, Any]) -> None:
    if _selectors(new):
        for key in _selectors(old) - _selectors(new):
            del old[key]


def _check_sources(sources: list[Source]) -> None:
    for source in sources:
        if source.path is not None and source.path.name == IN_MEMORY:
            raise InputError(
                f"{source.key}: a result does not record data from Python. Pass it again."
            )
    if len(piped := [source.key for source in sources if source.is_standard_input]) > 1:
        raise InputError(f"{' and '.join(piped)} both read standard input. Give one a file.")


def _reworded(message: str) -> str:
    """msgspec's "Expected `int` >= 1 - at `$.budget`", with the place first and in words."""
    problem, _, place = message.partition(" - at `$.")
    problem = re.sub(r"^Object missing required field `(.*)`", r"add the key \1", problem)
    problem = problem.replace("Expected `int`", "expected a whole number")
    problem = problem.replace("Expected `float`", "expected a number")
    return f"{place.rstrip('`')}: {problem}." if place else f"{problem}."
