"""Reading Fashion-MNIST, for the sample data and the benchmarks."""

import gzip
import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

CLASSES = (
    *("t-shirt", "trouser", "pullover", "dress", "coat"),
    *("sandal", "shirt", "sneaker", "bag", "ankle-boot"),
)
# Where Debian's dataset-fashion-mnist package puts the files.
FOLDER = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))


def training_set() -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """60,000 rows of 784 pixels, and their class numbers."""
    images = _read_idx("train-images-idx3-ubyte.gz", header_bytes=16).reshape(-1, 28 * 28)
    return images, _read_idx("train-labels-idx1-ubyte.gz", header_bytes=8)


def principal_components(images: NDArray[np.uint8], count: int) -> NDArray[np.float32]:
    centred = images / 255
    centred -= centred.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1][:, :count]
    # An eigenvector's sign is arbitrary, and differs between LAPACK builds.
    axes = axes * np.sign(axes[abs(axes).argmax(axis=0), np.arange(count)])
    return (centred @ axes).astype(np.float32)


def _read_idx(name: str, header_bytes: int) -> NDArray[np.uint8]:
    if not (path := FOLDER / name).exists():
        raise SystemExit(
            f"{path} is missing. Run `apt-get install dataset-fashion-mnist`, or set FASHION_MNIST "
            "to a folder with the files from github.com/zalandoresearch/fashion-mnist."
        )
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header_bytes)
