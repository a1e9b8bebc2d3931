"""From a command's flags to its spec."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from smisum.cli.output import Destination
from smisum.errors import InputError

if TYPE_CHECKING:
    from smisum.collection.source import Source
    from smisum.spec.load import Written
    from smisum.spec.schema import Spec

_SELECTORS = {"id": "ids", "ids": "ids", "index": "indices", "indices": "indices", "tags": "tags"}
_SET_FLAGS = ("query", "private", "given", "include", "exclude", "initial")
_CONDITION = re.compile(r"([^=/\\]+)=(.*)", re.DOTALL)


def spec_file(config: list[Path] | None) -> Path | None:
    if config and len(config) > 1:
        raise InputError("--config is given more than once. Keep one.")
    return Path(config[0]) if config else None


def checked_spec(
    parameters: dict[str, Any],
    destination: Destination,
    first: Iterable[tuple[str, Any]] = (),
    written: "Written | None" = None,
) -> "Spec":
    """The spec that the flags describe, once it is known that the output spares its inputs."""
    from smisum.spec.load import load_spec

    path = spec_file(parameters["config"])
    spec = load_spec(written or path, [*first, *overrides(parameters)])
    destination.check(inputs_of(spec, path))
    return spec


def inputs_of(spec: "Spec", path: Path | None) -> list["Source"]:
    """All that a spec reads, and its own file."""
    from smisum.collection.source import Source
    from smisum.spec.load import sources_of

    return [*([Source("spec", path)] if path else []), *sources_of(spec)]


def overrides(parameters: dict[str, Any]) -> list[tuple[str, Any]]:
    """The flags that are named after spec keys, and then each `--set`."""
    from smisum.spec.schema import NESTED_KEYS, Spec

    found = [] if parameters.get("features") is None else [("features", parameters["features"])]
    for key in (*Spec.__struct_fields__, *NESTED_KEYS):
        if parameters.get(key) is True:
            found.append((key, "true"))
        elif key in _SET_FLAGS and (texts := parameters.get(key)):
            sets = [_item_set(text, f"--{key}") for text in texts]
            found.append((key, sets[0] if len(sets) == 1 else {"union": sets}))
        elif key != "features":
            values = (_value(text, f"--{key}") for text in parameters.get(key) or ())
            found += [(NESTED_KEYS.get(key, key), value) for value in values]
    for assignment in parameters.get("settings") or ():
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment}: write KEY=VALUE, as in function.ridge=2.")
        found.append((key.strip(), _value(text, f"--set {key}")))
    if repeated := [key for key, count in Counter(key for key, _ in found).items() if count > 1]:
        raise InputError(f"{repeated[0]} is given more than once. Keep one, and list values in it.")
    return found


def _is_yaml(text: str) -> bool:
    return text.lstrip().startswith(("{", "[")) and not text.startswith("{name}")


def _value(text: str, flag: str) -> Any:
    if not _is_yaml(text):
        return text
    from smisum.spec.text import parse_spec

    return parse_spec(text, flag)


def _item_set(text: str, flag: str) -> Any:
    condition = _CONDITION.fullmatch(text)
    if _is_yaml(text):
        return _value(text, flag)
    if condition is None or os.path.exists(text):  # noqa: PTH110  (Path.exists raises on long text)
        # Even `null` is a path here, so that a script's slip cannot drop a private set.
        return Path(text) if text not in ("", "-") else text
    column, values = condition[1], [value.strip() for value in condition[2].split(",")]
    if column == "selection":
        return {"selection": condition[2]}
    return {_SELECTORS[column]: values} if column in _SELECTORS else {"where": {column: values}}
