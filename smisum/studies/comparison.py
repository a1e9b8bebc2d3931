"""A comparison's trials, tabulated and ranked."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from smisum.core.files import check_outputs, prepare_folder, require_own, sole_writer, write_whole
from smisum.core.tiles import Progress
from smisum.reports.cells import as_csv, as_words, columns_of
from smisum.spec.load import Override, SpecLike, sources_of
from smisum.studies.plan import METRICS, make_plan
from smisum.studies.trials import Panel, Trial, Trials, grouped, line_name, run_trials
from smisum.tasks.privacy import public_error

_COLUMNS = {"diversity": "diversity.weight"}
"""For the grid's keys that are a metric's name too."""
_LOWER_IS_BETTER = "private_representation"
SPREAD = "_sd"
"""The suffix of a metric's standard deviation."""


@dataclass(frozen=True)
class Comparison:
    """The outcome of `compare`."""

    trials: Trials
    asked: Sequence[str] = ()
    """The metrics to show. A leading minus says that lower is better."""

    @property
    def notes(self) -> list[str]:
        shown = {metric for panel in self.panels for metric in panel.metrics}
        notes = [
            f"metrics: no run has {x}." for x in self.asked if x.removeprefix("-") not in shown
        ]
        if any(panel.metrics[0] == "value" for panel in self.panels):
            notes.append("The ranking is by value, which means the same only for one objective.")
        rankers = {panel.metrics[0] for panel in self.panels}
        if self.trials.has_several_embedders and rankers & {"coverage", "query_representation"}:
            notes.append(
                "The ranking uses the spec's own features, which favours their embedder. With "
                "labels or subfolders, accuracy is a fair one."
            )
        if self._spoiled:
            notes.append("The table leaves out each collection and budget at which a run failed.")
        return [*dict.fromkeys(self.trials.notes), *notes]

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """A row for each run, grid point and collection, as in results.csv."""
        public = partial(public_error, has_private=self.trials.has_private)
        axes = dict.fromkeys(key for trial in self.trials.runs for key in trial.point)
        return [
            {"run": trial.run}
            | {_COLUMNS.get(key, key): x for key, x in (axes | trial.point).items()}
            | {"collection": trial.collection}
            | self._with_absent_labels(trial)
            | ({} if trial.error is None else {"error": public(trial.error)})
            for trial in self.trials.runs
        ]

    @property
    def ranking(self) -> list[dict[str, Any]]:
        """The lines of the table, one panel after another."""
        return [{"collections": x.title} | line for x in self.panels for line in self.ranked(x)]

    @cached_property
    def panels(self) -> list[Panel]:
        runs, baselines = (
            [trial._replace(scores=self._with_absent_labels(trial)) for trial in trials]
            for trials in (self.trials.runs, self.trials.baselines)
        )
        scored = [trial for trial in runs if trial.error is None]
        collections: dict[frozenset[str], list[str]] = {}
        by_collection = grouped(runs, lambda trial: trial.collection)
        for name in dict.fromkeys(trial.collection for trial in scored):
            collections.setdefault(frozenset(x.run for x in by_collection[name]), []).append(name)
        return [self._panel(names, scored, baselines) for names in collections.values()]

    def ranked(self, panel: Panel) -> list[dict[str, Any]]:
        """A panel's lines, best first. Each is a mean over the budgets, seeds and collections."""
        by_method, others = (
            grouped((x for x in trials if _place(x) not in self._spoiled), _method)
            for trials in (panel.runs, panel.baselines)
        )
        lines: list[dict[str, Any]] = [
            {"run": name} | _means(trials, panel) for name, trials in by_method.items()
        ]
        key = panel.metrics[0]
        sign = 1 if key == _LOWER_IS_BETTER or f"-{key}" in self.asked else -1
        lines.sort(key=lambda line: np.inf if line[key] is None else sign * line[key])
        return [{"rank": rank} | line for rank, line in enumerate(lines, 1)] + [
            {"rank": None, "run": f"({name})"} | _means(trials, panel)
            for name, trials in others.items()
        ]

    def table(self, panel: Panel) -> list[dict[str, Any]]:
        """Those lines for people, with each spread beside its mean."""

        def cell(line: dict[str, Any], key: str) -> Any:
            spread = line.get(f"{key}{SPREAD}")
            return line[key] if spread is None else f"{as_words(line[key])} ± {spread:.2g}"

        keys = "rank", "run", "size", *panel.metrics
        return [{key: cell(line, key) for key in keys} for line in self.ranked(panel)]

    @cached_property
    def _spoiled(self) -> set[tuple[str, str | None]]:
        """The collections and budgets at which a method failed.

        A method would gain by failing where it is weak, unless all are judged without those.
        """
        working = {_method(trial) for trial in self.trials.runs if trial.error is None}
        return {_place(x) for x in self.trials.runs if x.error and _method(x) in working}

    def _panel(self, names: list[str], runs: list[Trial], baselines: list[Trial]) -> Panel:
        members = set(names)
        runs, baselines = (
            [x for x in each if x.collection in members] for each in (runs, baselines)
        )
        known = {metric for trial in runs for metric in trial.scores}
        # The others are measured by one embedder's similarity, which would favour that one.
        first = ("vrouge", "accuracy") if self.trials.has_several_embedders else ()
        choices = [each.removeprefix("-") for each in self.asked], dict.fromkeys([*first, *METRICS])
        metrics = next(filter(None, ([x for x in each if x in known] for each in choices)))
        title = names[0] if len(names) == 1 else f"{len(names):,} collections"
        return Panel(title, runs, baselines, metrics)

    def _with_absent_labels(self, trial: Trial) -> dict[str, float]:
        absent = () if trial.error else self._labels.get(trial.collection, ())
        return trial.scores | {key: 0 for key in absent if key not in trial.scores}

    @cached_property
    def _labels(self) -> dict[str, list[str]]:
        trials = grouped([*self.trials.runs, *self.trials.baselines], lambda x: x.collection)
        return {
            name: sorted(
                {key for trial in each for key in trial.scores if key.startswith("labels.")}
            )
            for name, each in trials.items()
        }


