"""Exact draws from a DPP or a k-DPP, as a mixture of projection processes.

The first phase chooses eigenvectors, and the second one item for each (Hough and others, 2006).
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smisum.core.arrays import Floats, Indices, Mask, Randomness, group_positions, squared_norms
from smisum.core.tiles import map_rows, spans

_BATCH_CELLS = 1 << 20


@dataclass(frozen=True)
class Components:
    """The first phase of a draw: a coin for each eigenvector, perhaps conditioned on the total.

    Everything is in logarithms: for k in the hundreds, the products leave float64's range.
    """

    log_odds: Floats
    """The logarithms of L's eigenvalues. One is infinite where K's eigenvalue is 1."""
    total: int | None = None

    @cached_property
    def log_heads(self) -> Floats:
        return -np.logaddexp(0, -self.log_odds)

    @cached_property
    def log_tails(self) -> Floats:
        return -np.logaddexp(0, self.log_odds)

    @property
    def log_chance_of_total(self) -> float:
        return 0.0 if self.total is None else self._chain[1]

    def chances(self) -> Floats:
        """Each eigenvector's chance of being chosen."""
        if self.total is None:
            return np.exp(self.log_heads)
        chances, needed = np.zeros(len(self.log_odds)), np.zeros(self.total + 1)
        needed[-1] = 1
        for coin in reversed(range(len(chances))):
            heads = needed * self._chain[0][coin]
            chances[coin] = heads.sum()
            needed += np.roll(heads, -1) - heads
        return chances

    def draw(self, count: int, randomness: Randomness) -> Mask:
        """Which eigenvectors each of `count` draws chooses."""
        coins = len(self.log_odds)
        luck = randomness.uniform(count * coins).reshape(count, coins)
        if self.total is None:
            return luck < np.exp(self.log_heads)
        chosen, needed = np.zeros((count, coins), dtype=bool), np.full(count, self.total)
        for coin in reversed(range(coins)):
            chosen[:, coin] = luck[:, coin] < self._chain[0][coin, needed]
            needed -= chosen[:, coin]
        return chosen

    @cached_property
    def _chain(self) -> tuple[Floats, float]:
        """At [j, t], coin j's chance of heads when it and the coins before it must give t heads."""
        assert self.total is not None
        steps = np.zeros((len(self.log_odds), self.total + 1))
        log_totals = np.full(self.total + 1, -np.inf)
        log_totals[0] = 0
        for coin, step in enumerate(steps):
            by_heads = np.append(-np.inf, log_totals[:-1]) + self.log_heads[coin]
            log_totals = np.logaddexp(by_heads, log_totals + self.log_tails[coin])
            possible = by_heads > -np.inf
            step[possible] = np.exp(by_heads[possible] - log_totals[possible])
        return steps, float(log_totals[-1])


