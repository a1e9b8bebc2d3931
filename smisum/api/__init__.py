"""The Python interface. Its keywords are the keys of a spec."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Unpack

from smisum.api.inheriting import inherited_spec
from smisum.api.keywords import (
    ComparisonKeys,
    Data,
    Number,
    PathLike,
    SelectionLike,
    SpecKeys,
    SpecSource,
    as_overrides,
    raw_spec,
)
from smisum.core.tiles import Progress, no_progress
from smisum.data.source import as_source
from smisum.spec.load import load_spec
from smisum.studies.batches import BatchEntry, run_batch
from smisum.studies.comparison import Comparison, run_comparison
from smisum.studies.learned import Learned, specs_for
from smisum.tasks import assigning
from smisum.tasks.assigning import Assignments
from smisum.tasks.deduplicating import duplicates_spec, find_duplicates
from smisum.tasks.embedding import Embedding, run_embedding
from smisum.tasks.evaluating import run_evaluation
from smisum.tasks.job import open_job
from smisum.tasks.matching import matching_spec, run_matching
from smisum.tasks.measuring import Measures
from smisum.tasks.replays import require_same_private
from smisum.tasks.reranking import run_reranking
from smisum.tasks.results import Duplicates, Evaluation, Matching, Result, Samples
from smisum.tasks.sampling import run_sampling, sampling_spec
from smisum.tasks.selecting import require_runnable, run_selection
from smisum.tasks.selections import read_selection


def select(
    features: Data | None = None,
    /,
    *,
    spec: SpecSource | None = None,
    progress: Progress = no_progress,
    **keys: Unpack[SpecKeys],
) -> Result:
    """Pick the items that best stand for a collection.

    Args:
        features: The collection, one row an item: a path; a NumPy or SciPy array or a tensor; a
            pandas, Polars, Arrow or Hugging Face table; a list of strings; or a mapping of names
            to vectors.
        spec: A spec, as a file or a mapping, or an earlier result. Keywords other than None
            override it.
        progress: Called with the number of picks made and the number expected.
        **keys: Any keys of a spec, such as `k=10` or `query={"where": {"label": "dog"}}`. A set
            may also be indices, a boolean mask, a result, or an array of outside items.

    Raises:
        InputError: The input is bad. The message names the place and the fix.
    """
    loaded = load_spec(raw := raw_spec(spec), as_overrides(features, keys))
    require_runnable(loaded)
    with open_job(loaded, progress) as job:
        return run_selection(job, progress, raw)


def rerank(
    vectors: Data,
    k: Number | str,
    scores: Data | None = None,
    query: Data | None = None,
    diversity: Number | str = 0.5,
) -> Result:
    """Pick relevant search hits that do not repeat each other, by maximal marginal relevance.

    It is made for a request handler: it reads no file, starts no thread and shares no state.

    Args:
        vectors: The hits' embeddings, one a row, which are compared by their cosine.
        k: How many to pick, or a share such as 0.1.
        scores: Each hit's relevance, on any scale. Higher is better.
        query: The query's embedding, or one a row for several. With `scores` too, the two count
            equally. With neither, the hits are taken to come best first.
        diversity: From 0, for the top scores, to 1, for variety alone; or as "30%".

    Raises:
        InputError: The input is bad. The message names the place and the fix.
    """
    return run_reranking(vectors, k, scores, query, diversity)


def evaluate(
    features: Data | None = None,
    /,
    *,
    selection: SelectionLike,
    spec: SpecSource | None = None,
    **keys: Unpack[SpecKeys],
) -> Evaluation:
    """Score a selection that was made anywhere. A result is scored under its own spec.

    Args:
        features: As for `select`.
        selection: A result, indices, ids or a boolean mask, or a file that holds picks.
        spec: As for `select`. It takes the place of a result's own spec.
        **keys: Any keys of a spec, which override it.

    Raises:
        InputError: The input is bad. The message names the place and the fix.
    """
    picks = read_selection(as_source(selection, "selection", Path.cwd()))
    return run_evaluation(inherited_spec(picks, spec, as_overrides(features, keys)), picks)


def assign(
    features: Data | None = None,
    /,
    *,
    selection: SelectionLike,
    spec: SpecSource | None = None,
    **keys: Unpack[SpecKeys],
) -> Assignments:
    """The pick that stands for each item, and the picks' weights. Arguments as for `evaluate`."""
    picks = read_selection(as_source(selection, "selection", Path.cwd()))
    loaded = inherited_spec(picks, spec, as_overrides(features, keys), needs_objective=False)
    with open_job(loaded, needs_objective=False) as job:
        require_same_private(picks.result, job)
        return assigning.assign(job, picks.rows(job.collection))


