"""Summaries of text: their objective, their scores, and private passages."""

import csv
import io
import math
from collections import Counter
from itertools import combinations, pairwise

import numpy as np
import pytest

import smisum

REVIEWS = [
    "the battery lasts all day",
    "The battery lasts long",
    "the screen is bright",
    "a bright screen and the battery lasts",
    "shipping was slow",
    "the screen is too bright at night",
]
SECRET = "The merger with Acme closes on Friday."
OTHERS = [
    f"Office {n} has {kind} desks near the window." for n, kind in enumerate("abcdefghijklmnopqrst")
]


def ngram_cover(texts, picks):
    def grams(text):
        words = text.lower().split()
        return {*zip(words), *pairwise(words)}

    holders, counts = (Counter(g for text in x for g in grams(text)) for x in (texts, picks))
    return sum(
        math.sqrt(max(holders[g] - 1, 1e-6) * min(5, max(map(len, g))) * count)
        for g, count in counts.items()
    )


def test_ngram_cover_is_its_definition_and_words_are_a_budget():
    result = smisum.select(REVIEWS, words=12)
    assert result.spec["function"]["name"] == "ngram_cover"
    assert result.texts == [REVIEWS[at] for at in sorted(result.indices)]
    assert result.value == pytest.approx(ngram_cover(REVIEWS, result.texts))
    assert result.constraints["words"].used == len(" ".join(result.texts).split()) <= 12
    sets = (x for size in range(4) for x in combinations(REVIEWS, size))
    best = max(ngram_cover(REVIEWS, x) for x in sets if len(" ".join(x).split()) <= 12)
    assert result.value >= 0.9 * best
    assert smisum.select(REVIEWS, k=2).spec["function"]["name"] == "facility_location"


def test_given_text_is_not_repeated_and_a_query_is_followed():
    assert "screen" in smisum.select(REVIEWS, words=5, given={"text": REVIEWS[0]}).texts[0]
    assert smisum.select(REVIEWS, words=4, query={"text": "slow shipping"}).indices == [4]


def test_fragments_are_not_picked_from_prose(folder):
    text = "The pump moves water to the upper tank. The pump. See below. "
    text += "The tank holds water for a day."
    (folder / "a.txt").write_text(text)
    assert smisum.select("a.txt", words=30).ids == ["s1", "s4"]
    assert len(smisum.select("a.txt", words=30, quality="none").ids) == 4


def test_rouge_is_the_mean_f_score_of_stems():
    references = ["Batteries last!", [2]]
    metrics = smisum.evaluate(REVIEWS, selection=[1], references=references).metrics
    assert metrics.rouge1 == pytest.approx((2 * 2 / (4 + 2) + 2 * 1 / (4 + 4)) / 2)
    assert metrics.rouge2 == pytest.approx((2 * 1 / (3 + 1) + 0) / 2)
    assert metrics.vrouge == pytest.approx(1 / 4)
    ranking = smisum.compare(REVIEWS, words=8, references=references).ranking
    assert [line["run"] for line in ranking] == ["default", "(random)", "(references)"]
    assert all(line["rouge1"] is not None for line in ranking)


@pytest.mark.parametrize("private", ["text=" + SECRET, "secret.txt", "index=0", "text=ACME"])
@pytest.mark.parametrize("unit", ["sentence", "line"])
def test_a_private_passage_and_its_copies_are_in_no_output(cli, folder, private, unit):
    copies = [
        SECRET.upper(),
        SECRET.replace(" ", "  \u00a0"),
        f"as i said {SECRET.lower()[:-1]} so hurry.",
    ]
    (folder / "a.txt").write_text("\n\n".join([SECRET, *OTHERS[:9], *copies, *OTHERS[9:]]), "utf-8")
    (folder / "secret.txt").write_text(f"{SECRET}\n")
    flags = "--private", private, "--lookalikes", "allow", "--unit", unit, "--words", 999
    done = cli(
        "select", "a.txt", *flags, "-o", "a.html", "--format", "json", "--assignments", "a.csv"
    )
    assert "Office 3" in done.stdout
    outputs = (
        done.stdout,
        done.stderr,
        *((folder / x).read_text("utf-8") for x in ("a.html", "a.csv")),
    )
    assert not any(word in text.lower() for text in outputs for word in ("acme", "merger"))


def test_parts_of_a_private_text_and_other_spacings_are_copies():
    texts = [
        "the merger with acme",
        "Themerger withAcme closesonFriday",
        "Straße",
        "the",
        "the desks",
    ]
    private = {"text": [SECRET, "STRASSE"], "lookalikes": "allow"}
    assert smisum.select(texts, k=9, private=private).indices == [3, 4]


