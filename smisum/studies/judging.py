"""Scoring any run's picks in one way, whatever it optimized."""

import numpy as np
from msgspec.structs import replace

from smisum.assembly.job import Job
from smisum.assembly.scoring import Scorer
from smisum.collection.collection import Collection
from smisum.compute.arrays import Indices
from smisum.compute.randomness import Randomness
from smisum.evaluation.representation import diversity, representation
from smisum.spec.modes import infer_mode
from smisum.spec.schema import Spec

Scores = dict[str, float]

# A random summary costs n·k similarities, so a large collection gets few.
_RANDOM_CELLS = 2e8
_RANDOM_TRIALS = (5, 30)


class Judge:
    def __init__(self, frame: Spec, collection: Collection) -> None:
        self.frame = frame
        # With its mode named, a job seeks no default strength.
        self._job = Job(replace(frame, mode=infer_mode(frame.given_keys)), collection)
        self._scorer = Scorer(self._job)
        self.notes = [*self._job.privacy.notes, *self._scorer.notes]

    def scores(self, picks: Indices) -> Scores:
        kernel, public = (
            self._job.view.kernel.unpruned,
            np.flatnonzero(~self._job.privacy.is_private),
        )
        return {
            "coverage": representation(kernel, picks, public),
            "diversity": diversity(kernel, picks),
            **self._scorer.metrics(picks).numbers(),
        }

    def at_random(self, size: int) -> list[Scores]:
        pickable, randomness = self._job.sets.pickable, Randomness(self.frame.seed)
        trials = int(np.clip(_RANDOM_CELLS / (len(pickable) * size + 1), *_RANDOM_TRIALS))
        return [self.scores(randomness.sample(pickable, size)) for _ in range(trials)]

    def of_references(self) -> list[Scores]:
        """Each reference summary, with its VROUGE against the others."""
        references = self._scorer.references
        return [
            self.scores(reference)
            | {"size": len(reference)}
            | dict(zip(("vrouge", "vrouge_precision"), self._scorer.agreement(at), strict=True))
            for at, reference in enumerate(references if len(references) > 1 else ())
        ]
