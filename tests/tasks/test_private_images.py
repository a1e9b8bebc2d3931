"""No copy of a private picture is picked, however it was saved or linked."""

import io
import shutil
import struct
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms, ImageEnhance

import smisum
from tests.photos import another_shot, save_scenes, scene


@pytest.fixture
def photos(folder):
    return save_scenes(folder / "photos", range(8))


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
