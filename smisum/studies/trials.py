"""Running each cell of a comparison, and the baselines beside them."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from smisum.core.arrays import Indices, Randomness, as_indices
from smisum.core.device import computing_on
from smisum.core.errors import InputError
from smisum.core.tiles import Progress, no_progress
from smisum.data.collection import Collection
from smisum.data.folders import as_id
from smisum.data.source import Source
from smisum.spec.keys import infer_mode
from smisum.spec.schema import Spec
from smisum.studies.collections import name_of
from smisum.studies.labels import Labels
from smisum.studies.plan import GridCell, Plan, own_scoring
from smisum.tasks.inputs import load_collection
from smisum.tasks.job import open_job
from smisum.tasks.metrics import Scorer, diversity, representation
from smisum.tasks.privacy import public_notes
from smisum.tasks.selecting import solve
from smisum.tasks.view import View

RANDOM, PEOPLE = "random", "references"
Scores = dict[str, float]

# A random summary costs n·k similarities, so a large collection gets few.
_RANDOM_CELLS = 2e8
_RANDOM_TRIALS = (5, 30)


class Trial(NamedTuple):
    """One summary's scores."""

    collection: str
    run: str
    point: dict[str, str]
    scores: Scores
    error: str | None = None


@dataclass
class Trials:
    """Every trial of a comparison."""

    runs: list[Trial] = field(default_factory=list)
    baselines: list[Trial] = field(default_factory=list)
    """Random summaries at each of the runs' budgets, and the references among themselves."""
    notes: list[str] = field(default_factory=list)
    has_private: bool = False
    has_several_embedders: bool = False


class Panel(NamedTuple):
    """The collections that the same runs were made on. Only those runs can be ranked together."""

    title: str
    runs: list[Trial]
    baselines: list[Trial]
    metrics: list[str]
    """The first one ranks."""


def grouped(trials: Iterable[Trial], key: Callable[[Trial], str]) -> dict[str, list[Trial]]:
    groups: dict[str, list[Trial]] = {}
    for trial in trials:
        groups.setdefault(key(trial), []).append(trial)
    return groups


def line_name(trial: Trial, across: str | None) -> str:
    """A run and its grid point, less the seed and the axis that a line runs `across`."""
    others = (f"{key}={x}" for key, x in trial.point.items() if key not in (across, "seed"))
    return ", ".join([trial.run, *others])


def run_trials(plan: Plan, progress: Progress = no_progress) -> Trials:
    """Run a plan, one collection at a time so that only that one is in memory."""
    reserved = [column for cell in plan.cells for column in cell.spec.metadata_columns()]
    by_collection: dict[object, list[int]] = {}
    for at, cell in enumerate(plan.cells):
        by_collection.setdefault(cell.scoring.features, []).append(at)
    trials = Trials(has_private=any(cell.spec.private for cell in plan.cells))
    done = dict[int, Trial]()
    name = _namer([cell.scoring for cell in plan.cells] + [cell.spec for cell in plan.cells])
    for positions in by_collection.values():
        runs = _CollectionRuns([plan.cells[at] for at in positions], reserved, name)
        for at in sorted(positions, key=lambda at: -runs.size_of(plan.cells[at])):
            done[at] = runs.trial(plan.cells[at])
            progress(len(done), len(plan.cells))
        trials.baselines += runs.baselines()
        trials.notes += runs.notes
        specs = (plan.cells[at].spec for at in positions)
        trials.has_several_embedders |= len({(x.features, x.model) for x in specs}) > 1
    trials.runs = [done[at] for at in range(len(plan.cells))]
    if all(trial.error for trial in trials.runs):
        raise InputError(str(trials.runs[0].error))
    return trials


class Evaluator:
    """Scores any run's picks in one way, whatever it optimized."""

    def __init__(self, scoring: Spec, collection: Collection) -> None:
        # With its mode named, a job seeks no default strength.
        named = scoring.replace(mode=infer_mode(scoring.given_keys))
        with open_job(named, collection=collection) as self.job:
            self._scorer = Scorer(self.job)
        self._labels = Labels.of(collection, self.job.privacy.is_private)
        self.notes = [*self.job.privacy.notes, *self._scorer.notes]

    def scores(self, picks: Indices, view: View | None = None) -> Scores:
        """`view` is the run's own, in which its picks classify the other items."""
        kernel, public = (
            self.job.view.similarity.unpruned,
            np.flatnonzero(~self.job.privacy.is_private),
        )
        return {
            "coverage": representation(kernel, picks, public),
            "diversity": diversity(kernel, picks),
            **(self._labels.scores(picks, view or self.job.view) if self._labels else {}),
            **self._scorer.metrics(picks).numbers(),
        }

    def at_random(self, size: int) -> list[Scores]:
        pickable, randomness = self.job.pickable, Randomness(self.job.spec.seed)
        trials = int(np.clip(_RANDOM_CELLS / (len(pickable) * size + 1), *_RANDOM_TRIALS))
        return [self.scores(randomness.sample(pickable, size)) for _ in range(trials)]

    def of_references(self) -> list[Scores]:
        """Each reference summary, with its VROUGE or ROUGE against the others."""
        picked = [self.scores(x) | {"size": len(x)} for x in self._scorer.references]
        pairs = zip_longest(picked, self._scorer.agreements(), fillvalue=Scores())
        return [scores | agreement for scores, agreement in pairs if agreement]


class _Run(NamedTuple):
    """A run's picks, with their gains and value."""

    indices: list[int]
    gains: list[float]
    value: float


