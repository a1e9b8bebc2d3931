"""Fitting a spec to reference summaries, and judging it on those that were held out: `learn`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from math import ceil
from statistics import fmean
from typing import Any, NamedTuple

import msgspec
import numpy as np
from scipy import sparse

from smisum.core.arrays import Floats, Indices, as_indices
from smisum.core.device import computing_on
from smisum.core.errors import InputError, counted
from smisum.core.points import row_keys
from smisum.core.tiles import Progress, run_all
from smisum.solvers.randomized import Random
from smisum.spec.schema import Spec
from smisum.spec.sections import NO_QUALITY
from smisum.spec.terms import Diversity, MixtureSettings, parts_of, share
from smisum.studies.learned import Learned, Scores, portable
from smisum.studies.regression import RIDGES, Design, Regression
from smisum.tasks.job import Job, open_job, resolve
from smisum.tasks.metrics import Scorer
from smisum.tasks.objective import build_objective
from smisum.tasks.selecting import require_mode, solve
from smisum.tasks.worth import WorthModel, as_bonuses, kind_of, predictors_of

_FOLDS, _SWEEPS = 10, 3
_MOST_TRIALS_EACH, _ENOUGH_TRIALS = 5, 60
_POWERS = 0.5, 1.0, 2.0, 4.0
_FACTORS = 0.0, 0.01, 0.1, 0.3, 3.0, 10.0, 100.0
# In standard errors: a correlation that shows some worth, and a gain that is no accident.
_CLEAR_CORRELATION, _CLEAR_GAIN = 3.5, 1.8


class Parameters(NamedTuple):
    """What is fitted beside the regression."""

    weights: tuple[float, ...] | None = None
    """Those of a mixture's parts and then λ, or None for the starting spec's own."""
    power: float = 0.0


@dataclass(frozen=True, eq=False)
class Example:
    """A collection with some of its references, which are held out together."""

    number: int
    """The collection's."""
    job: Job
    scorer: Scorer
    fold: int

    def scores(self, picks: Indices) -> Scores:
        return self.scorer.metrics(picks).numbers()


def learn(template: Spec, specs: Sequence[Spec], progress: Progress) -> Learned:
    """`specs` are the template made out for each collection."""
    jobs = _jobs(specs, progress)
    with computing_on(template.device):
        examples = _examples(jobs)
        worths, model = _regression(jobs, examples)
        search = _Search(examples, worths, progress)
        # Each fold is scored with the parameters that the others choose.
        folds = {x.fold: search.best([y for y in examples if y.fold != x.fold]) for x in examples}
        held_out = [search.scores(folds[x.fold], x) for x in examples]
        start = [search.scores(Parameters(), x) for x in examples]
        best = search.best(examples)
        has_gain = best != Parameters() and _is_clear(
            [*map(_merit, held_out)], [*map(_merit, start)]
        )
        scores = {
            "learned": held_out,
            "starting spec": start,
            "random": [*_at_random(examples)],
            "references": [x for job in jobs for x in Scorer(job).agreements() if x],
        }
    spec = _with_budget_of(template, jobs)
    model = msgspec.structs.replace(
        model, power=best.power, weights=model.weights if best.power else {}
    )
    notes = [*dict.fromkeys(note for job in jobs for note in job.notes if note.startswith("Used "))]
    notes.append(_verdict(best if has_gain else None, len(jobs), len(examples)))
    keys, left_out = portable(search.applied(best, spec) if has_gain else spec)
    if fmean(map(_merit, scores["random"])) > fmean(map(_merit, held_out if has_gain else start)):
        notes.append(
            "Random picks score higher than this spec. Start from another function, or from a "
            "mixture of several."
        )
    metrics = "rouge1", "rouge2", "vrouge", "vrouge_precision"
    means = {
        name: {key: fmean(own) for key in metrics if (own := [x[key] for x in each if key in x])}
        for name, each in scores.items()
    }
    for name, row in means.items():
        if row and "rouge1" not in row:
            row["f_score"] = fmean(map(_merit, scores[name]))
    return Learned(keys, model if has_gain else None, means, [*notes, *left_out])


def _jobs(specs: Sequence[Spec], progress: Progress) -> list[Job]:
    jobs = []
    for spec in specs:
        require_mode(spec)
        if spec.references is None:
            raise InputError("references: learn needs some, as in --references 'refs/{name}.json'.")
        if spec.learned is not None or spec.resolved_mode in ("partition", "centroid"):
            key = "learned" if spec.learned else spec.resolved_mode
            raise InputError(f"{key}: learn starts from a plain spec for picks. Remove the key.")
        with open_job(spec) as job:
            jobs.append(
                resolve(
                    _with_budget_of(job.spec.replace(item_weight=spec.item_weight), [job]),
                    job.inputs,
                )
            )
        if (kind := kind_of(job.view)) != (first := kind_of(jobs[0].view)):
            raise InputError(
                f"{job.collection.name} holds {kind}, and {jobs[0].collection.name} holds {first}. "
                "Give collections of one kind."
            )
        progress(len(jobs), len(specs))
    return jobs


