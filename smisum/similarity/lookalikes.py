"""The items that look like some examples: their close neighbours, and their kind if they have one.

The examples calibrate the search. Each is held out in turn, and how far down the others' random
walk ranks it shows whether they are of one kind, and how far that kind reaches.
"""

from typing import NamedTuple

import numpy as np

from smisum.compute.arrays import Indices, as_indices, distinct, without
from smisum.similarity.kernel import Kernel
from smisum.similarity.walk import Relevance, links, random_walk

# Each example's close neighbours: this many, or fewer where they would pass that share in all.
_CLOSE_NEIGHBOURS, _CLOSE_SHARE = 20, 0.08
# With bursts, they may come to this share, or in a small collection to that many items.
_BURSTS_SHARE, _BURSTS_IN_SMALL = 0.09, 10
_LONGEST_BURST = 100
# A burst ends where the next item is this many times as far from the example.
_BURST_GAP = 1.6
_FEWEST_ITEMS_FOR_A_KIND = 30


class Lookalikes(NamedTuple):
    rows: Indices
    are_one_kind: bool = False
    is_cut_short: bool = False
    """Whether the kind seemed to reach beyond half of the collection."""


def find_lookalikes(kernel: Kernel, examples: Indices, others: Indices) -> Lookalikes:
    """Among `others`, the rows of the collection that are not private."""
    most = kernel.size // 2 - int(np.count_nonzero(examples < kernel.size))
    if most <= 0 or not len(others):
        return Lookalikes(as_indices())
    close = _close_neighbours(kernel, examples, others)
    if len(examples) < 2 or kernel.size < _FEWEST_ITEMS_FOR_A_KIND:
        return Lookalikes(close[:most])
    relevance = random_walk(kernel, examples)
    size = round(_share_of_kind(relevance) * kernel.size)
    kind = np.argsort(-relevance.scores, kind="stable")[:size]
    rows = np.append(close, without(kind[np.isin(kind, others)], close))
    return Lookalikes(
        rows[:most], are_one_kind=size > 0, is_cut_short=len(rows) >= most and size > 0
    )


def _close_neighbours(kernel: Kernel, examples: Indices, others: Indices) -> Indices:
    """The rest of each example's burst, and then its nearest items, the closest first."""
    size = kernel.size
    most = max(int(_BURSTS_SHARE * size), min(_BURSTS_IN_SMALL, size // 2))
    count = min(
        int(np.clip(4 * most // len(examples), 1, min(most, _LONGEST_BURST))) + 1, len(others)
    )
    nearest, similarities = links(kernel, examples, others, count)

    distances = np.sqrt((kernel.peak - similarities).clip(1e-6 * kernel.peak))
    is_gap = distances[:, 1:] > _BURST_GAP * distances[:, :-1]
    is_burst = np.zeros(nearest.shape, dtype=bool)
    is_burst[:, :-1] = np.logical_or.accumulate(is_gap[:, ::-1], axis=1)[:, ::-1]

    usual = min(_CLOSE_NEIGHBOURS, size // 100, max(1, int(_CLOSE_SHARE * size / len(examples))))
    is_close = (np.arange(count) < usual) & (similarities > 0) & ~is_burst
    rows = [
        nearest[at][np.argsort(-similarities[at], kind="stable")] for at in (is_burst, is_close)
    ]
    return others[distinct(np.concatenate(rows))[:most]]


def _share_of_kind(relevance: Relevance) -> float:
    """The share of the collection that the examples' kind may take up; 0 if they are unrelated."""
    scores, ranks = relevance.scores, relevance.held_out_ranks

    # A kind that stands apart holds the walk: past its edge, the scores drop to almost nothing.
    low = np.quantile(relevance.held_out_scores, 0.1)
    within, reached = (float(np.mean(scores > low / drop)) for drop in (4, 40))
    is_no_accident = reached < 0.85 and reached ** len(ranks) < 0.25
    if low > 0 and reached <= 1.15 * within and is_no_accident:
        return reached

    # Unrelated examples rank anywhere, and a few of them can rank high by chance.
    median, upper = np.quantile(ranks, [0.5, 0.75])
    if median > min(0.25, 0.5 - 0.5 / np.sqrt(len(ranks))) or upper > 0.55:
        return 0.0
    # A kind reaches well beyond most of its examples, and for its size a rare one reaches furthest.
    met = np.mean(scores > np.median(relevance.held_out_scores) / 100)
    return float(min(0.7 * np.sqrt(upper), 8 * upper, met))
