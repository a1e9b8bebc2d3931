"""One spec from a file, flags and keyword arguments, and back into plain data."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import inspect

from smisum.core.errors import InputError
from smisum.core.settings import Settings
from smisum.data.source import IN_MEMORY, WITHHELD, Source
from smisum.spec.item_sets import MAY_BE_EMPTY, Items, is_result
from smisum.spec.migration import is_format_1_spec, migrated_spec
from smisum.spec.normalize import Place, is_null, normalize
from smisum.spec.schema import COMPARISON_KEYS, SET_KEYS, Spec

_UNRECORDED = {IN_MEMORY: "data from Python", WITHHELD: "a list of paths with a private one"}


class RawSpec(NamedTuple):
    """A spec's keys as they were written."""

    keys: dict[str, Any]
    folder: Path
    """What their paths are relative to."""
    name: str | None = None
    result: Mapping[str, Any] | None = None
    """The result that held them, if one did."""


type SpecLike = str | os.PathLike[str] | Mapping[str, Any] | RawSpec
type Override = tuple[str, Any]
"""A dotted key, and its value."""


@dataclass(frozen=True)
class Draft:
    """A spec's keys, spelled out and with their paths resolved, but not yet checked together."""

    keys: dict[str, Any]

    @classmethod
    def of(cls, keys: Mapping[str, Any], folder: Path) -> Draft:
        return cls(_normalized(keys, folder))

    def updated(self, overrides: Iterable[Override], folder: Path | None = None) -> Draft:
        """The draft after these overrides, whose paths start at `folder` or the current one."""
        folder = folder or Path.cwd()
        keys = _normalized(self.keys, folder)  # A copy, to change.
        for key, value in overrides:
            _override(keys, key.split("."), value, folder)
            keys = _normalized(keys, folder)
        return Draft(keys)

    def only(self, names: Iterable[str]) -> Draft:
        return Draft({name: self.keys[name] for name in names if name in self.keys})

    def spec(self) -> Spec:
        empty = [key for key in MAY_BE_EMPTY if _lists_nothing(self.keys.get(key, {}))]
        keys = {key: value for key, value in self.keys.items() if key not in empty}
        try:
            spec = msgspec.convert(keys, Spec)
        except msgspec.ValidationError as error:
            raise InputError(_reworded(str(error))) from None
        _check_sources(sources_of(spec))
        return spec


def load_spec(base: SpecLike | None = None, overrides: Iterable[Override] = ()) -> Spec:
    """The checked spec from a spec or a result, as a file or a mapping, and any overrides."""
    keys, folder, name, _ = read_spec(base)
    try:
        draft = Draft.of(keys, folder)
    except InputError as error:
        raise InputError(error if name is None else f"{name}: {error}") from None
    return draft.updated(overrides).spec()


def read_spec(base: SpecLike | None) -> RawSpec:
    """The keys of a spec, or of the spec that a result holds."""
    if isinstance(base, RawSpec):
        return base
    if base is None or isinstance(base, Mapping):
        keys, folder, name = base or {}, Path.cwd(), None
    else:
        from smisum.spec.text import parse_spec

        path = Path(base).expanduser().absolute()
        source, folder, name = Source("spec", path), path.parent, str(base)
        keys = parse_spec(source.read_text(), source.name) or {}
        if not isinstance(keys, dict):
            raise InputError(f"{source.name}: a spec is a YAML mapping, such as `budget: 10`.")
    if is_result(keys):
        return RawSpec(migrated_spec(keys), folder, name, keys)
    if is_format_1_spec(keys):
        keys = migrated_spec({"format": 1, "spec": keys})
    return RawSpec(dict(keys), folder, name)


def to_plain(spec: Settings) -> dict[str, Any]:
    """A spec, or part of one, as JSON data, without the keys that are not set."""

    def without_nulls(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: without_nulls(item) for key, item in value.items() if item is not None}
        return [without_nulls(item) for item in value] if isinstance(value, list) else value

    plain = msgspec.to_builtins(spec, enc_hook=lambda source: source.plain)
    return dict(without_nulls(plain))


def sources_of(spec: Spec) -> list[Source]:
    sources: list[Source] = []
    msgspec.to_builtins(spec, enc_hook=sources.append)
    return sources


@cache
def _spec_type() -> inspect.Type:
    return inspect.type_info(Spec)


def _normalized(keys: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    if plural := [key for key in COMPARISON_KEYS if key in keys]:
        raise InputError(f"{plural[0]}: it makes many runs. Remove it, or run `smisum compare`.")
    return dict(normalize(keys, _spec_type(), Place(folder)))


def _override(keys: dict[str, Any], path: list[str], value: Any, folder: Path) -> None:
    name, *rest = path
    if name in SET_KEYS and name in keys and (rest or not is_null(value)):
        # A set keeps its other settings when it is given other members.
        new = {rest[0]: value} if rest else _normalized({name: value}, folder)[name]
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


def _lists_nothing(item_set: dict[str, Any]) -> bool:
    return [item_set[key] for key in _selectors(item_set)] == [[]]


def _drop_other_selectors(old: dict[str, Any], new: dict[str, Any]) -> None:
    if _selectors(new):
        for key in _selectors(old) - _selectors(new):
            del old[key]


def _check_sources(sources: list[Source]) -> None:
    for source in sources:
        if source.path is not None and (what := _UNRECORDED.get(source.path.name)):
            raise InputError(f"{source.key}: a result does not record {what}. Pass it again.")
    if len(piped := [source.key for source in sources if source.is_standard_input]) > 1:
        raise InputError(f"{' and '.join(piped)} both read standard input. Give one a file.")


def _reworded(message: str) -> str:
    """A message of msgspec's, such as "Expected `int` - at `$.budget`", in our own form."""
    problem, _, place = message.partition(" - at `$.")
    problem = re.sub(r"^Object missing required field `(.*)`", r"add the key \1", problem)
    problem = problem.replace("Expected `int`", "expected a whole number")
    problem = problem.replace("Expected `float`", "expected a number")
    return f"{place.rstrip('`')}: {problem}." if place else f"{problem}."
