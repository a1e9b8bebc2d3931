"""Holding a replay against the result that it repeats."""

from smisum.assembly.job import Job
from smisum.assembly.privacy import another_set
from smisum.assembly.scoring import Scorer
from smisum.compute.arrays import as_indices
from smisum.result import Result
from smisum.spec.load import Written

_ROUNDING = 0.011


def check_replay(written: Written, result: Result, job: Job) -> None:
    """Where the spec is the stored one and the picks are not, add a note or refuse the run."""
    stored = written.result
    if stored is None or written.keys != result.spec or "indices" not in stored:
        return
    if (stored["indices"], stored.get("blocks")) == (result.indices, result.blocks):
        return
    picks = as_indices(stored["indices"])
    then = stored.get("metrics", {}).get("private_representation")
    if then is not None and picks.max(initial=0) < len(job.collection):
        now = Scorer(job).metrics(picks).private_representation
        if abs((now or 0) - then) > _ROUNDING:
            raise another_set("private")
    result.notes.append(
        "These picks differ from the stored result's. Either an input has changed, or smisum has: "
        "an approximate search and a fixed fault can give other picks."
    )
