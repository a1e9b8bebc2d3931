"""The HTML page: what it shows, and what it must not."""

import base64
import io
import re
import shutil

import numpy as np
import pytest
from PIL import Image

import smisum
from tests.conftest import ROOT
from tests.photos import another_shot, save_scenes, scene

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
TRAP = '"><img src=x onerror=alert(1)><script>alert(2)<&amp;{{7*7}}.jpg'


def scenes_on(page, seeds):
    """The scene that each embedded picture is nearest to."""

    def small(image):
        return np.asarray(image.resize((8, 8)), dtype=float)

    known = np.array([small(scene(seed)) for seed in seeds])
    pictures = re.findall(r"data:image/jpeg;base64,([^\"]+)", page)
    shown = (small(Image.open(io.BytesIO(base64.b64decode(text)))) for text in pictures)
    return sorted(seeds[abs(known - each).sum(axis=(1, 2, 3)).argmin()] for each in shown)


@pytest.mark.slow
@pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium")
def test_a_browser_shows_every_part_and_loads_nothing_else(cli, folder, random):
    from playwright.sync_api import sync_playwright

    (folder / "photos").mkdir()
    scene(0, (4000, 3000)).save(folder / "photos" / TRAP)
    for seed in 1, 1, 1, 2, 2:
        another_shot(scene(seed), random).save(folder / f"photos/{seed}-{random.integers(1e6)}.jpg")
    scene(2).save("query.png")
    cli("select", "photos", "-k", 3, "--query", "query.png", "--diversity", 5, "-o", "page.html")
    shutil.rmtree("photos")
    with sync_playwright() as playwright:
        page, events = playwright.chromium.launch(executable_path=CHROMIUM).new_page(), []
        for kind in "request", "dialog", "pageerror", "console":
            page.on(kind, lambda event: events.append(event))
        page.goto((folder / "page.html").as_uri())
        assert [getattr(event, "url", event) for event in events] == [page.url]
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert (len(widths), min(widths) > 50) == (7, True)
        assert sum(TRAP in title for title in page.locator("h3").all_inner_texts()) == 1
        assert sorted(re.findall(r"stands for (\d)", page.inner_text("#picks"))) == [*"123"]
        assert "query_representation" in page.inner_text("#metrics")
        assert (page.locator("#gains rect").count(), page.locator("#map circle").count()) == (3, 6)
        for part in "#query img", "#gains polyline", "#map svg":
            assert page.locator(part).is_visible()


def test_with_a_private_set_only_the_picks_are_shown(folder):
    photos = save_scenes(folder / "photos", range(8))
    keys = {
        "private": {"ids": ["scene-00.png"]},
        "query": {"ids": ["scene-01.png", "scene-00.png"]},
    }
    result = smisum.select(photos, budget=2, **keys)
    page = smisum.report(result, **keys)
    assert scenes_on(page, range(8)) == sorted(result.indices)
    assert set(re.findall(r"scene-\d+\.png", page)) == set(result.ids)


@pytest.mark.parametrize("query", [{"ids": ["scene-00.png", "scene-01.png"]}, "photos"])
def test_an_excluded_item_is_not_shown_even_as_the_query(folder, query):
    photos = save_scenes(folder / "photos", range(6))
    (photos / "scene-00 damaged.jpg").touch()
    page = smisum.report(smisum.select(photos, budget=2, query=query, exclude={"indices": [0]}))
    assert set(scenes_on(page, range(6))) == {1, 2, 3, 4, 5}
    assert "scene-00" not in page


@pytest.mark.parametrize(
    ("features", "keys", "shown"),
    [
        (ROOT / "sample_data/clusters.csv", {"budget": 8}, "row "),
        (ROOT / "sample_data/fashion_tags.csv", {"budget": 250}, "50 more are not shown"),
        (ROOT / "sample_data/images", {"partition": 3}, "holds 100"),
        (np.eye(4), {"budget": 2, "similarity": "precomputed"}, "stands for"),
        (np.ones((1, 1)), {"budget": 1}, "1 of 1 item"),
        (
            np.eye(20),
            {"mode": "centroid", "sets": {n: {"indices": [n]} for n in range(3)}},
            "0 of 20",
        ),
    ],
)
def test_any_result_makes_a_page(features, keys, shown):
    page = smisum.report(smisum.select(features, **keys), features)
    assert shown in page
    assert '"nan"' not in page


def test_a_pick_that_copies_an_excluded_image_has_no_picture(folder):
    photos = save_scenes(folder / "photos", range(3))
    shutil.copy(photos / "scene-00.png", photos / "twin.png")
    page = smisum.report(smisum.select(photos, budget=3, exclude={"indices": [0]}))
    assert (scenes_on(page, range(3)), "twin.png" in page) == ([1, 2], True)
