"""Cutting plain text and Markdown into paragraphs, lines and sentences."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from statistics import mean
from typing import Any, NamedTuple

from smisum.data.columns import Unit

_PARAGRAPH = re.compile(r"^(?:[^\S\n]*+\S.*\n?)++", re.MULTILINE)
ENDING = "[.!?…。।؟\uff01\uff1f][\"')\\]\u2019\u201d」]*$"
_ENDING = re.compile(ENDING)
_INNER_ENDING = re.compile(r"[.!?।؟] .|。.")
_ABBREVIATION = re.compile(r"\b\w{1,4}\. $")
_LIST_MARK = re.compile(r"([-*+•]|\d{1,3}[.)])\s+")
_RULE = re.compile(r"([-=_*~#] ?){3,}")
_FRONT_MATTER = re.compile(r"\A(---|\+\+\+)\n[\w-]+ ?[:=].*?\n\1\n", re.DOTALL)
# No space belongs after a hyphen, or between two characters of a script without spaces.
_UNSPACED = "[\u0e00-\u0eff\u3001-\u30ff\u3400-\u9fff\uff01-\uff5e]"
_TIGHT_BREAK = re.compile(rf"(?<=\w-)\n|(?<={_UNSPACED})\n(?={_UNSPACED})")
_WIDEST_WRAP, _NARROWEST_WRAP, _FULL_LINE = 130, 20, 0.75
_LONGEST_HEADING, _SHORTEST_SECTION = 6, 20
_LEFT_OUT = {
    "fence": "code block",
    "code_block": "code block",
    "table_open": "table",
    "html_block": "HTML block",
}


class Passage(NamedTuple):
    """A part of a document."""

    text: str
    line: int
    """Where its paragraph begins, from 1."""
    section: str = ""
    """The last heading before it."""


def split(
    text: str, unit: Unit, left_out: Counter[str], *, is_markdown: bool = False
) -> list[Passage]:
    """A document's passages. What is none, such as a code block, is counted in `left_out`."""
    text = re.sub(r"\r\n?|[\f\v\x85\u2028\u2029]", "\n", text)
    if unit == "file" and not is_markdown:
        return [Passage(text.strip(), 1)] if text.strip() else []
    blocks = [*(_markdown(text, left_out, unit) if is_markdown else _paragraphs(text))]
    if unit == "file":
        return [Passage("\n\n".join(x.text for x in blocks), 1)] if blocks else []
    if unit == "line":
        return [
            Passage(line.strip(), block.line + at, block.section)
            for block in blocks
            for at, line in enumerate(block.text.split("\n"))
            if line.strip()
        ]
    if unit == "sentence" and not is_markdown:
        blocks = [*_without_headings([*_unwrapped(blocks)], left_out)]
    blocks = [x._replace(text=" ".join(_TIGHT_BREAK.sub("", x.text).split())) for x in blocks]
    if unit == "sentence":
        blocks = [x._replace(text=text) for x in blocks for text in _sentences(x.text)]
    return [x for x in blocks if any(character.isalnum() for character in x.text)]


def _paragraphs(text: str) -> Iterator[Passage]:
    line, reached = 1, 0
    for found in _PARAGRAPH.finditer(text):
        line += text.count("\n", reached, reached := found.start())
        yield Passage("\n".join(map(str.strip, found[0].strip().split("\n"))), line)


def _unwrapped(blocks: list[Passage]) -> Iterator[Passage]:
    """The paragraphs, cut at each line break that is not there for wrapping."""
    lines = [[x for x in block.text.split("\n") if not _RULE.fullmatch(x)] for block in blocks]
    inner = [line for each in lines for line in each[:-1]] or [""]
    width = sorted(map(len, inner))[int(0.9 * len(inner))]
    are_full = mean(len(line) >= _FULL_LINE * width for line in inner)
    are_open = mean(not _ENDING.search(line) for line in inner)
    uses_capitals = any(each and each[0][:1].isupper() for each in lines)
    # A list of titles has full lines too, but they all begin like the first.
    go_on = any(line[0].islower() for each in lines for line in each[1:])
    if not uses_capitals:  # Then only sentences that end within lines tell.
        go_on = any(_INNER_ENDING.search(line) for line in inner)
    is_wrapped = _NARROWEST_WRAP <= width <= _WIDEST_WRAP and go_on and are_open >= 0.3
    is_wrapped &= are_full >= (0.55 if uses_capitals else 0.75)

    def continues(line: str, following: str) -> bool:
        if _LIST_MARK.match(following):
            return False
        if is_wrapped and len(line) + len(following.split()[0]) >= _FULL_LINE * width:
            return True
        return uses_capitals and following[0].islower() and not _ENDING.search(line)

    for block, own in zip(blocks, lines, strict=True):
        cuts = [at for at, pair in enumerate(pairwise(own), 1) if not continues(*pair)]
        for start, stop in pairwise([0, *cuts, len(own)]) if own else ():
            text = "\n".join(own[start:stop])
            mark = _LIST_MARK.match(text)
            yield Passage(text[mark.end() if mark else 0 :], block.line + start)


def _without_headings(blocks: list[Passage], left_out: Counter[str]) -> Iterator[Passage]:
    """A heading is a short line with no full stop, above a paragraph, in a text that has stops."""
    has_stops = mean([bool(_ENDING.search(x.text)) for x in blocks] or [0]) >= 0.5
    section = ""
    for block, following in pairwise([*blocks, Passage("", 0)]):
        is_short = len(block.text.split()) <= _LONGEST_HEADING and not _ENDING.search(block.text)
        is_above = len(following.text.split()) >= _SHORTEST_SECTION
        if has_stops and is_short and is_above and following.line > block.line + 1:
            section = block.text
            left_out["heading"] += 1
        else:
            yield block._replace(section=section)


def _markdown(text: str, left_out: Counter[str], unit: Unit) -> Iterator[Passage]:
    """The paragraphs as they would be shown, without their marks."""
    text, section = _FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text), ""
    tokens = _parser().parse(text)
    left_out.update(filter(None, (_LEFT_OUT.get(token.type) for token in tokens)))
    for opening, token in pairwise(tokens):
        if opening.type not in ("paragraph_open", "heading_open") or token.type != "inline":
            continue
        parts = (
            "\n" if x.type.endswith("break") else x.content
            for x in token.children
            if x.type in ("text", "code_inline", "softbreak", "hardbreak")
        )
        shown = "".join(parts).strip()
        if opening.type == "heading_open" and unit != "file":
            section = shown
            left_out["heading"] += 1
        elif shown:
            yield Passage(shown, token.map[0] + 1, section)


@cache
def _parser() -> Any:
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable(["table", "strikethrough"])


def _sentences(paragraph: str) -> list[str]:
    import sentencex

    sentences: list[str] = []
    for piece in sentencex.segment("en", paragraph):
        # Where sentences begin with capitals, a small letter follows an unknown abbreviation.
        is_cased = sentences and sentences[-1][0].isupper() and piece[:1].islower()
        if is_cased and _ABBREVIATION.search(sentences[-1][-8:]):
            sentences[-1] += piece
        elif piece.strip():
            sentences.append(piece)
    return [sentence.strip() for sentence in sentences]
