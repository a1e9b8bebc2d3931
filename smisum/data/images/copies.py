"""Which pictures are copies of each other, whatever the embedder.

A copy may be resized, re-encoded, turned, mirrored or greyed. The lowest frequencies find the
candidates. One is a copy if it looks the same from afar and differs nowhere in its detail; or, for
photographs, if most of the detail agrees, as it does after a light edit or within a border.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from math import isqrt
from typing import NamedTuple

import numpy as np

from smisum.core.arrays import Array, Indices, Mask, Singles, squared_norms
from smisum.core.tiles import map_rows, scratch
from smisum.data.images.borders import within_borders
from smisum.data.images.descriptor import LUMA, pooled
from smisum.data.images.facts import DETAIL_SIDE, THUMBNAIL_SIDE, Pictures, areas, shorter_sides
from smisum.kernels.relations import Pairs, Relation, Search, every_tile

_TURNS, _TILE_SIDE, _COARSE = 8, 256, 8
# Cosines of signatures: for a candidate, and for a photograph that may have been edited.
_CANDIDATE, _EDITED = 0.62, 0.76
_FAINT_SIGNATURE = 12.0
# Root-mean-square differences, in levels of 255: what compression alone can do to brightness, what
# resampling adds for each level of the picture's own contrast, and what both can do to colour.
_COMPRESSION, _RESAMPLING, _COLOUR, _COLOURLESS = 3.0, 0.08, 8.0, 1.5
# A tiny copy has lost its sharpness, so brightness is compared blurred.
_SPREAD = np.exp(-(np.subtract.outer(range(_COARSE), range(_COARSE)) ** 2) / 1.5)
_BLUR = np.kron(*[_SPREAD / _SPREAD.sum(axis=0)] * 2).astype(np.float32)
_REC_709 = np.array([0.2126, 0.7152, 0.0722], np.float32)

_REGION, _PIXELS_A_CELL = 8, 2.5
# What storage leaves unexplained in a region's detail: a share of it, and noise in levels of 255,
# which is the larger the fewer pixels a cell has.
_UNEXPLAINED, _NOISE, _PIXEL_NOISE = 0.4, 1.2, 1.4
_AGREEMENT, _ALIASED = 0.42, 0.85
_ADDED_DETAIL = 0.2
# A small thing on a plain background may differ in its colour alone.
_LOCAL_COLOUR = 14.0


def picture_copies(pictures: Pictures) -> Relation:
    details = pictures.thumbnails if pictures.facts is None else pictures.facts["detail"]
    keys = [
        hash(x.tobytes() + y.tobytes()) for x, y in zip(pictures.thumbnails, details, strict=True)
    ]
    if pictures.facts is None or not len((bordered := within_borders(pictures))[0]):
        return _Copies(np.array(keys), pictures)
    return _BorderedCopies(np.array(keys), Pictures.joined([pictures, bordered[1]]), bordered[0])


@dataclass(frozen=True, eq=False)
class _Copies(Relation):
    pictures: Pictures

    @cached_property
    def _signatures(self) -> Singles:
        pixels = self.pictures.without_profiles
        return map_rows(lambda span: _signatures(pixels[span]), len(pixels), 4096)

    def search(self, rows: Indices, items: Indices | None) -> Search:
        return Search(every_tile(rows, items, _TILE_SIDE), self._find)

    def _find(self, rows: Indices, items: Indices) -> Pairs:
        signatures, (columns, signs) = self._signatures, _turned_frequencies()
        turned = (signatures[items][:, columns] * signs).reshape(-1, signatures.shape[1])
        tile = np.matmul(signatures[rows], turned.T, scratch(len(rows), len(turned)))
        cells = np.flatnonzero(tile >= _CANDIDATE)
        first, second, turns = np.unravel_index(cells, (len(rows), len(items), _TURNS))
        found = Pairs(rows[first], items[second], tile.take(cells))
        is_new = found.rows < found.items if np.array_equal(rows, items) else found.rows >= 0
        parts = {turn: found.at(is_new & (turns == turn)) for turn in np.unique(turns[is_new])}
        return Pairs.joined([x.at(self._are_copies(x, int(turn))) for turn, x in parts.items()])

    def _are_copies(self, pairs: Pairs, turn: int) -> Mask:
        (rows, first), (items, second) = (np.unique(x, return_inverse=True) for x in pairs[:2])
        ours, theirs = self.pictures.at(rows), self.pictures.at(items)
        look_alike = _look_alike(ours.thumbnails, _turned(theirs.thumbnails, turn))
        # Saving a picture again may apply its colour profile, or lose it.
        if ours.unmanaged is not None:
            look_alike |= _look_alike(ours.without_profiles, _turned(theirs.without_profiles, turn))
        if ours.facts is None or theirs.facts is None:
            return np.asarray(look_alike[first, second])
        details = ours.facts["detail"], _turned(theirs.facts["detail"], turn)
        sides = np.minimum(shorter_sides(ours.facts)[first], shorter_sides(theirs.facts)[second])
        noises = np.maximum(_noises(ours.facts)[first], _noises(theirs.facts)[second])
        are_photos = ~(ours.facts["is_plain"][first] & theirs.facts["is_plain"][second])

        is_copy = np.zeros(len(first), bool)
        if len(at := np.flatnonzero(are_photos & (pairs.closeness >= _EDITED))):
            is_copy[at] = _Regions.of(details, 16, first[at], second[at]).mostly_agree()
        may_be_copy = look_alike[first, second] & ~is_copy
        if len(at := np.flatnonzero(may_be_copy & ~are_photos)):
            versions = [(ours.thumbnails, theirs.thumbnails)]
            versions += (
                [] if ours.unmanaged is None else [(ours.unmanaged, theirs.without_profiles)]
            )
            gaps = np.min(
                [_largest_gaps(x, _turned(y, turn), first[at], second[at]) for x, y in versions], 0
            )
            may_be_copy[at] = gaps <= _LOCAL_COLOUR + 4 * noises[at] * _COARSE**1.5
        growth = np.sign(areas(theirs.facts)[second] - areas(ours.facts)[first])
        is_fine = sides >= _PIXELS_A_CELL * DETAIL_SIDE
        for side, fits in (DETAIL_SIDE, is_fine), (THUMBNAIL_SIDE, ~is_fine):
            if len(at := np.flatnonzero(fits & may_be_copy)):
                noise = _NOISE + noises[at] * side**1.5
                regions = _Regions.of(details, side, first[at], second[at])
                is_copy[at] = regions.all_agree(_UNEXPLAINED, noise)
                if side == DETAIL_SIDE:
                    is_copy[at] |= regions.are_aliased(noise, growth[at])
        return is_copy


@dataclass(frozen=True, eq=False)
class _BorderedCopies(_Copies):
    """The insides of the `bordered` pictures come last, and are compared with photographs."""

    bordered: Indices

    def _find(self, rows: Indices, items: Indices) -> Pairs:
        forth, back = self._find_insides(rows, items), self._find_insides(items, rows)
        found = Pairs.joined([forth, Pairs(back.items, back.rows, back.closeness)])
        return Pairs.joined([super()._find(rows, items), found.at(found.rows != found.items)])

    def _find_insides(self, rows: Indices, items: Indices) -> Pairs:
        assert self.pictures.facts is not None
        insides = len(self.keys) + np.flatnonzero(np.isin(self.bordered, rows))
        photographs = items[~self.pictures.facts["is_plain"][items]]
        if not (len(insides) and len(photographs)):
            return Pairs.joined([])
        found = super()._find(insides, photographs)
        return found._replace(rows=self.bordered[found.rows - len(self.keys)])


class _Regions(NamedTuple):
    """Regions × pairs of pictures: the mean squares of their details, and the mean product."""

    ours: Array
    theirs: Array
    products: Array

    @classmethod
    def of(cls, details: Sequence[Array], side: int, first: Indices, second: Indices) -> _Regions:
        (rows, first), (items, second) = (
            np.unique(x, return_inverse=True) for x in (first, second)
        )
        left, right = _detail(details[0][rows], side), _detail(details[1][items], side)
        if len(first) > len(rows) + len(items):
            products = np.array(
                [(x @ y.T)[first, second] for x, y in zip(left, right, strict=True)]
            )
        else:
            products = np.einsum("rij,rij->ri", left[:, first], right[:, second])
        ours, theirs = (np.einsum("rij,rij->ri", x, x) for x in (left, right))
        return cls(ours[:, first], theirs[:, second], products)

    def are_aliased(self, noise: Array, growth: Array) -> Mask:
        """Whether the smaller may be the larger shrunk with no filter, which adds detail."""
        side = isqrt(len(self.ours)) // 2
        wider = _Regions(
            *(x.reshape(side, 2, side, 2, -1).mean(axis=(1, 3)).reshape(side**2, -1) for x in self)
        )
        ratios = (growth * np.log((self.ours + 1) / (self.theirs + 1))).clip(-0.7, 0.7)
        disagreement = (self._excess(_UNEXPLAINED) > noise**2) + 1e-6
        added = np.average(ratios, axis=0, weights=disagreement)
        return np.asarray((added > _ADDED_DETAIL) & wider.all_agree(_ALIASED, noise))

    def all_agree(self, unexplained: float, noise: Array) -> Mask:
        """Whether in every region the fainter detail, at any contrast, explains the stronger."""
        return np.asarray((self._excess(unexplained) <= noise**2).all(axis=0))

    def _excess(self, unexplained: float) -> Array:
        stronger, fainter = np.maximum(self.ours, self.theirs), np.minimum(self.ours, self.theirs)
        return np.asarray(
            (1 - unexplained) * stronger - self.products.clip(0) ** 2 / (fainter + 1e-3)
        )

    def mostly_agree(self) -> Mask:
        correlations = self.products / np.sqrt((self.ours + 1) * (self.theirs + 1))
        return np.asarray(correlations.mean(axis=0) >= _AGREEMENT)


def _noises(facts: Array) -> Array:
    return np.asarray(_PIXEL_NOISE * np.sqrt(facts["quantization"]) / shorter_sides(facts) ** 1.5)


def _detail(lights: Array, side: int) -> Singles:
    """Regions × pictures × cells: mixed differences, which margins and rules do not have."""
    cells = np.zeros((len(lights), side, side), np.float32)
    cells[:, 1:, 1:] = np.diff(np.diff(pooled(lights.astype(np.float32), side), axis=1), axis=2)
    size = min(_REGION, side // 4)
    regions = cells.reshape(len(cells), side // size, size, -1, size).transpose(1, 3, 0, 2, 4)
    return np.asarray(regions.reshape(-1, len(cells), size**2) / size)


def _turned(pictures: Array, turn: int) -> Array:
    """Saving a photo again often drops its EXIF orientation, so all eight turns are tried."""
    pictures = pictures[:, :: -1 if turn & 1 else 1, :: -1 if turn & 2 else 1]
    return pictures.swapaxes(1, 2) if turn & 4 else pictures


@cache
def _turned_frequencies() -> tuple[Indices, Singles]:
    """Turns × a signature's entries: which entry each comes from, and with which sign."""
    columns, signs = [], []
    for turn in range(_TURNS):
        down, across = np.indices((_COARSE, _COARSE))
        flipped = (-1.0) ** (down * (turn & 1) + across * (turn >> 1 & 1))
        columns.append(_turned((down * _COARSE + across)[None], turn & 4).ravel())
        signs.append(_turned(flipped[None], turn & 4).ravel())
    return np.array(columns), np.array(signs, np.float32)


