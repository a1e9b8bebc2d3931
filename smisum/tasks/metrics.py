"""The metrics of a summary, which do not depend on the objective that chose it."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from smisum.core.arrays import Array, Indices, Randomness
from smisum.core.points import Points, first_rejected
from smisum.core.tiles import map_rows
from smisum.data.columns import as_text
from smisum.data.medium import WordCounts
from smisum.kernels.kernel import Kernel
from smisum.kernels.precomputed import DistancesSettings
from smisum.tasks.job import Job
from smisum.tasks.results import Metrics
from smisum.tasks.view import View

# A record's date is a whole number of seconds, and as a count it would drown every other word.
_LEAST_DATE = 10_000_000


class Vrouge(NamedTuple):
    """A summary's VROUGE scores."""

    recall: float
    precision: float


class Scorer:
    """Scores a job's summaries. It makes VROUGE's words once, for any number of them."""

    def __init__(self, job: Job) -> None:
        self._job, self.references = job, job.inputs.references
        self.notes: list[str] = []
        self.texts = [
            *filter(None, map(self._text, self.references)),
            *job.inputs.written_references,
        ]
        """Every reference as text, if the items are."""
        if self.references:
            self._count_words, self.notes = _word_counter(job)

    def metrics(self, picks: Indices) -> Metrics:
        metrics = steering_metrics(self._job, picks)
        metrics.labels = self._labels(picks)
        metrics.total_distance = _total_distance(self._job, picks)
        if self.references:
            scores = vrouge(picks, self.references, self._count_words)
            metrics.vrouge, metrics.vrouge_precision = scores
        if self.texts:
            from smisum.data.text.rouge import rouge

            metrics.rouge1, metrics.rouge2 = rouge(self._text(picks), self.texts)
        return metrics

    def agreements(self) -> list[dict[str, float]]:
        """Each reference's scores against the others, the written ones last."""
        scores = [dict[str, float]() for _ in self.texts or self.references]
        for at, own in enumerate(self.references if len(self.references) > 1 else ()):
            others = [*self.references[:at], *self.references[at + 1 :]]
            scores[at]["vrouge"], scores[at]["vrouge_precision"] = vrouge(
                own, others, self._count_words
            )
        for at, text in enumerate(self.texts if len(self.texts) > 1 else ()):
            from smisum.data.text.rouge import rouge

            scores[at]["rouge1"], scores[at]["rouge2"] = rouge(
                text, self.texts[:at] + self.texts[at + 1 :]
            )
        return scores

    def _text(self, picks: Indices) -> str:
        passages = self._job.collection.passages
        return "" if passages is None else " ".join(passages.listed(np.sort(picks)))

    def _labels(self, picks: Indices) -> dict[str, int] | None:
        collection = self._job.collection
        if collection.label_column is None:
            return None
        public = picks[~self._job.privacy.is_private[picks]]
        return dict(
            Counter(as_text(collection.metadata[collection.label_column][public])).most_common()
        )


def steering_metrics(job: Job, picks: Indices) -> Metrics:
    """How well a summary stands for the query and for the private set."""

    def of_set(key: str) -> float | None:
        items = job.view.space.originals(key)
        return representation(job.view.similarity.unpruned, picks, items) if len(items) else None

    return job.privacy.public_metrics(
        Metrics(query_representation=of_set("query"), private_representation=of_set("private"))
    )


def _total_distance(job: Job, picks: Indices) -> float | None:
    """The cost of k-medoids: the distances to the nearest picks, over the items not barred."""
    if not isinstance(job.view.settings, DistancesSettings) or not len(picks):
        return None
    matrix = job.collection.features
    nearest = map_rows(lambda span: matrix[span, picks].min(axis=1), len(matrix), len(picks))
    weights = 1.0 if job.item_weights is None else job.item_weights
    return float((weights * nearest.astype(np.float64))[~job.privacy.is_barred].sum())


def _word_counter(job: Job) -> tuple[WordCounts, list[str]]:
    """How to count VROUGE's words, and any note about it."""
    counts, view, seed = job.inputs.words, job.view, job.spec.seed
    if counts is None and job.collection.medium is not None:
        count_words, note = job.collection.medium.word_counter(seed)
        return count_words, [note] if note else []
    if counts is None and not _holds_counts(view):
        from smisum.data.codebook import Codebook

        codebook = Codebook(view.similarity.points, Randomness(seed))
        return codebook.count_words, [
            f"VROUGE's words are a k-means codebook of the features ({codebook.size} words, seed "
            f"{seed}). Give references.words to use your own."
        ]
    points = view.points if counts is None else Points(counts.features)
    return lambda items: points[items].sum(axis=0), []


def _holds_counts(view: View) -> bool:
    accepts = _is_count if view.collection.categories is None else _is_count_or_gap
    return not (view.is_precomputed or first_rejected(view.collection.features, accepts))


def _is_count_or_gap(cells: Array) -> Array:
    return np.asarray(np.isnan(cells) | (_is_count(cells) & (cells < _LEAST_DATE)))


def _is_count(values: Array) -> Array:
    return np.asarray((values >= 0) & (values % 1 == 0))


def vrouge(summary: Indices, references: Sequence[Indices], count_words: WordCounts) -> Vrouge:
    """VROUGE (Tschiatschek and others, 2014): the words that a summary shares with references."""
    own = count_words(summary)
    theirs = np.array([count_words(reference) for reference in references])
    shared = float(np.minimum(own, theirs).sum())
    if shared == 0:
        return Vrouge(0.0, 0.0)
    return Vrouge(shared / float(theirs.sum()), shared / float(len(references) * own.sum()))


def representation(kernel: Kernel, summary: Indices, items: Indices) -> float:
    """The mean, over the items, of the similarity to the closest pick."""
    return float(kernel.maxima(items, summary).mean())


def diversity(kernel: Kernel, summary: Indices) -> float:
    """One less the mean, over the picks, of the similarity to the closest other pick."""

    def closest(span: slice) -> Array:
        block = kernel.exact(summary[span], summary)
        return np.asarray(block.max(axis=1, initial=0, where=summary[span, None] != summary))

    return 1 - float(map_rows(closest, len(summary), len(summary)).sum()) / max(1, len(summary))
