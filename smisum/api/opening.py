"""Opening the job of a spec that may hold sets from Python."""

from contextlib import AbstractContextManager

from smisum.core.device import computing_on
from smisum.core.tiles import Progress, no_progress
from smisum.data.collection import Collection
from smisum.spec.schema import Spec
from smisum.tasks.inputs import load_collection
from smisum.tasks.job import Job, open_job
from smisum.tasks.python_sets import has_python_sets, with_sets_spelled_out


def with_plain_sets(spec: Spec, progress: Progress = no_progress) -> tuple[Spec, Collection | None]:
    """The spec with sets that a result can record; and its collection, if that had to be read."""
    if not has_python_sets(spec):
        return spec, None
    with computing_on(spec.device):
        collection = load_collection(spec, progress)
        return with_sets_spelled_out(spec, collection), collection


def open_python_job(
    spec: Spec, progress: Progress = no_progress, *, needs_objective: bool = True
) -> AbstractContextManager[Job]:
    spec, collection = with_plain_sets(spec, progress)
    return open_job(spec, progress, collection=collection, needs_objective=needs_objective)
