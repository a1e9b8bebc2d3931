"""The metrics of a summary."""

from collections import Counter

from smisum.assembly.job import Job
from smisum.assembly.references import read_summaries, word_counter
from smisum.collection.collection import as_text
from smisum.compute.arrays import Indices
from smisum.evaluation.representation import representation
from smisum.evaluation.vrouge import Vrouge, vrouge
from smisum.result import Metrics


class Scorer:
    """Reads the references at once, so that a bad file is found before the long work."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self.notes: list[str] = []
        self.references: list[Indices] = []
        if (references := job.spec.references) is not None:
            self.references = read_summaries(references.summaries, job.collection)
            self._count_words, self.notes = word_counter(references.words, job.view, job.spec.seed)

    def metrics(self, picks: Indices) -> Metrics:
        metrics = Metrics(
            query_representation=self._representation(picks, "query"),
            private_representation=self._representation(picks, "private"),
            labels=self._labels(picks),
        )
        if self.references:
            scores = vrouge(picks, self.references, self._count_words)
            metrics.vrouge, metrics.vrouge_precision = scores
        return self._job.privacy.public_metrics(metrics)

    def agreement(self, position: int) -> Vrouge:
        """One reference's VROUGE against the others."""
        others = [each for at, each in enumerate(self.references) if at != position]
        return vrouge(self.references[position], others, self._count_words)

    def _representation(self, picks: Indices, key: str) -> float | None:
        items = self._job.space.originals(key)
        return representation(self._job.view.kernel.unpruned, picks, items) if len(items) else None

    def _labels(self, picks: Indices) -> dict[str, int] | None:
        collection = self._job.collection
        if collection.label_column is None:
            return None
        public = picks[~self._job.privacy.is_private[picks]]
        return dict(
            Counter(as_text(collection.metadata[collection.label_column][public])).most_common()
        )
