"""The task of `match`: matched summarization, which is DPP MAP on pairs under a matching."""

import numpy as np

from smisum.core import arrays
from smisum.core.arrays import Floats, Indices, Matrix, as_indices
from smisum.core.device import require_memory
from smisum.core.errors import InputError
from smisum.core.tiles import Progress, no_progress, row_spans, run_all
from smisum.data.collection import Collection, Metadata
from smisum.functions.log_det import LogDetSettings
from smisum.kernels.neighbours import exactly_nearest
from smisum.spec.load import to_plain
from smisum.spec.schema import Spec
from smisum.spec.sections import Grouping
from smisum.tasks.inputs import Inputs
from smisum.tasks.job import Job, resolve
from smisum.tasks.results import Matching
from smisum.tasks.selecting import run_selection
from smisum.tasks.view import View

# Small collections offer every pair. Large ones offer about this many, but a few for every item.
_OFFERED_PAIRS = 40_000
_FEWEST_NEIGHBOURS = 3


def matching_spec(spec: Spec) -> Spec:
    """The spec, checked for `match`."""
    spec.check_command("match")
    if spec.match is None:
        raise InputError("match: name the second collection, as in `smisum match a.npy b.npy`.")
    for key in "function", "item_weight":
        if getattr(spec, key) is not None:
            raise InputError(f"{key}: match always uses a plain determinant. Remove the key.")
    if spec.similarity is not None and spec.similarity.name not in ("cosine", "rbf"):
        raise InputError(f"similarity: match takes cosine or rbf, not {spec.similarity.name}.")
    if spec.budget is None and not spec.match.likeness:
        raise InputError("budget: with likeness 0, no pair adds anything. Say how many with -k.")
    return spec


def run_matching(job: Job, progress: Progress = no_progress) -> Matching:
    """Pick pairs for the job of a `matching_spec`."""
    spec, first, second = job.spec, job.collection, job.inputs.others
    assert spec.match is not None
    assert second is not None
    view = _both(first, second, spec)
    count = spec.match.neighbors or max(_FEWEST_NEIGHBOURS, _OFFERED_PAIRS // len(view.collection))
    pairs, similarities = _offered(view, len(first), count)
    qualities = np.exp(spec.match.likeness / 2 * similarities)
    offers = Collection(
        name="the pairs",
        features=_midpoints(view, pairs),
        metadata=Metadata({"first": pairs[:, 0], "second": pairs[:, 1], "quality": qualities}),
    )
    determinant = Spec(
        scale="none",
        function=LogDetSettings(ridge=0.0, quality="quality"),
        budget=spec.budget_for(min(len(first), len(second))),
        groups=[Grouping(column=side, max=1) for side in ("first", "second")],
        optimizer=spec.optimizer,
        seed=spec.seed,
    ).replace(similarity=view.settings)
    result = run_selection(resolve(determinant, Inputs(collection=offers)), progress)
    left, right = (pairs[as_indices(result.indices)] - [0, len(first)]).T
    settled = spec.replace(
        columns=job.view.recorded_columns(spec.columns),
        scale=view.scale,
        similarity=view.settings,
        match=spec.match.replace(neighbors=count),
    )
    notes = [note for note in result.notes if result.stop_reason != "constraints"]
    if result.stop_reason == "constraints" and determinant.budget:
        notes.append(f"Stopped at {len(left):,}: every other pair on offer would reuse an item.")
    return Matching(
        pairs=list(zip(left.tolist(), right.tolist(), strict=True)),
        first_ids=first.ids_of(left),
        second_ids=second.ids_of(right),
        similarities=similarities[result.indices].tolist(),
        gains=result.gains or [],
        value=result.value,
        notes=[*first.naming_notes, *second.naming_notes, *notes],
        spec=to_plain(settled),
    )


def _both(first: Collection, second: Collection, spec: Spec) -> View:
    """One view of both collections, so that one scale and one bandwidth serve them."""
    parts = [first.features, second.features]
    if first.features_are_tags and first.tags and second.tags:
        names = sorted({*first.tags.names, *second.tags.names})
        parts = [first.tags.matrix(names), second.tags.matrix(names)]
    features = arrays.stack(parts)
    both = Collection(
        name=first.name,
        features=features,
        categories=first.categories,
        features_are_tags=first.features_are_tags,
        provenance=first.provenance,
    )
    return View.of(both, spec.scale, spec.similarity)


def _offered(view: View, split: int, count: int) -> tuple[Indices, Floats]:
    """Each item with its nearest on the other side, and the similarity within each such pair."""
    size = len(view.collection)
    require_memory(
        4 * view.similarity.points.row_length * size * min(count, size),
        f"Pairing {size:,} items",
        "Lower match.neighbors",
    )
    keys, similarities = [], []
    sides = np.arange(split), np.arange(split, size)
    for rows, items in sides, sides[::-1]:
        partners, values = exactly_nearest(view.similarity.kernel, rows, items, count)
        low, high = np.minimum(rows[:, None], partners), np.maximum(rows[:, None], partners)
        keys.append((low * size + high).ravel())
        similarities.append(values.ravel())
    distinct, at = np.unique(np.concatenate(keys), return_index=True)
    return np.column_stack(np.divmod(distinct, size)), np.concatenate(similarities)[at]


def _midpoints(view: View, pairs: Indices) -> Matrix:
    rows_of, points = view.similarity.coordinates, view.similarity.points
    precision = np.float32 if view.settings.name == "cosine" else np.float64

    def midpoints(span: slice) -> Matrix:
        return ((rows_of(pairs[span, 0]) + rows_of(pairs[span, 1])) / 2).astype(precision)

    return arrays.stack(run_all(midpoints, row_spans(len(pairs), 4 * points.row_length)))
