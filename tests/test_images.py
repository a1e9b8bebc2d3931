"""Folders of images as people really have them."""

import io
import json
import os
import shutil
import struct
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms, ImageEnhance

import smisum
from tests.conftest import ROOT
from tests.photos import another_shot, save_scenes, scene

IMAGES = ROOT / "sample_data/images"
LABELS = np.load(ROOT / "sample_data/fashion.npz")["label"]
MODEL = "facebook/dinov2-small"
needs_models = pytest.mark.skipif(not find_spec("transformers"), reason="needs the models extra")


@pytest.fixture
def photos(folder):
    return save_scenes(folder / "photos", range(8))


def cosine(first, second):
    return first @ second / np.linalg.norm(first) / np.linalg.norm(second)


def test_twenty_picks_of_two_hundred_cover_the_classes():
    result = smisum.select(smisum.embed(IMAGES).features[:200], budget=20)
    assert len(set(LABELS[result.indices])) >= 8


def test_one_of_each_burst(folder, random):
    for seed in range(10):
        for number in range(2 + seed):
            another_shot(scene(seed), random).save(folder / f"{seed}-{number}.jpg")
    assert sorted(name[0] for name in smisum.select(folder, budget=10).ids) == [*"0123456789"]


def test_every_way_of_saving_a_picture_gives_its_features(folder):
    colour, turned = scene(0), Image.Exif()
    grey, turned[0x0112] = colour.convert("L"), 6
    levels = np.asarray(grey)
    clear = np.dstack([np.asarray(colour), np.full(levels.shape, 255, np.uint8)])
    clear[:, :100] = 0
    white = np.array(colour)
    white[:, :100] = 255
    (folder / "Sub dir").mkdir()
    forms = {
        "colour.png": colour,
        "colour-upper.JPG": colour,
        "colour-cmyk.jpeg": colour.convert("CMYK"),
        "colour-palette.gif": colour,
        "Sub dir/colour-nested.webp": colour,
        "colour-large.tif": colour.resize((1600, 1200)),
        "grey.png": grey.convert("RGB"),
        "grey-plain.jpg": grey,
        "grey-alpha.png": grey.convert("LA"),
        "grey-16.png": Image.fromarray(levels.astype(np.uint16) * 257),
        "grey-12.tiff": Image.fromarray((levels.astype(np.uint16) * 16).astype(">u2")),
        "grey-float.tiff": Image.fromarray(levels / np.float32(255)),
        "grey-stencil.png": Image.merge("LA", [Image.new("L", grey.size, 255), grey]),
        "white.png": Image.fromarray(white),
        "white-alpha.png": Image.fromarray(clear),
    }
    for name, image in forms.items():
        image.save(folder / name, **({"quality": 95} if name.endswith("webp") else {}))
    for suffix in "jpg", "png", "tif":
        colour.rotate(90, expand=True).save(folder / f"colour-turned.{suffix}", exif=turned)
    shutil.copy(folder / "colour.png", folder / "colour-no-suffix")
    for stray in "notes.txt", "._colour.png", ".DS_Store", "Thumbs.db", "clip.mp4":
        (folder / stray).write_bytes(b"no picture")
    embedded = smisum.embed(folder)
    features = dict(zip(embedded.ids, embedded.features, strict=True))
    assert (len(features), embedded.notes) == (len(forms) + 4, [])
    for name, row in features.items():
        clean = name.removeprefix("Sub dir/").partition("-")[0].removesuffix(".png")
        assert cosine(row, features[f"{clean}.png"]) > 0.97, name


def test_an_unreadable_image_is_named_and_skipped_unless_private(photos, folder):
    whole = io.BytesIO()
    scene(20).save(whole, "JPEG")
    (photos / "cut.jpg").write_bytes(whole.getvalue()[:2000])
    (photos / "empty.png").touch()
    notes = smisum.select(photos, budget=2).notes
    assert [note.split(":")[0] for note in notes] == ["Skipped cut.jpg", "Skipped empty.png"]
    secret = save_scenes(folder / "secret", [30])
    shutil.copy(photos / "cut.jpg", secret / ".cut.jpg")
    names = [path.name for path in photos.iterdir()]
    metadata = {"id": names, "kind": ["secret" if name < "d" else "open" for name in names]}
    for private in secret, photos / "cut.jpg", {"ids": ["cut.jpg"]}, {"where": {"kind": "secret"}}:
        with pytest.raises(smisum.InputError, match=r"cannot read.*cut\.jpg"):
            smisum.select(photos, budget=2, private=private, metadata=metadata)


