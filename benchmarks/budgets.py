"""The rows of the speed table for large budgets, and for inputs that are hard for a search."""

import json
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import smisum
from benchmarks import workspace
from benchmarks.timing import Line, Timing, time_process, time_select
from benchmarks.yardsticks import gram_seconds
from smisum.core.tiles import spans

_JUDGED_ROWS = 20_000
_LOOP = """
import sys, numpy, smisum
rows, labels = numpy.load(sys.argv[1]), numpy.load(sys.argv[2])["label"]
for at in numpy.split(labels.argsort(kind="stable"), numpy.bincount(labels).cumsum()[:-1]):
    smisum.select(rows[at], budget="5%")
"""


def picks_of(timing: Timing) -> list[int]:
    return json.loads(timing.output)["indices"]


def peer(name: str, path: Path, budget: int) -> tuple[Timing, float]:
    script = workspace.HERE / "peers/clustering.py"
    timing = time_process([workspace.peer_python(), script, name, path, budget])
    return timing, smisum.evaluate(path, selection=[*map(int, timing.output.split())]).value


def tenth_of_60k() -> Line:
    path = workspace.feature_file("components", 60_000)
    ours = time_select({"features": path, "budget": 6000, "optimizer": "fast"})
    passes, (faiss, theirs) = ours.seconds / gram_seconds(), peer("faiss", path, 6000)
    chance, greedy = (
        smisum.select(path, budget=6000, optimizer=x).value for x in ("random", "lazy")
    )
    share, their_share = (
        (x - chance) / (greedy - chance) for x in (json.loads(ours.output)["value"], theirs)
    )
    speed_up = faiss.seconds / ours.seconds
    return Line(
        ours,
        f"faiss k-means {faiss.seconds:.1f} s, {their_share:.0%} of greedy's gain",
        f"{speed_up:.1f}× faster, {passes:.2f} passes, {share:.1%} of greedy's gain",
        "4×, 0.33 passes, 98%",
        speed_up >= 4 and passes <= 1 / 3 and share >= 0.98,
    )


@dataclass(frozen=True)
class Swaps:
    """Local search on 10,000 items against FasterPAM, with its matrix."""

    budget: int

    def __call__(self) -> Line:
        path = workspace.feature_file("components", 10_000)
        ours = time_select({"features": path, "budget": self.budget, "optimizer": "local_search"})
        timing, value = peer("fasterpam", path, self.budget)
        speed_up, share = timing.seconds / ours.seconds, json.loads(ours.output)["value"] / value
        ratio = f"{speed_up:.1f}× faster, {share:.2%} of its value"
        met = speed_up >= 3 and share >= 0.999
        return Line(ours, f"FasterPAM {timing.seconds:.1f} s", ratio, "3×, 99.9%", met)


@dataclass(frozen=True)
class InPasses:
    """A run against a Gram pass over the 60,000 items."""

    most: float
    kind: str
    size: int
    keys: Mapping[str, object] = field(default_factory=dict)
    command: str = "select"

    def __call__(self) -> Line:
        spec = {"features": workspace.feature_file(self.kind, self.size), **self.keys}
        if "limits" in spec:
            spec["query"] = workspace.outside_file("components", "query")
        ours, gram = time_select(spec, self.command), gram_seconds()
        passes, against = ours.seconds / gram, f"Gram pass {gram:.1f} s"
        return Line(
            ours, against, f"{passes:.2f} passes", f"{self.most:g} passes", passes <= self.most
        )


def doubling() -> Line:
    sizes = 100_000, 250_000, 500_000, 1_000_000, 2_000_000
    runs = [
        time_select({"features": workspace.feature_file("resampled", size), "budget": "10%"})
        for size in sizes
    ]
    seconds = np.array([run.seconds for run in runs])
    factor = 2 ** np.polyfit(np.log(sizes), np.log(seconds), 1)[0]
    against = ", ".join(f"{x:.1f}" for x in seconds[:-1]) + " s for the smaller ones"
    return Line(runs[-1], against, f"{factor:.2f}× for each doubling", "2.3×", factor <= 2.3)


def per_class() -> Line:
    path, labels = workspace.feature_file("resampled", 200_000), workspace.WORK / "classes.npz"
    classes = np.random.default_rng(0).integers(0, 1000, 200_000)
    np.savez(labels, features=np.zeros((200_000, 1)), label=classes)
    ours = time_select({"features": path, "metadata": labels, "per": "label", "budget": "5%"})
    loop = time_process([sys.executable, "-c", _LOOP, path, labels])
    ratio = loop.seconds / ours.seconds
    return Line(ours, f"a loop {loop.seconds:.1f} s", f"{ratio:.1f}× faster", "1×", ratio >= 1)


def ten_million() -> Line:
    """One in a hundred, by workers that read Parquet shards, against `fast` on the same."""
    folder, read = workspace.resampled_shards()
    ours, fast = (
        time_select({"features": folder, "budget": "1%", "optimizer": name})
        for name in ("distributed", "fast")
    )
    random = np.random.default_rng(0)
    judges = _directions(read, random.choice(10**7, _JUDGED_ROWS, replace=False))

    def value(picks: np.ndarray) -> float:
        units = _directions(read, picks)
        return np.mean([(judges[x] @ units.T).max(axis=1).mean() for x in spans(_JUDGED_ROWS, 500)])

    chance = value(random.choice(10**7, 10**5, replace=False))
    share = (value(np.array(picks_of(ours))) - chance) / (value(np.array(picks_of(fast))) - chance)
    against = f"`fast` {fast.seconds:.0f} s, {fast.gigabytes:.1f} GB"
    met = share >= 0.95 and ours.gigabytes <= 2
    return Line(ours, against, f"{share:.1%} of its gain", "95%, 2 GB", met)


def _directions(read: Callable[[np.ndarray], np.ndarray], rows: np.ndarray) -> np.ndarray:
    found = read(np.sort(rows))
    return found / np.linalg.norm(found, axis=1, keepdims=True)