class Runner:
    """Runs specs on one collection, reading smaller budgets off a longer run where it can.

    Ask for the largest budget first.
    """

    def __init__(self, collection: Collection) -> None:
        self._collection, self._longest = collection, dict[str, tuple[int, _Run]]()

    def run(self, spec: Spec) -> _Run:
        size = len(self._collection)
        budget, rest = spec.budget_for(size), repr(spec.replace(budget=None))
        longest, picks = self._longest.get(rest, (0, _Run([], [], 0)))
        if budget is not None and budget <= longest:
            gains = picks.gains[:budget]
            return _Run(picks.indices[:budget], gains, math.fsum(gains))
        with open_job(spec, collection=self._collection) as job:
            result, is_incremental = solve(job)
        picks = _Run(result.indices, result.gains or [], result.value)
        if budget is not None and is_incremental:
            self._longest[rest] = budget, picks
        return picks


class _CollectionRuns:
    """The runs on one collection, with all that they share."""

    def __init__(
        self, cells: list[GridCell], reserved: list[str], name: Callable[[Spec], str]
    ) -> None:
        self._reserved, self._name = reserved, name
        self._has_private = any(cell.spec.private for cell in cells)
        self._made: dict[str, Any] = {}
        self._evaluated: dict[str, tuple[Evaluator, list[tuple[GridCell, float]]]] = {}
        self.notes: dict[str, None] = {}
        # For each feature file, the first query, private set and references that its runs have.
        self._first_sets: dict[object, dict[str, Any]] = defaultdict(dict)
        for cell in reversed(cells):
            self._first_sets[cell.spec.features] |= _sets_of(cell.spec)

    def size_of(self, cell: GridCell) -> int:
        try:
            return cell.spec.budget_for(len(self._items(cell.spec))) or 0
        except InputError:
            return 0

    def trial(self, cell: GridCell) -> Trial:
        scoring = cell.scoring
        try:
            items = self._items(cell.spec)
            scoring = (
                scoring if _are_same_items(items, self._items(scoring)) else own_scoring(cell.spec)
            )
            evaluator = self._evaluator(scoring, cell)
            picks = self._once(("runner", id(items)), lambda: Runner(items)).run(cell.spec)
            scores = {"size": len(picks.indices), "value": picks.value}
            with computing_on(evaluator.job.spec.device):
                seen = items, cell.spec.scale, cell.spec.similarity
                view = self._once((id(items), *seen[1:]), lambda: View.of(*seen))
                scores |= evaluator.scores(as_indices(picks.indices), view)
        except InputError as error:
            return Trial(self._name(scoring), cell.run, cell.point, {}, str(error))
        self._evaluated.setdefault(self._name(scoring), (evaluator, []))[1].append(
            (cell, scores["size"])
        )
        return Trial(self._name(scoring), cell.run, cell.point, scores)

    def baselines(self) -> Iterator[Trial]:
        for name, (evaluator, sized) in self._evaluated.items():
            by_budget: dict[tuple[str, str], list[float]] = defaultdict(list)
            is_one_budget = len({cell.spec.budget for cell, _ in sized}) == 1
            for cell, size in sized:
                # A budget that is not the grid's gets a line of its own in the table.
                axis = "budget" if "budget" in cell.point or is_one_budget else "size"
                by_budget[axis, cell.point.get("budget", str(cell.spec.budget))].append(size)
            with computing_on(evaluator.job.spec.device):
                for (axis, budget), sizes in by_budget.items():
                    size = round(np.median(sizes))
                    for at, scores in enumerate(evaluator.at_random(size)):
                        point = {axis: budget, "seed": str(at)}
                        yield Trial(name, RANDOM, point, scores | {"size": size})
                for at, scores in enumerate(evaluator.of_references()):
                    yield Trial(name, PEOPLE, {"seed": str(at)}, scores)

    def _evaluator(self, scoring: Spec, cell: GridCell) -> Evaluator:
        """A run's evaluator. One with no query, say, takes the first that other runs have."""
        shared = self._first_sets[scoring.features]
        scoring = scoring.replace(
            **shared | self._first_sets[cell.spec.features] | _sets_of(cell.spec)
        )
        evaluator: Evaluator = self._once(scoring, lambda: Evaluator(scoring, self._items(scoring)))
        self.notes |= dict.fromkeys(evaluator.notes)
        return evaluator

    def _items(self, spec: Spec) -> Collection:
        key = spec.features, spec.metadata, spec.images, spec.model, spec.columns
        with computing_on(spec.device):
            items: Collection = self._once(
                key, lambda: load_collection(spec, reserved=self._reserved)
            )
        self.notes |= dict.fromkeys(public_notes(items, has_private=self._has_private))
        return items

    def _once(self, key: object, make: Callable[[], Any]) -> Any:
        if (text := repr(key)) not in self._made:  # Specs hold lists, so they have no hash.
            try:
                self._made[text] = make()
            except InputError as error:
                self._made[text] = error
        if isinstance(self._made[text], InputError):
            raise self._made[text]
        return self._made[text]


def _sets_of(spec: Spec) -> dict[str, Any]:
    """What a summary is measured against, with no strength."""
    sets = {"query": spec.query, "private": spec.private}
    plain = {key: items.replace(strength=1.0) for key, items in sets.items() if items}
    return plain | ({} if spec.references is None else {"references": spec.references})


def _are_same_items(first: Collection, second: Collection) -> bool:
    return len(first) == len(second) and (
        not first.ids or not second.ids or first.ids == second.ids
    )


def _namer(specs: Sequence[Spec]) -> Callable[[Spec], str]:
    """A function that names a spec's collection: by its path, if two have one name."""
    names = {source: name_of(source) for source in (spec.features for spec in specs) if source}
    uses = Counter(names.values())
    unique: dict[Source | None, str] = {
        source: as_id(name if uses[name] == 1 else source.name if source.path else f"{name}-{at}")
        for at, (source, name) in enumerate(names.items())
    }
    return lambda spec: unique[spec.features]
