"""An image file as small, upright sRGB pixels."""

import base64
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageCms, ImageOps, PngImagePlugin, UnidentifiedImageError
from PIL.ExifTags import IFD, Base
from pillow_heif import register_heif_opener

from smisum.core.arrays import Array
from smisum.data.images.facts import MEASURED_SIDE, measured, thumbnail_of
from smisum.data.images.levels import eight_bits, needs_scaling
from smisum.data.medium import OWN_PLOT, PLOT_SOURCE, Preview

MOST_PIXELS = 250_000_000
# Pillow would also hand EPS files to Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "HEIF", "JPEG2000", "PPM")
_NEARLY_WHITE = 240
_LEAST_MEASURED = 320
_SIDEWAYS = 5, 6, 7, 8
_CAMERA_AND_DATES = (
    Base.Make,
    Base.Model,
    Base.DateTimeOriginal,
    Base.DateTimeDigitized,
    Base.DateTime,
)
_DATE = re.compile(r"(\d{4})[:/-](\d\d)[:/-](\d\d)(?:[ T](\d\d:\d\d(?::\d\d)?))?")

type Box = tuple[float, float, float, float]


class UnreadableError(Exception):
    """An image cannot be decoded. The message says why."""


@contextmanager
def decoding() -> Iterator[None]:
    """Set Pillow up for the enclosed calls of `decode`. Some photos exceed its own limits."""
    limits = Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK
    Image.MAX_IMAGE_PIXELS = MOST_PIXELS // 2
    PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY  # Editors write long XMP.
    Image.init()
    register_heif_opener()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="PIL")  # Such as damaged EXIF data.
            yield
    finally:
        Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK = limits


class Decoded(NamedTuple):
    """A decoded picture."""

    image: Image.Image
    thumbnail: Array
    unmanaged: Array | None
    """The thumbnail once its colour profile is lost, if that differs."""
    facts: Array


def decode(path: Path, side: int) -> Decoded:
    """Decode and measure a file, reduced to little over `side` pixels on its shorter side."""
    with _opened(path) as image:
        size, exif = image.size, image.getexif()
        size = size[::-1] if exif.get(Base.Orientation) in _SIDEWAYS else size
        taken, camera = _date_and_camera(exif)
        box, steps = _load(image, side), getattr(image, "quantization", {}).get(0)
        small, unmanaged = _in_srgb(image, side)
        if min(image.size) >= min(*size, _LEAST_MEASURED):
            grey = _grey(image, box)
        else:
            with _opened(path) as again:
                grey = _grey(again, _load(again, _LEAST_MEASURED, "L"))
    facts = measured(grey, thumbnail := thumbnail_of(small), size)
    facts["taken"], facts["camera"], facts["bytes"] = taken, camera, path.stat().st_size
    if steps:
        facts["quantization"] = sum(steps) / len(steps)
    return Decoded(small, thumbnail, None if unmanaged is None else thumbnail_of(unmanaged), facts)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if image.info.get("Source") == PLOT_SOURCE:
                raise UnreadableError(OWN_PLOT)
            yield image
    except UnidentifiedImageError:
        raise UnreadableError("it is empty, damaged or in an unknown format") from None
    except Image.DecompressionBombError:
        raise UnreadableError(f"it has over {MOST_PIXELS:,} pixels") from None
    except MemoryError, UnreadableError:
        raise
    except Exception as error:  # Each decoder fails in its own way.
        reason = getattr(error, "strerror", None) or "it is cut short or damaged"
        raise UnreadableError(reason) from error


def _load(image: Image.Image, side: int, mode: str | None = None) -> Box:
    """Load an image upright. Returns the part of it that the picture fills."""
    # A JPEG decodes at as little as an eighth, and its last pixels may then be only partly filled.
    drafted, is_upright = (
        image.draft(mode, (side, side)),
        image.getexif().get(Base.Orientation, 1) == 1,
    )
    ImageOps.exif_transpose(image, in_place=True)
    return drafted[1] if drafted and is_upright else (0, 0, *image.size)


def _in_srgb(image: Image.Image, side: int) -> tuple[Image.Image, Image.Image | None]:
    """A small picture; and how it looks once its colour profile is lost, if that differs."""
    small = _reduced(image, max(1, min(image.size) // side))
    profile = image.info.get("icc_profile")
    if not profile or (transform := _to_srgb(profile, small.mode)) is None:
        return small.convert("RGB"), None
    return transform.apply(small), small.convert("RGB")


def _grey(image: Image.Image, box: Box) -> Image.Image:
    scale = min(1, MEASURED_SIDE / min(box[2:]))
    size = max(1, round(scale * box[2])), max(1, round(scale * box[3]))
    return _reduced(image, 1).convert("L").resize(size, Image.Resampling.HAMMING, box, 2)


def _date_and_camera(exif: Image.Exif) -> tuple[np.datetime64, str]:
    """When a photo was taken, by the camera's own clock, and with what."""
    tags = dict(exif)
    with suppress(Exception):  # Damaged EXIF data does not spoil the picture.
        tags |= exif.get_ifd(IFD.Exif)
    make, model, *dates = (str(tags.get(tag, "")).strip("\0 ") for tag in _CAMERA_AND_DATES)
    camera = model if make.partition(" ")[0].lower() in model.lower() else f"{make} {model}".strip()
    for found in filter(None, map(_DATE.match, dates)):
        with suppress(ValueError):  # An unset clock gives zeros.
            return np.datetime64("{}-{}-{}T{}".format(*found.groups("00:00")), "s"), camera
    return np.datetime64("NaT", "s"), camera


def _reduced(image: Image.Image, factor: int) -> Image.Image:
    """The image with eight bits a channel and no transparency, in its profile's colours."""
    if needs_scaling(image):
        return eight_bits(image, factor)
    if image.has_transparency_data:
        return _on_a_background(image.convert("RGBA").reduce(factor))
    return (image if image.mode in ("RGB", "L", "CMYK") else image.convert("RGB")).reduce(factor)


@lru_cache(maxsize=16)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """The transform from a profile. None if it is sRGB, or damaged, which viewers ignore too."""
    try:
        own = ImageCms.getOpenProfile(io.BytesIO(profile))
        if (own.profile.profile_description or "").startswith("sRGB"):
            return None
        return ImageCms.buildTransform(own, ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None


def _on_a_background(image: Image.Image) -> Image.Image:
    """The image on white, as most programs show it, unless white artwork would vanish there."""
    white, black = (
        Image.alpha_composite(Image.new("RGBA", image.size, colour), image).convert("RGB")
        for colour in ("white", "black")
    )
    return black if np.asarray(white).min() >= _NEARLY_WHITE else white


def preview(path: Path, side: int) -> Preview | None:
    try:
        with _opened(path) as image:
            _load(image, least := side // 2 + side // 4)
            return as_preview(_in_srgb(image, least)[0], side)
    except UnreadableError:  # It has gone since it was embedded.
        return None


def as_preview(image: Image.Image, side: int) -> Preview:
    image.thumbnail((side, side))
    image.info.clear()  # Comments and the like stay behind.
    content = io.BytesIO()
    image.save(content, "JPEG", quality=82)
    uri = f"data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}"
    return Preview(uri, max(image.size))
