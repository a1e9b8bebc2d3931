"""The engine by its constructors, for tests that choose a kernel's tiles or a problem."""

import numpy as np

from smisum.core.device import Device
from smisum.solvers.constraints import Constraints
from smisum.solvers.problem import Problem
from smisum.solvers.tie_breaks import ByScores
from smisum.spec.load import load_spec
from smisum.tasks.job import open_job


class Tiles(Device):
    """The host with tiles of another side. Like a GPU, it can keep estimates from being stored."""

    def __init__(self, side, *, stores=True):
        self.tile_side, self.is_host = side, stores


def function_of(**keys):
    """The function that a spec with these keys names."""
    with open_job(load_spec(None, keys.items())) as job:
        return job.builder.function(job.function)[0]


def problem_of(objective, size, budget=None):
    return Problem(
        objective=objective,
        candidates=np.arange(size),
        constraints=Constraints(budget=budget),
        tie_break=ByScores(np.zeros(size)),
    )
