"""Timing a whole process."""

import json
import statistics
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass

# A child's peak memory counts what its parent held when it forked, so a small process starts it.
_LAUNCHER = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, text=True, check=True)
seconds = time.perf_counter() - start
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(json.dumps([seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e9, done.stdout]))
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    gigabytes: float
    output: str


def time_process(command: Sequence[object], repeats: int) -> Timing:
    """The median time and the highest peak memory of several runs."""
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    runs = []
    for _ in range(repeats):
        done = subprocess.run(launch, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{command} failed:\n{done.stderr}")
        runs.append(json.loads(done.stdout))
    seconds, gigabytes, outputs = zip(*runs, strict=True)
    return Timing(statistics.median(seconds), max(gigabytes), outputs[-1])
