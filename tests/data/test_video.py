"""A video as a collection of frames."""

import json
import re

import av
import numpy as np
import pytest
from PIL import Image

import smisum
from smisum.data.video.shots import find_shots
from tests.films import RATE, SIZE, blended, blurred, save_film, shot
from tests.photos import scene

SECONDS = 2, 24, 3, 9, 2, 5


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    frames = [x for seed, seconds in enumerate(SECONDS) for x in shot(seed, seconds)]
    return save_film(tmp_path_factory.mktemp("film") / "film.mp4", frames)


def seconds_of(result):
    return np.array([60 * int(name[3:5]) + float(name[6:]) for name in result.ids])


def scenes_of(result):
    return np.cumsum(SECONDS).searchsorted(seconds_of(result), "right").tolist()


def test_each_scene_gets_a_frame_in_time_order_and_the_result_replays(film):
    result = smisum.select(film, k=6)
    assert scenes_of(result) == [*range(6)]
    assert all(re.fullmatch(r"00:00:\d\d\.[05]00", name) for name in result.ids)
    assert smisum.select(spec=result) == result
    assert {*scenes_of(smisum.select(film, until="80%"))} == {*range(6)}
    assert scenes_of(smisum.select(film, groups={"column": "shot", "max": 1})) == [*range(6)]


@pytest.mark.parametrize("threads", ["1", "3"])
@pytest.mark.parametrize(("fps", "count"), [(None, 90), (0.5, 23), (50, 450)])
def test_frames_are_sampled_evenly_by_any_number_of_threads(film, monkeypatch, threads, fps, count):
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    times = seconds_of(smisum.select(film, k="100%", fps=fps, quality="none", optimizer="random"))
    assert times == pytest.approx(np.arange(count) / min(fps or 2, RATE))


def test_a_fixed_camera_gives_a_frame_of_each_event(folder, random):
    road = (0.15 * shot(0, 1)[0] + 90).astype(np.uint8)
    frames = [road + random.integers(0, 3, road.shape, np.uint8) for _ in range(40 * RATE)]
    for start, left, colour in (5, 20, (250, 250, 250)), (20, 120, (200, 20, 30)):
        for step, frame in enumerate(frames[start * RATE : (start + 3) * RATE]):
            frame[3 * step : 3 * step + 40, left : left + 40] = colour
    film = save_film("road.mp4", frames)
    times = seconds_of(smisum.select(film, k=3))
    assert all(((start <= times) & (times < start + 3)).any() for start in (5, 20))


def test_black_fading_dissolving_and_blurred_frames_are_not_picked(folder):
    first, second, third = (shot(seed, 6) for seed in range(3))
    black = [0 * first[0]] * 20
    parts = {
        "black": black,
        "fade in": blended(black, first[:20]),
        "first": first[20:40],
        "dissolve": blended(first[40:], second[:20]),
        "second": second[20:40],
        "blur": blurred(second[40:]),
        "third": third[:40],
        "fade out": blended(third[40:], black),
    }
    frames = [frame for part in parts.values() for frame in part]
    result = smisum.select(save_film("film.mp4", frames), k=6)
    clean = np.array([*first, *second, *third], float)
    for time in seconds_of(result):
        assert abs(clean - frames[round(RATE * time)]).mean(axis=(1, 2, 3)).min() < 14
        assert not 10 <= time < 12
    assert "blank frames" in result.notes[0]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts", ".avi"])
def test_copies_are_the_picked_frames_at_full_size(cli, folder, suffix):
    frames = [x for seed in range(3) for x in shot(seed, 8)]
    save_film(name := f"film{suffix}", frames, codec="mpeg4" if suffix == ".avi" else "libx264")
    ids = cli(
        "select", name, "-k", 3, "--copy-to", "out", "-o", "page.html", "--format", "ids"
    ).stdout
    assert len(ids.split()) == len([*folder.glob("out/*")]) == 3
    for name in ids.split():
        saved = np.asarray(Image.open(f"out/{name.replace(':', '-')}.jpg"), float)
        assert abs(saved - frames[round(RATE * float(name[6:]))]).mean() < 8
    assert "Storyboard" in (folder / "page.html").read_text()


