"""A spec's text as plain data, with every scalar left as text.

The usual loaders turn the ids `007` and `1.10` into 7 and 1.1, which could hide the wrong item.
They also keep only the last of a repeated key, and expand aliases without limit.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NoReturn

import yaml

from smisum.core.errors import InputError
from smisum.data.source import NAME
from smisum.spec.normalize import DEEPEST

MOST_CHARACTERS = 16_000_000
MOST_VALUES = 1_000_000
# YAML would take the braces of `refs/{name}.json` for a mapping's.
_MASKED_NAME = "\ue000name\ue000"
# JSON writes an emoji as two escapes, which YAML does not take.
_ESCAPED_PAIR = re.compile(r"(?<!\\)\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}")
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def parse_spec(text: str, name: str) -> Any:
    """Parse YAML; or a result as JSON, since it can be far larger than YAML is read quickly."""
    if text.startswith('{\n  "format"'):
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            raise InputError(
                f"{name}: this result is cut short or damaged. Make it again."
            ) from None
    if len(text) > MOST_CHARACTERS:
        raise InputError(
            f"{name}: a spec holds at most {MOST_CHARACTERS:,} characters. List a large set in a "
            "file of its own, as {selection: FILE}."
        )
    text = _ESCAPED_PAIR.sub(lambda pair: json.loads(f'"{pair[0]}"'), text)
    try:
        return _Builder(yaml.parse(text.replace(NAME, _MASKED_NAME), _LOADER), name).document()
    except yaml.MarkedYAMLError as error:
        last = text.rstrip().count("\n")
        line = f", line {min(error.problem_mark.line, last) + 1}" if error.problem_mark else ""
        raise InputError(f"{name}{line}: {error.problem}.") from None
    except (yaml.YAMLError, UnicodeError):
        raise InputError(f"{name}: this is not YAML text. Check the file.") from None


class _Builder:
    def __init__(self, events: Iterator[Any], name: str) -> None:
        self._events, self._name = events, name
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = 0

    def document(self) -> Any:
        found = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                if found:
                    self._refuse(event, "a second document begins. Keep one")
                found = self._node(event, 0)
        return found

    def _node(self, event: Any, depth: int) -> Any:
        before, self._values = self._values, self._values + 1
        if depth > DEEPEST:
            self._refuse(event, f"it is nested over {DEEPEST} deep. Flatten it")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                self._refuse(event, f"*{event.anchor} has no anchor. Put a pattern in quotes")
            value, size = self._anchors[event.anchor]
            self._values += size
        else:
            value = self._content(event, depth)
            if event.anchor:
                self._anchors[event.anchor] = value, self._values - before
        if self._values > MOST_VALUES:
            self._refuse(event, f"a spec holds at most {MOST_VALUES:,} values, aliases expanded")
        return value

    def _content(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.ScalarEvent):
            return event.value.replace(_MASKED_NAME, NAME)
        if isinstance(event, yaml.SequenceStartEvent):
            return [self._node(item, depth + 1) for item in self._children()]
        mapping: dict[str, Any] = {}
        for start in self._children():
            if not isinstance(key := self._node(start, depth + 1), str):
                self._refuse(start, "a key must be plain text")
            if key in mapping:
                self._refuse(start, f"the key {key!r} is repeated. Keep one")
            mapping[key] = self._node(next(self._events), depth + 1)
        inherited = mapping.pop("<<", [])
        for defaults in inherited if isinstance(inherited, list) else [inherited]:
            if not isinstance(defaults, dict):
                self._refuse(event, "<< takes mappings")
            mapping = defaults | mapping
        return mapping

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _refuse(self, event: Any, problem: str) -> NoReturn:
        raise InputError(f"{self._name}, line {event.start_mark.line + 1}: {problem}.")
