"""What is kept of a picture beside its features: its size, date, sharpness and finer detail."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import count
from math import gcd
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from smisum.core.arrays import Array, Indices

if TYPE_CHECKING:
    from PIL.Image import Image

THUMBNAIL_SIDE, DETAIL_SIDE = 32, 64
MEASURED_SIDE = 384
"""A picture is measured in grey, with at most this many pixels on its shorter side."""
FACTS = np.dtype(
    [
        ("taken", "datetime64[s]"),
        ("camera", "U48"),
        ("width", np.int32),
        ("height", np.int32),
        ("bytes", np.int64),
        ("quantization", np.float32),  # A JPEG's mean step, or one that other formats are like.
        ("sharpness", np.float32),  # Zero for a blank picture.
        ("is_plain", bool),  # Much of it is flat, as in a page, a screenshot or a product shot.
        ("detail", np.uint8, (DETAIL_SIDE, DETAIL_SIDE)),
    ]
)

_REACH, _STRIDE, _SAMPLE = 16, 5, 16_000
# Spreads and distances in levels of 255. A sensor's noise does not reach so many deviations.
_BLANK_SPREAD, _DARK_SPREAD, _DARK, _FAINTEST_SPOT, _DEVIATIONS = 1.2, 4.0, 20, 18, 7
_PLAIN_SHARE, _USUAL_QUANTIZATION = 0.15, 25


class Pictures(NamedTuple):
    """What is kept of some pictures, as arrays with a row each."""

    thumbnails: Array
    """Pictures × 32 × 32 × RGB bytes."""
    unmanaged: Array | None = None
    """The same without their colour profiles, if any has one."""
    facts: Array | None = None
    """Records of `FACTS`. A feature file may lack them."""

    @classmethod
    def joined(cls, parts: Sequence[Pictures]) -> Pictures:
        facts = [part.facts for part in parts if part.facts is not None]
        has_profiles = any(part.unmanaged is not None for part in parts)
        return cls(
            np.concatenate([part.thumbnails for part in parts]),
            np.concatenate([part.without_profiles for part in parts]) if has_profiles else None,
            np.concatenate(facts) if len(facts) == len(parts) else None,
        )

    @property
    def without_profiles(self) -> Array:
        return self.thumbnails if self.unmanaged is None else self.unmanaged

    def at(self, rows: Indices) -> Pictures:
        return Pictures(self.thumbnails[rows], *(x if x is None else x[rows] for x in self[1:]))


def thumbnail_of(image: Image) -> Array:
    return np.asarray(image.resize((THUMBNAIL_SIDE, THUMBNAIL_SIDE)))


def measured(grey: Image, thumbnail: Array, size: tuple[int, int]) -> Array:
    """The facts that the pixels give, of a picture whose full size is this."""
    facts, light = np.zeros((), FACTS), np.asarray(grey)
    facts["taken"], (facts["width"], facts["height"]) = np.datetime64("NaT", "s"), size
    facts["quantization"] = _USUAL_QUANTIZATION
    facts["sharpness"] = 0 if is_blank(light, thumbnail) else sharpness(light)
    facts["detail"] = detail = np.asarray(grey.resize((DETAIL_SIDE, DETAIL_SIDE)))
    cells = detail.astype(np.int16)
    bends = abs(cells[2:, 1:-1] - cells[:-2, 1:-1]) + abs(cells[1:-1, 2:] - cells[1:-1, :-2])
    facts["is_plain"] = (bends <= 1).mean() >= _PLAIN_SHARE
    return facts


def shorter_sides(facts: Array) -> Array:
    widths, heights = facts["width"], facts["height"]
    return np.asarray(np.minimum(widths, heights))


def areas(facts: Array) -> Array:
    widths, heights = facts["width"].astype(float), facts["height"]
    return np.asarray(widths * heights)


def fact_columns(facts: Array) -> dict[str, Array]:
    """The facts that are columns of metadata."""
    is_dated = ~np.isnat(facts["taken"])

    def dates(unit: str, otherwise: str) -> Array:
        return np.where(
            is_dated, facts["taken"].astype(f"datetime64[{unit}]").astype(str), otherwise
        )

    return {
        "taken": dates("s", ""),
        "day": dates("D", "undated"),
        "month": dates("M", "undated"),
        "camera": np.where(facts["camera"] == "", "unknown", facts["camera"]),
        "width": facts["width"],
        "height": facts["height"],
        "sharpness": facts["sharpness"].astype(float).round(2),
    }


def sharpness(light: Array) -> float:
    """How many of a grey picture's strongest edges would fit across it, where they are widest.

    An edge's width follows from its slope and its height, so contrast plays no part.
    """
    if (reach := min(_REACH, min(light.shape) // 4)) < 2:
        return 1.0
    cells = light.take(_places(*light.shape, reach)).astype(np.float32)
    steps = cells[1:] - cells[0]
    # The variance that noise gives a step, from the median of the mixed second differences.
    mixed = np.sort(abs(steps[2, ::4] - steps[0, ::4] - steps[1, ::4]))
    noise = 1.1 * float(mixed[len(mixed) // 2]) ** 2
    # The mean fourth power of the steps, less what noise adds to it.
    squares = np.square(steps, out=steps)
    whole = np.einsum("ij,ij->i", squares, squares) / squares.shape[1]
    energies = (
        np.maximum(whole - 6 * noise * squares.mean(axis=1) + 3 * noise**2, whole / 10) + 1e-3
    )
    widest = (energies[4:] / reach / energies[:4]).max() ** (1 / 3)
    # Nothing is sharper than the pixels.
    return float(min(light.shape) / np.hypot(widest, 1))


@lru_cache(maxsize=16)
def _places(height: int, width: int, reach: int) -> Array:
    """Some pixels; and those one step and `reach` steps from them, in each of four directions."""
    inner = np.arange(height * width).reshape(height, width)[:-reach, reach:-reach]
    # The sample meets every row and column, so that no grid can hide from it.
    stride = next(x for x in count(inner.size // _SAMPLE + 1) if gcd(x, 2 * inner.shape[1]) == 1)
    directions = np.array([1, width, width + 1, width - 1])
    return np.add.outer([0, *directions, *reach * directions], inner.ravel()[::stride])


def is_blank(light: Array, thumbnail: Array) -> bool:
    """Whether a picture has only one colour and noise. A star or a word is not noise."""
    spread = thumbnail.reshape(-1, 3).std(axis=0).max()
    if spread > (_DARK_SPREAD if thumbnail.mean() < _DARK else _BLANK_SPREAD):
        return False
    usual = np.median(some := light[::_STRIDE, ::_STRIDE])
    farthest = max(light.max() - usual, usual - light.min())
    return bool(farthest <= max(_FAINTEST_SPOT, _DEVIATIONS * 1.25 * abs(some - usual).mean()))
