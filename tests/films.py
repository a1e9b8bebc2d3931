"""Generated videos: pans over scenes, with cuts, fades and other flaws."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image, ImageFilter

from tests.photos import scene

RATE, SIZE = 10, (192, 128)


def shot(seed, seconds):
    """The frames of a slow pan."""
    grain = np.random.default_rng(seed).integers(0, 2, (20, 28, 1)).repeat(8, 0).repeat(8, 1)
    pixels = (np.asarray(scene(seed, (224, 160))) * 0.85 + 35 * grain).astype(np.uint8)
    steps = np.linspace(0, min(30, 2 * seconds), int(RATE * seconds)).astype(int)
    return [pixels[step : step + SIZE[1], step : step + SIZE[0]] for step in steps]


def blended(first, second):
    shares = np.linspace(0, 1, len(first) + 2)[1:-1]
    return [
        ((1 - t) * x + t * y).astype(np.uint8)
        for t, x, y in zip(shares, first, second, strict=True)
    ]


def blurred(frames):
    return [np.asarray(Image.fromarray(x).filter(ImageFilter.GaussianBlur(3))) for x in frames]


def save_film(path, frames, times=None, rotation=0, codec="libx264", options=None):
    with av.open(str(path), "w", options=options or {}) as container:
        stream = container.add_stream(codec, RATE if times is None else 1000)
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        stream.codec_context.gop_size = 30
        if rotation:
            stream.set_display_rotation(rotation)
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame.pts = number if times is None else round(1000 * times[number])
            frame.time_base = Fraction(1, RATE if times is None else 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