def test_too_many_pixels_are_refused_from_the_header(photos, monkeypatch):
    monkeypatch.setattr("smisum.data.images.decoding.MOST_PIXELS", 100_000)
    scene(9, (400, 300)).save(photos / "huge.png")
    assert smisum.embed(photos).notes == ["Skipped huge.png: it has over 100,000 pixels."]


@pytest.mark.parametrize("source", ["folder", "embedded", "own features"])
@pytest.mark.parametrize("function", ["facility_location", "log_det", "disparity_sum"])
def test_no_copy_of_a_private_photo_is_picked(photos, folder, random, function, source):
    secret = scene(40, (1200, 900))
    secret.save(photos / "secret.png")
    secret.resize((120, 90)).save(photos / "copy-small.jpg", quality=30)
    secret.resize((500, 500)).save(photos / "copy-squashed.webp")
    secret.rotate(90, expand=True).save(photos / "copy-turned.jpg")
    Image.fromarray(np.asarray(secret).mean(axis=2).astype(np.uint8)).save(photos / "copy-grey.jpg")
    ids = smisum.embed(photos, "photos.npz").ids
    features, keys = {
        "folder": (photos, {"private": photos / "secret.png"}),
        "embedded": ("photos.npz", {"private": photos / "secret.png"}),
        "own features": (
            random.random((13, 20)),
            {"private": {"ids": ["secret.png"]}, "metadata": {"id": ids}, "images": photos},
        ),
    }[source]
    result = smisum.select(features, budget=13, function=function, mode="cgmax", **keys)
    assert sorted(result.ids) == [f"scene-{seed:02}.png" for seed in range(8)]
    assert "secret" not in result.to_json()


def test_a_query_image_finds_its_scene_and_a_private_one_is_not_recorded(photos, folder, random):
    another_shot(scene(5), random).save("like.jpg")
    assert smisum.select(photos, budget=1, query="like.jpg").ids == ["scene-05.png"]
    both = {"query": save_scenes(folder / "wanted", [1, 2]), "private": {"ids": ["scene-01.png"]}}
    assert "wanted" not in smisum.select(photos, budget=1, **both).to_json()