@pytest.mark.parametrize(
    ("private", "barred"),
    [
        ("Smith", ["The Smiths live here", "Write to jsmith@example.com"]),
        ("5551234567", ["Call 555-123-4567 today"]),
        ("Jose Muller", ["José Müller agreed"]),
        ("Ann", ["The strap broke"]),
        ("Nobody", []),
    ],
)
def test_a_private_name_is_found_however_it_is_written_and_in_any_column(private, barred):
    texts = ["The Smiths live here", "Write to jsmith@example.com", "Call 555-123-4567 today"]
    texts += ["José Müller agreed", "We planned it", "The strap broke"]
    table = {"text": texts, "customer": ["x"] * 5 + ["Ann Lee"]}
    result = smisum.select(
        table, k=6, text="text", private={"text": private, "lookalikes": "allow"}
    )
    assert result.texts == [text for text in texts if text not in barred]
    assert any(note.startswith(f"Left out {len(barred)} item") for note in result.notes)


def test_gaps_are_picked_last_and_are_no_copies():
    texts = [None, "N/A", "N/A", "", float("nan"), "The strap broke", "The zip broke too"]
    assert smisum.select(texts, words=50).texts == texts[5:]
    assert smisum.duplicates(texts).keep == [*range(7)]


def test_a_summary_per_product_names_them_and_counts_those_left_out(cli, folder):
    lines = ["The strap broke,bag", "The strap tore,bag", "A very long and slow review of it,lamp"]
    (folder / "t.csv").write_text("\n".join(["review,product", *lines]))
    done = cli(
        "select", "t.csv", "--text", "review", "--words", 3, "--per", "product", "--format", "csv"
    )
    assert [row["product"] for row in csv.DictReader(io.StringIO(done.stdout))] == ["bag"]
    assert "1 value of product got no share" in done.stderr


def test_text_stays_text_and_the_page_shows_its_context(cli, folder):
    lines = [
        "Before it.",
        "=cmd() <script>alert(1)</script> \x1b[31m [red]x",
        "After it.",
        "Hidden.",
    ]
    (folder / "a.txt").write_text("\n".join(lines))
    flags = "select", "a.txt", "--unit", "line", "-k", 1, "--include", "index=1"
    page = cli(*flags, "--exclude", "index=2", "--format", "html").stdout
    assert "<span>Before it.</span> <mark>=cmd() &lt;script&gt;" in page
    assert "After it" not in page
    table = cli(*flags, "--format", "table").stdout
    assert ("\x1b" in table, "[red]x" in table) == (False, True)
    assert (
        next(csv.DictReader(io.StringIO(cli(*flags, "--format", "csv").stdout)))["text"][:2] == "'="
    )


@pytest.mark.parametrize("keys", [{"words": 5}, {"unit": "line"}, {"query": {"text": "a"}}])
def test_keys_for_text_are_refused_elsewhere(keys):
    with pytest.raises(smisum.InputError, match="text"):
        smisum.select(np.eye(3), k=1, **keys)


def test_a_model_embeds_with_its_own_prompts_and_only_once(folder, monkeypatch):
    library, transformers = map(pytest.importorskip, ("sentence_transformers", "transformers"))
    words = sorted(
        {*" ".join(REVIEWS).lower().split(), "query", "[UNK]", "[PAD]", "[CLS]", "[SEP]"}
    )
    sizes = {
        "hidden_size": 32,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 8,
    }
    transformers.BertModel(transformers.BertConfig(vocab_size=40, **sizes)).save_pretrained("bert")
    transformers.BertTokenizer({word: at for at, word in enumerate(words)}).save_pretrained("bert")
    model = library.SentenceTransformer("bert", prompts={"query": "query "})
    model.save("tiny", create_model_card=False)
    features = smisum.embed(REVIEWS, model="tiny").features
    assert features == pytest.approx(model.encode(REVIEWS), abs=1e-4)
    keys = {"k": 2, "function": "query_facility_location"}
    asked = smisum.select(REVIEWS, model="tiny", query={"text": "slow"}, **keys)
    direct = smisum.select(
        features, query=model.encode(["query slow"]), scale=asked.spec["scale"], **keys
    )
    assert asked.value == pytest.approx(direct.value, abs=1e-4)
    monkeypatch.setattr(library.SentenceTransformer, "encode", None)
    assert smisum.embed(REVIEWS[::-1], model="tiny").features == pytest.approx(features[::-1])