def _signatures(thumbnails: Array) -> Singles:
    """Unit vectors of the lowest cosine frequencies, levelled so that none dominates."""
    frequencies = np.arange(_COARSE)[:, None]
    waves = np.cos(np.pi * frequencies * (np.arange(THUMBNAIL_SIDE) + 0.5) / THUMBNAIL_SIDE) / 4
    amounts = waves @ (thumbnails @ LUMA) @ waves.T * np.hypot(frequencies, frequencies.T)
    rows = (np.sign(amounts) * abs(amounts) ** 0.6).reshape(len(thumbnails), -1)
    rows[:, 0] = _FAINT_SIGNATURE  # Pictures with no pattern are candidates for each other.
    return np.asarray(rows / np.sqrt(squared_norms(rows))[:, None], np.float32)


class _Sketches(NamedTuple):
    lights: Singles
    """Ways of making a picture grey × pictures × cells."""
    colours: Singles
    is_grey: Mask

    @classmethod
    def of(cls, thumbnails: Array) -> _Sketches:
        pixels = pooled(thumbnails.astype(np.float32), 2 * _COARSE)
        greys: list[Array] = [
            pixels @ LUMA,
            pixels @ _REC_709,
            (pixels**2.2 @ _REC_709) ** (1 / 2.2),
            pixels @ np.full(3, 1 / 3, np.float32),
            (reduce(np.maximum, pixels.T) + reduce(np.minimum, pixels.T)).T / 2,
        ]
        lights = np.array([pooled(grey, _COARSE).reshape(len(pixels), -1) for grey in greys])
        colours = pooled(pixels[..., ::2] - greys[0][..., None], _COARSE).reshape(len(pixels), -1)
        colours *= 0.6
        return cls(lights @ _BLUR, colours, np.sqrt((colours**2).mean(axis=1)) <= _COLOURLESS)


