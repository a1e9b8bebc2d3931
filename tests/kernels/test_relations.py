"""Pairs that reach a similarity, and their groups, against brute force."""

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from smisum.core.points import Points
from smisum.kernels import relations, thresholds
from smisum.kernels.features import Cosine, Dot
from smisum.kernels.rbf import Rbf
from smisum.kernels.relations import components, leaders, matches
from smisum.kernels.thresholds import reaching


def clumps(random, size, width, spread=0.15):
    centres = random.normal(size=(size // 3, width)) * np.linspace(1.5, 0.5, width)
    rows = centres[random.integers(0, len(centres), size)]
    return rows + spread * random.normal(size=rows.shape) * random.integers(0, 2, (size, 1))


KERNELS = {
    "cosine": lambda r: (Cosine.of(Points(np.r_[clumps(r, 1300, 40), np.zeros((3, 40))])), 0.98),
    "wide": lambda r: (Cosine.of(Points(clumps(r, 200, 900))), 0.98),
    "equal": lambda r: (Cosine.of(Points(clumps(r, 300, 20).astype("f4"))), 1.0),
    "rbf": lambda r: (Rbf.of(Points(clumps(r, 1300, 2) + 1e6), 0.1), 0.8),
    "outlier": lambda r: (Rbf.of(Points(np.r_[clumps(r, 500, 3), [[1e9] * 3] * 2]), 0.3), 0.8),
    "dot": lambda r: (Dot.of(Points(clumps(r, 600, 10))), 14.0),
    "sparse": lambda r: (
        Cosine.of(Points(sparse.csr_array((clumps(r, 900, 60) - 1.3).clip(0)))),
        0.8,
    ),
}


@pytest.mark.parametrize("most_pairs", [10**6, 20])
@pytest.mark.parametrize("name", KERNELS)
def test_leaders_components_and_matches_are_those_of_all_pairs(
    random, monkeypatch, name, most_pairs
):
    monkeypatch.setattr(relations, "_MOST_PAIRS", most_pairs)
    monkeypatch.setattr(relations, "_PAIRS_PER_ITEM", 0)
    kernel, threshold = KERNELS[name](random)
    everything, relation = np.arange(kernel.size), reaching(kernel, threshold)
    similarities = kernel.exact(everything, everything)
    is_near, order = similarities >= threshold * (1 - 1e-12), random.permutation(everything)

    expected, kept = everything.copy(), []
    for item in order:
        expected[item] = next((other for other in kept if is_near[item, other]), item)
        kept += [item] if expected[item] == item else []
    assert 1 < len(kept) < kernel.size
    assert leaders(relation, order).tolist() == expected.tolist()

    labels, truth = components(relation, everything), connected_components(is_near)[1]
    assert ((labels[:, None] == labels) == (truth[:, None] == truth)).all()

    rows, found = matches(relation, everything[100:], everything[:100])
    assert rows.tolist() == (100 + np.flatnonzero(is_near[100:, :100].any(axis=1))).tolist()
    assert is_near[rows, found].all()
    if name != "dot":
        assert similarities[rows, found] == pytest.approx(similarities[rows, :100].max(axis=1))


def test_a_large_group_is_not_compared_pair_by_pair(random, monkeypatch):
    rows = np.r_[random.normal(size=(500, 16)), 1 + 1e-4 * random.normal(size=(30_000, 16))]
    find, cells = thresholds._Near._find, []

    def counting(self, rows, items):
        cells.append(len(rows) * len(items))
        return find(self, rows, items)

    monkeypatch.setattr(thresholds._Near, "_find", counting)
    relation, everything = reaching(Cosine.of(Points(rows)), 0.99), np.arange(len(rows))
    assert len({*leaders(relation, everything)}) == len({*components(relation, everything)}) == 501
    assert sum(cells) < len(rows) ** 2 / 20


def test_the_search_of_a_large_collection_finds_99_percent_of_the_pairs(random, monkeypatch):
    monkeypatch.setattr(thresholds, "MOST_EXACT", 1000)
    monkeypatch.setattr(thresholds, "_MOST_CELLS_FOR_EACH_ROW", 0)
    rows = clumps(random, 6000, 32, spread=2)
    rows = random.normal(size=(6000, 32)) + rows
    rows = np.r_[rows, rows + 0.3 * random.normal(size=rows.shape)]
    kernel, half = Cosine.of(Points(rows)), np.arange(6000)
    is_pair = (kernel.coordinates(half) * kernel.coordinates(half + 6000)).sum(axis=1) >= 0.98
    relation = reaching(kernel, 0.98)
    assert sum(len(x) * len(y) for x, y in relation.search(np.arange(12_000), None).tiles) < 6e7
    assert (leaders(relation, np.arange(12_000))[6000:] == half)[is_pair].mean() >= 0.99