def _method(trial: Trial) -> str:
    return line_name(trial, across="budget")


def _place(trial: Trial) -> tuple[str, str | None]:
    return trial.collection, trial.point.get("budget")


def _means(trials: list[Trial], panel: Panel) -> dict[str, float | None]:
    columns = {
        key: [x.scores[key] for x in trials if key in x.scores] for key in ["size", *panel.metrics]
    }
    means = {key: float(np.mean(values)) if values else None for key, values in columns.items()}
    repeats = grouped(trials, lambda trial: repr((trial.collection, trial.point.get("seed"))))
    spreads = {f"{key}{SPREAD}": _spread(repeats.values(), key) for key in panel.metrics}
    return means | {"size": round(means["size"] or 0)} | spreads


def _spread(repeats: Iterable[list[Trial]], key: str) -> float | None:
    """The standard deviation of the repeats' means, if there are several."""
    scores = ([trial.scores[key] for trial in each if key in trial.scores] for each in repeats)
    means = [np.mean(each) for each in scores if each]
    return float(np.std(means, ddof=1)) if len(means) > 1 else None


def run_comparison(
    spec: SpecLike | None,
    collections: Sequence[Any],
    flags: list[Override],
    folder: Path | None,
    progress: Progress,
) -> Comparison:
    plan = make_plan(spec, collections, flags)
    if folder is None:
        return Comparison(run_trials(plan, progress), plan.metrics)
    from smisum.studies.plots import PLOT_MARK, plot_files

    prepare_folder(folder)
    inputs = {
        x for cell in plan.cells for each in (cell.spec, cell.scoring) for x in sources_of(each)
    }
    with sole_writer(folder):
        check_outputs([results := folder / "results.csv"], inputs)
        require_own(results, rb"run,.*\bcollection\b")
        comparison = Comparison(run_trials(plan, progress), plan.metrics)
        # The numbers are safe before anything is drawn from them.
        write_whole({results: as_csv(columns_of(comparison.rows, last="error"))})
        plots = {folder / name: png for name, png in plot_files(comparison.panels).items()}
        for path in plots:
            require_own(path, PLOT_MARK)
        write_whole(plots)
    return comparison
