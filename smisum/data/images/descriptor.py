"""The built-in descriptor: an image's colours, textures and layout, with no trained model."""

import numpy as np

from smisum.core.arrays import Array, Singles

SIDE = 64
_ORIENTATIONS = 8
_LEVELS = 4
_OPPONENTS = np.array([[0.299, 0.5, 0.25], [0.587, -0.5, 0.25], [0.114, 0, -0.5]], np.float32)
LUMA = _OPPONENTS[:, 0]


def describe(pixels: Array) -> Singles:
    """The built-in features of images × 64 × 64 × RGB bytes.

    Each part has a mean near 0 and a length of at most 1.
    """
    colours = pixels.astype(np.float32) / 255
    light = colours @ LUMA
    coarse = pooled(colours, 16)
    opponents = coarse @ _OPPONENTS
    fine_edges, coarse_edges = _edges(light), _edges(pooled(light, 32))
    # The weight of each part, and the length below which it is too faint to stand for much.
    parts = [
        (_centred(np.sqrt(colour_histogram(coarse))), 1.0, 0.1),
        (pooled(opponents[..., 1:], 4), 0.6, 0.2),
        (_centred(pooled(opponents[..., 0], 8)), 0.8, 0.3),
        (_centred(np.sqrt(coarse_edges)), 1.0, 0.1),
        (_centred(np.sqrt(pooled(fine_edges, 2))), 0.5, 0.05),
    ]
    rows = [(part.reshape(len(pixels), -1), weight, faint) for part, weight, faint in parts]
    scaled = [
        part * weight / np.hypot(np.linalg.norm(part, axis=1, keepdims=True), faint)
        for part, weight, faint in rows
    ]
    return np.hstack(scaled).astype(np.float32)


def pooled(images: Array, side: int) -> Array:
    """Means over squares, down to `side` × `side`. Sums of strided views are the fast way."""
    while images.shape[1] > side:
        rows = images[:, ::2] + images[:, 1::2]
        images = (rows[:, :, ::2] + rows[:, :, 1::2]) / 4
    return images


def _centred(part: Array) -> Array:
    return np.asarray(part - part.mean(axis=tuple(range(1, part.ndim)), keepdims=True))


def colour_histogram(colours: Array) -> Array:
    """A colour histogram. A pixel is shared between bins, so a slight change stays slight."""
    levels = colours.reshape(len(colours), -1, 3, 1) * (_LEVELS - 1)
    shares = (1 - abs(levels - np.arange(_LEVELS, dtype=np.float32))).clip(0)
    pairs = (shares[:, :, 0, :, None] * shares[:, :, 1, None, :]).reshape(*shares.shape[:2], -1)
    return np.asarray(pairs.mT @ shares[:, :, 2] / shares.shape[1])


def _edges(light: Array) -> Array:
    """Images × 4 × 4 × orientations: the mean strength of the edges, shared likewise."""
    count, side = light.shape[:2]
    down, across = np.gradient(light, axis=(1, 2))
    strengths = np.sqrt(down**2 + across**2)
    turns = np.arctan2(down, across) * np.float32(_ORIENTATIONS / np.pi) + _ORIENTATIONS
    lower, bands = turns.astype(np.intp), np.arange(side) * 4 // side
    cells = (16 * np.arange(count)[:, None, None] + 4 * bands[:, None] + bands) * _ORIENTATIONS
    upper_part = strengths * (turns - np.floor(turns))
    totals = sum(
        np.bincount((cells + (bins & (_ORIENTATIONS - 1))).ravel(), part.ravel(), 128 * count)
        for bins, part in ((lower, strengths - upper_part), (lower + 1, upper_part))
    )
    return np.reshape(totals / (side // 4) ** 2, (count, 4, 4, _ORIENTATIONS))
