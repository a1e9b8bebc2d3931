"""What is found from thumbnails, whatever the embedder: copies of pictures, and visual words.

A copy may be resized, re-encoded, turned or greyed. Visual words are a k-means codebook of patches.
"""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from smisum.core.arrays import Array, Floats, Indices, Mask, Randomness, squared_norms
from smisum.core.points import Points
from smisum.core.tiles import map_rows, spans
from smisum.data.codebook import Codebook
from smisum.data.images.embedders import pooled

_SIDE = 8
# Root-mean-square differences, in levels of 255: what compression alone can do to brightness, what
# resampling adds for each level of the picture's own contrast, and what both can do to colour.
_COMPRESSION = 3.0
_RESAMPLING = 0.08
_COLOUR = 8.0
_COLOURLESS = 1.5
_ORIGINALS_AT_ONCE = 512
# A tiny copy has lost its sharpness, so brightness is compared blurred.
_SPREAD = np.exp(-(np.subtract.outer(range(_SIDE), range(_SIDE)) ** 2) / 1.5)
_BLUR = np.kron(*[_SPREAD / _SPREAD.sum(axis=0)] * 2)
WORDS = 256
_PATCH, _STRIDE = 8, 4
_TRAINING_IMAGES = 400
# How much a patch's mean colour counts beside its pattern.
_COLOUR_WEIGHT = 0.5


class _Sketches(NamedTuple):
    lights: Floats
    """Ways of making a picture grey × pictures × cells."""
    colours: Floats
    is_grey: Mask


def first_originals(thumbnails: Array, originals: Array) -> Indices:
    """For each thumbnail, the first of the originals that it copies, or else their number.

    Saving a photo again often drops its EXIF orientation, so all eight turns are tried.
    """
    first = np.full(len(thumbnails), len(originals))
    for part in spans(len(originals), _ORIGINALS_AT_ONCE) if len(originals) else ():
        both = originals[part], originals[part, ::-1]
        turned = _sketched(np.concatenate([np.rot90(x, n, (1, 2)) for x in both for n in range(4)]))
        found = map_rows(partial(_copies_among, thumbnails, turned), len(thumbnails), 1024)
        first = np.minimum(first, np.where(found.any(axis=1), part.start + found.argmax(1), first))
    return first


def _copies_among(thumbnails: Array, originals: _Sketches, span: slice) -> Mask:
    own = _sketched(thumbnails[span])
    radii = _COMPRESSION + _RESAMPLING * originals.lights[0].std(axis=1)
    found = _distances(own.lights[0], originals.lights[0]) <= radii
    rows, columns = np.nonzero(found)
    shifts = np.sqrt(((own.colours[rows] - originals.colours[columns]) ** 2).mean(axis=1))
    found[rows, columns] = shifts <= _COLOUR
    # Where just one of two is grey, it may have been made so in any of the usual ways.
    for own_light, light in zip(own.lights, originals.lights, strict=True):
        for some, ours, others, theirs in (
            (own.is_grey, own.lights[0], ~originals.is_grey, light),
            (~own.is_grey, own_light, originals.is_grey, originals.lights[0]),
        ):
            found[np.ix_(some, others)] |= _distances(ours[some], theirs[others]) <= radii[others]
    return np.asarray(found.reshape(len(found), 8, -1).any(axis=1))


def _sketched(thumbnails: Array) -> _Sketches:
    pixels = pooled(thumbnails.astype(np.float32), 2 * _SIDE)
    rec_601, rec_709 = np.array([[0.299, 0.587, 0.114], [0.2126, 0.7152, 0.0722]], np.float32)
    greys = [
        pixels @ rec_601,
        pixels @ rec_709,
        (pixels**2.2 @ rec_709) ** (1 / 2.2),
        pixels @ np.full(3, 1 / 3, np.float32),
        (reduce(np.maximum, pixels.T) + reduce(np.minimum, pixels.T)).T / 2,
    ]
    lights = np.array([pooled(grey, _SIDE).reshape(len(pixels), -1) for grey in greys], float)
    colours = 0.6 * pooled(pixels[..., ::2] - greys[0][..., None], _SIDE).reshape(len(pixels), -1)
    return _Sketches(lights @ _BLUR, colours, np.sqrt((colours**2).mean(axis=1)) <= _COLOURLESS)


def _distances(left: Floats, right: Floats) -> Floats:
    squares = squared_norms(left)[:, None] + squared_norms(right) - 2 * left @ right.T
    return np.asarray(np.sqrt(squares.clip(0) / left.shape[1]))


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
