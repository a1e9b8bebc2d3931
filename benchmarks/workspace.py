"""The benchmarks' inputs and the peers' environment, made once and kept in `.work/`."""

import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np

from sample_data.fashion_mnist import principal_components, training_set

HERE = Path(__file__).parent
WORK = HERE / ".work"


@cache
def peer_python() -> Path:
    """The peers get an environment of their own, so that their pins never touch smisum's."""
    folder = WORK / "peers"
    requirements = HERE / "peers/requirements.txt"
    python, installed = folder / "bin/python", folder / "installed.txt"
    if not installed.exists() or installed.read_text() != requirements.read_text():
        print("Installing the peers.", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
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


def feature_file(kind: str, size: int) -> Path:
    if not (path := WORK / f"{kind}-{size}.npy").exists():
        random, components = np.random.default_rng(0), fashion("components")
        match kind:
            case "noise":
                rows = random.standard_normal((size, 128), np.float32)
            case "duplicates":
                rows = components[random.integers(0, size // 10, size)]
            case "resampled":
                rows = components[random.integers(0, len(components), size)]
                rows += np.float32(0.15) * random.standard_normal(rows.shape, np.float32)
            case _:
                rows = fashion(kind)[:size]
        np.save(path, rows)
    return path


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
