"""The items that look like some examples: their close neighbours, and their kind if they have one.

The examples calibrate the search. Each is held out in turn, and how far down the others' random
walk ranks it shows whether they are of one kind, and how far that kind reaches.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from smisum.core.arrays import Array, Indices, Mask, as_indices, distinct
from smisum.kernels.kernel import Kernel
from smisum.kernels.neighbours import nearest
from smisum.kernels.walk import Relevance, random_walk

# Each example's close neighbours: this many, or fewer where they would pass that share in all.
_CLOSE_NEIGHBOURS, _CLOSE_SHARE = 20, 0.08
# With bursts, they may come to this share, or in a small collection to that many items.
_BURSTS_SHARE, _BURSTS_IN_SMALL = 0.09, 10
_LONGEST_BURST = 100
# A burst ends where the next item is so many times as far from the example. The narrower gap will
# do if that item is nearer to the usual distance than to the burst.
_WIDE_GAP, _GAP = 1.6, 1.22
_FARTHEST_IN_BURST = 0.65
"""As a share of the usual distance."""
_PROBES = 64
_FEWEST_ITEMS_FOR_A_KIND = 30
_FEWEST_FOR_A_LARGE_KIND = 5


class FoundLookalikes(NamedTuple):
    """The rows that look like the examples, and how the search for them ended."""

    rows: Indices
    have_a_kind: bool = False
    is_cut_short: bool = False
    """Whether they seemed to reach beyond what may be barred."""


def find_lookalikes(kernel: Kernel, parts: Sequence[Indices], others: Indices) -> FoundLookalikes:
    """The examples' look-alikes among `others`, the rows that are not private.

    The examples come in parts. Each may have a kind of its own, which the rest must not hide.
    """
    examples = distinct(np.concatenate(parts))
    most = kernel.size // 2 - int(np.count_nonzero(examples < kernel.size))
    if most <= 0 or not len(others):
        return FoundLookalikes(as_indices(), is_cut_short=len(others) > 0)
    close, is_cut_short = _close_neighbours(kernel, examples, others)
    groups = [examples, *parts] if len(parts) > 1 else [examples]
    is_large = kernel.size >= _FEWEST_ITEMS_FOR_A_KIND
    kinds = [_kind(random_walk(kernel, x)) for x in groups if len(x) > 1 and is_large]
    # If they must be cut short, each kind loses its least likely items.
    places = np.concatenate([np.zeros(0), *(np.linspace(0, 1, len(kind)) for kind in kinds)])
    kind = np.concatenate([as_indices(), *kinds])[np.argsort(places, kind="stable")]
    rows = distinct(np.append(close, kind[np.isin(kind, others)]))
    return FoundLookalikes(
        rows[:most], len(kind) > 0, len(rows) > most or (is_cut_short and not len(kind))
    )


def _close_neighbours(kernel: Kernel, examples: Indices, others: Indices) -> tuple[Indices, bool]:
    """The rest of each example's burst, and then its nearest; and whether bursts were cut short."""
    size = kernel.size
    most = max(int(_BURSTS_SHARE * size), min(_BURSTS_IN_SMALL, size // 2))
    longest = int(np.clip(size // len(examples), 1, _LONGEST_BURST))
    targets, similarities = nearest(
        kernel, examples, others, min(longest + 1, len(others))
    ).in_order()
    probes = others[:: len(others) // _PROBES + 1]
    # Not the median, which in a small album may lie inside the burst.
    usual = np.quantile(kernel.exact(examples, probes), 0.25, axis=1, keepdims=True)
    is_burst = _before_a_gap(kernel.distances(similarities), kernel.distances(usual))

    room = int(_CLOSE_SHARE * size)
    each = min(_CLOSE_NEIGHBOURS, room // 2, max(1, room // len(examples)))
    is_close = (np.arange(targets.shape[1]) < each) & (similarities > 0)
    bursts, close = (
        distinct(targets[at][np.argsort(-similarities[at], kind="stable")])
        for at in (is_burst, is_close)
    )
    return others[distinct(np.append(bursts, close[:room]))[:most]], len(bursts) > most


def _before_a_gap(apart: Array, usual: Array) -> Mask:
    """In each row of ascending distances, those that stand apart from all that follow."""
    inner, outer = apart, np.column_stack([apart[:, 1:], apart[:, -1]])
    is_gap = outer > np.where(outer - inner > usual - outer, _GAP, _WIDE_GAP) * inner
    gaps = np.where(is_gap & (inner < _FARTHEST_IN_BURST * usual), outer - inner, 0)
    ends = np.where(gaps.any(axis=1), gaps.argmax(axis=1) + 1, 0)
    return np.asarray(np.arange(apart.shape[1]) < ends[:, None])


def _kind(relevance: Relevance) -> Indices:
    """The items that may be of the examples' kind, the likeliest first; none if they have none."""
    scores, _, held_out_scores, ranks, densities = relevance
    order, size = np.argsort(-scores, kind="stable"), len(scores)

    # A kind that stands apart holds the walk: past its edge, the scores drop to almost nothing.
    low = np.quantile(held_out_scores, 0.1)
    within, reached = (np.count_nonzero(scores > low / drop) for drop in (4, 40))
    is_no_accident = reached < 0.85 * size and (reached / size) ** len(ranks) < 0.25
    if low > 0 and reached <= 1.15 * within and is_no_accident:
        return order[:reached]

    # Unrelated examples rank anywhere, and the fewer they are, the higher they can rank by chance.
    median, upper, worst = np.quantile(ranks, [0.5, 0.75, 1])
    chance = 1 / np.sqrt(len(ranks))
    if median <= min(0.25, 0.5 - 0.5 * chance) and upper <= min(0.55, 0.75 - 0.7 * chance):
        # A kind reaches well beyond most of its examples, and for its size a rare one furthest.
        share = min((0.765 - 0.2 * chance) * np.sqrt(upper), 8 * upper)
    elif len(ranks) >= _FEWEST_FOR_A_LARGE_KIND and worst <= min(0.75, 1 - 1.3 * chance):
        share = worst * (1 + 1 / len(ranks))
    else:
        return as_indices()
    met = order[: np.count_nonzero(scores > np.median(held_out_scores) / 100)]
    # An outlier's score is the least sure, and the functions that seek variety favour outliers.
    isolation = 1 - np.searchsorted(np.sort(densities), densities[met], "right") / size
    doubted = np.arange(len(met)) / (1 + 1.5 * isolation**4)
    return met[np.argsort(doubted, kind="stable")[: round(share * size)]]
