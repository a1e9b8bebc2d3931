"""The built-in descriptor against a pretrained network: `python -m benchmarks.embedders`."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance

import smisum
from benchmarks.workspace import PHOTOGRAPHS
from sample_data.fashion_mnist import training_set

IMAGES, TRIALS = 1500, 100


def save_fashion(folder: Path) -> np.ndarray:
    pixels, labels = (part[-IMAGES:] for part in training_set())
    for number, image in enumerate(pixels):
        Image.fromarray(image.reshape(28, 28)).save(folder / f"{number:04}.png")
    return labels


def save_bursts(folder: Path, random: np.random.Generator) -> np.ndarray:
    """Twenty shots of each photograph: turned up to 3°, cropped by 15% and lit ±15%."""
    scenes = sorted(PHOTOGRAPHS.glob("*.jpg"))
    for number, path in enumerate(scenes):
        scene = Image.open(path).convert("RGB").resize((600, 400))
        for shot in range(20):
            x, y = random.integers([90, 60]).tolist()
            image = scene.rotate(random.uniform(-3, 3)).crop((x, y, x + 510, y + 340))
            image = ImageEnhance.Brightness(image).enhance(random.uniform(0.85, 1.15))
            image.save(folder / f"{number:02}-{shot:02}.jpg")
    return np.repeat(np.arange(len(scenes)), 20)


def line(
    model: str | None, fashion: Path, labels: np.ndarray, bursts: Path, scenes: np.ndarray
) -> str:
    random, start = np.random.default_rng(0), time.perf_counter()
    features = smisum.embed(fashion, model=model).features
    rate = IMAGES / (time.perf_counter() - start)
    shots, covered, on_target, scenes_met = smisum.embed(bursts, model=model).features, [], [], []
    for trial in range(TRIALS):
        rows, others = np.split(random.permutation(IMAGES), [200])
        keys = {"budget": 20, "scale": "none"}
        covered.append(len({*labels[rows[smisum.select(features[rows], **keys).indices]]}))
        query = features[others[labels[others] == trial % 10][:5]]
        keys |= {"budget": 10, "query": query, "function": "query_facility_location"}
        on_target.append(
            np.mean(labels[rows[smisum.select(features[rows], **keys).indices]] == trial % 10)
        )
        kept = np.flatnonzero(np.arange(len(scenes)) % 20 < random.integers(2, 21, 12)[scenes])
        picks = smisum.select(shots[kept], budget=12, scale="none").indices
        scenes_met.append(len({*scenes[kept[picks]]}))
    return (
        f"| {model or 'Built-in'} | {np.mean(covered):.1f}, at least {min(covered)} | "
        f"{np.mean(on_target):.0%} | {np.mean(scenes_met):.1f} | {rate:,.0f} |"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place:
        os.environ["SMISUM_CACHE"] = place
        fashion, bursts = (Path(tempfile.mkdtemp(dir=place)) for _ in range(2))
        data = fashion, save_fashion(fashion), bursts, save_bursts(bursts, np.random.default_rng(0))
        print("| Embedder | Classes of 10 | On target | Scenes of 12 | Images a second |")
        print("|---|---|---|---|---|")
        for name in None, "facebook/dinov2-small":
            print(line(name, *data), flush=True)
