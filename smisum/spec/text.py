"""A spec's text as plain data, with every scalar left as text.

The usual loaders turn the ids `007` and `1.10` into 7 and 1.1, which could hide the wrong item.
They also keep only the last of a repeated key, and expand aliases without limit.
"""

import json
import re
import unicodedata
from collections.abc import Iterator
from typing import Any, NoReturn

import yaml

from smisum.core.errors import InputError, one
from smisum.data.source import NAME
from smisum.spec.normalize import DEEPEST

MOST_CHARACTERS = 16_000_000
MOST_VALUES = 1_000_000
# YAML would take the braces of `refs/{name}.json` for a mapping's.
_MASKED_NAME = "\ue000name\ue000"
# JSON writes an emoji as two escapes, which YAML does not take.
_ESCAPED_PAIR = re.compile(r"(?<!\\)\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}")
_RESULT = re.compile(
    r'\s*\{\s*"(format|blocks)"\s*:\s*(\d|null|\[)'
)  # Its keys may have been sorted.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)

# What text picks up from a web page, a chat or a word processor.
_ZERO_WIDTH = "[\xad\u200b\u2060\ufeff]"
_SPACE_OR_MARK = "[\xa0\u1680\u2000-\u200f\u202a-\u202f\u205f\u2066-\u2069\u3000]"
_CURLY_QUOTE = "[\u2018-\u201f]"
_BULLET = "[\u2010-\u2015\u2022\u2212]"
# Inside a name most of these belong there, as in Persian or in a Mac's screenshots. They are
# strays only where their plain twins would be syntax. Each match ends with the stray.
_STRAY = re.compile(
    rf"{_ZERO_WIDTH}"
    rf"|(^ *+-?|:) *+({_SPACE_OR_MARK}|{_CURLY_QUOTE})"
    rf"|{_SPACE_OR_MARK}(?= *($|[:#]))"
    rf'|"[^"]*{_CURLY_QUOTE}(?=[ \]}}]*$)'
    rf"|^ *{_BULLET}(?=\s)"
    r"|^ *[a-z_]+\uff1a"
)
_QUOTED_OR_COMMENT = re.compile(r""""[^"]*"|'[^']*'|(^| )#.*""")
_FENCES = "```", "~~~"


def parse_spec(text: str, name: str) -> Any:
    """Parse YAML; or a result as JSON, since it can be far larger than YAML is read quickly."""
    if _RESULT.match(text):
        try:
            return json.loads(text)
        except ValueError, RecursionError:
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
        return _Builder(text.replace(NAME, _MASKED_NAME), name).document()
    except yaml.YAMLError, UnicodeError:
        if (found := yaml.reader.Reader.NON_PRINTABLE.search(text)) is None:
            raise InputError(f"{name}: this is not YAML text. Check the file.") from None
        line = len(f"{text[: found.start()]}.".splitlines())
        raise InputError(f"{name}, line {line}: {_unprintable(found[0])}.") from None


def _unprintable(character: str) -> str:
    if character == "\0":
        return "there is a NUL byte, as in UTF-16 or a damaged file. Save it as UTF-8 text"
    return f"there is an unprintable character (U+{ord(character):04X}). Remove it"


def _stray(character: str) -> str:
    kind = unicodedata.category(character)
    fix = {"Zs": "Type a plain space", "Cf": "Remove it"}.get(kind, "Type its plain form")
    if re.match(_CURLY_QUOTE, character):
        fix = "Type a straight one"
    elif re.match(_BULLET, character):
        fix = "Begin an entry with -"
    return (
        f"there is {one(unicodedata.name(character).lower())} (U+{ord(character):04X}), as in "
        f"pasted text. {fix}, or put a name that has it in straight quotes"
    )


class _Builder:
    """The data of a YAML text, built from its parser's events."""

    def __init__(self, text: str, name: str) -> None:
        self._text, self._name = text, name
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = 0
        self._events = self._checked_events()

    def document(self) -> Any:
        found = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                if found:
                    self._refuse(event, "a second document begins. Keep one")
                found = self._node(event, 0)
        return found

    def _checked_events(self) -> Iterator[Any]:
        reached = 0
        events: Iterator[Any] = yaml.parse(self._text, _LOADER)
        try:
            for event in events:
                is_unquoted = isinstance(event, yaml.ScalarEvent) and not event.style
                if is_unquoted and (stray := _STRAY.search(event.value)):
                    self._refuse_stray(stray[0][-1], event.start_mark.line)
                reached = event.end_mark.line
                yield event
        except yaml.MarkedYAMLError as error:
            self._refuse_syntax(error, reached)

    def _refuse_syntax(self, error: Any, reached: int) -> NoReturn:
        """Name the cause of a parser's error, which may be on any line since the last event."""
        lines = self._text.rstrip("\r\n ").splitlines() or [""]
        last = min(error.problem_mark.line, len(lines) - 1)
        for at, line in enumerate(lines):
            if line.lstrip().startswith(_FENCES):
                self._refuse_line(at, "this is a Markdown code fence. Keep only what it encloses")
        if lines[last][error.problem_mark.column :].startswith("\t"):
            self._refuse_line(last, "there is a tab, which YAML does not take. Indent with spaces")
        for at, line in enumerate(lines[reached : last + 1], reached):
            if stray := _STRAY.search(_QUOTED_OR_COMMENT.sub("_", line)):
                self._refuse_stray(stray[0][-1], at)
        self._refuse_line(last, error.problem)

    def _refuse_stray(self, character: str, first: int) -> NoReturn:
        lines = enumerate(self._text.splitlines()[first:], first)
        self._refuse_line(next(at for at, line in lines if character in line), _stray(character))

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
        self._refuse_line(event.start_mark.line, problem)

    def _refuse_line(self, at: int, problem: str) -> NoReturn:
        raise InputError(f"{self._name}, line {at + 1}: {problem}.") from None
