"""The fast optimizer is nearly as good as greedy, and keeps every promise of an exact search."""

import numpy as np
import pytest
from scipy import sparse

import smisum
from smisum import InputError
from tests.clusters import POINTS, clustered

SIZE, BUDGET = 3000, 300
ROWS, OUTSIDE = POINTS[:SIZE], POINTS[SIZE:]
_random = np.random.default_rng(0)
COLUMNS = {
    "kind": _random.zipf(1.5, SIZE).clip(max=9),
    "side": _random.integers(0, 2, SIZE),
    "price": _random.lognormal(size=SIZE),
}
CASES = {
    "cosine": {},
    "rbf": {"similarity": "rbf"},
    "dot": {"similarity": "dot"},
    "knn": {"similarity": "knn"},
    "query": {"query": OUTSIDE[:5]},
    "smimax": {"query": OUTSIDE, "mode": "smimax"},
    "private": {"private": OUTSIDE[:5]},
    "csmimax": {"query": OUTSIDE[:5], "private": OUTSIDE[5:], "mode": "csmimax", "diversity": 0.1},
    "given": {"given": [*range(200)], "include": [*range(300, 320)]},
    "item_weight": {"item_weight": "price"},
    "per": {"per": "kind"},
    "per and cost": {"per": "side", "cost": {"column": "price", "limit": 150}},
    "groups": {"groups": [{"column": "kind", "min": 25}, {"column": "side", "max": 160}]},
    "cost": {"budget": None, "cost": {"column": "price", "limit": 500}},
}


@pytest.mark.parametrize("case", CASES)
def test_it_has_nearly_all_of_greedys_gain_over_chance(case):
    keys = {"budget": BUDGET, "metadata": COLUMNS} | CASES[case]
    fast, greedy, chance = (
        smisum.select(ROWS, optimizer=name, **keys) for name in ("fast", "auto", "random")
    )
    assert fast.value == pytest.approx(smisum.evaluate(ROWS, selection=fast.indices, **keys).value)
    assert (fast.optimizer, fast.exact, fast.stop_reason) == ("fast", True, greedy.stop_reason)
    assert fast.value - chance.value >= 0.95 * (greedy.value - chance.value) - 1e-9


@pytest.mark.parametrize("partition", [None, 10])
def test_rows_far_from_the_origin_are_told_apart(partition):
    rows, keys = ROWS.astype(float) + 2000, {"partition": partition} if partition else {"k": BUDGET}
    fast = smisum.select(rows, **keys, **({} if partition else {"optimizer": "fast"}))
    chance = smisum.select(rows, budget=BUDGET, optimizer="random").value
    best = smisum.select(rows, budget=BUDGET).value
    assert fast.value - chance > (0.1 if partition else 0.95) * (best - chance)


def test_it_serves_sparse_rows_and_many_rows_a_pick(random):
    topics = random.integers(0, 40, 9000)[:, None] * 20 + random.zipf(1.3, (9000, 6)) % 20
    cells = np.repeat(np.arange(9000), 6), topics.ravel()
    rows = sparse.csr_array((np.ones(topics.size), cells))
    fast, greedy, chance = (
        smisum.select(rows, budget=260, optimizer=name).value for name in ("fast", "lazy", "random")
    )
    assert fast - chance > 0.95 * (greedy - chance)


@pytest.mark.parametrize("budget", [260, 900])
def test_tight_clusters_of_any_size_get_a_pick_and_few_more(random, budget):
    sizes = [3, 3, 10, 40, 40, 150, 150, 600, 2000]
    kinds = np.repeat(np.arange(len(sizes)), sizes)
    tight = random.normal(size=(len(sizes), 24))[kinds] + random.normal(0, 0.005, (len(kinds), 24))
    result = smisum.select(np.vstack([tight, clustered(6000)]), budget=budget, optimizer="fast")
    counts = np.bincount(kinds[[x for x in result.indices if x < len(kinds)]], minlength=len(sizes))
    assert counts[2:].min() >= 1
    assert counts.min() >= (budget > 260)
    assert counts.max() <= 3


@pytest.mark.parametrize("budget", [300, 450])
def test_nothing_is_repeated_while_new_items_are_left(random, budget):
    kinds = np.append(np.arange(400), random.zipf(1.5, 2600) % 400)
    result = smisum.select(ROWS[kinds], budget=budget, optimizer="fast")
    assert (len({*result.indices}), len({*kinds[result.indices]})) == (budget, min(budget, 400))
    assert any("used up after 400" in note for note in result.notes) == (budget > 400)


