"""Refusing work that cannot fit in memory, before it starts."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from smisum.errors import InputError

# Smaller requests always fit, and are not worth the look.
_NEGLIGIBLE_BYTES = 1 << 26


def memory_limit() -> float:
    """The least of the machine's memory, the container's limit and the process's."""
    limits = [float("inf")]
    if sys.platform != "win32":
        import resource

        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
        limits += [
            resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)
        ]
    for name in "memory.max", "memory/memory.limit_in_bytes":
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limit for limit in limits if limit > 0)


def require_memory(needed: float, what: str, way_out: str) -> None:
    if needed > _NEGLIGIBLE_BYTES and needed > (limit := memory_limit()):
        raise InputError(
            f"{what} would need {needed / 1e9:,.1f} GB of memory, and there is {limit / 1e9:,.1f} "
            f"GB. {way_out}."
        )
