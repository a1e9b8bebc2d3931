"""Several folders, files or feature files make one collection, and nothing in them goes unsaid."""

import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import ImageCms

import smisum
from smisum import InputError
from smisum.data.folders import stamp
from smisum.data.images import read_images
from smisum.data.images.feature_files import feature_file_arrays, joined
from smisum.data.medium import EmbedOptions
from smisum.data.reading import read_collection
from smisum.data.source import Source, as_source
from tests.observing import opened_paths
from tests.photos import save_scenes, scene

A, B = ["a/scene-00.png", "a/scene-01.png"], ["b/deep/scene-02.png", "b/deep/scene-03.png"]


@pytest.fixture
def trip(folder):
    save_scenes(folder / "trip/a", [0, 1]), save_scenes(folder / "trip/b/deep", [2, 3])
    return folder / "trip"


def embedded(root, *names, **options):
    paths = [root / name for name in names]
    return read_images(as_source(paths, "features", root), EmbedOptions(**options))


def decoded(opened):
    return sorted(path.name for path in opened if path.suffix == ".png")


def test_files_that_are_no_images_are_counted_by_suffix_and_never_named(trip):
    names = ["1.dcm", "2.DCM", "a/3.dcm", "x.cr2", "y.cr2", "clip.mp4", "jane.passport", "1.2.840"]
    for name in *names, "README", ".secret.png":
        (trip / name).write_bytes(b"no picture")
    save_scenes(trip / "a/.old", [5])
    assert smisum.select(trip, budget=2).notes == [
        "Passed over 9 files in no image format that smisum reads "
        "(3 other, 3 .dcm, 2 .cr2, 1 .mp4).",
        "Passed over 2 hidden files or folders.",
    ]
    assert embedded(trip, "a", "a/.old").notes == (
        "Passed over 1 file in no image format that smisum reads (1 .dcm).",
    )


def test_sidecars_and_litter_are_not_counted(trip):
    sidecars = ["x.xmp", "x.jpg.xmp", "x.AAE", "x.jpg.json", "x.JPG.supplemental-metadata.json"]
    litter = ["Thumbs.db", "a/desktop.ini", ".DS_Store", "._x.jpg", ".git/HEAD", "@eaDir/x.jpg"]
    for name in sidecars + litter:
        (trip / name).parent.mkdir(exist_ok=True)
        (trip / name).write_bytes(b"no picture")
    assert smisum.embed(trip).notes == []
    assert embedded(trip, "@eaDir", "Thumbs.db", "a", "b").notes == ()
    assert not any("Passed" in x for x in smisum.select(trip, budget=1, private=trip / "a").notes)


def test_a_folder_without_images_says_what_it_holds(folder):
    (folder / "scan.dcm").write_bytes(b"no picture")
    with pytest.raises(InputError, match=r"no images in .*\(1 \.dcm\)"):
        smisum.embed(folder)


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        (["b", "a"], A + B),
        (["b/deep", A[1]], [A[1], *B]),
        ([A[1], "a", "a", "."], A + B),
        (["b/deep/../../a", "b"], A + B),
    ],
)
def test_ids_are_paths_in_the_common_folder_in_natural_order(trip, names, ids):
    collection, whole = embedded(trip, *names), smisum.embed(trip)
    assert (collection.files.root, collection.ids) == (trip, ids)
    assert np.array_equal(collection.features, whole.features[[*map(whole.ids.index, ids)]])


def test_the_common_folder_is_the_deepest(trip):
    assert embedded(trip, *B[::-1]).ids == ["scene-02.png", "scene-03.png"]


def test_a_file_behind_a_link_counts_once_and_stays_private(trip, folder):
    (trip / "0-best").symlink_to(trip / "a")
    collection = embedded(trip, "0-best", "a", "b")
    assert collection.ids == ["0-best/scene-00.png", "0-best/scene-01.png", *B]
    np.savez("all.npz", **feature_file_arrays(collection, folder / "all.npz"))
    private = {"where": {"folder": "a"}}
    assert sorted(smisum.select("all.npz", budget=4, private=private).ids) == B


def test_several_paths_are_copied_in_their_subfolders(trip, folder):
    embedded(trip, B[0], "a").medium.export({folder / "picks": [1, 2]})
    copies = sorted(Path("picks").rglob("*.png"))
    assert copies == [Path("picks", A[1]), Path("picks", B[0])]


def test_a_path_that_is_missing_or_unreadable_is_named(trip):
    with pytest.raises(InputError, match=r"no file or folder trip.c\."):
        embedded(trip, "a", "c")
    (trip / "b/cut.jpg").touch()
    assert [*embedded(trip, "a", "b").failures] == ["b/cut.jpg"]
    with pytest.raises(InputError, match=r"cannot read b/cut\.jpg"):
        embedded(trip, "a", "b/cut.jpg", is_private=True)


