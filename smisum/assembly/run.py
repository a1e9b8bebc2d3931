"""Running a spec, whatever its mode."""

from smisum.assembly.job import Job
from smisum.collection.collection import Collection
from smisum.compute.device import computing_on
from smisum.errors import InputError
from smisum.optimizers.problem import Progress, no_progress
from smisum.result import Result
from smisum.spec.schema import Spec


def run_selection(spec: Spec, collection: Collection, progress: Progress = no_progress) -> Result:
    require_mode(spec)
    with computing_on(spec.device):
        job = Job(spec, collection)
        if spec.partition is not None:
            from smisum.assembly.partitioning import split

            return split(job, spec.partition, progress)
        if spec.mode == "centroid":
            from smisum.assembly.consensus import agree

            return agree(job, progress)
        from smisum.assembly.summarizing import summarize

        return summarize(job, progress)


def require_mode(spec: Spec) -> None:
    """A spec that names sets and no mode passes the schema, because it suits `measure`."""
    try:
        spec.check_mode()
    except ValueError as error:
        raise InputError(f"{error}.") from None
