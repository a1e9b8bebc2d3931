"""Running each cell of a comparison, and the baselines beside them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from smisum.assembly.privacy import public_notes
from smisum.assembly.reading import read_items
from smisum.collection.collection import Collection
from smisum.collection.pictures import as_id
from smisum.collection.source import Source
from smisum.compute.arrays import as_indices
from smisum.compute.device import computing_on
from smisum.errors import InputError
from smisum.optimizers.problem import Progress, no_progress
from smisum.spec.schema import Spec
from smisum.studies.collections import name_of
from smisum.studies.judging import Judge, Scores
from smisum.studies.plan import Cell, Plan, own_frame
from smisum.studies.prefixes import Runner

RANDOM, PEOPLE = "random", "references"


class Trial(NamedTuple):
    """One summary's scores."""

    collection: str
    run: str
    point: dict[str, str]
    scores: Scores
    error: str | None = None


@dataclass
class Trials:
    runs: list[Trial] = field(default_factory=list)
    baselines: list[Trial] = field(default_factory=list)
    """Random summaries at each of the runs' budgets, and the references among themselves."""
    notes: list[str] = field(default_factory=list)
    has_private: bool = False


def run_trials(plan: Plan, progress: Progress = no_progress) -> Trials:
    """One collection at a time, so that only that one is in memory."""
    reserved = [column for cell in plan.cells for column in cell.spec.metadata_columns()]
    by_collection: dict[object, list[int]] = {}
    for at, cell in enumerate(plan.cells):
        by_collection.setdefault(cell.frame.features, []).append(at)
    trials, done = (
        Trials(has_private=any(cell.spec.private for cell in plan.cells)),
        dict[int, Trial](),
    )
    name = _namer([cell.frame for cell in plan.cells] + [cell.spec for cell in plan.cells])
    for positions in by_collection.values():
        bench = _Bench([plan.cells[at] for at in positions], reserved, name)
        for at in sorted(positions, key=lambda at: -bench.size_of(plan.cells[at])):
            done[at] = bench.trial(plan.cells[at])
            progress(len(done), len(plan.cells))
        trials.baselines += bench.baselines()
        trials.notes += bench.notes
    trials.runs = [done[at] for at in range(len(plan.cells))]
    if all(trial.error for trial in trials.runs):
        raise InputError(str(trials.runs[0].error))
    return trials


class _Bench:
    """The runs on one collection, with all that they share."""

    def __init__(self, cells: list[Cell], reserved: list[str], name: Callable[[Spec], str]) -> None:
        self._reserved, self._name = reserved, name
        self._has_private = any(cell.spec.private for cell in cells)
        self._made: dict[str, Any] = {}
        self._judged: dict[str, tuple[Judge, list[tuple[Cell, float]]]] = {}
        self.notes: dict[str, None] = {}
        # For each feature file, the first query, private set and references that its runs have.
        self._first_sets: dict[object, dict[str, Any]] = defaultdict(dict)
        for cell in reversed(cells):
            self._first_sets[cell.spec.features] |= _sets_of(cell.spec)

    def size_of(self, cell: Cell) -> int:
        try:
            return cell.spec.budget_for(len(self._items(cell.spec))) or 0
        except InputError:
            return 0

    def trial(self, cell: Cell) -> Trial:
        frame = cell.frame
        try:
            items = self._items(cell.spec)
            frame = frame if _are_same_items(items, self._items(frame)) else own_frame(cell.spec)
            with computing_on(cell.spec.device):
                judge = self._judge(frame, cell)
                picks = self._once(("runner", id(items)), lambda: Runner(items)).run(cell.spec)
                scores = {"size": len(picks.indices), "value": picks.value}
                scores |= judge.scores(as_indices(picks.indices))
        except InputError as error:
            return Trial(self._name(frame), cell.run, cell.point, {}, str(error))
        self._judged.setdefault(self._name(frame), (judge, []))[1].append((cell, scores["size"]))
        return Trial(self._name(frame), cell.run, cell.point, scores)

    def baselines(self) -> Iterator[Trial]:
        for name, (judge, sized) in self._judged.items():
            by_budget: dict[tuple[str, str], list[float]] = defaultdict(list)
            is_one_budget = len({cell.spec.budget for cell, _ in sized}) == 1
            for cell, size in sized:
                # A budget that is not the grid's gets a line of its own in the table.
                axis = "budget" if "budget" in cell.point or is_one_budget else "size"
                by_budget[axis, cell.point.get("budget", str(cell.spec.budget))].append(size)
            with computing_on(judge.frame.device):
                for (axis, budget), sizes in by_budget.items():
                    for scores in judge.at_random(size := round(np.median(sizes))):
                        yield Trial(name, RANDOM, {axis: budget}, scores | {"size": size})
                yield from (Trial(name, PEOPLE, {}, scores) for scores in judge.of_references())

    def _judge(self, frame: Spec, cell: Cell) -> Judge:
        """A run with no query, say, is measured against the first one that its fellows have."""
        shared = self._first_sets[frame.features]
        frame = replace(
            frame, **shared | self._first_sets[cell.spec.features] | _sets_of(cell.spec)
        )
        judge: Judge = self._once(frame, lambda: Judge(frame, self._items(frame)))
        self.notes |= dict.fromkeys(judge.notes)
        return judge

    def _items(self, spec: Spec) -> Collection:
        key = spec.features, spec.metadata, spec.images, spec.model, spec.columns
        items: Collection = self._once(key, lambda: read_items(spec, reserved=self._reserved))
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
    plain = {key: replace(items, strength=1.0) for key, items in sets.items() if items}
    return plain | ({} if spec.references is None else {"references": spec.references})


def _are_same_items(first: Collection, second: Collection) -> bool:
    return len(first) == len(second) and (
        not first.ids or not second.ids or first.ids == second.ids
    )


def _namer(specs: Sequence[Spec]) -> Callable[[Spec], str]:
    """A collection goes by its name, or by its path where two have one name."""
    names = {source: name_of(source) for source in (spec.features for spec in specs) if source}
    uses = Counter(names.values())
    unique: dict[Source | None, str] = {
        source: as_id(name if uses[name] == 1 else source.name if source.path else f"{name}-{at}")
        for at, (source, name) in enumerate(names.items())
    }
    return lambda spec: unique[spec.features]