@pytest.mark.parametrize(
    ("earlier", "names", "new"),
    [
        ([["a"], ["b"]], ["b", "a"], []),
        ([["a"]], ["a", "b"], ["scene-02.png", "scene-03.png"]),
        ([["a", "b"]], ["b"], []),
        ([["."]], ["a", "b/deep"], []),
        ([["a"], ["b"]], [*A, "b"], []),
        ([["."], A + B[:1], ["a", "."]], ["."], []),
        ([A + B], B + A, []),
    ],
)
def test_nothing_is_embedded_twice(trip, earlier, names, new):
    for each in earlier:
        embedded(trip, *each)
    with opened_paths() as opened:
        embedded(trip, *names)
    assert decoded(opened) == new


def test_loose_files_share_one_file_of_the_cache(trip):
    embedded(trip, *A, *B)
    assert len([*Path(os.environ["SMISUM_CACHE"]).iterdir()]) == 1


def feature_files(trip, *names):
    """Each of these folders embedded, and read again by the function that is returned."""
    paths = [trip.parent / f"{number}.npz" for number in range(len(names))]
    for name, path in zip(names, paths, strict=True):
        smisum.embed(trip / name, path)
    return lambda: [read_collection(Source("features", path)) for path in paths]


@pytest.mark.parametrize("gone", [None, "a", "."])
def test_joined_feature_files_are_their_folders_embedded_together(trip, gone):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    renamed = profile.replace("sRGB".encode("utf-16-be"), "Mine".encode("utf-16-be"))
    scene(0).save(trip / A[0], icc_profile=renamed)
    (trip / "b/cut.jpg").touch()
    expected, read = embedded(trip, "b", "a"), feature_files(trip, "a", "b", "b/deep")
    stamps = [stamp(trip / name) for name in A + B]
    if gone:
        shutil.rmtree(trip / gone)
    both = joined(read(), "both")
    assert (both.ids, both.skipped.ids, both.files.stamps) == (A + B, ["b/cut.jpg"], stamps)
    assert (both.files.root, both.provenance) == (
        None if gone == "." else trip,
        expected.provenance,
    )
    assert both.metadata["folder"].tolist() == ["a", "a", "b/deep", "b/deep"]
    assert np.array_equal(both.features, expected.features)
    for ours, theirs in zip(both.medium.pictures, expected.medium.pictures, strict=True):
        assert ours.tobytes() == theirs.tobytes()
    assert both.medium.copies_of(expected.medium, [2]).tolist() == [False, False, True, False]
    assert both.medium.count_replaced() == 0


def test_joined_feature_files_notice_a_picture_that_changed(trip):
    read = feature_files(trip, "a", "b")
    scene(9).save(trip / B[0])
    assert joined(read(), "both").medium.count_replaced() == 1
    smisum.embed(trip / "b", "0.npz")
    with pytest.raises(InputError, match="different items at the same path"):
        joined(read(), "both")


def test_only_files_of_one_embedder_are_joined(trip):
    read = feature_files(trip, "a", "b")
    np.savez("1.npz", **dict(np.load("1.npz")) | {"signature": "other", "model": "some/model"})
    with pytest.raises(InputError, match=r"1\.npz is embedded by some/model .*0\.npz by the built"):
        joined(read(), "both")
    np.savez("1.npz", features=np.eye(320))
    with pytest.raises(InputError, match=r"1\.npz: `smisum embed` did not write it"):
        joined(read(), "both")


def test_paths_may_be_on_another_drive(trip, monkeypatch):
    def as_on_windows(*_):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    monkeypatch.setattr(os.path, "relpath", as_on_windows)
    smisum.embed(trip, "trip.npz")
    result = smisum.select("trip.npz", budget=1, include={"ids": [f"./{B[0]}"]})
    assert result.ids == [B[0]]
    assert read_collection(Source("features", Path("trip.npz"))).files.root == trip
    for is_reused in False, True:
        assert smisum.batch([trip], "out", budget=1)[0].is_reused == is_reused


def test_on_windows_a_replaced_file_has_another_stamp_though_its_times_are_the_same(monkeypatch):
    files = (SimpleNamespace(st_size=9, st_mtime_ns=2, st_ctime_ns=1, st_ino=n) for n in (5, 6))
    with monkeypatch.context() as windows:
        windows.setattr(sys, "platform", "win32")
        windows.setattr(os, "stat", lambda path: next(files))
        before, after = stamp("a.png"), stamp("a.png")
    assert before != after
