"""Facility location and its sums, solved on a graph of each row's nearest candidates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from smisum.core.arrays import Floats, Indices, Mask, as_indices, ranks_within, without
from smisum.core.points import Subset
from smisum.functions.base import PlacedBand
from smisum.kernels.bands import Band
from smisum.kernels.features import FeatureKernel
from smisum.kernels.graph import Cover, Graph
from smisum.solvers.completions import cheapest_completion, require_completion
from smisum.solvers.constraints import Slack
from smisum.solvers.greedy import slot_prices
from smisum.solvers.problem import Problem, Solution, StopReason
from smisum.solvers.rounds import Rounds, fitting
from smisum.solvers.sampled import can_sample, draw_sample, solve_sample

MOST_EXACT_PAIRS = 2e9
"""Past this many items × picks, gains are lower bounds."""
# A row's neighbours reach about this many picks.
_PICKS_IN_REACH, _FEWEST_NEIGHBOURS = 2, 12
# Up to this many candidates a pick, there is one graph. With more, a first one shortlists them.
_MOST_PER_PICK, _SHORTLISTED = 30, 12
_FIRST_ROWS, _FIRST_CANDIDATES, _FINAL_ROWS = 24, 300, 150
_MOST_EDGES = 60_000_000
_REPAIRS, _NOTABLE = 3, 6
_HEAD_PICKS, _HEAD_ROWS = 100, 3000
_TIE_BREAK_SHARES = 0, 1 / 8


def solve_on_graph(problem: Problem, bands: Sequence[PlacedBand], size: int) -> Solution:
    """Solve a problem whose objective is the sum of these bands, on a collection of that size."""
    search = _Search(problem, terms := [*map(_Term.of, bands)], size)
    search.take(problem.required)
    require_completion(cheapest_completion(search.slack, problem.candidates), search.slack)
    search.take(_head(problem, bands))
    while search.slack.slots and search.grow():
        pass
    useful = len(search.picks)
    while problem.constraints.budget and search.slack.slots and search.break_ties():
        pass

    picks, is_exact = search.picks, size * len(search.picks) <= MOST_EXACT_PAIRS
    reason: StopReason = "no_positive_gain" if len(search.pool()) else "constraints"
    if len(picks) == len(problem.candidates) + len(problem.required):
        reason = "all_candidates"
    return Solution(
        picks=picks,
        gains=problem.objective.chain(picks)(np.arange(len(picks)))
        if is_exact
        else _gains(terms, picks, size),
        is_exact=is_exact,
        stop_reason=reason if search.slack.slots else "budget",
        by_tie_break=tuple(range(useful, len(picks))),
        used=tuple(search.slack.used),
    )


def lower_gains(bands: Sequence[PlacedBand], picks: Indices) -> Floats:
    """Gains whose running sums are lower bounds, as each row counts for its nearest pick alone."""
    size = max(placed.items[-1] for placed in bands) + 1
    return _gains([*map(_Term.of, bands)], picks, size)


def _gains(terms: Sequence[_Term], picks: Indices, size: int) -> Floats:
    gains, is_pick = np.zeros(size), np.bincount(picks, minlength=size) > 0
    for term in terms:
        term.catch_up(is_pick)
        gains[term.items] += term.gains
    return gains[picks]


def _head(problem: Problem, bands: Sequence[PlacedBand]) -> Indices:
    """A few picks from a sample, if there are caps. Distant picks then fill most rows."""
    has_caps = any((x.band.high < x.band.kernel.peak)[x.band.open_rows].any() for x in bands)
    if not has_caps or not can_sample(problem) or problem.constraints.has_minimums:
        return as_indices()
    budget = len(problem.required) + min(_HEAD_PICKS, problem.most_picks // 10)
    budget = min(budget, problem.constraints.budget or budget)
    few = replace(problem, constraints=replace(problem.constraints, budget=budget))
    return without(solve_sample(few, _HEAD_ROWS, few.objective.row_bounds()).useful, few.required)


def _within_reach(wanted: int, others: int, picks: int) -> int:
    """How many rows or candidates memory allows. `wanted` and `others` are for each pick."""
    affordable = _MOST_EDGES // (_PICKS_IN_REACH * others)
    return max(_MOST_PER_PICK * picks, min(wanted * picks, affordable))


@dataclass
class _Term:
    """One band of the objective, raised by the picks that it has been told of."""

    band: Band
    items: Indices
    gains: Floats
    """For each item, the rises of the rows whose nearest pick it was."""
    is_known: Mask

    @classmethod
    def of(cls, placed: PlacedBand) -> _Term:
        size = len(placed.items)
        return cls(*placed, np.zeros(size), np.zeros(size, dtype=bool))

    def catch_up(self, is_pick: Mask, cover: Cover | None = None) -> None:
        """Raise the band by the new picks. `cover` is that of its open rows, if it is at hand."""
        band, new = self.band, np.flatnonzero(is_pick[self.items] & ~self.is_known)
        if not len(new):
            return
        rows, low, kernel = band.open_rows, band.low.copy(), band.kernel
        picks, similarities = cover or Cover.of(kernel, rows, new)
        low[rows] = (similarities.astype(float) - kernel.error).clip(low[rows], band.high[rows])
        self.gains += np.bincount(picks, (kernel.weights * (low - band.low))[rows], len(low))
        is_full = band.high - low <= 3 * kernel.error
        self.band, self.is_known[new] = Band(kernel, low, np.where(is_full, low, band.high)), True

    def among(self, is_wanted: Mask) -> Indices:
        return np.flatnonzero(is_wanted[self.items])


class _Search:
    """A growing summary, and the graphs that find its next picks."""

    def __init__(self, problem: Problem, terms: Sequence[_Term], size: int) -> None:
        self._problem, self._terms, self._size = problem, terms, size
        self.slack = Slack(problem.constraints)
        self._is_new = self._first_copies()

    @property
    def picks(self) -> Indices:
        return self.slack.members

    def take(self, items: Indices) -> None:
        self.slack.add(items)

    def pool(self) -> Indices:
        pool = self.slack.admitted(without(self._problem.candidates, self.picks))
        return next(iter(self._problem.by_precedence(pool)), pool)

    def grow(self) -> bool:
        """Take the picks that one more graph finds, and say whether there were any."""
        pool, before = self.pool(), len(self.picks)
        if not len(pool := pool[self._is_new[pool]]) and not self.slack.is_short:
            return False
        for term in self._terms:
            term.catch_up(self._mask(self.picks))
        count = max(1, self.slack.most_picks(pool))
        is_candidate, rows = self._mask(pool), [Subset.of(x.band.open_rows) for x in self._terms]
        if len(pool) > _MOST_PER_PICK * count:
            is_candidate, rows = self._shortlist(pool, count)
        graphs = self._graphs(rows, is_candidate, count)
        self.slack, covers = self._repaired(graphs)
        for at, graph in graphs.items():
            if len(graph.rows) == len(self._terms[at].band.open_rows):
                self._terms[at].catch_up(self._mask(self.picks), covers[at])
        return len(self.picks) > before

    def break_ties(self) -> bool:
        """Take some of the items that the tie-break likes best, and say whether there were any."""
        if len(pool := self.pool()):
            pool = pool[is_new] if (is_new := self._is_new[pool]).any() else pool
            pool = pool[np.argsort(-self._problem.tie_scores(self.picks)[pool], kind="stable")]
            self.take(pool[fitting(self.slack, pool, _TIE_BREAK_SHARES)])
        return len(pool) > 0

    def _graphs(self, rows: Sequence[Subset], is_candidate: Mask, picks: int) -> dict[int, Graph]:
        """The graph of each term that has rows and candidates, by the term's position."""
        graphs, per_pick = {}, np.count_nonzero(is_candidate) / picks
        for at, (term, some) in enumerate(zip(self._terms, rows, strict=True)):
            if some.size and len(items := term.among(is_candidate)):
                # Picks crowd where the open rows are.
                reach = _PICKS_IN_REACH * per_pick * min(1, some.weights.sum() / len(items))
                count = max(round(reach), _FEWEST_NEIGHBOURS)
                graphs[at] = Graph(term.band, some, items, count, self._problem.progress)
        return graphs

    def _shortlist(self, pool: Indices, count: int) -> tuple[Mask, list[Subset]]:
        """The candidates and the rows for the final graph, from one on a sample of the rows.

        The candidates are the best around each of its picks, and the rows that those serve worst.
        """
        randomness, share = self._problem.randomness, count / self._size
        some = self._mask(
            randomness.sample(pool, _within_reach(_FIRST_CANDIDATES, _FIRST_ROWS, count))
        )
        rows = [
            draw_sample(x.band.row_bounds(), _FIRST_ROWS * share * len(x.items), randomness, 0)
            for x in self._terms
        ]
        graphs = self._graphs(rows, some, count)
        merits = self._start(graphs, None).gains() * self._factors(slot_prices(self._problem)[-1])
        picks = without(self._repaired(graphs)[0].members, self.picks)
        final_rows = _within_reach(_FINAL_ROWS, _SHORTLISTED + 2, count)
        is_pick, is_listed, is_candidate = self._mask(picks), self._mask(picks), self._mask(pool)
        for at, term in enumerate(self._terms):
            band, seen = term.band, np.union1d(term.band.open_rows, term.among(some))
            owners, similarities = Cover.of(band.kernel, seen, term.among(is_pick))
            order = np.argsort(-merits[term.items[seen]])
            best = seen[order[ranks_within(owners[order]) < _SHORTLISTED]]
            bounds = np.zeros(len(term.items))
            bounds[seen] = band.high[seen] - similarities.clip(band.low[seen], band.high[seen])
            bounds *= band.kernel.weights
            worst = draw_sample(bounds**2, 2 * share * len(bounds), randomness, 0.5).rows
            is_listed[term.items[np.append(best, worst)]] = True
            # A row that is served well now may lose its pick.
            bounds += band.row_bounds() * (bounds.sum() / (band.row_bounds().sum() or 1) or 1)
            rows[at] = draw_sample(bounds, final_rows / self._size * len(bounds), randomness)
        return is_listed & is_candidate, rows

    def _repaired(self, graphs: dict[int, Graph]) -> tuple[Slack, dict[int, Cover]]:
        """The best summary as the graphs are widened where it shows them wrong; and its covers."""
        outcomes, terms = [], self._terms
        while True:
            slack, notable = self._rounds(graphs)
            is_new = self._mask(slack.members[len(self.picks) :])
            covers = {at: graph.cover(is_new[terms[at].items]) for at, graph in graphs.items()}
            outcomes.append((sum(graphs[at].value(x) for at, x in covers.items()), slack, covers))
            if len(outcomes) > _REPAIRS or not sum(
                graph.widen(covers[at], notable[terms[at].items]) for at, graph in graphs.items()
            ):
                return max(outcomes, key=lambda outcome: outcome[0])[1:]

    def _rounds(self, graphs: dict[int, Graph]) -> tuple[Slack, Floats]:
        """The best summary on the graphs; and for each item, a gain that must not be missed."""
        problem, outcomes = self._problem, []
        prices = slot_prices(problem) if problem.constraints.limits else []
        for price in [None] * (not prices or problem.constraints.budget is not None) + prices:
            rounds = self._start(graphs, price)
            for groups in (x for x in problem.constraints.groups if self.slack.is_short):
                rounds.serve(groups)
            completion = cheapest_completion(rounds.slack, problem.candidates)
            if completion is None:
                rounds = self._start(graphs, price)
                completion = cheapest_completion(self.slack, problem.candidates)
            rounds.take(require_completion(completion, self.slack))
            rounds.grow(problem.progress)
            outcomes.append((rounds.value, rounds.slack, rounds.last_merit, price))
        _, slack, merit, price = max(outcomes, key=lambda outcome: outcome[0])
        return slack, _NOTABLE * merit / self._factors(price)

    def _start(self, graphs: dict[int, Graph], slot_price: float | None) -> Rounds:
        edges, rows = [], 0
        for at, graph in graphs.items():
            edges += graph.edges(rows, self._terms[at].items)
            rows += len(graph.rows)
        return Rounds(edges, rows, self._factors(slot_price), self.slack)

    def _factors(self, slot_price: float | None) -> Floats:
        """What each item's gain is multiplied by: its bonus, over what it uses."""
        bonuses = self._problem.bonuses
        factors = np.ones(self._size) if bonuses is None else bonuses
        if slot_price is None or not self._problem.constraints.limits:
            return factors
        return factors / (self.slack.share_floors(np.arange(self._size)) + slot_price)

    def _first_copies(self) -> Mask:
        """For each item, whether it is the best of those in its groups that have its features."""
        problem, keys = self._problem, np.zeros(self._size)
        for term in self._terms:
            kernel = term.band.kernel.inner
            keys[term.items] += (
                kernel.row_keys() if isinstance(kernel, FeatureKernel) else term.items
            )
        for number, groups in enumerate(problem.constraints.groups, 1):
            keys += groups.group_of * (number * np.pi * np.ptp(keys) + 1) / len(groups.most)
        merits = self._factors(slot_prices(problem)[-1])[problem.candidates]
        order = np.append(problem.required, problem.candidates[np.argsort(-merits, kind="stable")])
        return self._mask(order[np.unique(keys[order], return_index=True)[1]])

    def _mask(self, items: Indices) -> Mask:
        mask = np.zeros(self._size, dtype=bool)
        mask[items] = True
        return mask
