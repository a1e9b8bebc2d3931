"""A comparison from its spec to its files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from smisum.optimizers.problem import Progress
from smisum.reports.columns import as_csv, columns_of
from smisum.spec.load import Override, SpecLike, sources_of
from smisum.studies.comparison import Comparison
from smisum.studies.plan import make_plan
from smisum.studies.trials import run_trials
from smisum.writing import check_outputs, prepare_folder, require_own, sole_writer, write_whole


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
        x for cell in plan.cells for each in (cell.spec, cell.frame) for x in sources_of(each)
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
