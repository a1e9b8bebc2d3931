"""The medium of video: some frames a second, with their shots."""

import math
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched, repeat, takewhile
from pathlib import Path
from threading import Event, get_ident
from typing import Any, ClassVar

import numpy as np

from smisum.core.arrays import Array
from smisum.core.errors import InputError
from smisum.core.files import cache_file, cached_arrays, copy_whole, keep_arrays
from smisum.core.tiles import Progress, all_cores, run_all, spans, thread_count
from smisum.data.collection import Collection, Metadata
from smisum.data.folders import stamp
from smisum.data.images import Visual
from smisum.data.images.embedders import Embedder, embedder_for
from smisum.data.images.facts import FACTS, MEASURED_SIDE, Pictures, measured, thumbnail_of
from smisum.data.medium import FLAWED, EmbedOptions, Preview
from smisum.data.source import Source
from smisum.data.video.shots import find_shots, find_transitions

FPS = 2.0
_VERSION, _BATCH, _JPEG_QUALITY = 1, 16, 95
_SHORTEST_STRETCH = 15


@dataclass(frozen=True, eq=False)
class Frames(Visual):
    """The frames behind a collection's rows."""

    noun: ClassVar[str] = "frame"
    flaw: ClassVar[str] = "blurred or fading"
    weight_column: ClassVar[str | None] = "shot_weight"

    source: Source
    times: Array
    """In seconds from the first frame."""
    known: Pictures
    fps: float

    def __len__(self) -> int:
        return len(self.times)

    @property
    def pictures(self) -> Pictures:
        return self.known

    @property
    def can_export(self) -> bool:
        return True

    @property
    def defaults(self) -> dict[str, Any]:
        return {"fps": self.fps, "order": "index"}

    def flaws(self) -> Array:
        return self._flaws

    @cached_property
    def _flaws(self) -> Array:
        flaws = super().flaws()
        assert flaws is not None
        return np.asarray(
            np.maximum(flaws, FLAWED * find_transitions(self.known.thumbnails, self.times))
        )

    def previews(self, wanted: Sequence[tuple[int, int]]) -> list[Preview | None]:
        from smisum.data.images.decoding import as_preview

        sides: dict[int, set[int]] = {}
        for row, side in wanted:
            sides.setdefault(row, set()).add(side)
        found: dict[tuple[int, int], Preview] = {}

        def keep(row: int, image: Any) -> None:
            found.update({(row, side): as_preview(image.copy(), side) for side in sides[row]})

        self._for_each([*sides], MEASURED_SIDE, keep)
        return [found.get(each) for each in wanted]

    def export(self, rows_by_folder: Mapping[Path, Sequence[int]]) -> int:
        targets = {
            row: folder / f"{timestamp(self.times[row]).replace(':', '-')}.jpg"
            for folder, rows in rows_by_folder.items()
            for row in rows
        }
        with tempfile.TemporaryDirectory() as drafts:
            paths = {row: Path(drafts, f"{row}.jpg") for row in targets}
            self._for_each(
                [*targets], None, lambda row, x: x.save(paths[row], quality=_JPEG_QUALITY)
            )
            return sum(copy_whole(paths[row], target) != target for row, target in targets.items())

    def _for_each(self, rows: list[int], side: int | None, use: Callable[[int, Any], None]) -> None:
        """Decode these frames again, and pass each one's row and picture to `use`."""
        from smisum.data.video.decoding import Video

        def decode(some: list[int]) -> None:
            with Video(self.source) as video:
                for row, image in zip(
                    some, video.images_at(self.times[some].tolist(), side), strict=True
                ):
                    use(row, image)

        rows = sorted(rows)
        with all_cores():
            run_all(
                decode,
                [rows[x] for x in spans(len(rows), min(_BATCH, -(-len(rows) // thread_count())))],
            )


def timestamp(seconds: float) -> str:
    minutes, rest = divmod(round(1000 * seconds), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{rest / 1000:06.3f}"


def read_video(source: Source, options: EmbedOptions) -> Collection:
    if len(source.paths) > 1:
        raise InputError(
            f"{source.key}: a video is a collection by itself. For several, use batch."
        )
    source, fps = Source(source.key, source.paths[0]), options.fps or FPS
    path, embedder = source.existing_path(), embedder_for(options.model)
    place, key = cache_file(path, embedder.provenance.signature), f"{_VERSION}:{fps}:{stamp(path)}"
    if str((saved := cached_arrays(place)).get("key")) != key:
        keep_arrays(place, **(saved := _embedded(source, fps, embedder, options.progress)), key=key)
    times, facts, note = saved["times"], saved["facts"], str(saved["note"])
    if note and options.is_private:
        raise InputError(f"{source.key}: {source.name} is cut short or damaged. Mend it.")
    frames = Frames(source, times, Pictures(saved["thumbnails"], None, facts), fps)
    shots, weights = find_shots(saved["thumbnails"], frames.flaws() == 0)
    columns = {
        "ids": np.array([*map(timestamp, times)], object),
        "time": times.round(3),
        "shot": shots,
        "sharpness": facts["sharpness"].astype(float).round(2),
        "shot_weight": weights,
    }
    return Collection(
        name=source.name,
        features=saved["features"],
        metadata=Metadata(columns),
        id_column="ids",
        medium=frames,
        provenance=embedder.provenance,
        notes=(note,) if note else (),
    )


def _embedded(source: Source, fps: float, embedder: Embedder, progress: Progress) -> dict[str, Any]:
    """The arrays of a video's frames. Each thread reads a stretch of it."""
    from smisum.data.video.decoding import Video

    with Video(source) as whole:
        longest = max(_SHORTEST_STRETCH, whole.duration / thread_count() + 1) * fps
        total = round(whole.duration * fps)
    starts = [span.start for span in spans(total * whole.can_seek, math.ceil(longest))]
    batches, is_stopped, caller = list[tuple[Array, ...]](), Event(), get_ident()

    def read(slots: range) -> Video:
        try:
            with Video(source, thread_count() // len(starts)) as video:
                samples = video.sampled(fps, slots, embedder.side)
                for batch in batched(
                    takewhile(lambda _: not is_stopped.is_set(), samples), _BATCH, strict=False
                ):
                    times, images, greys = zip(*batch, strict=True)
                    thumbnails = np.array([*map(thumbnail_of, images)])
                    facts = np.array([*map(measured, greys, thumbnails, repeat(video.size))], FACTS)
                    batches.append((np.array(times), embedder(images), thumbnails, facts))
                    if get_ident() == caller:
                        progress(min(_BATCH * len(batches), total), total)
        except BaseException:  # Ctrl-C stops the other threads too.
            is_stopped.set()
            raise
        return video

    videos = run_all(read, [*map(range, starts, [*starts[1:], sys.maxsize], strict=True)])
    if not batches:
        raise InputError(f"{source.name}: no frame of it can be read. Check the file.")
    batches.sort(key=lambda batch: batch[0][0])
    arrays = map(np.concatenate, zip(*batches, strict=True))
    reached = max(video.reached for video in videos)
    is_damaged = whole.ends_early(reached) or any(video.is_damaged for video in videos)
    note = f"The video is cut short or damaged. What could be read ends at {timestamp(reached)}."
    return dict(
        zip(("times", "features", "thumbnails", "facts"), arrays, strict=True),
        note=note * is_damaged,
    )
