"""Matched summarization: `match`. It is DPP MAP on pairs, under a matching."""

import numpy as np
from msgspec.structs import replace

from smisum.assembly.outside import read_outside
from smisum.assembly.space import Space
from smisum.assembly.terms import recorded_columns
from smisum.assembly.view import View
from smisum.collection.collection import Collection
from smisum.collection.columns import Roles
from smisum.compute import arrays
from smisum.compute.arrays import Floats, Indices, Matrix, as_indices
from smisum.compute.memory import require_memory
from smisum.compute.tiles import all_cores, row_spans, run_all
from smisum.errors import InputError
from smisum.functions.log_det import LogDetSettings
from smisum.optimizers.problem import Progress, no_progress
from smisum.result import Matching
from smisum.runs.selecting import run_selection
from smisum.similarity.cosine import Cosine
from smisum.similarity.neighbours import nearest
from smisum.spec.constraints import Grouping
from smisum.spec.load import to_plain
from smisum.spec.schema import Spec

# Small collections offer every pair. Large ones offer about this many, but a few for every item.
_OFFERED_PAIRS = 40_000
_FEWEST_NEIGHBOURS = 3


def run_matching(spec: Spec, first: Collection, progress: Progress = no_progress) -> Matching:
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
    with all_cores():
        second = read_outside(spec.match.features, first, Roles(spec.columns))
        view = _both(first, second, spec)
        count = spec.match.neighbors or max(
            _FEWEST_NEIGHBOURS, _OFFERED_PAIRS // len(view.collection)
        )
        pairs, similarities = _offered(view, len(first), count)
        qualities = np.exp(spec.match.likeness / 2 * similarities)
        offers = Collection(
            name="the pairs",
            features=_midpoints(view, pairs),
            metadata={"first": pairs[:, 0], "second": pairs[:, 1], "quality": qualities},
        )
    determinant = Spec(
        scale="none",
        function=LogDetSettings(ridge=0.0, quality="quality"),
        budget=spec.budget_for(min(len(first), len(second))),
        groups=[Grouping(column=side, max=1) for side in ("first", "second")],
        optimizer=spec.optimizer,
        seed=spec.seed,
    )
    result = run_selection(replace(determinant, similarity=view.similarity), offers, progress)
    for side in first, second:
        side.require_unchanged()
    left, right = (pairs[as_indices(result.indices)] - [0, len(first)]).T
    settled = replace(
        spec,
        columns=recorded_columns(first, spec.columns, is_kernel=False),
        scale=view.scale,
        similarity=view.similarity,
        match=replace(spec.match, neighbors=count),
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
    """One scale and one bandwidth serve both collections."""
    parts = [first.features, second.features]
    if first.features_are_tags and first.tags and second.tags:
        names = sorted({*first.tags.names, *second.tags.names})
        parts = [first.tags.matrix(names), second.tags.matrix(names)]
    features = arrays.stack(parts)
    both = Collection(
        name=first.name,
        features=features,
        features_are_tags=first.features_are_tags,
        provenance=first.provenance,
    )
    return View(both, Space(len(both), {}), spec.scale, spec.similarity)


def _offered(view: View, split: int, count: int) -> tuple[Indices, Floats]:
    """Each item with its nearest on the other side, and the similarity within each such pair."""
    size = len(view.collection)
    require_memory(
        4 * view.points.row_length * size * min(count, size),
        f"Pairing {size:,} items",
        "Lower match.neighbors",
    )
    keys, similarities = [], []
    sides = np.arange(split), np.arange(split, size)
    for rows, items in sides, sides[::-1]:
        partners, values = nearest(view.kernel, rows, items, count)
        low, high = np.minimum(rows[:, None], partners), np.maximum(rows[:, None], partners)
        keys.append((low * size + high).ravel())
        similarities.append(values.ravel())
    distinct, at = np.unique(np.concatenate(keys), return_index=True)
    return np.column_stack(np.divmod(distinct, size)), np.concatenate(similarities)[at]


def _midpoints(view: View, pairs: Indices) -> Matrix:
    rows_of, points = view.coordinates, view.scaled_points
    precision = np.float32 if isinstance(view.kernel, Cosine) else np.float64

    def midpoints(span: slice) -> Matrix:
        return ((rows_of(pairs[span, 0]) + rows_of(pairs[span, 1])) / 2).astype(precision)

    return arrays.stack(run_all(midpoints, row_spans(len(pairs), 4 * points.row_length)))
