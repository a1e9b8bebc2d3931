"""smisum against a yardstick from the same run, where no peer can take the problem."""

import json
import sys
import time
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

import smisum
from benchmarks import workspace
from benchmarks.timing import Line, Timing, time_process, time_select
from smisum.core.tiles import all_cores, run_all, spans


def product_seconds(left: np.ndarray, right: np.ndarray) -> float:
    """All of left·rightᵀ in float32 tiles on every core, thrown away."""

    def multiply(rows: slice) -> None:
        tile = np.empty((rows.stop - rows.start) * 1024, np.float32)
        for items in spans(len(right), 1024):
            shape = rows.stop - rows.start, items.stop - items.start
            np.matmul(left[rows], right[items].T, out=tile[: shape[0] * shape[1]].reshape(shape))

    with all_cores():
        start = time.perf_counter()
        run_all(multiply, spans(len(left), 512))
        return time.perf_counter() - start


def gram_seconds() -> float:
    features = np.array(workspace.fashion("components"))
    return product_seconds(features, features)


def large_run(**keys: object) -> tuple[Timing, float]:
    spec = {"features": workspace.feature_file("components", 60_000), "budget": 600} | keys
    timing = time_select(spec)
    return timing, json.loads(timing.output)["value"]


exact_run = cache(large_run)


def exact() -> Line:
    gram, (timing, _) = gram_seconds(), exact_run()
    passes = timing.seconds / gram
    met = passes <= 3 and timing.gigabytes <= 1
    return Line(timing, f"Gram pass {gram:.1f} s", f"{passes:.2f} passes", "3 passes, 1 GB", met)


def sampled() -> Line:
    gram, (timing, value) = gram_seconds(), large_run(optimizer="sampled")
    passes, share = timing.seconds / gram, value / exact_run()[1]
    ratio, met = f"{passes:.2f} passes, {share:.2%} of greedy", passes <= 0.5 and share >= 0.995
    return Line(timing, f"Gram pass {gram:.1f} s", ratio, "0.5 passes, 99.5%", met)


def distributed() -> Line:
    timing, value = large_run(optimizer={"name": "distributed", "workers": 4})
    share = value / exact_run()[1]
    return Line(timing, "exact greedy", f"{share:.2%} of its value", "98%", share >= 0.98)


def certify() -> Line:
    features = workspace.feature_file("components", 10_000)
    timing = time_select({"features": features, "budget": 100, "certify": True})
    result = json.loads(timing.output)
    share = result["value"] / result["upper_bound"]
    return Line(timing, "its upper bound", f"{share:.2%} proven", "98.5%", share >= 0.985)


def million() -> Line:
    path = workspace.feature_file("resampled", 1_000_000)
    features = np.load(path)
    assignment = product_seconds(features, features[:1000])
    timing = time_select({"features": path, "budget": 1000})
    baseline = smisum.evaluate(path, selection=_plainly_sampled(features, 1000)).value
    passes, share = timing.seconds / assignment, json.loads(timing.output)["value"] / baseline
    ratio = f"{passes:.1f} passes, {share:.2%} of plain sampling"
    met = passes <= 10 and timing.gigabytes <= 1.5 and share >= 1
    return Line(
        timing, f"assignment pass {assignment:.1f} s", ratio, "10 passes, 1.5 GB, 100%", met
    )


def _plainly_sampled(features: np.ndarray, budget: int) -> list[int]:
    """Greedy on 25,000 rows, and then each pick moved to the best item of its own cell."""
    units = features / np.linalg.norm(features, axis=1, keepdims=True)
    picks = units[smisum.select(units[:25_000], budget=budget).indices]
    owners = np.concatenate(
        [(units[rows] @ picks.T).argmax(axis=1) for rows in spans(len(units), 4096)]
    )
    cells = (np.flatnonzero(owners == position) for position in range(budget))
    return [int(cell[(units[cell] @ units[cell].sum(axis=0)).argmax()]) for cell in cells]


def bar(kind: str, size: int, budget: int) -> Line:
    """Five private bags with their look-alikes barred, against the same run with them allowed."""
    bags = np.flatnonzero(workspace.fashion("labels") == 8)[-5:]
    np.save(path := workspace.WORK / "bags.npy", workspace.fashion("components")[bags])
    spec = {"features": workspace.feature_file(kind, size), "budget": budget, "mode": "cgmax"}
    allowed, timing = (
        time_select(spec | {"private": {"features": str(path), "lookalikes": choice}})
        for choice in ("allow", "bar")
    )
    ratio = timing.seconds / allowed.seconds
    against = f"`allow` {allowed.seconds:.2f} s"
    return Line(timing, against, f"{ratio:.2f}× its time", "1.33×", ratio <= 4 / 3)


def start_up() -> Line:
    numpy = time_process([sys.executable, "-c", "import numpy"])
    timing = time_select({"features": workspace.feature_file("components", 100), "budget": 10})
    ratio = timing.seconds / numpy.seconds
    return Line(
        timing, f"`import numpy` {numpy.seconds:.2f} s", f"{ratio:.1f}× its time", "3×", ratio <= 3
    )


@dataclass(frozen=True)
class AgainstGeneric:
    """Another problem on the 10,000 items, against the generic run with 100 picks."""

    most: float
    keys: dict[str, object] = field(default_factory=dict)
    outside: tuple[str, ...] = ()

    def __call__(self) -> Line:
        spec: dict[str, object] = {
            "features": workspace.feature_file("components", 10_000),
            "budget": 100,
        }
        generic = time_select(spec)
        sets: dict[str, Path] = {
            key: workspace.outside_file("components", key) for key in self.outside
        }
        timing = time_select(
            spec | {"metadata": workspace.metadata_file(10_000)} | sets | self.keys
        )
        ratio = timing.seconds / generic.seconds
        against = f"generic {generic.seconds:.2f} s"
        return Line(
            timing, against, f"{ratio:.1f}× its time", f"{self.most:g}×", ratio <= self.most
        )
