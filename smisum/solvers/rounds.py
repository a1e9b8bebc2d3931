"""Greedy on a graph, in rounds that each take many items.

The items with the highest gains bid for their rows, and each row goes to its strongest bidder. An
item that keeps most of its gain is as good as greedy's next pick around there, so all such are
taken at once.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from smisum.core.arrays import Array, Floats, Indices, Mask, Singles, ranks_within
from smisum.core.tiles import Progress, no_progress, run_all
from smisum.kernels.graph import Edges
from smisum.solvers.constraints import Groups, Slack

_KEPT = 0.8
# Each is a share of what the constraints still allow, and at least a share of all that they do.
_BIDDING, _TAKEN = (1.5, 0.1), (0.4, 0.01)


class Rounds:
    """A summary that grows on a graph."""

    def __init__(self, edges: list[Edges], rows: int, factors: Floats, slack: Slack) -> None:
        """Start from what `slack` holds. An item's merit is its gain times its factor.

        This uses up the edges.
        """
        self.slack, self.value, self.last_merit = slack.copy(), 0.0, 0.0
        self._edges, self._rows, self._factors = edges, rows, factors.astype(np.float32)

    def gains(self) -> Singles:
        gains = np.zeros(len(self._factors), np.float32)
        for piece in self._edges:
            np.add.at(gains, piece.items, piece.gains)
        return gains

    def take(self, items: Indices) -> None:
        if len(items):
            self._settle(items, self._bids(items), np.ones(len(items), dtype=bool))

    def serve(self, groups: Groups) -> None:
        """Take items for these groups' minimums only."""
        whole = self.slack
        each = (replace(x, most=x.least) if x is groups else x for x in whole.constraints.groups)
        self.slack = whole.under(replace(whole.constraints, groups=tuple(each)))
        self.grow()
        self.slack = self.slack.under(whole.constraints)

    def grow(self, progress: Progress = no_progress) -> None:
        """Take items until none fits, or until none gains, which makes `last_merit` zero."""
        while self.slack.slots:
            merits = (gains := self.gains()) * self._factors
            pool = self.slack.admitted(gaining := np.flatnonzero(merits > 0))
            if not len(pool):
                self.last_merit *= len(gaining) > 0
                return
            bidders = pool[np.argsort(-merits[pool])]
            bidders = bidders[fitting(self.slack, bidders, _BIDDING, may_exceed=True)]
            bids, strongest = self._bids(bidders), np.full(self._rows, len(bidders), np.int32)
            kept = np.zeros(len(bidders), np.float32)
            for piece in bids:
                np.minimum.at(strongest, piece.rows, piece.items)
            for rows, ranks, amounts in bids:
                np.add.at(kept, ranks, amounts * (strongest.take(rows) == ranks))
            winners = np.flatnonzero(kept >= _KEPT * gains[bidders])
            winners = winners[fitting(self.slack, bidders[winners], _TAKEN)]
            self.last_merit = float(merits[bidders[winners[-1]]])
            self._settle(bidders, bids, np.bincount(winners, minlength=len(bidders)) > 0)
            progress(done := len(self.slack.members), done + int(min(self.slack.slots, len(pool))))

    def _bids(self, bidders: Indices) -> list[Edges]:
        """The edges of these items, each of which goes by its rank among them."""
        rank_of = np.full(len(self._factors), -1, np.int32)
        rank_of[bidders] = np.arange(len(bidders))

        def bids(piece: Edges) -> Edges:
            ranks = rank_of.take(piece.items)
            return piece._replace(items=ranks).at(np.flatnonzero(ranks >= 0))

        return run_all(bids, self._edges)

    def _settle(self, bidders: Indices, bids: Sequence[Edges], is_taken: Mask) -> None:
        rises = np.zeros(self._rows, np.float32)
        for piece in bids:
            rows, _, amounts = piece.at(np.flatnonzero(is_taken.take(piece.items)))
            np.maximum.at(rises, rows, amounts)

        def lower(number: int) -> None:
            gains = (piece := self._edges[number]).gains - rises.take(piece.rows)
            self._edges[number] = piece._replace(gains=gains).at(np.flatnonzero(gains > 0))

        run_all(lower, range(len(self._edges)))
        self.value += float(rises.sum(dtype=float))
        self.slack.add(bidders[is_taken])


def fitting(
    slack: Slack, items: Indices, shares: tuple[float, float], *, may_exceed: bool = False
) -> Indices:
    """The positions of the admitted items that fit, in turn, within a share of what is left.

    The first always does.
    """

    def allowed(left: Array | float, whole: Array | float) -> Array:
        amount = np.maximum(shares[0] * left, shares[1] * whole)
        return np.asarray(amount if may_exceed else np.minimum(amount, left))

    at, constraints = np.arange(len(items)), slack.constraints
    for groups, counts in zip(constraints.groups, slack.counts, strict=True):
        group_of = groups.group_of[items[at]]
        at = at[ranks_within(group_of) < allowed(groups.most - counts, groups.most)[group_of]]
    for limit, used in zip(constraints.limits, slack.used, strict=True):
        assert limit.prices is not None
        is_within = limit.prices[items[at]].cumsum() <= allowed(limit.most - used, limit.most)
        at = at[: max(1, np.count_nonzero(is_within))]
    if constraints.budget is None:
        return at
    return at[: int(np.ceil(allowed(slack.slots, constraints.budget)))]
