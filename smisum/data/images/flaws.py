"""Which pictures are blank, or are blurred or shrunk shots of a scene."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from smisum.core.arrays import Array, Floats, Indices, Mask, Singles, ranks_within
from smisum.core.tiles import map_rows
from smisum.data.images.descriptor import LUMA, colour_histogram, pooled
from smisum.data.images.facts import THUMBNAIL_SIDE, areas, shorter_sides
from smisum.data.medium import BLANK, FLAWED

# The sharper the other shot is, the less alike the two must look to count as one scene.
_RATIOS, _SAME_SCENE = (1.25, 2.0), (0.93, 0.72)
# Shrinking a picture or writing on it can make it seem this many times as sharp.
_EDITED_RATIO, _SAME_SHOT = 2.5, 0.97
# Where colours leave a doubt, the likeliest few are moved by up to some cells and correlated.
_LIKELIEST, _MOVE, _CORRELATION = 3, 4, 0.62
_SMALLEST_JUDGED = 64


def find_flaws(thumbnails: Array, facts: Array) -> Array:
    """For each picture: `BLANK`, `FLAWED` if a much sharper or larger one shows its scene, or 0."""
    flaws = np.where(facts["sharpness"] > 0, 0, BLANK).astype(np.int8)
    order = np.flatnonzero((flaws == 0) & (shorter_sides(facts) >= _SMALLEST_JUDGED))
    order = order[np.argsort(facts["sharpness"][order], kind="stable")]
    if len(order) < 2:
        return flaws
    scenes = map_rows(lambda span: scene_features(thumbnails[order[span]]), len(order), 4096)
    sharpness, sizes = facts["sharpness"][order], areas(facts)[order]
    is_plain, is_undated = facts["is_plain"][order], np.isnat(facts["taken"])[order]
    # Different things on a plain background look alike, and some have more texture than others.
    least_ratios = np.where(is_plain, _RATIOS[1], _RATIOS[0])
    may_be_shrunk = ~is_plain & (2 * sizes <= sizes.max())
    starts = sharpness.searchsorted(sharpness * np.where(may_be_shrunk, 0, least_ratios))

    def has_better(span: slice) -> Mask:
        tile = scenes[span] @ scenes[(start := starts[span].min()) :].T
        at, others = np.nonzero(tile >= _SAME_SCENE[1])
        alike, rows, others = tile[at, others], at + span.start, others + start
        ratios, growth = sharpness[others] / sharpness[rows], sizes[others] / sizes[rows]
        may_be_edit = (growth <= 0.5) | (is_undated[others] > is_undated[rows])
        is_sharper = ratios >= np.where(may_be_edit, _EDITED_RATIO, least_ratios[rows])
        is_sharper &= alike >= np.interp(np.log(ratios), np.log(_RATIOS), _SAME_SCENE)
        is_larger = may_be_shrunk[rows] & (growth >= 2) & (ratios * _EDITED_RATIO > 1)
        is_sure = (is_sharper & (alike >= _SAME_SCENE[0])) | (is_larger & (alike >= _SAME_SHOT))
        found = np.bincount(at[is_sure], minlength=len(tile)) > 0
        doubts = np.flatnonzero(is_sharper & ~found[at])
        doubts = doubts[np.lexsort((-alike[doubts], at[doubts]))]
        doubts = doubts[ranks_within(at[doubts]) < _LIKELIEST]
        pairs = order[rows[doubts]], order[others[doubts]]
        found[at[doubts][_line_up(thumbnails, *pairs)]] = True
        return found

    flaws[order[map_rows(has_better, len(order), len(order) // 8)]] = FLAWED
    return flaws


def _line_up(thumbnails: Array, rows: Indices, others: Indices) -> Mask:
    """For these pairs, whether the middle of the first is somewhere in the second."""
    side = THUMBNAIL_SIDE - 2 * _MOVE

    def best_correlation(row: int, other: int) -> float:
        middle = _unit(thumbnails[None, row, _MOVE:-_MOVE, _MOVE:-_MOVE] @ LUMA)
        windows = sliding_window_view(thumbnails[other] @ LUMA, (side, side))
        return float((_unit(windows.reshape(-1, side**2)) @ middle.T).max())

    return np.fromiter(map(best_correlation, rows, others, strict=True), float) >= _CORRELATION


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
