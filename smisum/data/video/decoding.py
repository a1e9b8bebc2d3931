"""A video file's frames as upright pictures, one at a time."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from typing import Any, Self

from PIL import Image

from smisum.core.errors import InputError, needs_extra
from smisum.core.tiles import thread_count
from smisum.data.source import Source

# Playlists and the like, which would open other files and addresses, are not among these.
_CONTAINERS = (
    "mov,matroska,avi,asf,flv,mpeg,mpegts,mpegvideo,m4v,ogg,mxf,h264,hevc,yuv4mpegpipe,gif"
)
_SOUND = "mp3,wav,flac,aac"
_PLAYLIST = re.compile(rb"(?s)\W*(EXTM3U|ffconcat|file |\w+://|\?xml.*<MPD|v=0|\[playlist)")
_TICK, _LONGEST_SKIP, _LONGEST_TAIL = 1e-4, 4.0, 1.0


class Video:
    """An open video file."""

    def __init__(self, source: Source) -> None:
        try:
            self._av: Any = import_module("av")
        except ImportError:
            raise needs_extra(f"{source.name}: a video", "PyAV", "video") from None
        self._source, self._scaler = source, self._av.video.reformatter.VideoReformatter()
        self._open()
        stream, whole = self._stream, self._container.duration
        self.duration: float = (
            float(stream.duration * stream.time_base) if stream.duration else (whole or 0) / 1e6
        )
        self._is_timed = bool(stream.duration) or len(self._container.streams) == 1
        self.size: tuple[int, int] = stream.width, stream.height
        self.reached, self.is_damaged = 0.0, False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def sampled(self, fps: float, side: int) -> Iterator[tuple[float, Image.Image]]:
        """The first frame in each 1/fps of a second, with its time."""

        def slot(time: float) -> int:
            return math.floor((time + _TICK) * fps)

        last = -1
        for time, frame in self._frames(lambda time: slot(time) != slot(time - self._step)):
            if slot(time) > last:
                last = slot(time)
                yield time, self._picture(frame, side)
        self.is_damaged |= self._is_timed and self.reached < self.duration - _LONGEST_TAIL

    def images_at(self, times: Sequence[float], side: int | None) -> Iterator[Image.Image]:
        """The frames at these ascending times, which `sampled` gave."""
        wanted = {round(time, 3) for time in times}

        def is_wanted(time: float) -> bool:
            return round(time, 3) in wanted

        now, frame, frames = -math.inf, None, self._frames(is_wanted)
        for time in times:
            if time - max(now, 0) > _LONGEST_SKIP and self._stream.start_time is not None:
                frames, now, frame = self._sought(time, is_wanted)
            while now < time - _TICK:
                now, frame = next(frames, (math.inf, frame))
            yield self._picture(frame, side)

    def _sought(
        self, time: float, is_wanted: Callable[[float], bool]
    ) -> tuple[Iterator[tuple[float, Any]], float, Any]:
        """The frames from a keyframe before this time, and the first of them."""
        for margin in (x for x in (0, _LONGEST_SKIP, 8 * _LONGEST_SKIP) if x < time):
            try:  # In a container with no index, a seek may land too late.
                self._container.seek(
                    round((time - margin + self._start) / self._stream.time_base),
                    stream=self._stream,
                )
            except self._av.FFmpegError:
                break
            now, frame = next(frames := self._frames(is_wanted), (math.inf, None))
            if now <= time + _TICK:
                return frames, now, frame
        self._container.close()
        self._open()
        return self._frames(is_wanted), -math.inf, None

    def _open(self) -> None:
        path, name = self._source.existing_path(), self._source.name
        options = {"protocol_whitelist": "file", "format_whitelist": f"{_CONTAINERS},{_SOUND}"}
        try:
            with path.open("rb") as file:
                if _PLAYLIST.match(file.read(1024)):
                    raise InputError(
                        f"{name}: this is a playlist of other files or addresses. Give a video."
                    )
            self._container = self._av.open(
                f"file:{path}", container_options=options, metadata_errors="ignore"
            )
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
        self._stream = stream = max(streams, key=lambda stream: stream.width * stream.height)
        stream.thread_type, stream.thread_count = "AUTO", thread_count() + 1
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

    def _picture(self, frame: Any, side: int | None) -> Image.Image:
        """A frame as it is shown, with at most `side` pixels on its shorter side."""
        width, height = float(frame.width * (self._stream.sample_aspect_ratio or 1)), frame.height
        scale = 1 if side is None else min(1, side / min(width, height))
        size = {"width": max(1, round(scale * width)), "height": max(1, round(scale * height))}
        cells = self._scaler.reformat(
            frame, format="rgb24", interpolation="AREA", **size
        ).to_ndarray()
        return Image.fromarray(cells).rotate(frame.rotation, expand=True)
