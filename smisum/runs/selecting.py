"""Running a spec, whatever its mode."""

from collections.abc import Iterator
from contextlib import contextmanager

from smisum.assembly.job import Job
from smisum.collection.collection import Collection
from smisum.compute.arrays import as_indices
from smisum.compute.device import computing_on
from smisum.errors import InputError
from smisum.functions.log_det import LogDetSettings
from smisum.optimizers.problem import Progress, no_progress
from smisum.result import Result
from smisum.runs.replays import replay_notes, require_same_private
from smisum.spec.load import Written
from smisum.spec.schema import Spec


def run_selection(spec: Spec, collection: Collection, progress: Progress = no_progress) -> Result:
    require_runnable(spec)
    with open_job(spec, collection) as job:
        return solve(job, progress)


@contextmanager
def open_job(spec: Spec, collection: Collection) -> Iterator[Job]:
    with computing_on(spec.device):
        yield Job(spec, collection)


def solve(job: Job, progress: Progress = no_progress, written: Written | None = None) -> Result:
    """`written` is the spec as it was read, which may be a result that this run repeats."""
    if written is not None and written.result is not None:
        require_same_private(written.result, job)
    result = _solve(job, progress)
    job.collection.require_unchanged()
    job.privacy.require_public(as_indices(result.indices))
    if written is not None:
        result.notes += replay_notes(written, result)
    return result


def _solve(job: Job, progress: Progress) -> Result:
    if job.spec.partition is not None:
        from smisum.runs.partitioning import split

        return split(job, job.spec.partition, progress)
    if job.spec.mode == "centroid":
        from smisum.runs.consensus import agree

        return agree(job, progress)
    from smisum.runs.summarizing import summarize

    return summarize(job, progress)


def require_mode(spec: Spec) -> None:
    """A spec that names sets and no mode passes the schema, because it suits `measure`."""
    spec.check_command("select")
    try:
        spec.check_mode()
    except ValueError as error:
        raise InputError(f"{error}.") from None


def require_runnable(spec: Spec) -> None:
    """All that can be refused before a file is read."""
    require_mode(spec)
    # A DPP's most likely set has a size of its own.
    is_map = isinstance(spec.function, LogDetSettings) and spec.function.ridge == 0
    is_capped = any(grouping.max is not None for grouping in spec.groups or ())
    is_bounded = is_map or is_capped or spec.budget or spec.until or spec.cost or spec.limits
    is_selecting = spec.resolved_mode not in ("partition", "centroid")
    if is_selecting and spec.optimizer.needs_bound and not is_bounded:
        raise InputError("budget: say how many items to pick, as in -k 10 or -k 5%.")
