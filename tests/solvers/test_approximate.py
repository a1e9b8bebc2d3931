"""An approximate search fills what it may, repeats nothing, and stops for a true reason."""

import numpy as np
import pytest

import smisum

pytestmark = pytest.mark.filterwarnings("ignore")  # For Dask.

SAMPLED = {"name": "sampled", "size": 200}


@pytest.fixture(params=["sampled", "distributed"])
def optimizer(request):
    return SAMPLED if request.param == "sampled" else request.getfixturevalue("on_cluster")


@pytest.mark.parametrize(
    ("budget", "reason"), [(80, "budget"), (200, "constraints"), (None, "constraints")]
)
def test_groups_are_filled_from_the_whole_collection(random, optimizer, budget, reason):
    shops = {"shop": np.append(np.zeros(2900, int), np.arange(1, 101))}
    keys = {"metadata": shops, "groups": {"column": "shop", "max": 1}, "optimizer": optimizer}
    result = smisum.select(random.normal(size=(3000, 16)), budget=budget, **keys)
    assert (len(result.indices), result.stop_reason) == (min(budget or 101, 101), reason)


def test_a_cost_limit_is_spent(random, optimizer):
    prices = np.where(np.arange(3000) < 2970, 10.0, 0.25)
    keys = {"metadata": {"price": prices}, "cost": {"column": "price", "limit": 3009}}
    result = smisum.select(random.normal(size=(3000, 16)), optimizer=optimizer, **keys)
    assert 3009 - prices[result.indices].sum() < np.delete(prices, result.indices).min()
    assert result.stop_reason == "constraints"


@pytest.mark.parametrize("function", ["facility_location", "disparity_min", "log_det"])
@pytest.mark.parametrize("budget", [100, 130])
def test_nothing_is_repeated_while_new_items_are_left(random, optimizer, function, budget):
    kinds = np.append(np.arange(120), random.integers(0, 10, 2880))
    rows = random.normal(size=(120, 256))[kinds]
    result = smisum.select(rows, budget=budget, function=function, optimizer=optimizer)
    assert (len(result.indices), len({*kinds[result.indices]})) == (budget, min(budget, 120))
    used_up = [note for note in result.notes if "used up" in note]
    assert all("after 120 picks" in note for note in used_up)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("budget", "keys"),
    [
        (16, {}),
        (40, {}),
        (40, {"groups": {"column": "side", "max": 20}}),
        (16, {"diversity": {"weight": 0.01, "function": "log_det"}}),
    ],
    ids=str,
)
def test_rare_clusters_are_found(random, optimizer, budget, keys):
    kinds = np.append(random.integers(0, 10, 19_980), np.repeat(np.arange(10, 15), 4))
    rows = random.normal(size=(15, 64))[kinds] + random.normal(0, 0.02, (20_000, 64))
    metadata = {"side": np.arange(20_000) % 2}
    result = smisum.select(rows, budget=budget, optimizer=optimizer, metadata=metadata, **keys)
    assert (len(result.indices), len({*kinds[result.indices]})) == (budget, 15)


@pytest.mark.parametrize("seed", range(40))
def test_a_samples_stop_reason_holds_on_the_whole_collection(seed):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(random.choice([8, 300]), 16))
    rows = rows[random.integers(0, len(rows), 300)]
    price, shop = random.choice([0.5, 1, 6], 300), random.zipf(1.6, 300)
    budget, limit, most = (
        random.choice([5, 60, 400]),
        random.choice([9, 80, 9999]),
        random.choice([1, 400]),
    )
    keys = {
        "metadata": {"price": price, "shop": shop},
        "function": ["facility_location", {"name": "graph_cut", "lambda": 0.1}, "saturated_cover"][
            seed % 3
        ],
        "budget": budget,
    }
    limits = {
        "cost": {"column": "price", "limit": limit},
        "groups": {"column": "shop", "max": most},
    }
    result = smisum.select(rows, optimizer={"name": "sampled", "size": 30}, **keys, **limits)

    picks = result.indices
    counts = np.bincount(shop[picks], minlength=shop.max() + 1)
    assert (len(set(picks)), price[picks].sum() <= limit, counts.max() <= most) == (
        len(picks),
        True,
        True,
    )
    fitting = np.setdiff1d(
        np.flatnonzero((price[picks].sum() + price <= limit) & (counts[shop] < most)), picks
    )
    f = smisum.set_function(rows, **keys)
    assert result.value == pytest.approx(f(picks))
    holds = {
        "budget": lambda: len(picks) == budget,
        "all_candidates": lambda: len(picks) == 300,
        "constraints": lambda: not len(fitting),
        "no_positive_gain": lambda: all(f([item], given=picks) < 1e-9 for item in fitting),
    }
    assert holds[result.stop_reason]()


@pytest.mark.parametrize("seed", range(6))
def test_no_pick_is_idle_while_another_item_would_add(seed):
    random = np.random.default_rng(seed)
    kinds = random.integers(0, 10, 4000)
    kinds[random.choice(4000, 75, replace=False)] = np.arange(10, 85)
    rows, keys = (
        random.normal(size=(85, 20))[kinds],
        {"private": {"indices": [0]}, "lookalikes": "allow"},
    )
    result = smisum.select(rows, budget=100, optimizer=SAMPLED, **keys)
    assert result.value == pytest.approx(smisum.select(rows, budget=100, **keys).value)
    assert any("used up" in note for note in result.notes)


@pytest.mark.parametrize("seed", [1, 5])
def test_picks_do_not_move_onto_one_row(seed):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(4000, 20)).astype("f4")[
        np.minimum(random.zipf(1.2, 80_000), 4000) - 1
    ]
    assert len(np.unique(rows[smisum.select(rows, budget=500).indices], axis=0)) == 500
