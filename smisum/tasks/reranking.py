"""The task of `rerank`: a few varied picks from a list of search hits, without a job."""

import math
from numbers import Real
from typing import Any

import numpy as np

from smisum.core.arrays import Array, Floats, Mask, Singles, dense, row_maxima, squared_norms
from smisum.core.errors import InputError, counted
from smisum.data.source import Source
from smisum.functions.mmr import MmrSettings
from smisum.kernels.features import CosineSettings
from smisum.solvers.greedy_mmr import mmr_order
from smisum.spec.load import to_plain
from smisum.spec.normalize import as_budget
from smisum.spec.schema import Spec
from smisum.spec.terms import percentage
from smisum.tasks.results import Metrics, Result


def run_reranking(vectors: Any, k: Any, scores: Any, query: Any, diversity: Any) -> Result:
    """The arguments are those of `smisum.rerank`."""
    weight, hits = _diversity(diversity), _numbers(vectors, "vectors")
    if hits.ndim != 2 and hits.shape != (0,):
        raise InputError(f"vectors: its shape is {hits.shape}. Give a matrix, one row a hit.")
    # `select` repeats the run under this spec, with the relevance as the column.
    spec = Spec(
        features=Source("features", data=hits),
        metadata=Source("metadata", data=hits),
        scale="none",
        similarity=CosineSettings(),
        function=MmrSettings(column="relevance", relevance=1 - weight),
        mode="generic",
        budget=_budget(k),
    )
    budget = spec.budget_for(len(hits)) or 0
    picks, gains, notes = list[int](), list[float](), list[str]()
    if len(hits):
        units, is_blank = _unit_rows(hits, "vectors")
        relevance = _relevance(units, scores, query)
        picks, gains = mmr_order(units, is_blank, relevance, weight, budget)
    if len(picks) < budget:
        notes.append(f"The budget is {budget:,}, but only {len(picks):,} can be picked.")
    return Result(
        indices=picks,
        ids=None,
        gains=gains,
        value=math.fsum(gains),
        metrics=Metrics(),
        stop_reason="all_candidates" if len(picks) < budget else "budget",
        notes=notes,
        optimizer="lazy",
        guarantee=None,
        spec=to_plain(spec),
    )


def _budget(k: Any) -> int | str:
    budget = as_budget(k)
    if isinstance(budget, str) and 0 < (percentage(budget) or 0) <= 100:
        return budget
    if isinstance(k, Real) and not isinstance(k, bool) and float(k) >= 0 and float(k).is_integer():
        return int(float(k))
    raise InputError(f"k: {k!r} is not a number of hits or a share. Write, for example, 10 or 0.1.")


def _diversity(diversity: Any) -> float:
    is_share = isinstance(diversity, str) and (percent := percentage(diversity)) is not None
    weight = (percent or 0) / 100 if is_share else diversity
    if not (isinstance(weight, Real) and 0 <= float(weight) <= 1):
        raise InputError(f"diversity: it is {diversity!r}. Write 0 to 1, or a share such as '30%'.")
    return float(weight)


def _numbers(value: Any, key: str) -> Array:
    """Any library's array, or nested lists, as a NumPy array."""
    if hasattr(value, "detach"):  # A tensor may be on a GPU, or in a type that NumPy lacks.
        value = value.detach().cpu()
        value = value if value.element_size() >= 4 else value.float()
    try:
        array = np.asarray(dense(value.tocsr()) if hasattr(value, "tocsr") else value)
        if array.dtype.kind == "O":  # Such as a column of vectors, or scores with a None.
            array = np.array(array.tolist(), float)
    except TypeError, ValueError, RuntimeError:
        array = np.array(None)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{key}: give numbers, and in a matrix, rows of one length.")
    return array


def _unit_rows(rows: Array, key: str) -> tuple[Singles, Mask]:
    """The rows at unit length, and which are zero vectors."""
    with np.errstate(over="ignore"):
        singles = rows.astype(np.float32, order="C", copy=False)
    squares = squared_norms(singles)
    if not np.isfinite(squares).all():
        raise InputError(
            f"{key}: row {np.isfinite(squares).argmin()} holds NaN, or a number too large for "
            "float32. Mend or remove that row."
        )
    is_blank = squares == 0
    scales = 1 / np.sqrt(squares + is_blank)[:, None]
    units = np.multiply(singles, scales, out=None if singles is rows else singles)
    return np.asarray(units, np.float32), is_blank


def _relevance(units: Singles, scores: Any, query: Any) -> Floats:
    """Each hit's relevance, from 0 for the worst to 1 for the best."""
    signals = [] if scores is None else [_scores(scores, len(units))]
    if query is not None:
        signals.append(row_maxima(units @ _query_rows(query, units.shape[1]).T))
    signals = [*map(_stretched, signals or [-np.arange(len(units))])]
    return signals[0] if len(signals) == 1 else _stretched(np.add(*signals))


def _stretched(values: Array) -> Floats:
    # Halves, so that the range of two finite numbers is finite.
    halves = values.astype(np.float64) / 2
    low, high = halves.min(), halves.max()
    return (halves - low) / (high - low) if high > low else np.ones(len(values))


def _scores(value: Any, size: int) -> Array:
    scores = _numbers(value, "scores")
    if scores.shape not in ((size,), (size, 1), (1, size)):
        raise InputError(
            f"scores: its shape is {scores.shape}, for {counted(size, 'hit')}. Give one score each."
        )
    if not (is_finite := np.isfinite(scores := scores.ravel())).all():
        at = is_finite.argmin()
        raise InputError(f"scores: entry {at} is {scores[at]}. Give a number, or remove that hit.")
    return scores


def _query_rows(value: Any, width: int) -> Singles:
    rows = np.atleast_2d(query := _numbers(value, "query"))
    if rows.shape[1:] != (width,) or not len(rows):
        raise InputError(
            f"query: its shape is {query.shape}, and a hit has {counted(width, 'feature')}. Embed "
            "both in the same way."
        )
    units, is_blank = _unit_rows(rows, "query")
    if is_blank.any():
        raise InputError("query: it is a zero vector, which is like nothing. Embed it again.")
    return units
