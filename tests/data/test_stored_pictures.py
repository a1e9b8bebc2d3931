"""A picture reads the same however its file stores it."""

import struct

import numpy as np
import pytest
from PIL import Image, ImageOps, PngImagePlugin
from pillow_heif import from_pillow

import smisum
from tests.photos import scene

GREY = scene(0, (120, 80)).convert("L")
LEVELS = np.asarray(GREY).astype(np.int64)
WIDTH, HEIGHT, BITS, PHOTOMETRIC, OFFSET, ORIENTATION, FORMAT = 256, 257, 258, 262, 273, 274, 339


def thumbnails(folder):
    """How smisum sees each picture of a folder, by its name."""
    assert smisum.embed(folder, "seen.npz").notes == []
    with np.load("seen.npz") as saved:
        seen = dict(zip(saved["ids"], saved["thumbnails"].astype(int), strict=True))
    (folder / "seen.npz").unlink()
    return seen


def assert_all_alike(folder, count, levels=1):
    first, *others = (seen := thumbnails(folder)).items()
    assert len(seen) == count
    assert {name for name, x in others if abs(x - first[1]).max() > levels} == set()


def save_tiff(path, samples, tags=()):
    """A grey TIFF of any type of sample, most of which Pillow cannot write."""
    order, data = samples.dtype.str[0].replace("|", "<"), samples.tobytes()
    entries = {
        WIDTH: GREY.width,
        HEIGHT: GREY.height,
        BITS: 8 * samples.itemsize,
        PHOTOMETRIC: 1,
        OFFSET: 8,
        FORMAT: " uif".index(samples.dtype.kind),
    } | dict(tags)
    head = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(data))
    table = [struct.pack(f"{order}HHIH2x", tag, 3, 1, x) for tag, x in sorted(entries.items())]
    path.write_bytes(b"".join([head, data, struct.pack(f"{order}H", len(table)), *table, bytes(4)]))


@pytest.mark.parametrize("mode", ["L", "P", "RGB", "RGBA", "CMYK"])
@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
def test_a_tiff_is_turned_upright(folder, mode, compression):
    GREY.save("a.png")
    for orientation in range(1, 9):
        undoing = GREY.copy()
        undoing.getexif()[ORIENTATION] = {6: 8, 8: 6}.get(orientation, orientation)
        (exif := Image.Exif())[ORIENTATION] = orientation
        stored = ImageOps.exif_transpose(undoing).convert(mode)
        stored.save(f"turned-{orientation}.tif", exif=exif, compression=compression)
    assert_all_alike(folder, 9)


@pytest.mark.parametrize("dimming", [1, 3], ids=["bright", "dim"])
def test_samples_of_every_type_span_the_range_that_their_file_states(folder, dimming):
    levels = LEVELS // dimming
    Image.fromarray(levels.astype("u1")).save("a.png")
    for suffix in "png", "pgm", "jp2":
        Image.fromarray((levels * 257).astype("u2")).save(f"deep.{suffix}")
    for kind in "i1", "<u2", ">u2", "<i2", ">i2", "<u4", "<i4", ">i4":
        limits = np.iinfo(kind)
        samples = limits.min + levels * ((limits.max - limits.min) // 255)
        save_tiff(folder / f"{np.dtype(kind).name}-{kind[0] == '>'}.tif", samples.astype(kind))
    save_tiff(folder / "float.tif", (levels / 255).astype("<f4"))
    save_tiff(folder / "negative.tif", (65535 - 257 * levels).astype("<u2"), {PHOTOMETRIC: 0})
    left, right = (levels * 4095 // 255).reshape(-1, 2).T
    packed = np.column_stack([left >> 4, (left & 15) << 4 | right >> 8, right & 255])
    save_tiff(folder / "twelve-bits.tif", packed.astype("u1"), {BITS: 12})
    assert_all_alike(folder, 15)


def test_measurements_are_stretched_whatever_their_unit_and_their_outliers(folder):
    hot, gaps = 4 * LEVELS, LEVELS / 1e4
    hot[0, 0], gaps[0, :2] = 65535, (np.nan, -3e38)
    for name, samples in {
        "8-bits": LEVELS.astype("<u2"),
        "10-bits": (4 * LEVELS).astype("<u2"),
        "12-bits": (16 * LEVELS).astype("<u2"),
        "hot-pixel": hot.astype("<u2"),
        "thermal": (29_000 + 3 * LEVELS).astype("<u2"),
        "hounsfield": (8 * LEVELS - 1024).astype("<i2"),
        "counts": LEVELS.astype("<i4"),
        "gaps": gaps.astype("<f4"),
    }.items():
        save_tiff(folder / f"{name}.tif", samples)
    stretched = np.interp(LEVELS, np.quantile(LEVELS, [0.001, 0.999]), [0, 255])
    expected = np.asarray(Image.fromarray(stretched.round().astype("u1")).resize((32, 32)))
    for name, seen in thumbnails(folder).items():
        assert abs(seen[..., 0] - expected).mean() < 1, name


def test_a_slightly_brighter_frame_never_jumps(folder):
    tops = np.geomspace(200, 65535, 200)
    for number, top in enumerate(tops):
        save_tiff(folder / f"{number:03}.tif", (LEVELS * top / LEVELS.max()).astype("<u2"))
    brightness = np.array([seen.mean() for seen in thumbnails(folder).values()])
    assert abs(np.diff(np.log(brightness))).max() < np.log(1.5)


def test_a_flat_deep_picture_keeps_its_level(folder):
    save_tiff(folder / "flat.tif", np.full(LEVELS.shape, 100 * 257, "<u2"))
    assert np.all(thumbnails(folder)["flat.tif"] == 100)


def test_long_metadata_does_not_make_a_png_damaged(folder):
    GREY.save("a.png")
    limit = PngImagePlugin.MAX_TEXT_CHUNK
    for method in "add_itxt", "add_text":
        info = PngImagePlugin.PngInfo()
        getattr(info, method)("XML:com.adobe.xmp", "<x/>" * limit, zip=True)
        GREY.save(f"{method}.png", pnginfo=info)
    assert_all_alike(folder, 3)
    assert limit == PngImagePlugin.MAX_TEXT_CHUNK


def test_heif_is_told_by_its_content(folder):
    GREY.save("a.png")
    for name in "b.heic", "c.jpg", "d":
        from_pillow(GREY.convert("RGB")).save(name, quality=-1)
    assert_all_alike(folder, 4, levels=2)
