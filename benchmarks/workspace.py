"""The benchmarks' inputs and the peers' environment, made once and kept in `.work/`."""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
from PIL import Image
from pyarrow import parquet
from scipy import sparse

import smisum
from sample_data.fashion_mnist import principal_components, training_set

HERE = Path(__file__).parent
WORK = HERE / ".work"
PHOTOGRAPHS = Path(os.environ.get("PHOTOGRAPHS", "/usr/share/backgrounds/mate/nature"))
PEER_PYTHON = os.environ.get("PEER_PYTHON", sys.executable)
"""submodlib has no build for the Python that smisum needs."""
TEXTS = Path(os.environ.get("TEXTS", "."))
"""The folder with Banking77, Opinosis and OpoSum."""
MINI_LM = "sentence-transformers/all-MiniLM-L6-v2"


@cache
def peer_python(group: str = "requirements") -> Path:
    """The peers get environments of their own, so that their pins never touch smisum's."""
    folder, requirements = WORK / f"peers-{group}", HERE / f"peers/{group}.txt"
    python, installed = folder / "bin/python", folder / "installed.txt"
    if not installed.exists() or installed.read_text() != requirements.read_text():
        print("Installing the peers.", file=sys.stderr)
        subprocess.run([PEER_PYTHON, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "-r", requirements], check=True)
        installed.write_text(requirements.read_text())
    return python


@cache
def fashion(kind: str) -> np.ndarray:
    """All 60,000 items: their top 128 principal `components`, their `pixels` or their `labels`."""
    if not (path := WORK / f"all-{kind}.npy").exists():
        images, labels = training_set()
        makers = {
            "components": lambda: principal_components(images, 128),
            "pixels": lambda: images / np.float32(255),
            "labels": lambda: labels,
        }
        WORK.mkdir(exist_ok=True)
        np.save(path, makers[kind]())
    return np.load(path, mmap_mode="r")


@cache
def banking():
    """Banking77's questions, the training ones first; and their all-MiniLM-L6-v2 embeddings."""
    import pandas as pd

    parts = {x: pd.read_csv(next(TEXTS.glob(f"*{x}.csv"))) for x in ("train", "test")}
    table = pd.concat(parts).reset_index(level=0, names="part").reset_index(drop=True)
    if not (path := WORK / "banking.npy").exists():
        np.save(path, smisum.embed(table["text"].tolist(), model=MINI_LM).features)
    return table, np.load(path)


def feature_file(kind: str, size: int) -> Path:
    if not (path := WORK / f"{kind}-{size}.{'npz' if kind == 'words' else 'npy'}").exists():
        random, components = np.random.default_rng(0), fashion("components")
        match kind:
            case "noise":
                rows = random.standard_normal((size, 128), np.float32)
            case "duplicates":
                rows = components[random.integers(0, size // 10, size)]
            case "resampled":
                rows = _resampled(random, size)
            case "sentences":
                rows = banking()[1][:size]
            case "far":
                rows = components[:size] + np.float32(1000)
            case "wide":
                rows = (fashion("pixels")[:size] @ random.standard_normal((784, 4096), "f4")).clip(
                    0
                )
            case "words":
                counts = (20_000 ** random.random((size, 12))).astype(int) - 1  # Zipf's law.
                cells = np.repeat(np.arange(size), 12), counts.ravel()
                rows = sparse.csr_array((np.log(cells[1] + 2.0), cells))
            case _:
                rows = fashion(kind)[:size]
        (sparse.save_npz if kind == "words" else np.save)(path, rows)
    return path


def _resampled(random: np.random.Generator, size: int) -> np.ndarray:
    rows = fashion("components")[random.integers(0, 60_000, size)]
    rows += np.float32(0.15) * random.standard_normal(rows.shape, np.float32)
    return rows


def resampled_shards(count: int = 40, size: int = 250_000) -> tuple[Path, Callable]:
    """A folder of Parquet files, and a function that gives some of their rows."""

    def shard(number: int) -> np.ndarray:
        return _resampled(np.random.default_rng(number), size)

    def read(rows: np.ndarray) -> np.ndarray:
        return np.concatenate([shard(x)[rows[rows // size == x] % size] for x in range(count)])

    (folder := WORK / "resampled").mkdir(exist_ok=True)
    for number in range(count):
        if not (path := folder / f"part-{number}.parquet").exists():
            vectors = pa.FixedSizeListArray.from_arrays(shard(number).ravel(), 128)
            parquet.write_table(pa.table({"vector": vectors}), path, use_dictionary=False)
    return folder, read


def metadata_file(size: int) -> Path:
    """The labels, and generated prices from 0.5 to 1.5."""
    if not (path := WORK / f"metadata-{size}.npz").exists():
        prices = np.random.default_rng(0).uniform(0.5, 1.5, size)
        np.savez(path, features=np.zeros((size, 1)), label=fashion("labels")[:size], price=prices)
    return path


def outside_file(kind: str, name: str) -> Path:
    """Ten items from the end of the data, as the `query` or the `private` set."""
    if not (path := WORK / f"{kind}-{name}.npy").exists():
        np.save(path, fashion(kind)[-10:] if name == "query" else fashion(kind)[-20:-10])
    return path


def photo_folder(count: int = 480) -> Path:
    """Bursts of 12-megapixel JPEGs: shifted crops of twelve photographs, with a sensor's grain."""
    if not (folder := WORK / f"photos-{count}").exists():
        draft, random = WORK / "photos-draft", np.random.default_rng(0)
        draft.mkdir(parents=True, exist_ok=True)
        grain = random.normal(0, 3, (3300, 4400, 1)).astype(np.float32)
        scenes = sorted(PHOTOGRAPHS.glob("*.jpg"))
        for scene in scenes:
            large = np.asarray(Image.open(scene).convert("RGB").resize((4400, 3300)))
            image = Image.fromarray((large + grain).clip(0, 255).astype(np.uint8))
            for number in range(count // len(scenes)):
                x, y = random.integers([400, 300]).tolist()
                path = draft / f"{scene.stem}-{number:02}.jpg"
                image.crop((x, y, x + 4000, y + 3000)).save(path, quality=90)
        draft.rename(folder)
    return folder


def small_files(count: int = 1000) -> list[Path]:
    """Feature files of 100 items each."""
    paths = [WORK / f"small/{number:04}.npy" for number in range(count)]
    if not paths[-1].exists():
        paths[-1].parent.mkdir(parents=True, exist_ok=True)
        random = np.random.default_rng(0)
        for path in paths:
            np.save(path, fashion("components")[random.choice(60_000, 100, replace=False)])
    return paths
