"""Remakes the generated files in this folder: `python -m sample_data.make`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from sample_data.fashion_mnist import CLASSES, principal_components, training_set

HERE = Path(__file__).parent
PER_CLASS = 30
KINDS = {"trouser": "bottom", "dress": "full-length", "bag": "accessory"} | dict.fromkeys(
    ("sandal", "sneaker", "ankle-boot"), "footwear"
)


def make_fashion(random: np.random.Generator) -> None:
    images, classes = training_set()
    features = principal_components(images, 64)
    by_class = [np.flatnonzero(classes == number) for number in range(len(CLASSES))]
    rows = np.sort(np.concatenate([members[:PER_CLASS] for members in by_class]))
    ids = np.array([f"{position:03}.png" for position in range(len(rows))])
    labels = np.array(CLASSES)[classes[rows]]

    np.savez_compressed(HERE / "fashion.npz", features=features[rows], ids=ids, label=labels)
    (HERE / "images").mkdir(exist_ok=True)
    for name, pixels in zip(ids, images[rows], strict=True):
        Image.fromarray(pixels.reshape(28, 28)).save(HERE / "images" / name, optimize=True)
    for name in "sneaker", "bag":
        outside = by_class[CLASSES.index(name)][PER_CLASS : PER_CLASS + 5]
        np.save(HERE / f"{name}s.npy", features[outside])

    tags = [describe(*item) for item in zip(labels, images[rows], strict=True)]
    pd.DataFrame({"id": ids, "tags": tags}).to_csv(HERE / "fashion_tags.csv", index=False)
    summaries = [[random.choice(ids[labels == name]) for name in CLASSES] for _ in range(3)]
    (HERE / "generated_summaries.json").write_text(json.dumps(summaries) + "\n")
    make_noisy(features[rows], ids, labels, tags, random)


def make_noisy(
    features: np.ndarray,
    ids: np.ndarray,
    labels: np.ndarray,
    tags: list[str],
    random: np.random.Generator,
) -> None:
    """Appendix D.2: ten images of each class, and ten items of noise."""
    by_class = [np.flatnonzero(labels == name)[:10] for name in CLASSES]
    rows = np.sort(np.concatenate(by_class))
    noise = random.normal(size=(10, features.shape[1])).astype(np.float32)
    names = [*ids[rows], *(f"noise-{number}" for number in range(10))]
    np.savez_compressed(HERE / "noisy.npz", features=np.vstack([features[rows], noise]), ids=names)
    words = [*(tags[row] for row in rows), *["noise"] * 10]
    pd.DataFrame({"id": names, "tags": words}).to_csv(HERE / "noisy_tags.csv", index=False)
    summaries = [
        [ids[row] for at in by_class for row in random.choice(at, 3, replace=False)]
        for _ in range(3)
    ]
    (HERE / "noisy_summaries.json").write_text(json.dumps(summaries) + "\n")


def describe(label: str, pixels: np.ndarray) -> str:
    brightness = pixels[pixels > 0].mean()
    shade = "dark" if brightness < 110 else "light" if brightness > 170 else "grey"
    return f"{label};{KINDS.get(label, 'top')};{shade}"


def make_clusters(random: np.random.Generator) -> None:
    """Appendix D.1: 2,000 points in eight Gaussian clusters, and 50 outliers."""
    angles = np.arange(8) * np.pi / 4
    centres = 10 * np.column_stack([np.cos(angles), np.sin(angles)])
    inliers = np.repeat(centres, 250, axis=0) + random.normal(size=(2000, 2))
    directions = random.uniform(0, 2 * np.pi, 50)
    outliers = random.uniform(18, 45, (50, 1)) * np.column_stack(
        [np.cos(directions), np.sin(directions)]
    )
    table = pd.DataFrame(np.vstack([inliers, outliers]), columns=["x", "y"]).round(3)
    table["label"] = [*np.repeat(list("abcdefgh"), 250), *["outlier"] * 50]
    table.iloc[random.permutation(len(table))].to_csv(HERE / "clusters.csv", index=False)


def make_orders(random: np.random.Generator, size: int = 1000) -> None:
    """Records of every type, with gaps, in which the product sets the price and the weight."""
    products = {"book": 15, "game": 45, "lamp": 70, "chair": 160, "piano": 3000}
    product = random.choice([*products], size, p=[0.45, 0.25, 0.18, 0.11, 0.01])
    price = np.array([*map(products.get, product)]) * random.lognormal(0, 0.3, size)
    weight = price**1.2 / 60 * random.lognormal(0, 0.2, size)
    table = {
        "id": [f"order-{row}" for row in range(size)],
        "placed": np.datetime64("2025-01-01") + np.sort(random.integers(0, 365, size)),
        "product": product,
        "price": price.round(2),
        "kg": np.where(random.random(size) < 0.08, np.nan, weight.round(2)),
        "region": random.choice(["north", "south", "east", "west"], size, p=[0.4, 0.3, 0.2, 0.1]),
        "gift": random.random(size) < 0.15,
    }
    pd.DataFrame(table).to_csv(HERE / "orders.csv", index=False)


def make_clip() -> None:
    """Four shots of different lengths, in each of which one product drifts across a colour."""
    import av

    shots = {"145": ("teal", 2), "053": ("maroon", 6), "089": ("navy", 2), "195": ("olive", 4)}
    with av.open(HERE / "clip.mp4", "w") as container:
        stream = container.add_stream("libx264", 10, options={"crf": "30"})
        stream.codec_context.width, stream.codec_context.height = 192, 128
        for name, (colour, seconds) in shots.items():
            product = Image.open(HERE / f"images/{name}.png").resize((112, 112))
            for left in np.linspace(30, 50, 10 * seconds).astype(int).tolist():
                (frame := Image.new("RGB", (192, 128), colour)).paste("white", (left, 8), product)
                container.mux(stream.encode(av.VideoFrame.from_image(frame)))
        container.mux(stream.encode())


if __name__ == "__main__":
    make_fashion(np.random.default_rng(0))
    make_clusters(np.random.default_rng(0))
    make_orders(np.random.default_rng(0))
    make_clip()
