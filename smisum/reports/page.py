"""A result as one self-contained HTML page, safe to share."""

from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from smisum.core.arrays import Floats, Indices, Randomness, as_indices, dense, without
from smisum.reports.cells import heading, scores_of
from smisum.reports.escaping import for_terminal
from smisum.reports.gallery import Figure, Gallery
from smisum.reports.templates import template
from smisum.tasks.assigning import assign
from smisum.tasks.job import Job
from smisum.tasks.results import Result, block_of
from smisum.tasks.view import View

_MOST_CARDS = 200
_MEMBERS_SHOWN = 8
_BLOCK_MEMBERS_SHOWN = 24
_QUERY_SHOWN = 24
_MOST_DOTS = 2000
_LANDMARKS = 500


class Card(NamedTuple):
    """A pick with the items that it stands for, or a block with its own."""

    pick: Figure | None
    score: float | None
    size: int
    members: list[Figure]


def render_page(result: Result, job: Job) -> str:
    picks = as_indices(result.indices)
    gallery = Gallery(job, picks)
    if result.blocks is None:
        cards, groups = _pick_cards(result, job, gallery)
    else:
        cards, groups = _block_cards(result, gallery), as_indices(block_of(result.blocks))
    query = job.inputs.members("query")
    query_figures = gallery.others(query.inside, _QUERY_SHOWN)
    for items in query.outside:
        query_figures += gallery.outsiders(items, _QUERY_SHOWN - len(query_figures))
    gallery.load_previews()
    # These notes can name files, and the entries of sets.
    naming = {*job.collection.naming_notes, *job.set_notes}
    return template("page.html").render(
        title=for_terminal(PurePath(job.collection.name).name or "Summary"),
        heading=heading(result, len(job.collection)),
        scores=scores_of(result),
        notes=[for_terminal(note) for note in result.notes if note not in naming],
        is_partition=result.blocks is not None,
        is_guarded=gallery.is_guarded,
        is_text=job.collection.passages is not None,
        timeline=_timeline(groups) if job.spec.fps else None,
        cards=cards,
        cards_left_out=len(result.blocks or picks) - len(cards),
        query=query_figures,
        query_size=len(query),
        curve=gain_curve(gains) if (gains := result.by_gain().gains) else None,
        **_map(job, gallery, picks[:_MOST_CARDS], groups),
    )


def _pick_cards(result: Result, job: Job, gallery: Gallery) -> tuple[list[Card], Indices]:
    """A card for each pick; and for each item the position of its pick, or −1."""
    picks = as_indices(result.indices)
    assigned, positions = assign(job, picks), np.full(len(job.collection) + 1, -1)
    positions[picks] = np.arange(len(picks))
    groups = np.where(gallery.is_hidden, -1, positions[assigned.picks])
    cards = []
    for at, figure in enumerate(gallery.picks(picks[:_MOST_CARDS])):
        members = without(np.flatnonzero(groups == at), picks[at : at + 1])
        members = members[np.argsort(-assigned.similarities[members], kind="stable")]
        gain = None if result.gains is None else result.gains[at]
        cards.append(Card(figure, gain, len(members) + 1, gallery.others(members, _MEMBERS_SHOWN)))
    return cards, groups


def _block_cards(result: Result, gallery: Gallery) -> list[Card]:
    blocks = zip(
        (result.blocks or [])[:_MOST_CARDS], result.metrics.block_values or [], strict=False
    )
    return [
        Card(None, value, len(block), gallery.others(spread, _BLOCK_MEMBERS_SHOWN))
        for block, value in blocks
        for spread in [as_indices(block[:: max(1, len(block) // _BLOCK_MEMBERS_SHOWN)])]
    ]


def _timeline(groups: Indices) -> list[tuple[float, float, int]]:
    """The start, length and group of each run of frames, in shares of the whole."""
    starts = np.flatnonzero(np.diff(groups, prepend=groups[0] - 1))
    lengths = np.diff(starts, append=len(groups))
    return [*zip(starts / len(groups), lengths / len(groups), groups[starts], strict=True)]


def _map(job: Job, gallery: Gallery, picks: Indices, groups: Indices) -> dict[str, Any]:
    others = without(np.flatnonzero(~gallery.is_hidden), picks)
    rows = np.concatenate([picks, np.sort(Randomness(0).sample(others, _MOST_DOTS))])
    dots = [
        (*place, group) for place, group in zip(plane(job.view, rows), groups[rows], strict=True)
    ]
    return {
        "pins": dots[: len(picks)],
        "dots": dots[len(picks) :],
        "is_sampled": len(others) > _MOST_DOTS,
    }


class Curve(NamedTuple):
    """The geometry of the gain chart, in a unit square with y downwards."""

    points: list[list[float]]
    bars: list[list[float]]
    """The x, top and height of each pick's gain."""
    low: float
    high: float


def gain_curve(gains: list[float]) -> Curve:
    values = np.cumsum(gains)
    low, high = min(0, values.min(), *gains), max(0, values.max(), *gains)

    def height(numbers: Floats) -> Floats:
        return np.asarray((high - numbers) / (high - low or 1))

    across = (np.arange(len(gains)) + 0.5) / len(gains)
    tops, bottoms = height(np.maximum(gains, 0)), height(np.minimum(gains, 0))
    return Curve(
        np.column_stack([across, height(values)]).tolist(),
        np.column_stack([across, tops, bottoms - tops]).tolist(),
        float(low),
        float(high),
    )


def plane(view: View, rows: Indices) -> Floats:
    """The rows' places on the map: their two columns, or else two principal components."""
    if view.similarity.points.width == 2 and not view.is_precomputed:
        places = dense(view.similarity.points[rows]) * [1, -1]
    else:
        kernel = view.similarity.unpruned.signed()
        landmarks = rows[:: len(rows) // _LANDMARKS + 1]
        block = kernel.exact(landmarks, landmarks)
        block = (block + block.T) / 2
        means = block.mean(axis=0)
        values, axes = np.linalg.eigh(block - means - means[:, None] + means.mean())
        axes = (axes * (values > 1e-9 * abs(values).max()))[:, :-3:-1]
        places = np.zeros((len(rows), 2))
        places[:, : axes.shape[1]] = (kernel.exact(rows, landmarks) - means) @ axes
    spreads = np.ptp(places, axis=0)
    return np.asarray(
        (places - places.min(axis=0) - spreads / 2) / np.where(spreads, spreads, 1) + 0.5
    )
