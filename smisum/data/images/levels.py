"""Grey images whose samples are not plain bytes, brought to eight bits.

Pillow's own conversion clips, which turns 16 bits white, and it overlooks some samples' signs.
"""

from typing import Any

import numpy as np
from PIL import Image
from PIL.TiffImagePlugin import BITSPERSAMPLE, PHOTOMETRIC_INTERPRETATION, SAMPLEFORMAT

from smisum.core.arrays import Array

_SIGNED = (2,)
_WHITE_IS_ZERO = 0
# Maps mark their gaps with the ends of float32's range.
_LARGEST_VALUE = 1e30
# The share of the pixels at each end that may be dead or hot.
_OUTLIERS = 0.001
# Shares of the stated range. Samples that span less than the first are measurements, such as 12
# bits in a 16-bit file, and are stretched. The stretch fades out towards the second, so that
# frames of one series never jump in brightness.
_FAINT = 1 / 16, 1 / 8


def needs_scaling(image: Image.Image) -> bool:
    return image.mode[0] in "IF" or (image.mode == "L" and _tag(image, SAMPLEFORMAT) == _SIGNED)


def eight_bits(image: Image.Image, factor: int) -> Image.Image:
    """The image, reduced by a factor, from black to white over the range that its file states."""
    samples, stated = _samples(image)
    values = np.asarray(Image.fromarray(samples.astype(np.float32)).reduce(factor), dtype=float)
    own = np.quantile(values, [_OUTLIERS, 1 - _OUTLIERS])
    whole = np.array([min(stated[0], own[0]), max(stated[1], own[1])])  # Floats can exceed it.
    stretch = np.interp(np.ptp(own) / np.ptp(whole), _FAINT, [1, 0]) if np.ptp(own) else 0
    levels = np.interp(values, stretch * own + (1 - stretch) * whole, [0, 255])
    if _tag(image, PHOTOMETRIC_INTERPRETATION) == _WHITE_IS_ZERO:
        levels = 255 - levels
    return Image.fromarray(levels.round().astype(np.uint8))


def _samples(image: Image.Image) -> tuple[Array, tuple[int, int]]:
    """The samples as the file means them, and the least and the most that it can hold."""
    samples = np.asarray(image)
    if image.mode == "F":
        is_known = abs(samples) < _LARGEST_VALUE
        darkest = samples[is_known].min() if is_known.any() else 0
        return np.where(is_known, samples, darkest), (0, 1)
    count = 2 ** (_tag(image, BITSPERSAMPLE) or (16,))[0]
    if _tag(image, SAMPLEFORMAT) == _SIGNED:
        return samples.view(samples.dtype.str.replace("u", "i")), (-count // 2, count // 2 - 1)
    return samples.view(samples.dtype.str.replace("i", "u")), (0, count - 1)


def _tag(image: Image.Image, number: int) -> Any:
    """A TIFF's tag. Other formats have none, and come as 16 unsigned bits."""
    return getattr(image, "tag_v2", {}).get(number)
