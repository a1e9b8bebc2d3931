"""How often the sharp shot of a burst is picked: `python -m benchmarks.bursts PHOTO_FOLDER`."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter

import smisum

SCENES, TRIALS = 20, 8


def shot(image, random):
    """Another shot by hand: moved by up to a twelfth, turned a little and lit differently."""
    left, top = random.uniform(0, 0.08, 2) * image.size
    box = left, top, left + 0.92 * image.width, top + 0.92 * image.height
    moved = image.rotate(random.uniform(-1.5, 1.5), Image.Resampling.BICUBIC).crop(box)
    return ImageEnhance.Brightness(moved).enhance(random.uniform(0.92, 1.08))


def blurred(image, random):
    if random.random() < 0.5:
        return image.filter(ImageFilter.GaussianBlur(random.uniform(1, 5)))
    pixels, axis = np.asarray(image, float), random.integers(2)
    places = np.arange(pixels.shape[axis]) + np.arange(random.integers(5, 16))[:, None]
    return Image.fromarray(
        np.mean([pixels.take(x, axis, mode="clip") for x in places], 0).astype("u1")
    )


def trial(photos, seed):
    random = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as folder:
        for scene, path in enumerate(random.choice(photos, SCENES, replace=False)):
            image, sharp = Image.open(path).convert("RGB"), random.integers(5)
            for number in range(5):
                taken = shot(image, random)
                taken = taken if number == sharp else blurred(taken, random)
                taken.save(f"{folder}/{scene}-{number}{'-sharp' * int(number == sharp)}.jpg")
        for number in range(6):
            Image.fromarray(random.integers(0, 8, (348, 348), "u1")).save(f"{folder}/x{number}.jpg")
        results = (smisum.select(folder, k=SCENES, quality=x) for x in (None, "none"))
        return [sum("sharp" in name for name in result.ids) for result in results]


if __name__ == "__main__":
    photos = sorted(Path(sys.argv[1]).glob("*.jpg"))
    counts = np.array([trial(photos, seed) for seed in range(TRIALS)])
    for name, column in zip(("By default", "quality: none"), counts.T, strict=True):
        print(f"{name}: {column.mean():.1f} sharp shots of {SCENES}, at least {column.min()}")
