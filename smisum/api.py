"""The Python interface. Its keywords are the keys of a spec."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

from smisum.core.tiles import Progress, no_progress
from smisum.data.source import as_source
from smisum.spec.load import Override, SpecLike, load_spec, read_spec
from smisum.spec.schema import NESTED_KEYS
from smisum.studies.batches import BatchEntry, run_batch
from smisum.studies.comparison import Comparison, run_comparison
from smisum.tasks import assigning
from smisum.tasks.assigning import Assignments
from smisum.tasks.embedding import Embedding, run_embedding
from smisum.tasks.evaluating import run_evaluation, spec_for
from smisum.tasks.job import open_job
from smisum.tasks.matching import matching_spec, run_matching
from smisum.tasks.measuring import Measures
from smisum.tasks.replays import require_same_private
from smisum.tasks.results import Evaluation, Matching, Result, Samples
from smisum.tasks.sampling import run_sampling, sampling_spec
from smisum.tasks.selecting import require_runnable, run_selection
from smisum.tasks.selections import read_selection

PathLike: TypeAlias = str | os.PathLike[str]
SelectionLike: TypeAlias = Result | str | Path | Iterable[int] | Iterable[str]


def select(
    features: Any = None,
    /,
    *,
    spec: SpecLike | None = None,
    progress: Progress = no_progress,
    **keys: Any,
) -> Result:
    """Pick the items that best stand for a collection.

    Args:
        features: A path, a NumPy or SciPy sparse array, or a DataFrame; one row an item.
        spec: A spec or an earlier result, as a file or a mapping. Keywords other than None
            override it.
        progress: Called with the number of picks made and the number expected.
        **keys: Any keys of a spec, such as `budget=10` or `query={"where": {"label": "dog"}}`.

    Raises:
        InputError: The input is bad. The message names the place and the fix.
    """
    loaded = load_spec(raw := read_spec(spec), _overrides(features, keys))
    require_runnable(loaded)
    with open_job(loaded, progress) as job:
        return run_selection(job, progress, raw)


def evaluate(
    features: Any = None, /, *, selection: SelectionLike, spec: SpecLike | None = None, **keys: Any
) -> Evaluation:
    """Score a selection that was made anywhere, under the objective that the keys describe.

    Args:
        features: As for `select`.
        selection: A result, a list of indices or of ids, or a file that holds either.
        spec: As for `select`. With no features either, a result is scored under its own spec.
        **keys: Any keys of a spec.

    Raises:
        InputError: The input is bad. The message names the place and the fix.
    """
    picks = read_selection(as_source(selection, "selection", Path.cwd()))
    return run_evaluation(spec_for(picks, spec, _overrides(features, keys)), picks)


def assign(
    features: Any = None, /, *, selection: SelectionLike, spec: SpecLike | None = None, **keys: Any
) -> Assignments:
    """The pick that stands for each item, and the picks' weights. Arguments as for `evaluate`."""
    picks = read_selection(as_source(selection, "selection", Path.cwd()))
    loaded = spec_for(picks, spec, _overrides(features, keys), keeps_private=True)
    with open_job(loaded, needs_objective=False) as job:
        require_same_private(picks.result, job)
        return assigning.assign(job, picks.rows(job.collection))


def report(result: Result, features: Any = None, /, **keys: Any) -> str:
    """A result as a self-contained HTML page. Pass what its spec lacks, such as `private`."""
    from smisum.reports.page import render_page

    loaded = load_spec(result.to_dict(), _overrides(features, keys))
    with open_job(loaded, needs_objective=False) as job:
        require_same_private(result.to_dict(), job)
        return render_page(result, job)


def sample(
    features: Any = None,
    /,
    *,
    spec: SpecLike | None = None,
    progress: Progress = no_progress,
    **keys: Any,
) -> Samples:
    """Draw `samples` sets from a DPP; with a `budget`, a k-DPP. Arguments as for `select`."""
    with open_job(sampling_spec(load_spec(spec, _overrides(features, keys))), progress) as job:
        return run_sampling(job, progress)


def match(
    features: Any = None,
    others: Any = None,
    /,
    *,
    spec: SpecLike | None = None,
    progress: Progress = no_progress,
    **keys: Any,
) -> Matching:
    """Pick pairs of one item from each collection: alike within a pair, and varied across pairs."""
    loaded = load_spec(spec, _overrides(features, keys | {"match.features": others}))
    with open_job(matching_spec(loaded), progress) as job:
        return run_matching(job, progress)


def measure(
    features: Any = None,
    /,
    *expressions: str | Iterable[str],
    spec: SpecLike | None = None,
    **keys: Any,
) -> dict[str, float]:
    """Information measures of the named `sets`, such as `"f(A|B)"` or `"I(A;B;C|E)"`.

    The other arguments are those of `select`. Returns each expression's number.
    """
    measures = set_function(features, spec=spec, **keys)
    listed = [text for each in expressions for text in ([each] if isinstance(each, str) else each)]
    return {text: measures.measure(text) for text in listed}


def set_function(features: Any = None, /, *, spec: SpecLike | None = None, **keys: Any) -> Measures:
    """The spec's function, with its measures, metrics, curvature and extensions as methods."""
    return Measures(load_spec(spec, _overrides(features, keys)))


def embed(
    folder: PathLike,
    /,
    output: PathLike | None = None,
    *,
    model: PathLike | None = None,
    progress: Progress = no_progress,
) -> Embedding:
    """The features of a folder of images. With `output`, they are also saved as a .npz file."""
    loaded = load_spec(None, _overrides(folder, {"model": model}))
    return run_embedding(loaded, None if output is None else Path(output), progress)


def batch(
    collections: PathLike | Iterable[PathLike],
    /,
    output: PathLike,
    *,
    spec: SpecLike | None = None,
    workers: int | None = None,
    progress: Progress = no_progress,
    **keys: Any,
) -> list[BatchEntry]:
    """Run one spec over many folders or files, into the folder `output`. A failure is an entry."""
    listed = [collections] if isinstance(collections, str | os.PathLike) else collections
    return run_batch(
        listed, load_spec(spec, _overrides(None, keys)), Path(output), workers, progress
    )


def compare(
    *collections: Any,
    spec: SpecLike | None = None,
    output: PathLike | None = None,
    progress: Progress = no_progress,
    **keys: Any,
) -> Comparison:
    """Score `runs` crossed with `grid`. With `output`, also save results.csv and plots there."""
    folder = None if output is None else Path(output)
    return run_comparison(spec, collections, _overrides(None, keys), folder, progress)


def _overrides(features: Any, keys: dict[str, Any]) -> list[Override]:
    keys = keys if features is None else keys | {"features": features}
    given = [(NESTED_KEYS.get(key, key), x) for key, x in keys.items() if x is not None]
    return sorted(given, key=lambda override: override[0] in NESTED_KEYS.values())