class Process:
    """A DPP or a k-DPP, as eigenvectors and their components, in descending order."""

    def __init__(self, vectors: Floats, components: Components) -> None:
        self._vectors, self._components = vectors, components

    def marginals(self) -> Floats:
        chances, (size, rank) = self._components.chances(), self._vectors.shape
        marginals = map_rows(lambda span: self._vectors[span] ** 2 @ chances, size, 4 * rank)
        return marginals.clip(0, 1)

    @property
    def expected_size(self) -> float:
        total = self._components.total
        return float(self._components.chances().sum() if total is None else total)

    def draw(
        self, count: int, randomness: Randomness, progress: Callable[[int, int], None]
    ) -> tuple[list[Indices], Floats]:
        """Draws, and their log-probabilities."""
        sampler, rank = ProjectionSampler(self._vectors), self._vectors.shape[1]
        draws, log_probabilities = dict[int, Indices](), np.empty(count)
        for part in spans(count, _BATCH_CELLS // (rank + 1)):
            chosen = self._components.draw(part.stop - part.start, randomness)
            for batch in _batches(chosen.sum(axis=1), rank):
                columns = np.nonzero(chosen[batch])[1].reshape(len(batch), -1)
                items = sampler.draw(columns, randomness)
                log_probabilities[part.start + batch] = self._log_probabilities(items)
                draws.update(zip((part.start + batch).tolist(), items, strict=True))
                progress(len(draws), count)
        return [draws[number] for number in range(count)], log_probabilities

    def _log_probabilities(self, items: Indices) -> Floats:
        """log det(L_Y) / det(L + I), in the limit where some of L's eigenvalues are infinite.

        Y must then span those eigenvectors, and the others share the directions that are left.
        """
        components = self._components
        certain = np.count_nonzero(np.isinf(components.log_odds))
        rows, log_odds = self._vectors[items], components.log_odds[certain:]
        axes, spanned = np.linalg.qr(rows[..., :certain], mode="complete")
        top = log_odds[0] / 2 if len(log_odds) else 0
        others = axes[..., certain:].mT @ rows[..., certain:] * np.exp(log_odds / 2 - top)
        volume = _log_volume(spanned) + _log_volume(np.asarray(np.linalg.qr(others.mT, mode="r")))
        constant = components.log_tails[certain:].sum() - components.log_chance_of_total
        return np.asarray(2 * (volume + top * others.shape[1]) + constant).clip(max=0)


def _batches(sizes: Indices, rank: int) -> Iterator[Indices]:
    """Positions of draws of one size, few enough to be worked on together."""
    for alike in group_positions(sizes):
        most = _BATCH_CELLS // (2 * rank * int(sizes[alike[0]]) + 1)
        yield from (alike[part] for part in spans(len(alike), most))


def _log_volume(triangles: Floats) -> Floats:
    return np.asarray(np.log(abs(np.diagonal(triangles, axis1=1, axis2=2))).sum(axis=1))


class ProjectionSampler:
    """The second phase of a draw: one item for each chosen eigenvector.

    The next item's chance is its squared distance from the span of the earlier ones. That is at
    most its leverage, so items are proposed by leverage and accepted by the ratio, and a step reads
    a few rows and not all n. Draws of one size go side by side.
    """

    def __init__(self, vectors: Floats) -> None:
        self._vectors = vectors
        self._leverages = squared_norms(vectors)
        self._running = self._leverages.cumsum()

    def draw(self, columns: Indices, randomness: Randomness) -> Indices:
        """Draw as many items as eigenvectors, for each row of eigenvector numbers."""
        count, size = columns.shape
        items = np.empty((count, size), dtype=np.intp)
        # For each draw, an orthonormal basis of what its items do not span yet, one vector a row.
        bases = np.tile(np.eye(size), (count, 1, 1))
        for step in range(size):
            items[:, step], novelties = self._accepted(columns, bases, randomness)
            bases = _deflated(bases, novelties)
        return items

    def _accepted(
        self, columns: Indices, bases: Floats, randomness: Randomness
    ) -> tuple[Indices, Floats]:
        """An item for each draw, and its coordinates in that draw's basis."""
        count, left = bases.shape[:2]
        items, novelties = np.empty(count, dtype=np.intp), np.empty((count, left))
        tries = math.ceil(2 * self._vectors.shape[1] / left)
        waiting = np.arange(count)
        while len(waiting):
            places, luck = randomness.uniform(2 * len(waiting) * tries).reshape(2, -1, tries)
            proposed = np.searchsorted(self._running, places * self._running[-1], side="right")
            rows = self._vectors[proposed[:, :, None], columns[waiting, None, :]]
            offsets = rows @ (bases if len(waiting) == count else bases[waiting]).mT
            passes = np.vecdot(offsets, offsets) > luck * self._leverages[proposed]
            done = np.flatnonzero(passes.any(axis=1))
            first = passes[done].argmax(axis=1)
            items[waiting[done]] = proposed[done, first]
            novelties[waiting[done]] = offsets[done, first]
            waiting = np.delete(waiting, done)
        return items, novelties


def _deflated(bases: Floats, novelties: Floats) -> Floats:
    """The bases less their new directions, by a reflection, which loses no orthogonality."""
    mirrors = novelties / np.linalg.norm(novelties, axis=1, keepdims=True)
    mirrors[:, -1] += np.copysign(1, mirrors[:, -1])
    shifts = (mirrors / abs(mirrors[:, -1:]))[:, None] @ bases
    bases = bases[:, :-1]
    bases -= mirrors[:, :-1, None] * shifts
    return bases
