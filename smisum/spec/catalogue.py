"""What a spec can say, for `smisum list` and as a JSON Schema."""

import re
from typing import Any, NamedTuple

import msgspec

from smisum.core.settings import Settings
from smisum.spec.keys import PURPOSES
from smisum.spec.normalize import options_of
from smisum.spec.schema import AnyOptimizer, Spec
from smisum.spec.terms import AnyFunction, AnySimilarity

_TEXT = {"type": ["string", "number", "boolean"]}
# YAML 1.1, which some editors follow, reads 1e-4 as text.
_EXPONENT = {"type": "string", "pattern": r"^[\d.]+[eE][-+]?\d+$"}


# A set is already the union of itself alone. Saying so would make the schema circular.
_SETS = ("/Rows", "Items")


class Entry(NamedTuple):
    """One alternative that a spec can name, as `smisum list` shows it."""

    name: str
    parameters: str
    purpose: str


def catalogue() -> dict[str, list[Entry]]:
    return {
        "functions": _entries(AnyFunction),
        "modes": [Entry(mode, *described) for mode, described in PURPOSES.items()],
        "optimizers": _entries(AnyOptimizer),
        "similarities": _entries(AnySimilarity),
    }


def _entries(alternatives: Any) -> list[Entry]:
    options = options_of(msgspec.inspect.type_info(alternatives))
    kinds = (option.cls for option in options if isinstance(option, msgspec.inspect.StructType))
    return sorted(
        Entry(
            str(kind.__struct_config__.tag),
            ", ".join(map(_parameter, msgspec.structs.fields(kind))),
            kind.__doc__ or "",
        )
        for kind in kinds
    )


def _parameter(field: msgspec.structs.FieldInfo) -> str:
    if field.required:
        return f"{field.encode_name} (required)"
    default = getattr(field.default, "name", field.default)
    return field.encode_name if default is None else f"{field.encode_name}={str(default).lower()}"


def json_schema() -> dict[str, Any]:
    schema = msgspec.json.schema(Spec, schema_hook=lambda source: {"type": "string"})
    shorthands = {kind.__name__: kind.shorthand for kind in _descendants(Settings)}
    definitions = {
        name: _with_shorthand(_loosened(definition), shorthands.get(name))
        for name, definition in schema["$defs"].items()
    }
    top = definitions.pop("Spec")
    top["properties"] |= {
        "features": {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]},
        "runs": {"type": "object", "additionalProperties": {"type": ["object", "null"]}},
        "grid": {"type": "object"},
        "metrics": {"type": ["string", "array"]},
    }
    draft = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": draft, **top, "title": "smisum spec", "$defs": definitions}


def _descendants(kind: type[Settings]) -> list[type[Settings]]:
    return [kind, *(each for child in kind.__subclasses__() for each in _descendants(child))]


def _loosened(schema: dict[str, Any]) -> dict[str, Any]:
    schema = {key: value for key, value in schema.items() if key != "discriminator"}
    for key in "items", "additionalProperties":
        if isinstance(schema.get(key), dict):
            schema[key] = _loosened(schema[key])
    if "anyOf" in schema:
        schema["anyOf"] = [*map(_loosened, schema["anyOf"])]
    if "properties" in schema:
        schema["properties"] = {
            key: _nullable(_loosened(each)) for key, each in schema["properties"].items()
        }
    if names := schema.get("enum"):
        any_case = "|".join(re.sub("[a-z]", lambda x: f"[{x[0]}{x[0].upper()}]", n) for n in names)
        return {"anyOf": [schema, {"type": "string", "pattern": f"^({any_case})$"}]}
    match schema.get("type"):
        case "array" if not schema["items"].get("$ref", "").endswith(_SETS):
            return {"anyOf": [schema, schema["items"]]}
        case "number":
            return {"anyOf": [schema, _EXPONENT]}
        case "string":
            return schema | _TEXT
    return schema


def _nullable(schema: dict[str, Any]) -> dict[str, Any]:
    return {"anyOf": [schema, {"type": "null"}]}


def _with_shorthand(schema: dict[str, Any], shorthand: str | None) -> dict[str, Any]:
    key = "name" if schema["required"] == ["name"] else shorthand
    if key is None:
        return schema
    forms = [schema, schema["properties"][key]]
    if "union" in schema["properties"]:
        forms.append(schema["properties"]["union"])
    return {"description": schema.get("description", ""), "anyOf": forms}
