"""`smisum learn`: it finds what the references prefer, and claims nothing else."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import smisum
from tests.conftest import ROOT

THINGS = ["strap", "zipper", "pocket", "handle", "lining", "buckle", "wheel", "seam"]
FILLER = [
    "i",
    "bought",
    "it",
    "for",
    "my",
    "trip",
    "last",
    "week",
    "and",
    "it",
    "came",
    "in",
    "a",
    "box",
    "on",
    "monday",
]


def reviews(seed):
    """Mostly chatter. People pick the few verdicts."""
    random = np.random.default_rng(seed)
    texts = [" ".join(random.choice(FILLER, 6)) for _ in range(30)]
    picks = random.choice(30, 3, replace=False).tolist()
    for at, thing in zip(picks, random.choice(THINGS, 3, replace=False), strict=True):
        texts[at] = f"sturdy {thing} overall {random.choice(THINGS)}s{seed} excellent quality"
    return texts, picks


def verdicts(result):
    return sum("sturdy" in text for text in result.texts)


@pytest.mark.parametrize("is_written", [False, True])
def test_what_people_pick_is_learned_and_serves_a_new_collection(cli, folder, is_written):
    for seed in range(6):
        texts, picks = reviews(seed)
        Path(f"{seed}.txt").write_text("\n".join(texts))
        summary = " ".join(texts[at] for at in picks) if is_written else picks
        Path(f"{seed}.json").write_text(json.dumps([summary, summary]))
    (folder / "out").mkdir()
    flags = "--references", "{name}.json", "--unit", "line", "-o", "out/learned.yaml"
    scores = json.loads(cli("learn", *folder.glob("*.txt"), *flags, "--format", "json").stdout)[
        "scores"
    ]
    assert scores["references"]["rouge1"] == 1 >= scores["learned"]["rouge1"] > 0.9
    assert max(scores["starting spec"]["rouge1"], scores["random"]["rouge1"]) < 0.5
    spec = yaml.safe_load(Path("out/learned.yaml").read_text())
    assert spec == {"unit": "line", "words": 18, "learned": "learned.model.json"}

    texts, picks = reviews(9)
    result = smisum.select(texts, spec="out/learned.yaml")
    assert (verdicts(result), smisum.select(texts, spec=result)) == (3, result)
    private = {"text": texts[picks[0]], "lookalikes": "allow"}
    assert verdicts(smisum.select(texts, spec="out/learned.yaml", private=private)) == 2
    asked = smisum.select(
        [*texts, "a red umbrella"], spec="out/learned.yaml", words=6, query={"text": "red umbrella"}
    )
    assert asked.texts == ["a red umbrella"]
    with pytest.raises(smisum.InputError, match=r"learned on text, and .* holds 3 features"):
        smisum.select(np.eye(3), k=1, learned="out/learned.model.json")


def test_random_references_leave_the_starting_objective(random):
    collections = [reviews(seed)[0] for seed in range(8)]
    references = [[random.choice(30, 3, replace=False) for _ in range(2)] for _ in collections]
    learned = smisum.learn(*collections, references=references, words=18)
    assert (learned.has_gain, learned.spec) == (False, {"words": 18})
    assert "starting objective is kept" in learned.notes[-1]


@pytest.mark.parametrize("kind", ["embeddings", "records", "tags"])
def test_every_kind_of_collection_can_be_learned(random, kind):
    def collection():
        is_liked = random.random(80) < 0.15
        noise = random.normal(size=(80, 20))
        forms = {
            "embeddings": noise + 5 * is_liked[:, None] * np.eye(20)[0],
            "records": pd.DataFrame(
                {"size": noise[:, 0], "plan": np.where(is_liked, "gold", "free")}
            ),
            "tags": pd.DataFrame(
                {
                    "tags": [
                        f"t{x % 9};{'smile' if y else f'u{x % 30}'}"
                        for x, y in enumerate(is_liked.tolist())
                    ]
                }
            ),
        }
        return forms[kind], np.flatnonzero(is_liked)

    *taught, (new, liked) = (collection() for _ in range(7))
    learned = smisum.learn(*(x for x, _ in taught), references=[[y[:6], y[-6:]] for _, y in taught])
    assert learned.spec["budget"] == 6
    assert np.isin(smisum.select(new, spec=learned).indices, liked).mean() >= 0.8
    assert np.isin(smisum.select(new, k=6).indices, liked).mean() <= 0.67


def test_a_mixtures_weights_are_fitted(random):
    def collection():
        table = pd.DataFrame(random.poisson(0.3, (60, 64))).add_prefix("w")
        return table.assign(stars=random.random(60))

    parts = [
        "concave_over_modular",
        {"function": {"name": "modular", "column": "stars"}, "weight": 0.1},
    ]
    tables = [collection() for _ in range(4)]
    references = [[table["stars"].nlargest(5).index.tolist()] for table in tables]
    learned = smisum.learn(
        *tables, references=references, function={"name": "mixture", "parts": parts}
    )
    first, second = (part["weight"] for part in learned.spec["function"]["parts"])
    assert second > 50 * first
    assert learned.scores["learned"]["vrouge"] > 0.95 > learned.scores["starting spec"]["vrouge"]


def test_a_single_collection_holds_out_references_and_keeps_nothing_private():
    texts, picks = reviews(0)
    texts += ["the secretword is here", "The secretword is here!", "sturdy rarity"]
    keys = {"private": {"indices": [30], "lookalikes": "allow"}, "k": 3}
    learned = smisum.learn(texts, references=[picks, picks, [*picks[:2], 30]], **keys)
    assert learned.scores["learned"]["rouge1"] > learned.scores["starting spec"]["rouge1"]
    kept = json.dumps(learned.spec)
    assert [word in kept for word in ("sturd", "secre", "rarit", "private")] == [
        True,
        False,
        False,
        False,
    ]
    with pytest.raises(smisum.InputError, match="hold out"):
        smisum.learn(texts, references=[picks])
    with pytest.raises(smisum.InputError, match="its own"):
        smisum.learn(texts, texts[:9], references="one.json")


def test_a_model_of_format_1_opens_and_a_later_one_is_refused():
    spec = ROOT / "tests/released/learned/learned.yaml"
    assert smisum.select(reviews(9)[0], spec=spec).indices == sorted(reviews(9)[1])
    with pytest.raises(smisum.InputError, match="later smisum"):
        smisum.select(reviews(9)[0], k=1, learned={"format": 2})


def test_a_collection_that_comes_twice_is_held_out_as_one(random):
    first, second = (random.normal(size=(40, 300)) for _ in range(2))
    references = [[[*range(at, 40, 8)]] for at in (0, 0, 3, 3)]
    assert not smisum.learn(first, first + 0, second, second + 0, references=references).has_gain
    with pytest.raises(smisum.InputError, match="all the same"):
        smisum.learn(first, first + 0, references=references[:2])


def test_a_query_leads_after_the_objective_is_used_up_and_strange_tags_are_refused():
    model = {"format": 1, "kind": "tags", "power": 1, "weights": {"tag car": 40, "tag book": -4}}
    keys = {"k": 3, "function": "facility_location", "similarity": "cosine", "learned": model}
    table = {"tags": ["car", "car;sky", "car;tree", "book", "book", "book;desk"]}
    assert sorted(smisum.select(table, query={"tags": ["book"]}, **keys).indices) == [3, 4, 5]
    with pytest.raises(smisum.InputError, match="none of the tags"):
        smisum.select({"tags": ["coat", "hat", "shoe"]}, **keys)
