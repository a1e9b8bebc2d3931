"""The shots of a video, and the fades between them."""

from math import prod

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from smisum.core.arrays import Array, Floats, Indices, Mask, as_indices, squared_norms
from smisum.core.tiles import map_rows
from smisum.data.images.descriptor import pooled
from smisum.data.images.flaws import scene_features

# A cut is a change of at least the first, background and all; or of the second, and so many times
# the usual one there.
_PLAIN_CUT, _LEAST_CUT, _SUDDEN, _SURROUNDINGS = 0.5, 0.08, 4, 3
_LONGEST_FADE, _OFFSETS = 3.0, (1, 2, 3, 5, 8, 13, 21)
# A fade has the pattern of a frame nearby, with under that share of its contrast, and has gone
# about as far towards black or white.
_SAME_PATTERN, _FADED, _OFF_COURSE = 0.85, 0.88, 0.35
# A dissolve lies between two unlike frames, by these shares, and leaves little else to explain.
_UNLIKE, _BLENDS, _UNEXPLAINED = 0.6, (0.12, 0.88), 0.03
_FEWEST_FRAMES, _LEAST_MOTION, _STILL = 3, 0.02, 0.05


def find_shots(thumbnails: Array, is_usable: Mask) -> tuple[Indices, Floats]:
    """Each frame's shot, from 1, and its weight. A fade belongs to the shot before it."""
    rows, is_first = np.flatnonzero(is_usable), np.zeros(len(thumbnails), int)
    motions = np.zeros(len(thumbnails))
    if len(rows) > 1:
        scenes = map_rows(lambda span: scene_features(thumbnails[rows[span]]), len(rows), 4096)
        changes = 1 - np.einsum("ij,ij->i", scenes[1:], scenes[:-1])
        around = sliding_window_view(np.pad(changes, _SURROUNDINGS), 2 * _SURROUNDINGS + 1)
        # A pan goes on through frames that cannot be used, and changes as the square of its length.
        expected = np.sort(around, axis=1)[:, -3] * np.diff(rows) ** 2
        is_sudden = changes >= (_SUDDEN * expected).clip(_LEAST_CUT)
        large = np.flatnonzero(changes >= _PLAIN_CUT)
        is_first[rows[1:]] = is_sudden
        is_first[rows[large + 1]] |= ~_share_background(*thumbnails[[rows[large], rows[large + 1]]])
        moves = np.pad(changes * (1 - is_first[rows[1:]]), 1)
        motions[rows] = np.minimum(moves[:-1], moves[1:])
    shots = as_indices(1 + is_first.cumsum())
    return shots, _weights(shots, is_usable | ~is_usable.any(), motions)


def _share_background(before: Array, after: Array) -> Mask:
    """For pairs of frames, whether most of the picture stays as it was, but for its exposure."""
    gains = np.log((after + 16.0) / (before + 16.0)).reshape(len(after), prod(after.shape[1:]))
    changes = abs(gains - np.median(gains, axis=1, keepdims=True))
    return np.asarray(np.quantile(changes, 0.75, axis=1) < _STILL)


def _weights(shots: Indices, is_usable: Mask, motions: Floats) -> Floats:
    """A long shot counts for little more than a short one, and most where something moves."""
    lengths = np.bincount(shots, is_usable)[shots]
    parts = is_usable * (_LEAST_MOTION + motions)
    shares = parts / np.bincount(shots, parts)[shots].clip(_LEAST_MOTION)
    weights = shares * lengths * np.maximum(lengths, _FEWEST_FRAMES) ** -0.8
    return np.asarray((weights / weights.mean()).round(4))


def find_transitions(thumbnails: Array, times: Array) -> Mask:
    """The frames of fades and dissolves."""
    size = len(thumbnails)
    cells = map_rows(lambda span: pooled(thumbnails[span].astype(np.float32), 8), size, 4096)
    means = cells.mean(axis=(1, 2, 3))
    cells = (cells - cells.mean(axis=(1, 2), keepdims=True)).reshape(size, -1)
    squares, rows = squared_norms(cells) + 1, np.arange(size)
    is_found = np.zeros(size, bool)

    def nearby(sign: int) -> list[tuple[Indices, Array]]:
        """For some offsets: the frame there if it is near in time, and the product with it."""
        others = ((rows + sign * offset).clip(0, size - 1) for offset in _OFFSETS)
        near = (np.where(abs(times[at] - times) <= _LONGEST_FADE, at, rows) for at in others)
        return [(at, np.einsum("ij,ij->i", cells, cells[at])) for at in near if (at != rows).any()]

    earlier, later = nearby(-1), nearby(1)
    for other, products in earlier + later:
        is_same = products > _SAME_PATTERN * np.sqrt(squares * squares[other])
        shares = np.sqrt(squares / squares[other])
        ends = (
            abs(means - x - shares * (means[other] - x)) / (abs(means[other] - x) + 1)
            for x in (0, 255)
        )
        is_found |= is_same & (shares < _FADED) & (np.minimum(*ends) < (1 - shares) * _OFF_COURSE)
    for first, with_first in earlier:
        for last, with_last in later:
            between = np.einsum("ij,ij->i", cells[first], cells[last])
            apart = squares[first] + squares[last] - 2 * between
            shares = (with_last - with_first - between + squares[first]) / apart
            left = squares + squares[first] - 2 * with_first - shares**2 * apart
            are_unlike = between < _UNLIKE * np.sqrt(squares[first] * squares[last])
            is_blend = (_BLENDS[0] < shares) & (shares < _BLENDS[1]) & (left < _UNEXPLAINED * apart)
            is_found |= are_unlike & is_blend & (first != rows) & (last != rows)
    return is_found
