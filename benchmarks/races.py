"""smisum against its peers on one problem, whole process against whole process."""

import json
from dataclasses import dataclass

import smisum
from benchmarks import workspace
from benchmarks.timing import Line, time_process, time_select


@dataclass(frozen=True)
class Race:
    speed_up: float
    """The target."""
    data: str = "components"
    size: int = 10_000
    budget: int = 100
    function: str = "facility_location"
    mode: str = "generic"
    bandwidth: float | None = None
    peers: tuple[str, ...] = ("apricot", "submodlib")

    def __call__(self) -> Line:
        task = self._task()
        similarity = {"name": "rbf", "bandwidth": self.bandwidth} if self.bandwidth else "cosine"
        spec = task | {"mode": self.mode, "scale": "none", "similarity": similarity}
        if "private" in task:  # The peers bar no look-alikes.
            spec["private"] = {"features": task["private"], "lookalikes": "allow"}
        ours = time_select(spec)
        script, argument = (
            workspace.HERE / "peers/run.py",
            json.dumps(task | {"bandwidth": self.bandwidth}),
        )
        theirs = {
            peer: time_process([workspace.peer_python(), script, peer, argument])
            for peer in self.peers
        }
        fastest = min(theirs.values(), key=lambda timing: timing.seconds)
        result, picks = json.loads(ours.output), list(map(int, fastest.output.split()))
        share = result["value"] / smisum.evaluate(selection=picks, **spec).value
        answer = "same picks" if picks == result["indices"] else f"{share:.2%} of its value"
        against = (
            f"{peer} {run.seconds:.1f} s, {run.gigabytes:.1f} GB" for peer, run in theirs.items()
        )
        ratio = fastest.seconds / ours.seconds
        verdict = f"{ratio:.1f}× faster, {answer}"
        return Line(
            ours, "; ".join(against), verdict, f"{self.speed_up:g}×", ratio >= self.speed_up
        )

    def _task(self) -> dict[str, object]:
        task: dict[str, object] = {
            "features": str(workspace.feature_file(self.data, self.size)),
            "budget": self.budget,
            "function": self.function,
        }
        for key, modes in {"query": "smimax csmimax", "private": "cgmax csmimax"}.items():
            if self.mode in modes.split():
                task[key] = str(workspace.outside_file(self.data, key))
        return task