def test_rotation_is_honoured(cli, folder):
    upright = shot(0, 2)
    save_film("phone.mp4", [np.rot90(frame, -1) for frame in upright], rotation=90)
    cli("select", "phone.mp4", "-k", 1, "--copy-to", "out")
    saved = Image.open(next(folder.glob("out/*")))
    assert saved.size == SIZE
    assert abs(np.asarray(saved, float) - upright[10]).mean() < 20


def test_a_variable_frame_rate_is_honoured(folder):
    times = [0, 0.02, 0.04, 0.7, 5.0, 5.01, 5.6]
    path = save_film("screen.mkv", [shot(seed, 1)[0] for seed in range(7)], times)
    assert seconds_of(smisum.select(path, k=9)).tolist() == [0, 0.7, 5.0, 5.6]


def test_a_query_photo_finds_its_scene_and_a_private_one_bars_it(film, folder):
    Image.fromarray(shot(2, 3)[10]).resize((600, 400)).save("photo.jpg")
    assert scenes_of(smisum.select(film, k=1, query="photo.jpg")) == [2]
    assert 2 not in scenes_of(smisum.select(film, k=40, private="photo.jpg"))


def test_a_video_that_is_cut_short_gives_what_can_be_read(folder):
    frames = [x for seed in range(4) for x in shot(seed, 10)]
    for name, options in ("a.mp4", {"movflags": "faststart"}), ("a.mkv", None):
        whole = save_film(folder / name, frames, options=options).read_bytes()
        (folder / name).write_bytes(whole[: len(whole) // 2])
        result = smisum.select(name, k=3)
        assert "cut short" in result.notes[0]
        assert seconds_of(result).max() < 30


def test_what_is_no_video_is_refused_and_opens_nothing_else(film, folder):
    with av.open("sound.mp4", "w") as container:
        stream = container.add_stream("aac", 8000)
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        container.mux([*stream.encode(frame), *stream.encode()])
    (folder / "own.mp4").write_bytes(film.read_bytes())
    files = {
        "list.m3u8": "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\nown.mp4\n#EXT-X-ENDLIST\n",
        "list.mp4": "ffconcat version 1.0\nfile own.mp4\n",
        "empty.mp4": "",
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    reasons = "no video in it", "playlist", "playlist", "is no video"
    for name, reason in zip(["sound.mp4", *files], reasons, strict=True):
        with pytest.raises(smisum.InputError, match=reason):
            smisum.select(name, k=1)
    with pytest.raises(smisum.InputError, match="fps: it is for a video"):
        smisum.select(np.eye(3), k=1, fps=1)


def test_the_other_commands_take_a_video(cli, film, folder):
    assert len(smisum.sample(film, k=3).samples[0]) == 3
    assert 6 <= len(smisum.duplicates(film, threshold=0.9).keep) < 20
    assert {row["run"] for row in smisum.compare(film, k=3).rows} == {"default"}
    assert smisum.batch([film], "out", k=2, copy_to="best")[0].error is None
    assert len([*folder.glob("best/film/*.jpg")]) == 2
    cli("embed", film, "-o", "frames.npz")
    picked = cli(
        "select", "frames.npz", "-k", 6, "--item-weight", "shot_weight", "--format", "json"
    )
    assert sorted(json.loads(picked.stdout)["ids"]) == smisum.select(film, k=6).ids


def test_a_pan_is_one_shot_across_frames_that_cannot_be_used():
    wide = np.asarray(scene(3, (96, 32)))
    thumbnails = np.array([wide[:, step : step + 32] for step in range(30)])
    is_usable = abs(np.arange(30) - 15) > 2
    assert set(find_shots(thumbnails, is_usable)[0]) == {1}
