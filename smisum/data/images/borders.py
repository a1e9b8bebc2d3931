"""What lies within a picture's plain border, as in a framed print or a screenshot of a photo."""

import numpy as np

from smisum.core.arrays import Array, Indices, Mask
from smisum.data.images.facts import DETAIL_SIDE, THUMBNAIL_SIDE, Pictures, shorter_sides

_SMALLEST_JUDGED, _FEWEST_CELLS = 128, 12
# A border's cells are within some levels of 255 of its corners, but for a clock or a few buttons.
_LEVELS, _BORDER_SHARE = 4, 0.7


def within_borders(pictures: Pictures) -> tuple[Indices, Pictures]:
    """The pictures with a border on two or four sides, and their insides, in grey."""
    assert pictures.facts is not None
    corners = pictures.facts["detail"][:, :: DETAIL_SIDE - 1, :: DETAIL_SIDE - 1].reshape(-1, 4)
    is_judged = shorter_sides(pictures.facts) >= _SMALLEST_JUDGED
    rows = np.flatnonzero(is_judged & (np.ptp(corners, axis=1) <= _LEVELS))
    insides = {row: _inside(pictures.facts["detail"][row]) for row in rows.tolist()}
    rows = rows[[inside is not None for inside in insides.values()]]
    thumbnails, facts = pictures.thumbnails[rows], pictures.facts[rows]
    for at, inside in enumerate(x for x in insides.values() if x is not None):
        facts["detail"][at], thumbnails[at] = inside[0], inside[1][..., None]
    return rows, Pictures(thumbnails, None, facts)


def _inside(detail: Array) -> list[Array] | None:
    """At the sizes of the detail and the thumbnail."""
    is_border = abs(detail.astype(int) - detail[0, 0]) <= _LEVELS
    top, bottom = _extent(is_border)
    left, right = _extent(is_border[top:bottom].T) if bottom > top else (0, 0)
    has_border = (top and bottom < DETAIL_SIDE) or (left and right < DETAIL_SIDE)
    if not has_border or min(bottom - top, right - left) < _FEWEST_CELLS:
        return None
    from PIL import Image

    image, box = Image.fromarray(detail), (left, top, right, bottom)
    return [np.asarray(image.resize((x, x), box=box)) for x in (DETAIL_SIDE, THUMBNAIL_SIDE)]


def _extent(is_border: Mask) -> tuple[int, int]:
    """The rows between the first and the last that are no border, as those two partly are."""
    if not len(rows := np.flatnonzero(is_border.mean(axis=1) < _BORDER_SHARE)):
        return 0, 0
    first, last = rows[[0, -1]].tolist()
    return first + (first > 0), last + (last + 1 == DETAIL_SIDE)
