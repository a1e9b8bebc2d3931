"""An image file as small, upright sRGB pixels."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageCms, ImageOps, PngImagePlugin, UnidentifiedImageError
from pillow_heif import register_heif_opener

from smisum.data.images.levels import eight_bits, needs_scaling
from smisum.data.medium import Preview

MOST_PIXELS = 250_000_000
# Pillow would also hand EPS files to Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "HEIF", "JPEG2000", "PPM")
_NEARLY_WHITE = 240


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
    unmanaged: Image.Image | None
    """How it looks once its colour profile is lost, if that differs."""


def decode(path: Path, side: int) -> Decoded:
    """Decode a file, reduced to little over `side` pixels on its shorter side."""
    try:
        with Image.open(path, formats=_FORMATS) as image:
            image.draft(None, (side, side))  # A JPEG then decodes at as little as an eighth.
            ImageOps.exif_transpose(image, in_place=True)
            small = _reduced(image, max(1, min(image.size) // side))
            profile = image.info.get("icc_profile")
        if not profile or (transform := _to_srgb(profile, small.mode)) is None:
            return Decoded(small.convert("RGB"), None)
        return Decoded(transform.apply(small), small.convert("RGB"))
    except UnidentifiedImageError:
        raise UnreadableError("it is empty, damaged or in an unknown format") from None
    except Image.DecompressionBombError:
        raise UnreadableError(f"it has over {MOST_PIXELS:,} pixels") from None
    except MemoryError:
        raise
    except Exception as error:  # Each decoder fails in its own way.
        reason = getattr(error, "strerror", None) or "it is cut short or damaged"
        raise UnreadableError(reason) from error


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
        image = decode(path, side // 2 + side // 4).image
    except UnreadableError:  # It has gone since it was embedded.
        return None
    image.thumbnail((side, side))
    image.info.clear()  # Comments and the like stay behind.
    content = io.BytesIO()
    image.save(content, "JPEG", quality=82)
    uri = f"data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}"
    return Preview(uri, max(image.size))
