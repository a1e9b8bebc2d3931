"""smisum against its peers on one problem, whole process against whole process."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import smisum
from benchmarks import workspace
from benchmarks.timing import time_process

SMISUM = Path(sys.executable).with_name("smisum")


@dataclass(frozen=True)
class Race:
    data: str = "components"
    size: int = 10_000
    budget: int = 100
    function: str = "facility_location"
    mode: str = "generic"
    bandwidth: float | None = None
    peers: tuple[str, ...] = ("apricot", "submodlib")

    def run(self, repeats: int) -> dict[str, str]:
        task = self._task()
        spec = {key: value for key, value in task.items() if key != "bandwidth"}
        spec["mode"] = self.mode
        spec["scale"] = "none"
        if self.bandwidth:
            spec["similarity"] = {"name": "rbf", "bandwidth": self.bandwidth}
        flags = [
            f"--set={key}={json.dumps(value) if isinstance(value, dict) else value}"
            for key, value in spec.items()
        ]
        ours = time_process([SMISUM, "select", *flags], repeats)
        script = workspace.HERE / "peers/run.py"
        theirs = {
            peer: time_process([workspace.peer_python(), script, peer, json.dumps(task)], repeats)
            for peer in self.peers
        }
        fastest = min(theirs.values(), key=lambda timing: timing.seconds)
        our_picks, their_picks = (list(map(int, run.output.split())) for run in (ours, fastest))
        our_value, their_value = (
            smisum.evaluate(selection=picks, **spec).value for picks in (our_picks, their_picks)
        )
        return {
            "smisum": f"{ours.seconds:.2f} s, {ours.gigabytes:.2f} GB",
            "against": "; ".join(
                f"{peer} {run.seconds:.1f} s, {run.gigabytes:.1f} GB"
                for peer, run in theirs.items()
            ),
            "ratio": f"{fastest.seconds / ours.seconds:.1f}× faster",
            "answer": "same picks"
            if our_picks == their_picks
            else f"{our_value / their_value:.6f} of its value",
        }

    def _task(self) -> dict[str, object]:
        task: dict[str, object] = {
            "features": str(workspace.feature_file(self.data, self.size)),
            "budget": self.budget,
            "function": self.function,
            "bandwidth": self.bandwidth,
        }
        for key, modes in {"query": "smimax csmimax", "private": "cgmax csmimax"}.items():
            if self.mode in modes.split():
                task[key] = str(workspace.outside_file(self.data, key))
        return task
