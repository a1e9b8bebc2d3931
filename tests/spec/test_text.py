"""What a spec picks up when it is pasted is named, with its line and the fix."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smisum import InputError
from smisum.spec.text import parse_spec

TAB = "there is a tab.*Indent with spaces"
FENCE = "this is a Markdown code fence. Keep only"
NO_BREAK = r"there is a no-break space \(U\+00A0\).*Type a plain space"
CURLY = r"there is a \w+ \w+ quotation mark.*Type a straight one"


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"], ids=["unix", "windows", "old mac"])
@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("function:\n\tname: log_det", 2, TAB),
        ("function:\n  name: log_det\n\tridge: 1", 3, TAB),
        ("ids:\n  \t- a", 2, TAB),
        ("```yaml\nbudget: 3\n```", 1, FENCE),
        ("budget: 3\n```", 2, FENCE),
        ("Here is the spec:\n\n~~~\nbudget: 3\n~~~", 3, FENCE),
        ("budget:\xa03", 1, NO_BREAK),
        ("seed: 1\nbudget:\xa03\nmode: generic", 2, NO_BREAK),
        ("budget:\xa03\n\nmode: generic", 1, NO_BREAK),
        ("seed: 1\nbudget\xa0: 3", 2, NO_BREAK),
        ("budget: \xa03", 1, NO_BREAK),
        ("budget: 3\xa0", 1, NO_BREAK),
        ("budget: 3\xa0# picks", 1, NO_BREAK),
        ("private:\n\xa0\xa0ids: [a]", 2, NO_BREAK),
        ("private:\n \xa0ids: [a]", 2, NO_BREAK),
        ("ids:\n  - a\n  -\xa0b", 3, NO_BREAK),
        ("ids:\n  - a\n\xa0 - b", 3, NO_BREAK),
        ("ids: [a,\xa0b]", 1, NO_BREAK),
        ("seed: 1\n\xa0\nbudget: 3", 2, NO_BREAK),
        ('ids: ["a\xa0b"]\nbudget: "3"\xa0', 2, NO_BREAK),
        ("budget:\u30003", 1, "there is an ideographic space"),
        ("seed: 1\nbud\u200bget: 3", 2, r"there is a zero width space \(U\+200B\).*Remove it"),
        ("ids: [pass\xadport]", 1, "there is a soft hyphen"),
        ("features: \u202aC:\\photos", 1, "there is a left-to-right embedding"),
        ("ids: [\u201ca\u201d, b]", 1, CURLY),
        ("seed: 1\nmode: \u2018generic\u2019", 2, CURLY),
        ('mode: "generic\u201d\nseed: 1', 1, CURLY),
        ("ids:\n  \u2013 a\n  \u2013 b", 2, "there is an en dash.*Begin an entry with -"),
        ("seed: 1\nbudget\uff1a3", 2, "there is a fullwidth colon"),
        ("seed: 1\nbudget: 3\0", 2, "there is a NUL byte.*Save it as UTF-8"),
        ("seed: 1\n\0\0\0", 2, "there is a NUL byte"),
        ("é: 1\nmode: \x1b[1mgeneric", 2, r"there is an unprintable character \(U\+001B\)"),
    ],
)
def test_a_stray_is_named_with_its_line(text, line, cause, end):
    with pytest.raises(InputError, match=rf"^run\.yaml, line {line}: {cause}"):
        parse_spec(f"{text}\n".replace("\n", end), "run.yaml")


@pytest.mark.parametrize(
    "name",
    [
        "Screenshot at 1.00.00\u202fPM.png",
        "New\xa0York",
        "Anna\u2019s \u201cbest\u201d",
        "2020 \u2013 2024",
        "\u0645\u06cc\u200c\u0631\u0648\u0645",
        "\U0001f469\u200d\U0001f3a8",
    ],
)
def test_the_same_characters_may_stand_inside_a_name(name):
    assert parse_spec(f"ids: [{name}]\n{name}: 1", "run.yaml") == {"ids": [name], name: "1"}


def test_quotes_and_comments_may_hold_them_anywhere():
    name = "\xa0\u201ca\u200b\u201d:\xa0"
    text = f"#{name}\nids: [\"{name}\", '{name}']  #{name}\nnote: |\n  ```\n"
    assert parse_spec(text, "run.yaml") == {"ids": [name, name], "note": "```\n"}


@pytest.mark.parametrize(
    "text", ['ids: ["a:\xa0" "b"]', "ids: [a  # b:\xa0c\n", '{\n\t"seed": "1"\n\t"budget": 2\n}']
)
def test_they_are_not_blamed_for_another_mistake(text):
    with pytest.raises(InputError, match="expected ','"):
        parse_spec(text, "run.yaml")


@given(st.lists(st.sampled_from([*"{[],:-#'\"\n\r\t \0\xa0\x85\ufeff\u2028\u201c", "a", "```"])))
def test_any_mixture_of_them_gives_data_or_a_clear_error(pieces):
    with suppress(InputError):
        parse_spec("".join(pieces), "run.yaml")