def _look_alike(thumbnails: Array, others: Array) -> Mask:
    """For each pair, whether the two have the same brightness and colours from afar."""
    ours, theirs = _Sketches.of(thumbnails), _Sketches.of(others)
    contrasts = np.maximum.outer(ours.lights[0].std(axis=1), theirs.lights[0].std(axis=1))
    radii = _COMPRESSION + _RESAMPLING * contrasts
    found = _distances(ours.lights[0], theirs.lights[0]) <= radii
    found &= _distances(ours.colours, theirs.colours) <= _COLOUR
    # Where just one of two is grey, it may have been made so in any of the usual ways.
    for own_light, light in zip(ours.lights, theirs.lights, strict=True):
        for some, left, rest, right in (
            (ours.is_grey, ours.lights[0], ~theirs.is_grey, light),
            (~ours.is_grey, own_light, theirs.is_grey, theirs.lights[0]),
        ):
            if some.any() and rest.any():
                cells = np.ix_(some, rest)
                found[cells] |= _distances(left[some], right[rest]) <= radii[cells]
    return np.asarray(found)


def _largest_gaps(thumbnails: Array, others: Array, first: Indices, second: Indices) -> Array:
    """For these pairs, the most that their colours differ anywhere; 0 if just one is grey."""
    ours, theirs = (
        pooled(x.astype(np.float32), _COARSE).reshape(len(x), -1, 3) for x in (thumbnails, others)
    )
    greys = [np.ptp(x, axis=2).max(axis=1) <= _COLOURLESS for x in (ours, theirs)]
    gaps = map_rows(
        lambda at: abs(ours[first[at]] - theirs[second[at]]).max(axis=(1, 2)),
        len(first),
        ours[0].size,
    )
    return np.asarray(gaps * (greys[0][first] == greys[1][second]))


def _distances(left: Singles, right: Singles) -> Singles:
    squares = squared_norms(left)[:, None] + squared_norms(right) - 2 * left @ right.T
    return np.asarray(np.sqrt(squares.clip(0) / left.shape[1]))