def _with_budget_of(spec: Spec, jobs: Sequence[Job]) -> Spec:
    """The spec, with the mean size of the references if it sets none."""
    if spec.budget or spec.words or spec.until or spec.cost:
        return spec
    if jobs[0].collection.passages is not None:
        sizes = [len(text.split()) for job in jobs for text in Scorer(job).texts]
        return spec.replace(words=max(1, round(fmean(sizes))))
    return spec.replace(budget=round(fmean(len(x) for job in jobs for x in job.inputs.references)))


def _examples(jobs: Sequence[Job]) -> list[Example]:
    """The collections; or each reference of a single one."""
    if len(jobs) > 1:
        # A collection that comes twice is held out as one, or it would be scored on itself.
        keys = [np.sort(row_keys(job.view.points, None)).tobytes() for job in jobs]
        if len(folds := {key: at % _FOLDS for at, key in enumerate(dict.fromkeys(keys))}) < 2:
            raise InputError("learn: the collections are all the same. Give it once.")
        return [Example(at, job, Scorer(job), folds[keys[at]]) for at, job in enumerate(jobs)]
    inputs = jobs[0].inputs
    none = replace(inputs, references=(), written_references=())
    each = [
        *(replace(none, references=[picks]) for picks in inputs.references),
        *(replace(none, written_references=[text]) for text in inputs.written_references),
    ]
    if len(each) < 2:
        raise InputError("references: none is left to hold out. Give two, or several collections.")
    singles = (replace(jobs[0], inputs=inputs) for inputs in each)
    return [Example(0, job, Scorer(job), at % _FOLDS) for at, job in enumerate(singles)]


def _regression(
    jobs: Sequence[Job], examples: Sequence[Example]
) -> tuple[dict[Example, Floats], WorthModel]:
    """The items' worths as each fold's others predict them, if they can; and the model of all."""
    rows = [np.flatnonzero(~job.privacy.is_barred) for job in jobs]
    design = Design.of([predictors_of(job.view) for job in jobs], rows)
    targets = {x: _targets(x.job, rows[x.number]) for x in examples}

    def fits(some: Sequence[Example], ridges: Sequence[float]) -> list[tuple[float, Floats]]:
        # The examples of one collection have the same rows, so their mean stands for them.
        groups = {at: [targets[x] for x in own] for at, own in groupby(some, lambda x: x.number)}
        regression = Regression(
            sparse.vstack([design.matrices[at][rows[at]] for at in groups], "csr"),
            np.concatenate([np.mean(own, axis=0) for own in groups.values()]),
        )
        return [regression.fitted(ridge * len(groups) / len(some)) for ridge in ridges]

    folds = range(1 + max(x.fold for x in examples))
    by_fold = run_all(lambda fold: fits([x for x in examples if x.fold != fold], RIDGES), folds)

    def held_out(at: int) -> tuple[float, float, dict[Example, Floats]]:
        intercepts, weights = zip(*(each[at] for each in by_fold), strict=True)
        worths = {
            x: intercepts[x.fold] + design.matrices[x.number] @ weights[x.fold] for x in examples
        }
        guesses = np.concatenate([(y := worths[x][rows[x.number]]) - y.mean() for x in examples])
        truths = np.concatenate([targets[x] - targets[x].mean() for x in examples])
        evidence = guesses @ truths / (np.linalg.norm(guesses) * truths.std() + 1e-12)
        return float(evidence), RIDGES[at], worths

    evidence, ridge, worths = max(map(held_out, range(len(RIDGES))), key=lambda x: x[0])
    [(intercept, weights)] = fits(examples, [ridge])
    model = WorthModel(
        kind=kind_of(jobs[0].view),
        power=0,
        had_query=jobs[0].spec.query is not None,
        intercept=round(intercept, 4),
        weights={x: y for x, y in zip(design.names, weights.round(4).tolist(), strict=True) if y},
    )
    is_usable = evidence >= _CLEAR_CORRELATION and jobs[0].spec.optimizer.first.takes_bonuses
    return worths if is_usable else {}, model


def _targets(job: Job, rows: Indices) -> Floats:
    """How much the references want each of these items, with a mean of 1."""
    size, inputs = len(job.collection), job.inputs
    parts = [np.bincount(picks, minlength=size)[rows].astype(float) for picks in inputs.references]
    if (passages := job.collection.passages) is not None:
        from smisum.data.text.rouge import rouge

        texts = passages.listed(rows)
        parts += [
            np.array([sum(rouge(x, [y])) for x in texts]) ** 2 for y in inputs.written_references
        ]
    return np.asarray(np.mean([part / (part.mean() or 1) for part in parts], axis=0))


