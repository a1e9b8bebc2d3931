"""Generated pictures: smooth coloured scenes with stripes, and near-copies of them."""

import numpy as np
from PIL import Image, ImageEnhance


def scene(seed, size=(320, 240)):
    random = np.random.default_rng(seed)
    colours = random.integers(30, 226, 3) + random.integers(-70, 70, (4, 5, 3))
    smooth = Image.fromarray(colours.clip(0, 255).astype(np.uint8)).resize(size)
    y, x = np.indices(size[::-1]) / size[0]
    stripes = 25 * np.sin(random.normal(0, 30) * x + random.normal(0, 30) * y)
    return Image.fromarray((np.asarray(smooth) + stripes[..., None]).clip(0, 255).astype(np.uint8))


def another_shot(image, random):
    (left, top), (width, height) = random.integers(0, 20, 2).tolist(), image.size
    cropped = image.crop((left, top, left + width - 20, top + height - 20))
    return ImageEnhance.Brightness(cropped).enhance(random.uniform(0.9, 1.1))


def save_scenes(folder, seeds):
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        scene(seed).save(folder / f"scene-{seed:02}.png")
    return folder