def report(
    result: Result | Duplicates, features: Data | None = None, /, **keys: Unpack[SpecKeys]
) -> str:
    """A result as a self-contained HTML page. Pass what its spec lacks, such as `private`."""
    from smisum.reports.duplicates import duplicates_page
    from smisum.reports.page import render_page

    loaded = load_spec(result.to_dict(), as_overrides(features, keys))
    with open_job(loaded, needs_objective=False) as job:
        if isinstance(result, Duplicates):
            return duplicates_page(result, job)
        require_same_private(result.to_dict(), job)
        return render_page(result, job)


def sample(
    features: Data | None = None,
    /,
    *,
    spec: SpecSource | None = None,
    progress: Progress = no_progress,
    **keys: Unpack[SpecKeys],
) -> Samples:
    """Draw `samples` sets from a DPP; with a `budget`, a k-DPP. Arguments as for `select`."""
    loaded = load_spec(raw_spec(spec), as_overrides(features, keys))
    with open_job(sampling_spec(loaded), progress) as job:
        return run_sampling(job, progress)


def match(
    features: Data | None = None,
    others: Data | None = None,
    /,
    *,
    spec: SpecSource | None = None,
    progress: Progress = no_progress,
    **keys: Unpack[SpecKeys],
) -> Matching:
    """Pick pairs of one item from each collection: alike within a pair, and varied across pairs."""
    loaded = load_spec(raw_spec(spec), as_overrides(features, {**keys, "match.features": others}))
    with open_job(matching_spec(loaded), progress) as job:
        return run_matching(job, progress)


def duplicates(
    features: Data | None = None,
    /,
    *,
    spec: SpecSource | None = None,
    progress: Progress = no_progress,
    **keys: Unpack[SpecKeys],
) -> Duplicates:
    """Group copies, or the items that reach a `threshold`; and drop those that match `against`.

    The arguments are those of `select`. `quality` names the column by which the best is kept.
    """
    loaded = load_spec(raw_spec(spec), as_overrides(features, keys))
    with open_job(duplicates_spec(loaded), progress) as job:
        return find_duplicates(job, progress)


def measure(
    features: Data | None = None,
    /,
    *expressions: str | Iterable[str],
    spec: SpecSource | None = None,
    **keys: Unpack[SpecKeys],
) -> dict[str, float]:
    """Information measures of the named `sets`, such as `"f(A|B)"` or `"I(A;B;C|E)"`.

    The other arguments are those of `select`. Returns each expression's number.
    """
    measures = set_function(features, spec=spec, **keys)
    listed = [text for each in expressions for text in ([each] if isinstance(each, str) else each)]
    return {text: measures.measure(text) for text in listed}


def set_function(
    features: Data | None = None, /, *, spec: SpecSource | None = None, **keys: Unpack[SpecKeys]
) -> Measures:
    """The spec's function, with its measures, metrics, curvature and extensions as methods."""
    return Measures(load_spec(raw_spec(spec), as_overrides(features, keys)))


def embed(
    folder: PathLike | Sequence[PathLike],
    /,
    output: PathLike | None = None,
    *,
    model: PathLike | None = None,
    progress: Progress = no_progress,
) -> Embedding:
    """The features of a folder of images. With `output`, they are also saved as a .npz file."""
    loaded = load_spec(None, as_overrides(folder, {"model": model}))
    return run_embedding(loaded, None if output is None else Path(output), progress)


def batch(
    collections: PathLike | Iterable[PathLike],
    /,
    output: PathLike,
    *,
    spec: SpecSource | None = None,
    workers: int | None = None,
    copy_to: PathLike | None = None,
    progress: Progress = no_progress,
    **keys: Unpack[SpecKeys],
) -> list[BatchEntry]:
    """Run one spec over many folders or files, into the folder `output`. A failure is an entry."""
    listed = [collections] if isinstance(collections, str | os.PathLike) else collections
    loaded = load_spec(raw_spec(spec), as_overrides(None, keys))
    copies = None if copy_to is None else Path(copy_to)
    return run_batch(listed, loaded, Path(output), workers, progress, copies)


def compare(
    *collections: Data,
    spec: SpecSource | None = None,
    output: PathLike | None = None,
    progress: Progress = no_progress,
    **keys: Unpack[ComparisonKeys],
) -> Comparison:
    """Score `runs` crossed with `grid`. With `output`, also save results.csv and plots there."""
    folder = None if output is None else Path(output)
    return run_comparison(raw_spec(spec), collections, as_overrides(None, keys), folder, progress)


def learn(
    *collections: Data,
    spec: SpecSource | None = None,
    output: PathLike | None = None,
    progress: Progress = no_progress,
    **keys: Unpack[SpecKeys],
) -> Learned:
    """Fit a spec to the collections' `references`. With `output`, also save it there.

    For several collections, `references` is a path with {name} in it, or has an entry for each.
    """
    from smisum.studies import learning

    loaded, path = (
        load_spec(raw_spec(spec), as_overrides(None, keys)),
        Path(output) if output else None,
    )
    learned = learning.learn(loaded, specs_for(loaded, collections, path), progress)
    if path is not None:
        learned.save(path)
    return learned
