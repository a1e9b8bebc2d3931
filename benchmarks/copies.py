"""Copies of pictures, against imagededup's hash: `python -m benchmarks.copies PHOTO_FOLDER`."""

import json
import os
import sys
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from benchmarks import workspace
from benchmarks.timing import SMISUM, time_process
from sample_data.fashion_mnist import training_set


def _cropped(image, share):
    left, top = (round(share * side) for side in image.size)
    return image.crop((left, top, image.width - left, image.height - top))


def _captioned(image):
    ImageDraw.Draw(image := image.copy()).text(
        (10, 10), "© 2024 studio", font_size=image.width // 16
    )
    return image


STORED = {
    "half": lambda x: x.resize((x.width // 2, x.height // 2), Image.Resampling.LANCZOS),
    "tiny": lambda x: ImageOps.contain(x, (96, 96)),
    "coarse": lambda x: x.resize((3 * x.width // 5, 3 * x.height // 5), Image.Resampling.NEAREST),
    "q25": lambda x: x,
    "turned": lambda x: x.rotate(90, expand=True),
    "mirrored": ImageOps.mirror,
    "grey": lambda x: x.convert("L"),
}
EDITED = {
    "bright": lambda x: ImageEnhance.Brightness(x).enhance(1.3),
    "flat": lambda x: ImageEnhance.Contrast(x).enhance(0.6),
    "vivid": lambda x: ImageEnhance.Color(x).enhance(1.8),
    "blurred": lambda x: x.filter(ImageFilter.GaussianBlur(2)),
    "crop2": lambda x: _cropped(x, 0.02),
    "crop4": lambda x: _cropped(x, 0.04),
    "tilted": lambda x: x.rotate(2, Image.Resampling.BICUBIC),
    "captioned": _captioned,
}


def _words(random, count):
    letters = [*"abcdefghilmnoprstu"]
    return " ".join("".join(random.choice(letters, random.integers(2, 9))) for _ in range(count))


def pages(random):
    for _ in range(40):
        draw = ImageDraw.Draw(page := Image.new("RGB", (850, 1100), "white"))
        for line in range(45):
            draw.text((80, 80 + 21 * line), _words(random, 30)[:95], "black", font_size=15)
        yield page


def screenshots(random):
    for _ in range(40):
        draw = ImageDraw.Draw(screen := Image.new("RGB", (1440, 900), "#fafafa"))
        draw.rectangle((0, 0, 1440, 60), "#24292f"), draw.rectangle((0, 60, 260, 900), "#dde3ea")
        for line in range(12):
            draw.text((20, 90 + 40 * line), f"Menu item {line}", "black", font_size=18)
        for line in range(4):
            draw.text((320, 120 + 24 * line), _words(random, 9), "#333", font_size=16)
        yield screen


def products(random):
    images, labels = training_set()
    for pixels in images[labels == 1][:100]:  # Trousers, which are the most alike.
        yield Image.fromarray(255 - pixels.reshape(28, 28)).resize((336, 336)).convert("RGB")


def collection(name, originals, edits):
    if not (folder := workspace.WORK / f"copies-{name}").exists():
        folder.mkdir(parents=True)
        for number, image in enumerate(originals):
            image.save(folder / f"{number}-original.jpg", quality=92)
            for edit, change in edits.items():
                change(image).save(
                    folder / f"{number}-{edit}.jpg", quality=25 if edit == "q25" else 85
                )
    return folder


def scores(groups, folder):
    """Precision over all pairs in a group, and recall over each original's pairs."""
    pairs = {tuple(sorted(pair)) for group in groups for pair in combinations(group, 2)}
    right = [pair for pair in pairs if len({name.split("-")[0] for name in pair}) == 1]
    found = Counter(x.split("-")[1] for pair in right if "original" in "".join(pair) for x in pair)
    wanted = Counter(path.name.split("-")[1] for path in folder.iterdir())
    del found["original.jpg"], wanted["original.jpg"]
    return f"{len(right) / len(pairs):.1%} | {found.total() / wanted.total():.1%}"


def main() -> None:
    random, cache = np.random.default_rng(0), workspace.WORK / "cache"
    os.environ["SMISUM_CACHE"] = str(cache)
    photos = (Image.open(path).convert("RGB") for path in sorted(Path(sys.argv[1]).glob("*.jpg")))
    sets = {"photos": collection("photos", photos, STORED | EDITED)}
    large = (
        Image.open(x).convert("RGB").resize((4000, 3000))
        for x in sorted(workspace.PHOTOGRAPHS.glob("*.jpg"))
    )
    sets["12-megapixel photos"] = collection("large", large, STORED | EDITED)
    sets |= {
        x.__name__: collection(x.__name__, x(random), STORED)
        for x in (pages, screenshots, products)
    }
    print("| Pictures | Tool | Precision | Recall | Time |\n|---|---|---|---|---|")
    for name, folder in sets.items():
        ours = time_process([SMISUM, "duplicates", folder, "--format=json"], emptied=cache)
        ids = sorted(path.name for path in folder.iterdir())
        groups = [[ids[row] for row in group] for group in json.loads(ours.output)["groups"]]
        print(f"| {name} | smisum | {scores(groups, folder)} | {ours.seconds:.1f} s |")
        script = workspace.HERE / "peers/duplicates.py"
        theirs = time_process([workspace.peer_python("media"), script, "imagededup", folder])
        found = scores(json.loads(theirs.output), folder)
        print(f"| | imagededup | {found} | {theirs.seconds:.1f} s |")


if __name__ == "__main__":
    main()
