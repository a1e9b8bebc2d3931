"""Albums: their dates, and picks that are worth showing."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

import smisum
from smisum.data.images import decoding
from tests.films import shot
from tests.photos import another_shot, save_scenes, scene


def photo(seed):
    return Image.fromarray(shot(seed, 1)[0]).resize((384, 256), Image.Resampling.NEAREST)


@pytest.fixture
def album(folder, random):
    """Six bursts with one sharp shot each, and three black frames."""
    (folder / "album").mkdir()
    for seed in range(6):
        for number, radius in enumerate([2, 4, 0, 3]):
            image = another_shot(photo(seed), random).filter(ImageFilter.GaussianBlur(radius))
            image.save(f"album/{seed}-{number}-{'blurred' if radius else 'sharp'}.jpg")
    for number in range(3):
        noise = random.normal(6, 3, (256, 384, 3)).clip(0).astype(np.uint8)
        Image.fromarray(noise).save(f"album/9-{number}-black.jpg")
    return folder / "album"


def kinds(result):
    return [name[4:-4] for name in result.ids]


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"function": "log_det"},
        {"optimizer": "local_search"},
        {"optimizer": "random"},
        {"quality": "-width"},
        {"groups": {"column": "day", "min": 1}},
    ],
)
def test_only_sharp_shots_are_picked_while_there_are_any(album, keys):
    assert kinds(smisum.select(album, k=6, **keys)) == ["sharp"] * 6


def test_blank_frames_come_last_and_quality_none_turns_it_all_off(album):
    assert kinds(smisum.select(album, k=25)) == ["sharp"] * 6 + ["blurred"] * 18 + ["black"]
    result, plain = smisum.select(album, k=7), smisum.select(album, k=7, quality="none")
    assert "black" in kinds(plain)
    assert (result.spec["quality"], plain.spec["quality"]) == ("auto", "none")
    assert (smisum.select(spec=result), smisum.select(spec=plain)) == (result, plain)
    assert "9-0-black.jpg" in smisum.select(album, k=2, include={"ids": ["9-0-black.jpg"]}).ids


def test_fog_a_night_sky_and_a_tiny_image_are_not_shut_out(album, random):
    ImageEnhance.Contrast(scene(20).filter(ImageFilter.GaussianBlur(6))).enhance(0.2).save(
        album / "8-0-fog.jpg"
    )
    stars = 4 + 200 * (random.random((256, 384)) < 3e-4)
    Image.fromarray(stars.astype(np.uint8)).save(album / "8-1-night.jpg")
    scene(21, (28, 28)).save(album / "8-2-tiny.png")
    assert sorted(kinds(smisum.select(album, k=9))) == ["fog", "night", *["sharp"] * 6, "tiny"]


def test_an_export_does_not_outrank_its_original(folder):
    (folder / "album").mkdir()
    (exif := Image.Exif()).get_ifd(0x8769)[36867] = "2024:05:02 09:00:00"
    original = photo(1).resize((1152, 768)).filter(ImageFilter.GaussianBlur(3))
    original.save("album/original.jpg", exif=exif)
    original.resize((384, 256)).filter(ImageFilter.UnsharpMask(2, 100)).save("album/a web.jpg")
    assert smisum.select("album", k=1).ids == ["original.jpg"]
    ImageDraw.Draw(original).text((40, 660), "(c) A studio, 2024", font_size=60)
    original.save("album/a watermark.jpg")
    assert smisum.duplicates("album").ids == ["original.jpg"]


def test_a_soft_photo_is_not_blurred_for_having_the_colours_of_another(folder, random):
    (folder / "album").mkdir()
    for radius in 0, 3:
        light = np.linspace(0.6, 1, 256)[:, None] * (0.4 + random.random((16, 24))).repeat(
            16, 0
        ).repeat(16, 1)
        image = Image.fromarray((light[..., None] * [180, 120, 40]).astype(np.uint8))
        image.filter(ImageFilter.GaussianBlur(radius)).save(f"album/{radius}.jpg")
    assert not smisum.select("album", k=1).notes


@pytest.mark.parametrize(("size", "colour"), [((384, 830), "black"), ((470, 342), "white")])
def test_a_private_photo_is_found_within_a_border_and_the_other_way_round(folder, size, colour):
    (album := folder / "album").mkdir()
    for seed in range(4):
        photo(seed).save(album / f"{seed}.jpg")
    framed = Image.new("RGB", size, colour)
    framed.paste(photo(2), ((size[0] - 384) // 2, (size[1] - 256) // 2))
    framed.save(album / "framed.png")
    for name in "2.jpg", "framed.png":
        private = {"ids": [name], "lookalikes": "allow"}
        assert sorted(smisum.select(album, k=5, private=private).indices) == [0, 1, 3]


def test_dates_and_cameras_are_columns_and_undated_photos_come_last(cli, folder):
    (folder / "album").mkdir()
    dates = [
        "2024:05:02 09:00:00",
        "0000:00:00 00:00:00",
        "2024:05:01 23:59:59",
        None,
        "2024:05:02 08:00:00",
    ]
    for seed, date in enumerate(dates):
        (exif := Image.Exif()).update({271: "Canon", 272: "Canon EOS", 274: 6} if date else {})
        exif.get_ifd(0x8769).update({36867: date} if date else {})
        scene(seed).save(f"album/{seed}.jpg", exif=exif)
    cli("embed", "album", "-o", "album.npz")
    for source in "album", "album.npz":
        assert smisum.select(source, k=5, order="time").indices == [2, 4, 0, 1, 3]
        assert len({0, 4} & {*smisum.select(source, k=3, per="day").indices}) == 1
    cli("select", "album", "-k", 5, "--order", "index", "-o", "rows.parquet")
    rows = pd.read_parquet("rows.parquet")[["day", "month", "camera", "width", "height"]]
    assert rows.loc[2].tolist() == ["2024-05-01", "2024-05", "Canon EOS", 240, 320]
    assert rows.loc[3].tolist() == ["undated", "undated", "unknown", 320, 240]
    assert smisum.select(save_scenes(folder / "scans", range(3)), k=3, order="time").indices == [
        0,
        1,
        2,
    ]


@pytest.mark.parametrize(("first", "then"), [("all", "all/2024/may"), ("all/2024", "all")])
def test_what_was_embedded_with_another_folder_is_not_embedded_again(
    folder, monkeypatch, first, then
):
    save_scenes(folder / "all/2024/may", range(3))
    features = smisum.embed(first).features
    monkeypatch.setattr(decoding, "decode", None)
    assert (smisum.embed(then).features == features).all()


def test_the_plots_of_a_comparison_are_not_items(folder):
    album = save_scenes(folder / "album", range(5))
    smisum.compare(album, k=2, output=album / "comparison")
    assert [*album.glob("comparison/*.png")]
    assert len(smisum.select(album, k=50).ids) == 5
