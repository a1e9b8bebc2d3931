"""Visual words, for VROUGE."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from smisum.core.arrays import Array, Floats, Indices, Randomness
from smisum.core.points import Points
from smisum.core.tiles import map_rows
from smisum.data.codebook import Codebook

WORDS = 256
_PATCH, _STRIDE = 8, 4
_TRAINING_IMAGES = 400
# How much a patch's mean colour counts beside its pattern.
_COLOUR_WEIGHT = 0.5


class PatchWords:
    """Visual words: a k-means codebook of local patches, which owes nothing to the features."""

    def __init__(self, thumbnails: Array, randomness: Randomness) -> None:
        self._thumbnails = thumbnails
        training = _patches(
            thumbnails[randomness.sample(np.arange(len(thumbnails)), _TRAINING_IMAGES)]
        )
        self.size = min(WORDS, len(training) // 8)
        self._codebook = Codebook(Points(training), randomness, self.size)

    def count_words(self, items: Indices) -> Floats:
        def words(span: slice) -> Array:
            return self._codebook.nearest(_patches(self._thumbnails[items[span]]))

        return np.bincount(map_rows(words, len(items), 16_384), minlength=self.size).astype(float)


def _patches(thumbnails: Array) -> Floats:
    windows = sliding_window_view(thumbnails, (_PATCH, _PATCH), (1, 2))[:, ::_STRIDE, ::_STRIDE]
    patches = windows.reshape(-1, 3, _PATCH**2) / 255
    patches -= (1 - _COLOUR_WEIGHT) * patches.mean(axis=2, keepdims=True)
    return np.asarray(patches.reshape(-1, 3 * _PATCH**2))
