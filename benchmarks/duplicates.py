"""The rows of the speed table for `smisum duplicates`."""

import json
from dataclasses import dataclass

import numpy as np

from benchmarks import workspace
from benchmarks.timing import Line, time_process, time_select
from benchmarks.yardsticks import gram_seconds
from smisum.core.tiles import spans


@dataclass(frozen=True)
class Duplicates:
    kind: str
    size: int
    threshold: float

    def __call__(self) -> Line:
        path = workspace.feature_file(self.kind, self.size)
        ours = time_select({"features": path, "threshold": self.threshold}, "duplicates")
        script = workspace.HERE / "peers/duplicates.py"
        theirs = time_process(
            [workspace.peer_python("media"), script, "semhash", path, self.threshold]
        )
        is_exact = json.loads(ours.output)["keep"] == brute_force(np.load(path), self.threshold)
        ratio, passes = theirs.seconds / ours.seconds, ours.seconds / gram_seconds()
        verdict = (
            f"{ratio:.1f}× faster, {passes:.2f} passes, {'exact' if is_exact else 'not exact'}"
        )
        is_met = is_exact and ratio >= 2 and passes <= 0.3
        return Line(ours, f"SemHash {theirs.seconds:.1f} s", verdict, "2×, 0.3 passes", is_met)


def brute_force(rows: np.ndarray, threshold: float) -> list[int]:
    units = rows / np.linalg.norm(rows.astype(float), axis=1, keepdims=True)
    is_kept = np.ones(len(rows), bool)
    for span in spans(len(rows), 500):
        for row, is_near in enumerate(units[span] @ units[: span.stop].T >= threshold, span.start):
            is_kept[row] = not (is_near[:row] & is_kept[:row]).any()
    return np.flatnonzero(is_kept).tolist()
