"""Which pictures are blank, or are blurred shots of a scene."""

import numpy as np

from smisum.core.arrays import Array, Floats, Singles
from smisum.core.tiles import map_rows
from smisum.data.images.descriptor import LUMA, colour_histogram, pooled
from smisum.data.images.facts import shorter_sides
from smisum.data.medium import BLANK, FLAWED

# The sharper the other shot is, the less alike the two must look to count as one scene.
_RATIOS, _SAME_SCENE = (1.25, 2.0), (0.93, 0.72)
_SMALLEST_JUDGED = 64


def find_flaws(thumbnails: Array, facts: Array) -> Array:
    """For each picture: `BLANK`, `FLAWED` if a much sharper one shows its scene, or else 0."""
    flaws = np.where(facts["sharpness"] > 0, 0, BLANK).astype(np.int8)
    order = np.flatnonzero((flaws == 0) & (shorter_sides(facts) >= _SMALLEST_JUDGED))
    order = order[np.argsort(facts["sharpness"][order], kind="stable")]
    if len(order) < 2:
        return flaws
    scenes = map_rows(lambda span: scene_features(thumbnails[order[span]]), len(order), 4096)
    levels = np.log(facts["sharpness"][order])
    # Different things on a plain background look alike, and some have more texture than others.
    is_plain = facts["is_plain"][order]
    ratios = np.where(is_plain, _RATIOS[1], _RATIOS[0])
    least = levels + np.log(ratios)

    def has_sharper(span: slice) -> Array:
        start = levels.searchsorted(least[span].min())
        alike = scenes[span] @ scenes[start:].T
        rows, others = np.nonzero(alike >= _SAME_SCENE[1])
        needed = np.interp(
            levels[start + others] - levels[span][rows], np.log(_RATIOS), _SAME_SCENE
        )
        is_match = (alike[rows, others] >= needed) & (levels[start + others] >= least[span][rows])
        return np.bincount(rows[is_match], minlength=len(alike)) > 0

    flaws[order[map_rows(has_sharper, len(order), len(order) // 8)]] = FLAWED
    return flaws


def scene_features(thumbnails: Array) -> Singles:
    """Unit vectors of colours and their layout, which neither blur nor a slight move changes."""
    colours = pooled(thumbnails.astype(np.float32) / 255, 8)
    light = colours @ LUMA
    levelled = (colours * (0.45 / (light.mean(axis=(1, 2)) + 0.05))[:, None, None, None]).clip(0, 1)
    parts = [
        _unit(np.sqrt(colour_histogram(levelled))),
        _unit(pooled(light, 4)),
        _unit(light),
        _unit(pooled(colours - light[..., None], 4), faint=0.03),
    ]
    return _unit(np.hstack(parts), faint=0).astype(np.float32)


def _unit(parts: Array, faint: float = 0.005) -> Floats:
    rows = parts.reshape(len(parts), -1)
    rows = rows - rows.mean(axis=1, keepdims=True) * (faint > 0)
    return np.asarray(rows / np.hypot(np.linalg.norm(rows, axis=1, keepdims=True), faint + 1e-9))
