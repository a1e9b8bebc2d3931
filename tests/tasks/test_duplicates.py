"""`smisum duplicates`, and the splits that keep duplicates together."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

import smisum
from tests.photos import save_scenes, scene


def test_copies_survive_storage_and_the_best_is_kept(points):
    rows = np.r_[points, points[:2].astype("f2"), 3 * points[2:3], points[3:4].round(3)]
    found = smisum.duplicates(rows)
    assert (found.keep, found.groups) == ([*range(40)], [[x, 40 + x] for x in range(4)])
    best = smisum.duplicates(rows, metadata={"score": np.arange(44) == 41}, quality="score")
    assert ([41, 1] in best.groups, best.dropped) == (True, [1, 40, 42, 43])
    assert best.to_frame().loc[1].tolist() == [1, False, 41]
    assert smisum.duplicates(rows, spec=found) == found


@pytest.mark.parametrize("width", [1, 2, 5])
def test_near_rows_in_few_dimensions_are_no_copies(random, width):
    assert len(smisum.duplicates(random.normal(size=(3000, width))).dropped) <= 1


def test_records_and_texts_are_copies_by_their_content():
    table = pd.DataFrame(
        {"id": [*"abcd"], "city": ["Rome", "Oslo"] * 2, "age": [None, 3, None, 3.5]}
    )
    assert smisum.duplicates(table).groups == [[0, 2]]
    texts = ["Dog bites man.", "man bites dog", "dog  BITES man"]
    assert smisum.duplicates(texts).groups == [[0, 2]]
    assert smisum.duplicates(texts, threshold=0.9).groups == [[0, 1, 2]]
    assert smisum.duplicates(texts, against=["A cat", "Man bites dog!"]).matches == [(1, 1)]


def test_the_command_lists_writes_and_changes_nothing(cli, folder, points):
    table = pd.DataFrame(np.r_[points, points[:1] + 0.05]).add_prefix("f")
    table.assign(id=[f"r{row}" for row in range(41)]).to_csv("train.csv", index=False)
    np.save("test.npy", np.r_[-points[:1], points[7:8] + 0.05])
    before = (folder / "train.csv").read_bytes()
    flags = "duplicates", "train.csv", "--threshold", 0.97, "--against", "test.npy"
    found = json.loads(cli(*flags, "--format", "json").stdout)
    assert (found["groups"], found["matches"], len(found["keep"])) == ([[0, 40]], [[7, 1]], 39)
    assert cli(*flags).stdout.split() == found["ids"]
    assert cli(*flags, "--dropped").stdout.split() == ["r7", "r40"]
    assert cli(*flags, "--dropped", "--format", "csv").stdout.split()[1:] == [
        "7,r7,,1",
        "40,r40,0,",
    ]
    assert "Keep 39 of 41" in cli(*flags, "--format", "table", "-o", "clean.parquet").stdout
    assert pd.read_parquet("clean.parquet")["id"].tolist() == found["ids"]
    assert "input" in cli(*flags, "-o", "train.csv", status=2).stderr
    assert (folder / "train.csv").read_bytes() == before


@pytest.mark.parametrize(
    "keys", [{"threshold": 97}, {"private": [0]}, {"k": 3}, {"function": "log_det"}]
)
def test_what_would_be_ignored_is_refused(points, keys):
    with pytest.raises(smisum.InputError):
        smisum.duplicates(points, **keys)


def test_edited_photos_are_copies_and_the_largest_is_kept(folder):
    save_scenes(folder / "photos", range(6))
    original = scene(9, (900, 600))
    original.save("photos/z<b>.jpg", quality=95)
    copies = [
        original.resize((120, 80)),
        ImageOps.mirror(original),
        original.rotate(90, expand=True),
        ImageEnhance.Brightness(original).enhance(0.7),
    ]
    for number, image in enumerate(copies):
        image.save(f"photos/{number}.jpg", quality=40)
    found = smisum.duplicates("photos")
    assert [(group[0], len(group)) for group in found.groups] == [(10, 5)]
    page = smisum.report(found)
    assert ("<b>kept</b> z&lt;b&gt;.jpg" in page, page.count("<img")) == (True, 5)


@pytest.mark.parametrize("kind", ["page", "screenshot", "product"])
def test_pictures_that_share_a_layout_are_no_copies_but_their_copies_are(folder, random, kind):
    (folder / "all").mkdir()
    for number in range(5):
        draw = ImageDraw.Draw(image := Image.new("RGB", (800, 600), "white"))
        if kind == "product":
            image.paste(
                Image.new("RGB", (160, 160), (50 * number, 120 - 26 * number, 90)), (300, 240)
            )
        for line in range({"page": 25, "screenshot": 2}.get(kind, 0)):
            draw.rectangle((0, 0, 800, 40), "navy")
            text = "".join(random.choice([*"abcdefghilmnop   "], 80))
            draw.text((60, 60 + 20 * line), text, "black", font_size=15)
        image.save(f"all/{number}-a.png")
        ImageOps.mirror(image).resize((400, 300)).save(f"all/{number}-b.jpg", quality=50)
    assert sorted(map(sorted, smisum.duplicates("all").groups)) == [
        [x, x + 1] for x in range(0, 10, 2)
    ]


@pytest.mark.parametrize("size", [150, 900, 2400])
@pytest.mark.parametrize("sizes", [["80%", "20%"], [0.1, 0.7, 0.2]])
def test_a_split_has_its_sizes_in_each_class_and_no_similar_pair_across(random, size, sizes):
    rows, labels = random.normal(size=(size, 24)), np.arange(size) % 3
    rows[-size // 5 :] = rows[: size // 5] + 0.05 * random.normal(size=(size // 5, 24))
    partition = {"sizes": sizes, "stratify": "label", "together": {"similarity": 0.9}}
    result = smisum.select(rows, metadata={"label": labels}, partition=partition)
    shares = [0.8, 0.2] if len(sizes) == 2 else sizes
    for block, share in zip(result.blocks, shares, strict=True):
        assert abs(len(block) - share * size) <= 1
        assert abs(np.bincount(labels[block]) - share * size / 3).max() <= 2
    units = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    block_of = result.to_frame()["block"].to_numpy()
    assert (units @ units.T)[block_of[:, None] != block_of].max() < 0.9
    assert smisum.select(rows, metadata={"label": labels}, spec=result) == result


def test_copies_stay_together_by_default_but_equal_tags_do_not(cli, points):
    def twins_apart(rows, partition):
        block_of = smisum.select(rows, partition=partition).to_frame()["block"].to_numpy()
        return (block_of[:40] != block_of[40:]).sum()

    twice = np.r_[points, points]
    assert twins_apart(twice, 4) == twins_apart(twice, ["75%", "25%"]) == 0
    assert twins_apart(twice, {"blocks": 4, "together": "none"}) > 30
    assert twins_apart(twice, {"blocks": 4, "objective": "robust"}) > 30
    assert twins_apart(twice > 0, 4) > 30
    np.save("x.npy", np.r_[points, points[[0] * 60]])
    done = cli("select", "x.npy", "--partition", "50%,50%", "--format", "json")
    assert "left blocks of 39 to 61" in done.stderr


@pytest.mark.parametrize(
    "partition",
    [{"sizes": ["80%", "30%"]}, {"sizes": [1, 1], "blocks": 3}, {"sizes": [1, 2], "min_size": 1}],
)
def test_sizes_that_contradict_are_refused(points, partition):
    with pytest.raises(smisum.InputError, match="sizes"):
        smisum.select(points, partition=partition)


def test_ids_that_only_number_each_files_rows_match_nothing(random):
    def table(ids):
        return {"id": ids, "vector": [*random.normal(size=(len(ids), 20))]}

    train = table([f"q{at}" for at in range(30)])
    assert smisum.duplicates(train, against=table(["q0", "q1", "q2"])).matches == []
    assert smisum.duplicates(train, against=table(["q7", "q3"])).matches == [(3, 1), (7, 0)]