def test_quality_chooses_among_near_copies(random):
    rows = np.repeat(random.normal(size=(300, 64)), 10, axis=0) + random.normal(0, 0.01, (SIZE, 64))
    keys = {"metadata": {"score": np.arange(SIZE) % 10 == 7}, "quality": "score"}
    picks = smisum.select(rows, budget=300, optimizer="fast", **keys).indices
    assert sorted(picks) == [*range(7, SIZE, 10)]


@pytest.mark.parametrize("seed", range(24))
def test_constraints_hold_and_the_stop_reason_is_true(seed):
    random = np.random.default_rng(seed)
    rows = ROWS[random.integers(0, random.choice([280, SIZE]), 2000)]
    price, shop = random.choice([0, 0.5, 1, 6], 2000), random.zipf(1.6, 2000).clip(max=30)
    budget, limit = [260, 900, 2500, None][seed % 4], random.choice([500, 1500, 99_999])
    least, most = int(random.choice([0, 1])), int(random.choice([25, 2000]))
    keys = {"metadata": {"price": price, "shop": shop}, "budget": budget}
    keys |= {"query": OUTSIDE[:2], "mode": "smimax"} if seed % 3 == 0 else {}
    cost, groups = (
        {"column": "price", "limit": limit},
        {"column": "shop", "min": least, "max": most},
    )
    result = smisum.select(rows, optimizer="fast", cost=cost, groups=groups, **keys)

    picks = result.indices
    counts, spent = np.bincount(shop[picks], minlength=31), price[picks].sum()
    assert len({*picks}) == len(picks) <= (budget or 2000)
    assert (spent <= limit, counts.max() <= most, counts[shop].min() >= least) == (True,) * 3
    fitting = np.setdiff1d(np.flatnonzero((spent + price <= limit) & (counts[shop] < most)), picks)

    def f(items):
        return smisum.evaluate(rows, selection=items, **keys).value

    assert result.value == pytest.approx(f(picks))
    holds = {
        "budget": lambda: len(picks) == budget,
        "all_candidates": lambda: len(picks) == 2000,
        "constraints": lambda: not len(fitting),
        "no_positive_gain": lambda: f([*picks, *fitting.tolist()]) < result.value + 1e-9,
    }
    assert holds[result.stop_reason]()


def test_it_refuses_what_needs_exact_values():
    with pytest.raises(InputError, match="fast cannot go with limits or until"):
        smisum.select(ROWS, until=0.5, optimizer="fast")


@pytest.mark.slow
def test_a_large_searchs_value_is_a_close_lower_bound_and_says_so(random):
    rows = random.normal(size=(80_000, 4)).astype("f4")
    result = smisum.select(rows, budget=26_000)
    exact = smisum.evaluate(rows, selection=result).value
    assert (result.optimizer, result.exact, len({*result.indices})) == ("fast", False, 26_000)
    assert 0.9999 * exact < result.value <= exact
    assert "lower bound" in result.notes[-1]


@pytest.mark.parametrize("keys", [{}, {"private": OUTSIDE[:3]}, {"include": [5, 6]}], ids=str)
def test_swaps_on_the_graph_leave_next_to_nothing_to_single_swaps(keys):
    keys = (
        keys | {"budget": 40, "lookalikes": "allow"} if "private" in keys else keys | {"budget": 40}
    )
    start, result = (smisum.select(ROWS, optimizer=x, **keys) for x in ("auto", "local_search"))
    assert result.value == pytest.approx(
        smisum.evaluate(ROWS, selection=result.indices, **keys).value
    )
    assert {*keys.get("include", ())} <= {*result.indices}
    # A constraint that never binds takes the search off the graph.
    free = {"metadata": COLUMNS, "groups": {"column": "side", "max": 40}, "initial": result.indices}
    polished = smisum.select(ROWS, optimizer="local_search", **keys, **free)
    assert polished.value - result.value < 0.05 * (result.value - start.value)


@pytest.mark.parametrize("keys", [{}, {"stratify": "kind"}, {"together": "pair"}], ids=str)
def test_blocks_from_the_graph_are_even_and_richer_than_chance(random, keys):
    metadata = COLUMNS | {"pair": np.arange(SIZE) // 2}
    result = smisum.select(ROWS, partition={"blocks": 10} | keys, metadata=metadata)
    f = smisum.set_function(ROWS)
    assert [*map(len, result.blocks)] == [300] * 10
    assert result.metrics.block_values == pytest.approx([*map(f, result.blocks)])
    assert result.value > max(map(f, random.permutation(SIZE).reshape(10, -1).tolist()))
    blocks = result.to_frame()["block"].to_numpy()
    if "together" in keys:
        assert (blocks[::2] == blocks[1::2]).all()
    if "stratify" in keys:
        counts = np.bincount(10 * COLUMNS["kind"] + blocks).reshape(-1, 10)
        assert np.ptp(counts, axis=1).max() <= 1