def test_a_second_run_reads_only_what_changed(photos, monkeypatch):
    from smisum.data.images import decoding

    first, read, decode = smisum.embed(photos), [], decoding.decode
    monkeypatch.setattr(
        decoding, "decode", lambda path, side: read.append(path.name) or decode(path, side)
    )
    assert np.array_equal(smisum.embed(photos).features, first.features)
    smisum.select(photos, budget=2, private={"indices": [0]}, references=[[1, 2]])
    assert read == []
    before = (photos / "scene-03.png").stat()
    scene(4).save(photos / "scene-03.png")
    os.utime(photos / "scene-03.png", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert smisum.embed(photos).features[3] == pytest.approx(first.features[4], abs=1e-6)
    assert read == ["scene-03.png"]


def test_a_damaged_or_unwritable_cache_costs_only_time(photos, folder, monkeypatch):
    monkeypatch.setenv("SMISUM_CACHE", str(folder / "cache"))
    first = smisum.embed(photos).features
    next((folder / "cache").iterdir()).write_bytes(b"PK\x03\x04 cut short")
    assert np.array_equal(smisum.embed(photos).features, first)
    monkeypatch.setenv("SMISUM_CACHE", str(photos / "scene-00.png" / "cache"))
    assert np.array_equal(smisum.embed(photos).features, first)


def test_features_of_different_embedders_are_never_mixed(photos):
    embedded = smisum.embed(photos, "a.npz")
    np.savez("b.npz", **dict(np.load("a.npz")) | {"signature": "other", "model": "some/model"})
    with pytest.raises(smisum.InputError, match="Embed both in the same way"):
        smisum.select(photos, budget=1, query="b.npz")
    with pytest.raises(smisum.InputError, match="is not known"):
        smisum.select(embedded.features, budget=1, query=photos)
    with pytest.raises(smisum.InputError, match="features that it did not make"):
        smisum.select("a.npz", budget=1, model=MODEL)


def test_metadata_is_matched_by_path_and_subfolders_are_a_column(folder):
    save_scenes(folder / "photos/a", [0, 1]), save_scenes(folder / "photos/b", [2, 3])
    names = ["b/scene-03.png", "photos/a/scene-00.png", "./a/scene-01.png", "b/scene-02.png"]
    metadata = {"id": names, "score": [1, 2, 9, 3]}
    best = {"name": "modular", "column": "score"}
    result = smisum.select("photos", metadata=metadata, function=best, budget=2, per="folder")
    assert result.ids == ["a/scene-01.png", "b/scene-02.png"]
    with pytest.raises(smisum.InputError, match="no row for 3 of the images"):
        smisum.select("photos", metadata={"id": names[:1], "score": [1]}, budget=1)


@pytest.mark.parametrize("weights", [(0.3, 0.59, 0.11), (0.21, 0.72, 0.07), (0.33, 0.34, 0.33)])
def test_grey_copies_are_found_both_ways(folder, weights):
    save_scenes(folder / "colour", range(8)), (folder / "grey").mkdir()
    for seed in range(4):
        Image.fromarray((np.asarray(scene(seed)) @ weights).astype(np.uint8)).save(
            f"grey/{seed}.png"
        )
    assert sorted(smisum.select("colour", budget=8, private="grey").indices) == [4, 5, 6, 7]
    with pytest.raises(smisum.InputError, match="Nothing is left to pick"):
        smisum.select("grey", budget=1, private="colour")


def test_a_folder_in_a_set_holds_its_subfolders(folder):
    for seed, place in enumerate(["id", "id/old", "idle", "idle", "."]):
        save_scenes(folder / "photos" / place, [seed])
    for keys in (
        {"private": {"where": {"folder": "id/"}}},
        {"exclude": "photos/id"},
        {"private": "photos/id/old", "exclude": "photos/id"},
        {"query": {"features": "photos/id", "pick": False}, "diversity": 1},
    ):
        result = smisum.select("photos", budget=5, **keys)
        assert sorted(result.ids) == ["idle/scene-02.png", "idle/scene-03.png", "scene-04.png"]
        assert smisum.select(spec=result.spec | keys).ids == result.ids


def test_an_embedded_file_is_refused_once_its_pictures_are_others(photos, folder):
    (photos / "cut.jpg").touch()
    smisum.embed(photos, "photos.npz")
    shutil.copytree(photos, "moved")
    assert (
        smisum.select("photos.npz", budget=2, images="moved").ids
        == smisum.select(photos, budget=2).ids
    )
    with pytest.raises(smisum.InputError, match="cannot read the image"):
        smisum.select("photos.npz", budget=2, private={"where": {"folder": "."}})
    with pytest.raises(smisum.InputError, match="lacks 1 image that could not be read"):
        smisum.select(save_scenes(folder / "others", [20]), budget=1, private="photos.npz")
    (photos / "scene-00.png").replace(photos / "scene-01.png")
    with pytest.raises(smisum.InputError, match="1 file in its folder changed"):
        smisum.select("photos.npz", budget=2)


def test_visual_words_do_not_depend_on_the_features(random):
    keys = {"references": [[0, 1, 2], [3, 4, 5]], "selection": [0, 1, 5]}
    on_folder = smisum.evaluate(IMAGES, **keys)
    other = smisum.evaluate(ROOT / "sample_data/fashion.npz", images=IMAGES, **keys)
    assert 0.3 < on_folder.metrics.vrouge == other.metrics.vrouge < 1
    assert "patches" in on_folder.notes[0]
    assert smisum.evaluate(IMAGES, references=[[7, 9]], selection=[9, 7]).metrics.vrouge == 1


@pytest.mark.skipif(os.name != "posix", reason="needs xargs, and bytes in file names")
def test_piped_ids_are_paths_that_other_programs_and_smisum_can_use(cli, folder):
    save_scenes(folder / "-trip/day 1", [0, 1])
    scene(2).save(os.fsdecode(b"-trip/caf\xe9's\n.png"))
    shell = f"{sys.executable} -m smisum select ./-trip -k 3 -0 | xargs -0 wc -c | tail -1"
    total = sum(path.stat().st_size for path in folder.rglob("*.png"))
    assert int(subprocess.check_output(shell, shell=True).split()[0]) == total
    save_scenes(folder / os.fsdecode(b"\xe9"), [0]), smisum.embed("-trip", "trip.npz")
    assert "\\\\xe9" in cli("select", os.fsdecode(b"\xe9"), "-k", 1, "--format", "json").stdout
    cli("select", "trip.npz", "-k", 3, "-0", "--copy-to", "out")
    assert len([*folder.glob("out/**/*.png")]) == 3
    picks = cli("select", folder / "-trip/day 1", "-k", 2).stdout
    assert sorted(picks.splitlines()) == [f"./-trip/day 1/scene-0{n}.png" for n in (0, 1)]
    scored = cli(
        "evaluate", "./-trip", "--selection", "-", "--format", "json", stdin=picks.encode()
    )
    assert json.loads(scored.stdout)["size"] == 2


def test_copies_keep_their_subfolders_and_overwrite_nothing(cli, folder):
    save_scenes(folder / "photos/a", [0]), save_scenes(folder / "photos/b", [0])
    (folder / "out/a").mkdir(parents=True)
    (folder / "out/a/scene-00.png").write_text("mine")
    cli("embed", "photos", "-o", "photos.npz")
    for source in "photos", "photos.npz":
        assert "Numbered" in cli("select", source, "-k", 2, "--copy-to", "out").stderr
    copies = sorted(f"{path.parent.name}/{path.name}" for path in folder.glob("out/*/*"))
    assert copies == ["a/scene-00-2.png", "a/scene-00.png", "b/scene-00.png"]
    assert (folder / "out/a/scene-00.png").read_text() == "mine"
    cli("select", "photos", "--partition", 2, "--copy-to", "out")
    assert (
        "another partition"
        in cli("select", "photos", "--partition", 2, "--copy-to", "out", status=2).stderr
    )
    with pytest.raises(smisum.InputError, match="not a path inside"):
        smisum.select(np.eye(2), metadata={"id": ["../x.png", "y"]}, images="photos", budget=1)


@needs_models
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_a_pretrained_model_from_the_hub_or_a_folder(folder, random):
    import huggingface_hub

    save_scenes(folder / "photos", range(5))
    another_shot(scene(3), random).save("like.jpg")
    assert smisum.embed("photos", "photos.npz", model=MODEL).features.shape == (5, 384)
    keys = {"budget": 1, "query": "like.jpg", "function": "query_facility_location"}
    saved = smisum.select("photos.npz", **keys)
    assert saved.ids == ["scene-03.png"]
    local = Path(huggingface_hub.try_to_load_from_cache(MODEL, "config.json")).parent
    assert smisum.select("photos", model=local, **keys).ids == saved.ids
    with pytest.raises(smisum.InputError, match="Embed both in the same way"):
        smisum.select("photos", budget=1, query="photos.npz")


def test_a_private_subfolder_may_hold_no_unreadable_image(folder):
    save_scenes(folder / "album", range(3)), save_scenes(folder / "album/secret", [4])
    Path("album/secret/cut.png").write_bytes(Path("album/scene-00.png").read_bytes()[:900])
    with pytest.raises(smisum.InputError, match=r"cannot read.*cut\.png"):
        smisum.select("album", budget=2, private={"selection": "album/secret"})


def allowed(private):
    """The picks when only the search for copies protects the private set."""
    return sorted(smisum.select("album", budget=99, private=private, lookalikes="allow").ids)


@pytest.mark.parametrize(
    "private",
    [
        {"where": {"folder": "passports"}},
        {"where": {"folder": "Passports/OLD "}},
        {"where": {"folder": "2024/best"}},
        {"selection": "album/passports"},
        {"ids": ["passports/old/scene-05.png"]},
    ],
)
def test_a_link_does_not_take_a_photo_out_of_a_private_folder(folder, private):
    save_scenes(folder / "album/2024", range(3))
    save_scenes(folder / "album/passports/old", [5])
    Path("album/2024/best").symlink_to("../passports/old")
    assert allowed(private) == [f"2024/scene-0{number}.png" for number in range(3)]


@pytest.mark.parametrize("name", ["IMG_1.HIF", "IMG_1.heic", "IMG_1.jpg", "IMG_1"])
def test_a_private_heif_photo_counts_whatever_its_suffix(folder, name):
    save_scenes(folder / "album", range(3))
    save_scenes(folder / "secret", [0])
    pillow_heif.from_pillow(scene(1)).save(f"secret/{name}")
    assert allowed({"features": "secret"}) == ["scene-02.png"]


def wide_gamut_profile():
    """sRGB's profile with ProPhoto's primaries."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    primaries = {
        b"rXYZ": (0.7977, 0.288, 0),
        b"gXYZ": (0.1352, 0.7119, 0),
        b"bXYZ": (0.0313, 0, 0.8249),
    }
    for tag, xyz in primaries.items():
        (start,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, start + 8, *(round(x * 65536) for x in xyz))
    return bytes(profile).replace("sRGB".encode("utf-16-be"), "Wide".encode("utf-16-be"))


@pytest.mark.parametrize("twin", ["converted", "stripped"])
@pytest.mark.parametrize("is_private", [True, False])
def test_a_copy_is_found_whether_it_applied_the_colour_profile_or_lost_it(folder, twin, is_private):
    profile, vivid = wide_gamut_profile(), ImageEnhance.Color(scene(9)).enhance(2)
    wide = ImageCms.profileToProfile(vivid, ImageCms.createProfile("sRGB"), io.BytesIO(profile))
    save_scenes(folder / "album", range(2))
    wide.save("secret.png" if is_private else "album/copy.png", icc_profile=profile)
    other = vivid if twin == "converted" else Image.fromarray(np.asarray(wide))
    other.save("album/copy.png" if is_private else "secret.png")
    assert allowed({"features": "secret.png"}) == ["scene-00.png", "scene-01.png"]
    smisum.embed("album", "album.npz")
    assert (
        len(smisum.select("album.npz", budget=9, private="secret.png", lookalikes="allow").ids) == 2
    )


def tiny_model(folder, kind):
    import transformers

    sizes = {
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 16,
    }
    config = getattr(transformers, f"{kind}Config")(image_size=32, patch_size=8, **sizes)
    getattr(transformers, f"{kind}Model")(config).save_pretrained(folder)
    settings = {"image_processor_type": "ViTImageProcessor", "size": {"height": 32, "width": 32}}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    return folder


@needs_models
@pytest.mark.filterwarnings("ignore")
def test_no_model_gives_random_features(folder):
    from safetensors.numpy import load_file, save_file

    save_scenes(folder / "photos", [0])
    shutil.copy("photos/scene-00.png", "photos/twin.png")
    features = smisum.embed("photos", model=tiny_model(folder / "masked", "ViTMAE")).features
    assert features[0] == pytest.approx(features[1], abs=1e-4)

    path = tiny_model(folder / "partial", "ViT") / "model.safetensors"
    weights = {name: x for name, x in load_file(path).items() if "pooler" not in name}
    save_file(weights, path)
    assert smisum.embed("photos", model=path.parent).features.shape == (2, 16)
    save_file({name: x for name, x in weights.items() if "patch_embeddings" not in name}, path)
    with pytest.raises(smisum.InputError, match="lacks the weights"):
        smisum.embed("photos", model=path.parent)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(smisum.InputError, match="cannot be loaded"):
        smisum.embed("photos", model=path.parent)
