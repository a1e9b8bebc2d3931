"""The medium of video: some frames a second, with their shots."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from smisum.core.arrays import Array
from smisum.core.errors import InputError
from smisum.core.files import cache_file, cached_arrays, copy_whole, keep_arrays
from smisum.data.collection import Collection, Metadata
from smisum.data.folders import stamp
from smisum.data.images import Visual
from smisum.data.images.embedders import Embedder, embedder_for
from smisum.data.images.facts import FACTS, MEASURED_SIDE, Pictures, measured, thumbnail_of
from smisum.data.medium import BLURRED, EmbedOptions, Preview
from smisum.data.source import Source
from smisum.data.video.shots import find_shots, find_transitions, shot_weights

FPS = 2.0
_VERSION, _BATCH, _JPEG_QUALITY = 1, 16, 95


@dataclass(frozen=True, eq=False)
class Frames(Visual):
    """The frames behind a collection's rows."""

    noun: ClassVar[str] = "frame"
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
            np.maximum(flaws, BLURRED * find_transitions(self.known.thumbnails, self.times))
        )

    def previews(self, wanted: Sequence[tuple[int, int]]) -> list[Preview | None]:
        from smisum.data.images.decoding import as_preview

        sides: dict[int, set[int]] = {}
        for row, side in wanted:
            sides.setdefault(row, set()).add(side)
        found = {
            (row, side): as_preview(image.copy(), side)
            for row, image in self._images([*sides], MEASURED_SIDE)
            for side in sides[row]
        }
        return [found.get(each) for each in wanted]

    def export(self, rows_by_folder: Mapping[Path, Sequence[int]]) -> int:
        folders = {row: folder for folder, rows in rows_by_folder.items() for row in rows}
        renamed = 0
        with tempfile.TemporaryDirectory() as drafts:
            for row, image in self._images([*folders], None):
                image.save(draft := Path(drafts, "frame.jpg"), quality=_JPEG_QUALITY)
                target = folders[row] / f"{timestamp(self.times[row]).replace(':', '-')}.jpg"
                renamed += copy_whole(draft, target) != target
        return renamed

    def _images(self, rows: list[int], side: int | None) -> Iterator[tuple[int, Any]]:
        from smisum.data.video.decoding import Video

        with Video(self.source) as video:
            rows = sorted(rows)
            yield from zip(rows, video.images_at(self.times[rows].tolist(), side), strict=True)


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
        keep_arrays(place, **(saved := _embedded(source, fps, embedder, options)), key=key)
    times, facts, note = saved["times"], saved["facts"], str(saved["note"])
    if note and options.is_private:
        raise InputError(f"{source.key}: {source.name} is cut short or damaged. Mend it.")
    frames = Frames(source, times, Pictures(saved["thumbnails"], None, facts), fps)
    shots = find_shots(saved["thumbnails"], frames.flaws() == 0)
    columns = {
        "ids": np.array([*map(timestamp, times)], object),
        "time": times.round(3),
        "shot": shots,
        "sharpness": facts["sharpness"].astype(float).round(2),
        "shot_weight": shot_weights(shots, frames.flaws() == 0),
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


def _embedded(
    source: Source, fps: float, embedder: Embedder, options: EmbedOptions
) -> dict[str, Any]:
    from smisum.data.video.decoding import Video

    parts: dict[str, list[Array]] = {"times": [], "features": [], "thumbnails": [], "facts": []}
    with Video(source) as video:
        sampled = video.sampled(fps, MEASURED_SIDE)
        while batch := [*islice(sampled, _BATCH)]:
            times, images = zip(*batch, strict=True)
            small = [x.reduce(max(1, min(x.size) // embedder.side)) for x in images]
            thumbnails = [*map(thumbnail_of, small)]
            facts = [
                measured(x.convert("L"), y, video.size)
                for x, y in zip(images, thumbnails, strict=True)
            ]
            made = np.array(times), embedder(small), np.array(thumbnails), np.array(facts, FACTS)
            for part, array in zip(parts.values(), made, strict=True):
                part.append(array)
            options.progress(round(times[-1]), round(max(video.duration, times[-1])))
    if not parts["times"]:
        raise InputError(f"{source.name}: no frame of it can be read. Check the file.")
    end = timestamp(video.reached)
    note = f"The video is cut short or damaged. What could be read ends at {end}."
    return {name: np.concatenate(parts.pop(name)) for name in [*parts]} | {
        "note": note * video.is_damaged
    }
