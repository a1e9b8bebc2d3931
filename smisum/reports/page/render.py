"""Gathering a page's content, and filling in its template."""

from importlib.resources import files
from pathlib import PurePath
from typing import Any, NamedTuple

import jinja2
import numpy as np

from smisum.assembly.job import Job
from smisum.compute.arrays import Indices, as_indices, without
from smisum.compute.randomness import Randomness
from smisum.reports.escaping import for_terminal
from smisum.reports.page.audience import Audience, Tile
from smisum.reports.page.charts import gain_curve, plane
from smisum.reports.picks import block_of
from smisum.reports.scores import as_words, heading, scores_of
from smisum.result import Result
from smisum.runs.assigning import assign

_MOST_CARDS = 200
_MEMBERS_SHOWN = 8
_BLOCK_MEMBERS_SHOWN = 24
_QUERY_SHOWN = 24
_MOST_DOTS = 2000


class Card(NamedTuple):
    """A pick with the items that it stands for, or a block with its own."""

    pick: Tile | None
    score: float | None
    size: int
    members: list[Tile]


def render_page(result: Result, job: Job) -> str:
    picks = as_indices(result.indices)
    audience = Audience(job, picks)
    if result.blocks is None:
        cards, groups = _pick_cards(result, job, audience)
    else:
        cards, groups = _block_cards(result, audience), as_indices(block_of(result.blocks))
    query = job.sets.members["query"]
    query_tiles = audience.others(query.inside, _QUERY_SHOWN)
    for items in query.outside:
        query_tiles += audience.outsiders(items, _QUERY_SHOWN - len(query_tiles))
    audience.develop()
    # These notes can name files, and the entries of sets.
    naming = {*job.collection.naming_notes, *job.sets.notes}
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["words"] = as_words
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    return template.render(
        title=for_terminal(PurePath(job.collection.name).name or "Summary"),
        heading=heading(result, len(job.collection)),
        scores=scores_of(result),
        notes=[for_terminal(note) for note in result.notes if note not in naming],
        is_partition=result.blocks is not None,
        is_guarded=audience.is_guarded,
        cards=cards,
        cards_left_out=len(result.blocks or picks) - len(cards),
        query=query_tiles,
        query_size=len(query),
        curve=gain_curve(result.gains) if result.gains else None,
        **_map(job, audience, picks[:_MOST_CARDS], groups),
    )


def _pick_cards(result: Result, job: Job, audience: Audience) -> tuple[list[Card], Indices]:
    """Also returns the position of each item's pick, or −1."""
    picks = as_indices(result.indices)
    assigned, positions = assign(job, picks), np.full(len(job.collection) + 1, -1)
    positions[picks] = np.arange(len(picks))
    groups = np.where(audience.is_hidden, -1, positions[assigned.picks])
    cards = []
    for at, tile in enumerate(audience.picks(picks[:_MOST_CARDS])):
        members = without(np.flatnonzero(groups == at), picks[at : at + 1])
        members = members[np.argsort(-assigned.similarities[members], kind="stable")]
        gain = None if result.gains is None else result.gains[at]
        cards.append(Card(tile, gain, len(members) + 1, audience.others(members, _MEMBERS_SHOWN)))
    return cards, groups


def _block_cards(result: Result, audience: Audience) -> list[Card]:
    blocks = zip(
        (result.blocks or [])[:_MOST_CARDS], result.metrics.block_values or [], strict=False
    )
    return [
        Card(None, value, len(block), audience.others(spread, _BLOCK_MEMBERS_SHOWN))
        for block, value in blocks
        for spread in [as_indices(block[:: max(1, len(block) // _BLOCK_MEMBERS_SHOWN)])]
    ]


def _map(job: Job, audience: Audience, picks: Indices, groups: Indices) -> dict[str, Any]:
    others = without(np.flatnonzero(~audience.is_hidden), picks)
    rows = np.concatenate([picks, np.sort(Randomness(0).sample(others, _MOST_DOTS))])
    dots = [
        (*place, group) for place, group in zip(plane(job.view, rows), groups[rows], strict=True)
    ]
    return {
        "pins": dots[: len(picks)],
        "dots": dots[len(picks) :],
        "is_sampled": len(others) > _MOST_DOTS,
    }
