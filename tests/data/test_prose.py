"""Documents as collections of passages."""

import pandas as pd
import pytest

import smisum

WRAPPED = """Dr. Smith reached Washington, D.C. on Jan. 5 and paid $3.50 for a
cup of tea, e.g. at the station. The train was late again, and Mr.
Brown had left. Was it worth it?

It was a long and well-
known story."""
SENTENCES = [
    "Dr. Smith reached Washington, D.C. on Jan. 5 and paid $3.50 for a cup of tea, e.g. at the "
    "station.",
    "The train was late again, and Mr. Brown had left.",
    "Was it worth it?",
    "It was a long and well-known story.",
]
MARKDOWN = """---
title: Notes
---
# Setting up

Run the **installer** with `make`, as [the guide](http://a.b/c.html)
Says. Then wait.

```sh
rm -rf build. Never this.
```

    indented code. Nor this.

- A first point.
- A second
  point.

| a | b |
|---|---|
| 1 | 2 |
"""


def passages(source, **keys):
    return smisum.select(source, k="100%", **keys).texts


@pytest.mark.parametrize(
    "content",
    [
        WRAPPED.encode(),
        WRAPPED.replace("\n", "\r\n").encode("utf-8-sig"),
        WRAPPED.replace("\n", "  \n  ").encode(),
    ],
)
def test_wrapped_lines_and_abbreviations_do_not_end_sentences(folder, content):
    (folder / "a.txt").write_bytes(content)
    assert passages("a.txt") == SENTENCES


def test_lines_that_are_not_wrapped_stay_apart(folder):
    lines = ["great phone for the price", "battery died after two days", "ok", "would buy, again"]
    for each in lines, [line.capitalize() for line in lines]:
        (folder / "a.txt").write_text("\n".join(each))
        assert passages("a.txt") == each


def test_markdown_gives_its_prose_and_counts_the_rest(folder):
    (folder / "a.md").write_text(MARKDOWN)
    result = smisum.select("a.md", k="100%")
    first = "Run the installer with make, as the guide Says."
    assert result.texts == [first, "Then wait.", "A first point.", "A second point."]
    assert "Left out 2 code blocks, 1 table, 1 heading." in result.notes
    assert smisum.select(
        "a.md", k=1, include={"where": {"section": "Setting up", "line": 15}}
    ).ids == ["s3"]


def test_each_unit(folder):
    (folder / "docs/old").mkdir(parents=True)
    (folder / "docs/a.txt").write_text(WRAPPED)
    (folder / "docs/old/b.md").write_text("One more thing.")
    counts = {x: len(passages("docs", unit=x)) for x in ("sentence", "line", "paragraph", "file")}
    assert counts == {"sentence": 5, "line": 6, "paragraph": 3, "file": 2}
    assert smisum.select("docs", k=9).ids[-2:] == ["a.txt:4", "old/b.md:1"]
    assert smisum.select("docs", k=9, unit="file").ids == ["a.txt", "old/b.md"]


def test_a_tables_texts_are_cut_up_only_if_asked():
    table = pd.DataFrame(
        {"id": ["a", "b"], "review": ["It is good. It is cheap.", "It broke soon."]}
    )
    assert len(passages(table)) == 2
    assert smisum.select(table, k=9, unit="sentence").ids == ["a:1", "a:2", "b:1"]


def test_scripts_without_spaces_are_split_and_compared(folder):
    (folder / "a.txt").write_text(
        "今天天气很好。明天天气也很好。\n我们去公园\n散步吧。猫在睡觉。", "utf-8"
    )
    assert passages("a.txt")[:2] == ["今天天气很好。", "明天天气也很好。"]
    assert smisum.select("a.txt", k=1, query={"text": "睡觉的猫"}).texts == ["猫在睡觉。"]
    assert smisum.select(["人名很长", "名人很多"], k=1, query={"text": "名人"}).indices == [1]


@pytest.mark.parametrize(
    "text", ["1 2\n3 4\n5 7\n", "name\tcity\nAl\tRome\nBo\tRome\n", "kind size\nlarge 3\nsmall 4\n"]
)
def test_a_table_in_a_txt_file_is_still_one(folder, text):
    (folder / "a.txt").write_text(text)
    assert passages("a.txt") is None


def test_other_encodings_are_named_and_never_guessed(folder):
    for encoding in "cp1252", "utf-16":
        (folder / "a.txt").write_text("The café is open today. It closes soon.", encoding)
        with pytest.raises(smisum.InputError, match="encoding"):
            passages("a.txt")
        assert passages("a.txt", encoding=encoding)[0] == "The café is open today."


def test_a_pipe_gets_the_passages_and_a_result_replays(cli, folder):
    (folder / "a.txt").write_text(WRAPPED)
    assert cli("select", "-", "-k", 9, stdin=WRAPPED.encode()).stdout.splitlines() == SENTENCES
    cli("select", "a.txt", "--words", 20, "-o", "result.json")
    assert (
        cli("select", "-c", "result.json", "--format", "json").stdout
        == (folder / "result.json").read_text()
    )
    assert cli("select", "a.txt", "-k", 1, "--unit", "file", "--copy-to", "out").stdout == "a.txt\n"
    assert (folder / "out/a.txt").read_text() == WRAPPED
