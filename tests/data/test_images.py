"""Folders of images, as people really have them, give the right features."""

import json
import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import smisum
from tests.conftest import ROOT
from tests.observing import opened_paths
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


def test_one_shot_of_each_burst_is_picked(folder, random):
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
    assert len(features) == len(forms) + 4
    assert embedded.notes == [
        "Passed over 2 files in no image format that smisum reads (1 .mp4, 1 .txt)."
    ]
    for name, row in features.items():
        clean = name.removeprefix("Sub dir/").partition("-")[0].removesuffix(".png")
        assert cosine(row, features[f"{clean}.png"]) > 0.97, name


def test_too_many_pixels_are_refused_from_the_header(photos):
    (photos / "huge.png").write_bytes(b"P5 16000 16000 255\n")
    assert smisum.embed(photos).notes == ["Skipped huge.png: it has over 250,000,000 pixels."]


def test_a_second_run_reads_only_what_changed(photos):
    first = smisum.embed(photos)
    with opened_paths() as opened:
        assert np.array_equal(smisum.embed(photos).features, first.features)
        smisum.select(photos, budget=2, private={"indices": [0]}, references=[[1, 2]])
    assert [path for path in opened if path.suffix == ".png"] == []
    before = (photos / "scene-03.png").stat()
    scene(4).save(photos / "scene-03.png")
    os.utime(photos / "scene-03.png", ns=(before.st_atime_ns, before.st_mtime_ns))
    with opened_paths() as opened:
        assert smisum.embed(photos).features[3] == pytest.approx(first.features[4], abs=1e-6)
    assert {path.name for path in opened if path.suffix == ".png"} == {"scene-03.png"}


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


@pytest.mark.parametrize("column", ["id", "ID", "ids", "path"])
def test_a_folders_result_with_metadata_replays(folder, column):
    save_scenes(folder / "photos", [0, 1])
    (folder / "scores.csv").write_text(f"{column},score\nscene-01.png,5\nscene-00.png,1\n")
    keys = {"function": {"name": "modular", "column": "score"}, "metadata": "scores.csv"}
    columns = {} if column.lower() == "id" else {"id": column}
    result = smisum.select("photos", budget=1, columns=columns, **keys)
    assert smisum.select(spec=result.to_dict()).ids == result.ids == ["scene-01.png"]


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


@pytest.mark.slow
def test_visual_words_do_not_depend_on_the_features(random):
    keys = {"references": [[0, 1, 2], [3, 4, 5]], "selection": [0, 1, 5]}
    on_folder = smisum.evaluate(IMAGES, **keys)
    other = smisum.evaluate(ROOT / "sample_data/fashion.npz", images=IMAGES, **keys)
    assert 0.3 < on_folder.metrics.vrouge == other.metrics.vrouge < 1
    assert "patches" in on_folder.notes[0]
    assert smisum.evaluate(IMAGES, references=[[7, 9]], selection=[9, 7]).metrics.vrouge == 1


@pytest.mark.slow
@needs_models
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_a_pretrained_model_loads_from_the_hub_or_a_folder(folder, random):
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


@pytest.mark.slow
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


@pytest.mark.slow
@needs_models
@pytest.mark.filterwarnings("ignore")
def test_a_model_gets_all_the_inputs_that_it_needs_or_is_refused(folder):
    import torch
    import transformers

    save_scenes(folder / "photos", [0, 1])
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    sizes |= {"intermediate_size": 16}
    torch.manual_seed(0)
    config = transformers.Siglip2Config(text_config=sizes, vision_config=sizes)
    (model := transformers.Siglip2Model(config).eval()).save_pretrained("siglip2")
    (processor := transformers.Siglip2ImageProcessor()).save_pretrained("siglip2")
    inputs = processor(images=[scene(0), scene(1)], return_tensors="pt")
    expected = model.get_image_features(**inputs)
    expected = getattr(expected, "pooler_output", expected).detach().numpy()
    assert smisum.embed("photos", model="siglip2").features == pytest.approx(expected, abs=0.02)

    settings = tiny_model(folder / "misfit", "ViT") / "preprocessor_config.json"
    settings.write_text(settings.read_text().replace("32", "48"))
    with pytest.raises(smisum.InputError, match="cannot embed images"):
        smisum.embed("photos", model=settings.parent)


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("timm"), reason="needs the models extra")
@pytest.mark.filterwarnings("ignore")
def test_a_model_of_timm_loads_and_is_not_fetched_again(folder, random, monkeypatch):
    save_scenes(folder / "photos", range(5))
    another_shot(scene(3), random).save("like.jpg")
    model = "timm/resnet18.a1_in1k"
    assert smisum.embed("photos", model=model).features.shape == (5, 512)
    monkeypatch.setattr("huggingface_hub.snapshot_download", None)
    keys = {"budget": 1, "query": "like.jpg", "function": "query_facility_location"}
    assert smisum.select("photos", model=model, **keys).ids == ["scene-03.png"]
