"""The `rerank` rows of the speed table."""

import json
import sys
from dataclasses import dataclass

from benchmarks import workspace
from benchmarks.timing import Line, Timing, time_process

SCRIPT = workspace.HERE / "peers/rerank.py"


@dataclass(frozen=True)
class Rerank:
    """One call on generated hits, in process, against pyversity's MMR."""

    speed_up: float
    """The target."""
    size: int
    budget: int
    diversity: float = 0.5

    def __call__(self) -> Line:
        pythons = {"smisum": sys.executable, "pyversity": workspace.peer_python()}
        runs = [
            time_process([python, SCRIPT, library, self.size, self.budget, self.diversity])
            for library, python in pythons.items()
        ]
        ours, theirs = (json.loads(run.output) for run in runs)
        ratio = theirs["seconds"] / ours["seconds"]
        answer = "same picks" if ours["picks"] == theirs["picks"] else "other picks"
        return Line(
            Timing(ours["seconds"], runs[0].gigabytes, ""),
            f"pyversity {1000 * theirs['seconds']:.2f} ms",
            f"{ratio:.1f}× as fast, {answer}",
            f"{self.speed_up:.2g}×",
            ratio >= self.speed_up,
        )
