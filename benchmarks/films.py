"""The row of the speed table for video."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import workspace
from benchmarks.timing import SMISUM, Line, time_process

SECONDS, RATE, SIZE = (2, 30, 5, 12, 3, 22, 8, 2, 16, 4, 27, 6), 25, (1280, 720)


def film() -> Path:
    """Slow pans over twelve photographs, in H.264."""
    if not (path := workspace.WORK / "film.mp4").exists():
        import av

        with av.open(draft := path.with_stem("draft"), "w") as container:
            stream = container.add_stream("libx264", RATE, options={"preset": "veryfast"})
            stream.codec_context.width, stream.codec_context.height = SIZE
            for scene, seconds in zip(
                sorted(workspace.PHOTOGRAPHS.glob("*.jpg")), SECONDS, strict=False
            ):
                pixels = np.asarray(Image.open(scene).convert("RGB").resize((1600, 900)))
                for step in np.linspace(0, 180, RATE * seconds).astype(int):
                    crop = pixels[step : step + SIZE[1], step : step + SIZE[0]].copy()
                    container.mux(stream.encode(av.VideoFrame.from_ndarray(crop, "rgb24")))
            container.mux(stream.encode())
        draft.rename(path)
    return path


def storyboard() -> Line:
    out = workspace.WORK / "frames"
    command = [SMISUM, "select", film(), "-k", 12, "--copy-to", out, "--format=json"]
    ours = time_process(["env", f"SMISUM_CACHE={out}", *command], emptied=out)
    program = [workspace.peer_python("media"), "-m", "scenedetect", "-q", "-i", film(), "-o", out]
    theirs = time_process([*program, "detect-content", "save-images", "-n", 1], emptied=out)
    times = [60 * int(x[3:5]) + float(x[6:]) for x in json.loads(ours.output)["ids"]]
    met = len({*np.cumsum(SECONDS).searchsorted(times, "right")})
    ratio = theirs.seconds / ours.seconds
    verdict = f"{ratio:.1f}× faster, {met} scenes of 12"
    return Line(
        ours, f"PySceneDetect {theirs.seconds:.1f} s", verdict, "2×", ratio >= 2 and met == 12
    )
