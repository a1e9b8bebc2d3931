"""From what people write to what the schema expects, guided by the schema's own types.

This converts text by field, expands shorthands, forgives letter case, resolves paths and names
unknown keys. msgspec then checks ranges, required keys and the rules between keys.
"""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from msgspec import inspect

from smisum.core.errors import InputError, listing, suggest
from smisum.data.source import as_source
from smisum.spec.item_sets import is_fractional, set_keys

_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_SCALAR_NAMES = {
    inspect.IntType: "a whole number",
    inspect.FloatType: "a number",
    inspect.StrType: "text",
}
DEEPEST = 40
_NULL = ("null", "Null", "NULL", "~")


@dataclass(frozen=True)
class Place:
    """A position in a spec, and the folder that its paths are relative to."""

    folder: Path
    key: str = ""
    depth: int = 0

    def __post_init__(self) -> None:
        if self.depth > DEEPEST:
            raise InputError(f"{self.key.partition('.')[0]}: it is nested over {DEEPEST} deep.")

    def __truediv__(self, key: str) -> Place:
        return Place(self.folder, f"{self.key}.{key}" if self.key else key, self.depth + 1)

    def __getitem__(self, position: int) -> Place:
        return Place(self.folder, f"{self.key}[{position}]", self.depth + 1)

    def refuse(self, problem: str) -> NoReturn:
        raise InputError(f"{self.key}: {problem}" if self.key else problem)


def is_null(value: object) -> bool:
    return value is None or (isinstance(value, str) and value in _NULL)


def normalize(value: Any, kind: inspect.Type, place: Place) -> Any:
    options = options_of(kind)
    structs = [option for option in options if isinstance(option, inspect.StructType)]
    is_word = not isinstance(value, Mapping) and any(
        isinstance(x, inspect.StrType) for x in options
    )
    if structs and not is_word:
        if structs[0].tag is not None:
            return _choice(value, structs, place)
        return _struct(value, structs[0], place)
    by_type: dict[type, Any] = {type(option): option for option in options}
    if inspect.CustomType in by_type:
        return as_source(value, place.key, place.folder)
    if isinstance(value, Mapping) and inspect.DictType in by_type:
        inner = by_type[inspect.DictType].value_type
        return {str(key): normalize(item, inner, place / str(key)) for key, item in value.items()}
    if inspect.ListType in by_type:
        inner = by_type[inspect.ListType].item_type
        return [normalize(item, inner, place[at]) for at, item in enumerate(_as_list(value))]
    if inspect.DictType in by_type:
        place.refuse("expected a mapping, such as {label: dog}.")
    return _scalar(value, by_type, place)


def options_of(kind: inspect.Type) -> list[inspect.Type]:
    """The types that a type allows, through any unions within unions."""
    if not isinstance(kind, inspect.UnionType):
        return [kind]
    return [option for each in kind.types for option in options_of(each)]


def as_budget(value: Any) -> Any:
    """A number between 0 and 1 as the percentage that a spec records. Anything else as it is."""
    if isinstance(value, float | np.floating) and 0 < value < 1:
        return f"{Decimal(str(value)).scaleb(2):f}%"
    return value


def _choice(value: Any, alternatives: list[inspect.StructType], place: Place) -> dict[str, Any]:
    by_name = {str(alternative.tag): alternative for alternative in alternatives}
    if callable(value) and "custom" in by_name:
        value = {"name": "custom", "value": value}
    parameters = dict(value) if isinstance(value, Mapping) else {"name": value}
    if "name" not in parameters:
        place.refuse(f"add a name, one of: {listing(by_name)}.")
    name = _one_of(parameters.pop("name"), by_name, place)
    return {"name": name, **_struct(parameters, by_name[name], place)}


def _struct(value: Any, kind: inspect.StructType, place: Place) -> dict[str, Any]:
    fields = {field.encode_name: field.type for field in kind.fields}
    if "union" in fields:
        value = set_keys(value, fields, place.key, place.folder)
    if "sizes" in fields and (_is_flat_list(value) or (isinstance(value, str) and "," in value)):
        value = {"sizes": value.split(",") if isinstance(value, str) else value}
    if not isinstance(value, Mapping):
        shorthand = getattr(kind.cls, "shorthand", None)
        is_vector = shorthand == "features" and _is_flat_list(value) and is_fractional(value)
        if shorthand is None or (_is_flat_list(value) and not is_vector):
            place.refuse(f"expected a mapping, with keys from: {listing(fields)}.")
        value = {shorthand: value}
    normalized = {}
    for key, item in value.items():
        if key not in fields:
            (place / str(key)).refuse(f"unknown key. {suggest(str(key), fields)}")
        if isinstance(item, str) and not item:
            (place / key).refuse("the value is empty. Give one, or remove the key.")
        if not is_null(item):
            item = as_budget(item) if key == "budget" else item
            normalized[key] = normalize(item, fields[key], place / key)
    # A model is a name on the hub, unless there is such a folder.
    if "model" in normalized and (folder := place.folder / normalized["model"]).is_dir():
        normalized["model"] = str(folder)
    return normalized


def _as_list(value: Any) -> list[Any]:
    if hasattr(value, "tolist"):
        value = value.tolist()
    single = isinstance(value, str | Mapping) or not isinstance(value, Iterable)
    return [value] if single else list(value)


def _is_flat_list(value: Any) -> bool:
    """Whether it is a bare list, which could be ids or indices and so is never taken for data."""
    return isinstance(value, list | tuple) and all(isinstance(item, str | Real) for item in value)


def _one_of(value: Any, names: Iterable[str], place: Place) -> str:
    name = str(value).strip().lower().replace("-", "_")
    if name not in names:
        place.refuse(f"{value!r} is not known. {suggest(name, names)}")
    return name


def _scalar(value: Any, by_type: dict[type, Any], place: Place) -> Any:
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if inspect.LiteralType in by_type:
        return _one_of(value, by_type[inspect.LiteralType].values, place)
    if inspect.BoolType in by_type:
        if str(value).lower() not in _TRUTH:
            place.refuse(f"expected true or false, not {value!r}.")
        return _TRUTH[str(value).lower()]
    scalar: Any = _number(value, by_type)
    if scalar is None and inspect.StrType in by_type and isinstance(value, str | Real | Path):
        scalar = str(value)
    if scalar is None:
        wanted = next(words for kind, words in _SCALAR_NAMES.items() if kind in by_type)
        place.refuse(f"expected {wanted}, not {value!r}.")
    return scalar


def _number(value: Any, by_type: dict[type, Any]) -> float | None:
    if isinstance(value, bool) or not isinstance(value, str | Real):
        return None
    with suppress(ValueError, OverflowError):
        if inspect.IntType in by_type and (isinstance(value, Integral) or str(value).isdecimal()):
            return int(str(value))
        if math.isfinite(number := float(value)):
            if inspect.FloatType in by_type:
                return number
            if inspect.IntType in by_type and number.is_integer():
                return int(number)
    return None
