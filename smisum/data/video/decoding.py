"""A video file's frames as upright pictures, one at a time."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from itertools import chain
from typing import Any, NamedTuple, Self

from PIL import Image

from smisum.core.errors import InputError, needs_extra
from smisum.data.images.facts import MEASURED_SIDE
from smisum.data.source import Source

# Playlists and the like, which would open other files and addresses, are not among these.
_CONTAINERS = (
    "mov,matroska,avi,asf,flv,mpeg,mpegts,mpegvideo,m4v,ogg,mxf,h264,hevc,yuv4mpegpipe,gif"
)
_SOUND = "mp3,wav,flac,aac"
_PLAYLIST = re.compile(rb"(?s)\W*(EXTM3U|ffconcat|file |\w+://|\?xml.*<MPD|v=0|\[playlist)")
_TICK, _LONGEST_SKIP, _LONGEST_TAIL = 1e-4, 4.0, 1.5


class Sample(NamedTuple):
    """A frame: small for its features, and larger in grey for its sharpness."""

    time: float
    image: Image.Image
    grey: Image.Image


class Video:
    """An open video file."""

    def __init__(self, source: Source, threads: int = 1) -> None:
        try:
            self._av: Any = import_module("av")
        except ImportError:
            raise needs_extra(f"{source.name}: a video", "PyAV", "video") from None
        self._source, self._threads = source, threads
        self._scalers = {
            x: self._av.video.reformatter.VideoReformatter() for x in ("rgb24", "gray")
        }
        self._open()
        stream, whole = self._stream, self._container.duration
        self.duration: float = (
            float(stream.duration * stream.time_base) if stream.duration else (whole or 0) / 1e6
        )
        self._is_timed = bool(stream.duration) or len(self._container.streams) == 1
        self.can_seek = stream.start_time is not None
        self.size: tuple[int, int] = stream.codec_context.width, stream.codec_context.height
        self.reached, self.is_damaged = 0.0, False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def ends_early(self, reached: float) -> bool:
        return self._is_timed and reached < self.duration - _LONGEST_TAIL

    def sampled(self, fps: float, slots: range, side: int) -> Iterator[Sample]:
        """The first frame in each of these slots, which are 1/fps of a second long."""

        def slot(time: float) -> int:
            return math.floor((time + _TICK) * fps)

        last = slots.start - 1
        for time, frame in self._from(slots.start / fps, lambda x: slot(x) != slot(x - self._step)):
            if slot(time) >= slots.stop:
                return
            if slot(time) > last:
                last = slot(time)
                yield Sample(
                    time, self._picture(frame, side), self._picture(frame, MEASURED_SIDE, "gray")
                )

    def images_at(self, times: Sequence[float], side: int | None) -> Iterator[Image.Image]:
        """The frames at these ascending times, which `sampled` gave."""
        wanted = {round(time, 3) for time in times}

        def is_wanted(time: float) -> bool:
            return round(time, 3) in wanted

        now, frame, frames = -math.inf, None, self._frames(is_wanted)
        for time in times:
            if time - max(now, 0) > _LONGEST_SKIP and self.can_seek:
                now, frames = -math.inf, self._from(time, is_wanted)
            while now < time - _TICK:
                now, frame = next(frames, (math.inf, frame))
            if frame is None:
                raise InputError(f"{self._source.name}: it changed during the run. Run again.")
            yield self._picture(frame, side)

    def _from(self, time: float, is_wanted: Callable[[float], bool]) -> Iterator[tuple[float, Any]]:
        """The frames from a keyframe before this time."""
        for margin in (x for x in (0, _LONGEST_SKIP, 8 * _LONGEST_SKIP) if x < time):
            place = round((time - margin + self._start) / self._stream.time_base)
            with suppress(self._av.FFmpegError, StopIteration):
                self._container.seek(place, stream=self._stream)
                # In a container with no index, a seek may land too late.
                if (first := next(frames := self._frames(is_wanted)))[0] <= time + _TICK:
                    return chain([first], frames)
        if time:
            self._container.close()
            self._open()
        return self._frames(is_wanted)

    def _open(self) -> None:
        path, name = self._source.existing_path(), self._source.name
        options = {"protocol_whitelist": "file", "format_whitelist": f"{_CONTAINERS},{_SOUND}"}
        try:
            with path.open("rb") as file:
                if _PLAYLIST.match(file.read(1024)):
                    raise InputError(
                        f"{name}: this is a playlist of other files or addresses. Give a video."
                    )
            self._container = self._av.open(f"file:{path}", container_options=options)
        except (self._av.FFmpegError, OSError) as error:
            raise InputError(
                f"{name}: this is no video, or is cut short before its index ({error.strerror}). "
                "Check the file."
            ) from None
        cover = self._av.stream.Disposition.attached_pic
        streams = [
            x
            for x in self._container.streams.video
            if not x.disposition & cover and x.codec_context
        ]
        if not streams:
            self._container.close()
            raise InputError(f"{name}: there is no video in it. Give a file with moving pictures.")
        self._stream = stream = max(streams, key=lambda stream: stream.codec_context.width)
        stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", self._threads
        self._start = float((stream.start_time or 0) * stream.time_base)
        self._step = float(1 / (stream.average_rate or stream.guessed_rate or 25))

    def _frames(self, is_wanted: Callable[[float], bool]) -> Iterator[tuple[float, Any]]:
        """Frames with their times. One that is not wanted, and that no other needs, is skipped."""
        stream, base, time = self._stream, float(self._stream.time_base), -self._step
        for packet in self._packets():
            at = None if packet is None or packet.pts is None else packet.pts * base - self._start
            stream.codec_context.skip_frame = "DEFAULT" if at is None or is_wanted(at) else "NONREF"
            try:
                frames = stream.codec_context.decode(packet)
            except self._av.FFmpegError:
                self.is_damaged, frames = True, []
            for frame in frames:
                time = time + self._step if frame.pts is None else frame.pts * base - self._start
                self.reached = max(self.reached, time + (frame.duration or 0) * base)
                yield time, frame

    def _packets(self) -> Iterator[Any]:
        try:
            for packet in self._container.demux(self._stream):
                self.is_damaged |= packet.is_corrupt
                if packet.size:
                    yield packet
        except self._av.FFmpegError:
            self.is_damaged = True
        yield None  # The decoder then gives up the frames that it holds.

    def _picture(self, frame: Any, side: int | None, layout: str = "rgb24") -> Image.Image:
        """A frame as it is shown, with at most about `side` pixels on its shorter side."""
        size = [float(frame.width * (self._stream.sample_aspect_ratio or 1)), frame.height]
        if side is not None and min(size) > side:  # Odd sizes take several times as long.
            size = [2 * round(side / min(size) * each / 2) for each in size]
        scaled = self._scalers[layout].reformat(
            frame, *map(round, size), layout, interpolation="AREA", threads=1
        )
        return Image.fromarray(scaled.to_ndarray()).rotate(frame.rotation, expand=True)