class _Search:
    """A search for the best parameters, one at a time, which runs nothing twice."""

    def __init__(
        self, examples: Sequence[Example], worths: dict[Example, Floats], progress: Progress
    ) -> None:
        self._worths, self._progress = worths, progress
        self._known: dict[tuple[Parameters, Example], Scores] = {}
        self._picked: dict[tuple[Parameters, Example | int], Indices] = {}
        # Shares become the numbers that they stand for on the first collection.
        spec, settled = examples[0].job.spec, build_objective(examples[0].job).settled
        self._has_lambda = bool(spec.diversity_weight or spec.diversity or spec.query)
        weights = [share(part.weight) for part in parts_of(settled["function"])]
        self._start = *weights, *[settled["diversity"].weight] * self._has_lambda

    def best(self, examples: Sequence[Example]) -> Parameters:
        def merit(parameters: Parameters) -> float:
            return round(fmean(_merit(self.scores(parameters, x)) for x in examples), 9)

        best = Parameters()
        for _ in range(_SWEEPS):
            before = best
            for at in range(-1, len(self._start)):
                best = max([best, *self._changes(best, at)], key=merit)
            if best == before:
                break
        return best

    def scores(self, parameters: Parameters, example: Example) -> Scores:
        if (key := (parameters, example)) not in self._known:
            try:
                self._known[key] = example.scores(self._picks(parameters, example))
            except InputError:  # Such as an objective that these weights make zero.
                if parameters == Parameters():
                    raise
                self._known[key] = dict.fromkeys(self.scores(Parameters(), example), 0.0)
            self._progress(len(self._known), len(self._known) + 1)
        return self._known[key]

    def _picks(self, parameters: Parameters, example: Example) -> Indices:
        job, power = example.job, parameters.power
        if (key := (parameters, example if power else example.number)) not in self._picked:
            bonuses = as_bonuses(self._worths[example], power) if power else None
            self._picked[key] = _picks(job, self.applied(parameters, job.spec), bonuses)
        return self._picked[key]

    def applied(self, parameters: Parameters, spec: Spec) -> Spec:
        if (weights := parameters.weights) is None:
            return spec
        if isinstance(function := spec.function, MixtureSettings):
            parts = [x.replace(weight=y) for x, y in zip(function.parts, weights, strict=False)]
            spec = spec.replace(function=function.replace(parts=parts))
        if self._has_lambda:
            spec = spec.replace(
                diversity=(spec.diversity or Diversity()).replace(weight=weights[-1])
            )
        return spec

    def _changes(self, current: Parameters, at: int) -> Iterator[Parameters]:
        """Those with another weight at this position; or at −1, with another power."""
        if at < 0:
            yield from (current._replace(power=x) for x in (0.0, *_POWERS) if self._worths)
            return
        weights = current.weights or self._start
        for factor in _FACTORS:
            weight = float(f"{factor * (weights[at] or self._start[at] or 1):.3g}")
            changed = *weights[:at], weight, *weights[at + 1 :]
            if any(changed[: len(changed) - self._has_lambda] or [True]):
                yield current._replace(weights=changed)


def _picks(job: Job, spec: Spec, bonuses: Floats | None = None) -> Indices:
    unscored = replace(job.inputs, references=(), written_references=())
    return as_indices(solve(replace(resolve(spec, unscored), bonuses=bonuses)).result.indices)


def _at_random(examples: Sequence[Example]) -> Iterator[Scores]:
    keys: dict[str, Any] = {"optimizer": Random(), "quality": NO_QUALITY, "initial": None}
    for trial in range(min(_MOST_TRIALS_EACH, ceil(_ENOUGH_TRIALS / len(examples)))):
        for x in examples:
            yield x.scores(_picks(x.job, x.job.spec.replace(seed=x.job.spec.seed + trial, **keys)))


def _merit(scores: Scores) -> float:
    """The mean of the two ROUGE scores; or else VROUGE's F-score, as recall rewards mere size."""
    if "rouge1" in scores:
        return (scores["rouge1"] + scores["rouge2"]) / 2
    recall, precision = scores["vrouge"], scores["vrouge_precision"]
    return 2 * recall * precision / (recall + precision or 1)


def _is_clear(new: Sequence[float], old: Sequence[float]) -> bool:
    gains = np.subtract(new, old)
    return bool(
        gains.min() > 0 or gains.mean() > _CLEAR_GAIN * gains.std(ddof=1) / np.sqrt(len(gains))
    )


def _verdict(best: Parameters | None, collections: int, examples: int) -> str:
    held_out = counted(examples, "collection" if collections > 1 else "reference")
    if best is None:
        return f"No clear gain on {held_out}, each held out, so the starting objective is kept."
    learned = ["the weights"] * (best.weights is not None) + ["what is worth picking"] * (
        best.power > 0
    )
    return f"Learned {' and '.join(learned)}. The scores are means over {held_out}, each held out."
